# Only doubles, in the order of a record's columns.
cdef struct Habit:
    double longest  # the longest pause that is taken as normal
    double since  # the activity at which it was last seen

cdef enum:
    BEYOND_HABIT = 4  # a pause is a fault when it is this many times the longest remembered

cdef double tolerance(const Habit* habit, double activity, double step) noexcept
cdef void learn_pause(Habit* habit, double pause, double activity, double step) noexcept
