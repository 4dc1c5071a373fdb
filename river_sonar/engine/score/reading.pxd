cimport cython

from ..baseline.baseline cimport Baseline
from ..baseline.eras cimport Eras
from ..baseline.rhythm cimport Moment
from .calm cimport Calm
from .envelope cimport Envelope
from .peaks cimport VIEWS, Peaks
from .shifts cimport Shifts
from .swell cimport Swell
from .teeth cimport Teeth
from .turns cimport Turns
from .views cimport Course

cdef double FAR  # widths outside its range, at which a fault is critical
cdef double SPIKY  # a `tail` above this is heavier than that of noise
cdef long long MATURE  # values, by which it has shown most of what it does
cdef double DRIFT  # times the wander of its older past, at which a slow drift pages
cdef double SWOLLEN  # times the size of its older noise or rhythm, at which a slow swell does
cdef double BY_CHANCE  # times its usual way, that a random walk may go
cdef double FORMER_VALUES  # for which it remembers its modes, or a level that it has left
cdef double CHANGED  # octaves, by which a `Change` is what a page is about

cdef enum:
    SLOW_CHECK = 16  # values between looks for a drift or a collapse


# A lasting change of its mean or its roughness, which may well lie inside its range.
cdef struct Change:
    Py_ssize_t view
    float over  # octaves over the earlier peaks of that view
    float tail  # and those over its usual peak
    float n_values


# Where it was before the changes that were last accepted.
cdef struct Origin:
    long long until  # the count of values up to which that is remembered, or 0
    long long left_at  # and at which it was left
    long long is_mild  # each change was, and had settled
    long long n_back  # values for which it has been there again
    double moved, accepted  # as in its `Level`, and in the reading
    double shift, stretch  # of its level and its rhythm, by those changes


@cython.final
cdef class Reading:
    cdef readonly object name
    cdef readonly Baseline baseline
    cdef readonly Peaks peaks
    cdef Course course
    cdef Envelope envelope
    cdef Turns turns
    cdef Teeth teeth
    cdef Shifts shifts
    cdef Swell swell
    cdef Calm calm, origin_calm
    cdef Origin origin
    cdef Eras origin_eras
    cdef double least_change
    cdef int direction  # 1 for up, -1 for down, 0 for both
    cdef public double tail  # its range over that of a usual block, scaled to be 1 for noise
    cdef public long long n_ignored
    cdef public long long renew_at  # the count of values at which its peaks are outdated again
    cdef public double accepted  # the sum of the changes that were, less its ways back
    cdef public double former  # from the level to where it was before a change was accepted
    cdef public double former_growth  # and the share by which its rhythm was larger there
    cdef public long long former_until  # the count of values up to which going back is no news
    cdef public long long n_codes, codes_excused  # such as -9999, on end; how many are its habit
    # Of the row looked at last.
    cdef double value  # in its own units, or NaN
    cdef bint is_code
    cdef bint is_judged  # it has a value that counts, and a past to be judged by
    cdef bint is_ignored, is_held
    cdef Course next
    cdef float views[VIEWS]
    cdef float over_usual[VIEWS]
    cdef float over_record[VIEWS]
    cdef float rank  # among the readings, for blame
    cdef bint is_plain  # it pages, whatever the score
    cdef long long n_untied  # rows for which a tie has been broken, if it is to blame for that
    cdef bint has_overstayed  # in one operating mode
    cdef double swollen_by  # times its old size, if that has just been taken back. Otherwise 0
    cdef double beyond  # how far outside its range it is, in widths of that range

    cdef void look(self, double value, const Moment* now) noexcept nogil
    cdef void expect(self, double value, const Moment* now) noexcept nogil
    cdef void place(self) noexcept nogil
    cdef void view(self) noexcept nogil
    cdef void stand(self) noexcept nogil
    cdef double lately(self) noexcept nogil
    cdef double mean_error(self, int mean) noexcept nogil
    cdef double origin_level(self) noexcept nogil
    cdef double drift_ratio(self, int mean) noexcept nogil
    cdef Change change(self) noexcept nogil
    cdef Py_ssize_t leading_view(self) noexcept nogil
    cdef double values_wrong(self) noexcept nogil
    cdef bint mark_overstay(self) noexcept nogil
    cdef void hasten_means(self) noexcept nogil
    cdef int forget_echo(self) except -1
    cdef void _heed_options(self) noexcept nogil
    cdef void count_codes(self) noexcept nogil
    cdef void excuse_codes(self, long long n_values) noexcept nogil
    cdef bint take(self, const Moment* now, bint learn, long long wrong_for) except -1 nogil
    cdef int _teach_baseline(
        self, const Moment* now, long long n_values, long long wrong_for
    ) except -1 nogil
    cdef inline void _doubt_clock(self, long long wrong_for) noexcept nogil
    cdef bint _review_start(self) except -1 with gil
    cdef void _follow_shifts(self) noexcept nogil
    cdef void _follow_swell(self) noexcept nogil
    cdef void _review_turns(self) noexcept nogil
    cdef void _keep_tooth(self) noexcept nogil
    cdef void _cover_lost_rhythm(self) noexcept nogil
    cdef void end_block(self, bint at_once) noexcept nogil
    cdef void set_range(self) noexcept nogil
    cdef void _fit_range(self) noexcept nogil
    cdef int take_as_normal(self, Py_ssize_t n_values, double stretch) except -1
    cdef double accept(
        self, Py_ssize_t n_values, double stretch, double shift, double scale
    ) except? -1 with gil
    cdef void settle(self) noexcept nogil
    cdef void resume(self) noexcept nogil
    cdef (double, double) expected_range(self) noexcept nogil
    cdef bint has_fallen_as_usual(self) noexcept nogil
    cdef bint is_wanderer(self) noexcept nogil
    cdef bint can_wander(self) noexcept nogil
    cdef bint is_smooth(self) noexcept nogil
    cdef float beyond_mark(self, int mark, int view) noexcept nogil
    cdef float usual_width(self) noexcept nogil
    cdef double order(self) noexcept nogil
