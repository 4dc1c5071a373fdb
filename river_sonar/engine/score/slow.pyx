"""Faults that only a long past shows, since the range follows them: drifts, swells and fades."""

from libc.math cimport fabs, sqrt

from ..baseline.baseline cimport ROUNDING
from ..baseline.eras cimport Line, last_era, late_slope, way_against
from ..baseline.rest cimport rests_daily
from .machine cimport span_of_modes
from .peaks cimport USUAL, VIEWS
from .reading cimport CHANGED, DRIFT, MATURE, SPIKY, SWOLLEN, Change, Origin
from .shifts cimport is_shifting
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
    has_any_grown,
    has_grown,
    has_other_rhythm,
    has_swollen,
    most_expected,
    old_swing,
    values_swelling,
)
from .views cimport QUICK_ROUGH, ROBUST_128, ROBUST_500, ROUGH, SLOW
from .walk cimport calmness, has_bounds, straightness, walked

SOME_DRIFT, SOME_SWELL = 3, 1.4
cdef double STEADY = 1.6  # times as much as another drift, that a steady creep counts
cdef double SUNNIEST = 6  # times the winter's, that a rhythm may be if it rests at night
cdef double NO_WALK = 6  # standard errors, which a random walk hardly reaches in a long life
cdef double FEW_WALKS = 2.5  # and which it seldom does


cdef inline double strayed(Reading reading, Baseline baseline) noexcept nogil:
    """If it is far from its older past: how far, beside the way of a random walk. Otherwise 0."""
    cdef Line* older = &baseline.older
    cdef double lately = baseline.level + reading.mean_error(ROBUST_128)
    cdef double way = min(fabs(lately - older.middle), fabs(lately - older.level))
    way = min(way, fabs(lately - baseline.level + baseline.drift()))  # and from its old trend
    if not way > max(8 * older.scatter, baseline.state.grain / 2):
        return 0.0
    way = max(way - older.width, ROUNDING)  # its time counts from where it left that band
    return way / walked(reading, baseline.values_drifting() or baseline.n_recorded())


cdef inline bint is_no_walk(Reading reading, double way) noexcept nogil:
    """None is so calm and then so quick."""
    return calmness(reading) + straightness(reading) + way * way > NO_WALK**2


cdef inline bint has_left_bounds(Reading reading, Baseline baseline) noexcept nogil:
    cdef double way = strayed(reading, baseline)
    return way > FEW_WALKS or (way > 0 and is_no_walk(reading, way))


cdef bint may_have_walked(Reading reading, Baseline baseline) noexcept nogil:
    """Of a drift that anyone would see. A few random walks make one too."""
    cdef double way = strayed(reading, baseline)
    return reading.can_wander() and way > 0 and not is_no_walk(reading, way)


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
    if not has_any_grown(swell, times) or not may_swell(reading, baseline):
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
    if reading.direction or reading.least_change:
        return False
    if not has_any_grown(swell, times) or not may_swell(reading, baseline):
        return False
    if has_grown(swell, FLATNESS, 1.25) and swell.calm[STEP] * swell.calm[FLATNESS] < 1:
        return has_grown(swell, MISS, times) or has_swollen(swell, FLATNESS, 1.5 * times)
    if baseline.rhythm.swing or reading.is_smooth() or reading.course.moving < 0.9:
        return False  # it may only have less to do
    return has_swollen(swell, HUSH, 1.5 * times)


cdef bint is_waking(Reading reading) noexcept nogil:
    """Whether noise that had died away is coming back."""
    cdef double least = reading.swell.calm[STEP] / reading.swell.unevenness[STEP]
    return reading.views[<int>QUICK_ROUGH] > 0 and SWOLLEN * reading.course.mean_step < least


cdef bint has_hushed(Reading reading) noexcept nogil:
    """Its noise has died at once, to a third of the least that it was. With none it is `stuck`."""
    if reading.direction or reading.least_change or reading.next.still or reading.is_smooth():
        return False
    cdef Change change = reading.change()
    return (
        change.view == ROUGH and change.over > 1.5 * CHANGED and reading.course.moving > 0.9
        and 1 / reading.next.step > most_expected(&reading.swell, HUSH, 1.5 * SWOLLEN)
    )


cdef bint has_moved_on(Reading reading, Baseline baseline) noexcept nogil:
    """Whether a change that seemed to have settled was the start of a steady climb."""
    cdef Origin* origin = &reading.origin
    cdef double since = baseline.level - reading.origin_level() - origin.shift
    if origin.until < origin.left_at + 3 * MATURE:  # it had not been level for long
        return False
    if not origin.is_mild or origin.shift * reading.direction < 0:
        return False
    if since * origin.shift <= 0:
        return False
    if baseline.state.slope * origin.shift <= 0 and not baseline.is_creeping(origin.shift):
        return False
    cdef double by_chance = FEW_WALKS * walked(reading, max(MATURE, baseline.n_recorded()))
    by_chance *= reading.can_wander()
    return fabs(since) > max((baseline.below + baseline.above) / 2, by_chance)


cdef bint is_drifting(Reading reading, Baseline baseline, double times) noexcept nogil:
    """Whether its level has followed a slow climb, so many times its older wander."""
    cdef double drift = baseline.drift()
    if drift * reading.direction < 0 or baseline.n_recorded() < MATURE or fabs(drift) < ROUNDING:
        return False
    if not (baseline.older.slope and has_new_pace(reading, baseline, drift, times)):
        if has_levelled_off(reading, baseline, drift, times):
            return False
        if not is_far_adrift(reading, baseline, drift, times):
            return False
    return may_drift(reading, baseline, drift)


cdef inline bint has_levelled_off(
    Reading reading, Baseline baseline, double drift, double times
) noexcept nogil:
    """Whether it has left an old trend so gently that nothing paged, and has not gone far back."""
    cdef double slope = baseline.older.slope
    cdef double far = times * trend_sway(reading, drift)
    return slope * drift < 0 and slope * baseline.state.slope <= 0 and (
        way_against(&baseline.eras, slope, baseline.level) <= far or baseline.has_seen_seasons()
    )


cdef inline bint may_drift(Reading reading, Baseline baseline, double drift) noexcept nogil:
    """Unless something that it has always done explains the move."""
    cdef double lag = reading.mean_error(ROBUST_500)
    lag *= lag / drift > 1  # of a quick climb, its level has seen only the lesser part
    if baseline.old_share(drift + lag) > 0.5 or baseline.climb.is_uneven:
        return False
    if rests_daily(&baseline.rest) and not has_other_rhythm(&reading.swell):
        return False  # its nights stay at 0, so its level can move only with its rhythm
    if baseline.drifts_by_season():
        return False
    if baseline.has_modes() and (reading.is_smooth() or is_shifting(&reading.shifts)):
        # They pull its level about, but not so far.
        return fabs(drift) > max(DRIFT * baseline.older.scatter, 0.75 * span_of_modes(reading))
    return True


cdef inline double usual_sway(Reading reading, double drift) noexcept nogil:
    """Of its slow mean. A creep has raised its own side's peaks, so this goes by the other's."""
    cdef float* usual = reading.peaks.sizes[<int>USUAL]
    return max(usual[<int>SLOW + VIEWS * (drift < 0)], 0.1 * reading.course.mean_step)


cdef inline double trend_sway(Reading reading, double drift) noexcept nogil:
    return reading.baseline.older.wobble + usual_sway(reading, drift)


cdef inline bint has_new_pace(
    Reading reading, Baseline baseline, double drift, double times
) noexcept nogil:
    """Whether its level lags as if its trend had changed by half, and by far more than it sways."""
    cdef double lag = reading.mean_error(ROBUST_500)
    cdef double sway = trend_sway(reading, drift)
    cdef double changed = fabs(baseline.older.slope) * baseline.gap() * MATURE
    if not baseline.knows_its_pace():
        return False
    if baseline.rhythm.swing and fabs(drift) > times * sway and not baseline.has_seen_seasons():
        # Its rhythm takes up the lag.
        lag = late_slope(&baseline.eras, baseline.level, baseline.tick) - baseline.older.slope
        lag *= baseline.gap() * MATURE
    cdef double way = walked(reading, baseline.n_recorded() / 2.0) * sqrt(reading.course.moving)
    if reading.can_wander() and way < 2 * NO_WALK * baseline.older.wobble:
        return False  # a walk may have made that trend
    return 5 * drift / lag > 1 and fabs(lag) > max(changed, times * sway / 3)


cdef inline bint is_far_adrift(
    Reading reading, Baseline baseline, double drift, double times
) noexcept nogil:
    cdef double wander = baseline.older.width
    # Its means would follow steps or spikes. One that rests at night has neither.
    if (reading.course.moving < 0.5 and baseline.rest_bin < 0) or reading.tail > 2:
        if has_left_bounds(reading, baseline):
            if reading.tail <= 2 or baseline.is_creeping(drift):
                return True
        return not reading.is_smooth() and has_crept_off(baseline, drift)
    if not reading.can_wander():
        wander += usual_sway(reading, drift)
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
