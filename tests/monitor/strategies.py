"""Calm streams of any width, unit and rhythm, for Hypothesis to put faults into."""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from .streams import DAY, MONDAY, numbered, swell

_EXAMPLES = os.environ.get("EXAMPLES")
checked = settings(
    max_examples=int(_EXAMPLES or 10),
    derandomize=True,
    database=None,
    deadline=None,
    report_multiple_bugs=False,
    suppress_health_check=[HealthCheck.too_slow],
    # Each example is a whole stream, so shrinking one takes minutes.
    phases=[Phase.explicit, Phase.generate],
)


@dataclass(frozen=True)
class Plant:
    """Faults are given in standard deviations of the noise, whatever the unit and the offset."""

    seed: int = 0
    width: int = 1
    unit: float = 1.0
    offset: float = 0.0
    is_timed: bool = True
    period: int = 0  # with times, that of a day
    swing: float = 20.0

    @property
    def settled(self):
        """The rows after which the range is tight and any rhythm is known."""
        return max(1200, 10 * self.period, 2000 * (self.period > 0))

    @property
    def step(self):
        return DAY // (self.period or 1440)

    def calm(self, n_rows):
        X = np.random.default_rng(self.seed).normal(size=(n_rows, self.width))
        if self.period:
            X += self.swing * swell(n_rows, self.period)[:, None]
        return X

    def frame(self, X):
        frame = pd.DataFrame(numbered((X + self.offset) * self.unit))
        if self.is_timed:
            frame["time"] = pd.date_range(MONDAY, periods=len(X), freq=f"{self.step}s")
        return frame

    def with_fault(self, fault):
        """Calm, but for `fault` added to the reading x0."""
        X = self.calm(len(fault))
        X[:, 0] += fault
        return self.frame(X)


def plants(widths=(1, 2, 3, 8, 20), periods=(0, 0, 96, 288)):
    return st.builds(
        Plant,
        seed=st.integers(0, 999),
        width=st.sampled_from(widths),
        unit=st.sampled_from([1.0, 1e-6, 0.03, 1e7]),
        offset=st.sampled_from([0.0, 200.0, -5000.0, 1e6]),
        is_timed=st.booleans(),
        period=st.sampled_from(periods),
        swing=st.sampled_from([20.0, 6.0, 60.0]),
    )


def either_way(*sizes):
    return st.sampled_from([way * size for size in sizes for way in (1, -1)])


plain_sizes = either_way(20, 50, 1000)
delays = st.integers(0, 1500)
