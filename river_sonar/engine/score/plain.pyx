"""Faults that anyone would see on a reading's chart. They page whatever the fitted score says."""

from libc.math cimport fabs, sqrtf

from ..baseline.baseline cimport (
    FIRST_VALUES,
    QUICK_VALUES,
    SMALL_SHARE,
    Baseline,
    Level,
    Line,
    last_era,
)
from ..baseline.rest cimport rests_daily
from .envelope cimport Envelope, beyond_envelope, is_pinned
from .modes cimport OVERSTAY
from .peaks cimport EARLIER, EVER, RECORD, ROUTINE, USUAL, VIEWS
from .reading cimport CHANGED, DRIFT, FAR, MATURE, SLOW_CHECK, SPIKY, SWOLLEN
from .shifts cimport is_overdue_to_shift, is_shifting, only_shifts
from .swell cimport (
    FALL,
    FLATNESS,
    HUSH,
    MISS,
    RISE,
    STEP,
    SWING,
    Swell,
    calm_share,
    era_values,
    has_grown,
    has_other_rhythm,
    has_swollen,
    is_a_peak,
    old_swing,
    values_swelling,
)
from .teeth cimport leaps_where_it_crept
from .turns cimport are_odd, is_swinging
from .views cimport (
    JUMP,
    LATELY,
    MEAN_2,
    MEAN_8,
    RAW,
    ROBUST_128,
    ROBUST_500,
    ROUGH,
    SHORT,
    SLOW,
    VALUE,
)
from .walk cimport calmness, has_bounds, straightness, walked

cdef double PLAIN = 1.1  # widths outside its range, at which three values page
cdef double STAYED = 4  # the same, times the values for which it has been high or low
cdef float STAYING = 8  # values, at least
cdef float FEWEST_STAYING = 3, STAYING_SECONDS = 7200  # if values come seldom
cdef double THREE_WEEKS = 21 * 86_400
cdef double QUIET_MISS = 3.5  # mean misses, which noise does not keep up for so long
SLOW_GAP = 43_200
cdef double WANDERED = 18  # mean moves of its envelope, which a random walk does not go past it
cdef Py_ssize_t FEW_READINGS = 8  # among which one load may well drive them all
cdef double STEADY = 1.6  # times as much as another drift, that a steady creep counts
cdef double OVERSHOT = 0.3  # widths past its teeth, at which a sawtooth has failed to fall
cdef float ONE_LEAP = 40  # values for which a change of mode can make a reading seem rough
cdef double SUNNIEST = 6  # times the winter's, that a rhythm may be if it rests at night
cdef double NO_WALK = 6  # standard errors, which a random walk hardly reaches in a long life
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
    if not reading.baseline.value and reading.direction <= 0:
        reading.is_plain |= reading.baseline.has_dried_up() and has_seen_enough(reading)
    if reading.baseline.state.n_values % SLOW_CHECK == 0:
        reading.is_plain |= is_drifting(reading, reading.baseline, DRIFT)
        reading.is_plain |= has_left_course(reading) or is_squeezed(reading)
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


cdef inline bint knows_its_rhythm(Reading reading, Baseline baseline) noexcept nogil:
    return baseline.has_strong_rhythm() and has_seen_enough(reading)


cdef inline bint is_outage(Reading reading, Baseline baseline) noexcept nogil:
    """Nothing, where a strong rhythm expects much. Its range may leave no room to be far out."""
    cdef double reach = min(baseline.below, QUIET_MISS * baseline.state.spread * baseline.widening)
    if not (baseline.is_all_gone(baseline.error, reach) and knows_its_rhythm(reading, baseline)):
        return False
    reach = max(baseline.below, baseline.rest.most_missed)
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


cdef bint has_leapt(Reading reading, Baseline baseline) noexcept nogil:
    """A smooth one has made a step far longer than any before, and has stayed there."""
    if not (reading.is_smooth() and youth(reading) == 1):
        return False
    cdef double side = 1 if reading.views[<int>SHORT] > 0 else -1
    cdef double since = min(
        side * baseline.error, side * baseline.past_error(0), side * baseline.past_error(1)
    )
    cdef double longest = longest_step(reading, EVER)
    if reading.beyond > PLAIN:  # earlier faults must not hide this one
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


cdef inline bint has_left_bounds(Reading reading, Baseline baseline) noexcept nogil:
    """Whether it is far from its older past, and no random walk is so calm and then so quick."""
    cdef Line* older = &baseline.older
    cdef double lately = baseline.level + reading.next.means[<int>ROBUST_128] * baseline.widening
    cdef double way = min(fabs(lately - older.middle), fabs(lately - older.level))
    if older.slope or not way > 8 * older.scatter:
        return False
    way = max(way - older.width, 0.0)  # its time counts from where it left that band
    way /= walked(reading, baseline.values_drifting() or baseline.n_recorded())
    return calmness(reading) + straightness(reading) + way * way > NO_WALK**2


cdef inline bint has_crept_off(Baseline baseline, double way) noexcept nogil:
    """By its eras, which are long enough to even out spikes and the steps of a last digit."""
    cdef Line* older = &baseline.older
    cdef double off = baseline.eras.means[last_era(&baseline.eras)] - older.level
    return (
        fabs(off) > max(DRIFT * older.width, 2 * older.scatter) and off * way > 0
        and baseline.is_creeping(way) and not older.slope
    )


cdef bint may_swell(Reading reading, Baseline baseline) noexcept nogil:
    """Its size may follow its trend, or the year."""
    cdef Swell* swell = &reading.swell
    if baseline.state.slope or not has_other_rhythm(swell):
        return not baseline.state.slope
    cdef double most = SUNNIEST if rests_daily(&baseline.rest) else SWOLLEN
    cdef double n_values = values_swelling(swell) - era_values(swell) / 2
    return not (1 / most < old_swing(swell) < most and baseline.may_be_season(n_values))


cdef bint is_swelling(Reading reading, Baseline baseline, double times) noexcept nogil:
    """Whether its range has followed a slow growth of its noise, its spikes or its rhythm."""
    cdef Swell* swell = &reading.swell
    if not may_swell(reading, baseline):
        return False
    if reading.is_smooth() and not (baseline.rhythm.swing or has_bounds(reading)):
        return False  # and so may a walk's
    if swell.now[SWING] > swell.now[STEP] and has_swollen(swell, SWING, times):
        return True
    if calm_share(swell, STEP) > 0.8:  # a ramp, or a rhythm that no longer fits, has high peaks too
        return False
    cdef int peak = RISE if swell.now[RISE] > swell.now[FALL] else FALL
    return has_swollen(swell, STEP, times) or has_swollen(swell, peak, times)


cdef bint is_fading(Reading reading, Baseline baseline, double times) noexcept nogil:
    """The same of noise or a rhythm that dies away. The seasons do that too, so it must go further.

    But no season is so quick that its rhythm cannot keep up.
    """
    cdef Swell* swell = &reading.swell
    if reading.direction or reading.least_change or not may_swell(reading, baseline):
        return False
    if has_grown(swell, FLATNESS, 1.25) and swell.calm[STEP] * swell.calm[FLATNESS] < 1:
        return has_grown(swell, MISS, times) or has_swollen(swell, FLATNESS, 1.5 * times)
    if baseline.rhythm.swing or reading.is_smooth() or reading.course.moving < 0.9:
        return False  # it may only have less to do
    return has_swollen(swell, HUSH, 1.5 * times)


cdef bint is_drifting(Reading reading, Baseline baseline, double times) noexcept nogil:
    """Whether its level has followed a slow climb, so many times its older wander."""
    cdef double drift = baseline.drift(), wander = baseline.older.width
    if drift * reading.direction < 0 or baseline.n_recorded() < MATURE:
        return False
    if baseline.old_share(drift) > 0.5 or baseline.climb.is_uneven:
        return False
    if rests_daily(&baseline.rest) and not has_other_rhythm(&reading.swell):
        return False  # its nights stay at 0, so its level can move only with its rhythm
    if baseline.drifts_by_season():
        return False
    if baseline.has_modes() and (reading.is_smooth() or is_shifting(&reading.shifts)):
        return False  # they pull its level about
    if baseline.older.slope * drift < 0 and baseline.older.slope * baseline.state.slope <= 0:
        return False  # it has left an old trend so gently that nothing paged
    # Its means would follow steps or spikes. One that rests at night has neither.
    if (reading.course.moving < 0.5 and baseline.rest_bin < 0) or reading.tail > 2:
        if reading.is_smooth():
            return reading.tail <= 2 and has_left_bounds(reading, baseline)
        return has_crept_off(baseline, drift)
    if not reading.is_smooth():
        # The creep has raised its own side's peaks.
        wander += max(
            reading.peaks.sizes[<int>USUAL][<int>SLOW + VIEWS * (drift < 0)],
            0.1 * reading.course.mean_step,
        )
        if baseline.is_creeping(drift) and reading.tail < SPIKY and not baseline.older.slope:
            # Its older past may soon hold the creep's start, so the level's lag must count too.
            drift = STEADY * (drift + reading.next.means[<int>ROBUST_500])
        return fabs(drift) > times * wander
    if has_left_bounds(reading, baseline):
        return True
    if reading.is_wanderer():
        return False
    cdef double ratio = fabs(reading.drift_ratio(ROBUST_500))
    # A rhythm that lags behind a quick decline makes noise seem smooth.
    return ratio > DRIFT / 2 and (
        baseline.is_creeping(drift) or (baseline.rest_bin >= 0 and ratio > 1.5 * DRIFT)
    )
