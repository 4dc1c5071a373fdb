"""Whether a reading that is wrong has stopped moving.

Its mean distance is compared over spans that grow, so that even a slow move shows. A fault inside
its range is also measured by its oddness: how far its turns or its tie are from usual, in octaves.
"""

from libc.math cimport fabs, isnan, log2, sqrt

from ..baseline.rest cimport MANIFOLD
from ..score.envelope cimport is_marching
from ..score.machine cimport is_machine
from ..score.peaks cimport USUAL, VIEWS
from ..score.reading cimport FAR, MATURE, Reading
from ..score.turns cimport turns_oddness
from ..score.views cimport SLOW
from ..score.walk cimport has_bounds
from .departure cimport Departure, Extent


cdef inline void follow_settling(Departure departure, double untied) noexcept:
    cdef Extent* extent = &departure.extent
    cdef double deviation = departure.reading.baseline.deviation
    extent.n_span += 1
    extent.span_total += fabs(deviation)
    extent.span_shift += deviation
    extent.span_values += departure.reading.baseline.value
    extent.span_expected += departure.reading.baseline.expected
    extent.span_steps += fabs(deviation - departure.reading.course.last)
    if extent.beyond < FAR / 4 or extent.is_change or extent.has_parted:
        extent.span_oddness += untied + turns_oddness(&departure.reading.turns)
    if extent.n_values >= extent.span_end:
        _end_span(departure, departure.reading, extent)


cdef inline bint may_be_moving(Departure departure) noexcept:
    """Of one that has not settled: it came on slowly, or has gone on since it paged."""
    cdef Extent* extent = &departure.extent
    cdef Reading reading = departure.reading
    if extent.is_drift or extent.is_gradual or extent.n_earlier > 4 or extent.n_pages:
        return True
    cdef double width = reading.baseline.below + reading.baseline.above
    return fabs(reading.baseline.error - extent.paged_error) > width


cdef inline void _end_span(Departure departure, Reading reading, Extent* extent) noexcept:
    cdef float* usual = reading.peaks.sizes[<int>USUAL]
    # A small shift hardly shows in the size of noisy deviations, so there their signs count.
    cdef double one_sided = fabs(extent.span_shift) / extent.span_total
    cdef bint is_shift = one_sided > 0.5
    cdef double mean = (fabs(extent.span_shift) if is_shift else extent.span_total) / extent.n_span
    cdef double growth = mean - extent.earlier_mean
    cdef double doubt = 2 * extent.span_steps / extent.n_span * sqrt(2 / extent.n_span)
    cdef bint has_grown = growth > doubt
    doubt = max(doubt, 0.02 * mean, min(usual[<int>SLOW], usual[<int>SLOW + VIEWS]))
    # One that has always wandered will never rest, so it may go as far as it used to.
    cdef double wander = departure.could_wander(extent.n_span) * is_shift
    if reading.is_wanderer() and not (extent.is_sure_drift or has_bounds(reading)):
        wander *= 1.5  # a random walk passes its usual way in one span of five
    # Under noise, what seemed wander may be a day not yet learned. So it must have turned once.
    cdef bint has_turned = extent.earlier_mean < extent.earliest_mean
    if growth > 0 and not (has_turned or reading.is_smooth() or reading.baseline.climb.is_uneven):
        wander = 0.0
    # In a clean step the doubt is exact, and so chance would often pass it.
    cdef double by_chance = 1.5 * doubt if one_sided > 0.9 else doubt
    cdef bint is_level = fabs(growth) <= max(by_chance, wander)
    is_level &= not mean - extent.earliest_mean > max(by_chance, 1.5 * wander)
    is_level &= not (wander and is_marching(&reading.envelope))
    # A faint one might creep on at its pace so far, and one pair of spans would not show it.
    cdef bint is_faint = (has_grown or mean < 15 * doubt) and not wander
    is_faint |= has_bounds(reading) and growth > max(doubt, wander / 2)
    # A creep never turns round, but a level that has begun to wander does.
    if is_shift and growth < -doubt and extent.earlier_mean > extent.earliest_mean + doubt:
        if not reading.baseline.rhythm.swing:  # whose range widens and narrows
            is_level, is_faint = True, False
    cdef double widened = extent.highest - extent.lowest - extent.earlier_extent
    if is_machine(reading):  # whose leaps swamp the mean
        is_faint, is_level = is_faint or not is_level, widened < reading.course.mean_step
    cdef double oddness = extent.span_oddness / extent.n_span
    cdef double noise = log2(extent.span_steps / (extent.n_span * reading.course.mean_step))
    if extent.usual_step or (noise > 1 and reading.course.moving > 0.05):  # or they are leaps
        oddness, is_faint = oddness + fabs(noise), True
    is_level &= oddness - min(extent.earlier_oddness, extent.earliest_oddness or oddness) < 0.2
    is_level &= not oddness > extent.earlier_oddness > max(extent.earliest_oddness, 1.0)
    is_faint |= (oddness > 1 and extent.beyond < FAR / 4) or extent.is_swell
    extent.is_settled = is_level and (extent.was_level or not is_faint) and not extent.squeezed
    extent.is_settled &= not _is_manifold(reading, extent)
    extent.was_level, extent.earlier_extent = is_level, extent.highest - extent.lowest
    extent.span_end += extent.n_span * (1.0 if isnan(extent.earlier_mean) else 1.5)
    extent.earliest_mean, extent.earlier_mean = extent.earlier_mean, mean
    extent.earliest_oddness, extent.earlier_oddness = extent.earlier_oddness, oddness
    extent.n_span = extent.span_total = extent.span_shift = extent.span_steps = 0
    extent.span_oddness = extent.span_values = extent.span_expected = 0


cdef inline bint _is_manifold(Reading reading, const Extent* extent) noexcept:
    """Spikes make a range so wide that many times the level, or next to nothing, lies near it."""
    cdef double times = extent.span_values / extent.span_expected
    if reading.peaks.past.n_values < MATURE or reading.baseline.is_log:
        return False
    return reading.baseline.state.lowest >= 0 and not 1.0 / MANIFOLD < times < MANIFOLD
