"""Compiled, because the interpreter would change the memory between the copy and the move."""

cdef extern from *:
    """
    #if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
    #include <sys/mman.h>
    static void replace_with_copy(char* start, size_t size) {
        char* copy;
        /* Not our own stack, nor memory that has been freed since it was listed. */
        if ((size_t)&copy - (size_t)start + 65536 < size + 131072 || msync(start, size, MS_ASYNC))
            return;
        copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (copy == MAP_FAILED)
            return;
        madvise(copy, size, MADV_HUGEPAGE);
        memcpy(copy, start, size);
        if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED)
            munmap(copy, size);
    }
    #else
    #define replace_with_copy(start, size)
    #endif
    """
    void replace_with_copy(char* start, size_t size)


def copy_pages(size_t start, size_t size):
    """Put a copy in the place of this private memory. The process must have only one thread."""
    replace_with_copy(<char*>start, size)
