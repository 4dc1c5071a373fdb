"""A change was accepted, and the reading goes back to what it was. That is no news.

It may leap back by the last step, wherever it has wandered since. Or it may find its own way to its
origin, which is where it was before. It then gets back the range and the past that it had there.
"""

from libc.math cimport fabs
from libc.string cimport memset

from ..baseline.baseline cimport Baseline
from ..baseline.bits cimport lengthen
from ..baseline.eras cimport Eras
from ..baseline.rhythm cimport Moment
from ..score.calm cimport keep_calm, recall_calm
from ..score.envelope cimport accept_all
from ..score.machine cimport is_machine
from ..score.peaks cimport VIEWS
from ..score.plain cimport has_collapsed, is_restless
from ..score.reading cimport FAR, Origin, Reading
from ..score.swell cimport restart_swell
from ..score.views cimport LATELY, MEAN_8, RANGE, ROUGH

cdef enum:
    BOUNCE = 30  # values after a return, in which going back again is no news either


cdef inline void leave_origin(Reading reading, bint is_mild) noexcept:
    """Before a change is accepted. One that carries the last further on has the same origin."""
    cdef Baseline baseline = reading.baseline
    cdef Origin* origin = &reading.origin
    if not (is_mild and _has_mild_origin(reading) and reading.lately() * _to_origin(reading) < 0):
        origin[0] = Origin(
            0, baseline.state.n_values, is_mild, 0, baseline.state.moved, reading.accepted, 0.0, 1.0
        )
        keep_calm(&reading.origin_calm, baseline, reading.peaks, &reading.course)
        reading.origin_eras = baseline.eras


cdef inline void note_change(Reading reading, double stretch) noexcept nogil:
    """After it. A trend or a machine has no one level to go back to."""
    cdef Origin* origin = &reading.origin
    origin.shift = reading.baseline.state.level - reading.origin_level()
    origin.stretch *= stretch
    origin.until = origin.until or reading.former_until
    if reading.baseline.state.slope or is_machine(reading):
        forget_origin(reading)


cdef inline void forget_origin(Reading reading) noexcept nogil:
    memset(&reading.origin, 0, sizeof(Origin))
    memset(&reading.origin_calm, 0, sizeof(reading.origin_calm))
    memset(&reading.origin_eras, 0, sizeof(Eras))


cdef inline void follow_origin(Reading reading, Baseline baseline) noexcept nogil:
    """After each value, while it has one."""
    cdef Origin* origin = &reading.origin
    cdef double off = reading.course.means[<int>MEAN_8] * baseline.widening - _to_origin(reading)
    cdef double way = origin.shift + (1 - 1 / origin.stretch) * baseline.rhythm.offset
    cdef double usual = lengthen(reading.origin_calm.usual[<int>LATELY + VIEWS * (off > 0)])
    if fabs(off) < min(fabs(way) / 3, usual * baseline.widening):
        origin.n_back += origin.is_mild != 0 or not reading.is_held
    else:
        origin.n_back //= 2
    if origin.n_back > BOUNCE:
        return_to_origin(reading, baseline)
    elif baseline.state.n_values >= origin.until or baseline.climb.slope:
        forget_origin(reading)


cdef inline void return_to_origin(Reading reading, Baseline baseline) noexcept nogil:
    cdef Origin* origin = &reading.origin
    baseline.state.level, baseline.state.slope = baseline.level, 0.0
    cdef double shift = reading.origin_level() - baseline.level
    baseline.move(shift, 1 / origin.stretch, baseline.state.n_values)
    baseline.resume_past(&reading.origin_eras)
    baseline.state.moved, reading.calm = origin.moved, reading.origin_calm
    reading.accepted = origin.accepted
    recall_calm(&reading.calm, baseline, reading.peaks, &reading.course, 0)
    reading.peaks.end_fault(0, 0)
    restart_swell(&reading.swell)
    accept_all(&reading.envelope)
    reading.set_range()
    reading.settle()
    reading.former, reading.former_until = 0.0, 0
    forget_origin(reading)


cdef inline bint is_at_origin(Reading reading) noexcept nogil:
    """Whether the value looked at is nearer to that of a mild change, and in its range."""
    if not _has_mild_origin(reading):
        return False
    cdef double off = reading.baseline.error - _to_origin(reading)
    return fabs(off) < min(fabs(reading.baseline.error), _old_reach(reading, off))


cdef inline bint goes_back(Reading reading, const Moment* now) noexcept:
    """Of one that is about to page. If it is only going back, its level follows."""
    if not (_leaps_back(reading) or _eases_back(reading)):
        return False
    # The first values of the return have been noted, and would widen the range to span both.
    reading.peaks.set_aside()
    reading.peaks.end_fault(0, 0)
    reading.settle()
    reading.look(reading.value, now)
    return True


cdef inline void follow_back_while_held(Reading reading, const Moment* now) noexcept:
    """A small fault of its own does not make the end of a large change news."""
    cdef Baseline baseline = reading.baseline
    if reading.beyond > FAR and (baseline.error - baseline.past_error(0)) / reading.former > 0.75:
        if _leaps_back(reading):
            reading.look(reading.value, now)


cdef inline bint _leaps_back(Reading reading) noexcept:
    cdef Baseline baseline = reading.baseline
    cdef long long n_values = baseline.state.n_values
    cdef double former = reading.former, error = baseline.error
    cdef double there = former + reading.former_growth * baseline.rhythm.offset
    cdef double lately = reading.lately()
    cdef double near = max(baseline.state.below, baseline.state.above) * baseline.widening
    # What it has wandered since is judged from the old level, at the next value.
    cdef double leeway = max(near, fabs(former) / 8) + fabs(there - former) / 4
    if reading.n_untied and baseline.has_modes():  # its range is so wide that anywhere is near
        return False
    if n_values >= reading.former_until or not (
        fabs(error - there) < min(leeway, fabs(error))
        or (reading.beyond <= 0 and fabs(lately - there) < min(near, fabs(lately)))
    ):
        return False
    baseline.move(former, 1 + reading.former_growth, baseline.state.age)
    reading.accepted += former
    baseline.state.lowest_mode += former
    baseline.state.highest_mode += former
    if reading.origin.until:
        reading.origin.stretch *= 1 + reading.former_growth
    reading.former, reading.former_growth = -former, 1 / (1 + reading.former_growth) - 1
    reading.former_until = 0 if reading.former_until - n_values < BOUNCE else n_values + BOUNCE
    return True


cdef inline bint _eases_back(Reading reading) noexcept:
    """Part of the way. After a large change that could be wear, and so it pages."""
    if not _has_mild_origin(reading) or is_restless(reading):
        return False
    if reading.beyond > FAR or has_collapsed(reading) or reading.leading_view() == ROUGH:
        if not is_at_origin(reading):
            return False
    cdef double lately = reading.lately(), way = _to_origin(reading)
    cdef double past = reading.baseline.error - way
    if lately * way <= 0 or reading.baseline.error * way <= 0:
        return False
    if past * way > 0 and fabs(past) > _old_reach(reading, past):
        return False
    cdef double shift = reading.baseline.error if reading.is_smooth() else lately
    reading.baseline.move(shift, 1.0, BOUNCE)
    reading.accepted, reading.former_until = reading.accepted + shift, 0
    return True


cdef inline bint _has_mild_origin(Reading reading) noexcept nogil:
    return reading.origin.until and reading.origin.is_mild


cdef inline double _to_origin(Reading reading) noexcept nogil:
    """From what is expected now to what would have been."""
    cdef double growth = 1 / reading.origin.stretch - 1
    return reading.origin_level() - reading.baseline.level + growth * reading.baseline.rhythm.offset


cdef inline double _old_reach(Reading reading, double side) noexcept nogil:
    """With room for a stray value."""
    cdef int channel = <int>RANGE + VIEWS * (side > 0)
    return 1.25 * lengthen(reading.origin_calm.record[channel]) * reading.baseline.widening
