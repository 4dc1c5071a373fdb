cimport cython


@cython.final
cdef class Fields:
    cdef dict record
    cdef Fields holder  # or None
    cdef object name  # in its holder

    cdef where(self, name)
    cdef get(self, name, kinds=*)
    cpdef Fields part(self, name)
    cdef Fields inner(self, name, record)
    cdef Fields items(self, name)


cdef class FieldKind:
    cpdef dump(self, value, owner)
    cpdef load(self, Fields fields, name, owner, present)
