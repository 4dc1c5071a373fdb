cimport cython

from .category cimport Category
from .columns cimport Columns
from .evidence cimport Evidence
from .floats cimport Floats
from .guard cimport Guard
from .knobs cimport Knobs
from .rhythm cimport Moment
from .scorer cimport Learner
from .states cimport States


@cython.final
cdef class Panel:
    cdef const Knobs* knobs
    cdef Learner learner
    cdef Columns columns
    cdef Guard guard
    cdef States states
    cdef Evidence evidence
    cdef list readings, categories, witnesses
    cdef tuple names
    cdef dict least_change, direction
    cdef frozenset logs
    # Of the row looked at last.
    cdef Floats values
    cdef bint has_readings, has_labels  # that may count against it
    cdef double strength, score
    cdef double lift  # what learning it added to the atanh of every score

    cdef int admit(self) except -1
    cdef int look(self, const Moment* now) except -1
    cdef int assign_blame(self) except -1
    cdef dict explanation(self)
    cdef bint take(self, const Moment* now, bint learn, bint may_hold, bint is_open) except -1
    cdef bint is_lasting(self) noexcept
    cdef bint has_wrong(self) noexcept
    cdef bint _is_routine(self) noexcept
    cdef int take_as_normal(self) except -1
    cdef int set_limits(self, dict least_change, dict direction) except -1
    cdef int set_categories(self, names) except -1
    cdef int _add_readings(self) except -1
    cdef dict record(self)
    cdef int restore(self, fields) except -1


cdef Panel new_panel(const Knobs* knobs, Guard guard, logs)
