"""In a fleet, the memory that the next key's row will need.

Asked for all at once, it would fill the processor's queue, and this row would wait behind it. So
each step of this row asks for a little.
"""

cdef extern from *:
    """
    #if defined(__GNUC__)
    /* Without the empty statement, GCC drops calls to a function that only prefetches. */
    #define PREFETCH(address) ({ __builtin_prefetch((const void*)(address), 0, 2); __asm__(""); })
    #else
    #define PREFETCH(address) ((void)(address))
    #endif
    """
    void PREFETCH(size_t address) noexcept nogil

cdef enum:
    LINE = 64  # bytes of cache
    AT_ONCE = 10  # pairs of lines


cdef struct Upcoming:
    # Each is the first byte of one line, or the last byte of the first of two.
    const size_t* pair
    const size_t* end  # a multiple of AT_ONCE further on


cdef inline void fetch_some(Upcoming* upcoming) noexcept nogil:
    cdef const size_t* pairs = upcoming.pair
    cdef int i
    if pairs == upcoming.end:
        return
    for i in range(<int>AT_ONCE):
        PREFETCH(pairs[i])
        PREFETCH(pairs[i] + 1)
    upcoming.pair += <int>AT_ONCE
