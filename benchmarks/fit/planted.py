"""Faults that anyone would see on a chart, planted in the normal stretches of a stream.

Public labels disagree with each other and with the eye, so they cannot say whether a monitor is
ever blind. Each of these is sized against all that its reading did in the last 2,000 rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

LONGEST, PAST = 300, 2000


class Place(NamedTuple):
    ahead: np.ndarray  # what the reading really did in the next LONGEST rows
    past: np.ndarray
    size: float  # 1 is plain, and less is milder
    rng: np.random.Generator


class Planted(NamedTuple):
    kind: str
    column: int
    start: int
    end: int


Kind = Callable[[Place], np.ndarray | None]  # the faulty values, or None if it does not suit


def _shift(place: Place, n_rows: int) -> float:
    """What takes the middle of these rows one to two whole ranges outside the range."""
    low, high = place.past.min(), place.past.max()
    gap = (high - low) * place.rng.uniform(1, 2) * place.size**2
    can_fall = low < 0 or low > gap
    target = low - gap if can_fall and place.rng.random() < 0.5 else high + gap
    return float(target - np.median(place.ahead[:n_rows]))


def spike(place: Place) -> np.ndarray:
    n_rows = int(place.rng.integers(1, 4))
    return np.asarray(
        place.ahead[:n_rows] + _shift(place._replace(size=max(place.size, 0.6)), n_rows)
    )


def step(place: Place) -> np.ndarray:
    n_rows = int(place.rng.integers(40, 200))
    return np.asarray(place.ahead[:n_rows] + _shift(place, n_rows))


def ramp(place: Place) -> np.ndarray:
    return np.asarray(place.ahead + np.linspace(0, _shift(place, LONGEST), LONGEST))


def shaking(place: Place) -> np.ndarray:
    noise = place.rng.normal(0, max(place.size, 0.7) * np.ptp(place.past) / 2, 100)
    return np.asarray(place.ahead[:100] + noise)


def collapse(place: Place) -> np.ndarray | None:
    """It stays at the bottom of its range, where it has never stayed for an hour's 60 rows."""
    low, high = np.quantile(place.past, [0.01, 0.99])
    ceilings = _windows(place.past).max(axis=1)
    if ceilings.min() <= low + 0.4 * place.size * (high - low):
        return None
    return np.asarray(place.rng.normal(low, 0.02 * (high - low), LONGEST))


def saturation(place: Place) -> np.ndarray | None:
    values = collapse(place._replace(past=-place.past))
    return None if values is None else -values


def hunting(place: Place) -> np.ndarray:
    wave = np.sin(np.arange(150) * 2 * np.pi / place.rng.uniform(4, 40))
    return np.asarray(place.ahead[:150] + max(place.size, 0.7) * np.ptp(place.past) * wave)


def bursts(place: Place) -> np.ndarray:
    """A third of the values go to the edge of the range, or a little past it."""
    edge = np.median(place.ahead) + _shift(place._replace(size=0.5 * place.size), LONGEST)
    return np.where(place.rng.random(100) < 1 / 3, edge, place.ahead[:100])


def _windows(values: np.ndarray) -> np.ndarray:
    return np.lib.stride_tricks.sliding_window_view(values, 60)


def _near_edge(place: Place) -> float:
    """A little outside the range, on a side where the reading has not stayed."""
    low, high = place.past.min(), place.past.max()
    gap = (high - low) * place.rng.uniform(0.1, 0.6) * place.size
    room_below, room_above = (
        _windows(place.past).max(1).min() - low,
        high - _windows(place.past).min(1).max(),
    )
    can_fall = (low < 0 or low > gap) and place.rng.random() * (
        room_below + room_above
    ) < room_below
    return float(low - gap if can_fall else high + gap)


def plateau(place: Place) -> np.ndarray | None:
    """It leaps to just outside the range and stays there, with its own course or a little noise."""
    n_rows, edge, width = (
        int(place.rng.integers(80, LONGEST)),
        _near_edge(place),
        np.ptp(place.past),
    )
    own = place.ahead[:n_rows] - np.median(place.ahead[:n_rows])
    if abs(edge - place.past[-1]) < width / 2:
        return None
    if place.rng.random() < 0.5:
        return np.asarray(edge + own)
    return place.rng.normal(edge, place.rng.uniform(0.005, 0.05) * width, n_rows)


def runaway(place: Place) -> np.ndarray:
    """A ramp that speeds up or slows down, smoothly or in stairs."""
    part = np.linspace(0, 1, LONGEST) ** place.rng.uniform(0.5, 3)
    if place.rng.random() < 0.3:
        part = np.round(part * (n_stairs := place.rng.integers(3, 9))) / n_stairs
    return np.asarray(
        place.ahead + part * _shift(place._replace(size=max(0.65, 0.85 * place.size)), LONGEST)
    )


def chatter(place: Place) -> np.ndarray | None:
    """It keeps to its range, and crosses it far more often than it ever has."""
    n_rows = int(place.rng.integers(100, LONGEST))
    values = place.rng.choice(place.past, n_rows)
    if place.rng.random() < 0.6:
        ends = np.quantile(place.past, [0, 1] if place.rng.random() < 0.5 else [0.05, 0.95])
        values = ends[np.arange(n_rows) // place.rng.integers(1, 10) % 2]
    roughest = _windows(np.abs(np.diff(place.past))).mean(1).max()
    return values if np.abs(np.diff(values)).mean() > 2 * roughest else None


def pulses(place: Place) -> np.ndarray:
    """Single values a little outside the range, again and again."""
    is_pulse = np.arange(200) % place.rng.integers(4, 20) == 0
    return np.where(is_pulse, _near_edge(place), place.ahead[:200])


def lull(place: Place) -> np.ndarray | None:
    """It all but stops moving, somewhere in its range."""
    calmest = np.ptp(_windows(place.past), axis=1).min()
    if calmest < 0.15 * np.ptp(place.past):
        return None
    return place.rng.normal(place.rng.choice(place.past), calmest / 50, LONGEST)


PLAIN_KINDS: tuple[Kind, ...] = (spike, step, ramp, shaking, collapse)
ALL_KINDS: tuple[Kind, ...] = (
    *PLAIN_KINDS,
    collapse,
    saturation,
    hunting,
    bursts,
    plateau,
    plateau,
    runaway,
    runaway,
    chatter,
    chatter,
    pulses,
    lull,
)


def plant(
    readings: np.ndarray,
    labels: np.ndarray,
    rng: np.random.Generator,
    kinds: Sequence[Kind] = PLAIN_KINDS,
    rows_apart: int = 3000,
    least_size: float = 1.0,
) -> tuple[np.ndarray, list[Planted]]:
    """A copy of the readings with faults in it, and those faults."""
    copy, faults = readings.copy(), []
    start = rows_apart // 3 + int(rng.integers(LONGEST))
    while start + LONGEST < len(readings):
        kind = kinds[int(rng.integers(len(kinds)))]
        is_normal = not labels[max(0, start - 200) : start + LONGEST + 50].any()
        for column in rng.permutation(readings.shape[1]).tolist() if is_normal else ():
            past = readings[max(0, start - PAST) : start, column]
            past, ahead = past[~np.isnan(past)], readings[start : start + LONGEST, column]
            if len(past) < rows_apart // 6 or np.isnan(ahead).any() or len(np.unique(past)) < 20:
                continue
            values = kind(Place(ahead, past, rng.uniform(least_size, 1), rng))
            if values is not None:
                copy[start : start + len(values), column] = values
                faults.append(Planted(kind.__name__, column, start, start + len(values)))
                start += int(rng.integers(rows_apart // 2, 2 * rows_apart))
                break
        start += 100
    return copy, faults
