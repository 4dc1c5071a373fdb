cimport cython


cdef extern from "pythread.h":
    unsigned long PyThread_get_thread_ident()


@cython.final
cdef class Lock:
    cdef unsigned long owner
    cdef Py_ssize_t depth
    cdef list queue  # each waiting thread, and the gate at which it waits

    cdef int wait(self) except -1
    cdef int hand_over(self) except -1


cdef inline int acquire(Lock lock) except -1:
    cdef unsigned long thread = PyThread_get_thread_ident()
    if lock.depth and lock.owner != thread:
        return lock.wait()
    lock.owner = thread
    lock.depth += 1
    return 0


cdef inline int release(Lock lock) except -1:
    lock.depth -= 1
    return lock.hand_over() if lock.queue is not None and not lock.depth else 0
