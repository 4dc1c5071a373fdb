cimport cython
from libc.math cimport fabs

from .climb cimport Growth
from .eras cimport Eras, Line
from .rest cimport Lull, Rest
from .rhythm cimport Moment, Rhythm

cdef enum:
    FIRST_VALUES = 29  # before which a reading is not judged
    KEPT_ERRORS = 128
    HEIGHTS = 32  # half-octaves above 0 or the trough, each with its own spread
    QUICK_VALUES = 250  # over which the level follows an uneven climb

cdef double ROUNDING  # a move this small beside the level is none
cdef double SMALL_SHARE  # of its level: a constant has no noise to measure a move by


cdef struct Level:
    long long n_values, is_timed
    double unit  # a power of two near its size, in which all else is kept; 0 while it is 0
    double level, tick, slope  # the line that it follows; a tick is a second, or else a row
    double age  # the values that the level rests on
    double last_tick
    double moved  # by accepted changes, and by its trend while it was held
    double spread, spread_age  # the mean miss, and the values that it rests on
    double below, above  # how far the range reaches, where the spread is the mean one
    double most_below, most_above  # and how far at any height or hour
    double span  # of its values, whatever the rhythm says
    double lowest  # or 0 if it was never negative
    double grain  # the least step between two values
    double last_value, value_before  # the second differs from the first
    double trough  # the lowest that its rhythm has lately been
    double latest  # the last value, learned or not
    double lowest_mode, highest_mode  # what it has routinely gone to, while its level moves on
    long long modes_until  # the count of values
    double home_low, home_high  # of a machine: where its range has long been. Otherwise both 0
    double lowest_since, highest_since  # of its values, since that was last put off
    double tooth  # its last fall, if it is a sawtooth, or 0
    double certainty  # the mean of 1/widening²
    float spreads[HEIGHTS]
    float n_spreads[HEIGHTS]
    double errors[KEPT_ERRORS]  # of the latest values


@cython.final
cdef class Baseline:
    cdef readonly Rhythm rhythm
    cdef bint is_log
    # Of the value looked at last.
    cdef double unit, value, tick, level, expected
    cdef double widening, by_height  # of the range; and the part of that which the height explains
    cdef Py_ssize_t height
    cdef double below, above  # how far the range reaches
    cdef double error, deviation  # the value less the expected one; and that over the widening
    cdef bint is_resting
    cdef Py_ssize_t rest_bin  # or -1 if it has no daily rhythm, or has never been 0
    cdef double unrested  # what the error would be, if it were not expected to rest
    # What it has learned.
    cdef Level state
    cdef Rest rest
    cdef Eras eras
    cdef Growth climb
    cdef Line older

    cdef void look(self, double value, const Moment* now) noexcept nogil
    cdef void _look_as(self, double value, const Moment* now, bint is_sunday) noexcept nogil
    cdef void _look_for_rest(self, const Moment* now) noexcept nogil
    cdef void widen(self) noexcept nogil
    cdef bint learn(self, const Moment* now, long long wrong_for) except -1 nogil
    cdef inline bint _may_be_morning(self, long long wrong_for) noexcept nogil
    cdef void restart_spread(self, double spread, double age) noexcept nogil
    cdef void _take_rhythm_from_past(self, const Moment* now) noexcept nogil
    cdef bint _take_up_climb(self, long long wrong_for) noexcept nogil
    cdef inline double _rise(self) noexcept nogil
    cdef inline double _catch_up(self) noexcept nogil
    cdef inline void _follow(self) noexcept nogil
    cdef double past_error(self, long long back) noexcept nogil
    cdef bint leapt(self, long long back) noexcept nogil
    cdef double move_since(self, long long back) noexcept nogil
    cdef double sharpest_step(self, long long back) noexcept nogil
    cdef double median_error(self, Py_ssize_t n) except? -1
    cdef void move(self, double shift, double stretch, double age) noexcept nogil
    cdef void forget_past(self) noexcept nogil
    cdef void _keep_only_sure_trend(self) noexcept nogil
    cdef void resume_past(self, const Eras* eras) noexcept nogil
    cdef void _lead_past_to_level(self, double shift) noexcept nogil
    cdef void _lift_past(self, double shift) noexcept nogil
    cdef void shift(self, double shift, double stretch) noexcept nogil
    cdef void correct(self, double shift) noexcept nogil
    cdef void follow_turn(self, Py_ssize_t n_values, double noise, bint is_moving) noexcept nogil
    cdef bint began_badly(self) noexcept nogil
    cdef bint is_creeping(self, double way) noexcept nogil
    cdef double old_share(self, double drift) noexcept nogil
    cdef bint has_dried_up(self) noexcept nogil
    cdef inline bint _is_long(self, const Lull* lull) noexcept nogil
    cdef bint has_seen_seasons(self) noexcept nogil
    cdef bint may_be_season(self, double n_values) noexcept nogil
    cdef bint drifts_by_season(self) noexcept nogil
    cdef double drift(self) noexcept nogil
    cdef void forget_drift(self) noexcept nogil
    cdef long long n_recorded(self) noexcept nogil
    cdef bint knows_its_pace(self) noexcept nogil
    cdef inline bint _eras_fill_its_life(self) noexcept nogil
    cdef inline double _day(self) noexcept nogil
    cdef long long values_drifting(self) noexcept nogil
    cdef double roam(self, double n_values) noexcept nogil
    cdef double usual_move(self, double n_values) noexcept nogil
    cdef double leeway(self, double n_values) noexcept nogil
    cdef double least_move(self) noexcept nogil
    cdef bint is_constant(self) noexcept nogil
    cdef double in_own_units(self, double error) noexcept nogil
    cdef (double, double) range(self) noexcept nogil

    cdef inline void note(self) noexcept nogil:
        """Keep the error of the value looked at, whether or not it is learned."""
        cdef Level* state = &self.state
        state.errors[state.n_values & (KEPT_ERRORS - 1)] = self.error
        state.n_values += 1
        state.last_tick, state.latest = self.tick, self.value

    cdef inline double gap(self) noexcept nogil:
        """The usual ticks between values."""
        return self.rhythm.pace.gap if self.state.is_timed else 1.0

    cdef inline bint has_strong_rhythm(self) noexcept nogil:
        return self.rhythm.swing > 2 * self.state.spread

    cdef inline bint has_modes(self) noexcept nogil:
        return self.state.n_values < self.state.modes_until and not self.climb.slope

    cdef inline bint has_home(self) noexcept nogil:
        return self.state.home_low < self.state.home_high

    cdef inline void drop_home(self) noexcept nogil:
        self.state.home_low = self.state.home_high = 0.0

    cdef inline bint is_sawtooth(self) noexcept nogil:
        return self.state.tooth and self.has_modes()

    cdef inline double step(self) noexcept nogil:
        """From the last value to the one looked at, shared out over any values that were lost."""
        cdef double step = self.value - self.state.latest, ticks = self.tick - self.state.last_tick
        return step * self.gap() / ticks if ticks > self.gap() else step

    cdef inline bint has_moved(self) noexcept nogil:
        return fabs(self.value - self.state.latest) > ROUNDING * fabs(self.value)

    cdef inline bint is_unpunctual(self) noexcept nogil:
        """Whether it is far off only as a daily job is that runs a little early or late."""
        return (
            fabs(self.deviation) > 8 * self.state.spread
            and self.rhythm.day is not None
            and self.rhythm.day.expects_nearby(self.error)
        )

    cdef inline bint is_all_gone(self, double error, double reach) noexcept nogil:
        """Whether an error takes it to next to nothing, which is beyond its reach."""
        return (
            self.state.lowest >= 0 and not self.is_log
            and error < -0.98 * self.expected and reach < 0.8 * self.expected
        )

    cdef inline double outside(self, double error) noexcept nogil:
        """How far an error is beyond the range. It is negative inside it."""
        return max(error - self.above, -error - self.below)

    cdef inline double without_rhythm(self) noexcept nogil:
        """The value, less its rhythm and the changes that were accepted."""
        return (self.value - self.state.moved - self.rhythm.offset) * self.unit
