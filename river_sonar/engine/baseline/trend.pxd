cdef enum:
    ERAS = 16
    FIRST_ERA = 8  # values


# A reading's whole past since its last accepted change, as the means of up to ERAS equal stretches.
cdef struct Eras:
    long long n_eras, doublings
    long long has_trend  # all of them have at some time shown one; half would do so by chance
    double n_values, total, total_ticks  # of the era under way
    double means[ERAS]
    double ticks[ERAS]  # their mean times, or rows


# The line through the older half of the eras.
cdef struct Line:
    double level, tick, slope
    double width  # between the eras furthest above and below it, or infinity if there are too few


cdef inline long long era_length(const Eras* eras) noexcept:
    return <long long>FIRST_ERA << (eras.doublings & 31)


cdef bint add_to_eras(Eras* eras, double value, double tick) noexcept
cdef double steady_slope(const Eras* eras, Py_ssize_t n) noexcept
cdef Line older_line(const Eras* eras) noexcept
cdef bint is_creeping(const Eras* eras, double way) noexcept
cdef double parting_tick(const Eras* eras) noexcept
