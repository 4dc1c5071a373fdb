"""Rows of results as text, without a Python object for each number."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport fabs, floor
from libc.string cimport memcpy

# Past this, six decimals would print the most anomalous rows alike.
cdef double CROWDED = 0.999


cdef class Text:
    cdef bytearray data
    cdef Py_ssize_t size

    cdef int put(self, const char* text, Py_ssize_t size) except -1:
        if self.size + size > len(self.data):
            PyByteArray_Resize(self.data, 2 * (self.size + size))
        memcpy(PyByteArray_AS_STRING(self.data) + self.size, text, size)
        self.size += size
        return 0

    cdef int add(self, object text) except -1:
        cdef Py_ssize_t size
        cdef const char* encoded = PyUnicode_AsUTF8AndSize(text, &size)
        return self.put(encoded, size)

    cdef int add_decimal(self, unsigned long long digits, int places) except -1:
        """The number digits / 10 ** places."""
        cdef char[32] text
        cdef int start = 32
        while digits or places >= 0:
            start -= 1
            text[start] = c"0" + digits % 10
            digits, places = digits // 10, places - 1
            if places == 0:
                start -= 1
                text[start] = c"."
        return self.put(text + start, 32 - start)

    cdef int add_score(self, double score) except -1:
        if CROWDED < score < 1:
            return self.add(repr(score).ljust(8, "0"))
        if 0 <= score < 1000 and rounds_clearly(score * 1e6):
            return self.add_decimal(<unsigned long long>(score * 1e6 + 0.5), 6)
        return self.add(format(score, ".6f"))

    cdef int add_p_value(self, double p) except -1:
        cdef double scale = 1e3
        cdef int places = 3
        while p * scale < 1000 and places < 7:
            scale, places = 10 * scale, places + 1
        if not (1e-4 <= p <= 1 and rounds_clearly(p * scale)):
            return self.add(format(p, ".4g"))
        cdef unsigned long long digits = <unsigned long long>(p * scale + 0.5)
        while places and digits % 10 == 0:
            digits, places = digits // 10, places - 1
        return self.add_decimal(digits, places)


cdef inline bint rounds_clearly(double scaled) noexcept:
    """Whether the error of scaling cannot have tipped the rounding."""
    return fabs(scaled - floor(scaled) - 0.5) > 1e-6


def join_lines(
    list between,
    const long long[:] rows,
    list texts,
    const double[:] scores,
    const double[:] p_values,
    list verdicts,
):
    cdef Py_ssize_t i, column, count = len(verdicts), width = len(texts)
    sizes = {len(rows), len(scores), len(p_values), *map(len, texts)}
    if sizes != {count} or len(between) != width + 5:
        raise ValueError("The fields of the rows differ in number.")
    cdef Text text = Text()
    text.data = bytearray()
    for i in range(count):
        text.add(between[0])
        text.add_decimal(rows[i], 0)
        for column in range(width):
            text.add(between[1 + column])
            text.add(texts[column][i])
        text.add(between[width + 1])
        text.add_score(scores[i])
        text.add(between[width + 2])
        text.add_p_value(p_values[i])
        text.add(between[width + 3])
        text.add(verdicts[i])
        text.add(between[width + 4])
    return PyByteArray_AS_STRING(text.data)[: text.size].decode("utf-8")
