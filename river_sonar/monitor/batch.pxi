"""A batch's rows, and what is found of them. Several monitors may fill in their own rows."""

cdef Py_ssize_t MOST_CAUSES = 3, CAUSE_CELLS = sizeof(RawCause) // sizeof(double)
cdef double LEAST_CAUSE = 1 / 3.0  # of the first one's blame


@cython.final
cdef class MonitorBatch:
    def __init__(self, names, readings, learn, times, dict labels not None, bint expected, planned):
        """`times` has epoch seconds and the wall clock's as two rows, or is None."""
        self.readings = np.ascontiguousarray(readings, np.float64)
        self.source, self.names = InputRows(names, self.readings), tuple(names)
        source, self.size, self.has_times = self.source, self.source.size, times is not None
        self.cells = self.readings if self.names else np.empty((self.size, 1))
        self.times, self.walls = np.full((2, self.size), NAN) if times is None else times
        if {len(column) for column in (learn, self.times, *labels.values())} != {self.size}:
            raise ValueError(f"each category needs a value for each of {self.size:,} rows")
        self.learn, self.labels = np.array(learn, np.uint8), labels
        self.has_planned = planned is not None
        self.planned = np.array(planned, np.uint8) if self.has_planned else np.zeros(self.size, "B")
        self.rows, self.digests = np.zeros(self.size, np.int64), np.zeros(self.size, np.uint64)
        self.verdicts, self.causes, self.events = Verdicts(self.size), {}, []
        self.far_readings, self.untold = {}, Floats()
        if expected:
            ends = np.full((len(source.names), source.size, 2), NAN)
            self.ends, self.expected = ends, dict(zip(source.names, ends))
            self.places = {name: j for j, name in enumerate(source.names)}

    def number_rows(self, rows):
        """Have a lone monitor report each row by one of these numbers."""
        np.copyto(np.asarray(self.rows), rows)
        self.is_numbered = True

    def keep_features(self):
        """For the fit: arrays that will hold each row's inputs, summary and evidence."""
        features = np.zeros((self.size, sizeof(Inputs) // sizeof(float)), np.float32)
        summaries = np.full((self.size, sizeof(Summary) // sizeof(float)), NAN, np.float32)
        evidence = np.zeros(self.size)
        self.features, self.summaries, self.evidence = features, summaries, evidence
        self.is_for_fit = True
        return features, summaries, evidence

    cdef bint check_health(self, Health health, Py_ssize_t position) except -1 nogil:
        """Returns whether the stream's tracker must look at the row."""
        self.rows[position] = health.n_rows + health.row_offset
        health.flag = self.planned[position]
        cdef bint is_found = health.step(self.names, &self.cells[position, 0], self.times[position])
        self.digests[position], self.planned[position] = health.digest, health.is_planned
        return is_found

    cdef int add_events(self, Py_ssize_t position, list events) except -1:
        for event in events:
            self.events.append((position, event))
        return 0

    cdef int note(self, Py_ssize_t position, Judge judge, Policy policy) except -1 nogil:
        """Keep what was found of the row that has been looked at."""
        if self.verdicts.note(position, judge.score, policy):
            self._keep_reasons(position, judge)
        if self.expected is not None:
            self._note_ranges(position, judge)
        if self.is_for_fit:
            self.evidence[position] = INFINITY if judge.is_plain else judge.evidence
        return 0

    cdef int _keep_reasons(self, Py_ssize_t position, Judge judge) except -1 nogil:
        """In `untold`: its position and width, then the readings' blames, then their causes."""
        cdef Py_ssize_t j, start = self.untold.size, width = judge.blame.size
        cdef double most = 0.0
        judge.assign_blame()
        self.untold.resize(start + 2 + width * (1 + CAUSE_CELLS))
        self.untold.at[start], self.untold.at[start + 1] = position, width
        cdef double* blame = self.untold.at + start + 2
        for j in range(width):
            blame[j], most = judge.blame.at[j], fmax(most, judge.blame.at[j])
        for j in range(width):
            if blame[j] >= most * LEAST_CAUSE / 2:
                (<RawCause*>(blame + width))[j] = raw_cause_of(
                    <Reading>item_of(judge.readings, j), width > 1
                )
        return 0

    cdef int tell_reasons(self, Judge judge) except -1:
        """Before the judge's categories read another row."""
        cdef Py_ssize_t width, start = 0
        cdef const double* blame
        cdef const RawCause* found
        while start < self.untold.size:
            position, blame = <Py_ssize_t>self.untold.at[start], self.untold.at + start + 2
            width = <Py_ssize_t>self.untold.at[start + 1]
            start += 2 + width * (1 + CAUSE_CELLS)
            shares, causes = judge.explanation(blame, width), []
            names = list(shares)[:MOST_CAUSES]
            for name in names:
                if shares[name] < shares[names[0]] * LEAST_CAUSE:
                    break
                if judge.holds.category(name) is not None:
                    causes.append(judge.holds.cause(None, name))
                else:
                    found = <const RawCause*>(blame + width) + <int>judge.columns.position[name]
                    causes.append(as_cause(name, found[0]))
            self.causes[position] = tuple(causes)
            ranges = {name: (low, high) for name, _, low, high, note in causes if not note}
            self.verdicts.note_reasons(position, shares, ranges)
        return self.untold.resize(0)

    cdef int _note_ranges(self, Py_ssize_t position, Judge judge) except -1 nogil:
        cdef Py_ssize_t j, place
        cdef (double, double) ends
        if judge.names is not self.placed_names:
            self._place(judge.names)
        for j in range(self.placed.size):
            if not isnan(judge.values.at[j]):
                place, ends = <Py_ssize_t>self.placed.at[j], (
                    (<Reading>item_of(judge.readings, j)).expected_range()
                )
                self.ends[place, position, 0], self.ends[place, position, 1] = ends[0], ends[1]
        return 0

    cdef int _place(self, tuple names) except -1 with gil:
        self.placed_names, self.placed = names, Floats(len(names))
        for j, name in enumerate(names):
            self.placed.at[j] = self.places.get(name, -1)
        return 0
