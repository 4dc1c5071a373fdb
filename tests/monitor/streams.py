"""Small streams whose right answer is plain."""

import numpy as np
import pandas as pd

from river_sonar import Monitor


def table(step=60, **columns):
    frame = pd.DataFrame(columns).round(4)
    return frame.assign(time=pd.date_range("2025-03-03", periods=len(frame), freq=f"{step}s"))


def numbered(X):
    return {f"x{j}": column for j, column in enumerate(X.T)}


def run(frame, **options):
    return Monitor(time="time" if "time" in frame else None, seed=1, **options).monitor_many(frame)


def pages(result, start=0, end=np.inf, name=None):
    """The anomalies that opened in these rows; with a name, those that blame it first."""
    return [
        event
        for event in getattr(result, "events", result)
        if (event.event, event.kind) == ("opened", "anomaly")
        and start <= event.row < end
        and name in (None, event.features[0].name)
    ]


def nights(rng, step=300, days=30, minutes=30):
    """A job at two each night."""
    job = (np.arange(days * 86_400 // step) * step - 7200) % 86_400 < 60 * minutes
    return table(step, flow=rng.normal(120 + 30 * job, 2), current=rng.normal(10 + 3 * job, 0.2))


def faulty(rng, n_rows, *faults, width=3):
    """Noise, with each fault given as its first row, length, column and size."""
    X = rng.normal(size=(n_rows, width))
    for start, length, column, size in faults:
        X[start : start + length, column] += size
    return table(**numbered(X))
