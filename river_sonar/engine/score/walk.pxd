"""Whether a smooth reading is a random walk, or keeps coming back to one level.

A walk goes anywhere in time, so no slow move of one is a fault. Over a short time the two look
alike, and only the calm of a long past tells them apart.
"""

from libc.math cimport sqrtf

from ..baseline.baseline cimport Line
from .envelope cimport wandered
from .reading cimport BY_CHANCE, Reading
from .views cimport MEAN_2, MEAN_8


cdef inline double walked(Reading reading, double n_values) noexcept nogil:
    """How far a random walk with its steps usually gets. Noise on top of them is left out."""
    cdef float* pulls = reading.course.pulls
    cdef double step = sqrtf(max(0, pulls[<int>MEAN_8]**2 - pulls[<int>MEAN_2]**2) / 3)
    step = 1.25 * min(step, reading.course.mean_step)  # a deviation, from a mean size
    return max(step * sqrtf(n_values), wandered(reading.envelope.wander, n_values))


cdef inline double calmness(Reading reading) noexcept nogil:
    """How unlike a random walk its older past is, as a squared count of standard errors."""
    cdef Line* older = &reading.baseline.older
    if older.slope or not older.scatter:
        return 0.0
    return (walked(reading, older.n_values) / (2 * older.scatter))**2


cdef inline bint has_bounds(Reading reading) noexcept nogil:
    return calmness(reading) > BY_CHANCE**2
