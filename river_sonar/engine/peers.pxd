cimport cython

from .floats cimport Floats
from .health.health cimport Health


@cython.final
cdef class Peer:
    cdef public object label  # of its set
    cdef public list names
    cdef readonly Floats cells  # a `Relation` for each name
    cdef public bint has_reported  # in this round
    cdef public bint learns  # from its row in this round
    cdef public long long row  # that row, by the key's own count
    cdef public double time
    cdef readonly PeerSet peers
    cdef readonly object key
    cdef Health health
    cdef bint has_news


@cython.final
cdef class PeerSet:
    cdef readonly dict members  # each `Peer`, by key
    cdef list names, reported
    cdef dict least_change, direction
    cdef frozenset logs
    cdef public long long n_before, n_repeats  # keys in the last round; and rows again in this
    cdef tuple row_names
    cdef Floats row_columns, row_logs, room

    cdef list take(self, Peer peer, tuple names, const double* values, bint learn)
    cdef int align(self, tuple names) except -1
    cdef list end_round(self)
    cdef int compare(self, Py_ssize_t column) except -1
