"""A fault that is in proportion to a reading's rhythm, such as a shop's outage or doubled trade.

A departure keeps the sums for a regression of its errors on what the rhythm expected.
"""

from libc.math cimport NAN, fabs, sqrt

from ..baseline.baseline cimport Baseline
from ..score.reading cimport Reading
from .departure cimport Departure, Extent

cdef enum:
    RECALLED_FITS = 5  # values
    FEWEST_STEPS = 8  # which show the size of its noise
    MOST_STEPS = 31  # or they would be of other hours


cdef inline void follow_gain(Extent* extent, double offset, double error) noexcept:
    extent.offsets += offset
    extent.errors += error
    extent.squares += offset * offset
    extent.products += offset * error


cdef inline bint is_hidden(Departure departure) noexcept:
    """Whether its rhythm has come to it, as the night does to that outage."""
    cdef Extent* e = &departure.extent
    cdef Baseline baseline = departure.reading.baseline
    if not (baseline.has_strong_rhythm() and baseline.rhythm.is_by_clock()):
        return False
    # Heights are over the rhythm's trough, or over its middle if that fits better.
    cdef double foot = baseline.state.trough, swing = baseline.rhythm.swing
    if baseline.state.lowest >= 0:
        foot = max(foot, -baseline.level)
    cdef double squares = e.squares - 2 * foot * e.offsets + e.n_values * foot**2
    cdef double products = e.products - foot * e.errors
    cdef double busy = squares / (e.offsets - e.n_values * foot)  # the height while it was wrong
    if e.products**2 / e.squares > products**2 / squares:
        foot, squares, products, busy = 0.0, e.squares, e.products, 1.25 * swing
    if not swing < busy < 5 * swing:  # one that is seldom high is a job, which may have ended
        return False
    cdef double height = baseline.expected - baseline.level - foot, gain = products / squares
    if fabs(baseline.error - gain * height) > 0.3 * fabs(gain) * busy:
        e.n_fitting = max(0, e.n_fitting - 1)
    elif departure.reading.beyond > 0:
        e.n_fitting = min(e.n_fitting + 1, RECALLED_FITS)
    return e.n_fitting > 1 and fabs(gain) > 0.5 and fabs(height) < 0.7 * busy and (
        e.n_outside >= max(3, baseline.rhythm.shortest_period() / 12)
    )


cdef inline bint is_drowned(Departure departure) noexcept:
    """Whether the range has grown too wide to show it, as the day's does for a leak."""
    cdef Extent* e = &departure.extent
    cdef Baseline baseline = departure.reading.baseline
    cdef bint is_outside = departure.reading.beyond > 0
    if not (baseline.has_strong_rhythm() and baseline.rhythm.is_by_clock()):
        return False
    e.outside_errors += baseline.error * is_outside
    cdef double size = e.outside_errors / max(1, e.n_outside)
    if fabs(size) > 1.5 * (baseline.above if size > 0 else baseline.below):
        e.n_shown = max(0, min(e.n_shown + 2 * is_outside - 1, RECALLED_FITS))
        e.shown_at = e.n_values
        return False
    cdef double period = baseline.rhythm.shortest_period()
    return e.n_shown > 1 and e.n_outside >= max(3, period / 6) and e.n_values < e.shown_at + period


cdef inline (double, double) new_rhythm(Departure departure, double scale) noexcept:
    """How many times as large it has been, or `scale` if too little has gone by to tell.

    With that comes the move of the level, or NaN if the latest errors show that better.
    """
    cdef Extent* e = &departure.extent
    cdef Baseline baseline = departure.reading.baseline
    cdef double swing = baseline.rhythm.swing, n = e.n_values
    cdef double variance = e.squares / n - (e.offsets / n)**2
    # A few hours may be steeper than usual by chance.
    if not (swing and variance > swing * swing / 2) or 4 * n < baseline.rhythm.shortest_period():
        return scale if swing else 1.0, NAN
    cdef double growth = (e.products / n - e.offsets * e.errors / n**2) / variance
    growth = max(-0.99, min(growth, 99))
    cdef double shift = (e.errors - growth * e.offsets) / n
    cdef double left = fabs(baseline.error - shift - growth * baseline.rhythm.offset)
    # If it does not explain the last value, a climb or noise may have made it.
    if left > max(fabs(growth) * swing / 3, min(fabs(growth) * swing, baseline.above)):
        return 1 + _in_proportion(baseline, growth), NAN
    cdef bint is_clear = fabs(growth) * swing > 2 * baseline.state.spread
    return 1 + growth, shift if is_clear and baseline.rhythm.is_by_clock() else NAN


cdef inline double _in_proportion(Baseline baseline, double growth) noexcept:
    """As much of a rhythm's growth as that of the whole reading bears out."""
    if baseline.state.lowest < 0 or baseline.expected <= 0:
        return 0.0
    cdef double whole = baseline.error / baseline.expected
    return max(min(0.0, whole), min(growth, max(0.0, whole)))


cdef inline double new_scale(Departure departure) except -1:
    """How many times as large the whole reading has become, if its noise bears that out, or 1.

    A few values show this, long before they show its new range or its new rhythm.
    """
    cdef Reading reading = departure.reading
    cdef Baseline baseline = reading.baseline
    cdef Extent* e = &departure.extent
    cdef long long n = min(e.n_values - 1, MOST_STEPS), n_kept = n - n // 8
    if n < FEWEST_STEPS or baseline.state.lowest < 0 or baseline.expected <= 0 or baseline.is_log:
        return 1.0
    steps = sorted([fabs(baseline.past_error(i) - baseline.past_error(i + 1)) for i in range(n)])
    cdef double whole = e.span_values / e.span_expected
    cdef double noise = 1.25 * sum(steps[:n_kept]) / n_kept  # a mean that no spike pulls
    if whole < 1:  # its errors then have the steps of the rhythm, which would drown its own
        noise = min(noise, e.value_steps / (e.n_values - 1))
    noise /= reading.course.mean_step * baseline.widening
    cdef double by_chance = 1 + 3.5 / sqrt(n)
    # The noise of a count grows only with the root of its size.
    if whole > 1.5 and max(by_chance, 0.7 * sqrt(whole)) < noise < 3 * whole:
        return whole
    if 0.01 < whole < 1 / 1.5 and 0 < noise * max(by_chance, 0.7 / sqrt(whole)) < 1:
        return whole
    return 1.0
