from libc.stdint cimport uint32_t
from libc.string cimport memcpy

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
cdef object to_halves(const float* cells, Py_ssize_t count)
cdef int read_halves(float* cells, Py_ssize_t count, fields, str name) except -1
cdef dict read_numbers(fields, dict like)


cdef inline double fraction(double x) noexcept:
    """From 0 to 1. A cast is several times quicker than `floor` on plain x86-64."""
    if not -1e18 < x < 1e18:
        return 0.0
    x -= <long long>x
    return x + (x < 0)


cdef inline float halved(double value) noexcept:
    """Rounded to the upper half of a single's bits, which is enough for a scale and saves small."""
    cdef float single = <float>value
    cdef uint32_t bits = 0
    memcpy(&bits, &single, sizeof(float))
    bits = (bits + 0x8000) >> 16 << 16
    memcpy(&single, &bits, sizeof(float))
    return single
