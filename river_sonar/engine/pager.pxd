cimport cython

from .budget cimport Budget
from .knobs cimport Knobs
from .rhythm cimport Moment
from .trouble cimport Trouble
from .witness cimport Witness


@cython.final
cdef class Pager:
    cdef const Knobs* knobs
    cdef Budget budget
    cdef double patience_rows, patience_seconds
    cdef list troubles, ended
    cdef long long n_pages, n_rising
    cdef list news  # not yet told: an event, a serial, causes, a severity and rows since wrong

    cdef bint is_roused(self, double strength) noexcept
    cdef bint may_hold(self) noexcept
    cdef int judge(self, list witnesses, double strength, long long row) except -1
    cdef bint review(self, const Moment* now, bint learn, bint is_overdue) except -1
    cdef bint accept(self, serial, long long row) except -1
    cdef int dismiss(self, long long serial, long long row) except -1
    cdef int _open(self, list witnesses, Witness main, double strength, long long row) except -1
    cdef int _enlist(self, Trouble trouble, list witnesses, double least) except -1
    cdef int _page(self, Trouble trouble, double strength) except -1
    cdef int _end(self, Trouble trouble, str event, long long row) except -1
    cdef dict record(self, list witnesses)
    cdef int restore(self, fields, list witnesses) except -1


cdef Pager new_pager(const Knobs* knobs)
cdef tuple causes_of(list witnesses)
