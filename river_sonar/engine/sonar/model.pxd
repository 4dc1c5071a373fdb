cimport cython

from ..floats cimport Floats, Rows


cdef class Rule:
    cdef readonly double nu
    cdef double norm  # of `vector`
    cdef readonly Floats vector  # w, in a unit of the rule's choosing
    cdef public long long count

    cdef double product(self, const double* z) noexcept nogil
    cdef void step(self, const double* z, double product) noexcept nogil
    cdef double unit(self) noexcept nogil
    cdef double rho(self) noexcept nogil
    cdef int start(self) except -1 nogil
    cdef int reset_step(self, Floats iterate) except -1 nogil
    cdef int widen(self, Py_ssize_t size) except -1
    cdef void forget(self, Py_ssize_t component) noexcept
    cdef void measure(self) noexcept nogil
    cdef int write_iterate(self, Floats iterate) except -1 nogil


cdef class Algorithm1(Rule):
    cdef public double violations


@cython.final
cdef class Base:
    cdef readonly long long period
    cdef readonly Rule rule
    cdef readonly Floats final  # (ρ, w) as its last period ended, or None before that

    cdef double distance(self, Floats iterate) noexcept nogil
    cdef void learn(self, const double* z) noexcept nogil


cdef class Algorithm2:
    cdef object settings
    cdef readonly list bases  # by rising period
    cdef readonly long long count  # rows since the last restart
    cdef long long shortest, longest
    cdef double threshold
    cdef bint keeps_iterates  # whether a base resets only its step, or starts from nothing
    cdef Floats iterate

    cdef int start(self, Py_ssize_t size) except -1
    cdef int learn(self, const double* z) except -1 nogil
    cdef long long test(self, Rule main) except -1 nogil
    cdef long long compare(self, Floats iterate) except -1 nogil
    cdef int _end_period(self, Base base) except -1 nogil
    cdef int _end_first_period(self, Base base) except -1 with gil
    cdef Base _add_base(self, long long period, Py_ssize_t size)
    cdef int widen(self, Py_ssize_t size) except -1
    cdef int forget(self, Py_ssize_t component) except -1


cdef enum:
    MIN_READINGS = 8  # a feature takes no part until it has been seen this often


@cython.final
cdef class Scale:
    cdef object tuning
    cdef public Py_ssize_t width
    cdef Py_ssize_t n_active
    # What was learned, for each feature.
    cdef readonly Floats count, mean, deviation, lowest, highest
    cdef readonly Floats step  # the usual change from one row to the next
    cdef readonly Floats largest  # the largest distance from the mean, while there is no scale yet
    cdef readonly Floats reach  # the largest distance, allowed to double at each block
    # What follows from that.
    cdef Floats effective_count  # independent readings behind the scale; a slow feature has few
    cdef Floats slope, gain
    cdef Floats active_gain  # 0 for a feature that takes no part
    cdef double maybe_far  # no row is far unless its z-scores' squares sum to more

    cdef bint is_active(self, Py_ssize_t j) noexcept nogil
    cdef void transform(self, const double* row, double* z) noexcept
    cdef void transform_active(self, const double* row, double* z) noexcept nogil
    cdef bint is_far(self, const double* row) noexcept nogil
    cdef tuple usual_range(self, Py_ssize_t j)
    cdef int learn(self, Rows rows, double stride) except -1
    cdef int restart(self, Rows rows) except -1
    cdef int forget(self, Py_ssize_t j) except -1
    cdef int _learn_feature(self, Rows rows, Py_ssize_t j, double stride) except -1
    cdef double _limit(self, Rows rows, Py_ssize_t j, double stride) except -1
    cdef int _centre(self, Py_ssize_t j, list ordered) except -1
    cdef int _set_curve(self) except -1
    cdef tuple _statistics(self)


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
    cdef int blame(self, const double* row, Rule rule, double* parts) except -1 nogil
    cdef int widen(self, list digests) except -1
    cdef list refresh(self, Rows rows, double stride)
    cdef int restart(self, Rows rows) except -1
    cdef int forget(self, Py_ssize_t column) except -1
    cdef int fit_scale(self) except -1
    cdef void standardize(self, const double* row) noexcept nogil


cdef enum:
    RECENT_ROWS = 128  # what a warm restart learns the new normal from

cdef double SCORE_SCALE


@cython.final
cdef class Model:
    cdef readonly object settings
    cdef readonly Space space
    cdef readonly Rule rule
    cdef readonly Algorithm2 test  # None for SONAR
    cdef list digests  # a number for each column, from its name
    cdef Py_ssize_t width
    cdef double height_weight
    cdef readonly Rows recent, sample
    cdef public long long n_learned, n_restarts, restarted_at
    # The refresh schedule, in learned rows: the map's age, and the block so far and to come.
    cdef public long long age, block_rows, rows_left
    cdef public int draw_limit
    cdef long long alarmed_period  # of the base that found a change in the last row, or 0
    cdef double lift  # what learning the last row added to the atanh of every score
    # The row looked at last, so that learning it next costs little.
    cdef Floats looked
    cdef bint is_looking
    cdef double score, strangeness, product  # the score is the tanh of a third of the strangeness

    cdef double look(self, const double* row) except -1 nogil
    cdef bint learn(self, const double* row) except -1 nogil
    cdef bint take(self, const double* row) except -1 nogil
    cdef bint settle(self) except -1 with gil
    cdef int blame(self, const double* row, double* parts) except -1 nogil
    cpdef int widen(self, list digests) except -1
    cpdef int restart_warm(self, Py_ssize_t n_recent) except -1
    cdef int forget(self, Py_ssize_t column) except -1 with gil
    cpdef int reset_step(self) except -1
    cdef int _begin(self) except -1
    cdef int _advance(self, Rows rows) except -1
    cdef int _restart(self, long long period) except -1
    cdef int _refresh(self) except -1
    cdef int _schedule_from_now(self, long long age) except -1
    cdef int _start_block(self) except -1
    cdef long long _block_length(self) noexcept
