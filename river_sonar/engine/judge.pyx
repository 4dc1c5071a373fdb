"""Judges a row: baselines, features, score. It finds faults, and leaves incidents to its caller."""

cimport cython
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.math cimport INFINITY, NAN, atanh, isnan, log

from .baseline.bits cimport clip, octaves, power_of_two
from .departure cimport Departure
from .sonar.model cimport SCORE_SCALE
from .score.category cimport Category
from .score.features cimport LASTING, STRANGE
from .score.plain cimport mark_plain
from .score.reading cimport FAR
from .scorer cimport Learner, shares
from .upcoming cimport fetch_some

from .readings import digest

cdef double STILL_WRONG = -1.0  # the evidence that keeps a reading held inside its range
cdef double STILL_STRANGE = 0.7  # of SONARC's rank, the least for a held row well out of range
cdef double UNTIED = 3.0  # a tie this strange, which is 8 usual misses, pages
cdef long long UNTIED_ROWS = 8  # once it has lasted this long
cdef double ACCOMPLICE = 0.25  # of the worst reading's blame, for another to be named beside it
cdef double NEW_VALUE = 12.0  # what a category's new value adds to the row's rank


cdef inline double sonarc_rank(double strangeness) noexcept:
    return 2 * octaves(1 + max(strangeness, 0.0))


cdef inline double as_score(double rank) noexcept:
    """From 0 to 1, in single precision so that the scores that set the threshold store small."""
    return <float>(rank / (rank + 4))


@cython.final
cdef class Judge:
    def __init__(self, Learner learner not None, Network network not None, logs):
        self.columns, self.sonarc, self.network = learner.columns, learner.model, network
        self.features, self.pairs, self.logs = Features(), Pairs(), frozenset(logs)
        self.readings, self.least_change, self.direction = [], {}, {}
        self.holds = Holds(self.columns, self.sonarc, self.pairs, self.readings)
        self.values, self.whole, self.free, self.blame = Floats(), Floats(), Floats(), Floats()
        self.add_readings()

    cdef int look(self, const Moment* now) except -1:
        """Weigh the row that the columns and categories have read. Nothing learned changes."""
        cdef Category category
        cdef double rank = 0.0
        self.now, self.evidence, self.strangeness, self.ordered = now[0], -INFINITY, 0.0, 0.0
        self.whole_joint = self.free_joint = self.untied = 0.0
        self.features.begin_row()
        if self._look_at_readings():
            self.sonarc.look(self.whole.at)
            self.strangeness = self.sonarc.strangeness
            fetch_some(&self.upcoming)
            self.untied = self._untied(self.whole)
            self.whole_joint = self.strangeness + self.untied
            fetch_some(&self.upcoming)
            rank = self._rank_row()
            fetch_some(&self.upcoming)
            self._weigh_page()
            fetch_some(&self.upcoming)
        self.has_labels = False
        for category in self.holds.categories:
            self.has_labels |= category.value is not None
            rank += max(category.surprise, NEW_VALUE * category.is_new)
        self.score = as_score(rank)
        return 0

    cdef bint _look_at_readings(self) except -1:
        """Returns whether any counts."""
        cdef double* cells = self.columns.cells.at
        cdef Py_ssize_t j
        cdef Reading reading
        cdef double shown
        cdef bint counts = False
        if self.columns.width != len(self.readings):  # the detector was taught by someone else
            self.add_readings()
        self.has_readings = self.is_plain = False
        cdef PyObject** items = PySequence_Fast_ITEMS(self.readings)  # saves counting references
        for j in range(self.columns.width):
            (<Reading>items[j]).expect(cells[j], &self.now)
            fetch_some(&self.upcoming)
        for j in range(self.columns.width):
            (<Reading>items[j]).place()
        for j in range(self.columns.width):
            (<Reading>items[j]).view()
            fetch_some(&self.upcoming)
        for j in range(self.columns.width):
            (<Reading>items[j]).stand()
            fetch_some(&self.upcoming)
        for j in range(self.columns.width):
            reading = <Reading>items[j]
            self.values.at[j], shown = cells[j], NAN
            fetch_some(&self.upcoming)
            if not isnan(cells[j]):
                self.has_readings = True
                if reading.is_judged or not reading.peaks.past.n_blocks:
                    counts, shown = True, reading.baseline.without_rhythm()
            if reading.is_judged:
                mark_plain(reading, self.pairs, j, cells)
                self.is_plain |= reading.is_plain and not reading.is_held
            self.whole.at[j], self.free.at[j] = shown, NAN if reading.is_held else shown
        return counts

    cdef double _untied(self, Floats shown) noexcept:
        return self.pairs.strangeness(self.values.at, shown.at)

    cdef double _rank_row(self) noexcept:
        """From 0 up. Where the order of the rows tells nothing, it is SONARC's alone."""
        cdef Features features = self.features
        cdef double fitted, rank = sonarc_rank(self.strangeness)
        features.sum_up(self.readings, True)
        if features.worst is None:
            return rank
        self.ordered = features.ordered() if len(self.readings) > 1 else 1.0
        features.complete_summary(self.whole_joint, self.holds.values_since_page())
        if self.row_features != NULL:
            self.row_features[0] = features.summary
        fitted = octaves(1 + power_of_two(clip(self.network.rank(&features.summary), 50)))
        if self.holds.departures and features.beyond > FAR / 2:
            fitted = max(fitted, STILL_STRANGE * rank)
        # The features are bounded, so this keeps the order of the wildest rows.
        return rank + self.ordered * (fitted - rank) + (
            log(features.beyond / 2) / 16 if features.beyond > 2 else 0.0
        )

    cdef int _weigh_page(self) except -1:
        """Of the readings that no incident holds."""
        cdef Features features = self.features
        self.free_joint = self.whole_joint
        if self.holds.departures:
            self.sonarc.look(self.free.at)
            self.untied = self._untied(self.free)
            self.free_joint = self.sonarc.strangeness + self.untied
            features.sum_up(self.readings, False)
        if self.untied > UNTIED:
            self._mark_untied(self.readings[self.pairs.first], self.readings[self.pairs.second])
            self.is_plain |= self.pairs.is_clean and self.n_untied >= UNTIED_ROWS
        if features.follow(self.free_joint):
            features.describe(self.free_joint, features.next.lasting)
            self.evidence = self._evidence_against(self.columns.position[features.worst.name])
            if self.page_features != NULL:
                self.page_features[0] = features.inputs
        return 0

    cdef double _evidence_against(self, Py_ssize_t column) noexcept:
        """Of the reading that the features have just described."""
        cdef Inputs* inputs = &self.features.inputs
        cdef (bint, float) ties = self.pairs.holding(column, self.values.at)
        inputs.is_tied, inputs.ties = ties[0], min(ties[1], <float>1)
        return self.network.evidence(inputs)

    cdef void _mark_untied(self, Reading one, Reading other) noexcept:
        """Of two readings that have parted, the one that has moved more since."""
        cdef long long n_rows = self.n_untied + 1, back = n_rows + UNTIED_ROWS
        if one.baseline.move_since(back) > other.baseline.move_since(back):
            one.n_untied = n_rows
        else:
            other.n_untied = n_rows

    cdef list take(self, bint learn):
        """Move on past the row looked at. Returns the fields that have just gone wrong, or None."""
        cdef list suspects = None
        self.has_news = self.has_restarted = False
        self.holds.note(&self.now)
        self.n_untied = (self.n_untied + 1) * (self.untied > UNTIED)
        if self.is_plain or self.evidence > self.bar:
            suspects = self._hold_suspects()
        self.features.take(learn, self.whole_joint, self.readings)
        if suspects:
            self.features.calm_down()
        if self.holds.departures:
            self._follow_departures()
        self._learn_readings(learn)
        return self._learn_categories(learn, suspects) if self.holds.categories else suspects

    cdef double lift(self) noexcept:
        """How far SONARC has just moved the scores, as `Calibration.lift` counts it."""
        cdef double moved = self.strangeness + SCORE_SCALE * self.sonarc.lift
        return (1 - self.ordered) * (
            atanh(as_score(sonarc_rank(moved))) - atanh(as_score(sonarc_rank(self.strangeness)))
        )

    cdef list _hold_suspects(self):
        """Hold the readings that are to blame for a page, and name them, the worst first."""
        cdef Reading reading
        cdef Py_ssize_t j
        cdef list suspects = []
        cdef bint is_joint = len(self.readings) > 1 and (
            self.untied > 0
            or self.features.over_record(STRANGE, self.free_joint) > 0
            or self.features.over_record(LASTING, self.features.next.lasting) > 0
        )
        self.assign_blame()
        ranked = sorted([
            (not reading.is_plain, -self.blame.at[j], j) for j, reading in enumerate(self.readings)
            if reading.is_judged and not reading.is_held
        ])
        for place, (_, blame, j) in enumerate(ranked):
            reading = self.readings[j]
            if place and not reading.is_plain:
                if reading.beyond <= 0 or -blame < ACCOMPLICE * -ranked[0][1]:
                    continue
            if reading.goes_back(&self.now):
                self.features.calm_down()
                if not place and not self.is_plain:
                    break
                continue
            self.holds.hold(reading, &self.now, is_joint and reading.beyond <= 0)
            if self.holds_out:
                reading.peaks.set_aside()
            self.free.at[j] = NAN
            suspects.append(reading.name)
        return suspects

    cdef int _follow_departures(self) except -1:
        """Inside its range, a reading can be wrong only while the fitted score still says so."""
        cdef Features features = self.features
        cdef Departure departure
        cdef double evidence
        cdef bint is_suspect, is_untied = self.whole_joint - self.strangeness > UNTIED / 2
        cdef bint is_out_of_step = features.over_record(LASTING, features.state.lately) > 0
        for departure in self.holds.departures.values():
            is_suspect = False
            if departure.reading.is_judged and departure.stands_out(is_out_of_step):
                features.describe_alone(departure.reading, self.whole_joint)
                evidence = self._evidence_against(departure.column)
                is_suspect = evidence > min(self.bar, 0.0) + STILL_WRONG
            is_suspect |= is_untied and departure.extent.is_joint
            self.has_news |= departure.follow(&self.now, is_suspect)
        self.holds.rows.append(self.whole.at)
        return 0

    cdef int _learn_readings(self, bint learn) except -1:
        cdef double* shown = (self.free if self.holds_out else self.whole).at
        cdef Py_ssize_t j
        cdef Reading reading
        cdef long long wrong_for
        cdef bint has_shown = False
        for j in range(len(self.readings)):
            reading, wrong_for = <Reading>self.readings[j], 0
            if isnan(reading.value):
                continue
            if reading.is_held and self.holds_out:
                wrong_for = (<Departure>self.holds.departures[reading.name]).extent.n_values
            if reading.take(&self.now, learn, wrong_for):
                self.sonarc.forget(j)
                self.pairs.forget(j)
                shown[j] = NAN
            has_shown |= not isnan(shown[j])
            fetch_some(&self.upcoming)
        if learn and has_shown:
            if not 0 < self.n_untied <= UNTIED_ROWS:  # it may be about to page
                self.pairs.learn(self.values.at, shown, self.now.row)
            # While a reading is held, nothing has become normal that a person would call so.
            self.has_restarted = self.sonarc.learn(shown) and not self.holds.departures
        return 0

    cdef list _learn_categories(self, bint learn, list suspects):
        """Returns the suspects, with the categories that have a new value first."""
        cdef Category category
        cdef bint is_first_sight
        for category in self.holds.categories:
            is_first_sight = False
            if category.is_new or category.held is not None:
                if category.held is None:
                    suspects = [category.name] + (suspects or [])
                is_first_sight = category.follow(&self.now)
                self.has_news |= is_first_sight
            if learn:
                category.learn(is_first_sight or not self.holds_out)
        return suspects

    cdef int assign_blame(self) except -1:
        """Each reading's own rank, and its part in SONARC's score as far as that stands out."""
        cdef Py_ssize_t j
        cdef Reading reading
        cdef Floats parts = self.sonarc.blame(self.whole.at)
        cdef double most = 0.0
        cdef double joint = 2**clip(self.features.over_record(STRANGE, self.strangeness), 4)
        for j in range(parts.size):
            most = max(most, parts.at[j])
        for j, reading in enumerate(self.readings):
            self.blame.at[j] = 0.0
            if not isnan(self.whole.at[j]):
                self.blame.at[j] = 1e-9 + (joint * parts.at[j] / most if most else 0.0)
            if reading.is_judged:
                self.blame.at[j] += 2**reading.rank * (1 + max(0.0, min(reading.beyond, 1e6)))
            if reading.n_untied:
                self.blame.at[j] += 2**self.untied
        return 0

    cdef dict explanation(self):
        """After `assign_blame`."""
        cdef Category category
        cdef Py_ssize_t j
        cdef dict blame = {}
        for j, name in enumerate(self.names):
            if not isnan(self.values.at[j]):
                blame[name] = self.blame.at[j]
        for category in self.holds.categories:
            if category.value is not None:
                blame[category.name] = 2**(category.surprise + NEW_VALUE * category.is_new) - 1
        return shares(blame)

    cdef int admit(self) except -1:
        """Give a place to the new readings of the row that the columns have read."""
        digests = {name: digest(name) for name in self.columns.new}
        self.sonarc.widen([digests[name] for name in self.columns.add_new()])
        return self.add_readings()

    cpdef int add_readings(self) except -1:
        cdef Floats row
        for name in self.columns.names[len(self.readings) :]:
            self.readings.append(Reading(name, name in self.logs))
        self.names = tuple(self.columns.names)
        for row in (self.values, self.whole, self.free, self.blame):
            row.resize(len(self.readings))
        self.holds.rows.widen(len(self.readings))
        self.pairs.widen(len(self.readings))
        return self.set_limits(self.least_change, self.direction)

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
            if self.holds.category(name) is None:
                self.holds.categories.append(Category(name))
        return 0
