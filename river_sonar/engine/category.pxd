cimport cython

from .witness cimport Witness

cdef enum:
    RARITIES = 24


@cython.final
cdef class Category(Witness):
    cdef dict counts  # for each value that is remembered, the rows that had it
    cdef dict pardoned
    cdef double n_rows
    cdef double arrivals[RARITIES]  # rows by their value's count then: 0, 1, 2 to 3, 4 to 7...
    cdef str accused
    cdef bint is_counted
    # Of the row looked at last.
    cdef str value
    cdef double count, surprise

    cdef int look(self, value, double budget) except -1
    cdef int take(self, bint learn, bint may_hold) except -1
    cdef int _make_room(self) except -1
    cdef dict record(self)
    cdef int restore(self, fields) except -1
