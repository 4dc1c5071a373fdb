cdef class Witness:
    cdef readonly object name
    cdef bint is_blamed  # for an incident that is open
    cdef bint is_wrong  # and still plainly so, which holds it out of learning
    # Of the row looked at last.
    cdef bint is_heard  # it was observed, and may count against the row
    cdef bint is_outside  # the value itself is not what was expected
    cdef double strength  # its own evidence, where 1 pages
    cdef double blame  # its part in the row's evidence, beside the others'

    cdef tuple cause(self)
    cdef int stand_accused(self) except -1
    cdef object extent(self)
    cdef int pardon(self, object extent) except -1
    cdef bint is_pardoned(self, double margin) except -1
    cdef int accept(self) except -1
