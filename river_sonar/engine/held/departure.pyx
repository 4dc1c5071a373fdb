"""What a reading does while an incident holds its baseline: how far it goes, and if it is back."""

cimport cython
from libc.math cimport NAN, fabs, isnan

from ..baseline.baseline cimport SMALL_SHARE, Baseline
from ..score.envelope cimport STRETCH, Envelope, latest_extremes, usual_extremes, wandered
from ..score.machine cimport has_kept_its_foot, is_machine, longest_turn, span_of_modes
from ..score.peaks cimport BLOCK, EVER, RECORD, SPAN, WILD
from ..score.plain cimport SLOW_GAP, has_collapsed, has_dried_up
from ..score.reading cimport BY_CHANCE, CHANGED, FAR, MATURE, SPIKY
from ..score.stays cimport MODE_VALUES, Stays
from ..score.swell cimport RISES
from ..score.teeth cimport last_tooth
from ..score.turns cimport KNOWN_TURNS, Turns, are_known, are_odd, swings_as_usual
from ..score.views cimport (
    CEILING,
    FLOOR,
    HEIGHT,
    LATELY,
    MEAN_32,
    QUICK_ROUGH,
    ROBUST_32,
    ROBUST_128,
    ROUGH,
    SCORED,
    SLOW,
    VALUE,
)
from ..score.walk cimport doubt_trend, has_bounds, keeps_its_level
from .gain cimport follow_gain, is_drowned, is_hidden
from .settling cimport follow_settling
from .worsening cimport follow_worsening

from ..faults import Fault, Mark, Size

cdef long long QUIET_ROWS = 30, FEWEST_QUIET_ROWS = 12, QUIET_VALUES = 3
cdef double QUIET_SECONDS = 7200
cdef long long LONGEST_FLICKER = 6  # values; a fault that is rarer than that comes as episodes
STRAY = 0.25
cdef double HAIR = 0.02  # widths that many may be, as a floor is once the level has crept from it
cdef double FADED = 0.4  # of its furthest, at which a view no longer stands out
cdef double STILL_DRIFTED = 2  # times the wander of its older past
cdef long long SWELL_QUIET = 250  # values, since a swell leaves the range only now and then
cdef double OTHER_NOISE = 1.4  # times its usual steps, or that share of them
cdef double FIRST_SPAN = 300
cdef long long ECHO = 64  # values for which a large fault stays in the means
cdef long long PROVISIONAL = 100  # values, before which it may be the start that was odd
cdef double FEW_STAYS = 6  # which do not show all the modes of a machine


@cython.final
cdef class Departure:
    def __init__(self, Reading reading not None, Py_ssize_t column):
        self.reading, self.column = reading, column

    cdef bint stands_out(self, bint is_out_of_step) noexcept:
        """Whether it is still as it was, in whichever way it stood out or any slow one."""
        cdef Reading reading = self.reading
        cdef Extent* extent = &self.extent
        cdef Py_ssize_t v
        cdef float size
        cdef bint found = extent.is_joint and is_out_of_step
        for v in range(<int>SCORED):
            if v != extent.lead and v not in (LATELY, SLOW, ROUGH, FLOOR, CEILING):
                continue
            size = reading.views[v]
            if v != ROUGH and v != QUICK_ROUGH:
                size *= extent.side
            elif v == extent.lead:
                size = fabs(size)
            extent.most[v] = max(extent.most[v], size)
            if size > FADED * extent.most[v]:
                found |= reading.over_record[v] > (0 if v == extent.lead else 0.5)
        return found and reading.beyond <= STRAY

    cdef bint follow(
        self, const Moment* now, bint is_suspect, bint is_in_mode, double untied, bint learn
    ) noexcept:
        """Take the row looked at. Returns whether there is news: it is worse, settled or over."""
        cdef Extent* extent = &self.extent
        cdef Reading reading = self.reading
        cdef double error = reading.baseline.error
        cdef bint was_mild = extent.is_settled and not extent.is_critical
        extent.is_worse = False
        if now.row == extent.last_wrong_row + 1:
            extent.right_time = now.time
        if isnan(reading.value):
            return False
        if extent.renew_at != reading.renew_at:  # it was far only from a baseline that is gone
            extent.renew_at = reading.renew_at
            extent.is_critical &= self.is_critical_at(error)
        extent.n_values += 1
        extent.n_outside += reading.beyond > 0
        extent.n_codes = max(extent.n_codes, (reading.n_codes + 1) * reading.is_code)
        self._count_leap()
        extent.has_outrun = extent.has_outrun or not extent.wander or self._has_outrun(error)
        extent.beyond = max(extent.beyond, reading.beyond)
        extent.is_change &= extent.beyond <= FAR  # from then on its range tells when it is back
        follow_gain(extent, reading.baseline.rhythm.offset, error)
        if extent.is_swell and reading.baseline.rhythm.cycle is not None:
            reading.baseline.rhythm.cycle.keep_in_step(error, &extent.lead_in_cycle)
        self._check_recovery(now, is_suspect, is_in_mode)
        if reading.is_judged:
            follow_worsening(self, reading.baseline, learn)
        extent.lowest = min(extent.lowest, reading.baseline.value)
        extent.highest = max(extent.highest, reading.baseline.value)
        follow_settling(self, untied)
        extent.is_sawtooth = self._has_shown_teeth()
        if extent.is_sawtooth:
            extent.lowest, extent.highest = last_tooth(&reading.teeth)
        reading.turns.has_slipped |= self._has_slipped()
        if self.has_shown_modes():
            extent.is_settled, extent.is_critical = True, False
        if not extent.is_change or extent.beyond > STRAY:  # or a far code would drag them along
            reading.hasten_means()
        cdef bint is_mild = extent.is_settled and not extent.is_critical
        return extent.is_over or extent.is_worse or is_mild != was_mild

    cdef void _check_recovery(self, const Moment* now, bint is_suspect, bint is_in_mode) noexcept:
        cdef Extent* extent = &self.extent
        cdef double beyond = self.reading.beyond if self.reading.is_judged else 0.0
        cdef long long n_rows = now.row - extent.last_wrong_row
        cdef Baseline baseline = self.reading.baseline
        cdef Turns* turns = &self.reading.turns
        # On the first value back in the range, the means still hold the fault.
        is_suspect &= not (beyond <= 0 < baseline.outside(baseline.past_error(0)))
        # Beside the envelope of a far fault, the usual values would seem pinned.
        cdef bint is_after_far = extent.beyond > FAR and not baseline.rhythm.swing
        is_suspect |= has_collapsed(self.reading) and not is_after_far
        is_suspect |= are_odd(turns)
        extent.squeezed *= extent.squeezed * (baseline.value - extent.old_bound) > 0
        is_suspect |= extent.squeezed != 0
        if extent.is_change:
            is_suspect |= self._is_still_changed(extent.lead) or self._is_still_changed(SLOW)
        is_suspect |= (extent.is_gradual and self._is_off()) or self._is_just_outside()
        if extent.is_drift and not self._leaps_about():
            is_suspect |= extent.side * self.reading.drift_ratio(ROBUST_128) > STILL_DRIFTED
        is_suspect &= not (baseline.is_constant() or (is_in_mode and not self.reading.is_plain))
        extent.is_dry &= not baseline.value or self.reading.lately() < -baseline.expected / 2
        is_suspect |= extent.is_dry
        cdef bint is_masked = self.reading.has_overstayed | is_hidden(self) | is_drowned(self)
        is_suspect |= is_masked
        extent.n_eased = extent.n_eased + 1 if self._is_eased() and not is_masked else 0
        if extent.is_swell:  # the rhythm that it went back to is no longer exact
            beyond *= fabs(baseline.error) > 2 * SMALL_SHARE * baseline.rhythm.swing
            is_suspect &= not (baseline.rhythm.swing or turns.has_slipped)
            is_suspect |= beyond > STRAY / 2 or self._has_other_noise()
        if self._is_remainder() or self._is_past_range():
            beyond, is_suspect, extent.n_remainders = 0.0, False, extent.n_remainders + 1
        cdef bint is_outside = beyond > STRAY or (beyond > HAIR and extent.was_outside)
        extent.was_outside = 4 if beyond > HAIR else max(0, extent.was_outside - 1)
        if is_outside:
            extent.last_outside_row = now.row
            self.note_turn()
        elif extent.wrong_turn and extent.n_quiet < QUIET_VALUES and are_known(turns):
            is_suspect |= extent.wrong_turn != 1 + turns.is_high  # the switch has only hidden it
        if is_outside or is_suspect or extent.n_values == 1:
            # A rhythm of another size is wrong for hours on end. One that is back still strays.
            extent.n_quiet = max(0, extent.n_quiet - QUIET_ROWS) * extent.is_rhythm
            extent.n_remainders = extent.is_over = 0
            extent.last_wrong_row = now.row
            extent.last_wrong_time = extent.right_time = now.time
            return
        extent.n_quiet += 1
        extent.is_over = (
            extent.n_quiet >= self._least_quiet() and n_rows >= FEWEST_QUIET_ROWS
            and (n_rows >= QUIET_ROWS or now.time - extent.last_wrong_time >= QUIET_SECONDS)
            and beyond <= HAIR * (n_rows >= 2 * QUIET_ROWS)  # one at rest may never come nearer
        )

    cdef bint _is_eased(self) noexcept:
        """Whether the value looked at has come most of the way back from a critical fault."""
        cdef Baseline baseline = self.reading.baseline
        cdef double error = baseline.error
        if not self.extent.is_critical or self.extent.is_dry or self.is_critical_at(error):
            return False
        cdef double share = fabs(error) / self.extent.paged_distance
        if baseline.outside(self.reading.lately()) < FAR / 2 * (baseline.below + baseline.above):
            return share < 0.5
        return share < 0.2 and not self._has_outrun(error)  # it may have wandered meanwhile

    cdef bint has_eased(self) noexcept:
        """For longer than a night, or a machine's rest, could hide the fault."""
        cdef double least = max(FIRST_SPAN, self.reading.baseline.rhythm.shortest_period())
        return self.extent.n_eased > least and not self.extent.is_over and (
            self.extent.n_eased > 2 * longest_turn(self.reading) * is_machine(self.reading)
        )

    cdef bint goes_both_ways(self) noexcept:
        """Such a fault shows in no mean, and often passes through the range."""
        cdef Baseline baseline = self.reading.baseline
        cdef double both = min(self.extent.fall - baseline.below, self.extent.rise - baseline.above)
        return (
            self.extent.n_outside > QUIET_ROWS and not self.has_shown_modes()
            and both > STRAY * (baseline.below + baseline.above)
        )

    cdef long long _least_quiet(self) noexcept:
        if self.extent.usual_step:
            return SWELL_QUIET
        if self.extent.is_swell:  # a rhythm of another size may be right all night
            return max(SWELL_QUIET, <long long>self.reading.baseline.rhythm.shortest_period())
        cdef long long gap = self._flicker_gap()
        return FEWEST_QUIET_ROWS * gap if gap > 1 else QUIET_VALUES

    cdef long long _flicker_gap(self) noexcept:
        """Its values for each one outside the range. A fault that flickers is often quiet."""
        cdef Extent* extent = &self.extent
        if self.reading.baseline.rhythm.swing and self.reading.peaks.past.n_values < MATURE:
            return 1  # the misses of a rhythm that is still being learned
        if extent.n_outside < FEWEST_QUIET_ROWS or extent.beyond <= FAR:
            return 1
        if self.goes_both_ways():
            return LONGEST_FLICKER
        return max(1, min(LONGEST_FLICKER, (extent.n_values - extent.n_quiet) // extent.n_outside))

    cdef void _count_leap(self) noexcept:
        cdef Stays* stays = &self.reading.shifts.stays
        cdef double step = self.reading.baseline.step()
        self.extent.value_steps += fabs(step) * (self.extent.n_values > 1)
        self.extent.crept += step * (fabs(step) < 4 * self.reading.course.mean_step)
        # Its own small habits do not make a machine of a large fault.
        cdef double level = self.reading.baseline.level
        cdef double nearest = max(0.0, self.extent.lowest - level, level - self.extent.highest)
        if 2 * fabs(stays.leap) > nearest and stays.n_left < self.extent.n_values:
            self.extent.n_up += stays.leap > 0
            self.extent.n_down += stays.leap < 0
            self.extent.longest_leap = max(self.extent.longest_leap, fabs(stays.leap))

    cdef void note_turn(self) noexcept:
        cdef Turns* turns = &self.reading.turns
        if are_known(turns) and min(turns.length, self.extent.n_values) >= MODE_VALUES:
            self.extent.wrong_turn = 1 + turns.is_high

    cdef bint _is_still_changed(self, Py_ssize_t view) noexcept:
        cdef float size = self.reading.views[view] * self.extent.side
        cdef float over = self.reading.over_record[view]
        if view == SLOW:  # which would echo the change for long
            size = min(size, self.reading.next.means[<int>ROBUST_32] * self.extent.side)
        return size > FADED * self.extent.most[view] and over > CHANGED / 2

    cdef bint _has_other_noise(self) noexcept:
        """By its steps since it was last wrong. Its range would not show that."""
        cdef Extent* extent = &self.extent
        if not extent.usual_step:
            return False
        extent.quiet_steps *= extent.n_quiet > 0
        extent.quiet_steps += fabs(self.reading.baseline.deviation - self.reading.course.last)
        cdef double n = extent.n_quiet + 1, times = extent.quiet_steps / (n * extent.usual_step)
        return n % SWELL_QUIET == 0 and (times if self.way == "rough" else 1 / times) > OTHER_NOISE

    cdef bint _is_off(self) noexcept:
        """Whether its slow means lie to its side. A creep raises that side's peaks, so it is
        measured by the other side's."""
        cdef Reading reading = self.reading
        cdef double side = self.extent.side
        cdef double usual = reading.peaks.sizes[<int>RECORD][<int>SLOW + VIEWS * (side < 0)]
        usual = max(usual, reading.course.mean_step / 5)
        return side * reading.views[<int>SLOW] > 2 * usual and (
            side * reading.next.means[<int>MEAN_32] > usual
        )

    cdef bint _is_just_outside(self) noexcept:
        """Whether a small step is still there, though noise has carried it inside the range."""
        cdef Extent* extent = &self.extent
        return (
            extent.beyond < FAR and extent.n_values > 2 * FEWEST_QUIET_ROWS
            and 3 * extent.n_outside > extent.n_values
            and self.reading.lately() * extent.n_values / extent.errors > 0.6
            and keeps_its_level(self.reading) and not is_machine(self.reading)
        )

    cdef bint _is_remainder(self) noexcept:
        """A young range is too tight, so what is small beside the fault and the level is in.

        Plain noise shows its range early, so it must be near that range too.
        """
        cdef Baseline baseline = self.reading.baseline
        cdef double size = min(max(self.extent.fall, self.extent.rise), fabs(baseline.expected))
        if self.reading.peaks.past.n_values >= MATURE:
            return False
        if baseline.gap() >= SLOW_GAP:  # weeks have gone by, and it has no trend yet
            size = max(self.extent.fall, self.extent.rise)
            return 0 < baseline.outside(baseline.error) < 3 * SMALL_SHARE * size
        if self.extent.is_noise and self.reading.beyond > STRAY:
            return False
        return 0 < baseline.outside(baseline.error) < SMALL_SHARE * size

    cdef bint _is_past_range(self) noexcept:
        """The range went some way with a gradual fault, so the repair ends just beyond it."""
        cdef Extent* extent = &self.extent
        return (
            extent.n_earlier > QUIET_ROWS and extent.beyond > FAR and not extent.is_swell
            and HAIR < self.reading.beyond < FAR
            and self.reading.baseline.error * extent.side < 0
            and (extent.rise - extent.fall) * extent.side > 0
        )

    cdef double could_wander(self, double n_values) noexcept:
        """As a random walk usually does, unless its past has shown that it keeps coming back."""
        cdef Reading reading = self.reading
        cdef double wander = self.extent.wander
        if wander and reading.is_smooth() and not reading.baseline.climb.slope:
            wander = max(wander, reading.envelope.wander)  # a calm before the page may mislead
        cdef double way = min(wandered(wander, n_values), reading.baseline.roam(n_values))
        return min(way, 1.5 * reading.baseline.older.scatter) if has_bounds(reading) else way

    cdef bint _has_outrun(self, double error) noexcept:
        cdef double way = self.could_wander(self.extent.n_values + self.extent.n_earlier)
        return self.reading.baseline.outside(error) > BY_CHANCE * way

    cdef bint is_wandering(self) noexcept:
        """Whether its page is long past, and it has done nothing but wander as it always could."""
        cdef Extent* extent = &self.extent
        return extent.n_values - extent.paged_at > ROUND and not (
            extent.is_critical or extent.is_change or extent.has_parted or extent.has_outrun
        )

    cdef bint is_critical_at(self, double error) noexcept:
        """Far outside its range and further than it could have wandered, or fallen to nothing."""
        cdef Baseline baseline = self.reading.baseline
        cdef double expected = fabs(baseline.expected)
        if self.reading.peaks.past.n_values < PROVISIONAL:
            return False
        if baseline.is_constant() and fabs(error) < SMALL_SHARE * expected:
            return False
        cdef double far = FAR * (baseline.below + baseline.above) * (1 + baseline.climb.is_uneven)
        return baseline.is_all_gone(error, baseline.below) or (
            baseline.outside(error) > far and self._has_outrun(error)
        )

    cdef bint _has_slipped(self) noexcept:
        """Whether only its timing has been wrong, and for longer than its period had held."""
        cdef Reading reading = self.reading
        cdef Baseline baseline = reading.baseline
        cdef double since_found = baseline.rhythm.pace.n_values - baseline.rhythm.pace.found_at
        if baseline.rhythm.cycle is None or not swings_as_usual(&reading.turns):
            return False
        if not self._is_in_bounds(self.extent.lowest, self.extent.highest):
            since_found = 0  # nothing has kept it in step during a fault that is now over
        return (
            self.extent.n_values > max(FIRST_SPAN, since_found / 2)
            and min(self.extent.fall, self.extent.rise) > baseline.rhythm.swing
            and self._swings_in_bounds()
        )

    cdef bint _swings_in_bounds(self) noexcept:
        """For its last two cycles or more, and about its level, which a slow climb would leave."""
        cdef Baseline baseline = self.reading.baseline
        cdef double[2] usual = [0, 0]
        baseline.rhythm.cycle.note_extremes(usual, baseline.rhythm.swing)
        cdef double n_values = 2 * max(FIRST_SPAN, self.reading.turns.highs.cycle)
        cdef (double, double) lately = latest_extremes(&self.reading.envelope, n_values)
        cdef double low = lately[0] - baseline.level, high = lately[1] - baseline.level
        cdef bint goes_as_far = min(low / usual[0], high / usual[1]) > 0.7
        return goes_as_far and self._is_in_bounds(lately[0], lately[1])

    cdef bint _is_in_bounds(self, double lowest, double highest) noexcept:
        cdef double level = self.reading.baseline.level
        cdef float* sizes = self.reading.peaks.sizes[<int>RECORD]
        return (
            level - lowest < (1 + STRAY) * sizes[<int>HEIGHT]
            and highest - level < (1 + STRAY) * sizes[<int>HEIGHT + VIEWS]
        )

    cdef bint _has_shown_teeth(self) noexcept:
        """A known sawtooth may go a little further than before, if it falls to its old foot."""
        if self.reading.teeth.n_known <= self.extent.n_teeth:
            return False
        return not self.extent.n_teeth or (
            not self.extent.is_critical and has_kept_its_foot(self.reading)
        )

    cdef bint has_shown_modes(self) noexcept:
        """Whether it keeps changing its level, and had been seen too briefly to show that."""
        if self.extent.is_sawtooth or self._has_begun_to_swing():
            return True
        cdef double n_values = min(FEW_STAYS * self._mean_stay(), self.extent.n_values)
        return self._leaps_about() and self.reading.peaks.past.n_values < n_values

    cdef bint _has_begun_to_swing(self) noexcept:
        """Beside the level at which it was first seen, as a motor's heat does once it is in use."""
        cdef Turns* turns = &self.reading.turns
        cdef double level = self.reading.baseline.level, gap = turns.high - turns.low
        if turns.n_turns < KNOWN_TURNS // 2 or self.reading.baseline.rhythm.swing:
            return False
        return max(turns.low - level, level - turns.high) < 2 * gap and (
            self.reading.peaks.past.n_values < min(
                FEW_STAYS * 2**min(turns.lows.usual, turns.highs.usual), self.extent.n_values / 4.0
            )
        )

    cdef bint _leaps_about(self) noexcept:
        """One that has crept much of the way has leapt by chance."""
        cdef Extent* extent = &self.extent
        return min(extent.n_up, extent.n_down) >= 2 and (
            3 * fabs(extent.crept) < extent.highest - extent.lowest < 3 * extent.longest_leap
        )

    cdef double _mean_stay(self) noexcept:
        return self.extent.n_values / (1.0 + self.extent.n_up + self.extent.n_down)

    cdef (double, double) stays(self) noexcept:
        """Its lowest and highest values, but for a visit that was brief and far beyond the rest."""
        cdef Reading reading = self.reading
        cdef double lowest = self.extent.lowest, highest = self.extent.highest, low, high
        cdef long long end = reading.envelope.n_values // STRETCH
        cdef long long n = min(self.extent.n_values // STRETCH, end)
        if n * STRETCH < FIRST_SPAN or self.extent.is_sawtooth or reading.baseline.rhythm.swing:
            return lowest, highest
        cdef double brief = self._mean_stay() / 3 if self.has_shown_modes() else n * STRETCH / 3
        low, high = usual_extremes(&reading.envelope, end - n, end, <int>min(brief / STRETCH, 5))
        low, high = min(low, reading.baseline.level), max(high, reading.baseline.level)
        cdef double far = 1.1 * max(high - low, span_of_modes(reading))
        return low if low - lowest > far else lowest, high if highest - high > far else highest

    cdef bint is_in_character(self) noexcept:
        """Whether such faults are just what this reading does, and so are to be learned."""
        cdef Reading reading = self.reading
        cdef bint is_brief = self.extent.n_outside <= 2
        if self.extent.is_swell:
            return False
        if not reading.baseline.state.grain:
            return is_brief
        cdef bint has_levels = reading.baseline.has_modes() or are_known(&reading.turns)
        if is_brief and has_levels and self.extent.is_change:
            return self.extent.beyond < STRAY  # or each visit to that mode would page in its turn
        cdef bint is_young = reading.peaks.past.n_values < 3 * PROVISIONAL
        if is_brief:
            return (is_young or reading.tail > SPIKY) and self._has_precedent()
        return is_young and self.extent.beyond < 1 and not self.extent.is_critical

    cdef bint _has_precedent(self) noexcept:
        """Or one wild value would stretch the range, and hide all that comes after it."""
        return max(self.extent.fall, self.extent.rise) < WILD * self.reading.peaks.furthest()

    cdef object fault(self):
        cdef Extent* extent = &self.extent
        cdef double unit = self.reading.baseline.state.unit or 1.0
        return Fault(
            Mark(extent.first_row, extent.first_time),
            Mark(extent.last_wrong_row + 1, extent.right_time),
            extent.first_row,
            self._length(),
            Size(self.way, unit * extent.fall, unit * extent.rise),
            extent.is_over != 0,
            extent.is_critical != 0,
            extent.is_worse != 0,
            extent.is_settled != 0,
            n_right=self._n_right(),
            is_familiar=self._is_familiar(),
            stayed=unit * self._furthest_stay() if extent.is_over else 0.0,
            is_slight=extent.beyond < FAR and extent.n_outside < FEWEST_QUIET_ROWS,
        )

    cdef double _furthest_stay(self) noexcept:
        cdef Extent* e = &self.extent
        cdef (double, double) stays = self.stays()
        return max(e.fall - (stays[0] - e.lowest), e.rise - (e.highest - stays[1]))

    cdef long long _length(self) noexcept:
        """In rows, without those for which a large fault only echoed in the means."""
        cdef Extent* extent = &self.extent
        cdef long long last = extent.last_wrong_row
        if extent.beyond > FAR and last - extent.last_outside_row < QUIET_ROWS:
            last = extent.last_outside_row
        return max(1, last + 1 - extent.first_row)

    cdef bint _is_familiar(self) noexcept:
        cdef Reading one = self.reading
        cdef bint is_shared = one.beyond > 0 or self.extent.is_joint or one.has_overstayed
        return one.is_judged and is_shared and one.beyond_mark(EVER, VALUE) <= STRAY

    cdef long long _n_right(self) noexcept:
        """Only after a large fault, which its means echo. A mild one often looks right."""
        cdef Baseline baseline = self.reading.baseline
        cdef long long back, n_inside = 0
        cdef double outside
        for back in range(min(ECHO, baseline.state.n_values)):
            outside = baseline.outside(baseline.past_error(back))
            if 2 * outside > baseline.below + baseline.above:
                return max(n_inside, <long long>self.extent.n_quiet)
            n_inside += outside <= 0 and n_inside == back
        return 0


cdef Departure begin_departure(
    Reading reading, Py_ssize_t column, const Moment* now, const Onset* onset, bint is_joint,
    long long first_row, double first_time,
):
    cdef Departure departure = Departure(reading, column)
    cdef Extent* extent = &departure.extent
    cdef Baseline baseline = reading.baseline
    cdef long long shown = VALUE if reading.beyond > 0 else onset.lead
    cdef bint is_up = reading.views[shown] > 0
    ways = ("smooth", "rough") if shown in (ROUGH, QUICK_ROUGH) else ("down", "up")
    departure.way = ways[is_up]
    extent.lead, extent.is_joint, extent.side = onset.lead, is_joint, 1 if is_up else -1
    extent.is_drift, extent.is_sure_drift = onset.drift != 0, onset.is_sure
    extent.is_critical = extent.is_dry = has_dried_up(reading)
    extent.first_row, extent.first_time, extent.last_wrong_row = first_row, first_time, now.row
    if reading.beyond < FAR / 2 and not reading.can_wander():
        extent.is_gradual = departure._is_off()
    extent.is_change = reading.beyond <= 0 and not reading.n_untied
    extent.is_noise = baseline.state.grain > 0 and not reading.is_smooth()
    extent.is_noise &= reading.peaks.past.n_values >= PROVISIONAL
    if reading.swollen_by:
        departure.way, extent.is_swell = "rough" if reading.swollen_by >= 1 else "smooth", True
        if not onset.is_rhythm and max(reading.swollen_by, 1 / reading.swollen_by) > OTHER_NOISE:
            extent.usual_step = reading.course.mean_step
        extent.is_change, extent.is_gradual, extent.is_rhythm = False, False, onset.is_rhythm
    elif reading.is_smooth() and not (baseline.rhythm.swing or is_machine(reading)):
        # A young one has no envelope yet.
        extent.wander = max(reading.envelope.wander, reading.course.pulls[<int>MEAN_32])
    elif reading.is_smooth() and baseline.rhythm.is_by_clock() and reading.is_wanderer():
        extent.wander = reading.course.pulls[<int>MEAN_32]  # its envelope moves with the day
    elif reading.can_wander() and not (baseline.rhythm.swing or is_machine(reading)):
        # Its envelope moves with its noise, and its eras with a rhythm that it has learned since.
        extent.wander = baseline.usual_move(STRETCH)
    if baseline.climb.is_uneven:
        extent.wander = baseline.leeway(STRETCH) / 3
    cdef Envelope* envelope = &reading.envelope
    extent.squeezed = envelope.is_squeezed[0] - envelope.is_squeezed[1]
    extent.squeezed *= extent.squeezed * reading.direction >= 0
    extent.old_bound = envelope.low + (envelope.high - envelope.low) * (0.5 - 0.3 * extent.squeezed)
    extent.lowest = extent.highest = baseline.value
    extent.fall, extent.rise = baseline.below, baseline.above
    extent.reach[0][<int>BELOW], extent.reach[0][<int>ABOVE] = baseline.below, baseline.above
    # A fault that took long to show needs as long to show that it has stopped.
    extent.n_earlier = now.row - first_row
    extent.span_end, extent.earlier_mean = max(FIRST_SPAN, extent.n_earlier - 100.0), NAN
    if reading.is_wanderer() and not (onset.is_sure or extent.is_swell) and (
        fabs(baseline.error) < BY_CHANCE * departure.could_wander(extent.n_earlier)
    ):
        extent.span_end = FIRST_SPAN
    if extent.is_swell:
        extent.span_end = max(extent.span_end, RISES * SPAN * BLOCK)
    if is_machine(reading):  # a span must show most of its levels
        extent.span_end = max(extent.span_end, 2 * longest_turn(reading))
    extent.n_teeth = reading.teeth.n_known
    extent.renew_at = reading.renew_at
    if onset.drift:
        extent.side, departure.way = (1, "up") if onset.drift > 0 else (-1, "down")
    doubt_trend(reading)
    return departure
