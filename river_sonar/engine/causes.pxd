from .score.reading cimport Reading


# A `Cause` in numbers, which can be found and kept without the GIL.
cdef struct Finding:
    double value, low, high
    double note  # its place among the sentences


cdef Finding finding_of(Reading reading, bint has_others) noexcept nogil
cdef object as_cause(name, Finding finding)
