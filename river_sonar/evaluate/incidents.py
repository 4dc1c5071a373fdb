"""How well anomaly incidents match labelled ones, beside what random alarms would achieve."""

from __future__ import annotations

import copy
import dataclasses
import itertools
import math
from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

from ..engine.cadence import Cadence
from ..filters.result import MonitorResult, Page
from ..incidents.batch import check_times
from ..incidents.rule import AlarmRule
from ..inputs import Flags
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

    It counts the incidents that `IncidentTracker` would report: a `Monitor`'s own, or those that
    a filter's alarms open. For a fleet, keep one for each key, with seeds that differ, and add them
    up: `sum((t.counts() for t in tallies), IncidentCounts())`.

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
            self._timed_steps += int(np.count_nonzero(steps >= 0))
            self._timed_steps -= self._cadence.count_silences(seconds)
        pages = result.pages
        if pages is None:
            pages = self._monitor.apply_rule(result.alarms, result.extreme, result.restarts)
        self._monitor.update(anomalous, pages)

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
        rng = np.random.default_rng([self._seed, matcher.n_rows])
        alarms, never = np.zeros((2, len(labels)), dtype=bool)
        alarms[rng.choice(len(labels), self._block_alarms, replace=False)] = True
        matcher.update(labels, matcher.apply_rule(alarms, never, never))

    def _with_seconds(self, counts: IncidentCounts) -> IncidentCounts:
        spacing = self._cadence.total / self._timed_steps if self._timed_steps > 0 else 0.0
        return dataclasses.replace(counts, normal_seconds=spacing * counts.normal_rows)


class _Matcher:
    """Lays incidents over the labelled ones."""

    def __init__(self, alpha: float) -> None:
        self.rule = AlarmRule(alpha)
        self.counts = IncidentCounts()
        self.n_rows = 0
        self.labelled_since: int | None = None
        self.is_caught = False
        self.is_false: dict[int, bool] = {}  # for each open incident, by serial

    def apply_rule(self, alarms: Flags, extreme: Flags, restarts: Flags) -> list[Page]:
        rule, first, pages = self.rule, self.n_rows, []
        for at in [*np.flatnonzero(alarms | restarts).tolist(), len(alarms)]:
            if (due := rule.due) is not None and due < first + at:
                pages += rule.step(due, False, False, False)
            if at < len(alarms):
                pages += rule.step(first + at, alarms[at], extreme[at], restarts[at])
        return [page._replace(position=page.position - first) for page in pages]

    def update(self, anomalous: Flags, pages: list[Page]) -> None:
        size = len(anomalous)
        by_position = defaultdict(list)
        for page in pages:
            # The row at which an incident is accepted still belongs to it.
            by_position[page.position + (page.event == "accepted")].append(page)
        label_changes = np.flatnonzero(anomalous[1:] != anomalous[:-1]) + 1
        edges = sorted({0, size, *by_position, *label_changes.tolist()})
        for start, stop in itertools.pairwise(edges):
            self._turn(by_position[start])
            if anomalous[start]:
                self._count_anomalous(self.n_rows + start)
            else:
                self.labelled_since = None
                self.counts.normal_rows += stop - start
                self.counts.normal_rows_open += (stop - start) * bool(self.is_false)
        self._turn(by_position[size])
        self.n_rows += size

    def _turn(self, pages: list[Page]) -> None:
        for page in pages:
            if page.event == "opened":
                self.is_false[page.serial] = True  # until it meets a labelled row
                self.counts.false += 1
            else:
                self.is_false.pop(page.serial, None)

    def _count_anomalous(self, row: int) -> None:
        if self.labelled_since is None:
            self.labelled_since, self.is_caught = row, False
            self.counts.labelled += 1
        if self.is_false and not self.is_caught:
            self.is_caught = True
            self.counts.caught += 1
            self.counts.delay_rows += row - self.labelled_since
        self.counts.false -= sum(self.is_false.values())
        self.is_false = dict.fromkeys(self.is_false, False)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
