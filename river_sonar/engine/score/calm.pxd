"""What a reading was like when its sizes were last as they have long been.

A baseline follows a slow swell or fade for a while. When that pages, it goes back to this.
"""

from libc.stdint cimport int16_t
from libc.math cimport sqrtf
from libc.string cimport memcpy

from ..baseline.baseline cimport HEIGHTS, Baseline
from ..baseline.bits cimport lengthen, shorten
from .peaks cimport CHANNELS, EARLIER, USUAL, VIEWS, Peaks
from .views cimport DWELL, STILL, Course


cdef struct Calm:
    double level  # without the changes that were accepted
    float spread, trough
    float pulls[8]
    float roughness, mean_step, mean_size, usual_floor, usual_ceiling
    int16_t spreads[HEIGHTS]
    int16_t usual[CHANNELS]
    int16_t record[CHANNELS]


cdef inline void keep_calm(
    Calm* calm, Baseline baseline, Peaks peaks, const Course* course
) noexcept nogil:
    cdef Py_ssize_t i
    calm.level = baseline.state.level - baseline.state.moved
    calm.spread, calm.trough = baseline.state.spread, baseline.state.trough
    for i in range(HEIGHTS):
        calm.spreads[i] = shorten(baseline.state.spreads[i]) * (baseline.state.n_spreads[i] > 0)
    for i in range(CHANNELS):
        calm.usual[i] = shorten(peaks.sizes[<int>USUAL][i])
        calm.record[i] = shorten(peaks.sizes[<int>EARLIER][i])
    memcpy(calm.pulls, course.pulls, sizeof(calm.pulls))
    calm.roughness, calm.mean_step = course.roughness, course.mean_step
    calm.mean_size = course.mean_size
    calm.usual_floor, calm.usual_ceiling = course.usual_floor, course.usual_ceiling


cdef inline void recall_calm(
    const Calm* calm, Baseline baseline, Peaks peaks, Course* course, long long n_values
) noexcept nogil:
    """As if so many of its latest values had been like those."""
    cdef Py_ssize_t i
    baseline.state.spread, baseline.state.trough = calm.spread, calm.trough
    for i in range(HEIGHTS):
        baseline.state.spreads[i] = lengthen(calm.spreads[i])
        baseline.state.n_spreads[i] *= calm.spreads[i] > 0
    peaks.rewrite(calm.usual, calm.record, n_values)
    memcpy(course.pulls, calm.pulls, sizeof(calm.pulls))
    course.roughness, course.mean_step = calm.roughness, calm.mean_step
    course.mean_size = calm.mean_size
    course.usual_floor, course.usual_ceiling = calm.usual_floor, calm.usual_ceiling


cdef inline void magnify(
    Baseline baseline, Peaks peaks, Course* course, float times
) noexcept nogil:
    """As if its noise had always been so many times as large."""
    cdef Calm calm
    cdef Py_ssize_t i
    keep_calm(&calm, baseline, peaks, course)
    for i in range(HEIGHTS):
        calm.spreads[i] = shorten(times * lengthen(calm.spreads[i])) * (calm.spreads[i] > 0)
    for i in range(CHANNELS):
        if i % VIEWS != DWELL and i % VIEWS != STILL:  # those are counts
            calm.usual[i] = shorten(times * lengthen(calm.usual[i]))
            calm.record[i] = shorten(times * lengthen(calm.record[i]))
    for i in range(8):
        calm.pulls[i] *= times
    calm.spread, calm.roughness = times * calm.spread, sqrtf(times) * calm.roughness
    calm.mean_step, calm.mean_size = times * calm.mean_step, times * calm.mean_size
    calm.usual_floor, calm.usual_ceiling = times * calm.usual_floor, times * calm.usual_ceiling
    recall_calm(&calm, baseline, peaks, course, 0)
