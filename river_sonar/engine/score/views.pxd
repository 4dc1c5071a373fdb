"""The ways of looking at one reading's deviations from its baseline. Each is 0 when all is well."""

from libc.math cimport fabsf, sqrtf

from .loops cimport pull_means
from .peaks cimport VIEWS

cdef enum View:
    VALUE  # the deviation itself
    JUMP  # from the last two
    SHORT  # a mean of 2 against one of 32,
    MEDIUM  # of 8 against 128,
    LONG  # and of 32 against 500
    LATELY  # the mean of 8
    SLOW  # the mean of 128
    ROUGH  # the mean step of 16, against its usual size
    QUICK_ROUGH  # and of 5
    DWELL  # values on one side of the baseline
    FLOOR  # how far its lows have risen towards its usual highs
    CEILING  # and its highs have sunk
    STILL  # values without a move
    HEIGHT  # the value less the level, whatever the rhythm says
    # The range comes from the last two, which the score does not see, and which learn no fault.
    RANGE  # the deviation
    RAW  # the same, not divided by the widening
    SCORED = RANGE

cdef enum Mean:
    # Of so many values. One value can pull a robust one only by three times the usual pull.
    MEAN_2, MEAN_8, MEAN_32, ROBUST_32, ROBUST_128, ROBUST_500, MEANS


cdef struct Course:
    float means[8]  # padded, so that all move in one vector
    float pulls[8]
    float last, widening  # of the last value
    float step, quick_step, roughness
    float floor, ceiling, usual_floor, usual_ceiling
    float dwell, still, age, n_far
    float mean_step, mean_size, moving
    float runs[VIEWS]  # values for which each view has been above its usual peak


cdef struct Gauge:
    float width  # of the range
    float least  # a smaller move is none
    bint has_moved  # the value differs from the one before
    bint is_shift  # by a change of mode, which is no roughness
    bint is_held  # an incident holds what is usual


cdef inline float tiny() noexcept nogil:
    """Added to a mean that may sink towards 0, where it would become subnormal and slow."""
    return 1e-20


cdef inline float positive_part(float x) noexcept nogil:
    """With no branch, which noise would mislead."""
    return (x + fabsf(x)) * <float>0.5


cdef inline void advance(Course* course, float deviation, Gauge gauge, float* views) noexcept nogil:
    """Take the next deviation, and set the views up to STILL."""
    course.age += course.age < 1e6
    deviation += tiny()
    cdef float young = 1 / course.age
    cdef float step = course.step if gauge.is_shift else fabsf(deviation - course.last)
    cdef bint has_moved = gauge.has_moved
    course.last = deviation
    _follow_means(course, deviation, young, gauge, views)
    _follow_steps(course, min(step, 2 * gauge.width) + tiny(), young, gauge, views)
    _follow_bounds(course, max(-gauge.width, min(gauge.width, deviation)), young, gauge, views)

    cdef float share = 0 if gauge.is_held else max(young, <float>(1 / 500.0))
    course.mean_size += (min(fabsf(deviation), gauge.width) + tiny() - course.mean_size) * share
    course.moving += (has_moved + tiny() - course.moving) * share

    # Counts are scaled far above any reading's least move, which is not meant for them.
    cdef float side = (deviation > gauge.least) - (deviation < -gauge.least), count = 1e12
    course.dwell = side + course.dwell * (course.dwell * side > 0)
    course.still = (course.still + 1) * (not has_moved)
    views[<int>DWELL] = (course.dwell + 2 * side) * count
    views[<int>STILL] = (course.still + 2) * count * (not has_moved)


cdef inline void rescale(Course* course, float widening) noexcept nogil:
    """A change of the range's width is no move of the reading."""
    cdef float times = (course.widening or widening) / widening
    course.last, course.widening = course.last * times, widening
    course.means[<int>MEAN_2] *= times


cdef inline void bridge(Course* course, float deviation, float n_steps) noexcept nogil:
    """A smooth reading moved on while nobody saw it, so that move is no sudden one."""
    cdef float* means = course.means
    cdef float moved = (deviation - course.last) * (1 - 1 / n_steps)
    course.last += moved
    means[<int>MEAN_2] += moved
    means[<int>MEAN_8] += moved * n_steps / (n_steps + 8)
    means[<int>MEAN_32] += moved * n_steps / (n_steps + 32)
    means[<int>ROBUST_32] += moved * n_steps / (n_steps + 32)


cdef inline void _follow_means(
    Course* course, float deviation, float young, Gauge gauge, float* views
) noexcept nogil:
    cdef float* means = course.means
    cdef float of_32 = means[<int>ROBUST_32], of_128 = means[<int>ROBUST_128]
    cdef float of_500 = means[<int>ROBUST_500]
    cdef float share = 0 if gauge.is_held else max(young, <float>(1 / 200.0))
    views[<int>VALUE], views[<int>JUMP] = deviation, deviation - means[<int>MEAN_2]
    pull_means(means, course.pulls, deviation, young, share, gauge.least, gauge.width)
    if gauge.is_held:
        means[<int>ROBUST_500] = of_500
    views[<int>SHORT] = means[<int>MEAN_2] - of_32
    views[<int>MEDIUM] = means[<int>MEAN_8] - of_128
    views[<int>LONG] = means[<int>MEAN_32] - of_500
    views[<int>LATELY], views[<int>SLOW] = means[<int>MEAN_8], means[<int>ROBUST_128]


cdef inline void _follow_steps(
    Course* course, float step, float young, Gauge gauge, float* views
) noexcept nogil:
    """The usual roughness is a mean of roots, so that a burst counts for little."""
    cdef float share = 0 if gauge.is_held else max(young, <float>(1 / 500.0))
    cdef float usual = course.roughness * course.roughness
    course.step += (step - course.step) * <float>(1 / 16.0)
    course.quick_step += (step - course.quick_step) * <float>(1 / 5.0)
    views[<int>ROUGH], views[<int>QUICK_ROUGH] = course.step - usual, course.quick_step - usual
    # A fall is set against what is left, so that noise which dies away stands out.
    views[<int>ROUGH] *= max(<float>1, usual / (<float>0.9 * course.step + <float>0.1 * usual))
    course.roughness += (sqrtf(course.step) - course.roughness) * share
    course.mean_step += (step - course.mean_step) * share


cdef inline void _follow_bounds(
    Course* course, float deviation, float young, Gauge gauge, float* views
) noexcept nogil:
    """A bound's move is set against the room that it has left, so a collapse stands out."""
    cdef float share = 0 if gauge.is_held else max(young, <float>(1 / 2500.0))
    cdef float floor = min(deviation, course.floor + (deviation - course.floor) / 32)
    cdef float ceiling = max(deviation, course.ceiling + (deviation - course.ceiling) / 32)
    cdef float span = max(course.usual_ceiling - course.usual_floor, tiny())
    cdef float risen = min(span, positive_part(floor - course.usual_floor))
    cdef float sunk = min(span, positive_part(course.usual_ceiling - ceiling))
    views[<int>FLOOR] = span * (risen / (<float>1.1 * span - risen))
    views[<int>CEILING] = -span * (sunk / (<float>1.1 * span - sunk))
    course.floor, course.ceiling = floor, ceiling
    course.usual_floor += (floor - course.usual_floor) * share
    course.usual_ceiling += (ceiling - course.usual_ceiling) * share
