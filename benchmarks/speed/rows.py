"""The streams that are timed. Each hands out its next rows as an array."""

from __future__ import annotations

import numpy as np

_DAY = 86_400
_FIRST_TIME = 1_740_960_000


class Noise:
    """Gaussian readings, with no times."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._rng = np.random.default_rng(0)

    def take(self, n_rows: int) -> np.ndarray:
        return self._rng.standard_normal((n_rows, self.width))


class Daily(Noise):
    """A row every five minutes: its time in epoch seconds, and readings with a daily cycle."""

    STEP = 300
    SWING = 10.0  # either way, in standard deviations of the noise
    MATURE_ROWS = 84 * _DAY // STEP  # by which the cycle is learned, and every buffer is full

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self._phases = self._rng.uniform(0, 2 * np.pi, width)
        self._n_rows = 0

    def take(self, n_rows: int) -> np.ndarray:
        times = _FIRST_TIME + self.STEP * (self._n_rows + np.arange(n_rows))
        self._n_rows += n_rows
        cycle = self.SWING * np.sin(2 * np.pi * times[:, None] / _DAY + self._phases)
        return np.column_stack([times, 50 + cycle + super().take(n_rows)])


def names(width: int) -> list[str]:
    return [f"x{j}" for j in range(width)]


def moments(seconds: np.ndarray) -> np.ndarray:
    return seconds.astype(np.int64).astype("datetime64[s]")
