"""How well anomaly incidents match labelled ones, beside what random alarms would achieve."""

from __future__ import annotations

import copy
import dataclasses
import itertools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..filters.result import MonitorResult
from ..incidents.batch import check_times
from ..incidents.cadence import Cadence
from ..incidents.rule import AlarmRule, Mark, marks_of
from .tally import anomalous_rows

# Random alarms match the monitor's count in each block of this many rows. One byte a row is held.
BLOCK_ROWS = 65_536
SECONDS_PER_DAY = 86_400


@dataclasses.dataclass
class IncidentCounts:
    """Counts that add up over keys or streams with `+`, and the measures that follow from them.

    A labelled incident is a run of anomalous rows. It is caught if an incident of kind `anomaly` is
    open at any of them. An incident is false if it is open at none. An undefined measure is NaN.
    """

    labelled: int = 0
    caught: int = 0
    delay_rows: int = 0
    false: int = 0
    normal_rows: int = 0
    normal_rows_open: int = 0
    normal_seconds: float = 0.0

    def __add__(self, other: IncidentCounts) -> IncidentCounts:
        return IncidentCounts(**{name: n + vars(other)[name] for name, n in vars(self).items()})

    @property
    def caught_share(self) -> float:
        return _ratio(self.caught, self.labelled)

    @property
    def mean_delay(self) -> float:
        """Rows from the start of a caught incident until one was open."""
        return _ratio(self.delay_rows, self.caught)

    @property
    def false_per_10k(self) -> float:
        """False incidents for each 10,000 normal rows."""
        return _ratio(10_000 * self.false, self.normal_rows)

    @property
    def false_per_day(self) -> float:
        """False incidents for each day of one stream's normal rows, not counting its silences."""
        return _ratio(SECONDS_PER_DAY * self.false, self.normal_seconds)

    @property
    def open_share(self) -> float:
        """The share of normal rows at which an incident was open."""
        return _ratio(self.normal_rows_open, self.normal_rows)

    def to_dict(self) -> dict[str, float | None]:
        """The main counts and the measures, with `None` for NaN so that they make valid JSON."""
        names = ["labelled", "caught", "false", "caught_share", "mean_delay"]
        names += ["false_per_10k", "false_per_day", "open_share"]
        values = {name: getattr(self, name) for name in names}
        return {name: None if math.isnan(value) else value for name, value in values.items()}


class IncidentTally:
    """Measures one stream's anomaly incidents against its labels, in bounded memory.

    It applies the same rule as `IncidentTracker`. For a fleet, keep one for each key, with seeds
    that differ, and add them up: `sum((t.counts() for t in tallies), IncidentCounts())`.

    Parameters
    ----------
    alpha
        The monitor's alarm rate on normal rows, as given to the tracker.
    seed
        Places the random alarms.

    Examples
    --------
    >>> labels = np.arange(1000) // 100 == 5
    >>> no, ones = np.zeros(1000, dtype=bool), np.ones(1000)
    >>> tally = IncidentTally(alpha=0.01)
    >>> tally.update(labels, MonitorResult(ones, ones, labels, no, ones, no, {}, {}))
    >>> counts = tally.counts()
    >>> counts.labelled, counts.caught, counts.false
    (1, 1, 0)
    """

    def __init__(self, *, alpha: float = 0.01, seed: int = 0) -> None:
        self._monitor = _Matcher(alpha)
        self._random = _Matcher(alpha)
        self._seed = seed
        self._block_labels = bytearray()
        self._block_alarms = 0
        self._cadence = Cadence()
        self._timed_steps = 0

    def update(
        self, labels: ArrayLike, result: MonitorResult, *, times: ArrayLike | None = None
    ) -> None:
        """Count a batch: its labels, the monitor's answers, and times in seconds if it has any."""
        anomalous = anomalous_rows(labels)
        if len(anomalous) != len(result.alarms):
            raise ValueError(f"Got {len(anomalous)} labels but {len(result.alarms)} answers.")
        seconds = check_times(times, len(anomalous))
        if seconds is not None:
            steps = np.diff(seconds, prepend=self._cadence.last)
            self._timed_steps += int(np.count_nonzero(steps >= 0)) - len(
                self._cadence.scan(seconds)
            )
        self._monitor.update(anomalous, marks_of(result.alarms, result.extreme, result.restarts))

        start = 0
        while start < len(anomalous):
            stop = start + BLOCK_ROWS - len(self._block_labels)
            self._block_labels += anomalous[start:stop].tobytes()
            self._block_alarms += int(np.count_nonzero(result.alarms[start:stop]))
            if len(self._block_labels) == BLOCK_ROWS:
                self._scatter_block(self._random)
                self._block_labels, self._block_alarms = bytearray(), 0
            start = stop

    def counts(self) -> IncidentCounts:
        """The monitor's counts so far."""
        return self._with_seconds(self._monitor.counts)

    def random_counts(self) -> IncidentCounts:
        """The counts for as many alarms as the monitor raised, at random rows and none extreme."""
        matcher = copy.deepcopy(self._random)
        self._scatter_block(matcher)
        return self._with_seconds(matcher.counts)

    def _scatter_block(self, matcher: _Matcher) -> None:
        labels = np.frombuffer(bytes(self._block_labels), dtype=bool)
        rng = np.random.default_rng([self._seed, matcher.rule.n_rows])
        positions = np.sort(rng.choice(len(labels), self._block_alarms, replace=False))
        matcher.update(labels, [(position, True, False, False) for position in positions.tolist()])

    def _with_seconds(self, counts: IncidentCounts) -> IncidentCounts:
        spacing = self._cadence.total / self._timed_steps if self._timed_steps > 0 else 0.0
        return dataclasses.replace(counts, normal_seconds=spacing * counts.normal_rows)


class _Matcher:
    """Runs the rule, and lays its incidents over the labelled ones."""

    def __init__(self, alpha: float) -> None:
        self.rule = AlarmRule(alpha)
        self.counts = IncidentCounts()
        self.labelled_since: int | None = None
        self.is_caught = False
        self.is_false = False

    def update(self, anomalous: NDArray[np.bool_], marks: list[Mark]) -> None:
        first_row, is_open, size = self.rule.n_rows, self.rule.is_open, len(anomalous)
        # The row at which an incident is accepted still belongs to it. Where one opens on the very
        # next row, that later entry replaces the closing.
        opens = {
            change.position + (change.event == "accepted"): change.event == "opened"
            for change in self.rule.scan(marks, size)
        }
        label_changes = np.flatnonzero(anomalous[1:] != anomalous[:-1]) + 1
        for start, stop in itertools.pairwise(sorted({0, size, *opens, *label_changes.tolist()})):
            is_open = opens.get(start, is_open)
            if opens.get(start):
                self.is_false = True  # until it meets a labelled row
                self.counts.false += 1
            if anomalous[start]:
                self._count_anomalous(first_row + start, is_open)
            else:
                self.labelled_since = None
                self.counts.normal_rows += stop - start
                self.counts.normal_rows_open += (stop - start) * is_open

    def _count_anomalous(self, row: int, is_open: bool) -> None:
        if self.labelled_since is None:
            self.labelled_since, self.is_caught = row, False
            self.counts.labelled += 1
        if is_open and not self.is_caught:
            self.is_caught = True
            self.counts.caught += 1
            self.counts.delay_rows += row - self.labelled_since
        if is_open and self.is_false:
            self.is_false = False
            self.counts.false -= 1


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
