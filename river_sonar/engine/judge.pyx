"""Judges a row: baselines, features, score. It finds faults, and leaves incidents to its caller."""

cimport cython
from libc.math cimport INFINITY, NAN, atanh, fabs, isnan, log

from .baseline.bits cimport clip, octaves, power_of_two
from .borrowed cimport item_of, length_of, size_of
from .held.departure cimport Departure
from .held.way_back cimport follow_back_while_held, follow_origin, goes_back
from .sonar.model cimport SCORE_SCALE
from .score.category cimport Category
from .score.features cimport LASTING, STRANGE
from .score.plain cimport is_restless, mark_plain
from .score.reading cimport FAR
from .score.shifts cimport is_shifting
from .score.slow cimport is_waking
from .score.turns cimport is_at_a_level
from .score.views cimport DWELL
from .scorer cimport Learner, shares
from .upcoming cimport fetch_some

from .readings import digest

cdef double STILL_WRONG = -1.0  # the evidence that keeps a reading held inside its range
cdef double STILL_STRANGE = 0.7  # of SONARC's rank, the least for a held row well out of range
cdef double UNTIED = 3.0  # a tie this strange, which is 8 usual misses, pages
cdef double OCTAVE = 4 * log(2)  # by which twice the misses make it stranger
cdef long long UNTIED_ROWS = 8  # once it has lasted this long
cdef double ACCOMPLICE = 0.25  # of the worst reading's blame, for another to be named beside it
cdef double NEW_VALUE = 12.0  # what a category's new value adds to the row's rank


cdef inline double sonarc_rank(double strangeness) noexcept nogil:
    return 2 * octaves(1 + max(strangeness, 0.0))


cdef inline double as_score(double rank) noexcept nogil:
    """From 0 to 1, in single precision so that the scores that set the threshold store small."""
    return <float>(rank / (rank + 4))


@cython.final
cdef class Judge:
    def __init__(self, Learner learner not None, Network network not None, logs):
        self.columns, self.sonarc, self.network = learner.columns, learner.model, network
        self.features, self.pairs, self.logs = Features(), Pairs(), frozenset(logs)
        self.readings, self.suspects, self.least_change, self.direction = [], [], {}, {}
        self.holds = Holds(self.columns, self.sonarc, self.pairs, self.readings)
        self.values, self.whole, self.free, self.blame = Floats(), Floats(), Floats(), Floats()
        self.add_readings()

    cdef int look(self, const Moment* now) except -1 nogil:
        """Weigh the row that the columns and categories have read. Nothing learned changes."""
        cdef double rank = 0.0
        self.now, self.evidence, self.strangeness, self.ordered = now[0], -INFINITY, 0.0, 0.0
        self.whole_joint = self.free_joint = self.untied = 0.0
        self.features.begin_row()
        if self.columns.width != length_of(self.readings):  # someone else has taught the detector
            self.admit_known()
        if self._look_at_readings():
            self.sonarc.look(self.whole.at)
            self.strangeness = self.sonarc.strangeness
            fetch_some(&self.upcoming)
            self.untied = self._untied(self.whole)
            if self.pairs.has_overstay:
                self.is_plain |= self.pairs.mark_overstay(self.readings)
            self.whole_joint = self.strangeness + self.untied
            fetch_some(&self.upcoming)
            self.features.sum_up(self.readings, True)
            if self.features.worst < 0:
                rank = sonarc_rank(self.strangeness)
            else:
                rank = self._rank_row(<Reading>item_of(self.readings, self.features.worst))
            fetch_some(&self.upcoming)
            self._weigh_page()
            fetch_some(&self.upcoming)
        self.has_labels = False
        if length_of(self.holds.categories):
            rank = self._add_categories(rank)
        self.score = as_score(rank)
        return 0

    cdef double _add_categories(self, double rank) except? -1 with gil:
        cdef Category category
        for category in self.holds.categories:
            self.has_labels |= category.value is not None
            rank += max(category.surprise, NEW_VALUE * category.is_new)
        return rank

    cdef bint _look_at_readings(self) noexcept nogil:
        """Returns whether any counts."""
        cdef Py_ssize_t j, width = length_of(self.readings)
        cdef bint counts = False
        self.has_readings = self.is_plain = False
        for j in range(width):
            (<Reading>item_of(self.readings, j)).expect(self.columns.cells.at[j], &self.now)
            fetch_some(&self.upcoming)
        for j in range(width):
            (<Reading>item_of(self.readings, j)).place()
        for j in range(width):
            (<Reading>item_of(self.readings, j)).view()
            fetch_some(&self.upcoming)
        for j in range(width):
            (<Reading>item_of(self.readings, j)).stand()
            fetch_some(&self.upcoming)
        for j in range(width):
            counts |= self._show(<Reading>item_of(self.readings, j), j)
            fetch_some(&self.upcoming)
        return counts

    cdef inline bint _show(self, Reading reading, Py_ssize_t j) noexcept nogil:
        """Mark a plain fault, and set what SONARC sees. Returns whether the reading counts."""
        cdef double shown = NAN
        self.values.at[j] = self.columns.cells.at[j]
        if not isnan(reading.value):
            self.has_readings = True
            if reading.is_judged or not reading.peaks.past.n_blocks:
                shown = reading.baseline.without_rhythm()
        if reading.is_judged:
            mark_plain(reading, self.pairs, j, self.columns.cells.at)
            self.is_plain |= reading.is_plain and not reading.is_held
        self.whole.at[j], self.free.at[j] = shown, NAN if reading.is_held else shown
        return not isnan(shown)

    cdef double _untied(self, Floats shown) noexcept nogil:
        return self.pairs.strangeness(self.values.at, shown.at)

    cdef double _rank_row(self, Reading worst) noexcept nogil:
        """From 0 up. Where the order of the rows tells nothing, it is SONARC's alone."""
        cdef double fitted, rank = sonarc_rank(self.strangeness), beyond = self.features.beyond
        cdef long long held_for = size_of(self.holds.departures) and self.holds.values_since_page()
        self.ordered = self.features.ordered(worst) if length_of(self.readings) > 1 else 1.0
        self.features.complete_summary(worst, self.whole_joint, held_for)
        if self.row_features != NULL:
            self.row_features[0] = self.features.summary
        fitted = octaves(1 + power_of_two(clip(self.network.rank(&self.features.summary), 50)))
        if held_for and beyond > FAR / 2:  # among several, others may be what is strange
            fitted = max(fitted, rank * (STILL_STRANGE if length_of(self.readings) > 1 else 1.0))
        # The features are bounded, so this keeps the order of the wildest rows.
        return rank + self.ordered * (fitted - rank) + (log(beyond / 2) / 16 if beyond > 2 else 0.0)

    cdef int _weigh_page(self) except -1 nogil:
        """Of the readings that no incident holds."""
        self.free_joint = self.whole_joint
        if size_of(self.holds.departures):
            self.sonarc.look(self.free.at)
            self.untied = self._untied(self.free)
            self.free_joint = self.sonarc.strangeness + self.untied
            self.features.sum_up(self.readings, False)
        if self._is_untied():
            self._mark_untied(
                <Reading>item_of(self.readings, self.pairs.first),
                <Reading>item_of(self.readings, self.pairs.second),
            )
            self.is_plain |= self.pairs.is_clean and self.n_untied >= UNTIED_ROWS
        if self.features.follow(self.free_joint) and not self._is_excused(
            <Reading>item_of(self.readings, self.features.worst)
        ):
            self.features.describe(
                <Reading>item_of(self.readings, self.features.worst), self.free_joint,
                self.features.next.lasting,
            )
            self.evidence = self._evidence_against(self.features.worst)
            if self.page_features != NULL:
                self.page_features[0] = self.features.inputs
        return 0

    cdef bint _is_excused(self, Reading worst) noexcept nogil:
        """Modes, turns, teeth and steps have their own rules. Views make much of them."""
        if worst.beyond <= 0 and (self.now.row < self.holds.spared_until or is_waking(worst)):
            return True
        if not self.untied and self._is_in_mode(worst, self.features.worst):
            return True
        return (
            is_at_a_level(&worst.turns, worst.baseline.value) or worst.has_fallen_as_usual()
            or (worst.baseline.climb.is_uneven and worst.beyond <= 0)
        ) and not self._is_joint()

    cdef bint _is_in_mode(self, Reading reading, Py_ssize_t column) noexcept nogil:
        if reading.beyond > 0 or reading.over_record[<int>DWELL] >= 1 or is_restless(reading):
            return False
        return self.pairs.is_in_mode(column, self.values.at, reading.is_held) or (
            is_shifting(&reading.shifts) and not self._is_joint()
        )

    cdef inline bint _is_untied(self) noexcept nogil:
        """Noise brings some rows of a break nearer, and the tie must not learn them as usual."""
        return self.untied > (UNTIED / 2 if self.n_untied else UNTIED)

    cdef bint _is_joint(self) noexcept nogil:
        return length_of(self.readings) > 1 and (
            self.untied > 0
            or self.features.over_record(STRANGE, self.free_joint) > 0
            or self.features.over_record(LASTING, self.features.next.lasting) > 0
        )

    cdef double _evidence_against(self, Py_ssize_t column) noexcept nogil:
        """Of the reading that the features have just described."""
        cdef Inputs* inputs = &self.features.inputs
        cdef (bint, float) ties = self.pairs.holding(column, self.values.at)
        inputs.is_tied, inputs.ties = ties[0], min(ties[1], <float>1)
        return self.network.evidence(inputs)

    cdef void _mark_untied(self, Reading one, Reading other) noexcept nogil:
        """Of two readings that have parted, the one that has leapt, or else has moved more."""
        cdef long long n_rows = self.n_untied + 1, back = n_rows + UNTIED_ROWS
        cdef double own = 0, others = 0
        if one.is_smooth() and other.is_smooth():
            own, others = one.baseline.sharpest_step(back), other.baseline.sharpest_step(back)
        if not fabs(own - others) > 1:
            own, others = one.baseline.move_since(back), other.baseline.move_since(back)
        if own > others:
            one.n_untied = n_rows
        else:
            other.n_untied = n_rows

    cdef int take(self, bint learn) except -1 nogil:
        """Move on past the row looked at. The fields that have just gone wrong join `suspects`."""
        self.has_news = self.has_restarted = False
        self.holds.note(&self.now)
        self.n_untied = (self.n_untied + 1) * self._is_untied()
        self.has_suspects = (self.is_plain or self.evidence > self.bar) and self._hold_suspects()
        self.features.take(learn, self.whole_joint, self.readings)
        if self.has_suspects:
            self.features.calm_down()
        if size_of(self.holds.departures):
            self._follow_departures(learn)
        self._learn_readings(learn)
        return self._learn_categories(learn) if length_of(self.holds.categories) else 0

    cdef double lift(self) noexcept nogil:
        """How far SONARC has just moved the scores, as `Calibration.lift` counts it."""
        cdef double moved = self.strangeness + SCORE_SCALE * self.sonarc.lift
        return (1 - self.ordered) * (
            atanh(as_score(sonarc_rank(moved))) - atanh(as_score(sonarc_rank(self.strangeness)))
        )

    cdef bint _hold_suspects(self) except -1 with gil:
        """Hold the readings that are to blame, the worst first. Returns whether there are any."""
        cdef Reading reading
        cdef Py_ssize_t j
        cdef bint is_joint = self._is_joint()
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
            if goes_back(reading, &self.now):
                self.features.calm_down()
                self.pairs.forget(j)  # its ties are those of the level that it has left
                if not place and not self.is_plain:
                    break
                continue
            self.holds.hold(reading, &self.now, is_joint and reading.beyond <= 0)
            if self.holds_out:
                reading.peaks.set_aside()
            self.free.at[j] = NAN
            self.suspects.append(reading.name)
        return len(self.suspects) > 0

    cdef int _follow_departures(self, bint learn) except -1 with gil:
        """Inside its range, a reading can be wrong only while the fitted score still says so."""
        cdef Features features = self.features
        cdef Departure departure
        cdef double evidence, untied
        cdef bint is_suspect, is_in_mode
        cdef bint is_untied = self.whole_joint - self.strangeness > UNTIED / 2
        cdef bint is_out_of_step = features.over_record(LASTING, features.state.lately) > 0
        for departure in self.holds.departures.values():
            is_suspect = False
            if departure.reading.is_judged:
                follow_back_while_held(departure.reading, &self.now)
            if departure.reading.is_judged and departure.stands_out(is_out_of_step):
                features.describe_alone(self.readings, departure.column, self.whole_joint)
                evidence = self._evidence_against(departure.column)
                is_suspect = evidence > min(self.bar, 0.0) + STILL_WRONG
            if is_untied and departure.extent.is_joint:
                is_suspect = True
                departure.note_turn()
            is_in_mode = not is_untied and self._is_in_mode(departure.reading, departure.column)
            departure.extent.has_parted |= self.whole_joint > self.strangeness
            untied = (self.whole_joint - self.strangeness) / OCTAVE
            if departure.extent.has_parted and self.pairs.rows_parting(departure.column):
                is_suspect, is_in_mode, untied = True, False, untied + 1  # so it settles slowly
            elif not departure.extent.is_joint:
                untied = 0.0
            self.has_news |= departure.follow(&self.now, is_suspect, is_in_mode, untied, learn)
            if departure.has_eased():
                self.holds.hold_remainder(departure, &self.now)
        self.holds.rows.append(self.whole.at)
        return 0

    cdef int _learn_readings(self, bint learn) except -1 nogil:
        cdef double* shown = self.free.at if self.holds_out else self.whole.at
        cdef Py_ssize_t j
        cdef bint has_shown = False
        for j in range(length_of(self.readings)):
            if isnan(self.values.at[j]):
                continue
            if self._teach(<Reading>item_of(self.readings, j), learn):
                self.sonarc.forget(j)
                self.pairs.forget(j)
                shown[j] = NAN
            has_shown |= not isnan(shown[j])
            fetch_some(&self.upcoming)
        if learn and not 0 < self.n_untied <= UNTIED_ROWS:  # it may be about to page
            self.pairs.learn(self.values.at, shown, self.now.row)
        if learn and has_shown:
            # While a reading is held, nothing has become normal that a person would call so.
            self.has_restarted = self.sonarc.learn(shown) and not size_of(self.holds.departures)
        return 0

    cdef inline bint _teach(self, Reading reading, bint learn) except -1 nogil:
        cdef bint is_held = reading.is_held and self.holds_out
        if reading.is_code or reading.n_codes:
            reading.count_codes()
            if isnan(reading.value):
                return False
        if reading.take(&self.now, learn, self.holds.values_held(reading) if is_held else 0):
            return True
        if reading.origin.until and learn:
            follow_origin(reading, reading.baseline)
        return False

    cdef int _learn_categories(self, bint learn) except -1 with gil:
        """One that has a new value is the first suspect."""
        cdef Category category
        cdef bint is_first_sight
        for category in self.holds.categories:
            is_first_sight = False
            if category.is_new or category.held is not None:
                if category.held is None:
                    self.suspects.insert(0, category.name)
                    self.has_suspects = True
                is_first_sight = category.follow(&self.now)
                self.has_news |= is_first_sight
            if learn:
                category.learn(is_first_sight or not self.holds_out)
        return 0

    cdef int assign_blame(self) except -1 nogil:
        """Each reading's own rank, and its part in SONARC's score as far as that stands out."""
        cdef Py_ssize_t j
        cdef double* blame = self.blame.at
        cdef double most = 0.0
        cdef double joint = 2**clip(self.features.over_record(STRANGE, self.strangeness), 4)
        self.sonarc.blame(self.whole.at, blame)
        for j in range(self.blame.size):
            most = max(most, blame[j])
        for j in range(self.blame.size):
            if isnan(self.whole.at[j]):
                blame[j] = NAN if isnan(self.values.at[j]) else 0.0
            else:
                blame[j] = 1e-9 + (joint * blame[j] / most if most else 0.0)
            blame[j] = self._with_own_blame(<Reading>item_of(self.readings, j), blame[j])
        return 0

    cdef double _with_own_blame(self, Reading reading, double blame) noexcept nogil:
        if reading.is_judged:
            blame += 2**reading.rank * (1 + max(0.0, min(reading.beyond, 1e6)))
        return blame + 2**self.untied if reading.n_untied else blame

    cdef dict explanation(self, const double* parts, Py_ssize_t width):
        """From what `assign_blame` found."""
        cdef Category category
        cdef Py_ssize_t j
        cdef dict blame = {}
        for j in range(width):
            if not isnan(parts[j]):
                blame[self.names[j]] = parts[j]
        for category in self.holds.categories:
            if category.value is not None:
                blame[category.name] = 2**(category.surprise + NEW_VALUE * category.is_new) - 1
        return shares(blame)

    cdef int admit_known(self) except -1 with gil:
        return self.add_readings()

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
