"""A field of codes or text, in which a rare or new value counts against the row."""

cimport cython
from libc.math cimport NAN, frexp, log

import hashlib
import numbers

from ..faults import Cause, Fault, Mark, Size

cdef Py_ssize_t MOST_VALUES = 256, LONGEST = 80
cdef double FIRST_ROWS = 100  # in which every value is new, so that none is counted as such
cdef double READY_ROWS = 300
cdef double HORIZON = 200_000  # rows at which all counts are halved
cdef double STILL_NEW = 6  # a value seen fewer times than this can page
cdef double SPARE_NEWS = 8  # rows with such values that a field may have had, beyond the budget
cdef long long QUIET_ROWS = 30  # without a new value, after which it is over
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
cdef class Category:
    def __init__(self, name):
        self.name, self.counts, self.arrivals = name, {}, Floats(RARITIES)

    cdef int look(self, value, double budget) except -1:
        """`budget` is false pages for each row."""
        cdef Py_ssize_t i
        cdef bint is_settled
        cdef double as_rare = 0.5, n = self.n_rows - FIRST_ROWS
        self.value, self.surprise, self.is_new = label_of(value), 0.0, False
        if self.value is None:
            return 0
        self.count = self.counts.get(self.value, 0.0)
        if self.n_rows < READY_ROWS:
            return 0
        for i in range(rarity(self.count) + 1):
            as_rare += self.arrivals.at[i]
        if as_rare < RARE * n:
            self.surprise = log(RARE * n / as_rare)
            # Where new values come all the time, as with addresses, one more is no news.
            is_settled = self.arrivals.at[0] < SPARE_NEWS + budget * n
            self.is_new = is_settled and self.count < min(STILL_NEW, n / 1000)
        self.is_new |= self.held is not None and self.value in self.held and self.count < STILL_NEW
        return 0

    cdef bint follow(self, const Moment* now) except -1:
        """Begin or go on with a run of new values. Returns whether it has begun, grown or ended."""
        cdef bint is_first = self.held is None
        if not is_first and now.row == self.end_row:
            self.end_time = now.time
        self.is_worse = self.is_new and not is_first and self.value not in self.held
        if self.is_new:
            if is_first:
                self.held, self.first_row, self.first_time = [], now.row, now.time
            self.end_row, self.end_time = now.row + 1, now.time
        self.is_over = now.row + 1 - self.end_row >= QUIET_ROWS
        if self.is_new and self.value not in self.held:
            self.held.append(self.value)
            return True
        return self.is_over

    cdef int learn(self, bint is_first_sight) except -1:
        """A run counts each value once, so that it lasts while the value keeps coming."""
        cdef Py_ssize_t i
        if self.value is None or (self.is_new and not is_first_sight):
            return 0
        if not self.count and len(self.counts) >= MOST_VALUES:
            self._make_room()
        self.counts[self.value] = self.count + 1
        self.n_rows += 1
        if self.n_rows > FIRST_ROWS:
            self.arrivals.at[rarity(self.count)] += 1
        if self.n_rows >= HORIZON:
            self.n_rows /= 2
            for value, count in self.counts.items():
                self.counts[value] = max(count / 2, min(count, STILL_NEW))
            for i in range(RARITIES):
                self.arrivals.at[i] /= 2
        return 0

    cdef int _make_room(self) except -1:
        """Forget the rarest quarter, and among equals the oldest."""
        for value in sorted(self.counts, key=self.counts.get)[: MOST_VALUES // 4]:
            del self.counts[value]
        return 0

    cdef object cause(self):
        note = "seldom seen" if self.count else "never seen before"
        return Cause(self.name, NAN if self.value is None else self.value, NAN, NAN, note)

    cdef object fault(self):
        return Fault(
            Mark(self.first_row, self.first_time), Mark(self.end_row, self.end_time),
            self.first_row, 0.0, Size(self.held[len(self.held) - 1]), self.is_over, False,
            self.is_worse, True,
        )

    cdef list accept(self):
        """The run's values are known from now on. Returns them."""
        values, self.held = self.held, None
        for value in values:
            if value not in self.counts and len(self.counts) >= MOST_VALUES:
                self._make_room()
            self.counts[value] = max(self.counts.get(value, 0.0), STILL_NEW)
        return values

    cdef int undo(self, list values) except -1:
        for value in values:
            self.counts.pop(value, None)
        return 0

    def restored(self, fields):
        if self.held == []:
            fields.refuse("held", "a value or more")
