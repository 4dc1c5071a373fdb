"""The monitor's loop for a batch: a block at a time for the default detectors, else row by row."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Floats, padded
from ..detectors.base import Detector, Explanation, Ranges
from ..inputs import Matrix, Row, as_matrix, as_row, is_row_list
from .policy import LEARN
from .result import MonitorResult

if TYPE_CHECKING:
    from .false_alarm import FalseAlarmFilter

MAIN_FEATURES = 5  # how many features of an alarm get their usual range
_FEW_ROWS = 4  # up to this many, the row loop is the quicker
_HELD_BLOCK = 64


def run(monitor: FalseAlarmFilter, X: Any, learn: bool, record: bool) -> MonitorResult:
    detector = monitor._detector
    is_bare = monitor.context is None and detector is monitor.anomaly_detector
    if is_bare and isinstance(detector, Detector):
        X = as_matrix(X)
        detector._columns.check(X)
        if len(X.values) > _FEW_ROWS and detector._model.space.blames_without_weights:
            return _BlockLoop(monitor, len(X.values), learn, record).run_blocks(X)
    n_rows, rows = _rows(monitor, X)
    loop = _RowLoop(monitor, n_rows, learn, record)
    for i, x in enumerate(rows):
        loop.run_row(i, x)
    return loop.result()


def _rows(monitor: FalseAlarmFilter, X: Any) -> tuple[int, Iterable[Row]]:
    """Dicts may hold times or text, for a context or a pipeline to turn into numbers."""
    if hasattr(X, "to_dicts"):
        X = X.to_dicts()
    elif hasattr(X, "to_dict") and hasattr(X, "columns"):
        X = X.to_dict("records")
    if not is_row_list(X):
        table = as_matrix(X)
        return len(table.values), table.rows()
    if hasattr(monitor.context, "_check"):
        for x in X:
            monitor.context._check(x)
    return len(X), X


class _RowLoop:
    def __init__(self, monitor: FalseAlarmFilter, n_rows: int, learn: bool, record: bool) -> None:
        self.monitor = monitor
        self.learn = learn
        self.record = record
        size = n_rows if record else 0
        self.scores, self.p_values, self.thresholds = np.empty((3, size))
        self.restarts, self.extreme = np.zeros((2, size), bool)
        self.explanations: dict[int, Explanation] = {}
        self.usual_ranges: dict[int, Ranges] = {}
        self.window: Floats | None = None
        self.sorted_window: Floats | None = None

    def result(self) -> MonitorResult:
        return MonitorResult(
            scores=self.scores,
            p_values=self.p_values,
            alarms=self.scores > self.thresholds,
            restarts=self.restarts,
            thresholds=self.thresholds,
            extreme=self.extreme,
            explanations=self.explanations,
            usual_ranges=self.usual_ranges,
        )

    def run_row(self, i: int, x: Any) -> None:
        monitor = self.monitor
        seen = x if monitor.context is None else monitor.context.transform_one(x)
        score = monitor.anomaly_detector.score_one(seen)
        if self.record:
            self.note(i, np.array([score], np.float64), monitor._policy.threshold)
            if monitor.classify(score):
                self.note_reasons(i, *monitor._reasons(seen))
        if self.learn:
            monitor._take(seen, score)
            self.note_restart(i)
        monitor.skip_one(x)

    def note(self, start: int, scores: Floats, threshold: float) -> None:
        if self.record and len(scores):
            calibration = self.monitor._policy.calibration
            rows = slice(start, start + len(scores))
            self.scores[rows] = scores
            self.p_values[rows] = calibration.p_values(scores, self.ordered(len(scores)))
            self.thresholds[rows] = threshold
            self.extreme[rows] = scores > calibration.extreme

    def ordered(self, n_scores: int) -> Floats | None:
        """The threshold's window, sorted once for as long as it stands. One score needs no sort."""
        window = self.monitor._policy.calibration.window
        if window is not self.window:
            if n_scores == 1:
                return None
            self.window, self.sorted_window = window, np.sort(window)
        return self.sorted_window

    def note_reasons(self, i: int, explanation: Explanation, ranges: Ranges) -> None:
        main = itertools.islice(explanation, MAIN_FEATURES)
        self.explanations[i] = explanation
        self.usual_ranges[i] = {name: ranges[name] for name in main if name in ranges}

    def note_restart(self, i: int) -> None:
        if self.record and self.monitor.drift_detected:
            self.restarts[i] = True


class _BlockLoop(_RowLoop):
    """Scores a block on the guess that all of it is learned, or none, up to where that fails."""

    def run_blocks(self, table: Matrix) -> MonitorResult:
        detector = self.detector = self.monitor._detector
        # Alarms wait to be explained together, until the feature map is about to change.
        self.unexplained: list[tuple[list[int], Floats]] = []
        names, _, chunks = detector._open(table)
        offset = 0
        for chunk in chunks:
            for start, rows in detector._stretches(names, chunk):
                if rows is None:
                    self.run_row(offset + start, as_row(names, chunk[start].tolist()))
                    continue
                while len(rows):
                    count = self.run_block(offset + start, rows)
                    start, rows = start + count, rows[count:]
            offset += len(chunk)
            self.explain()
        return self.result()

    def run_row(self, i: int, x: Any) -> None:
        self.explain()
        super().run_row(i, x)

    def run_block(self, start: int, rows: Floats) -> int:
        """Deal with some of the rows. Returns how many."""
        monitor, model = self.monitor, self.detector._model
        self.detector._last_row = None
        # Accepting a run may have brought in features that only its held rows had.
        rows = padded(rows, self.detector._columns.width, np.nan)
        if not self.learn:
            self.note(start, model.score_many(rows), monitor._policy.threshold)
            self.note_alarms(start, rows)
            return len(rows)
        if monitor._policy.n_held:
            count = self.hold_block(start, rows[:_HELD_BLOCK])
        else:
            count = self.learn_block(start, rows)
        self.note_restart(start + count - 1)
        return count

    def learn_block(self, start: int, rows: Floats) -> int:
        """Learn rows until one is held out or the map changes."""
        monitor, model = self.monitor, self.detector._model
        policy = monitor._policy
        ahead = model.embed_ahead(rows)
        scores = np.empty(len(ahead.rows))
        done = noted = 0
        verdict, changed = LEARN, False

        def catch_up() -> None:
            nonlocal noted
            self.note(start + noted, scores[noted:done], policy.calibration.threshold)
            noted = done

        def explain() -> None:
            catch_up()
            self.note_alarms(start, rows[:done])
            self.explain()

        while done < len(scores) and verdict == LEARN and not changed:
            first, preview = done, model.preview(ahead, done)
            stop = first + len(preview.rows)
            scores[first:stop] = preview.scores
            while done < stop and verdict == LEARN:
                done += policy.pass_quiet(scores[done:stop])
                if done < stop:
                    done += 1
                    if policy.would_update():
                        catch_up()
                    verdict = policy.judge(scores.item(done - 1))
            if n_learned := done - first - (verdict != LEARN):
                changed = model.commit(preview, n_learned, before_change=explain)
                monitor._after_learning()
        if not changed:
            catch_up()
            self.note_alarms(start, rows[:done])
        if verdict != LEARN:
            self.explain()
            monitor._hold(self.as_row(rows[done - 1]), verdict)
        return done

    def hold_block(self, start: int, rows: Floats) -> int:
        monitor, model = self.monitor, self.detector._model
        policy = monitor._policy
        scores = model.score_many(rows)
        # A row that ends the run changes the model or the threshold, so it goes by the row loop.
        count = 0
        for score in scores.tolist():
            if not policy.would_hold(score):
                break
            monitor._hold(self.as_row(rows[count]), policy.judge(score))
            count += 1
        if not count:
            self.run_row(start, self.as_row(rows[0]))
            return 1
        self.note(start, scores[:count], policy.calibration.release)
        self.note_alarms(start, rows[:count])
        return count

    def note_alarms(self, start: int, rows: Floats) -> None:
        if not self.record:
            return
        span = slice(start, start + len(rows))
        alarms = np.flatnonzero(self.scores[span] > self.thresholds[span])
        if len(alarms):
            self.unexplained.append(((start + alarms).tolist(), rows[alarms]))

    def explain(self) -> None:
        if self.unexplained:
            positions, rows = zip(*self.unexplained, strict=True)
            self.unexplained = []
            ranges = self.detector._usual_ranges()
            explanations = self.detector._explain(np.concatenate(rows))
            for i, explanation in zip(itertools.chain(*positions), explanations, strict=True):
                self.note_reasons(i, explanation, ranges)

    def as_row(self, row: Floats) -> dict[Any, float]:
        return as_row(self.detector._columns.names, row.tolist())
