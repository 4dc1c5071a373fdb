"""Hard limits: the readings that are past theirs, and those that are steadily approaching them."""

cdef double CLEAR_VALUES = 10  # that end a breach, if they are clear of the limit
cdef double CLEAR_STEPS = 4  # by this many of their own steps, which noise does not cross
cdef double EDGE_VALUES = 100  # that end it otherwise; crossings closer than this are a flutter,
cdef double FLUTTERS = 4  # and then it takes this many times the longest stay between two of them
cdef double LONGEST_STAY = 500
cdef double FIRST_CYCLE = 1.1  # days, or horizons if shorter, in which a nightly clean-up shows
cdef double LAST_WARNING = 7200  # seconds left, at which a climb pages even before that
cdef double LONGEST_REST = 3 * DAY  # of a climb that has gone on for days: a long weekend
cdef double LONGEST_CYCLE = 45 * DAY  # between two turns that one job may have made

# A run of rows that are wrong. These structs hold only doubles.
cdef struct Streak:
    double is_on, first_row, first_time, end_row, end_time
    double n_right  # values since the last wrong one

# Where and when a climb that paged fell back.
cdef struct Turn:
    double is_known, height, time
    double cycle  # the time since the one before, if that was at the same height; or else 0

cdef struct Watch:
    double low, high, value
    Streak breach
    double room, step, is_clear  # of the values since: their mean distance inside, and mean step
    double stay  # the longest between two crossings of a flutter
    Streak forecast
    double side, arrival  # 1 for the upper limit or -1; the levels below are multiplied by it
    double peak  # since the forecast began
    double fallen, midway, deadline  # it is over below the first, or below the second if late
    double watched_since
    Climb paces[2][PACES]  # towards the lower limit, and the upper
    Turn turns[2]

cdef Py_ssize_t WATCH = sizeof(Watch) // sizeof(double)


cdef inline bint go_wrong(Streak* run, double row, double time) noexcept:
    """Returns whether that begins the run."""
    cdef bint is_new = not run.is_on
    if is_new:
        run.is_on, run.first_row, run.first_time = True, row, time
    run.end_row, run.end_time, run.n_right = row + 1, time, 0
    return is_new


cdef inline void go_right(Streak* run, double time) noexcept:
    run.end_time = run.end_time if run.n_right else time
    run.n_right += 1


cdef bint follow_breach(Watch* own, double value, double row, double time) noexcept:
    """Returns whether a breach has just begun or ended."""
    cdef Streak* run = &own.breach
    cdef bint is_flutter
    cdef double room = min(own.high - value, value - own.low), n = run.n_right + 1, stay
    if room < 0:
        if run.n_right and run.end_row:
            is_flutter = run.n_right < EDGE_VALUES or not own.is_clear
            own.stay = min(max(own.stay, run.n_right), LONGEST_STAY) * is_flutter
        own.is_clear = own.step = 0
        return go_wrong(run, row, time)
    go_right(run, time)
    own.room += (min(room, 1e300) - own.room) / min(n, CLEAR_VALUES)
    if n > 1:
        own.step += (fabs(value - own.value) - own.step) / min(n - 1, EDGE_VALUES)
    if n >= CLEAR_VALUES and own.room >= CLEAR_STEPS * own.step:
        own.is_clear = True
    stay = own.stay if not own.is_clear or own.stay < EDGE_VALUES else 0
    if not run.is_on or n < max(FLUTTERS * stay, CLEAR_VALUES if own.is_clear else EDGE_VALUES):
        return False
    run.is_on, own.watched_since = False, NAN
    memset(own.paces, 0, sizeof(own.paces))  # that it fell back from there makes no climb routine
    memset(own.turns, 0, sizeof(own.turns))
    return True


cdef bint follow_forecast(Watch* own, double row, double time, double horizon) noexcept:
    """Returns whether a forecast has just begun or ended."""
    cdef Streak* run = &own.forecast
    cdef Py_ssize_t i, way
    cdef double side, limit, value, left, period, held, rest
    cdef Climb* pace
    cdef Climb* daily
    cdef bint may_page, is_coming = False, was_on = run.is_on != 0
    if not own.watched_since <= time:
        own.watched_since = time
    cdef bint has_seen_cycle = time - own.watched_since >= FIRST_CYCLE * min(horizon, <double>DAY)
    for way in range(2):
        side = 2 * way - 1
        limit, value = own.high if way else -own.low, side * own.value
        daily = &own.paces[way][<int>DAILY]
        period = max(<double>WEEK, 1.5 * own.turns[way].cycle)  # so a routine outlasts its cycle
        for i in range(<int>PACES if isfinite(limit) else 0):
            pace = &own.paces[way][i]
            take(pace, block_length(i), value, time, limit, period)
            # The low of a block that is a sixteenth as long.
            held = own.paces[way][i + 2].lows[<int>LAST] if i < SLOW_PACES else -INFINITY
            left = time_left(pace, value, held, time, limit)
            if not horizon or left > horizon + pace.lead:
                continue
            if i > DAILY and is_daily_swing(pace, daily, value, time):
                continue
            is_coming, may_page = True, has_seen_cycle or left <= LAST_WARNING
            if may_page and value < limit and not own.breach.is_on and go_wrong(run, row, time):
                own.side, own.arrival, own.midway = side, time + left, (value + limit) / 2
                own.fallen = fallen_level(pace)
                own.peak, rest = value, LONGEST_REST if daily.slope else 0
                own.deadline = own.arrival + max(left, block_length(i), rest)
    if run.is_on:
        value = own.side * own.value
        own.peak = max(own.peak, value)
        if value < own.fallen or (time > own.deadline and value < own.midway and not is_coming):
            go_right(run, time)
        else:
            go_wrong(run, row, time)
        run.is_on = run.n_right < CLEAR_VALUES and horizon > 0
    return was_on != (run.is_on != 0)


cdef void note_turn(Watch* own) noexcept:
    """A climb that paged has fallen back. A person may have seen to that, so it is forgotten.

    Two in a row that turn at one height are taken for a job's work, until another climb pages.
    """
    cdef Py_ssize_t way = own.side > 0
    cdef Turn* turn = &own.turns[way]
    cdef double room = (own.high if way else -own.low) - min(own.peak, turn.height)
    cdef double cycle = own.forecast.end_time - turn.time
    cdef bint is_alike = turn.is_known and fabs(own.peak - turn.height) <= room / 2
    if turn.cycle:
        turn.cycle = 0
    elif is_alike and 0 < cycle <= LONGEST_CYCLE:
        turn.cycle = cycle
    else:
        turn.is_known, turn.height = True, own.peak
    turn.time = own.forecast.end_time
    if not turn.cycle:
        memset(own.paces[way], 0, SLOW_PACES * sizeof(Climb))


cdef inline Watch* watch_of(Limits limits, name) except NULL:
    return <Watch*>limits.cells.at + <Py_ssize_t>limits.names.index(name)


@cython.final
cdef class Limits:
    """To a stream's incidents, it is what finds faults of the kinds `limit` and `forecast`."""

    def __cinit__(self):
        self.names, self.cells, self.columns = [], Floats(), Floats()

    @property
    def size(self):
        return WATCH * len(self.names)

    def set(self, dict bounds not None):
        """A limit that moves or goes ends its faults. A reading keeps its past all the same."""
        cdef Watch* own
        self.row_names = None
        for name in dict.fromkeys([*self.names, *bounds]):
            if name not in self.names:
                self.names.append(name)
                self.cells.resize(self.size)
                watch_of(self, name).watched_since = NAN
            own = watch_of(self, name)
            low, high = bounds.get(name, (-INFINITY, INFINITY))
            if (low, high) != (own.low, own.high):
                own.low, own.high, own.forecast.is_on, own.stay, own.room = low, high, False, 0, 0
                own.breach.is_on = own.breach.is_on and not low <= own.value <= high

    cdef int step(
        self, tuple names, const double* values, double row, double time, list findings
    ) except -1:
        cdef Py_ssize_t slot, column
        cdef Watch* own
        if names is not self.row_names:
            self.row_names = names
            self.columns.assign([names.index(one) if one in names else -1 for one in self.names])
        for slot in range(self.columns.size):
            own, column = <Watch*>self.cells.at + slot, <Py_ssize_t>self.columns.at[slot]
            if column < 0 or not isfinite(values[column]):
                continue
            if follow_breach(own, values[column], row, time):
                findings.append(("limit", self.names[slot], own.breach.is_on != 0))
            own.value = values[column]
            if isfinite(time) and follow_forecast(own, row, time, self.horizon):
                findings.append(("forecast", self.names[slot], own.forecast.is_on != 0))
        return 0

    def cause(self, kind, name):
        """The reading's latest value, and its limits: for a forecast, the one that it nears."""
        cdef Watch* own = watch_of(self, name)
        cdef double side = own.side * (kind == "forecast")
        return Cause(name, own.value, NAN if side > 0 else own.low, NAN if side < 0 else own.high)

    def fault(self, kind, name):
        """It has no size, so that no mute or routine can ever cover it."""
        cdef Watch* own = watch_of(self, name)
        cdef Streak* run = &own.breach if kind == "limit" else &own.forecast
        first, end = int(run.first_row), int(run.end_row)
        return Fault(
            Mark(first, run.first_time), Mark(end, run.end_time), first, end - first, None,
            is_over=not run.is_on, is_critical=kind == "limit", n_right=int(run.n_right),
            arrival=NAN if kind == "limit" else own.arrival,
        )

    def release(self, kind, name, lesson):
        """A forecast that ends because the reading has only stalled teaches nothing."""
        cdef Watch* own = watch_of(self, name)
        if kind == "forecast" and lesson == "fault" and own.forecast.n_right:
            if own.side * own.value < own.fallen:
                note_turn(own)

    def accept(self, kind, name):
        """Nothing is learned, so the next row that is wrong begins another fault."""
        cdef Watch* own = watch_of(self, name)
        (&own.breach if kind == "limit" else &own.forecast).is_on = False
