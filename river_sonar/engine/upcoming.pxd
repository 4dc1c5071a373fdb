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
    AT_ONCE = 16


cdef struct Upcoming:
    # Each run of lines is its first line's address, with the number of others in the low bits.
    const size_t* run
    const size_t* last  # which is asked for again and again, once it has been reached
    size_t line  # within the run


cdef inline void fetch_some(Upcoming* upcoming) noexcept nogil:
    """With no branch for a run's end, which could not be foreseen."""
    cdef const size_t* run = upcoming.run
    cdef size_t line = upcoming.line, is_over
    if run == upcoming.last:
        return
    for _ in range(<int>AT_ONCE):
        PREFETCH(run[0] + line * LINE)
        is_over = line == run[0] % LINE
        run, line = run + (is_over & (run != upcoming.last)), (line + 1) & (is_over - 1)
    upcoming.run, upcoming.line = run, line
