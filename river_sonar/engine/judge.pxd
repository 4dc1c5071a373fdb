cimport cython

from .baseline.rhythm cimport Moment
from .columns cimport Columns
from .floats cimport Floats
from .held.holds cimport Holds
from .sonar.model cimport Model
from .score.features cimport Features, Inputs, Summary
from .score.network cimport Network
from .score.pairs cimport Pairs
from .score.reading cimport Reading
from .upcoming cimport Upcoming


@cython.final
cdef class Judge:
    cdef Columns columns
    cdef Model sonarc
    cdef readonly Pairs pairs
    cdef Network network
    cdef readonly Features features
    cdef readonly Holds holds
    cdef frozenset logs
    cdef dict least_change, direction
    cdef readonly list readings
    cdef tuple names
    cdef Upcoming upcoming
    cdef double bar  # the evidence that pages
    cdef bint holds_out
    cdef public long long n_untied  # rows on end with a plainly broken tie
    # Of the row looked at last.
    cdef Moment now
    cdef Floats values, blame
    cdef Floats whole, free  # what SONARC is shown, with the held readings and without
    cdef bint has_readings, has_labels, is_plain, has_news, has_restarted, has_suspects
    cdef list suspects  # the fields that have gone wrong, until the caller takes them
    cdef double strangeness  # SONARC's
    cdef double untied  # and that of a broken tie between free readings
    cdef double whole_joint, free_joint  # the two together
    cdef double evidence, score
    cdef double ordered  # from 0 to 1: how much the order of the rows tells
    # Where the fit wants the row's features, or NULL.
    cdef Inputs* page_features
    cdef Summary* row_features

    cdef int admit(self) except -1
    cdef int admit_known(self) except -1 with gil
    cpdef int add_readings(self) except -1
    cdef int look(self, const Moment* now) except -1 nogil
    cdef double _add_categories(self, double rank) except? -1 with gil
    cdef bint _look_at_readings(self) noexcept nogil
    cdef inline bint _show(self, Reading reading, Py_ssize_t j) noexcept nogil
    cdef double _untied(self, Floats shown) noexcept nogil
    cdef double _rank_row(self, Reading worst) noexcept nogil
    cdef int _weigh_page(self) except -1 nogil
    cdef bint _is_excused(self, Reading worst) noexcept nogil
    cdef inline bint _is_untied(self) noexcept nogil
    cdef bint _is_in_mode(self, Reading reading, Py_ssize_t column) noexcept nogil
    cdef bint _is_joint(self) noexcept nogil
    cdef double _evidence_against(self, Py_ssize_t column) noexcept nogil
    cdef void _mark_untied(self, Reading one, Reading other) noexcept nogil
    cdef int take(self, bint learn) except -1 nogil
    cdef double lift(self) noexcept nogil
    cdef bint _hold_suspects(self) except -1 with gil
    cdef int _follow_departures(self, bint learn) except -1 with gil
    cdef int _learn_readings(self, bint learn) except -1 nogil
    cdef inline bint _teach(self, Reading reading, bint learn) except -1 nogil
    cdef int _learn_categories(self, bint learn) except -1 with gil
    cdef int assign_blame(self) except -1 nogil
    cdef double _with_own_blame(self, Reading reading, double blame) noexcept nogil
    cdef dict explanation(self, const double* parts, Py_ssize_t width)
    cdef int set_limits(self, dict least_change, dict direction) except -1
    cdef int set_categories(self, names) except -1
