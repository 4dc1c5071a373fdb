"""What the pager asks of a field of the rows, whether it holds readings or categories."""


cdef class Witness:
    cdef tuple cause(self):
        """The fields of a `Cause`, for the row looked at last."""
        raise NotImplementedError

    cdef int stand_accused(self) except -1:
        """Become part of an incident, from the row looked at last."""
        raise NotImplementedError

    cdef object extent(self):
        """What it has done since then, as plain data."""
        raise NotImplementedError

    cdef int pardon(self, object extent) except -1:
        """That much is no cause to page."""
        raise NotImplementedError

    cdef bint is_pardoned(self, double margin) except -1:
        """Whether its extent is within this many times what was pardoned."""
        raise NotImplementedError

    cdef int accept(self) except -1:
        """What it does now is normal."""
        raise NotImplementedError
