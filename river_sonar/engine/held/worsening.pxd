"""Whether a reading that is wrong has become so much worse that it must page again.

It has if it goes about twice as far as it had, or does what anyone would see on its chart.
"""

from libc.math cimport fabs

from ..baseline.baseline cimport Baseline
from ..baseline.bits cimport clip
from ..score.envelope cimport NEWEST, STRETCH
from ..score.machine cimport is_machine
from ..score.peaks cimport RECORD, VIEWS
from ..score.plain cimport has_escaped
from ..score.reading cimport FAR, MATURE, Reading
from ..score.views cimport ROUGH
from .departure cimport ABOVE, BELOW, ROUGHNESS, ROUND, STRAY, Departure, Extent
from .way_back cimport is_at_origin

cdef enum:
    ONSET = 5  # values that a fault may take to reach its size
    ROUGH_ONSET = 30
    ROUGHER = 3  # a fault is worse if it is this many times as rough,
    CREPT = 4  # or as far as when it paged
    CAUGHT_UP = 2 * (NEWEST + 1) * STRETCH  # values, by which no steady climb leaves an envelope


cdef inline void follow_worsening(Departure departure, Baseline baseline, bint learn) noexcept:
    cdef Extent* extent = &departure.extent
    extent.moved = max(extent.moved, _visible_move(extent, baseline))
    cdef double u = _visible_error(extent, baseline) if extent.n_values > 1 else baseline.error
    cdef double[3] sizes = [-u, u, departure.reading.views[<int>ROUGH]]
    cdef long long way, since
    extent.distance += (fabs(u) - extent.distance) / min(extent.n_values, 4)
    extent.n_critical += departure.goes_both_ways() and departure.is_critical_at(u)
    extent.is_worse = extent.n_values > 1 and not is_at_origin(departure.reading) and (
        _has_gone_further(departure, departure.reading, u)
        or _has_left_its_chart(departure, departure.reading, baseline, learn)
    )
    if extent.is_worse:
        extent.paged_at, extent.n_pages = extent.n_values - 1, extent.n_pages + 1
        extent.n_critical = 0
    since = extent.n_values - extent.paged_at
    if since == 1:
        extent.is_critical |= departure.is_critical_at(baseline.error)
        extent.paged_error, extent.paged_value, extent.moved = baseline.error, baseline.value, 0
    # A warning's onset is not excused, so that it becomes critical as soon as it is.
    if since == 1 or (since <= ONSET and extent.is_critical):
        extent.paged_distance = max(extent.paged_distance, fabs(u))
    elif since == ONSET:  # or a first value that noise made small would be its measure
        extent.paged_distance = max(extent.paged_distance, extent.distance)
    extent.fall = max(extent.fall, -baseline.error)
    extent.rise = max(extent.rise, baseline.error)
    for way in range(3):
        extent.reach[0][way] = max(extent.reach[0][way], sizes[way])
        if since <= (ROUGH_ONSET if way == ROUGHNESS else ONSET):
            extent.reach[2][way] = extent.reach[1][way] = extent.reach[0][way]
        elif since % ROUND == 0:
            extent.reach[2][way] = extent.reach[1][way]
            extent.reach[1][way] = extent.reach[0][way]


cdef inline double _visible_move(const Extent* extent, Baseline baseline) noexcept:
    """From the value that paged, or from the last."""
    cdef double value = baseline.value
    return max(fabs(value - extent.paged_value), fabs(value - baseline.state.latest))


cdef inline double _visible_error(const Extent* extent, Baseline baseline) noexcept:
    """Without the growth that comes only from its rhythm, as when an outage lasts into noon."""
    return clip(baseline.error, fabs(extent.paged_error) + extent.moved)


cdef inline bint _has_gone_further(Departure departure, Reading reading, double u) noexcept:
    cdef Extent* extent = &departure.extent
    cdef Baseline baseline = reading.baseline
    cdef double error = baseline.error
    cdef double below = extent.reach[2][<int>BELOW], above = extent.reach[2][<int>ABOVE]
    cdef double rough = extent.reach[2][<int>ROUGHNESS]
    cdef long long since = extent.n_values - extent.paged_at
    cdef double margin = FAR * (below + above)
    if baseline.state.n_values < MATURE // 2:
        margin *= 2
    if since <= ONSET and (extent.is_critical or not departure.is_critical_at(u)):
        return False
    # One that has only just paged may go on as it began. Only a leap is news so soon.
    cdef double leap = min(fabs(error - baseline.past_error(1)), _visible_move(extent, baseline))
    # Each further page needs more, or a steady climb would page at every doubling.
    if since < ROUGH_ONSET or leap < 0.7 * margin:
        margin *= 1 + 0.5 * min(extent.n_pages, 4)
    if since < ROUND and leap < 0.7 * margin:
        return False
    if not extent.is_critical and extent.n_critical > max(<int>ROUGH_ONSET, extent.n_values / 10):
        return departure.is_critical_at(error)
    if u > above + margin or u < -below - margin:
        return reading.beyond > 0
    if (
        extent.distance > CREPT * extent.paged_distance if extent.is_critical
        else fabs(error) > 1.5 * extent.paged_distance
    ):
        if departure.is_critical_at(error):
            return departure.is_critical_at(reading.lately())
    rough = max(rough, reading.peaks.sizes[<int>RECORD][<int>ROUGH + VIEWS])
    return (
        since > ROUGH_ONSET and reading.beyond > 0 and reading.views[<int>ROUGH] > ROUGHER * rough
    )


cdef inline bint _has_left_its_chart(
    Departure departure, Reading reading, Baseline baseline, bint learn
) noexcept:
    """Or a long incident would hide each new fault that is smaller than its own.

    Until the envelope has caught up with its last page, it must leave all its values since, too.
    """
    cdef Extent* extent = &departure.extent
    cdef double value = baseline.value, low = reading.envelope.low, high = reading.envelope.high
    cdef long long since = extent.n_values - extent.paged_at
    if since <= ROUGH_ONSET or reading.beyond <= STRAY:
        return False
    if not has_escaped(reading) or is_machine(reading):
        return False
    if since < CAUGHT_UP or reading.is_code or not learn:
        low, high = min(low, extent.lowest), max(high, extent.highest)
    if max(value - high, low - value) < FAR * (high - low):
        return False
    if max(baseline.rhythm.swing, fabs(baseline.rhythm.offset)) > high - low:
        return False  # the chart has not shown all of its rhythm
    cdef double side = 1 if value > high else -1, usual = (low + high) / 2 - baseline.expected
    if side * usual < 0 < baseline.outside(usual):  # a repair may end a little past the range
        return side * baseline.error > 0 and departure.is_critical_at(baseline.error)
    return side * baseline.error > 0
