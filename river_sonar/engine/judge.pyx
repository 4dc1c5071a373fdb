"""Judges a row: baselines, features, score. It finds faults, and leaves incidents to its caller."""

cimport cython
from libc.math cimport INFINITY, NAN, exp, fabs, isnan, log, log1p, sqrt
from libc.string cimport memcpy

from .baseline.baseline cimport Baseline
from .baseline.peaks cimport RECORD, VIEWS
from .departure cimport begin_departure, restore_departure
from .dev cimport K
from .model cimport RECENT_ROWS
from .score.category cimport Category, restore_category
from .score.features cimport LASTING, STRANGE
from .score.views cimport *
from .baseline.bits cimport octaves, power_of_two
from .scorer cimport Learner, shares

from .faults import Cause, Fault, Mark, Size
from .readings import digest

cdef Py_ssize_t MOST_CAUSES = 3

UP, DOWN = "higher than usual", "lower than usual"
NOTES = (
    (DOWN, UP),
    ("a sudden fall", "a sudden rise"),
    ("a sudden fall", "a sudden rise"),
    ("lower than it has lately been", "higher than it has lately been"),
    ("lower than usual for a while", "higher than usual for a while"),
    ("lower than usual for a while", "higher than usual for a while"),
    ("lower than usual for a while", "higher than usual for a while"),
    ("smoother than usual", "rougher than usual"),
    ("smoother than usual", "rougher than usual"),
    ("low for longer than usual", "high for longer than usual"),
    ("", "its lows are higher than usual"),
    ("its highs are lower than usual", ""),
    ("", "unchanged for longer than usual"),
    (DOWN, UP),
)


@cython.final
cdef class Judge:
    def __init__(self, Learner learner not None, Network network not None, logs):
        self.columns, self.sonarc, self.network = learner.columns, learner.model, network
        self.features, self.logs = Features(), frozenset(logs)
        self.readings, self.categories, self.least_change, self.direction = [], [], {}, {}
        self.departures, self.held_rows = {}, Rows(RECENT_ROWS)
        self.values, self.whole, self.free, self.blame = Floats(), Floats(), Floats(), Floats()
        self.times = Floats(TIMES_KEPT, NAN)
        self.add_readings()

    cdef int admit(self) except -1:
        """Give a place to the new readings of the row that the columns have read."""
        digests = {name: digest(name) for name in self.columns.new}
        self.sonarc.widen([digests[name] for name in self.columns.add_new()])
        return self.add_readings()

    cdef int add_readings(self) except -1:
        cdef Floats row
        for name in self.columns.names[len(self.readings) :]:
            self.readings.append(Reading(name, name in self.logs))
        self.names = tuple(self.columns.names)
        for row in (self.values, self.whole, self.free, self.blame):
            row.resize(len(self.readings))
        self.held_rows.widen(len(self.readings))
        return self.set_limits(self.least_change, self.direction)

    cdef int look(self, const Moment* now) except -1:
        """Weigh the row that the columns and categories have read. Nothing learned changes."""
        cdef double* cells = self.columns.cells.at
        cdef Py_ssize_t j, width = self.columns.width
        cdef Features features = self.features
        cdef Reading reading
        cdef Baseline baseline
        cdef Category category
        cdef double calm, beyond = -1, score = 0.0, order, strangeness
        cdef bint has_held = len(self.departures) > 0, has_counted = False
        if width != len(self.readings):  # the detector was taught by someone else
            self.add_readings()
        self.now = now[0]
        self.has_readings = self.is_plain = self.is_outside = False
        for j in range(width):
            reading = <Reading>self.readings[j]
            baseline = reading.baseline
            reading.look(cells[j], now)
            self.values.at[j], calm = cells[j], NAN
            if not isnan(cells[j]):
                self.has_readings = True
                if reading.is_judged or not reading.peaks.past.n_blocks:
                    has_counted = True
                    calm = baseline.value - baseline.state.moved
                    if K[7] == 0:
                        calm -= baseline.rhythm.offset
                    elif K[7] == 2:
                        calm = baseline.deviation
                    calm *= baseline.unit
            if reading.is_judged:
                beyond = max(beyond, reading.beyond)
                if reading.is_held:
                    self.is_outside |= reading.beyond > 0
                else:
                    self.is_plain |= is_plain(reading) and not K[40]
            self.whole.at[j], self.free.at[j] = calm, NAN if reading.is_held else calm

        features.next, features.worst = features.state, None
        self.evidence, self.strangeness, self.share = -INFINITY, 0.0, 0.0
        if has_counted:
            self.sonarc.look(self.whole.at)
            self.strangeness = strangeness = self.sonarc.strangeness
            if has_held:
                self.sonarc.look(self.free.at)
                strangeness = self.sonarc.strangeness
            score = 2 * octaves(1 + self.strangeness)
            features.sum_up(self.readings, True)
            if features.worst is not None:
                order = features.state.order - 3.5 / sqrt(features.state.n_ordered + 1)
                self.share = 1.0 if features.worst.baseline.rhythm.swing else max(0.0, min(1.0, 60 * order))
                features.summary.strangeness = octaves(1 + self.strangeness)
                features.summary.lasting = octaves(1 + follow(self.lasting, self.strangeness, 12))
                features.summary.longer = octaves(1 + follow(self.longer, self.strangeness, 4 + K[43]))
                calm = self.network.rank(&features.summary)
                if self.row_features != NULL:
                    self.row_features[0] = features.summary
                score += self.share * (octaves(1 + power_of_two(max(-20.0, min(calm, 50.0)))) - score)
                if beyond > 2:
                    score += log(beyond / 2) / 16
            if has_held:
                features.sum_up(self.readings, False)
            if features.follow(strangeness):
                features.describe(strangeness)
                self.evidence = self.network.evidence(&features.inputs)
                if self.page_features != NULL:
                    self.page_features[0] = features.inputs
        self.has_labels = False
        for category in self.categories:
            self.has_labels |= category.value is not None
            score += max(category.surprise, 6.0 * category.is_new)
        self.score = score / (score + 4)
        return 0

    cdef int assign_blame(self) except -1:
        """Each reading's own rank, and its part in SONARC's score as far as that stands out."""
        cdef Py_ssize_t j
        cdef Reading reading
        cdef Floats parts = self.sonarc.blame(self.whole.at)
        cdef double most = 0.0
        cdef double joint = max(-4.0, min(4.0, self.features.over_record(STRANGE, self.strangeness)))
        for j in range(parts.size):
            most = max(most, parts.at[j])
        for j, reading in enumerate(self.readings):
            self.blame.at[j] = 0.0 if isnan(self.whole.at[j]) else 1e-9
            if most and not isnan(self.whole.at[j]):
                self.blame.at[j] += 2**(joint + K[8]) * parts.at[j] / most
            if reading.is_judged:
                self.blame.at[j] += 2**reading.rank * (1 + max(0.0, min(reading.beyond, 1e6)))
        return 0

    cdef dict explanation(self):
        cdef Category category
        cdef Py_ssize_t j
        blame = {
            name: self.blame.at[j] for j, name in enumerate(self.names) if not isnan(self.values.at[j])
        }
        for category in self.categories:
            if category.value is not None:
                blame[category.name] = 2**(category.surprise + 6 * category.is_new) - 1
        return shares(blame)

    cdef list most_blamed(self, bint with_held):
        ranked = list(self.explanation().items())[:MOST_CAUSES]
        return [name for name, share in ranked if share >= ranked[0][1] / 3]

    cdef list take(self, bint learn):
        """Move on past the row looked at. Returns the fields that have just gone wrong, or None."""
        cdef Py_ssize_t j
        cdef Reading reading
        cdef Departure departure
        cdef Category category
        cdef long long wrong_for
        cdef bint is_out_of_step
        cdef list suspects = None
        self.has_news = self.has_restarted = False
        self.times.at[self.now.row % TIMES_KEPT] = self.now.time
        self.lasting = follow(self.lasting, self.strangeness, 12)
        self.longer = follow(self.longer, self.strangeness, 4 + K[43])
        if not K[40] and (self.is_plain or self.evidence > self.bar):
            suspects = self._suspects()
        if self.departures:
            is_out_of_step = self.features.over_record(LASTING, self.lasting) > K[9]
            for departure in self.departures.values():
                self.has_news |= departure.follow(&self.now, is_out_of_step)
            self.held_rows.append(self.whole.at)

        for j in range(len(self.readings)):
            reading, wrong_for = <Reading>self.readings[j], 0
            if isnan(reading.value):
                continue
            if reading.is_held and self.holds_out:
                wrong_for = (<Departure>self.departures[reading.name]).extent.n_values
            if reading.take(&self.now, learn, wrong_for):
                self.sonarc.forget(j)
                self.free.at[j] = self.whole.at[j] = NAN
        for category in self.categories:
            is_first_sight = False
            if category.is_new or category.held is not None:
                if category.held is None:
                    suspects = [category.name] + (suspects or [])
                is_first_sight = category.follow(&self.now)
                self.has_news |= is_first_sight
            if learn:
                category.learn(is_first_sight or not self.holds_out)

        self.features.take(learn)
        if suspects:
            self.features.calm_down()
        if K[44] and self.holds_out and self.departures and min([(<Departure>one).extent.n_values for one in self.departures.values()]) < K[44]:
            pass
        elif learn and self.has_readings:
            for j in range(len(self.readings)):
                if not isnan((self.free if self.holds_out else self.whole).at[j]):
                    self.has_restarted = self.sonarc.learn((self.free if self.holds_out else self.whole).at)
                    break
        return suspects

    cdef list _suspects(self):
        """Hold the readings that are to blame for a page, and name them, the worst first."""
        cdef Reading reading
        cdef Py_ssize_t j
        cdef list suspects = []
        self.assign_blame()
        ranked = sorted([
            (not is_plain(reading), -self.blame.at[j], j) for j, reading in enumerate(self.readings)
            if reading.is_judged and not reading.is_held
        ])
        cdef double joint = max(self.features.inputs.joint[0].over_record, self.features.inputs.joint[1].over_record)
        for place, (_, blame, j) in enumerate(ranked):
            reading = self.readings[j]
            if place and not is_plain(reading) and not (blame < ranked[0][1] * 0.25 and reading.beyond > 0.15 + K[10]):
                continue
            if self._goes_back(reading):
                self.features.calm_down()
                if not place and not self.is_plain:
                    break
                continue
            self._hold(reading, joint > 0 and reading.beyond <= 0 and len(self.readings) > 1)
            self.free.at[j] = NAN
            suspects.append(reading.name)
        return suspects

    cdef bint _goes_back(self, Reading reading) except -1:
        """One return to where it was before a change was accepted is no news."""
        cdef Baseline baseline = reading.baseline
        cdef double former = reading.former, lately = reading.next.means[<int>MEAN_8] * baseline.widening
        cdef double near = max(baseline.state.below, baseline.state.above) * baseline.widening
        if baseline.state.n_values >= reading.former_until:
            return False
        if not (fabs(baseline.error - former) < min(near, fabs(baseline.error)) or (reading.beyond <= 0 and fabs(lately - former) < min(near, fabs(lately)))):
            return False
        baseline.move(former, 1.0, baseline.state.age)
        baseline.state.moved += former
        reading.settle()
        reading.former = -former
        reading.former_until = 0 if reading.former_until - baseline.state.n_values < 30 else baseline.state.n_values + 30
        reading.look(reading.value, &self.now)
        return True

    cdef int _hold(self, Reading reading, bint is_joint) except -1:
        cdef Baseline baseline = reading.baseline
        cdef Py_ssize_t v, lead = leading_view(reading)
        cdef long long first_row
        cdef double back = 1
        for v in range(<int>SCORED):
            if v == lead or reading.over_record[v] > 0:
                back = max(back, reading.next.runs[v])
        if reading.beyond > 0 and reading.next.runs[<int>VALUE] <= 1 and reading.over_record[<int>JUMP] > 0:
            back = 1
        first_row = self.now.row - <long long>((back - 1) * baseline.rhythm._rows_apart() + 0.5)
        if is_drifting(reading) and reading.beyond <= 0:
            lead = SLOW
            first_row = self.now.row - baseline.values_drifting()
            reading.take_back_drift()
            reading.look(reading.value, &self.now)
        first_row = max(0, first_row)
        cdef Departure departure = begin_departure(reading, &self.now, lead, is_joint, first_row, self._time_of(first_row))
        if reading.beyond > 0:
            lead = VALUE
        departure.way = ("smooth", "rough")[reading.views[lead] > 0] if lead in (ROUGH, QUICK_ROUGH) else ("down", "up")[reading.views[lead] > 0]
        self.departures[reading.name], reading.is_held = departure, True
        if self.holds_out:
            reading.peaks.set_aside()
        return 0

    cdef double _time_of(self, long long row) noexcept:
        """For an old row it is worked out from the spacing."""
        cdef long long kept = max(row, self.now.row - TIMES_KEPT + 1)
        cdef double time = self.times.at[kept % TIMES_KEPT]
        return time if kept == row else time - (kept - row) * (self.now.time - time) / (TIMES_KEPT - 1)

    cdef object cause_of(self, Reading reading):
        cdef double low, high
        cdef Py_ssize_t lead
        if isnan(reading.value) or not reading.peaks.past.n_blocks:
            return Cause(reading.name, reading.value, NAN, NAN, "an unusual course")
        low, high = reading.baseline.range()
        if reading.value < low or reading.value > high:
            return Cause(reading.name, reading.value, low, high)
        lead = leading_view(reading)
        note = NOTES[lead][reading.views[lead] > 0]
        if reading.over_usual[lead] < 0.5 and len(self.readings) > 1:
            note = "out of step with the other readings"
        return Cause(reading.name, reading.value, low, high, note or "an unusual course")

    # What the incident state machine asks.

    def cause(self, kind, name):
        cdef Category category = find_category(self.categories, name)
        if category is not None:
            return category.cause()
        return self.cause_of(self.readings[self.columns.position[name]])

    def watches(self, name):
        cdef Category category = find_category(self.categories, name)
        return name in self.departures or (category is not None and category.held is not None)

    def fault(self, kind, name):
        if name not in self.departures:
            return find_category(self.categories, name).fault()
        cdef Departure departure = self.departures[name]
        cdef double unit = departure.reading.baseline.state.unit or 1.0
        return Fault(
            Mark(departure.extent.first_row, departure.extent.first_time),
            Mark(departure.extent.last_wrong_row + 1, departure.extent.right_time),
            departure.extent.first_row,
            departure.extent.last_wrong_row + 1 - departure.extent.first_row,
            Size(departure.way, unit * departure.extent.below, unit * departure.extent.above),
            departure.extent.is_over != 0,
            departure.extent.is_critical != 0,
            departure.extent.is_worse != 0,
            departure.extent.is_settled != 0,
        )

    def release(self, kind, name, str lesson):
        """The field is back. A fault that is remembered often enough becomes routine."""
        if name not in self.departures:
            find_category(self.categories, name).held = None
            return
        cdef Departure departure = self._let_go(name)
        cdef Reading reading = departure.reading
        if lesson == "routine" or (lesson == "fault" and departure.is_in_character()):
            reading.peaks.end_fault(VIEWS, VIEWS)
        else:
            reading.peaks.end_fault(<int>SCORED * (lesson == "fault"), <int>SCORED * (lesson == "fault" and (K[42] == 1 or (K[42] == 0 and reading.tail > 1.3))))
        reading.set_range()
        reading.settle()
        if not self.departures:
            self.held_rows.clear()

    def accept(self, kind, name):
        """What the field now does is normal. Returns what `undo` needs."""
        self.has_restarted = True
        if name not in self.departures:
            return find_category(self.categories, name).accept()
        cdef Departure departure = self._let_go(name)
        cdef Reading reading = departure.reading
        cdef Baseline baseline = reading.baseline
        cdef Py_ssize_t i, j = self.columns.position[name]
        cdef double moved = baseline.state.moved, stretch = departure.stretch()
        cdef long long n_blocks = reading.peaks.past.n_blocks, age = <long long>baseline.state.age
        reading.peaks.end_fault(SCORED, 0)
        reading.take_as_normal(departure.extent.n_values, stretch)
        moved = baseline.state.moved - moved
        reading.former, reading.former_until = -moved, baseline.state.n_values + min(age, 24_000)
        for i in range(self.held_rows.count):
            self.held_rows.row(i)[j] -= moved * baseline.state.unit
        if not self.departures:
            if departure.extent.n_values >= RECENT_ROWS and (departure.extent.is_joint or K[12]):
                for i in range(self.held_rows.count):
                    self.sonarc.learn(self.held_rows.row(i))
                self.sonarc.restart_warm(self.held_rows.count)
            self.held_rows.clear()
        return [moved, stretch, float(n_blocks)]

    def has_gone_back(self, name, list change):
        """Whether the field has left the level that this change took it to."""
        if find_category(self.categories, name) is not None:
            return True
        return (<Reading>self.readings[self.columns.position[name]]).former != -change[0]

    def undo(self, kind, name, list change):
        cdef Category category = find_category(self.categories, name)
        if category is not None:
            return category.undo(change)
        cdef Reading reading = self.readings[self.columns.position[name]]
        moved, stretch, n_blocks = change
        if not self.has_gone_back(name, change):
            reading.baseline.move(-moved, 1 / stretch, reading.baseline.state.n_values)
            reading.baseline.state.moved -= moved
            reading.former, reading.former_until = 0.0, 0
        reading.peaks.forget_since(int(n_blocks))
        reading.set_range()

    cdef Departure _let_go(self, name):
        cdef Departure departure = self.departures.pop(name)
        departure.reading.is_held = False
        return departure

    cdef int set_limits(self, dict least_change, dict direction) except -1:
        cdef Reading reading
        self.least_change, self.direction = least_change, direction
        for reading in self.readings:
            reading.least_change = least_change.get(reading.name, 0.0)
            reading.direction = {"up": 1, "down": -1, None: 0}[direction.get(reading.name)]
        return 0

    cdef int set_categories(self, names) except -1:
        """A field that is no longer named keeps what it knows, in case it is named again."""
        for name in names:
            if find_category(self.categories, name) is None:
                self.categories.append(Category(name))
        return 0

    cdef dict record(self):
        self.add_readings()
        return {
            "readings": [(<Reading>reading).record() for reading in self.readings],
            "departures": [
                (<Departure>departure).record() | {"column": self.columns.position[name]}
                for name, departure in self.departures.items()
            ],
            "categories": [(<Category>category).record() for category in self.categories],
            "features": self.features.record(),
            "held_rows": self.held_rows.record(),
            "lasting": self.lasting,
            "times": self.times.to_array(),
        }

    cdef int restore(self, fields) except -1:
        cdef Reading reading
        parts = fields.parts("readings")
        if len(parts) != len(self.readings):
            fields.refuse("readings", "a record for each of the detector's features")
        for reading, part in zip(self.readings, parts):
            reading.restore(part)
        for part in fields.parts("departures"):
            reading = self.readings[part.integer("column", 0, len(self.readings) - 1)]
            self.departures[reading.name], reading.is_held = restore_departure(reading, part), True
        self.categories = [restore_category(part) for part in fields.parts("categories")]
        self.held_rows.restore(fields, "held_rows")
        self.lasting = fields.number("lasting", 0)
        self.times.assign(fields.array("times", TIMES_KEPT, finite=False))
        return self.features.restore(fields.part("features"))


cdef inline double follow(double mean, double strangeness, double n_rows) noexcept:
    return min(mean + min(strangeness - mean, 3.0) / n_rows, 2 * strangeness + 2)


cdef inline bint is_drifting(Reading reading) noexcept:
    cdef Baseline baseline = reading.baseline
    cdef double drift = baseline.drift()
    cdef double noise = reading.peaks.sizes[0][<int>SLOW + VIEWS * (drift < 0)] + reading.peaks.past.least
    if drift * reading.direction < 0 or baseline.state.age < 1000:
        return False
    return fabs(drift) > (8 + K[13]) * (baseline.older.width + max(noise, 0.1 * baseline.state.spread))


cdef inline bint is_plain(Reading reading) noexcept:
    return reading.is_plain or is_drifting(reading)


cdef Py_ssize_t leading_view(Reading reading) noexcept:
    cdef Py_ssize_t v, lead = 0
    for v in range(<int>SCORED):
        if reading.over_record[v] > reading.over_record[lead]:
            lead = v
    return lead


cdef Category find_category(list categories, name):
    for category in categories:
        if (<Category>category).name == name:
            return category
    return None
