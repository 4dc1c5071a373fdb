"""Compiled, because the interpreter would change the memory between the copy and the move."""

cdef extern from *:
    """
    #if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
    #include <sys/mman.h>
    #include <unistd.h>
    static void replace_with_copy(char* start, size_t size, char* room) {
        /* Not our own stack, nor memory that has been freed since it was listed. */
        if ((size_t)&room - (size_t)start + 65536 < size + 131072 || msync(start, size, MS_ASYNC))
            return;
        memcpy(room, start, size);
        /* A move that fails may have unmapped its target, where other data could then appear. */
        if (mremap(room, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED
            && msync(start, size, MS_ASYNC))
            _exit(1);
    }
    #else
    #define replace_with_copy(start, size, room)
    #endif
    """
    void replace_with_copy(char* start, size_t size, char* room)


def copy_pages(size_t start, size_t size, size_t room):
    """Copy private memory to `room`, which then takes its place. No other thread may be running."""
    replace_with_copy(<char*>start, size, <char*>room)
