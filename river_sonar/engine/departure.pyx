"""What a reading does while an incident holds its baseline: how far it goes, and if it is back."""

cimport cython
from libc.math cimport NAN, fabs, isnan, sqrt

from .baseline.baseline cimport Baseline
from .baseline.peaks cimport RECORD, USUAL, VIEWS
from .dev cimport K
from .score.views cimport *
from .structs cimport Schema

cdef long long QUIET_ROWS = 30, FEWEST_QUIET_ROWS = 12, QUIET_VALUES = 3
cdef double QUIET_SECONDS = 7200
cdef long long ONSET = 5  # values that a fault may take to reach its size
cdef double FIRST_SPAN = 300
cdef long long PROVISIONAL = 100

cdef Extent[1] one_extent
cdef Extent[:] extent_view = one_extent
cdef Schema EXTENT = Schema(extent_view)


@cython.final
cdef class Departure:
    cdef bint follow(self, const Moment* now, bint is_out_of_step) noexcept:
        """Take the row looked at. Returns whether there is news: it is worse, settled or over."""
        cdef Extent* extent = &self.extent
        cdef Reading reading = self.reading
        cdef Baseline baseline = reading.baseline
        cdef double u = baseline.deviation, margin, offset = baseline.rhythm.offset
        cdef bint was_settled = extent.is_settled
        extent.is_worse = False
        if now.row == extent.last_wrong_row + 1:
            extent.right_time = now.time
        if isnan(reading.value):
            return False
        extent.n_values += 1
        extent.n_outside += reading.beyond > 0
        extent.beyond = max(extent.beyond, reading.beyond)
        if self._is_wrong(is_out_of_step) or extent.n_values == 1:
            extent.n_quiet, extent.last_wrong_row = 0, now.row
            extent.last_wrong_time = extent.right_time = now.time
        else:
            extent.n_quiet += 1
            extent.is_over = extent.n_quiet >= QUIET_VALUES and reading.beyond <= 0 and (
                now.row - extent.last_wrong_row >= QUIET_ROWS + K[4]
                or (
                    now.row - extent.last_wrong_row >= FEWEST_QUIET_ROWS
                    and now.time - extent.last_wrong_time >= QUIET_SECONDS
                )
            )

        if extent.n_values == 1:
            extent.low = extent.high = u
            extent.is_critical = self._is_critical(u)
        extent.distance += (fabs(u) - extent.distance) / min(extent.n_values, 4)
        if reading.is_judged:
            margin = (0.9 + K[5]) * max((baseline.state.below + baseline.state.above) * reading.tail, 2 * (extent.high - extent.low))
            if not baseline.state.grain:
                margin = max(margin, 0.5 * max(extent.below, extent.above))
            if u > extent.above + margin or u < -extent.below - margin:
                extent.is_worse |= extent.n_values > ONSET or (not extent.is_critical and self._is_critical(u))
            elif extent.distance > (4 if extent.is_critical else 1.5) * extent.paged_distance and extent.n_values > ONSET * extent.is_critical:
                extent.is_worse |= self._is_critical(reading.next.means[<int>MEAN_2]) and self._is_critical(u) and self._is_critical(extent.distance if u > 0 else -extent.distance)
            if extent.is_worse:
                extent.is_critical |= self._is_critical(u)
            if extent.is_worse or (extent.n_values <= ONSET and (extent.is_critical or extent.n_values == 1)):
                extent.paged_distance = max(extent.paged_distance, fabs(u))
            extent.below, extent.above = max(extent.below, -u), max(extent.above, u)
        extent.low = min(u, extent.low + (u - extent.low) / 256)
        extent.high = max(u, extent.high + (u - extent.high) / 256)

        extent.n_offsets += 1
        extent.offsets += offset
        extent.errors += baseline.error
        extent.squares += offset * offset
        extent.products += offset * baseline.error
        self._check_settling()
        return extent.is_over or extent.is_worse or extent.is_settled != was_settled

    cdef bint _is_wrong(self, bint is_out_of_step) noexcept:
        """Outside its range, or still as it was in whichever way it stood out."""
        cdef Reading reading = self.reading
        cdef Py_ssize_t v, i
        cdef float* levels = reading.next.means
        cdef float below = reading.peaks.sizes[<int>RECORD][<int>LATELY]
        cdef float above = reading.peaks.sizes[<int>RECORD][<int>LATELY + VIEWS]
        # Slow means would outlast the fault by hundreds of values.
        for i in (<int>MEAN_32, <int>ROBUST_32, <int>ROBUST_128):
            levels[i] = max(levels[<int>MEAN_8] - above, min(levels[<int>MEAN_8] + below, levels[i]))
        if not reading.is_judged:
            return False
        cdef Extent* extent = &self.extent
        cdef bint is_wrong = reading.beyond > 0.25 + K[29] or (reading.beyond > 0 and extent.was_outside)
        cdef float size
        extent.was_outside = 4 if reading.beyond > 0 else max(0, extent.was_outside - 1)
        for v in range(<int>SCORED):
            size = reading.views[v] * (1 if v == ROUGH or v == QUICK_ROUGH else extent.side)
            if v == extent.lead:
                size = fabs(reading.views[v]) if v == ROUGH or v == QUICK_ROUGH else size
            elif v not in (LATELY, SLOW, ROUGH, FLOOR, CEILING):
                continue
            extent.most[v] = max(extent.most[v], size)
            if size > (0.4 + K[30]) * extent.most[v] and reading.over_record[v] > (K[6] if v == extent.lead else 0.5 + K[11]):
                is_wrong = True
        return is_wrong or (extent.is_joint and is_out_of_step)

    cdef bint _is_plain(self, double deviation) noexcept:
        cdef Baseline baseline = self.reading.baseline
        cdef double margin = (0.9 + K[5]) * (baseline.state.below + baseline.state.above)
        return deviation > baseline.state.above + margin or deviation < -baseline.state.below - margin

    cdef bint _is_critical(self, double deviation) noexcept:
        """Far outside its range, or fallen to nearly nothing from a range well above that."""
        cdef Baseline baseline = self.reading.baseline
        cdef double expected = fabs(baseline.expected), error = deviation * baseline.widening
        if self.reading.peaks.past.n_values < PROVISIONAL:
            return False  # it may be the start that was odd
        if not baseline.state.grain and fabs(error) < 0.05 * expected:
            return False  # a constant has no noise to be measured by
        if deviation < -baseline.state.below and not baseline.is_log and baseline.state.lowest >= 0:
            if error < -0.9 * expected and baseline.state.below * baseline.widening < 0.7 * expected:
                return True
        return self._is_plain(deviation)

    cdef void _check_settling(self) noexcept:
        """Compare the mean distance over spans that grow, so that even a slow move shows."""
        cdef Extent* extent = &self.extent
        cdef Reading reading = self.reading
        cdef double mean, doubt
        extent.n_span += 1
        extent.span_total += fabs(reading.baseline.deviation)
        extent.span_steps += fabs(reading.baseline.deviation - reading.course.last)
        if extent.n_values < extent.span_end:
            return
        mean = extent.span_total / extent.n_span
        doubt = 3 * extent.span_steps / extent.n_span * sqrt(2 / extent.n_span)
        doubt = max(doubt, 0.05 * mean, 1.5 * reading.peaks.sizes[<int>USUAL][<int>SLOW], 1.5 * reading.peaks.sizes[<int>USUAL][<int>SLOW + VIEWS])
        extent.is_settled = fabs(mean - extent.earlier_mean) <= doubt
        extent.span_end += extent.n_span * (1.0 if isnan(extent.earlier_mean) else 1.5)
        extent.earlier_mean, extent.n_span, extent.span_total, extent.span_steps = mean, 0, 0, 0

    cdef bint is_in_character(self) noexcept:
        """Whether such faults are just what this reading does, and so are to be learned."""
        cdef Reading reading = self.reading
        cdef bint is_brief = self.extent.n_outside <= 2 + K[25]
        if reading.peaks.past.n_values < 300 + K[26]:
            return is_brief or self.extent.beyond < 1
        if not reading.baseline.state.grain:
            return is_brief
        return reading.tail > 1.3 + K[27] and (is_brief or self.extent.beyond < 1 + K[28])

    cdef double stretch(self) noexcept:
        """How many times as large the rhythm has been, if enough of it has gone by to tell."""
        cdef Extent* e = &self.extent
        cdef double swing = self.reading.baseline.rhythm.swing
        cdef double variance = e.squares / e.n_offsets - (e.offsets / e.n_offsets)**2
        if not (swing and variance > swing * swing / 2):
            return 1.0
        return max(0.01, 1 + (e.products / e.n_offsets - e.offsets * e.errors / e.n_offsets**2) / variance)

    cdef dict record(self):
        return EXTENT.record(&self.extent) | {"way": self.way}


cdef Departure begin_departure(
    Reading reading, const Moment* now, long long lead, bint is_joint, long long first_row,
    double first_time,
):
    cdef Departure departure = Departure.__new__(Departure)
    cdef Extent* extent = &departure.extent
    departure.reading = reading
    extent.lead, extent.is_joint = lead, is_joint
    extent.side = 1 if reading.views[<int>VALUE if reading.beyond > 0 else lead] > 0 else -1
    extent.first_row, extent.first_time, extent.last_wrong_row = first_row, first_time, now.row
    extent.below, extent.above = reading.baseline.state.below, reading.baseline.state.above
    extent.span_end, extent.earlier_mean = max(FIRST_SPAN, now.row - first_row - 100.0), NAN
    return departure


cdef Departure restore_departure(Reading reading, fields):
    cdef Departure departure = Departure.__new__(Departure)
    departure.reading = reading
    EXTENT.restore(&departure.extent, fields)
    departure.way = fields.value("way", str)
    return departure
