"""How far each view of a reading has strayed in the past: the peaks of blocks of values.

The values of a smooth or spiky reading are neither independent nor bell-shaped, but the peaks of
long blocks nearly are independent. So marks among them need no model of the reading.
"""

cimport cython
from libc.math cimport fabsf
from libc.string cimport memcpy, memset

from ..baseline.bits cimport lengthen, shorten
from .loops cimport first_and_third, highest_peaks, unpack_marks, upper_quartiles

cdef Py_ssize_t LAST_FEW = 4  # blocks
WILD = 40


@cython.final
cdef class Peaks:
    cdef void end_block(self, double least) noexcept nogil:
        cdef Blocks* past = &self.past
        cdef int16_t* newest = past.recent[past.n_blocks % RECENT]
        cdef Py_ssize_t c
        self._hold_back_wild()
        for c in range(CHANNELS):
            # The block before counts from now on, so that a slow rise is not its own measure.
            past.span[c] = max(past.span[c], past.recent[(past.n_blocks + RECENT - 1) % RECENT][c])
            newest[c], past.block[c] = shorten(past.block[c]), 0
        past.n_blocks += 1
        if past.n_blocks % SPAN == 0:
            memcpy(past.spans[past.n_spans % SPANS], past.span, sizeof(past.span))
            memset(past.span, 0, sizeof(past.span))
            past.n_spans += 1
        if past.n_values >= past.stale_until:
            past.first_block = max(past.first_block, past.stale_blocks)
            past.first_span = max(past.first_span, past.stale_spans)
        past.block_end = past.n_values + max(4, min(<long long>BLOCK, past.n_values // 8))
        past.least = least
        # A full window's quartiles move little from one block to the next.
        self._set_marks(past.n_blocks % 4 == 0 or past.n_blocks - past.first_block <= RECENT)

    cdef inline void _hold_back_wild(self) noexcept nogil:
        """One wild value would stretch the range, and hide all that comes after it."""
        cdef Blocks* past = &self.past
        cdef double furthest = self.furthest()
        cdef Py_ssize_t c
        if past.least < furthest < max(past.block[0], past.block[VIEWS]) / WILD and past.n_blocks:
            for c in range(CHANNELS):
                past.span[c] = max(past.span[c], shorten(past.block[c]))
                past.block[c] = min(past.block[c], self.sizes[<int>RECORD][c])

    cdef void take_at_once(self, double least) noexcept nogil:
        """End the block, and let it count without the usual wait."""
        cdef float block[CHANNELS]
        memcpy(block, self.past.block, sizeof(block))
        self.end_block(least)
        memcpy(self.past.block, block, sizeof(block))
        self.end_block(least)

    cdef void set_aside(self) noexcept nogil:
        """A fault has begun, and the block that does not count yet may hold its start."""
        cdef Blocks* past = &self.past
        cdef int16_t* newest = past.recent[(past.n_blocks + RECENT - 1) % RECENT]
        cdef Py_ssize_t c
        for c in range(CHANNELS):
            past.block[c] = max(past.block[c], lengthen(newest[c]))
            newest[c] = min(newest[c], shorten(self.sizes[<int>USUAL][c]))

    cdef void end_fault(self, Py_ssize_t n_remembered, Py_ssize_t n_learned) noexcept nogil:
        """However long it was, a fault counts once, and only in so many of the first views.

        Those that remember it count it in a span. Those that learn it count it in a recent block.
        """
        cdef Blocks* past = &self.past
        cdef int16_t* counted = past.recent[(past.n_blocks + RECENT - 2) % RECENT]
        cdef Py_ssize_t c
        for c in range(CHANNELS):
            if c % VIEWS < n_remembered:
                past.span[c] = max(past.span[c], shorten(past.block[c]))
            if c % VIEWS < n_learned:
                counted[c] = max(counted[c], shorten(past.block[c]))
            past.block[c] = 0
        self._set_marks()

    cdef void stretch(self, Py_ssize_t view, float below, float above) noexcept nogil:
        """As if a view had lately gone this far."""
        cdef int16_t* counted = self.past.recent[(self.past.n_blocks + RECENT - 2) % RECENT]
        counted[view] = max(counted[view], shorten(below))
        counted[VIEWS + view] = max(counted[VIEWS + view], shorten(above))
        self._set_marks(False)

    cdef void rewrite(
        self, const int16_t* usual, const int16_t* record, long long n_values
    ) noexcept nogil:
        """Give these marks to all the recent blocks, and to the spans of so many values."""
        cdef Blocks* past = &self.past
        cdef long long i
        for i in range(RECENT):
            memcpy(past.recent[i], usual if i % SPAN else record, sizeof(past.span))
        for i in range(max(0, past.n_spans - 1 - n_values // (BLOCK * SPAN)), past.n_spans):
            memcpy(past.spans[i % SPANS], record, sizeof(past.span))
        memcpy(past.span, record, sizeof(past.span))
        self._set_marks()

    cdef void make_routine(self) noexcept nogil:
        """Before `end_fault`: count the fault in two earlier spans too, so that it lasts."""
        cdef Blocks* past = &self.past
        cdef Py_ssize_t c
        cdef long long i
        for i in range(max(0, past.n_spans - 2), past.n_spans):
            for c in range(CHANNELS):
                past.spans[i % SPANS][c] = max(past.spans[i % SPANS][c], shorten(past.block[c]))

    cdef void look_back(self, const float* views, float* as_high, float* ago) noexcept nogil:
        """For each view: the blocks and older spans that were as high, and the blocks since one."""
        cdef Blocks* past = &self.past
        cdef int16_t sizes[CHANNELS]
        cdef int16_t counts[CHANNELS]
        cdef int16_t ages[CHANNELS]
        cdef int16_t* peaks
        cdef int16_t age
        cdef bint is_none
        cdef Py_ssize_t c, v
        cdef long long i, first_span = max(past.first_span, past.n_spans - SPANS)
        cdef long long first = max(min(past.first_block, past.n_blocks - 2), past.n_blocks - RECENT)
        for v in range(VIEWS):
            sizes[v] = sizes[VIEWS + v] = shorten(fabsf(views[v]))
        age = <int16_t>min(past.n_blocks, SPAN * SPANS)
        for c in range(CHANNELS):
            counts[c], ages[c] = 0, age
        for i in range(first_span, past.n_spans + 1):
            peaks = &past.spans[i % SPANS][0] if i < past.n_spans else &past.span[0]
            age = <int16_t>(past.n_blocks - SPAN * i)
            if age > past.n_blocks - first:
                for c in range(CHANNELS):
                    counts[c] += peaks[c] >= sizes[c]
            for c in range(CHANNELS):
                ages[c] = age if peaks[c] >= sizes[c] else ages[c]
        for i in range(max(0, first), past.n_blocks - 1):
            peaks, age = past.recent[i % RECENT], <int16_t>(past.n_blocks - 1 - i)
            for c in range(CHANNELS):
                counts[c] += peaks[c] >= sizes[c]
                ages[c] = min(ages[c], age if peaks[c] >= sizes[c] else ages[c])
        for v in range(VIEWS):
            c = v + VIEWS * (views[v] > 0)
            is_none = fabsf(views[v]) <= past.least
            as_high[v], ago[v] = RECENT if is_none else counts[c], 0 if is_none else ages[c]

    cdef void outdate(self, long long n_values) noexcept nogil:
        """The past is no longer a guide. Keep it only until this many new values have come."""
        cdef Blocks* past = &self.past
        if past.n_blocks - past.stale_blocks >= 2:  # or what was outdated before would stay
            past.first_block = max(past.first_block, past.stale_blocks)
        past.stale_blocks, past.stale_spans = past.n_blocks + 1, past.n_spans + 1
        past.stale_until = past.n_values + max(n_values, 4 * (past.block_end - past.n_values), 30)
        past.first_span = past.stale_spans

    cdef void forget_last(self, long long n_blocks) noexcept nogil:
        """At most those that the mark EARLIER leaves out."""
        n_blocks = min(n_blocks, LAST_FEW + 1, self.past.n_blocks // 5)
        self.forget_since(self.past.n_blocks - n_blocks)

    cdef void forget_since(self, long long n_blocks) noexcept nogil:
        """Take back what was learned after that many blocks, as far as older ones are kept."""
        cdef Blocks* past = &self.past
        cdef long long block
        if past.n_blocks - n_blocks >= RECENT - 2:
            return
        for block in range(n_blocks, past.n_blocks):
            memcpy(
                past.recent[block % RECENT], past.recent[(n_blocks + RECENT - 2) % RECENT],
                sizeof(past.span),
            )
        memset(past.span, 0, sizeof(past.span))
        self.end_fault(0, 0)

    cdef void _set_marks(self, bint with_usual=True) noexcept nogil:
        cdef Blocks* past = &self.past
        cdef int16_t marks[<int>MARKS][CHANNELS]
        cdef int16_t recent[RECENT][CHANNELS]
        cdef int16_t spans[SPANS][CHANNELS]
        cdef Py_ssize_t c, mark, n = 0, n_spans = 0
        cdef long long i, first = max(0, min(past.first_block, past.n_blocks - 2))
        for i in range(max(first, past.n_blocks - RECENT), past.n_blocks - 1):
            memcpy(recent[n], past.recent[i % RECENT], sizeof(past.span))
            n += 1
        for i in range(max(past.first_span, past.n_spans - SPANS), past.n_spans):
            memcpy(spans[n_spans], past.spans[i % SPANS], sizeof(past.span))
            n_spans += 1
        if with_usual:
            upper_quartiles(past.usual, recent[0], n)
        memcpy(marks[<int>USUAL], past.usual, sizeof(past.usual))
        highest_peaks(marks[<int>RECORD], recent[0], n)
        highest_peaks(marks[<int>EARLIER], recent[0], n - min(n // 5, LAST_FEW))
        first_and_third(marks[<int>EVER], marks[<int>ROUTINE], spans[0], n_spans)
        for c in range(CHANNELS):
            marks[<int>EVER][c] = max(marks[<int>EVER][c], marks[<int>RECORD][c], past.span[c])
        for mark in range(<int>MARKS):
            unpack_marks(self.sizes[mark], self.logs[mark], marks[mark], <float>past.least)

    def restored(self, fields):
        self._set_marks(False)
