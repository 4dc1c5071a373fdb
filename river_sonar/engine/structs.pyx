"""The engine's C structs, stored as their bytes. Their declarations are their schema."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.object cimport PyObject
from libc.string cimport memcpy

from ..fields cimport FieldKind, Fields
from .baseline.baseline cimport Baseline, Level
from .baseline.eras cimport Eras
from .baseline.climb cimport Growth
from .baseline.period cimport History
from .baseline.rest cimport Rest
from .baseline.rhythm cimport Bins, Hour, Month, Pace, Profile, Rhythm
from .held.departure cimport Departure, Extent
from .score.calm cimport Calm
from .score.envelope cimport Envelope
from .score.features cimport Features, Together
from .score.peaks cimport Blocks, Peaks
from .score.reading cimport Origin, Reading
from .score.shifts cimport Shifts
from .score.swell cimport Swell
from .score.teeth cimport Teeth
from .score.turns cimport Turns
from .score.views cimport Course

import numpy as np

cdef long long MOST = 2**62


@cython.final
cdef class Struct(FieldKind):
    """A class's member, as a kind of field. Its integers are counts, and its arrays are finite."""

    fills_in = True

    cdef readonly object dtype
    cdef type owner
    cdef Py_ssize_t offset, size
    # With arrays of 16-bit numbers, its even bytes are stored before its odd ones. The high bytes
    # are much alike, and only side by side can they be compressed.
    cdef bint is_split
    cdef list counts, singles, doubles  # where each such member starts and stops

    def __init__(self, owner, view):
        """From an object, and a view of its member."""
        member = np.asarray(view)
        self.owner, self.dtype, self.size = type(owner), member.dtype, member.nbytes
        cdef const unsigned char[::1] cells = member.view(np.uint8)
        self.offset = &cells[0] - <unsigned char*><PyObject*>owner
        spans = [(kind, at, at + kind.itemsize) for kind, at in self.dtype.fields.values()]
        self.counts = [start for kind, start, _ in spans if kind == np.int64]
        self.is_split = any([kind.base == np.int16 for kind, _, _ in spans])
        self.singles, self.doubles = [
            [span[1:] for span in spans if span[0].shape and span[0].base == base]
            for base in (np.float32, np.float64)
        ]

    cdef char* _within(self, owner) except NULL:
        if type(owner) is not self.owner:
            raise TypeError(f"this struct belongs to a {self.owner.__name__}")
        return <char*><PyObject*>owner + self.offset

    cpdef dump(self, value, owner):
        return self._stored(self._within(owner))

    cpdef load(self, Fields fields, name, owner, present):
        cdef bytes data = fields.get(name, bytes)
        if len(data) == self.size:
            self._read(data, self._within(owner))
            if self._is_sound(self._within(owner)):
                return
        fields.refuse(name, f"{self.size} bytes of counts and finite numbers")

    def members(self, bytes data not None):
        """What was stored, as a NumPy record."""
        cells = bytearray(self.size)
        if len(data) != self.size:
            raise ValueError(f"this struct has {self.size} bytes, not {len(data)}")
        self._read(data, cells)
        return np.frombuffer(cells, self.dtype)

    def stored(self, members):
        """The reverse of `members`."""
        data = np.array(members, self.dtype).reshape(1).tobytes()
        return self._stored(data)

    cdef bytes _stored(self, const char* member):
        if not self.is_split:
            return member[: self.size]
        data = PyBytes_FromStringAndSize(NULL, self.size)
        cdef char* halves = data
        cdef Py_ssize_t i, half = self.size // 2
        for i in range(half):
            halves[i], halves[half + i] = member[2 * i], member[2 * i + 1]
        return data

    cdef void _read(self, const char* data, char* member) noexcept:
        cdef Py_ssize_t i, half = self.size // 2
        if not self.is_split:
            memcpy(member, data, self.size)
            return
        for i in range(half):
            member[2 * i], member[2 * i + 1] = data[i], data[half + i]

    cdef bint _is_sound(self, const char* member) except -1:
        cdef Py_ssize_t start, stop
        cdef bint is_sound = True
        for start in self.counts:
            is_sound &= 0 <= (<long long*>(member + start))[0] <= MOST
        for start, stop in self.singles:
            is_sound &= are_finite(<float*>(member + start), (stop - start) // 4)
        for start, stop in self.doubles:
            is_sound &= are_finite(<double*>(member + start), (stop - start) // 8)
        return is_sound


cdef bint are_finite(const cython.floating* values, Py_ssize_t n) noexcept:
    cdef Py_ssize_t i
    cdef int n_wrong = 0  # counted, not searched for, so that the loop is vectorised
    for i in range(n):
        n_wrong += values[i] - values[i] != 0
    return not n_wrong


cdef Reading reading = Reading(None, False)
cdef Baseline baseline = reading.baseline
cdef Rhythm rhythm = baseline.rhythm
cdef Month month = rhythm.month
cdef Peaks peaks = reading.peaks
cdef Profile profile = Profile()
cdef Departure departure = Departure(reading, 0)
cdef Features features = Features()

# By the name of the field that holds each.
STRUCTS = {
    "when_calm": Struct(reading, <Calm[:1]>&reading.calm),
    "way_back": Struct(reading, <Origin[:1]>&reading.origin),
    "origin_calm": Struct(reading, <Calm[:1]>&reading.origin_calm),
    "origin_eras": Struct(reading, <Eras[:1]>&reading.origin_eras),
    "course": Struct(reading, <Course[:1]>&reading.course),
    "envelope": Struct(reading, <Envelope[:1]>&reading.envelope),
    "shifts": Struct(reading, <Shifts[:1]>&reading.shifts),
    "swell": Struct(reading, <Swell[:1]>&reading.swell),
    "teeth": Struct(reading, <Teeth[:1]>&reading.teeth),
    "turns": Struct(reading, <Turns[:1]>&reading.turns),
    "state": Struct(baseline, <Level[:1]>&baseline.state),
    "rest": Struct(baseline, <Rest[:1]>&baseline.rest),
    "eras": Struct(baseline, <Eras[:1]>&baseline.eras),
    "climb": Struct(baseline, <Growth[:1]>&baseline.climb),
    "pace": Struct(rhythm, <Pace[:1]>&rhythm.pace),
    "history": Struct(rhythm, <History[:1]>&rhythm.history),
    "hour": Struct(month, <Hour[:1]>&month.hour),
    "bins": Struct(profile, <Bins[:1]>&profile.bins),
    "blocks": Struct(peaks, <Blocks[:1]>&peaks.past),
    "extent": Struct(departure, <Extent[:1]>&departure.extent),
    "together": Struct(features, <Together[:1]>&features.state),
}
