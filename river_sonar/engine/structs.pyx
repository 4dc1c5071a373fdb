"""The engine's C structs, stored as their bytes. Their declarations are their schema."""

cimport cython
from cpython.object cimport PyObject
from libc.math cimport isfinite
from libc.string cimport memcpy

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
cdef class Struct:
    """One member of a class. Its integers are counts, and its arrays hold finite numbers."""

    cdef readonly object dtype
    cdef type owner
    cdef Py_ssize_t offset, size
    cdef list counts, singles, doubles  # where each such member starts and stops

    def __init__(self, owner, view):
        """From an object, and a view of its member."""
        member = np.asarray(view)
        self.owner, self.dtype, self.size = type(owner), member.dtype, member.nbytes
        self.offset = member.ctypes.data - <size_t><PyObject*>owner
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

    def read(self, owner):
        return self._within(owner)[: self.size]

    def write(self, owner, const unsigned char[::1] data not None):
        """Returns whether the bytes were sound. If not, the owner must be thrown away."""
        cdef char* member = self._within(owner)
        cdef Py_ssize_t i, start, stop
        cdef bint is_sound = True
        if len(data) != self.size:
            return False
        memcpy(member, &data[0], self.size)
        for start in self.counts:
            is_sound &= 0 <= (<long long*>(member + start))[0] <= MOST
        for start, stop in self.singles:
            for i in range((stop - start) // 4):
                is_sound &= isfinite((<float*>(member + start))[i]) != 0
        for start, stop in self.doubles:
            for i in range((stop - start) // 8):
                is_sound &= isfinite((<double*>(member + start))[i]) != 0
        return is_sound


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
