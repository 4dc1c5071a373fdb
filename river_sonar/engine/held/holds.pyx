"""The fields that are wrong now. They are held out of learning until an incident lets them go."""

cimport cython
from libc.math cimport NAN, fabs
from libc.string cimport memset

from ..baseline.baseline cimport Baseline, Level
from ..baseline.rest cimport excuse_lull, rests_daily
from ..borrowed cimport length_of, size_of
from ..causes cimport as_cause, raw_cause_of
from ..score.calm cimport magnify
from ..score.envelope cimport accept_all
from ..score.machine cimport cut_fault, keep_modes
from ..score.peaks cimport VIEWS
from ..score.reading cimport FORMER_VALUES, MATURE
from ..score.stays cimport MODE_VALUES
from ..score.swell cimport excuse_swell, restart_swell
from ..score.views cimport SCORED, SLOW
from ..score.walk cimport keeps_its_level
from ..sonar.model cimport RECENT_ROWS
from .departure cimport Extent, Onset, begin_departure
from .gain cimport new_rhythm, new_scale
from .settling cimport may_be_moving
from .take_back cimport take_back
from .way_back cimport forget_origin, leave_origin, note_change, return_to_origin

cdef Py_ssize_t TIMES_KEPT = 64
cdef long long SPARED_ROWS = 150  # to learn what a fault in range has left, or it would page again


@cython.final
cdef class Holds:
    def __init__(self, Columns columns, Model sonarc, Pairs pairs, list readings):
        self.columns, self.sonarc, self.pairs = columns, sonarc, pairs
        self.readings, self.categories = readings, []
        self.departures, self.rows, self.times = {}, Rows(RECENT_ROWS), Floats(TIMES_KEPT, NAN)

    cdef void note(self, const Moment* now) noexcept nogil:
        self.times.at[now.row % TIMES_KEPT] = now.time

    cdef int hold(self, Reading reading, const Moment* now, bint is_joint) except -1:
        cdef Py_ssize_t column = self.columns.position[reading.name]
        cdef Onset onset = take_back(reading, now)
        cdef double n_parting = self.pairs.rows_parting(column) if reading.beyond <= 0 else 0
        cdef double n_rows = max(onset.n_earlier, n_parting) * reading.baseline.rhythm.rows_apart()
        cdef long long first = max(0, now.row - <long long>(n_rows + 0.5))
        cdef Departure departure = begin_departure(
            reading, column, now, &onset, is_joint, first, self._time_of(first, now)
        )
        departure.extent.span_end = max(departure.extent.span_end, n_parting)
        self.departures[reading.name], reading.is_held = departure, True
        return 0

    cdef int hold_remainder(self, Departure old, const Moment* now) except -1:
        """The critical part of a fault is long over. What is left is judged as a fault of its own.

        So it can settle, and the critical part pages if it comes again.
        """
        cdef Reading reading = old.reading
        cdef Extent* extent = &old.extent
        cdef double drift = extent.side * extent.is_drift
        cdef Onset onset = Onset(SLOW, 0, drift, extent.is_sure_drift, False)
        reading.forget_echo()
        cdef Departure new = begin_departure(
            reading, old.column, now, &onset, False, now.row, now.time
        )
        new.extent.first_row, new.extent.first_time = extent.first_row, extent.first_time
        self.departures[reading.name] = new
        return 0

    cdef bint is_any(self) noexcept nogil:
        return size_of(self.departures) or (length_of(self.categories) and self._has_category())

    cdef bint _has_category(self) noexcept with gil:
        for category in self.categories:
            if (<Category>category).held is not None:
                return True
        return False

    cdef long long values_since_page(self) noexcept with gil:
        """Of the held reading that paged last."""
        cdef Departure departure
        cdef long long since, least = 0
        for departure in self.departures.values():
            since = 1 + departure.extent.n_values - departure.extent.paged_at
            least = min(least or since, since)
        return least

    cdef bint only_wander(self) noexcept with gil:
        for departure in self.departures.values():
            if not (<Departure>departure).is_wandering():
                return False
        return not self._has_category()

    cdef long long values_held(self, Reading reading) except -1 with gil:
        """A slow fault counts from its start, or the rhythm would learn one more cycle of it."""
        cdef Departure departure = self.departures[reading.name]
        cdef bint was_taken_back = departure.extent.is_swell or departure.extent.is_drift
        return departure.extent.n_values + was_taken_back * departure.extent.n_earlier

    cdef double _time_of(self, long long row, const Moment* now) noexcept:
        """For an old row it is worked out from the spacing."""
        cdef long long kept = max(row, now.row - TIMES_KEPT + 1)
        cdef double time = self.times.at[kept % TIMES_KEPT]
        return time if kept == row else time - (kept - row) * (now.time - time) / (TIMES_KEPT - 1)

    # What the incident state machine asks.

    def cause(self, kind, name):
        cdef Category category = self.category(name)
        if category is not None:
            return category.cause()
        return as_cause(name, raw_cause_of(self._reading(name), len(self.readings) > 1))

    def fault(self, kind, name):
        if name not in self.departures:
            return self._held_category(name).fault()
        return (<Departure>self.departures[name]).fault()

    def release(self, kind, name, str lesson):
        """The field is back. Its range learns the fault only if that is just what it does."""
        if name not in self.departures:
            self._held_category(name).held = None
            return
        cdef Departure departure = self._let_go(name)
        cdef Reading reading = departure.reading
        cdef double lowest, highest
        lowest, highest = departure.stays()
        if departure.extent.is_sawtooth and lesson == "fault":
            lesson = "routine"
        cdef bint is_normal = lesson == "routine" or (
            lesson == "fault" and departure.is_in_character()
        )
        if departure.extent.n_codes:
            if is_normal:
                reading.excuse_codes(departure.extent.n_codes)
            reading.peaks.end_fault(0, 0)
        elif is_normal:
            if lesson == "routine":
                reading.peaks.make_routine()
                reading.baseline.drop_home()
                if departure.extent.is_swell:  # its sizes never saw how far that went
                    restart_swell(&reading.swell)
                else:
                    excuse_swell(&reading.swell)
                if departure.extent.beyond <= 0 == departure.extent.lowest:  # it was a lull
                    memset(&reading.turns, 0, sizeof(reading.turns))
                    excuse_lull(&reading.baseline.rest, -departure.extent.errors)
                if departure.extent.n_outside >= MODE_VALUES or departure.extent.is_sawtooth:
                    keep_modes(reading, lowest, highest)
            reading.peaks.end_fault(VIEWS, VIEWS)
        else:
            reading.peaks.end_fault(<int>SCORED * (lesson == "fault"), 0)
        if departure.extent.beyond <= 0 and departure.extent.is_change:
            self.spared_until = departure.extent.last_wrong_row + SPARED_ROWS
        elif departure.extent.beyond <= 0 and lesson == "routine":  # its tie held in some modes
            self.pairs.forget(departure.column)
        accept_all(&reading.envelope)
        if not is_normal or highest - lowest < departure.extent.highest - departure.extent.lowest:
            cut_fault(reading)
        reading.set_range()
        cdef bint is_swell = departure.extent.is_swell
        # One that still rests at 0 each night has kept its level.
        cdef bint has_remainder = departure.extent.n_remainders and not rests_daily(
            &reading.baseline.rest
        )
        if has_remainder or (is_swell and reading.turns.has_slipped):
            reading.calm.level += reading.baseline.state.moved  # nobody has accepted this move
            reading.take_as_normal(departure.extent.n_quiet, 1.0)
            reading.baseline.forget_past()
            reading.calm.level -= reading.baseline.state.moved
        else:
            reading.resume()
        if is_swell:  # their levels have been only a guess
            memset(&reading.turns, 0, sizeof(reading.turns))
        if not self.departures:
            self.rows.clear()

    def accept(self, kind, name):
        """What the field now does is normal. Returns what `undo` needs."""
        if name not in self.departures:
            return self._held_category(name).accept()
        cdef Departure departure = self.departures[name]
        cdef Reading reading = departure.reading
        cdef Baseline baseline = reading.baseline
        cdef Py_ssize_t i, j = departure.column
        cdef double moved, stretch, shift, scale = new_scale(departure)
        stretch, shift = new_rhythm(departure, scale)
        if baseline.rhythm.swing and stretch * stretch < scale:  # its rhythm does not bear that out
            scale = 1.0
        cdef Level* state = &baseline.state
        modes = [state.lowest_mode, state.highest_mode] if baseline.has_modes() else [0.0, 0.0]
        before = [state.level, state.tick, float(reading.peaks.past.n_blocks), *modes]
        self.pairs.accept_stay(j)
        if departure.has_shown_modes():
            self.release(kind, name, "routine")
            return [0.0, reading.accepted, 1.0, 1.0, *before]
        self._let_go(name)
        reading.peaks.end_fault(SCORED, 0)
        cdef bint was_level = keeps_its_level(reading)
        leave_origin(reading, departure.extent.is_settled and not departure.extent.is_critical)
        if not departure.extent.is_settled:
            baseline.follow_turn(
                departure.extent.n_values, reading.course.mean_step, may_be_moving(departure)
            )
        moved = reading.accept(departure.extent.n_values, stretch, shift, scale)
        note_change(reading, stretch)
        if departure.way == "smooth":  # its level cannot tell when that is over
            forget_origin(reading)
            reading.course.mean_step = reading.course.step  # or its slow fall would be a fade
        # A walk would seem the calmer for each of its own steps that was taken out of its past.
        if not (was_level or (departure.extent.has_outrun and not departure.extent.is_drift)):
            baseline.forget_past()
        if departure.extent.has_parted or not departure.extent.is_change:
            self.pairs.forget(j)
        for i in range(self.rows.count):
            self.rows.row(i)[j] -= moved * baseline.state.unit
        if not self.departures:
            if departure.extent.is_joint and departure.extent.n_values >= RECENT_ROWS:
                for i in range(self.rows.count):
                    self.sonarc.learn(self.rows.row(i))
                self.sonarc.restart_warm(self.rows.count)
            self.rows.clear()
        return [moved, reading.accepted, stretch, scale, *before]

    def has_gone_back(self, name, list change not None):
        """Whether the field has left the level that this change took it to, and not gone on."""
        if self.category(name) is not None:
            return True
        return (change[1] - self._reading(name).accepted) * change[0] > change[0]**2 / 2

    def undo(self, kind, name, list change not None):
        cdef Category category = self.category(name)
        if category is not None:
            category.undo(change)
            return
        cdef Reading reading = self._reading(name)
        cdef Level* state = &reading.baseline.state
        moved, accepted, stretch, scale, level, tick, n_blocks = change[:7]
        state.lowest_mode, state.highest_mode = change[7:]
        state.modes_until = state.n_values + <long long>FORMER_VALUES
        state.modes_until *= state.lowest_mode < state.highest_mode
        reading.baseline.drop_home()
        if fabs(reading.accepted - accepted) <= fabs(moved) / 2:  # it is still at that level
            if reading.origin.until and fabs(reading.origin.shift - moved) < fabs(moved) / 100:
                return_to_origin(reading, reading.baseline)
            else:
                level += state.slope * (state.tick - tick)
                # A new level is inexact, and has moved on as it was made exact.
                shift = level - state.level if state.age < MATURE else -moved
                reading.baseline.move(shift, 1 / stretch, state.n_values)
                if scale > 1:
                    magnify(reading.baseline, reading.peaks, &reading.course, 1 / scale)
                reading.accepted -= moved
                reading.former, reading.former_until = 0.0, 0
            memset(&reading.turns, 0, sizeof(reading.turns))
            self.pairs.forget(self.columns.position[name])
        forget_origin(reading)
        reading.peaks.forget_since(int(n_blocks))
        reading.set_range()

    cdef Category category(self, name):
        """None if it is no category."""
        for category in self.categories:
            if (<Category>category).name == name:
                return category
        return None

    cdef Category _held_category(self, name):
        cdef Category category = self.category(name)
        if category is None or category.held is None:
            raise ValueError(f"An incident is about {name!r}, which the monitor does not hold.")
        return category

    cdef Reading _reading(self, name):
        return self.readings[self.columns.position[name]]

    cdef Departure _let_go(self, name):
        cdef Departure departure = self.departures.pop(name)
        departure.reading.is_held = False
        return departure

    @property
    def held(self):
        return list(self.departures.values())

    @held.setter
    def held(self, list departures):
        cdef Departure departure
        for departure in departures:
            self.departures[departure.reading.name], departure.reading.is_held = departure, True
