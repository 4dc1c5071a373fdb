"""A baseline follows a slow fault for a while. When that pages, what it learned is taken back."""

from ..baseline.baseline cimport Baseline
from ..baseline.rhythm cimport Moment
from ..score.calm cimport recall_calm
from ..score.peaks cimport BLOCK
from ..score.reading cimport CHANGED, FAR, SWOLLEN, Reading
from ..score.slow cimport (
    SOME_DRIFT,
    SOME_SWELL,
    has_moved_on,
    is_drifting,
    is_fading,
    is_swelling,
    may_have_walked,
    may_swell,
)
from ..score.swell cimport (
    STEP,
    forget_swell,
    has_other_rhythm,
    is_growing,
    old_noise,
    old_swing,
    values_swelling,
)
from ..score.turns cimport narrow_turns
from ..score.views cimport ROUGH, SLOW
from ..score.walk cimport keeps_its_level
from .departure cimport Onset
from .way_back cimport return_to_origin


cdef inline Onset take_back(Reading reading, const Moment* now) noexcept:
    """Of a reading that pages. Returns how its fault began."""
    cdef Baseline baseline = reading.baseline
    cdef Onset onset = Onset(
        reading.leading_view(), (reading.n_untied or reading.values_wrong()) - 1, 0.0, False, False
    )
    cdef double drift = _part_of_drift(reading, onset.n_earlier), size
    if has_moved_on(reading, baseline):
        onset.lead, onset.n_earlier = SLOW, baseline.state.n_values - reading.origin.left_at
        onset.drift, onset.is_sure = reading.origin.shift, True
        return_to_origin(reading, baseline)
    elif _is_part_of_swell(reading) or (drift and has_other_rhythm(&reading.swell)):
        onset.lead, onset.is_rhythm = ROUGH, has_other_rhythm(&reading.swell)
        size = old_swing(&reading.swell) if onset.is_rhythm else old_noise(&reading.swell)
        onset.n_earlier = _take_back_swell(reading)
        reading.look(reading.value, now)
        reading.swollen_by = 1 / size
        return onset
    elif drift:
        onset = Onset(
            SLOW, baseline.values_drifting(), drift, not may_have_walked(reading, baseline), False
        )
        _take_back_drift(reading, drift)
        if reading.swell.calm[STEP] and not baseline.has_modes():
            _take_back_range(reading, <long long>onset.n_earlier)
    elif onset.n_earlier > BLOCK and reading.change().over > CHANGED:  # it is in its range by now
        reading.peaks.forget_last(1 + <long long>onset.n_earlier // BLOCK)
        reading.set_range()
    else:
        return onset
    reading.look(reading.value, now)
    return onset


cdef inline double _part_of_drift(Reading reading, double n_earlier) noexcept:
    """The drift that has led to this fault, or 0. It need not be large enough to page by itself."""
    cdef double drift = reading.baseline.drift()
    cdef bint is_gradual = n_earlier >= 4 or reading.beyond <= FAR
    if is_gradual and (reading.beyond <= 0 or drift * reading.baseline.error > 0):
        return drift if is_drifting(reading, reading.baseline, SOME_DRIFT) else 0.0
    return 0.0


cdef inline bint _is_part_of_swell(Reading reading) noexcept:
    cdef double times = SOME_SWELL if reading.beyond <= FAR else SWOLLEN
    cdef Baseline baseline = reading.baseline
    return is_swelling(reading, baseline, times) or is_fading(reading, baseline, times) or (
        is_growing(&reading.swell, STEP, times) and may_swell(reading, baseline)
    )


cdef inline void _take_back_drift(Reading reading, double drift) noexcept:
    cdef Py_ssize_t i
    reading.baseline.correct(-drift)
    reading.baseline.forget_drift()
    for i in range(8):
        reading.course.means[i] += drift
    reading.course.last += drift


cdef inline void _take_back_range(Reading reading, long long n_values) noexcept:
    forget_swell(&reading.swell)
    recall_calm(&reading.calm, reading.baseline, reading.peaks, &reading.course, n_values)
    reading.baseline.rhythm.recall_calm()
    reading.set_range()


cdef inline long long _take_back_swell(Reading reading) noexcept:
    """Return its noise and its rhythm to what they were. Returns for how long they had changed."""
    cdef Baseline baseline = reading.baseline
    cdef double drift = baseline.state.level - baseline.state.moved - reading.calm.level
    narrow_turns(&reading.turns, old_swing(&reading.swell))
    cdef long long n_values = values_swelling(&reading.swell)
    _take_back_range(reading, n_values)
    if keeps_its_level(reading):  # spikes and rhythms take it along
        _take_back_drift(reading, baseline.drift() if baseline.older.slope else drift)
    return n_values
