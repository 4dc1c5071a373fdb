"""Arithmetic on a float's bits, which is many times quicker than the C library's."""

from libc.stdint cimport int16_t, int32_t
from libc.string cimport memcpy


cdef extern from "score/peak_loops.h" nogil:
    float octaves(float size)


cdef inline int32_t bits_of(float value) noexcept nogil:
    cdef int32_t bits = 0
    memcpy(&bits, &value, sizeof(float))
    return bits


cdef inline int16_t shorten(float value) noexcept nogil:
    """The upper half of the bits, rounded away from 0. Positive values keep their order."""
    return <int16_t>((bits_of(value) + 0xFFFF) >> 16)


cdef inline float lengthen(int16_t half) noexcept nogil:
    cdef int32_t bits = <int32_t>half * 65536
    cdef float value = 0
    memcpy(&value, &bits, sizeof(float))
    return value


cdef inline float power_of_two(float exponent) noexcept nogil:
    """To within a hundredth, for an exponent from -100 to 100."""
    cdef int32_t whole = <int32_t>(exponent + 127), bits = whole << 23
    cdef float part = exponent + 127 - whole, power = 0
    memcpy(&power, &bits, sizeof(float))
    return power * (1 + part * (<float>0.6565 + <float>0.3435 * part))


cdef inline double fraction(double x) noexcept nogil:
    """From 0 to 1. A cast is several times quicker than `floor` on plain x86-64."""
    if not -1e18 < x < 1e18:
        return 0.0
    x -= <long long>x
    return x + (x < 0)


cdef inline double clip(double value, double limit) noexcept nogil:
    return max(-limit, min(limit, value))
