"""An incident as the pager knows it: which fields are blamed, and since when."""

cimport cython
from libc.math cimport NAN

from .category cimport Category
from .witness cimport Witness

cdef long long AFTERGLOW = 40


@cython.final
cdef class Trouble:
    def __init__(self, long long row):
        self.serial, self.members, self.held_since = -1, [], NAN
        self.opened_at = self.wrong_at = self.outside_at = row

    cdef bint is_silent(self) noexcept:
        return self.serial < 0 or self.is_dismissed

    cdef void observe(self, long long row, double time) noexcept:
        cdef bint is_outside = False
        for member in self.members:
            if (<Witness>member).is_wrong:
                self.wrong_at = row
            is_outside |= (<Witness>member).is_outside
        if self.wrong_at == row:
            self.wrong_time = time
            if is_outside:
                self.outside_at = row

    cdef long long rows_since_wrong(self, long long row) noexcept:
        """Evidence outlasts the values that gave it by a few rows."""
        cdef bint is_afterglow = self.wrong_at - self.outside_at <= AFTERGLOW
        return row - (self.outside_at if is_afterglow else self.wrong_at)

    cdef bint is_pardoned(self, double margin, double bar) except -1:
        """Whether the main field is pardoned, and any other that would page by itself."""
        cdef Witness member
        for member in self.members:
            counts = member is self.members[0] or member.strength > bar
            if counts and not member.is_pardoned(margin):
                return False
        return True

    cdef int pardon(self) except -1:
        cdef Py_ssize_t i
        cdef Witness member
        for i, member in enumerate(self.members):
            member.pardon(member.extent() if self.extents is None else self.extents[i])
        return 0

    cdef int end(self) except -1:
        cdef Witness member
        self.extents = []
        for member in self.members:
            self.extents.append(member.extent())
            member.is_blamed = member.is_wrong = False
        return 0

    cdef dict record(self, list witnesses):
        return {
            "serial": self.serial,
            "is_dismissed": self.is_dismissed,
            "fields": [witnesses.index(member) for member in self.members],
            "extents": None if self.extents is None else list(self.extents),
            "opened_at": self.opened_at,
            "wrong_at": self.wrong_at,
            "outside_at": self.outside_at,
            "wrong_time": self.wrong_time,
            "rows_held": self.rows_held,
            "held_since": self.held_since,
            "peak": self.peak,
        }


cdef Trouble restore_trouble(fields, list witnesses):
    cdef Trouble trouble = Trouble(fields.integer("opened_at"))
    trouble.serial, trouble.is_dismissed = fields.integer("serial", -1), fields.flag("is_dismissed")
    trouble.wrong_at, trouble.rows_held = fields.integer("wrong_at"), fields.integer("rows_held")
    trouble.held_since = fields.number("held_since", nan=True)
    trouble.peak = fields.number("peak", 0)
    trouble.outside_at = fields.integer("outside_at")
    trouble.wrong_time = fields.number("wrong_time", nan=True)
    places = fields.value("fields", list)
    if not places or not all([type(i) is int and 0 <= i < len(witnesses) for i in places]):
        fields.refuse("fields", "places among the readings and categories")
    trouble.members = [witnesses[i] for i in places]
    if fields.is_none("extents"):
        for member in trouble.members:
            (<Witness>member).is_blamed = True
        return trouble
    trouble.extents = list(fields.value("extents", list))
    fits = all(map(is_extent, trouble.members, trouble.extents))
    if len(trouble.extents) != len(places) or not fits:
        fields.refuse("extents", "two numbers for each reading, and text for each category")
    return trouble


def is_extent(member, extent):
    if isinstance(member, Category):
        return type(extent) is str
    return type(extent) is list and [type(end) for end in extent] == [float, float]
