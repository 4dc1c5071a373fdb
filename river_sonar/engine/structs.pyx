"""The engine's C structs, stored as their bytes. Their declarations are their schema."""

cimport cython
from cpython.object cimport PyObject
from libc.string cimport memcpy

from ..fields cimport FieldKind, Fields
from .baseline.baseline cimport Baseline, Eras, Level
from .baseline.period cimport History
from .baseline.rhythm cimport Bins, Hour, Month, Pace, Profile, Rhythm
from .departure cimport Departure, Extent
from .score.envelope cimport Envelope
from .score.features cimport Features, Together
from .score.peaks cimport Blocks, Peaks
from .score.reading cimport Reading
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
    cdef list counts, singles, doubles  # where each such member starts and stops

    def __init__(self, owner, view):
        """From an object, and a view of its member."""
        member = np.asarray(view)
        self.owner, self.dtype, self.size = type(owner), member.dtype, member.nbytes
        cdef const unsigned char[::1] cells = member.view(np.uint8)
        self.offset = &cells[0] - <unsigned char*><PyObject*>owner
        spans = [(kind, at, at + kind.itemsize) for kind, at in self.dtype.fields.values()]
        self.counts = [start for kind, start, _ in spans if kind == np.int64]
        self.singles, self.doubles = [
            [span[1:] for span in spans if span[0].shape and span[0].base == base]
            for base in (np.float32, np.float64)
        ]

    cdef char* _within(self, owner) except NULL:
        if type(owner) is not self.owner:
            raise TypeError(f"this struct belongs to a {self.owner.__name__}")
        return <char*><PyObject*>owner + self.offset

    cpdef dump(self, value, owner):
        return self._within(owner)[: self.size]

    cpdef load(self, Fields fields, name, owner, present):
        cdef bytes data = fields.get(name, bytes)
        if len(data) == self.size:
            memcpy(self._within(owner), <const char*>data, self.size)
            if self._is_sound(self._within(owner)):
                return
        fields.refuse(name, f"{self.size} bytes of counts and finite numbers")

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
    "course": Struct(reading, <Course[:1]>&reading.course),
    "envelope": Struct(reading, <Envelope[:1]>&reading.envelope),
    "state": Struct(baseline, <Level[:1]>&baseline.state),
    "eras": Struct(baseline, <Eras[:1]>&baseline.eras),
    "pace": Struct(rhythm, <Pace[:1]>&rhythm.pace),
    "history": Struct(rhythm, <History[:1]>&rhythm.history),
    "hour": Struct(month, <Hour[:1]>&month.hour),
    "bins": Struct(profile, <Bins[:1]>&profile.bins),
    "blocks": Struct(peaks, <Blocks[:1]>&peaks.past),
    "extent": Struct(departure, <Extent[:1]>&departure.extent),
    "together": Struct(features, <Together[:1]>&features.state),
}
