from ..floats cimport Floats, Rows
from .algorithm1 cimport Rule
from .scale cimport Scale

cdef enum Familiarity:
    ORDINARY
    FAMILIAR  # an exact repeat of what is known
    FAR_OUTSIDE  # far outside all that was seen


cdef class Space:
    cdef object settings
    cdef readonly Scale scale
    cdef readonly bint is_ready
    cdef double spread  # how much of ‖z‖² differs from row to row
    cdef double centre_weight
    cdef double lift  # what the last refresh added to the strangeness of all rows, if that matters
    # What `embed` found of the last row.
    cdef Floats z_scores
    cdef readonly Floats features
    cdef double centre_term
    cdef Familiarity familiarity

    cdef int embed(self, const double* row) except -1 nogil
    cdef double strangeness(self, double height) noexcept nogil
    cdef int blame(self, const double* row, Rule rule, double* parts) except -1
    cdef int widen(self, list digests) except -1
    cdef list refresh(self, Rows rows, double stride)
    cdef int restart(self, Rows rows) except -1
    cdef int forget(self, Py_ssize_t column) except -1
    cdef int fit_scale(self) except -1
    cdef void standardize(self, const double* row) noexcept nogil
