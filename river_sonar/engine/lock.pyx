"""A re-entrant lock that costs nothing while no thread waits: the interpreter's own guards it.

`threading.RLock` would take a fifth of a row's time. Threads get this one in order of arrival.
"""

cimport cython

import threading


@cython.final
cdef class Lock:
    def __enter__(self):
        acquire(self)

    def __exit__(self, kind, error, traceback):
        release(self)

    def __reduce__(self):
        return Lock, ()

    cdef int wait(self) except -1:
        gate = threading.Lock()
        gate.acquire()
        turn, queue = (PyThread_get_thread_ident(), gate), []
        if not self.depth:  # making those may have let the owner run
            return acquire(self)
        if self.queue is None:
            self.queue = queue
        self.queue.append(turn)
        try:
            gate.acquire()
        except BaseException:  # Ctrl-C
            if self.depth and self.owner == turn[0]:
                release(self)
            else:
                self.queue.remove(turn)
            raise
        return 0

    cdef int hand_over(self) except -1:
        if self.queue:
            self.owner, gate = self.queue.pop(0)
            self.depth = 1
            gate.release()
        return 0
