"""The filter's one step: a detector scores a row, and the policy decides what it may learn."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN

from collections import deque
from functools import partial

import numpy as np

from ...records import Fields
from ...schema import record, restore
from .regions import FEWEST_ROWS, MOST_MODES, SHORTEST_RUN, Mode, with_run

from ..lock cimport acquire, release
from ..sonar.model cimport RECENT_ROWS, Model
from .policy cimport ACCEPT, LEARN, MAIN_FEATURES
from ..scorer cimport Learner, heed_signals

HELD_ROWS = 2 * RECENT_ROWS
QUIET_ROWS = 4
cdef Py_ssize_t MATCHED_ROWS = 3  # of a run, that must lie in a mode to be a return to it
cdef long long VISIT_ROWS = 512  # between two looks at which mode the stream is in


@cython.final
cdef class FilterBatch:
    """A batch's rows, and what is found of them. Several filters may fill in their own rows."""

    def __init__(self, InputRows source not None, learn, times, bint keeps_verdicts):
        if not len(learn) == len(times) == source.size:
            raise ValueError("a batch's parts differ in size")
        self.source, self.size = source, source.size
        self.learn, self.times = learn.view(np.uint8), times
        self.verdicts = Verdicts(source.size) if keeps_verdicts else None


@cython.final
cdef class FilterStep:
    def __init__(self, Scorer scorer not None, Policy policy not None):
        self.scorer, self.policy, self.runs = scorer, policy, Runs(policy)
        self.quiet = deque(maxlen=QUIET_ROWS) if scorer.is_foreign else None
        self.wander, self.modes, self.routines = Wander(policy, scorer.model), [], []

    cdef int step(
        self, bint learn, double time, Verdicts verdicts, Py_ssize_t position, object reword
    ) except -1:
        """Deal with the row that the scorer has read."""
        cdef Scorer scorer = self.scorer
        cdef double score = scorer.score()
        if verdicts is not None and verdicts.note(position, score, self.policy):
            self._explain(verdicts, position, reword)
        if not learn:
            return 0
        self.drift_detected = False
        if not scorer.has_readings():  # its score says nothing, and would spend the alarms
            return 0

        cdef bint may_hold = self.quiet is None or not self._detector_has_moved(score)
        cdef int fate = self._judge(score, time, may_hold)
        return self._follow(fate, fate == LEARN and scorer.learn(), verdicts, position)

    cdef int _judge(self, double score, double time, bint may_hold) except -1 nogil:
        cdef bint alarm = score > self.policy.threshold()
        self.is_high, self.held_before = score > self.policy.ranked_threshold(), self.policy.n_held
        self.wander.look(score)
        may_hold = may_hold and (self.policy.n_held or not self.wander.is_wandering)
        cdef int fate = self.policy.judge(score, time, may_hold)
        self.wander.follow(score, alarm)
        self.runs.note(score, alarm and not self.wander.is_wandering, fate == ACCEPT)
        return fate

    cdef int _explain(self, Verdicts verdicts, Py_ssize_t position, object reword) except -1:
        explanation = self.scorer.explanation()
        if reword is None:
            ranges = self.scorer.usual_ranges(list(explanation)[:MAIN_FEATURES])
        else:
            explanation, ranges = reword(explanation, self.scorer.usual_ranges(list(explanation)))
        return verdicts.note_reasons(position, explanation, ranges)

    cdef int _follow(
        self, int fate, bint has_restarted, Verdicts verdicts, Py_ssize_t position
    ) except -1:
        """The row that the scorer has read has been learned, or else is to be held."""
        cdef double lift
        self.drift_detected = has_restarted
        if fate == LEARN:
            lift = self.scorer.lift()
            if has_restarted:
                self.policy.start_over([])
            elif lift:
                self.policy.calibration.lift(lift)
            if self.modes and not self.policy.row % VISIT_ROWS:
                self._modes_of([self.scorer.kept()])
            if self.held is not None:
                self._end_run()
            elif self.is_high and self.has_routines and self._expect_routine():
                self.policy.hold()
                self.held = deque([self.scorer.kept()], HELD_ROWS)
        else:
            if self.held is None:
                self.held = deque(maxlen=HELD_ROWS)
            self.held.append(self.scorer.kept())
            if self.has_routines:
                self._expect_routine()
            if fate == ACCEPT:
                self.accept()
            elif self.modes and not self.policy.n_held % MATCHED_ROWS:
                self._recall_mode()
        if verdicts is not None and self.drift_detected:
            verdicts.note_restart(position)
        return 0

    cdef bint _expect_routine(self) except -1:
        """If the row is part of a routine, raise the threshold for the next one."""
        x, start = self.scorer.kept(), self.policy.row - self.held_before
        self.policy.expected = -INFINITY
        for routine in self.routines if self.policy.patience_rows else ():
            if routine.expects(start, self.held_before) and routine.holds([x]):
                self.policy.expected = routine.peak
                return True
        return False

    cdef int _end_run(self) except -1:
        """The held run is over by itself, and may be a routine's."""
        cdef Policy policy = self.policy
        rows, self.held, policy.expected = list(self.held), None, -INFINITY
        start = policy.row - self.held_before
        length = self.held_before + 1 - policy.quiet_rows
        rows = rows[: len(rows) + 1 - policy.quiet_rows]
        if len(rows) < SHORTEST_RUN or start < 0:
            return 0
        scores = self._scores_of(rows)
        high = [x for x, score in zip(rows, scores) if score > policy.calibration.release]
        if len(high) > 0.6 * len(rows):  # anomalies that are scattered among normal rows are no run
            alpha = policy.calibration.alpha
            self.routines = with_run(self.routines, high, max(scores), start, length, alpha)
            self._count_routines()
        return 0

    def _count_routines(self):
        self.has_routines = any([routine.is_established for routine in self.routines])

    cdef Py_ssize_t _take_stretch(
        self, Stretch stretch, FilterBatch batch, Py_ssize_t start
    ) except -1:
        """`step` for rows that are simply learned, without the GIL. Returns how many it took."""
        cdef Py_ssize_t i, n = 0 if self.held is not None else stretch.read(start), stop = start
        if not n:
            return 0
        if self.modes:
            n = min(n, VISIT_ROWS - self.policy.row % VISIT_ROWS)
        cdef Model model = stretch.learner.model
        cdef Verdicts verdicts = batch.verdicts
        cdef int fate = LEARN
        cdef bint is_due = False
        cdef double score
        with nogil:
            while stop < start + n and fate == LEARN and not is_due:
                score = model.look(stretch.row(stop - start))
                if verdicts is not None:
                    verdicts.note(stop, score, self.policy)
                fate = self._judge(score, batch.times[stop], True)
                is_due = fate == LEARN and model.take(stretch.row(stop - start))
                stop += 1
                if self.is_high and self.has_routines:
                    break
        if stop < start + n:
            stretch.cut_at = stop
        # Until the landmarks move, a row is explained as it would have been in its turn.
        for i in range(start, start if verdicts is None else stop):
            if verdicts.is_alarm(i):
                self.scorer.read_at(batch.source, i)
                self._explain(verdicts, i, None)
        self.scorer.read_at(batch.source, stop - 1)
        self._follow(fate, is_due and model.settle(), verdicts, stop - 1)
        PyErr_CheckSignals()
        return stop - start

    cdef bint _detector_has_moved(self, double score) except -1:
        """Whether a row alarms only because the detector now scores all rows higher.

        That is no fault. Held out, it would keep the detector and the alarm as they are.
        """
        cdef Scorer scorer = self.scorer
        cdef double threshold = self.policy.threshold()
        if self.policy.n_held:
            return False
        if not score > threshold:
            self.quiet.append(scorer.kept())
            return False
        if len(self.quiet) < QUIET_ROWS:
            return False
        again = self._scores_of(self.quiet)
        return min(again) > threshold and score - max(again) <= max(again) - min(again)

    cdef list _scores_of(self, rows):
        """As the detector is now. The scorer is left with the row that it had read."""
        row, scores = self.scorer.kept(), []
        for x in rows:
            self.scorer.read(x)
            scores.append(self.scorer.score())
        self.scorer.read(row)
        return scores

    cpdef bint accept(self) except -1:
        """Take the held run as the new normal. Returns whether there was one."""
        cdef Policy policy = self.policy
        with self.scorer.lock:
            if not policy.n_held:
                return False
            rows = list(self.held or ())
            if len(rows) >= FEWEST_ROWS:
                # It is kept until its alarms are paid for, so it cannot cost more than alpha.
                life = policy.n_held / policy.calibration.alpha
                self.modes = [*self.modes, Mode(rows, life, policy.row)][-MOST_MODES:]
            self._start_from(rows)
            self.runs.n_alarms = 0  # a run that a person accepts is not owed for
            return True

    cdef int _recall_mode(self) except -1:
        """End the held run if it is only a return to a mode that the detector has forgotten."""
        cdef double threshold = self.policy.threshold()
        for mode in self._modes_of(list(self.held)[-MATCHED_ROWS:]):
            scores = self._scores_of(list(mode.rows)[::8])
            if np.quantile(scores, 0.75, method="lower") > threshold:
                return self._start_from(list(mode.rows))
        return 0

    cdef list _modes_of(self, list rows):
        """The modes that these rows lie in, which counts as a use of them."""
        others, found = [], []
        for mode in self.modes:
            if self.policy.row - mode.used_at < mode.life:
                (found if mode.holds(rows) else others).append(mode)
        for mode in found:
            mode.used_at = self.policy.row
        self.modes = others + found
        return found[::-1]

    cdef int _start_from(self, list rows) except -1:
        """The older rows teach the detector. The newer ones, scored first, teach the threshold."""
        cdef Scorer scorer = self.scorer
        older, newer = rows[:RECENT_ROWS], rows[RECENT_ROWS:]
        for x in older:
            scorer.read(x)
            scorer.learn()
        scorer.take_as_normal(len(older))
        scores = []
        for x in newer or older:
            scorer.read(x)
            scores.append(scorer.score())
            if newer:
                scorer.learn()
        self.policy.start_over(scores)
        self.held, self.drift_detected = None, True
        return 0

    def classify(self, score):
        acquire(self.scorer.lock)
        cdef double threshold = self.policy.threshold()
        release(self.scorer.lock)
        return <double>score > threshold if type(score) is float else bool(score > threshold)

    def set_alpha(self, double alpha):
        if alpha != self.policy.calibration.alpha:
            self.runs = Runs(self.policy)
            routine_peak = self.policy.expected
            self.policy.set_alpha(alpha)
            self.policy.expected = routine_peak

    cdef object _read(self, x, context):
        """Returns what puts the row's reasons in terms of its own readings, or None."""
        seen = x if context is None else context.transform_one(x)
        self.scorer.read(seen)
        if context is not None and hasattr(context, "in_terms_of_readings"):
            return partial(context.in_terms_of_readings, seen)
        return None

    def learn_one(self, x, context):
        acquire(self.scorer.lock)
        try:
            self._read(x, context)
            self.step(True, NAN, None, 0, None)
            if context is not None:
                # A copy, or the same dict twice would look like a pipeline's learn-then-transform.
                context.learn_one(dict(x))
        finally:
            release(self.scorer.lock)

    def explain_one(self, x, context):
        with self.scorer.lock:
            reword, explanation = self._read(x, context), self.scorer.explanation()
            return explanation if reword is None else reword(explanation, {})[0]

    def run(self, FilterBatch batch not None, positions, context):
        """Take some rows of a batch, or with None all. A context sees each row, learned or not."""
        cdef Py_ssize_t position, n_taken, i = 0
        cdef InputRows source = batch.source
        cdef Py_ssize_t size = source.size if positions is None else len(positions)
        cdef Stretch stretch = None
        reword = None
        if positions is None and context is None and type(self.scorer) is Learner:
            if batch.verdicts is None or self.scorer.model.settings.kernel == "landmarks":
                stretch = Stretch(self.scorer, source, batch.learn)
        acquire(self.scorer.lock)
        try:
            while i < size:
                n_taken = 0 if stretch is None else self._take_stretch(stretch, batch, i)
                if n_taken:
                    i += n_taken
                    continue
                position = i if positions is None else positions[i]
                if context is None:
                    self.scorer.read_at(source, position)
                else:
                    x = source.mapping(position)
                    reword = self._read(x, context)
                self.step(
                    batch.learn[position], batch.times[position], batch.verdicts, position, reword
                )
                if context is not None:
                    context.learn_one(dict(x))
                i += 1
                heed_signals(i)
        finally:
            self.policy.calibration.answer()
            release(self.scorer.lock)

    def __reduce__(self):
        # For a subclass of the filter whose own `__getstate__` copies its attributes.
        with self.scorer.lock:
            return FilterStep, (self.scorer, self.policy), Fields(record(self), "filter")

    def __setstate__(self, fields):
        restore(self, fields)

    def restored(self, fields):
        self.held = self.held if self.policy.n_held else None
        self._count_routines()
