"""Faults that anyone would see on a reading's chart. They page whatever the fitted score says."""

from libc.math cimport fabs, sqrtf

from ..baseline.baseline cimport FIRST_VALUES, QUICK_VALUES, SMALL_SHARE, Baseline, Level
from .envelope cimport STRETCH, Envelope, beyond_envelope, is_pinned, usual_extremes
from .modes cimport OVERSTAY
from .peaks cimport EARLIER, EVER, RECORD, ROUTINE, VIEWS
from .reading cimport CHANGED, DRIFT, FAR, MATURE, SLOW_CHECK, SPIKY, SWOLLEN
from .shifts cimport is_overdue_to_shift, only_shifts
from .slow cimport has_hushed, has_moved_on, is_drifting, is_fading, is_swelling
from .swell cimport is_a_peak
from .teeth cimport leaps_where_it_crept
from .turns cimport are_odd, is_swinging
from .views cimport JUMP, LATELY, MEAN_2, MEAN_8, RAW, ROUGH, SHORT, SLOW, VALUE

cdef double PLAIN = 1.1  # widths outside its range, at which three values page
cdef double STAYED = 4  # the same, times the values for which it has been high or low
cdef float STAYING = 8  # values, at least
cdef float FEWEST_STAYING = 3, STAYING_SECONDS = 7200  # if values come seldom
cdef double THREE_WEEKS = 21 * 86_400
cdef double QUIET_MISS = 3.5  # mean misses, which noise does not keep up for so long
SLOW_GAP = 43_200
cdef double WANDERED = 18  # mean moves of its envelope, which a random walk does not go past it
cdef Py_ssize_t FEW_READINGS = 8  # among which one load may well drive them all
cdef double OVERSHOT = 0.3  # widths past its teeth, at which a sawtooth has failed to fall
cdef float ONE_LEAP = 40  # values for which a change of mode can make a reading seem rough
cdef double NOISE = 6.5, WILD_MISS = 9  # mean misses that plain noise stays in, and never makes
cdef double BELL = 5.5, BELL_MISS = 7.75  # the same, if it has always kept to the normal curve


cdef void mark_plain(
    Reading reading, Pairs pairs, Py_ssize_t column, const double* row
) noexcept nogil:
    """Set `is_plain` of a reading that is judged, for the value that it has looked at."""
    cdef bint by_envelope = False
    if reading.beyond > 0:
        reading.is_plain = reading.beyond > PLAIN and is_far_out(reading, reading.baseline)
        reading.is_plain |= has_stayed_out(reading) or has_left_noise(reading)
        reading.is_plain |= has_run_away(reading, reading.baseline)
        reading.is_plain |= reading.beyond > OVERSHOT and reading.baseline.is_sawtooth()
        reading.is_plain |= has_halved_or_doubled(reading, reading.baseline)
        reading.is_plain |= has_left_home(reading, reading.baseline)
        by_envelope = has_escaped(reading)
    if reading.next.runs[<int>SHORT] >= 2:
        reading.is_plain |= has_leapt(reading, reading.baseline)
    if leaps_where_it_crept(&reading.teeth, reading.baseline.step()):
        reading.is_plain |= youth(reading) == 1
    if reading.next.runs[<int>VALUE] >= 1:
        reading.is_plain |= is_outage(reading, reading.baseline)
    if reading.baseline.rest.trickle.missed:
        reading.is_plain |= has_dried_up(reading)
    if reading.baseline.state.n_values % SLOW_CHECK == 0:
        reading.is_plain |= is_drifting(reading, reading.baseline, DRIFT)
        reading.is_plain |= has_left_course(reading) or is_squeezed(reading)
        reading.is_plain |= has_moved_on(reading, reading.baseline)
        reading.is_plain |= is_fading(reading, reading.baseline, SWOLLEN)
        by_envelope |= has_collapsed(reading)
    if is_a_peak(&reading.swell, reading.baseline.error):  # which shows that it goes on
        reading.is_plain |= is_swelling(reading, reading.baseline, SWOLLEN)
    if reading.turns.is_followed and (are_odd(&reading.turns) or has_swung_out(reading)):
        reading.is_plain |= reading.baseline.error * reading.direction >= 0
    if is_overdue_to_shift(&reading.shifts, OVERSTAY):
        reading.mark_overstay()
    if is_restless(reading) and only_shifts(&reading.shifts):
        reading.is_plain |= reading.views[<int>ROUGH] > 0 and reading.change().over > CHANGED
    if reading.next.runs[<int>ROUGH] >= ONE_LEAP:
        reading.is_plain |= has_hushed(reading)
    if by_envelope:
        reading.is_plain |= reading.beyond > FAR / 2 or not is_in_a_mode(pairs, column, row)


cdef bint is_restless(Reading reading) noexcept nogil:
    return reading.next.runs[<int>ROUGH] >= ONE_LEAP and reading.beyond_mark(EARLIER, ROUGH) > 0


cdef inline bint is_in_a_mode(Pairs pairs, Py_ssize_t column, const double* row) noexcept nogil:
    """A machine's ties remember a mode for longer than an envelope does."""
    cdef (bint, float) ties = pairs.holding(column, row)
    return ties[0] or (ties[1] > 0.5 and pairs.width <= FEW_READINGS)


cdef inline double youth(Reading reading) noexcept nogil:
    """1 once it is mature."""
    return max(1.0, MATURE / <double>reading.peaks.past.n_values)


cdef inline double leap(Reading reading, Baseline baseline) noexcept nogil:
    """From its last few values."""
    return fabs(baseline.deviation - reading.course.means[<int>MEAN_8]) * baseline.widening


cdef bint is_far_out(Reading reading, Baseline baseline) noexcept nogil:
    """The younger or spikier a reading, the less its range says, and the further it goes."""
    cdef double n = reading.peaks.past.n_values, width = baseline.below + baseline.above
    cdef double far = PLAIN * (1 + FIRST_VALUES / n)
    cdef double share = baseline.error / fabs(baseline.expected)
    if baseline.is_constant():
        reading.next.n_far = reading.course.n_far + 1
        if n < MATURE:
            return reading.next.n_far >= 4 and (fabs(share) > SMALL_SHARE or reading.least_change)
        return reading.next.n_far >= 2
    if baseline.is_resting:
        reading.next.n_far = reading.course.n_far + 1
        return reading.next.n_far >= 3
    cdef bint is_halved = share < -0.5 and baseline.state.lowest >= 0  # which is no whim
    if is_halved:
        far *= reading.tail**0.7
    else:  # a smooth one has shown less of itself
        far *= reading.tail**1.5 * (5 if reading.is_smooth() else 1)
    # One that climbed there smoothly may be on the first swing of a rhythm.
    cdef bint is_sudden = reading.course.n_far or leap(reading, baseline) > far * width
    if not reading.beyond > far * (1 if is_sudden else 3 + MATURE / n):
        return False
    reading.next.n_far = reading.course.n_far + 1
    if baseline.rhythm.pace.gap >= SLOW_GAP:
        return reading.tail < SPIKY or is_halved or reading.next.n_far >= 2
    return reading.next.n_far >= 3 or (
        youth(reading) == 1 and reading.beyond_mark(EVER, VALUE) > 2 * far
    )


cdef bint has_left_noise(Reading reading) noexcept nogil:
    """One value is enough in plain noise. A young reading that does it again just has spikes."""
    cdef Level* state = &reading.baseline.state
    cdef bint is_bell = reading.peaks.past.n_values > 2 * MATURE and (
        reading.peaks.furthest() < BELL * state.spread
    )
    cdef double far = BELL_MISS if is_bell else WILD_MISS * sqrtf(youth(reading))
    return (
        fabs(reading.baseline.deviation) > far * state.spread
        and max(state.below, state.above) < NOISE * state.spread
        and reading.course.moving > 0.9
        and not reading.is_smooth()
        and (youth(reading) == 1 or reading.beyond_mark(EVER, VALUE) > FAR / 3)
    )


cdef inline bint has_run_away(Reading reading, Baseline baseline) noexcept nogil:
    """The level of an uneven climb follows it so closely that its range would go along."""
    return (
        baseline.climb.is_uneven and fabs(baseline.error) > 2.5 * baseline.leeway(QUICK_VALUES)
        and min(reading.beyond_mark(EARLIER, RAW), reading.beyond_mark(ROUTINE, RAW)) > PLAIN / 2
    )


cdef inline float staying(Baseline baseline) noexcept nogil:
    """In values. Eight hourly ones would be all of a working day."""
    return max(FEWEST_STAYING, min(STAYING, STAYING_SECONDS / baseline.gap()))


cdef inline bint is_coarse(Baseline baseline) noexcept nogil:
    return staying(baseline) <= STAYING / 2


cdef inline bint has_seen_enough(Reading reading) noexcept nogil:
    return youth(reading) == 1 or reading.peaks.past.n_values * reading.baseline.gap() > THREE_WEEKS


cdef bint has_dried_up(Reading reading) noexcept nogil:
    return reading.direction <= 0 and reading.baseline.has_dried_up() and has_seen_enough(reading)


cdef inline bint knows_its_rhythm(Reading reading, Baseline baseline) noexcept nogil:
    return baseline.has_strong_rhythm() and has_seen_enough(reading)


cdef inline bint is_outage(Reading reading, Baseline baseline) noexcept nogil:
    """Nothing, where a strong rhythm expects much. Its range may leave no room to be far out."""
    cdef double reach = min(baseline.below, QUIET_MISS * baseline.state.spread * baseline.widening)
    if not (baseline.is_all_gone(baseline.error, reach) and knows_its_rhythm(reading, baseline)):
        return False
    reach = max(baseline.below, baseline.rest.zeros.most_missed)
    if is_coarse(baseline) and 2 * reach < baseline.expected:
        return True  # a job may be one value
    return reading.next.runs[<int>VALUE] >= staying(baseline)


cdef inline bint has_halved_or_doubled(Reading reading, Baseline baseline) noexcept nogil:
    """Beside what a strong rhythm expects, with the mean of its noisy values outside the range."""
    if baseline.rest_bin < 0 or not knows_its_rhythm(reading, baseline):
        return False
    cdef int view = VALUE if is_coarse(baseline) else LATELY
    cdef double lately = reading.next.means[<int>MEAN_2 if view == VALUE else <int>MEAN_8]
    cdef double least = max(0.9 * baseline.below, baseline.expected / 2)
    if lately > 0:
        least = max(0.9 * baseline.above, 0.8 * baseline.expected, baseline.rhythm.swing)
    return (
        fabs(lately) * baseline.widening > least and reading.next.runs[view] >= staying(baseline)
        and reading.beyond_mark(ROUTINE, view) > (0.3 if view == VALUE else 0.5)
    )


cdef inline bint has_stayed_out(Reading reading) noexcept nogil:
    """Noise and spikes leave their range for a few values, so a long run needs less distance."""
    cdef double n_values = reading.next.runs[<int>VALUE]
    if n_values < STAYING:
        return False
    if reading.tail < SPIKY and not reading.is_smooth():
        return reading.beyond * min(n_values, 16) > STAYED * youth(reading)
    cdef bint may_have_slipped = reading.baseline.rhythm.swing and reading.is_smooth()
    return youth(reading) == 1 and reading.beyond > PLAIN * (1 + may_have_slipped)


cdef inline bint has_left_home(Reading reading, Baseline baseline) noexcept nogil:
    cdef double low = baseline.state.home_low, high = baseline.state.home_high
    return (
        baseline.has_home() and reading.next.runs[<int>VALUE] >= STAYING
        and max(low - baseline.value, baseline.value - high) > FAR / 2 * (high - low)
    )


cdef inline double longest_step(Reading reading, int mark) noexcept nogil:
    cdef float* sizes = reading.peaks.sizes[mark]
    return max(sizes[<int>JUMP], sizes[<int>JUMP + VIEWS]) * reading.baseline.widening


cdef inline bint is_cut_off(Reading reading, Baseline baseline) noexcept nogil:
    """One step has taken it far from all its values. It is young, so a steep swing is no news."""
    cdef double step = fabs(baseline.past_error(1) - baseline.past_error(2))
    if not (reading.beyond > PLAIN and step > PLAIN * (baseline.below + baseline.above)):
        return False
    cdef double low, high
    low, high = usual_extremes(&reading.envelope, 0, (reading.envelope.n_values - 2) // STRETCH, 0)
    return reading.course.moving > 0.3 and (
        max(baseline.value - high, low - baseline.value) > PLAIN * (high - low) > 0
    )


cdef bint has_leapt(Reading reading, Baseline baseline) noexcept nogil:
    """A smooth one has made a step far longer than any before, and has stayed there."""
    if not (reading.is_smooth() and (youth(reading) == 1 or is_cut_off(reading, baseline))):
        return False
    cdef double side = 1 if reading.views[<int>SHORT] > 0 else -1
    cdef double since = min(
        side * baseline.error, side * baseline.past_error(0), side * baseline.past_error(1)
    )
    cdef double longest = longest_step(reading, EVER)
    if reading.beyond > FAR / 2:  # earlier faults must not hide this one
        longest = max(longest_step(reading, RECORD), longest_step(reading, ROUTINE))
    cdef bint has_left_range = reading.beyond > 0.1 and side * baseline.error > 0
    return since - side * baseline.past_error(2) > (2 if has_left_range else 4) * longest


cdef bint has_escaped(Reading reading) noexcept nogil:
    """Whether it is far outside its envelope, by a leap or further than it could wander."""
    cdef Envelope* envelope = &reading.envelope
    cdef double width = envelope.high - envelope.low
    cdef double outside = width * beyond_envelope(envelope, reading.baseline.value)
    outside = min(outside, fabs(reading.baseline.error))  # a long rhythm leaves it too
    return outside > FAR * width and (
        2 * leap(reading, reading.baseline) > outside or outside > WANDERED * envelope.wander
    )


cdef inline bint has_swung_out(Reading reading) noexcept nogil:
    """One that has always turned round at the same places goes on, and its range would follow."""
    return beyond_envelope(&reading.envelope, reading.baseline.value) > OVERSHOT and (
        is_swinging(&reading.turns) and reading.is_smooth()
    )


cdef bint has_left_course(Reading reading) noexcept nogil:
    """If a strong rhythm or trend stops, the range may follow. Earlier errors are the measure."""
    return (
        reading.beyond > 0
        and reading.peaks.past.n_values >= MATURE
        and reading.baseline.least_move() > 0.08 * reading.baseline.state.spread
        and min(reading.beyond_mark(EARLIER, RAW), reading.beyond_mark(ROUTINE, RAW)) > PLAIN
    )


cdef bint has_collapsed(Reading reading) noexcept nogil:
    """Whether it is pinned to a level that is not expected now, nor routine, nor on its way."""
    cdef bint moves_on = reading.baseline.has_modes() or reading.baseline.state.slope != 0
    cdef Envelope* envelope = &reading.envelope
    return (
        is_pinned(envelope, reading.baseline.value)
        and not is_pinned(envelope, reading.baseline.expected)
        and not (moves_on and reading.beyond <= 0)
        and reading.baseline.error * reading.direction >= 0
        and reading.beyond_mark(ROUTINE, SLOW) > 0
    )


cdef inline bint is_squeezed(Reading reading) noexcept nogil:
    cdef long long* sides = reading.envelope.is_squeezed
    return (sides[0] and reading.direction >= 0) or (sides[1] and reading.direction <= 0)
