"""A baseline follows a slow fault for a while. When that pages, what it learned is taken back."""

from ..baseline.baseline cimport Baseline
from ..score.calm cimport recall_calm
from ..score.reading cimport Reading
from ..score.swell cimport forget_swell, old_swing, values_swelling
from ..score.turns cimport narrow_turns
from ..score.walk cimport keeps_its_level


cdef inline void take_back_drift(Reading reading, double drift) noexcept:
    cdef Py_ssize_t i
    reading.baseline.correct(-drift)
    reading.baseline.forget_drift()
    for i in range(8):
        reading.course.means[i] += drift
    reading.course.last += drift


cdef inline long long take_back_swell(Reading reading) noexcept:
    """Return its noise and its rhythm to what they were. Returns for how long they had changed."""
    cdef Baseline baseline = reading.baseline
    cdef double drift = baseline.state.level - baseline.state.moved - reading.calm.level
    narrow_turns(&reading.turns, old_swing(&reading.swell))
    cdef long long n_values = values_swelling(&reading.swell)
    forget_swell(&reading.swell)
    recall_calm(&reading.calm, baseline, reading.peaks, &reading.course, n_values)
    reading.set_range()
    if keeps_its_level(reading):  # spikes and rhythms take it along
        take_back_drift(reading, baseline.drift() if baseline.older.slope else drift)
    return n_values
