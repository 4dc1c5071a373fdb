"""All that judges a row: each field against its own past, then SONARC and the memory of states."""

cimport cython
from libc.math cimport fabs, isnan
from libc.string cimport memcpy

from .evidence cimport (
    LASTING,
    SONAR,
    STATE,
    WORST,
    new_evidence,
    squashed,
    strangeness_of,
    tempered,
)
from .reading cimport STATE_SIZE, Reading, new_reading
from .scorer cimport shares
from .witness cimport Witness

from .readings import digest

cdef double MOST_LIFT = 6.0
cdef double LEAST_BLAME = 1e-3  # for SONARC, so that there is a reason before the others are ready


@cython.final
cdef class Panel:
    cdef int admit(self) except -1:
        """Give a place to the new readings of the row that the columns have read."""
        digests = {name: digest(name) for name in self.columns.new}
        self.learner.model.widen([digests[name] for name in self.columns.add_new()])
        return self._add_readings()

    cdef int _add_readings(self) except -1:
        for name in self.columns.names[len(self.readings) :]:
            self.readings.append(new_reading(self.knobs, name, name in self.logs))
        self.names, self.witnesses = tuple(self.columns.names), self.readings + self.categories
        self.values.resize(len(self.readings))
        self.states.widen(STATE_SIZE * len(self.readings))
        return self.set_limits(self.least_change, self.direction)

    cdef int look(self, const Moment* now) except -1:
        """Weigh the row that the columns and categories have read. Nothing learned changes."""
        cdef double* cells = self.columns.cells.at
        cdef Py_ssize_t j, width = len(self.readings)
        cdef Reading reading
        cdef Category category
        cdef double score = 0.0, least
        if width != self.columns.width:  # the detector was taught by someone else
            self._add_readings()
            width = self.columns.width
        if width:
            memcpy(self.values.at, cells, width * sizeof(double))
        self.columns.n_observed = 0
        for j in range(width):
            reading = <Reading>self.readings[j]
            reading.look(cells[j], now)
            reading.write_state(&self.states.state[STATE_SIZE * j])
            cells[j] = reading.calmed
            self.columns.n_observed += not isnan(cells[j])
        self.has_readings, self.strength = self.columns.n_observed > 0, 0.0
        if self.has_readings:
            self.evidence.look(self.readings, self.states.look(), self.learner.score())
            self.strength, score = self.evidence.strength, self.evidence.score
            if self.strength > 1 and self.guard.policy.calibration.is_ready:
                # What is enough to page should alarm, even if SONARC alone sees little in it.
                least = strangeness_of(self.guard.policy.calibration.threshold)
                least = tempered(min(least, MOST_LIFT)) * (1.08 - 0.04 / self.strength)
                score = max(score, least * (1 - self.evidence.share))
        self.has_labels = False
        for category in self.categories:
            self.has_labels |= category.value is not None
            self.strength = max(self.strength, category.strength)
            score += category.blame
        self.score = squashed(score)
        return 0

    cdef int assign_blame(self) except -1:
        """Own evidence and SONARC's reasons, each as far as its view stands out."""
        cdef Py_ssize_t j
        cdef Reading reading
        if not self.has_readings:
            return 0
        cdef Floats parts = self.learner.model.blame(self.columns.cells.at)
        cdef double worst = self.evidence.views[<int>WORST], most = 0.0
        cdef double own = self.evidence.ratios[<int>WORST] + 0.3 * self.evidence.ratios[<int>STATE]
        cdef double joint = min(self.evidence.ratios[<int>SONAR], self.knobs.most_ratio)
        joint += LEAST_BLAME
        for j in range(parts.size):
            most = max(most, parts.at[j])
        for j, reading in enumerate(self.readings):
            if reading.is_heard:
                reading.blame = joint * parts.at[j] / most if most else 0.0
                if worst:
                    reading.blame += own * (reading.evidence / worst) ** 3
                    reading.blame += 4 * max(0.0, reading.strength)
                reading.is_out_of_step = len(self.readings) > 1 and joint > own
        return 0

    cdef dict explanation(self):
        cdef Witness witness
        return shares({
            witness.name: witness.blame for witness in self.witnesses if witness.is_heard
        })

    cdef bint take(self, const Moment* now, bint learn, bint may_hold, bint is_open) except -1:
        """Move on past the row looked at. Returns whether SONARC took up a new normal."""
        cdef Reading reading
        cdef Category category
        cdef bint has_returned = False, was_wrong
        for item in self.readings:
            reading = <Reading>item
            was_wrong = reading.is_wrong
            reading.take(now, learn, may_hold)
            has_returned |= was_wrong and not reading.is_wrong
        for category in self.categories:
            category.take(learn, may_hold)
        self.lift = 0.0
        if not self.has_readings:
            return False
        self.guard.step(learn, now.time, None, 0, None)
        cdef bint is_held = self.guard.policy.n_held > 0
        if learn and not is_held and self.learner.model.lift:
            self.lift = self.evidence.lifted_by(self.learner.model.lift)
        if learn and is_held and self._is_routine():
            is_held = False
            if not is_open:  # a mode that is always shorter than patience must not stay strange
                self.learner.learn()
        self.evidence.take(learn, self.knobs.incident_pace if is_open else 1.0, is_held)
        if has_returned:
            self.evidence.calm_down()
        if learn:
            self.states.learn()
        return learn and self.guard.drift_detected

    cdef bint is_lasting(self) noexcept:
        return self.has_readings and self.evidence.ratios[<int>LASTING] > self.knobs.lasting_release

    cdef bint has_wrong(self) noexcept:
        for witness in self.witnesses:
            if (<Witness>witness).is_wrong:
                return True
        return False

    cdef bint _is_routine(self) noexcept:
        """Whether a rhythm expected what SONARC finds strangest in the row."""
        cdef Floats z_scores = self.learner.model.space.z_scores
        cdef Py_ssize_t j, furthest = 0, width = min(z_scores.size, len(self.readings))
        if not width or self.evidence.ratios[<int>WORST] > 1:
            return False
        for j in range(width):
            if fabs(z_scores.at[j]) > fabs(z_scores.at[furthest]):
                furthest = j
        cdef Reading reading = self.readings[furthest]
        return (
            reading.is_weighed
            and reading.rhythm.is_followed
            and fabs(reading.rhythm.offset) > max(reading.tails[0], reading.tails[1])
        )

    cdef int take_as_normal(self) except -1:
        self.guard.accept()
        self.evidence.calm_down()
        return 0

    cdef int set_limits(self, dict least_change, dict direction) except -1:
        cdef Reading reading
        self.least_change, self.direction = least_change, direction
        for reading in self.readings:
            reading.least_change = least_change.get(reading.name, 0.0)
            reading.direction = {"up": 1, "down": -1, None: 0}[direction.get(reading.name)]
        return 0

    cdef int set_categories(self, names) except -1:
        """A field that is no longer named keeps what it knows, in case it is named again."""
        known = [(<Category>category).name for category in self.categories]
        self.categories += [Category(name) for name in names if name not in known]
        self.witnesses = self.readings + self.categories
        return 0

    cdef dict record(self):
        self._add_readings()
        return {
            "hold_out": self.guard.record(),
            "readings": [(<Reading>reading).record() for reading in self.readings],
            "category_names": [(<Category>category).name for category in self.categories],
            "category_values": [(<Category>category).record() for category in self.categories],
            "states": self.states.record(),
            "evidence": self.evidence.record(),
        }

    cdef int restore(self, fields) except -1:
        self.guard.restore(fields.part("hold_out"))
        self.categories = [Category(name) for name in fields.value("category_names", list)]
        self.witnesses = self.readings + self.categories
        readings, categories = fields.parts("readings"), fields.parts("category_values")
        if len(readings) != len(self.readings):
            fields.refuse("readings", "a record for each of the detector's features")
        if len(categories) != len(self.categories):
            fields.refuse("category_values", "a record for each name")
        for reading, part in zip(self.readings, readings):
            (<Reading>reading).restore(part)
        for category, part in zip(self.categories, categories):
            (<Category>category).restore(part)
        self.states.restore(fields.part("states"))
        return self.evidence.restore(fields.part("evidence"))


cdef Panel new_panel(const Knobs* knobs, Guard guard, logs):
    cdef Panel panel = Panel.__new__(Panel)
    panel.knobs, panel.logs = knobs, frozenset(logs)
    panel.guard, panel.learner = guard, guard.scorer
    panel.columns, panel.values = panel.learner.columns, Floats()
    panel.states, panel.evidence = States(), new_evidence(knobs)
    panel.readings, panel.categories, panel.least_change, panel.direction = [], [], {}, {}
    panel._add_readings()
    return panel
