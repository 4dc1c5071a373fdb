"""How well anomaly incidents match labelled ones, beside what they would achieve by chance."""

from __future__ import annotations

import dataclasses
import math
from array import array
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..engine.health import Cadence
from ..incidents import Event
from ..incidents.batch import check_times
from .tally import anomalous_rows

Spans = NDArray[np.int64]  # a first row and the row after the last, for each

N_SHIFTS = 100
SECONDS_PER_DAY = 86_400


@dataclasses.dataclass
class IncidentCounts:
    """Counts that add up over keys or streams with `+`, and the measures that follow from them.

    A labelled incident is a run of anomalous rows. It is caught if an incident of kind `anomaly` is
    open at any of them. An incident is false if it is open at none. An undefined measure is NaN.
    The counts for chance are means, and so need not be whole.
    """

    labelled: int = 0
    caught: float = 0
    delay_rows: float = 0
    false: float = 0
    normal_rows: int = 0
    normal_rows_open: float = 0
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
    """Measures one stream's anomaly incidents against its labels.

    It keeps where each incident and each labelled run begins and ends, and no rows. For a fleet,
    keep one for each key, with seeds that differ, and add them up:
    `sum((t.counts() for t in tallies), IncidentCounts())`.

    Parameters
    ----------
    seed
        Chooses the shifts of `random_counts`.

    Examples
    --------
    >>> from river_sonar import Monitor
    >>> labels = np.arange(2000) // 100 == 15
    >>> readings = np.random.default_rng(0).normal(size=2000) + 30 * labels
    >>> tally = IncidentTally()
    >>> tally.update(labels, Monitor(seed=1).monitor_many(readings[:, None]).events)
    >>> tally.counts().caught_share, tally.random_counts().caught_share < 0.5
    (1.0, True)
    """

    def __init__(self, *, seed: int = 0) -> None:
        self._seed = seed
        self._n_rows = 0
        self._label_edges = array("q")  # where labelled runs begin and end, in turn
        self._ended = array("q")  # the same for incidents
        self._opened_at: dict[str, int] = {}
        self._cadence = Cadence()
        self._timed_steps = 0

    def update(
        self,
        labels: ArrayLike,
        events: Iterable[Event],
        *,
        rows: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> None:
        """Count a batch: its labels, its events, and times in seconds if it has any.

        `rows` has the number by which events report each row, if the rows do not just count from 0.
        An event at a row that is left out counts from the next one.
        """
        anomalous, first = anomalous_rows(labels), self._n_rows
        size = len(anomalous)
        numbers = np.arange(first, first + size) if rows is None else np.asarray(rows)
        if len(numbers) != size:
            raise ValueError(f"Got {size} labels but {len(numbers)} rows.")
        seconds = None if times is None else check_times(times, size)
        if seconds is not None:
            steps = np.diff(seconds, prepend=self._cadence.last)
            self._timed_steps += int(np.count_nonzero(steps >= 0))
            self._timed_steps -= self._cadence.count_silences(seconds)

        changes = np.diff(anomalous, prepend=bool(len(self._label_edges) % 2))
        self._label_edges.extend((first + np.flatnonzero(changes)).tolist())
        for event in events:
            # The row at which an incident is accepted still belongs to it.
            at = first + int(np.searchsorted(numbers, event.row + (event.event == "accepted")))
            if event.kind == "anomaly" and event.event == "opened":
                self._opened_at[event.id] = at
            elif event.id in self._opened_at:
                self._ended.extend([self._opened_at.pop(event.id), at])
        self._n_rows += size

    def counts(self) -> IncidentCounts:
        """The monitor's counts so far."""
        return self._mean_counts([0])

    def random_counts(self) -> IncidentCounts:
        """What the same incidents would count if they had nothing to do with the labels.

        They are all moved later by the same number of rows, and wrap around the end. That keeps
        their number, lengths and spacing. The counts are the mean of many such shifts.
        """
        jitter = np.random.default_rng(self._seed).random(N_SHIFTS)
        shifts = (np.arange(N_SHIFTS) + jitter) / N_SHIFTS * self._n_rows
        return self._mean_counts(shifts.astype(np.int64).tolist())

    def _mean_counts(self, shifts: list[int]) -> IncidentCounts:
        size = self._n_rows
        last_edge = [size] * (len(self._label_edges) % 2)
        runs = np.array([*self._label_edges, *last_edge], np.int64).reshape(-1, 2)
        still_open = [row for start in self._opened_at.values() for row in (start, size)]
        incidents = np.array([*self._ended, *still_open], np.int64).reshape(-1, 2)
        incidents = incidents[incidents[:, 0] < incidents[:, 1]]

        normal_rows = size - int(np.diff(runs).sum())
        spacing = self._cadence.total / self._timed_steps if self._timed_steps > 0 else 0.0
        counts = IncidentCounts(
            labelled=len(runs), normal_rows=normal_rows, normal_seconds=spacing * normal_rows
        )
        if not len(incidents):
            return counts
        totals = np.sum(list(map(_Overlay(runs, incidents, size).counts, shifts)), axis=0)
        caught, delay, false, n_open = (totals / len(shifts) if shifts[1:] else totals).tolist()
        return dataclasses.replace(
            counts, caught=caught, delay_rows=delay, false=false, normal_rows_open=n_open
        )


class _Overlay:
    """Lays incidents over the labelled runs, on a circle of `size` rows."""

    def __init__(self, runs: Spans, incidents: Spans, size: int) -> None:
        self._runs, self._incidents, self._open = runs, incidents, _merged(incidents)
        self._run_edges = np.concatenate([[0], runs.ravel(), runs.ravel() + size])
        is_labelled = np.arange(len(self._run_edges)) % 2 == 0
        self._labelled_before = np.cumsum(np.diff(self._run_edges, prepend=0) * is_labelled)
        self._open_twice = np.concatenate([self._open - size, self._open, [[size, size]]])

    def counts(self, shift: int) -> tuple[int, int, int, int]:
        """Caught runs, their delay, false incidents and normal rows open, `shift` rows later."""
        starts, stops = (self._runs - shift).T
        following = self._open_twice[np.searchsorted(self._open_twice[:-1, 1], starts, "right"), 0]
        is_caught = following < stops
        labelled_open = self._labelled_within(self._open + shift).sum()
        return (
            int(is_caught.sum()),
            int((following - starts)[is_caught].clip(0).sum()),
            int((self._labelled_within(self._incidents + shift) == 0).sum()),
            int(np.diff(self._open).sum() - labelled_open),
        )

    def _labelled_within(self, spans: Spans) -> NDArray[np.float64]:
        before: NDArray[np.float64] = np.interp(spans, self._run_edges, self._labelled_before)
        return before[:, 1] - before[:, 0]


def _merged(spans: Spans) -> Spans:
    """The stretches in which any of them is open, in order."""
    starts, stops = np.sort(spans, axis=0).T
    is_apart = starts[1:] > stops[:-1]
    return np.column_stack([starts[np.append(True, is_apart)], stops[np.append(is_apart, True)]])


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan
