"""Small streams whose right answer is plain."""

import zlib

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from river_sonar import Monitor

DAY = 86_400
MONDAY = "2025-03-03"


class Case:
    """One seed of a scenario. A varied one also has other sizes, another unit and more readings."""

    def __init__(self, seed, is_varied, scenario):
        self.rng, self.is_varied = np.random.default_rng(seed), is_varied
        self._chooser = np.random.default_rng([seed, zlib.crc32(scenario.encode())])
        self.unit = self.pick("unit", 1, 1e-3, 4096)
        self._n_bystanders = self.pick("bystanders", 0, 0, 2, 7)

    def pick(self, name, usual, *others):
        """A failing test shows what was picked among its output."""
        if not self.is_varied:
            return usual
        choice = (usual, *others)[self._chooser.integers(1 + len(others))]
        print(f"{name}={choice}", end=" ")
        return choice

    def table(self, step=60, **columns):
        frame = table(step, **columns)
        for name in columns:
            frame[name] = frame[name] * self.unit
        shape = len(frame), self._n_bystanders
        calm = self._chooser.normal(20, 1, shape).T
        return frame.assign(**{f"calm{j}": column for j, column in enumerate(calm)})


def table(step=60, **columns):
    """With `step=None` the rows have no time."""
    frame = pd.DataFrame(columns).round(4)
    if step is None:
        return frame
    return frame.assign(time=pd.date_range(MONDAY, periods=len(frame), freq=f"{step}s"))


def numbered(X):
    return {f"x{j}": column for j, column in enumerate(X.T)}


def monitor_for(frame, **options):
    return Monitor(time="time" if "time" in frame else None, seed=1, **options)


def run(frame, **options):
    return monitor_for(frame, **options).monitor_many(frame)


def answer(verb, frame, start, at):
    """Read up to row `at`, accept or dismiss the first page from `start` on, and read the rest."""
    monitor = monitor_for(frame)
    found = pages(monitor.monitor_many(frame[:at]), start)
    assert found, "the fault that was to be answered did not page"
    getattr(monitor, verb)(found[0].id)
    return monitor.monitor_many(frame[at:])


def pages(result, start=0, end=np.inf, name=None, kind="anomaly"):
    """The incidents that opened in these rows; with a name, those that blame it first."""
    return [
        event
        for event in getattr(result, "events", result)
        if event.event == "opened"
        and kind in (None, event.kind)
        and start <= event.row < end
        and (name is None or name == event.features[0].name)
    ]


def rows_of(events):
    return [event.row for event in events]


def course(result, start=0, name=None):
    """What happened from this row on; with a name, to the incidents that blame it first."""
    return [
        event.event
        for event in getattr(result, "events", result)
        if event.row >= start and (name is None or name == event.features[0].name)
    ]


def open_rows(result, n_rows, name=None):
    """For each row, whether an incident is open; with a name, one that names that reading."""
    is_open, starts = np.zeros(n_rows, bool), {}
    for event in getattr(result, "events", result):
        if name is not None and name not in [feature.name for feature in event.features]:
            continue
        if event.event == "opened":
            starts[event.id] = event.row
        else:
            is_open[starts.pop(event.id) : event.row + 1] = True
    is_open[min(starts.values(), default=n_rows) :] = True
    return is_open


def steps(*stretches):
    """From pairs of a level and the rows for which it lasts."""
    return np.concatenate([np.full(n_rows, float(level)) for level, n_rows in stretches])


def swell(n_rows, period):
    """0 as each period begins, and 1 in its middle."""
    return (1 - np.cos(2 * np.pi * np.arange(n_rows) / period)) / 2


def smooth_noise(rng, n_rows, kept):
    """With a deviation of 1. It keeps this share of each value in the next."""
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(size=n_rows))


def working_weeks(rng, weeks, step, peak=400):
    """Counts of requests, which peak at noon and are a tenth as many at weekends."""
    day = DAY // step
    share = np.tile(np.repeat([1, 1, 1, 1, 1, 0.1, 0.1], day), weeks)
    return rng.poisson(share * (8 + peak * swell(len(share), day) ** 2))


def nights(rng, step=300, days=30, minutes=30, hour=2):
    """A job at the same hour each night."""
    job = (np.arange(days * DAY // step) * step - 3600 * hour) % DAY < 60 * minutes
    return {"flow": rng.normal(120 + 30 * job, 2), "current": rng.normal(10 + 3 * job, 0.2)}


def faulty(rng, n_rows, *faults, width=3):
    """Noise, with each fault given as its first row, length, column and size."""
    X = rng.normal(size=(n_rows, width))
    for start, length, column, size in faults:
        X[start : start + length, column] += size
    return table(**numbered(X))
