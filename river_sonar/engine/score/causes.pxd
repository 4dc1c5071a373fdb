from .reading cimport Reading


cdef object cause_of(Reading reading, bint has_others)
