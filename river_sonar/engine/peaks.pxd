cdef enum:
    SAMPLE = 64  # past blocks that stand for all
    OFTEN = 20  # a peak that this many blocks have reached is routine
    FIRST_BLOCKS = 4  # before which there is no usual peak


cdef struct Peaks:
    float sample[SAMPLE]  # rising
    float highest[OFTEN]  # falling
    float peak  # of the block under way


cdef void add_to_sample(float* sample, long long n, double value, double horizon) noexcept
cdef void add_to_highest(float* highest, double value) noexcept
cdef double usual_peak(const float* sample, long long n, double share) noexcept
cdef void thin_out(float* sample, long long n) noexcept
cdef dict record_peaks(const Peaks* peaks, Py_ssize_t count)
cdef int restore_peaks(Peaks* peaks, Py_ssize_t count, fields) except -1
cdef object to_singles(const float* cells, Py_ssize_t count)
cdef int read_singles(float* cells, Py_ssize_t count, fields, str name) except -1
cdef dict read_numbers(fields, dict like)
