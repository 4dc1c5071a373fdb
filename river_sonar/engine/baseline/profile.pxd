cimport cython
from libc.stdint cimport int16_t, uint8_t

cdef enum:
    MOST_BINS = 336


cdef struct Bins:
    double period, start  # in seconds or rows
    double origin  # what the means are measured from, until the profile is trusted
    double swing  # the mean size of the means
    long long n_bins, is_trusted
    long long is_on_trial  # it took hold during an incident, which has not ended
    double level_before  # that
    long long visited, n_values  # the visit under way
    double error, miss, squares  # its sums
    double reading, shape  # what the reading and the profile have lately been
    double move, expected  # and their moves
    double together, alone, moved, n_compared  # their moves' mean product, and mean squares
    double left, lagged  # what the profile left unexplained, and its mean product with the last
    float means[MOST_BINS]
    int16_t spreads[MOST_BINS]  # the mean miss
    int16_t surprises[MOST_BINS]  # the last visit's error, if that was too large to believe
    uint8_t visits[MOST_BINS]
    uint8_t repeats[MOST_BINS]  # of that surprise


# What a profile is told of a value.
cdef struct Lesson:
    double level
    double error  # the value less the level and all trusted rhythms
    double spread, widening  # the reading's mean miss, and how many times that it is at this level
    bint is_wrong  # it belongs to an incident


@cython.final
cdef class Profile:
    cdef Bins bins
    cdef double per_period
    cdef double shed  # what it has just taken off all its means, for the level to take up
    # Of the moment looked at last.
    cdef Py_ssize_t bin
    cdef double shape

    cdef double look(self, double moment) noexcept
    cdef bint learn(self, const Lesson* lesson) noexcept
    cdef void _end_visit(self, const Lesson* lesson) noexcept
    cdef void _compare(self, double reading, double shape) noexcept
    cdef bint is_worth_trusting(self, bint is_wrong) noexcept
    cdef double trust(self) noexcept
    cdef double _centre(self) noexcept
    cdef void start_again(self, double level) noexcept
    cdef void stretch(self, double factor) noexcept
    cdef void set_swing(self) noexcept
    cdef dict record(self)


cdef Profile new_profile(double period, double gap, Py_ssize_t most_bins, double now, double level)
cdef Profile restore_profile(fields)
