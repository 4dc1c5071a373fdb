from .score.reading cimport Reading


# A `Cause` in numbers, which can be found and kept without the GIL.
cdef struct RawCause:
    double value, low, high
    double note  # its place among the sentences


cdef RawCause raw_cause_of(Reading reading, bint has_others) noexcept nogil
cdef object as_cause(name, RawCause raw)
