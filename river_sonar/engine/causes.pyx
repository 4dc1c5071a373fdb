"""What a page says of a reading: the range that it left, or what else is wrong."""

from libc.math cimport NAN, isnan

from .score.turns cimport Turns, are_odd, are_short, is_astray, is_overdue
from .score.views cimport DWELL

from .faults import Cause

cdef float STANDS_OUT = 0.5  # octaves over its usual peak, for a view to be worth a sentence

cdef enum Note:
    NO_NOTE, UNUSUAL, OUT_OF_STEP, SELDOM, OFTEN, BRIEFLY_LOW, BRIEFLY_HIGH, OVERSTAY, ASTRAY
    SWOLLEN, FADED, OF_VIEWS

_UNUSUAL = "an unusual course"
_LEVEL = "lower than usual", "higher than usual"
_SUDDEN = "a sudden fall", "a sudden rise"
_LASTING = "lower than usual for a while", "higher than usual for a while"
_ROUGH = "smoother than usual", "rougher than usual"
_NOTES = (
    "",
    _UNUSUAL,
    "out of step with the other readings",
    "switching less often than usual",
    "switching more often than usual",
    "staying low for less time than usual",
    "staying high for less time than usual",
    "in one mode for longer than usual",
    "at neither of its usual levels",
    "swinging ever wider",
    "its swings are dying away",
    # For each view, downwards and upwards.
    *_LEVEL,
    *_SUDDEN,
    *_SUDDEN,
    "lower than it has lately been", "higher than it has lately been",
    *_LASTING,
    *_LASTING,
    *_LASTING,
    *_ROUGH,
    *_ROUGH,
    "low for longer than usual", "high for longer than usual",
    _UNUSUAL, "its lows are higher than usual",
    "its highs are lower than usual", _UNUSUAL,
    _UNUSUAL, "unchanged for longer than usual",
    *_LEVEL,
)


cdef RawCause raw_cause_of(Reading reading, bint has_others) noexcept nogil:
    if isnan(reading.value) or not reading.peaks.past.n_blocks:
        return RawCause(reading.value, NAN, NAN, <int>UNUSUAL)
    cdef (double, double) ends = reading.baseline.range()
    cdef bint is_outside = reading.value < ends[0] or reading.value > ends[1]
    cdef int note = NO_NOTE if is_outside else note_on(reading, has_others)
    return RawCause(reading.value, ends[0], ends[1], note)


cdef object as_cause(name, RawCause raw):
    return Cause(name, raw.value, raw.low, raw.high, _NOTES[<int>raw.note])


cdef int note_on(Reading reading, bint has_others) noexcept nogil:
    cdef Py_ssize_t lead = reading.leading_view()
    if reading.swollen_by:
        return SWOLLEN if reading.swollen_by >= 1 else FADED
    if are_odd(&reading.turns):
        return note_on_turns(&reading.turns)
    if reading.has_overstayed:
        return OVERSTAY
    if reading.n_untied or (has_others and reading.over_usual[lead] < STANDS_OUT):
        return OUT_OF_STEP
    return <int>OF_VIEWS + 2 * lead + (reading.views[lead] > 0)


cdef int note_on_turns(const Turns* turns) noexcept nogil:
    if is_astray(turns):
        return ASTRAY
    if is_overdue(turns):
        return <int>OF_VIEWS + 2 * <int>DWELL + (turns.is_high != 0)
    if not are_short(turns):
        return SELDOM
    if min(turns.lows.too_short, turns.highs.too_short) > 1:
        return OFTEN
    return BRIEFLY_LOW if turns.lows.too_short > 1 else BRIEFLY_HIGH
