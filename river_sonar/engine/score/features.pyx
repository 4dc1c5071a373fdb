"""A row's features: its worst reading's own, a summary of all readings, and SONARC's."""

cimport cython
from cpython.object cimport PyObject
from libc.math cimport fabsf, sqrt, sqrtf

from ..baseline.bits cimport octaves, power_of_two
from ..borrowed cimport item_of, length_of
from .peaks cimport EARLIER, EVER, RECORD, USUAL
from .envelope cimport beyond_envelope, times_reached
from .loops cimport pool_views
from .reading cimport MATURE, Change
from .turns cimport are_known
from .views cimport HEIGHT, RANGE, ROBUST_128, ROBUST_500

# A row is weighed only if its worst reading's rank, or a joint view over its usual peak, is above
# these. That spares most rows of a calm stream.
cdef float ROUSING_RANK = -1.0, ROUSING_OCTAVES = 0.5
cdef double ORDER_ROWS = 4000
cdef long long LONG_HELD = 600


cdef inline float within(float value, float low, float high) noexcept nogil:
    return max(low, min(high, value))


cdef inline float as_size(double strangeness) noexcept nogil:
    """Strangeness grows as a logarithm, and peaks are kept of sizes."""
    return power_of_two(<float>(0.72 * within(strangeness, 0, 20))) - 1


cdef inline float as_octaves(double beyond) noexcept nogil:
    return octaves(within(beyond, 0, 16) + <float>(1 / 16.0))


cdef inline double followed(double mean, double strangeness, double n_rows) noexcept nogil:
    """A mean that one wild row lifts little, and that falls with the first calm one."""
    return min(mean + min(strangeness - mean, 3.0) / n_rows, 2 * strangeness + 2)


@cython.final
cdef class Features:
    def __cinit__(self):
        self.peaks = Peaks()

    cdef void begin_row(self) noexcept nogil:
        self.next, self.worst, self.beyond = self.state, -1, 0

    cdef void sum_up(self, list readings, bint with_held, Py_ssize_t only=-1) noexcept nogil:
        """Set the readings' part of `summary`, and find the worst of those that are judged."""
        cdef Summary* summary = &self.summary
        cdef Py_ssize_t j, v, worst = -1
        cdef float rank, n = 0, first = -3, second = -3
        cdef double beyond = 0
        cdef PyObject* item
        for v in range(VIEWS):
            summary.most[v], summary.pooled[v] = -4, 0
        for j in range(max(only, 0), only + 1 or length_of(readings)):
            item = item_of(readings, j)
            if not (<Reading>item).is_judged or ((<Reading>item).is_held and not with_held):
                continue
            n, beyond, rank = n + 1, max(beyond, (<Reading>item).beyond), (<Reading>item).rank
            pool_views(
                summary.most, summary.pooled, (<Reading>item).over_record,
                (<Reading>item).over_usual,
            )
            if worst < 0 or rank > first:
                second, first, worst = first, rank, j
            else:
                second = max(second, rank)
        self.worst, self.worst_rank, self.second = worst, first, second
        self.n_readings, self.beyond = n, beyond
        if worst >= 0:
            n = 1 / n
            for v in range(VIEWS):
                summary.pooled[v] = sqrtf(summary.pooled[v] * n) - 2

    cdef void complete_summary(
        self, Reading worst, double strangeness, long long held_for
    ) noexcept nogil:
        cdef Summary* summary = &self.summary
        cdef float held = min(held_for, LONG_HELD)
        summary.strangeness = octaves(1 + strangeness)
        summary.lately = octaves(1 + followed(self.state.lately, strangeness, 12))
        summary.quick = octaves(1 + followed(self.state.just, strangeness, 4))
        summary.is_held, summary.held_octaves = held > 0, octaves(1 + held / 8)
        summary.held_share = held / LONG_HELD
        summary.n_values = octaves(min(worst.peaks.past.n_values, MATURE))

    cdef double ordered(self, Reading worst) noexcept nogil:
        """1 for readings with a rhythm or a memory, and 0 for rows that might be shuffled."""
        if worst.baseline.rhythm.swing:
            return 1.0
        cdef double doubt = sqrt((self.state.order_squares + 1e-9) / (self.state.n_ordered + 1))
        return within(self.state.order / doubt - 3.5, 0, 1)

    cdef bint follow(self, double strangeness) noexcept nogil:
        """Move the joint views on, after `sum_up`. Returns whether the row is worth weighing."""
        cdef Together* state = &self.next
        cdef Py_ssize_t i
        cdef float most = -99
        strangeness = min(strangeness, 20.0)
        state.lasting += min(strangeness - state.lasting, 3.0) / 12
        state.quick += (strangeness + 1e-30 - state.quick) / 3
        state.lasting = min(state.lasting, state.quick + 1)
        if self.worst < 0:
            return False
        self._set_joint(strangeness, state.lasting)
        if self.worst_rank > ROUSING_RANK:
            return True
        if self.peaks.past.n_blocks >= 3:
            for i in range(<int>JOINTS):
                most = max(most, octaves(self.joint[i]) - self.peaks.logs[<int>USUAL][VIEWS + i])
        return most > ROUSING_OCTAVES

    cdef void describe(self, Reading worst, double strangeness, double lasting) noexcept nogil:
        """Set `inputs`, after `follow`."""
        cdef Inputs* inputs = &self.inputs
        cdef float size = worst.course.mean_size
        stand(worst.peaks, worst.views, OWN, inputs.own)
        stand(self.peaks, self.joint, JOINTS, inputs.joint)
        inputs.second, inputs.n_readings = within(self.second, -3, 8), octaves(self.n_readings)
        inputs.order = within(4 * self.state.order, 0, 1)
        inputs.strangeness = octaves(1 + within(strangeness, 0, 30))
        inputs.lasting = octaves(1 + within(lasting, 0, 30))
        inputs.smoothness = within(octaves(worst.course.mean_step / size), -6, 2)
        inputs.moving = worst.course.moving
        inputs.rhythm = within(octaves(worst.baseline.rhythm.swing / size + 0.5), -1, 4)
        inputs.spikiness = within(octaves(worst.usual_width() / size), 0, 6)
        inputs.tail = octaves(worst.tail)
        inputs.n_values = octaves(min(worst.peaks.past.n_values, 8000))
        inputs.age = octaves(min(worst.baseline.state.age, 4000.0))
        inputs.widening = within(octaves(worst.baseline.widening), -3, 3)
        inputs.beyond = as_octaves(worst.beyond)
        inputs.drift = octaves(within(fabsf(worst.drift_ratio(ROBUST_500)), 1, 32))
        cdef Change change = worst.change()
        inputs.changed, inputs.changed_tail = within(change.over, -1, 4), within(change.tail, 0, 4)
        inputs.changed_for = octaves(within(change.n_values, 16, 512) / 16)
        inputs.beyond_height = as_octaves(worst.beyond_mark(RECORD, HEIGHT))
        inputs.beyond_earlier = as_octaves(worst.beyond_mark(EARLIER, RANGE))
        inputs.beyond_height_earlier = as_octaves(worst.beyond_mark(EARLIER, HEIGHT))
        inputs.beyond_ever = as_octaves(worst.beyond_mark(EVER, HEIGHT))
        inputs.beyond_envelope = as_octaves(beyond_envelope(&worst.envelope, worst.baseline.value))
        inputs.reached = octaves(
            1 + times_reached(&worst.envelope, worst.baseline.value, worst.baseline.error > 0)
        )
        inputs.has_turns = are_known(&worst.turns)
        inputs.has_modes = worst.baseline.has_modes()
        inputs.old_drift = worst.baseline.old_share(
            worst.baseline.drift() + worst.next.means[<int>ROBUST_128]
        )
        size = fabsf(worst.baseline.expected) + <float>1e-30
        inputs.change = within(octaves(fabsf(worst.baseline.error) / size), -8, 3)

    cdef void describe_alone(
        self, list readings, Py_ssize_t column, double strangeness
    ) noexcept nogil:
        """Set `inputs` for a held reading, after `take`."""
        self.sum_up(readings, True, column)
        self._set_joint(strangeness, self.state.lately)
        self.describe(<Reading>item_of(readings, column), strangeness, self.state.lately)

    cdef void _set_joint(self, double strangeness, double lasting) noexcept nogil:
        self.joint[<int>STRANGE], self.joint[<int>LASTING] = as_size(strangeness), as_size(lasting)

    cdef float over_record(self, Joint joint, double strangeness) noexcept nogil:
        return octaves(as_size(strangeness)) - self.peaks.logs[<int>RECORD][VIEWS + <int>joint]

    cdef void take(self, bint learn, double strangeness, list readings) noexcept nogil:
        cdef Together* state = &self.state
        cdef Py_ssize_t j
        cdef double order = 0
        state[0] = self.next
        state.lately = followed(state.lately, strangeness + 1e-30, 12)
        state.just = followed(state.just, strangeness + 1e-30, 4)
        if learn and self.worst >= 0:
            # Once there is a full count, a few of the rows keep it up to date.
            if state.n_ordered < ORDER_ROWS or self.peaks.past.n_values % 7 == 0:
                for j in range(length_of(readings)):
                    order += (<Reading>item_of(readings, j)).order()
                state.n_ordered = min(state.n_ordered + 1, ORDER_ROWS)
                order /= self.n_readings
                state.order += (order - state.order) / state.n_ordered
                state.order_squares += (order * order - state.order_squares) / state.n_ordered
            self.peaks.note(self.joint)
            if self.peaks.count_value():
                self.peaks.end_block(0.01)

    cdef void calm_down(self) noexcept nogil:
        """What made the row strange now belongs to an incident, and is no more news."""
        self.state.lasting = self.state.quick = 0.0
        self.peaks.set_aside()
        self.peaks.end_fault(VIEWS, 0)


cdef void stand(Peaks peaks, const float* views, Py_ssize_t n, Standing* standings) noexcept nogil:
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
