"""What a page says of a reading: the range that it left, or in plain words what else is wrong."""

from libc.math cimport NAN, isnan

from ..faults import Cause

cdef float STANDS_OUT = 0.5  # octaves over its usual peak, for a view to be worth a sentence

_UNUSUAL = "an unusual course"
_LEVEL = "lower than usual", "higher than usual"
_SUDDEN = "a sudden fall", "a sudden rise"
_LASTING = "lower than usual for a while", "higher than usual for a while"
_ROUGH = "smoother than usual", "rougher than usual"
# For each view, downwards and upwards.
_NOTES = (
    _LEVEL,
    _SUDDEN,
    _SUDDEN,
    ("lower than it has lately been", "higher than it has lately been"),
    _LASTING,
    _LASTING,
    _LASTING,
    _ROUGH,
    _ROUGH,
    ("low for longer than usual", "high for longer than usual"),
    (_UNUSUAL, "its lows are higher than usual"),
    ("its highs are lower than usual", _UNUSUAL),
    (_UNUSUAL, "unchanged for longer than usual"),
    _LEVEL,
)


cdef object cause_of(Reading reading, bint has_others):
    cdef double low, high
    if isnan(reading.value) or not reading.peaks.past.n_blocks:
        return Cause(reading.name, reading.value, NAN, NAN, _UNUSUAL)
    low, high = reading.baseline.range()
    if reading.value < low or reading.value > high:
        return Cause(reading.name, reading.value, low, high)
    cdef Py_ssize_t lead = reading.leading_view()
    note = _NOTES[lead][reading.views[lead] > 0]
    if has_others and reading.over_usual[lead] < STANDS_OUT:
        note = "out of step with the other readings"
    return Cause(reading.name, reading.value, low, high, note)
