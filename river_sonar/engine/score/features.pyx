"""A row's features: its worst reading's own, a summary of all readings, and SONARC's."""

cimport cython
from libc.math cimport exp, fabsf

from ..baseline.baseline cimport Baseline
from ..baseline.bits cimport octaves
from ..baseline.peaks cimport EVER, MARKS, RECORD, ROUTINE, USUAL, count_value, note_peaks
from ..dev cimport K
from ..structs cimport Schema
from .reading cimport JUMP, LATELY, MEDIUM, ROUGH, SHORT, SLOW, VALUE, LONG

cdef float[4] TRACE_SHARES = [1 / 3., 1 / 10., 1 / 40., 1 / 300.]

cdef Together[1] one_together
cdef Together[:] together_view = one_together
cdef Schema TOGETHER = Schema(together_view)


cdef inline float within(float value, float low, float high) noexcept:
    return max(low, min(high, value))


@cython.final
cdef class Features:
    def __cinit__(self):
        self.peaks = Peaks()

    cdef void describe_readings(self, list readings, bint with_held) noexcept:
        cdef Reading reading, worst = None
        cdef Py_ssize_t v, c
        cdef float n = 0, second = -3, beyond = -1, order = 0, n_outside = 0
        cdef float* vector = self.vector
        cdef float* most = vector + 4 * VIEWS
        cdef float* mean = vector + 5 * VIEWS
        cdef float* context = vector + 6 * VIEWS + 4 * JOINTS
        for v in range(VIEWS):
            most[v], mean[v] = -4, 0
        for item in readings:
            reading = <Reading>item
            if not reading.is_judged or (reading.is_held and not with_held):
                continue
            n, order, beyond = n + 1, order + reading.order(), max(beyond, <float>min(reading.beyond, 99.0))
            n_outside += reading.beyond > 0
            for v in range(VIEWS):
                most[v] = max(most[v], reading.over_record[v])
                mean[v] += max(<float>0, min(<float>4, reading.over_usual[v] + 1))
            if worst is None or reading.rank > worst.rank:
                second, worst = second if worst is None else worst.rank, reading
            else:
                second = max(second, reading.rank)
        self.worst, self.size = worst, -1
        if worst is None:
            return
        self.size = 0
        for v in range(VIEWS):
            c = v + VIEWS * (worst.views[v] > 0)
            vector[v], vector[VIEWS + v] = worst.over_usual[v], worst.over_record[v]
            vector[2 * VIEWS + v] = within(worst.sizes[v] - worst.peaks.logs[<int>EVER][c], -4, 4)
            vector[3 * VIEWS + v] = within(worst.sizes[v] - worst.peaks.logs[<int>ROUTINE][c], -3, 6)
            mean[v] = octaves(mean[v] / n + <float>0.1)
            self.size += max(<float>-1.5, worst.over_usual[v]) * <float>(1.0 / VIEWS)
        if not with_held or self.next.n_ordered == self.state.n_ordered:
            self.next.n_ordered = min(self.state.n_ordered + 1, 4000.0)
            self.next.order = self.state.order + (order / n - self.state.order) / self.next.n_ordered

        cdef Baseline baseline = worst.baseline
        context[0] = 1 if worst.views[<int>VALUE] > 0 else -1
        context[1] = within(octaves(<float>min(worst.beyond, 99.0) + 0.55), -3, 3)
        context[2] = within(octaves(beyond + <float>0.55), -3, 3) if beyond > -0.5 else -3
        context[3] = within(octaves(worst.course.mean_step / worst.course.mean_size), -6, 2)
        context[4] = worst.course.moving
        context[5] = within(octaves(baseline.rhythm.swing / (baseline.state.spread + 1e-30) + 0.5), -1, 4)
        context[6] = within(octaves((baseline.state.below + baseline.state.above) / worst.course.mean_size), 1, 10)
        context[7] = octaves(min(worst.peaks.past.n_values, 8000))
        context[8] = octaves(min(baseline.state.age, 4000.0))
        context[9] = within(second, -3, 8)
        context[10] = octaves(n)
        context[11] = octaves(1 + n_outside)
        context[12] = within(octaves(baseline.widening), -3, 3)
        context[16] = within(octaves(fabsf(baseline.error) / (fabsf(baseline.expected) + 1e-30)), -8, 3)
        context[17] = octaves(worst.tail)
        context[13] = within(self.state.order * 4, 0, 1)

    cdef void describe_together(self, double strangeness) noexcept:
        """After `describe_readings`, of those that no incident holds."""
        cdef Together* state = &self.next
        cdef float* mean = self.vector + 5 * VIEWS
        cdef float* out = self.vector + 6 * VIEWS
        cdef Py_ssize_t j, mark
        cdef float size
        strangeness = min(strangeness, 20.0)
        state.lasting += min(strangeness - state.lasting, 3.0) / 12
        state.quick += (strangeness + 1e-30 - state.quick) / 3
        state.lasting = min(state.lasting, state.quick + 1)
        self.joint[0], self.joint[1] = exp(strangeness / 2) - 1, exp(state.lasting / 2) - 1
        self.joint[2] = self.joint[3] = 0
        if self.worst is not None:
            self.joint[2] = exp((mean[<int>VALUE] + mean[<int>JUMP] + mean[<int>SHORT] + mean[<int>MEDIUM]) * 0.25)
            self.joint[3] = exp((mean[<int>LONG] + mean[<int>LATELY] + mean[<int>ROUGH] + mean[<int>SLOW]) * 0.25)
        for j in range(JOINTS):
            size = octaves(max(self.joint[j], <float>0))
            for mark in range(<int>MARKS):
                out[4 * j + mark] = within(size - self.peaks.logs[mark][VIEWS + j], -3, 5) if self.peaks.past.n_blocks >= 3 else -1
        self.vector[6 * VIEWS + 4 * JOINTS + 15] = octaves(1 + state.lasting)

    cdef void add_traces(self, bint of_free, double strangeness) noexcept:
        cdef float* traces = &self.next.free_traces[0] if of_free else &self.next.traces[0]
        cdef float* out = self.vector + N_FEATURES - TRACES
        cdef Py_ssize_t i
        for i in range(TRACES):
            out[i] = traces[i]
            traces[i] += (self.size - traces[i]) * TRACE_SHARES[i]
        self.vector[6 * VIEWS + 4 * JOINTS + 14] = octaves(1 + min(strangeness, 30.0))

    cdef float joint_excess(self, Py_ssize_t joint, float value) noexcept:
        """In octaves over its record."""
        return octaves(max(value, <float>0)) - self.peaks.logs[<int>RECORD][VIEWS + joint]

    cdef void take(self, bint learn, bint is_open) noexcept:
        if not learn:
            self.next.n_ordered, self.next.order = self.state.n_ordered, self.state.order
        self.state = self.next
        if learn and self.worst is not None:
            note_peaks(self.peaks, self.joint)
            if count_value(self.peaks):
                self.peaks.end_block(0.01)

    cdef void calm_down(self) noexcept:
        """What made the row strange now belongs to an incident, and is no more news."""
        self.state.lasting = self.state.quick = 0.0
        for i in range(TRACES - 1):
            self.state.free_traces[i] = self.state.free_traces[TRACES - 1]
        self.peaks.set_aside()
        self.peaks.end_fault(True)

    cdef dict record(self):
        return TOGETHER.record(&self.state) | {"peaks": self.peaks.record()}

    cdef int restore(self, fields) except -1:
        TOGETHER.restore(&self.state, fields)
        return self.peaks.restore(fields.part("peaks"))
