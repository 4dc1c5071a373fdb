"""Stores a C struct by its members' names, so that its declaration is all the schema it needs."""

cimport cython
from libc.string cimport memcpy

import numpy as np


@cython.final
cdef class Schema:
    """Made from a view of one struct: `Schema(<Level[:1]>&level)`."""

    def __init__(self, view):
        self.dtype = np.asarray(view).dtype

    cdef dict record(self, const void* struct):
        copy = np.frombuffer((<const char*>struct)[: self.dtype.itemsize], self.dtype)
        return {
            name: value.copy() if type(value) is np.ndarray else value
            for name, value in zip(self.dtype.names, copy.item())
        }

    cdef int restore(self, void* struct, fields) except -1:
        values = []
        for name in self.dtype.names:
            member = self.dtype[name]
            if member.shape:
                values.append(fields.array(name, *member.shape, dtype=member.base.type))
            elif member.kind == "f":
                values.append(fields.number(name, nan=True))
            else:
                values.append(fields.integer(name, 0, min(2**62, np.iinfo(member).max)))
        packed = np.array(tuple(values), self.dtype).tobytes()
        memcpy(struct, <const char*>packed, len(packed))
        return 0
