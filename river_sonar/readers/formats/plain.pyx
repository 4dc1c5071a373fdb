"""The fast path for delimited lines that need no care."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.float cimport DBL_DIG, LDBL_MANT_DIG
from libc.math cimport NAN, isnan

# A long double holds this many digits, and their power of ten, exactly.
cdef int EXACT_DIGITS = 19 if LDBL_MANT_DIG == 64 else 15
cdef int LONGEST_CELL = 131072  # the csv module's limit, which the careful path reports


def split_plain(list lines, char delimiter, list texts, double[:, ::1] out, missing):
    """Split lines until one needs care, and return how many were split.

    A column's cells go to its list in `texts` or, if that is None, to its row of `out`.
    """
    cdef Py_ssize_t row, column, size, at, start, end, number_end = 0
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
            cells = texts[column]
            if cells is None:
                number_end = at = at + read_decimal(text + at, &out[column, row])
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
            if cells is not None:
                (<list>cells).append(PyUnicode_DecodeUTF8(text + start, end - start, NULL))
                continue
            while end > start and text[end - 1] == c" ":
                end -= 1
            if not start < number_end == end:
                cell = PyUnicode_DecodeUTF8(text + start, end - start, NULL)
                if "_" in cell:  # float would take 1_5 for 15
                    return row
                try:
                    out[column, row] = NAN if cell in missing else float(cell)
                except ValueError:
                    return row
            has_number |= not isnan(out[column, row])
        if at < size or not has_number:
            return row
    return len(lines)


cdef inline Py_ssize_t read_decimal(const char* text, double* value) noexcept:
    """The length of the plain decimal that `text` starts with, or 0 if it needs `float`."""
    cdef Py_ssize_t at = text[0] in b"-+", digits = 0
    cdef unsigned long long whole = 0, power = 0  # 0 until the point
    cdef double sign = -1.0 if text[0] == c"-" else 1.0
    while True:
        if c"0" <= text[at] <= c"9":
            whole, power, digits = 10 * whole + (text[at] - c"0"), 10 * power, digits + 1
        elif text[at] == c"." and not power:
            power = 1
        else:
            break
        at += 1
    if digits <= DBL_DIG:
        value[0] = sign * <long long>whole / <long long>(power or 1)
        return at if digits else 0
    cdef long double quotient = sign * <long double>whole / (power or 1)
    value[0] = <double>quotient
    cdef long double mirror = 2 * quotient - value[0]  # another double only if rounding met a tie
    cdef bint is_exact = quotient == value[0] or <double>mirror != mirror
    return at if is_exact and digits <= EXACT_DIGITS else 0
