"""Hand-built monitor results, and ways to feed them in pieces."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from river_sonar.filters.result import MonitorResult
from river_sonar.run.rows import Answers


@dataclass
class Stream:
    """Noisy readings and no alarms, until a test changes them."""

    names: list
    readings: np.ndarray
    scores: np.ndarray
    alarms: np.ndarray
    extreme: np.ndarray
    restarts: np.ndarray
    times: np.ndarray | None = None
    keys: list | None = None

    @classmethod
    def quiet(cls, size, names=("a", "b"), seed=0, **more):
        rng = np.random.default_rng(seed)
        readings = rng.normal(size=(size, len(names)))
        flags = np.zeros((3, size), dtype=bool)
        return cls(list(names), readings, rng.uniform(0.2, 0.6, size), *flags, **more)

    def __len__(self):
        return len(self.alarms)

    def result(self, at=slice(None)):
        alarms = self.alarms[at]
        alarmed = np.flatnonzero(alarms).tolist()
        shares = dict(zip(self.names[::-1], [0.6, 0.3, 0.07, 0.03], strict=False))
        return MonitorResult(
            scores=np.where(alarms, self.scores[at] / 2 + 0.65, self.scores[at]),
            p_values=np.where(alarms, 0.001, 0.5),
            alarms=alarms,
            restarts=self.restarts[at],
            thresholds=np.full(len(alarms), 0.7),
            extreme=self.extreme[at],
            explanations=dict.fromkeys(alarmed, shares),
            usual_ranges=dict.fromkeys(alarmed, dict.fromkeys(self.names, (-2.0, 2.0))),
        )

    def feed(self, tracker, sizes=None, *, start=0, stop=None, report=None):
        """Feed rows in batches whose sizes cycle through `sizes`, and return the events."""
        events, stop = [], len(self) if stop is None else stop
        for size in itertools.cycle(sizes or [len(self)]):
            if start >= stop:
                break
            at = slice(start, min(start + size, stop))
            batch = self.names, self.readings[at], self.result(at)
            times = None if self.times is None else self.times[at]
            keys = None if self.keys is None else self.keys[at]
            new = tracker.update(*([] if keys is None else [keys]), *batch, times=times)
            if report is not None:
                first_row = tracker.n_rows - (at.stop - at.start)
                add_rows(report, *batch, new, times=times, keys=keys, first_row=first_row)
            events += new
            start += size
        return events


def add_rows(report, names, readings, result, events, *, first_row=0, **columns):
    """Show a report these rows as a run would. `columns` are `times`, `offsets` and `keys`."""
    seconds, offsets, keys = map(columns.get, ("times", "offsets", "keys"))
    result, frozen = replace(result, events=events), np.zeros(len(readings), bool)
    rows = first_row, tuple(names), readings, None, seconds, offsets, keys
    report.add_rows(Answers(*rows, frozen, result, [], []))


def troubled(size, seed):
    """A stream with every kind of trouble, at random places."""
    rng = np.random.default_rng(seed)
    stream = Stream.quiet(size, ["noisy", "coarse", "patchy", "late"], seed)
    readings = stream.readings
    readings[:, 1] = np.round(readings[:, 1] * 0.5)
    readings[rng.random(size) < 0.4, 2] = np.nan
    readings[: size // 7, 3] = np.nan
    stream.alarms[:] = rng.random(size) < 0.01
    gaps = rng.exponential(size=size).round(1)

    def somewhere(longest):
        start = rng.integers(size)
        return slice(start, start + rng.integers(1, longest))

    for _ in range(size // 300):
        readings[somewhere(200), rng.integers(4)] = rng.choice([0.5, 0.5, np.nan, np.inf])
        stream.alarms[somewhere(40)] = True
        gaps[rng.integers(size)] = rng.choice([8, 100, 5_000, -50])
    stream.extreme[:] = stream.alarms & (rng.random(size) < 0.05)
    stream.restarts[:] = rng.random(size) < 0.005
    stream.times = 1.7e9 + np.cumsum(gaps)
    stream.times[rng.random(size) < 0.01] = np.nan
    return stream


def brief(events):
    return [(event.row, event.event, event.kind) for event in events]
