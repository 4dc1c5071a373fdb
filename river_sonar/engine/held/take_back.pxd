"""A baseline follows a slow fault for a while. When that pages, what it learned is taken back."""

from ..baseline.baseline cimport Baseline
from ..score.peaks cimport CHANNELS, RECORD, VIEWS
from ..score.reading cimport Reading
from ..score.swell cimport FALL, RISE, STEP, SWING, calm_share, forget_swell, has_larger_rhythm
from ..score.turns cimport narrow_turns
from ..score.views cimport DWELL, HEIGHT, JUMP, RANGE, RAW, STILL, VALUE, shrink
from ..score.walk cimport keeps_its_level


cdef inline void take_back_drift(Reading reading) noexcept:
    """Return the level to where its older past was heading."""
    cdef Baseline baseline = reading.baseline
    cdef double drift = baseline.drift()
    cdef Py_ssize_t i
    baseline.correct(-drift)
    baseline.forget_drift()
    for i in range(8):
        reading.course.means[i] += drift
    reading.course.last += drift


cdef inline long long take_back_swell(Reading reading) noexcept:
    """Return its noise and its rhythm to their old sizes. Returns for how long they had grown."""
    cdef double noise = calm_share(&reading.swell, STEP)
    cdef double stretch = calm_share(&reading.swell, SWING)
    cdef bint has_lagged = has_larger_rhythm(&reading.swell)
    cdef bint has_level = reading.baseline.older.n_values and keeps_its_level(reading)
    cdef float shares[CHANNELS]
    cdef int c
    for c in range(CHANNELS):
        shares[c] = _share(reading, c % VIEWS, FALL if c < VIEWS else RISE)
    cdef long long n_values = forget_swell(&reading.swell)
    reading.peaks.shrink(shares, n_values)
    reading.baseline.shrink(noise, stretch)
    shrink(&reading.course, noise)
    narrow_turns(&reading.turns, stretch)
    if has_lagged:
        reading.baseline.forget_heights()
        _even_out(reading, RANGE)
        _even_out(reading, RAW)
    reading.set_range()
    if has_level:  # spikes and rhythms take it along
        take_back_drift(reading)
    return n_values


cdef inline double _share(Reading reading, int view, int side) noexcept:
    if view in (DWELL, STILL):  # which are counts
        return 1.0
    if view == HEIGHT and reading.baseline.rhythm.swing:
        return calm_share(&reading.swell, SWING)
    return calm_share(&reading.swell, side if view in (VALUE, JUMP, HEIGHT, RANGE, RAW) else STEP)


cdef inline void _even_out(Reading reading, int view) noexcept:
    """A rhythm that lagged behind its growth has missed to one side only."""
    cdef float* sizes = reading.peaks.sizes[<int>RECORD]
    cdef float furthest = max(sizes[view], sizes[view + VIEWS])
    reading.peaks.stretch(view, furthest, furthest)
