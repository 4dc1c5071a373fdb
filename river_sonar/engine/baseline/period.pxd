cdef enum:
    SCALES = 3
    KEPT = 448  # samples at each scale
    COARSER = 6  # each scale's samples are means of this many of the one before

cdef double LEAST_REPEAT  # the autocorrelation that makes a period


cdef struct Repeat:
    double period  # in rows, or 0 for none
    double height
    Py_ssize_t scale
    double doubt  # of the period, in rows


cdef struct History:
    long long n_rows
    double origin
    double sums[SCALES]
    float samples[SCALES][KEPT]


cdef Py_ssize_t unroll(const History* history, Py_ssize_t scale, double* values) noexcept nogil
cdef Repeat search(const History* history) noexcept nogil


cdef inline void add_sample(History* history, double value) noexcept nogil:
    cdef Py_ssize_t scale
    cdef unsigned long long count
    if not history.n_rows:
        history.origin = value
    history.n_rows += 1
    count, value = history.n_rows, value - history.origin
    for scale in range(SCALES):
        history.samples[scale][(count - 1) % KEPT] = <float>value
        history.sums[scale] += value
        if count % COARSER:
            return
        count, value = count // COARSER, history.sums[scale] / COARSER
        history.sums[scale] = 0.0


cdef inline long long stride_of(Py_ssize_t scale) noexcept nogil:
    return 1 if scale == 0 else COARSER if scale == 1 else COARSER * COARSER
