cimport cython

from ..baseline.rhythm cimport Moment
from ..score.peaks cimport VIEWS
from ..score.reading cimport Reading

cdef double STRAY  # widths by which one lone value may be outside the range, and not wrong

cdef enum:
    ROUND = 150  # values; a fault is worse if it outgrows the round before last

cdef enum Way:
    BELOW, ABOVE, ROUGHNESS


# How a fault began.
cdef struct Onset:
    long long lead  # the view that stands out most
    double n_earlier  # values for which it has been going wrong
    double drift  # that its level had followed, or 0
    bint is_sure  # no random walk drifts so
    bint is_rhythm  # that is what has swollen or faded, and not its noise


cdef struct Extent:
    long long n_earlier  # rows for which it had been going wrong when it paged
    long long n_values, n_quiet, n_remainders, n_outside, was_outside
    long long n_critical  # values since its last page, while it goes both ways
    long long n_eased  # values on end, for which most of a critical fault has been gone
    long long n_codes  # such as -9999, on end at most
    long long renew_at  # the reading's, which changes when a rhythm takes hold
    long long lead  # the view that stood out most when it paged
    long long is_joint  # it was blamed for being out of step with the others
    long long has_parted  # from a reading that it is tied to
    long long has_outrun  # all that it could have wandered
    long long wrong_turn  # 1 or 2 if it is a machine, and was last wrong when low or when high
    long long is_noise  # it was scattered about its level, and had shown how far
    long long is_gradual  # it had been creeping for a while when it paged
    long long is_change  # it paged inside its range, for what it did by itself
    long long n_teeth, is_sawtooth  # that were known when it paged; it has shown another
    long long is_drift  # its level had followed the creep, and was put back
    long long is_sure_drift  # and no random walk drifts so
    long long is_swell  # the same of its noise or its rhythm
    long long is_rhythm  # that is what has swollen or faded
    double usual_step, quiet_steps  # if its noise has changed; their sum since it was last wrong
    double lead_in_cycle
    long long is_dry  # next to nothing has come since long before its page
    double squeezed, old_bound  # 1 or -1 until it is back near its old floor or ceiling
    double side  # 1 if it went up, or -1
    float most[VIEWS]  # each view's furthest on that side
    long long first_row, last_wrong_row, last_outside_row  # the stream's own counts
    double first_time, last_wrong_time, right_time  # the last is of the row after it
    double beyond  # its furthest outside the range, in widths
    double fall, rise  # and its furthest errors
    double lowest, highest  # of its values
    long long n_up, n_down  # its leaps from one level to another, after the first
    double longest_leap, crept  # the second is the sum of its small steps
    # How far it has gone in each `Way`: by now, and by the ends of the last two rounds.
    double reach[3][3]
    double wander  # how far it used to move in a stretch of values, if it has no rhythm
    double distance, paged_distance  # the error's size of late, and when it last paged
    double paged_error, paged_value, moved  # the last is its furthest from that value
    long long paged_at, n_pages
    long long is_critical, is_worse, is_settled, was_level, is_over
    # Sums over the span under way, to tell whether it has settled.
    double n_span, span_end, span_total, span_shift, span_steps, span_oddness
    double span_values, span_expected
    double earlier_mean, earliest_mean, earlier_extent  # of the spans before it
    double earlier_oddness, earliest_oddness
    # Sums for the regression of its errors on its rhythm.
    double value_steps  # their sum, after the first
    double offsets, errors, squares, products
    long long n_fitting  # of the last few values, those that it explains
    double outside_errors  # their sum
    long long n_shown  # of the last few values at which it could show, those at which it did
    long long shown_at  # the count of values at the last of those


@cython.final
cdef class Departure:
    cdef Reading reading
    cdef public Py_ssize_t column
    cdef Extent extent
    cdef public str way

    cdef bint stands_out(self, bint is_out_of_step) noexcept
    cdef bint follow(
        self, const Moment* now, bint is_suspect, bint is_in_mode, double untied, bint learn
    ) noexcept
    cdef void _check_recovery(self, const Moment* now, bint is_suspect, bint is_in_mode) noexcept
    cdef bint _is_eased(self) noexcept
    cdef bint has_eased(self) noexcept
    cdef bint goes_both_ways(self) noexcept
    cdef long long _least_quiet(self) noexcept
    cdef long long _flicker_gap(self) noexcept
    cdef void _count_leap(self) noexcept
    cdef void note_turn(self) noexcept
    cdef bint _is_still_changed(self, Py_ssize_t view) noexcept
    cdef bint _has_other_noise(self) noexcept
    cdef bint _is_off(self) noexcept
    cdef bint _is_just_outside(self) noexcept
    cdef bint _is_remainder(self) noexcept
    cdef bint _is_past_range(self) noexcept
    cdef double could_wander(self, double n_values) noexcept
    cdef bint is_critical_at(self, double error) noexcept
    cdef bint _has_slipped(self) noexcept
    cdef bint _swings_in_bounds(self) noexcept
    cdef bint _is_in_bounds(self, double lowest, double highest) noexcept
    cdef bint _has_outrun(self, double error) noexcept
    cdef bint is_wandering(self) noexcept
    cdef bint _has_shown_teeth(self) noexcept
    cdef bint has_shown_modes(self) noexcept
    cdef bint _has_begun_to_swing(self) noexcept
    cdef bint _leaps_about(self) noexcept
    cdef double _mean_stay(self) noexcept
    cdef (double, double) stays(self) noexcept
    cdef bint is_in_character(self) noexcept
    cdef bint _has_precedent(self) noexcept
    cdef object fault(self)
    cdef double _furthest_stay(self) noexcept
    cdef long long _length(self) noexcept
    cdef bint _is_familiar(self) noexcept
    cdef long long _n_right(self) noexcept


cdef Departure begin_departure(
    Reading reading, Py_ssize_t column, const Moment* now, const Onset* onset, bint is_joint,
    long long first_row, double first_time,
)
