"""A row's features: its worst reading's own, a summary of all readings, and SONARC's."""

cimport cython
from libc.math cimport fabsf, sqrtf

from ..baseline.baseline cimport Baseline
from ..baseline.bits cimport octaves, power_of_two
from ..baseline.peaks cimport EVER, RECORD, USUAL, count_value, note_peaks
from ..dev cimport K
from ..structs cimport Schema
from .views cimport JUMP, LATELY, LONG, MEDIUM, ROUGH, SHORT, SLOW, VALUE

cdef float[4] TRACE_SHARES = [1 / 3., 1 / 10., 1 / 40., 1 / 300.]
cdef float ROUSING = 0.3  # octaves over a usual peak, below which no row is weighed
cdef double ORDER_ROWS = 4000

cdef Together[1] one_together
cdef Together[:] together_view = one_together
cdef Schema TOGETHER = Schema(together_view)


cdef inline float within(float value, float low, float high) noexcept:
    return max(low, min(high, value))


cdef inline float as_size(double strangeness) noexcept:
    """Strangeness grows as a logarithm, and peaks are kept of sizes."""
    return power_of_two(<float>(0.72 * within(strangeness, 0, 20))) - 1


cdef inline float pool(const float* pooled, int a, int b, int c, int d) noexcept:
    return power_of_two((pooled[a] + pooled[b] + pooled[c] + pooled[d]) / 4)


@cython.final
cdef class Features:
    def __cinit__(self):
        self.peaks = Peaks()

    cdef void sum_up(self, list readings, bint with_held) noexcept:
        """Set `summary`, and find the worst reading, if any is judged."""
        cdef Reading reading, worst = None
        cdef Py_ssize_t v
        cdef float n = 0, second = -3, order = 0, over
        cdef float most[VIEWS]
        cdef float pooled[VIEWS]
        for v in range(VIEWS):
            most[v], pooled[v] = -4, 0
        for item in readings:
            reading = <Reading>item
            if not reading.is_judged or (reading.is_held and not with_held):
                continue
            n, order = n + 1, order + reading.order()
            for v in range(VIEWS):
                most[v] = max(most[v], reading.over_record[v])
                over = within(reading.over_usual[v] + 2, 0, 6)
                pooled[v] += over * over
            if worst is None or reading.rank > worst.rank:
                second, worst = second if worst is None else worst.rank, reading
            else:
                second = max(second, reading.rank)
        self.worst, self.second, self.n_readings = worst, second, n
        if worst is None:
            return
        self.order, self.summary.size = order / n, 0
        for v in range(VIEWS):
            self.summary.most[v], self.summary.pooled[v] = most[v], sqrtf(pooled[v] / n) - 2
        for v in range(OWN):
            self.summary.size += max(<float>-1.5, worst.over_usual[v]) * <float>(1.0 / OWN)

    cdef bint follow(self, double strangeness) noexcept:
        """Move the joint views on, after `sum_up`. Returns whether the row is worth weighing."""
        cdef Together* state = &self.next
        cdef Py_ssize_t i
        cdef float most = -99
        state[0] = self.state
        strangeness = min(strangeness, 20.0)
        state.lasting += min(strangeness - state.lasting, 3.0) / 12
        state.quick += (strangeness + 1e-30 - state.quick) / 3
        state.lasting = min(state.lasting, state.quick + 1)
        if self.worst is None:
            return False
        state.n_ordered = min(state.n_ordered + 1, ORDER_ROWS)
        state.order += (self.order - state.order) / state.n_ordered
        for i in range(TRACES):
            state.traces[i] += (self.summary.size - state.traces[i]) * TRACE_SHARES[i]
        self.joint[<int>STRANGE] = as_size(strangeness)
        self.joint[<int>LASTING] = as_size(state.lasting)
        self.joint[<int>QUICK] = pool(self.summary.pooled, VALUE, JUMP, SHORT, MEDIUM)
        self.joint[<int>STEADY] = pool(self.summary.pooled, LONG, LATELY, ROUGH, SLOW)
        for i in range(OWN):
            most = max(most, self.worst.over_usual[i])
        if self.peaks.past.n_blocks >= 3:
            for i in range(<int>JOINTS):
                most = max(most, octaves(self.joint[i]) - self.peaks.logs[<int>USUAL][VIEWS + i])
        return most > ROUSING

    cdef void describe(self, double strangeness) noexcept:
        """Set `inputs`, after `follow`."""
        cdef Inputs* inputs = &self.inputs
        cdef Reading worst = self.worst
        cdef Baseline baseline = worst.baseline
        cdef Py_ssize_t i
        cdef float size = worst.course.mean_size
        stand(worst.peaks, worst.views, OWN, inputs.own)
        stand(self.peaks, self.joint, JOINTS, inputs.joint)
        for i in range(OWN):
            inputs.most[i], inputs.pooled[i] = self.summary.most[i], self.summary.pooled[i]
        inputs.traces = self.state.traces
        inputs.second, inputs.n_readings = within(self.second, -3, 8), octaves(self.n_readings)
        inputs.order = within(4 * self.state.order, 0, 1)
        inputs.strangeness = octaves(1 + within(strangeness, 0, 30))
        inputs.lasting = octaves(1 + within(self.next.lasting, 0, 30))
        inputs.side = 1 if worst.views[<int>VALUE] > 0 else -1
        inputs.smoothness = within(octaves(worst.course.mean_step / size), -6, 2)
        inputs.moving = worst.course.moving
        inputs.rhythm = within(octaves(baseline.rhythm.swing / size + 0.5), -1, 4)
        inputs.spikiness = within(octaves(worst.usual_width() / size), 0, 6)
        inputs.tail = octaves(worst.tail)
        inputs.n_values = octaves(min(worst.peaks.past.n_values, 8000))
        inputs.age = octaves(min(baseline.state.age, 4000.0))
        inputs.widening = within(octaves(baseline.widening), -3, 3)
        size = fabsf(baseline.expected) + <float>1e-30
        inputs.change = within(octaves(fabsf(baseline.error) / size), -8, 3)

    cdef float over_record(self, Joint joint, double strangeness) noexcept:
        return octaves(as_size(strangeness)) - self.peaks.logs[<int>RECORD][VIEWS + <int>joint]

    cdef void take(self, bint learn) noexcept:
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
            self.state.traces[i] = self.state.traces[TRACES - 1]
        self.peaks.set_aside()
        self.peaks.end_fault(VIEWS, VIEWS if K[41] else 0)

    cdef dict record(self):
        return TOGETHER.record(&self.state) | {"peaks": self.peaks.record()}

    cdef int restore(self, fields) except -1:
        TOGETHER.restore(&self.state, fields)
        return self.peaks.restore(fields.part("peaks"))


cdef void stand(Peaks peaks, const float* views, Py_ssize_t n, Standing* standings) noexcept:
    """Set the first `n` views against their past."""
    cdef Py_ssize_t v, c
    cdef float size
    cdef float as_high[VIEWS]
    cdef float ago[VIEWS]
    peaks.look_back(views, as_high, ago)
    for v in range(n):
        c, size = v + VIEWS * (views[v] > 0), octaves(fabsf(views[v]))
        if peaks.past.n_blocks < 2:
            standings[v] = Standing(-1, -1, -1, 2, 0)
            continue
        standings[v] = Standing(
            within(size - peaks.logs[<int>USUAL][c], -3, 6),
            within(size - peaks.logs[<int>RECORD][c], -4, 4),
            within(size - peaks.logs[<int>EVER][c], -4, 4),
            octaves(1 + as_high[v]),
            octaves(1 + ago[v]),
        )
