"""The fast path for delimited lines that need no care."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.float cimport LDBL_MANT_DIG
from libc.math cimport NAN, isnan

cdef extern from "Python.h":
    double PyOS_string_to_double(const char*, char**, void*) except? -1

# A long double holds this many digits, and their power of ten, exactly.
cdef int EXACT_DIGITS = 19 if LDBL_MANT_DIG == 64 else 15
cdef int LONGEST_CELL = 131072  # the csv module's limit, which the careful path reports


def split_plain(list lines, char delimiter, list texts, double[:, ::1] out, missing):
    """Split lines until one needs care, and return how many were split.

    A column's cells go to its list in `texts` or, if that is None, to its row of `out`.
    """
    cdef Py_ssize_t row, column, size, at, start, end
    cdef const char* text
    cdef bint blanks = delimiter == c" ", has_number, quoted
    for row, line in enumerate(lines):
        text, at, has_number = PyUnicode_AsUTF8AndSize(line, &size), 0, False
        if text[0] in b"#/`":
            return row
        for column in range(len(texts)):
            if at > size:
                return row
            while text[at] == c" ":
                at += 1
            quoted = text[at] == c'"'
            start = at = at + quoted
            while text[at] != c'"' and text[at] and (quoted or text[at] != delimiter):
                if blanks and text[at] < c" ":  # another kind of blank, perhaps
                    return row
                at += 1
            end, at = at, at + (quoted and text[at] == c'"')
            if at - end != quoted or (at < size and text[at] != delimiter):
                return row
            if end - start > LONGEST_CELL or (blanks and start == size):
                return row
            at += 1
            if texts[column] is not None:
                (<list>texts[column]).append(PyUnicode_DecodeUTF8(text + start, end - start, NULL))
                continue
            if not read_decimal(text + start, end - start, &out[column, row]):
                if PyUnicode_DecodeUTF8(text + start, end - start, NULL) not in missing:
                    return row
                out[column, row] = NAN
            has_number |= not isnan(out[column, row])
        if at < size or not has_number:
            return row
    return len(lines)


cdef int read_decimal(const char* text, Py_ssize_t size, double* value) except -1:
    cdef Py_ssize_t at, digits = 0
    cdef unsigned long long whole = 0, power = 0  # 0 until the point
    cdef long double quotient, mirror
    cdef char* end = NULL
    while size and text[size - 1] == c" ":
        size -= 1
    for at in range(text[0] in b"-+", size):
        if c"0" <= text[at] <= c"9" and digits < EXACT_DIGITS:
            whole, power, digits = 10 * whole + (text[at] - c"0"), 10 * power, digits + 1
        elif text[at] == c"." and not power:
            power = 1
        else:
            break
    else:
        quotient = (-1.0 if text[0] == c"-" else 1.0) * <long double>whole / (power or 1)
        value[0] = <double>quotient
        mirror = 2 * quotient - value[0]  # another double only if rounding again met a tie
        if quotient == value[0] or <double>mirror != mirror:
            return digits > 0
    value[0] = PyOS_string_to_double(text, &end, NULL) if digits else NAN
    return digits and end == text + size
