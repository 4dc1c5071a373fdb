cimport cython

from .knobs cimport Knobs

cdef enum:
    MOST_BINS = 336


cdef struct Fit:
    double period, start  # in seconds or rows
    double origin  # what the bins' means are measured from
    double total, n_known  # of the means of the bins that have been visited
    double spread, n_spreads  # over all bins
    double error, miss, n_readings  # sums over the visit under way
    double reading, shape  # what the reading and the profile have lately been
    double together, alone, moved, n_compared  # their moves' mean product, and mean squares
    double gain, swing, last_shape


@cython.final
cdef class Profile:
    cdef const Knobs* knobs
    cdef Fit fit
    cdef Py_ssize_t n_bins, visited
    cdef float means[MOST_BINS]
    cdef float spreads[MOST_BINS]
    cdef float visits[MOST_BINS]
    cdef double pace  # the share of a cycle between two readings
    # Of the moment looked at last.
    cdef Py_ssize_t bin
    cdef double mean, shape, widening

    cdef double look(self, double moment) noexcept
    cdef void learn(self, double reading, double miss) noexcept
    cdef void shift(self, double by) noexcept
    cdef void _end_visit(self) noexcept
    cdef void _weigh(self, double reading) noexcept
    cdef void _set_gain(self) noexcept
    cdef dict record(self)


cdef Profile new_profile(
    const Knobs* knobs, double period, double gap, Py_ssize_t most_bins, double now, double level
)
cdef Profile restore_profile(const Knobs* knobs, fields)
