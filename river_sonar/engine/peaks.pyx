"""The peaks of past blocks of rows, against which a new peak is judged.

Rows of a smooth stream are not independent, but the peaks of long blocks nearly are. So a rank
among them needs no model of the stream's autocorrelation.
"""

from libc.string cimport memcpy

import numpy as np

cdef double FADE = 0.9995  # of the highest peaks, at each block
# Multiples of these spread evenly over (0, 1), which stands in for chance.
cdef double GOLDEN = 0.6180339887498949, PLASTIC = 0.7548776662466927


cdef void add_to_sample(float* sample, long long n, double value, double horizon) noexcept:
    """Keep a sorted, even sample of about the last `horizon` values, of which `n` came before."""
    value = halved(value)
    cdef Py_ssize_t i = n, last = min(n, SAMPLE - 1)
    if n >= SAMPLE:
        if fraction(n * GOLDEN) * min(<double>n, horizon) >= SAMPLE:
            return
        i = <Py_ssize_t>(fraction(n * PLASTIC) * SAMPLE)
    while i < last and sample[i + 1] < value:
        sample[i] = sample[i + 1]
        i += 1
    while i > 0 and sample[i - 1] > value:
        sample[i] = sample[i - 1]
        i -= 1
    sample[i] = <float>value


cdef void add_to_highest(float* highest, double value) noexcept:
    cdef Py_ssize_t i
    for i in range(OFTEN):
        highest[i] *= <float>FADE
    i = OFTEN - 1
    if value > highest[i]:
        while i > 0 and highest[i - 1] < value:
            highest[i] = highest[i - 1]
            i -= 1
        highest[i] = <float>value


cdef double usual_peak(const float* sample, long long n, double share) noexcept:
    """What this share of blocks reached. If that is nothing, the least that any block did."""
    cdef Py_ssize_t last = min(n, SAMPLE) - 1
    if last < 0:
        return 0.0
    cdef Py_ssize_t i = max(0, last - <Py_ssize_t>(min(share, 1.0) * (last + 1)))
    while i < last and sample[i] == 0:
        i += 1
    return sample[i]


cdef void thin_out(float* sample, long long n) noexcept:
    """Keep `FIRST_BLOCKS` values of the `n`, which are no fewer, so that new ones soon prevail."""
    cdef Py_ssize_t i, size = min(n, SAMPLE)
    for i in range(FIRST_BLOCKS):
        sample[i] = sample[(2 * i + 1) * size // (2 * FIRST_BLOCKS)]


cdef dict record_peaks(const Peaks* peaks, Py_ssize_t count):
    table = to_singles(<const float*>peaks, count * (SAMPLE + OFTEN + 1)).reshape(count, -1)
    return {
        "past_peaks": upper_halves(table[:, :SAMPLE]),
        "highest_peaks": table[:, SAMPLE:SAMPLE + OFTEN].copy(),
        "block_peaks": table[:, SAMPLE + OFTEN].copy(),
    }


cdef int restore_peaks(Peaks* peaks, Py_ssize_t count, fields) except -1:
    cdef const float[:, ::1] table = np.column_stack([
        from_halves(fields, "past_peaks", count, SAMPLE),
        fields.array("highest_peaks", count, OFTEN, dtype=np.float32),
        fields.array("block_peaks", count, dtype=np.float32),
    ])
    memcpy(peaks, &table[0, 0], count * sizeof(Peaks))
    return 0


cdef object to_singles(const float* cells, Py_ssize_t count):
    return np.frombuffer((<const char*>cells)[: count * sizeof(float)], np.float32).copy()


cdef int read_singles(float* cells, Py_ssize_t count, fields, str name) except -1:
    cdef const float[::1] found = fields.array(name, count, dtype=np.float32)
    if count:
        memcpy(cells, &found[0], count * sizeof(float))
    return 0


def upper_halves(singles):
    return (singles.view(np.uint32) >> 16).astype(np.uint16)


def from_halves(fields, name, *shape):
    singles = (fields.array(name, *shape, dtype=np.uint16).astype(np.uint32) << 16).view(np.float32)
    if not np.isfinite(singles).all():
        fields.refuse(name, "finite")
    return singles


cdef object to_halves(const float* cells, Py_ssize_t count):
    return upper_halves(to_singles(cells, count))


cdef int read_halves(float* cells, Py_ssize_t count, fields, str name) except -1:
    cdef const float[::1] found = from_halves(fields, name, count)
    memcpy(cells, &found[0], count * sizeof(float))
    return 0


cdef dict read_numbers(fields, dict like):
    """The fields of a struct of doubles, which Cython turns into a dict and back."""
    return {name: fields.number(name) for name in like}
