"""Whether a smooth reading is a random walk, or keeps coming back to one level.

A walk goes anywhere in time, so no slow move of one is a fault. Over a short time the two look
alike, and only the calm of a long past tells them apart.
"""

from libc.math cimport fabs, log, sqrtf

from ..baseline.baseline cimport Baseline
from ..baseline.climb cimport outruns_its_life
from ..baseline.eras cimport ERAS, Eras, Line, bends_of, last_era
from ..baseline.rest cimport rests_daily
from .envelope cimport STRETCHES, Envelope, wandered
from .machine cimport is_machine
from .reading cimport BY_CHANCE, Reading
from .views cimport MEAN_2, MEAN_8


cdef inline void follow_stride(Reading reading) noexcept nogil:
    """After each stretch. A few hundred values may be calm by chance, so the mean is a long one."""
    cdef Envelope* envelope = &reading.envelope
    cdef float* pulls = reading.course.pulls
    cdef double step = sqrtf(max(0, pulls[<int>MEAN_8]**2 - pulls[<int>MEAN_2]**2) / 3)
    step = 1.25 * min(step, reading.course.mean_step)  # a deviation, from a mean size
    step = max(step, wandered(envelope.wander, 1))
    envelope.n_strides = min(envelope.n_strides + 1, 2 * STRETCHES)
    envelope.stride += (step - envelope.stride) / envelope.n_strides


cdef inline double walked(Reading reading, double n_values) noexcept nogil:
    """How far a random walk with its steps usually gets. Noise on top of them is left out."""
    return reading.envelope.stride * sqrtf(n_values)


cdef inline double calmness(Reading reading) noexcept nogil:
    """How unlike a random walk its older past is, as a squared count of standard errors."""
    cdef Line* older = &reading.baseline.older
    if not older.scatter:
        return 0.0
    return (walked(reading, older.n_values) / (2 * older.scatter))**2


cdef inline double straightness(Reading reading) noexcept nogil:
    """The same of its whole past, by how little that bends. A steady ramp has no bends either."""
    cdef Eras* eras = &reading.baseline.eras
    cdef Py_ssize_t n = min(eras.n_eras, ERAS)
    if n < ERAS // 2:
        return 0.0
    cdef double bends = bends_of(eras) / (n - 2)
    bends /= walked(reading, reading.baseline.n_recorded() // n)**2
    return (n - 2) * (bends - 1 - log(bends)) if bends < 1 else 0.0


cdef inline void doubt_trend(Reading reading) noexcept:
    """It has paged. If chance could have made its trend, the range must not go on with that."""
    cdef Baseline baseline = reading.baseline
    # If its nights stay at 0, only its rhythm was growing.
    if rests_daily(&baseline.rest) or (not baseline.eras.sure_slope and _may_be_chance(reading)):
        baseline.state.level, baseline.state.slope = baseline.level, 0.0


cdef inline bint _may_be_chance(Reading reading) noexcept:
    """Of its trend. One that a walk could have made counts until the reading turns against it."""
    cdef Baseline baseline = reading.baseline
    cdef Eras* eras = &baseline.eras
    if outruns_its_life(&baseline.climb, baseline.state.slope):
        return True
    if not (reading.can_wander() and baseline.state.slope * baseline.error < 0):
        return False
    if (baseline.older.slope or baseline.knows_its_pace()) and straightness(reading) > BY_CHANCE**2:
        return False
    cdef double rise = fabs(eras.means[last_era(eras)] - eras.means[0])
    cdef double step = min(reading.envelope.stride, 1.25 * reading.course.mean_step)
    return eras.n_eras and rise < BY_CHANCE * step * sqrtf(baseline.n_recorded())


cdef inline bint keeps_its_level(Reading reading) noexcept nogil:
    """Then its past is a guide even after a change, or moving on would seem its habit."""
    return has_bounds(reading) or not reading.is_smooth()


cdef inline bint has_bounds(Reading reading) noexcept nogil:
    return is_machine(reading) or calmness(reading) > BY_CHANCE**2
