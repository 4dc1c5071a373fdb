"""A field of codes or text, in which a rare or new value counts against the row."""

cimport cython
from libc.math cimport NAN, frexp, log

import hashlib
import numbers

from .peaks cimport read_numbers

cdef Py_ssize_t MOST_VALUES = 256, MOST_PARDONS = 64, LONGEST = 80
cdef double FIRST_ROWS = 100  # in which every value is new, so that none is counted as such
cdef double READY_ROWS = 300
cdef double HORIZON = 200_000  # rows at which all counts are halved
cdef double STILL_NEW = 6  # a value seen fewer times than this can page
cdef double SPARE_NEWS = 8  # rows with such values that a field may have had, beyond the budget
cdef double NEW_STRENGTH = 1.5
cdef double RARE = 0.02  # a value counts against a row if at most this share have one as rare


cpdef str label_of(value):
    """One spelling for 6, 6.0 and "6", of bounded length. None for a missing value."""
    if type(value) is not str:
        if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
            return None
        is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
        is_whole = is_number and value % 1 == 0
        value = str(int(value) if is_whole else value)
    if len(<str>value) > LONGEST:
        digest = hashlib.blake2b(value.encode(errors="replace"), digest_size=6).hexdigest()
        return f"{value[: LONGEST - 15]}...{digest}"
    return value or None


cdef inline Py_ssize_t rarity(double count) noexcept:
    cdef int exponent = 0
    frexp(count, &exponent)
    return max(0, min(RARITIES - 1, exponent))


@cython.final
cdef class Category(Witness):
    def __init__(self, name):
        self.name, self.counts, self.pardoned, self.accused = name, {}, {}, ""

    cdef int look(self, value, double budget) except -1:
        """`budget` is false pages for each row."""
        cdef Py_ssize_t i
        cdef bint is_settled
        cdef double as_rare = 0.5, n = self.n_rows - FIRST_ROWS
        self.value = label_of(value)
        self.is_heard = self.value is not None and self.n_rows >= READY_ROWS
        self.surprise = self.strength = self.blame = 0.0
        self.is_outside = False
        if self.value is not None:
            self.count = self.counts.get(self.value, 0.0)
        if not self.is_heard or self.value in self.pardoned:
            return 0
        for i in range(rarity(self.count) + 1):
            as_rare += self.arrivals[i]
        if as_rare < RARE * n:
            self.surprise = log(RARE * n / as_rare)
            # Where new values come all the time, as with addresses, one more is no news.
            is_settled = self.arrivals[0] < SPARE_NEWS + budget * n
            if is_settled and self.count < min(STILL_NEW, 2 + n / 2000):
                self.strength = NEW_STRENGTH
        self.is_outside = self.strength > 0
        self.blame = max(self.surprise, 4 * self.strength)
        return 0

    cdef int take(self, bint learn, bint may_hold) except -1:
        cdef Py_ssize_t i
        self.is_wrong = self.is_blamed and self.strength > 0
        # An incident counts its value once, so that it stays open while the value keeps coming.
        if self.value is None or not learn or (self.is_wrong and may_hold and self.is_counted):
            return 0
        self.is_counted |= self.is_wrong
        if not self.count and len(self.counts) >= MOST_VALUES:
            self._make_room()
        self.counts[self.value] = self.count + 1
        self.n_rows += 1
        if self.n_rows > FIRST_ROWS:
            self.arrivals[rarity(self.count)] += 1
        if self.n_rows >= HORIZON:
            self.n_rows /= 2
            for value, count in self.counts.items():
                self.counts[value] = max(count / 2, min(count, STILL_NEW))
            for i in range(RARITIES):
                self.arrivals[i] /= 2
        return 0

    cdef int _make_room(self) except -1:
        """Forget the rarest quarter, and among equals the oldest."""
        for value in sorted(self.counts, key=self.counts.get)[: MOST_VALUES // 4]:
            del self.counts[value]
        return 0

    cdef tuple cause(self):
        return self.name, self.value, NAN, NAN, "seldom seen" if self.count else "never seen before"

    cdef int stand_accused(self) except -1:
        self.is_blamed, self.is_counted, self.accused = True, False, self.value or ""
        return 0

    cdef object extent(self):
        return self.accused

    cdef int pardon(self, object extent) except -1:
        self.pardoned[extent] = None
        if len(self.pardoned) > MOST_PARDONS:
            del self.pardoned[next(iter(self.pardoned))]
        return 0

    cdef bint is_pardoned(self, double margin) except -1:
        return not self.strength and self.accused in self.pardoned

    cdef int accept(self) except -1:
        return self.pardon(self.accused)

    cdef dict record(self):
        return {
            "counts": dict(self.counts),
            "pardoned": list(self.pardoned),
            "rows": self.n_rows,
            "arrivals": {str(i): self.arrivals[i] for i in range(RARITIES)},
            "accused": self.accused,
            "is_wrong": self.is_wrong,
            "is_counted": self.is_counted,
        }

    cdef int restore(self, fields) except -1:
        self.counts = read_numbers(fields.part("counts"), fields.value("counts", dict))
        if not all([type(value) is str for value in fields.value("pardoned", list)]):
            fields.refuse("pardoned", "a list of text")
        self.pardoned = dict.fromkeys(fields.value("pardoned"))
        self.n_rows, self.accused = fields.number("rows", 0), fields.value("accused", str)
        self.arrivals = [fields.part("arrivals").number(str(i), 0) for i in range(RARITIES)]
        self.is_wrong, self.is_counted = fields.flag("is_wrong"), fields.flag("is_counted")
        return 0
