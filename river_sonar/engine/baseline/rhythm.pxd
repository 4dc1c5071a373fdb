cimport cython
from libc.stdint cimport int8_t, int16_t, uint8_t

from ..floats cimport Floats
from .period cimport History, Repeat

cdef enum:
    MOST_BINS = 336
    FIRST_GAPS = 7


cdef enum ProfileKind:
    NO_KIND, OF_CYCLE, OF_DAY, OF_WEEK


cdef struct Moment:
    long long row
    double time  # epoch seconds, or NaN
    double wall  # the same on the rows' own clock
    bint is_holiday


cdef struct Bins:
    double period, start  # in seconds or rows
    double origin  # what the means are measured from, until the profile is trusted
    double swing  # the mean size of the means
    long long n_bins, is_trusted, n_trusted  # the last counts cycles
    long long is_on_trial  # it took hold in an incident that has not ended, or late and lately
    double level_before, swing_before  # the reading's, when the trial began
    double trial_end  # the count of values until which a late one is on trial
    long long visited, n_values  # the visit under way
    double error, miss, squares, skipped  # its sums
    double base  # what the day expects of it, while this is a week that is not trusted
    double reading, shape  # what the reading and the profile have lately been
    double move, expected  # and their moves
    double smooth_move, smooth_expected  # the same over a few bins
    double together, alone, moved, n_compared  # their moves' mean product, and mean squares
    double left, lagged  # what the profile left unexplained, and its mean product with the last
    double middle, variance, missed  # of what it has expected; the mean square of its misses
    double wild  # the share of the latest visits that were too far off to count in full
    double calm_swing, calm_unit
    double calm_spreads, calm_widest  # the sum of the bins', and the most
    float means[MOST_BINS]
    int16_t spreads[MOST_BINS]  # the mean miss
    int16_t surprises[MOST_BINS]  # the last visit's error, if that was too large to believe
    uint8_t visits[MOST_BINS]
    uint8_t repeats[MOST_BINS]  # of that surprise
    int8_t calm[MOST_BINS]  # the means when the reading was last calm, in that unit


# What a profile is told of a value.
cdef struct Lesson:
    double level
    double error  # the value less the level and all trusted rhythms
    double skipped  # the part of that which a bin with only a fault may have made
    double climb  # by its trend, since the last value
    bint is_climb_sure  # it has shown over whole days
    double spread, widening  # the reading's mean miss, and how many times that it is at this level
    bint is_wrong  # it belongs to an incident
    int scatter  # from 0 to 2: how likely faults are to recur at one point of a cycle by chance
    double span  # of its modes, or 0


@cython.final
cdef class Profile:
    cdef double per_period
    cdef double shed  # what it has just taken off all its means, for the level to take up
    # Of the moment looked at last.
    cdef Py_ssize_t bin
    cdef double shape
    cdef Bins bins

    cdef inline double look(self, double moment) noexcept nogil
    cdef inline double consult(self, double moment, double* spread) noexcept nogil
    cdef inline bint learn(self, const Lesson* lesson, Profile day, bint is_week) noexcept nogil
    cdef double _mean_of(self, Profile finer, Py_ssize_t i) noexcept nogil
    cdef double mean_at(self, double moment) noexcept nogil
    cdef double roughness(self) noexcept nogil
    cdef double miss_of(
        self, const double* values, Py_ssize_t n, long long first_row, long long stride
    ) noexcept nogil
    cdef void add(self, Profile finer, double times) noexcept nogil
    cdef void _end_visit(self, const Lesson* lesson) noexcept nogil
    cdef void _compare(self, double reading, double shape) noexcept nogil
    cdef bint is_worth_trusting(self, bint is_wrong) noexcept nogil
    cdef double trust(self) noexcept nogil
    cdef double _centre(self) noexcept nogil
    cdef void start_again(self, double level) noexcept nogil
    cdef void stretch(self, double factor) noexcept nogil
    cdef void keep_calm(self) noexcept nogil
    cdef void recall_calm(self, bint is_in_step) noexcept nogil
    cdef double _sum_of_spreads(self) noexcept nogil
    cdef void keep_in_step(self, double error, double* lead) noexcept nogil
    cdef inline double _rise_across(self, Py_ssize_t i) noexcept nogil
    cdef bint expects_nearby(self, double error) noexcept nogil
    cdef double extent(self) noexcept nogil
    cdef void note_extremes(self, double* extremes, double swing) noexcept nogil
    cdef void set_swing(self) noexcept nogil


cdef struct Hour:
    double number  # since 1970, on the wall clock
    double error, n_values, is_wrong, is_scattered  # sums over it


cdef struct Surprise:
    double place  # its hour of the month
    double last, expected  # its last error, and its offset


@cython.final
cdef class Month:
    cdef Hour hour
    cdef bint has_any
    cdef double looked_at, offset  # the hour looked at last, and what is expected in it
    cdef readonly Floats surprises

    cdef inline double look(self, double wall) noexcept nogil
    cdef void _look_up(self, double hour) noexcept nogil
    cdef double _expected_at(self, int place) noexcept nogil
    cdef Surprise* _find(self, int place) noexcept nogil
    cdef inline int learn(self, double wall, double offset, const Lesson* lesson) except -1 nogil
    cdef int _end_hour(self, const Lesson* lesson) except -1 nogil
    cdef int _note(
        self, int place, double error, bint is_surprising, bint may_be_chance
    ) except -1 nogil
    cdef Surprise* _least(self) noexcept nogil
    cdef int _add(self, Surprise surprise) except -1 nogil
    cdef int _take_out(self, Surprise* surprise) except -1 nogil


cdef struct Pace:
    long long n_values, first_row, last_row, search_at, n_gaps
    long long found_at  # the count of values when the period was found
    long long n_failed  # found periods that did not last
    long long n_faults, last_wrong, calm  # of late; the count of values then; those before them
    long long n_missed, n_misses  # values of faults since the period was found; those faults
    long long n_strayed  # values since then that raised no page, but were in another of its modes
    long long is_regular, n_lost  # if its values are evenly spaced, the rows that never came
    double gap, last_time, last_value
    double faulty  # the share of the latest values that were far off in an incident
    double gaps[FIRST_GAPS]


@cython.final
cdef class Rhythm:
    cdef Pace pace
    cdef public Profile cycle, day, week  # each may be None
    cdef readonly Month month
    cdef public double swing  # the mean size of the offset
    cdef bint is_free  # the reading switches at its own pace, so a period would be chance
    cdef bint is_unclocked  # and so would a new day or week
    cdef double shed  # what the profiles have just handed to the level
    cdef double lost[2]  # the lowest and highest offset of one that has just ceased to count
    cdef ProfileKind new_kind  # of a rhythm that has just added to what is expected
    cdef double new_level, new_period  # of a rhythm that has just taken hold; the period in values
    # Of the moment looked at last.
    cdef double offset, cycle_offset, month_offset, spread
    cdef double skipped  # the part of the offset that no profile has learned yet
    cdef History history  # of the values, less the rhythms of the clock

    cdef void look(self, const Moment* now, bint as_sunday) noexcept nogil
    cdef double cross_step(self, double error, bint has_time) noexcept nogil
    cdef double skip_first_fault(self, double error) noexcept nogil
    cdef inline long long _lost_rows(self, const Moment* now) noexcept nogil
    cdef bint learn(
        self, const Moment* now, const Lesson* lesson, long long wrong_for
    ) except -1 nogil
    cdef void _bridge(self, long long n_rows, long long end, double level) noexcept nogil
    cdef inline bint _teach(
        self, Profile profile, const Lesson* lesson, double gap, long long wrong_for
    ) noexcept nogil
    cdef bint _review(self, Profile profile, const Lesson* lesson, double gap) noexcept nogil
    cdef void _begin_trial(self, Profile profile, const Lesson* lesson, double gap) noexcept nogil
    cdef void _drop_cycle(self) noexcept with gil
    cdef void move(self, double shift, double stretch) noexcept nogil
    cdef void keep_calm(self) noexcept nogil
    cdef void recall_calm(self) noexcept nogil
    cdef void forget_climb(self, double level) noexcept nogil
    cdef void try_day_again(self, double level) noexcept nogil
    cdef double new_offset(self, const Moment* now, double n_values_ago) noexcept nogil
    cdef void _set_swing(self) noexcept nogil
    cdef int _start_clocks(self, const Moment* now, double level) except -1 with gil
    cdef bint _search(
        self, const Moment* now, const Lesson* lesson, long long wrong_for
    ) except -1 nogil
    cdef inline void _count_faults(self, const Lesson* lesson, long long wrong_for) noexcept nogil
    cdef inline bint _is_chance(self, const Lesson* lesson) noexcept nogil
    cdef bint _may_be_faults(self, double n_values) noexcept nogil
    cdef bint _try_period(
        self, Repeat found, bint is_same, const Moment* now, const Lesson* lesson
    ) except -1 with gil
    cdef bint is_by_clock(self) noexcept nogil
    cdef bint has_proven_period(self) noexcept nogil
    cdef bint is_only_daily(self) noexcept nogil
    cdef double shortest_period(self) noexcept nogil
    cdef double rows_apart(self) noexcept nogil

    cdef inline int scatter(self) noexcept nogil:
        return (self.pace.n_faults > 3) * ((self.pace.faulty > 0.025) + (self.pace.faulty > 0.1))
