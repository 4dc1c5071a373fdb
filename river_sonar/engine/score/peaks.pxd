cimport cython
from libc.stdint cimport int16_t

from .loops cimport raise_peaks

cdef enum:
    VIEWS = 16
    CHANNELS = 32  # each view downwards, and then each upwards
    BLOCK = 50  # values in a block
    RECENT = 40  # blocks that are kept one by one
    SPAN = 10  # blocks in a span
    SPANS = 24  # spans that are kept

cdef double WILD  # times the highest peak ever, from which one is learned only if it comes again

cdef enum PeakMark:
    USUAL  # what a quarter of the recent blocks reached
    RECORD  # the most that any of them did
    EARLIER  # the same but for the last few, so that a ramp is not its own measure
    EVER  # the most that any span did, faults and all
    ROUTINE  # what three spans reached, which makes it no fault
    MARKS


cdef struct Blocks:
    long long n_values, block_end
    long long n_blocks, first_block, n_spans, first_span
    long long stale_blocks, stale_spans, stale_until
    double least  # no mark is lower than this
    int16_t usual[CHANNELS]
    float block[CHANNELS]  # the peaks so far of the block under way
    int16_t span[CHANNELS]
    int16_t recent[RECENT][CHANNELS]
    int16_t spans[SPANS][CHANNELS]


@cython.final
cdef class Peaks:
    cdef Blocks past
    cdef float sizes[<int>MARKS][CHANNELS]
    cdef float logs[<int>MARKS][CHANNELS]

    cdef void end_block(self, double least) noexcept nogil
    cdef inline void _hold_back_wild(self) noexcept nogil
    cdef void take_at_once(self, double least) noexcept nogil
    cdef void set_aside(self) noexcept nogil
    cdef void end_fault(self, Py_ssize_t n_remembered, Py_ssize_t n_learned) noexcept nogil
    cdef void stretch(self, Py_ssize_t view, float below, float above) noexcept nogil
    cdef void rewrite(
        self, const int16_t* usual, const int16_t* record, long long n_values
    ) noexcept nogil
    cdef void make_routine(self) noexcept nogil
    cdef void look_back(self, const float* views, float* as_high, float* ago) noexcept nogil
    cdef void outdate(self, long long n_values) noexcept nogil
    cdef void forget_last(self, long long n_blocks) noexcept nogil
    cdef void forget_since(self, long long n_blocks) noexcept nogil
    cdef void _set_marks(self, bint with_usual=*) noexcept nogil

    cdef inline void note(self, const float* views) noexcept nogil:
        raise_peaks(self.past.block, views)

    cdef inline double furthest(self) noexcept nogil:
        """That the value itself has ever gone, either way."""
        return max(self.sizes[<int>EVER][0], self.sizes[<int>EVER][VIEWS])

    cdef inline bint count_value(self) noexcept nogil:
        """Whether the block is now full."""
        self.past.n_values += 1
        return self.past.n_values >= self.past.block_end
