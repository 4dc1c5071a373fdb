"""One reading's health."""

cdef enum:
    # The fewest repeats of one value, and rows with no value, that can open an incident.
    MIN_STUCK_ROWS = 48
    MIN_MISSING_ROWS = 20
    # Nor is a coarse reading stuck before it has kept a value this many times as long as usual.
    STUCK_DWELLS = 32
    # The changes (for stuck) or readings (for missing) that a feature needs before it is judged.
    MIN_ACTIVITY = 50
    # The usual range is that of the last one to two blocks of this many changes.
    RANGE_BLOCK = 100
    BEYOND_HABIT = 4  # a pause is a fault when it is this many times the longest remembered
    # A remembered pause halves after this many times its own length of ordinary activity.
    HALF_LIFE = 500


cdef inline double fading(double pause, double elapsed) noexcept nogil:
    return exp2(-elapsed / (<double>HALF_LIFE * pause)) if pause > 0 else 0


cdef inline double tolerance(const Habit* habit, double activity, double step) noexcept nogil:
    """The longest pause that the habit explains."""
    return BEYOND_HABIT * habit.longest * fading(habit.longest, (activity - habit.since) * step)


cdef inline void learn_pause(
    Habit* habit, double pause, double activity, double step
) noexcept nogil:
    """Learn a pause that was not reported."""
    if BEYOND_HABIT * pause > tolerance(habit, activity, step):
        habit.longest, habit.since = pause, activity


cdef inline bint idle(Spell* spell, double floor, double row, double time) noexcept nogil:
    """Lengthen the run, and say whether that makes it a fault."""
    if spell.length == 0:
        spell.first_row, spell.first_time = row, time
    spell.length += 1
    if spell.length < floor or spell.activity < MIN_ACTIVITY or spell.is_reported:
        return False
    if spell.length < ceil(tolerance(&spell.habit, spell.activity, 1)):
        return False
    spell.is_reported = True
    return True


cdef inline bint act(Spell* spell, double floor) noexcept nogil:
    """End the run with an active step, and say whether that ends a fault."""
    cdef bint recovered = False
    if spell.length != 0:
        recovered = spell.is_reported != 0
        if recovered:
            spell.n_faulty += spell.length
        elif spell.length * BEYOND_HABIT > floor:
            learn_pause(&spell.habit, spell.length, spell.activity, 1)
        spell.length, spell.is_reported = 0, False
    spell.activity += 1
    return recovered


cdef inline bint is_sound(const Spell* spell) noexcept nogil:
    return isfinite(
        spell.length + spell.activity + spell.is_reported + spell.first_row + spell.n_faulty
        + spell.habit.longest + spell.habit.since
    )


cdef inline double stuck_floor(const Sensor* sensor) noexcept nogil:
    cdef double n_readings = sensor.missing.activity - sensor.stuck.length - sensor.stuck.n_faulty
    # A flag, or a count of errors, often repeats itself and may rest at an end of its range.
    if 2 * n_readings > 3 * sensor.stuck.activity and not (
        min(sensor.low, sensor.earlier_low) < sensor.last < max(sensor.high, sensor.earlier_high)
    ):
        return INFINITY
    return max(<double>MIN_STUCK_ROWS, STUCK_DWELLS * n_readings / sensor.stuck.activity)


cdef inline void start_sensor(Sensor* sensor) noexcept nogil:
    """On zeroed memory."""
    sensor.last = NAN
    sensor.low = sensor.earlier_low = INFINITY
    sensor.high = sensor.earlier_high = -INFINITY


cdef inline void move_to(Sensor* sensor, double value) noexcept nogil:
    if sensor.n_in_block >= RANGE_BLOCK:
        sensor.earlier_low, sensor.earlier_high = sensor.low, sensor.high
        sensor.low = sensor.high = value
        sensor.n_in_block = 0
    sensor.low, sensor.high = min(sensor.low, value), max(sensor.high, value)
    sensor.last = value
    sensor.n_in_block += 1
