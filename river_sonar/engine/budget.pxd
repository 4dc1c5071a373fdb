cimport cython

from .knobs cimport Knobs


@cython.final
cdef class Budget:
    cdef const Knobs* knobs
    cdef double per_row, per_second  # one of them is 0
    cdef double n_rows, last_time, gap, n_gaps
    cdef double echo, order
    cdef list pages  # the row and the peak strength of recent incidents
    cdef double rate  # false pages for each row
    cdef double calm_bar, spent_bar

    cdef double bar(self) noexcept
    cdef int tick(self, double time, double order, bint learn) except -1
    cdef int spend(self, double peak) except -1
    cdef int set(self, double per_row, double per_second) except -1
    cdef int _set_bars(self) except -1
    cdef dict record(self)
    cdef int restore(self, fields) except -1


cdef Budget new_budget(const Knobs* knobs)
