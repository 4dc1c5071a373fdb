"""Generated streams: the shapes that normal readings have, and faults whose answer is known."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

from benchmarks.quality.data import Data

Rng = np.random.Generator
# A reading's values, and what it would do in a fault that suits it, given the rows of the fault.
Fault = Callable[[slice], np.ndarray | None]
Reading = tuple[np.ndarray, Fault]

_MONDAY = 1_740_960_000.0


def _between(rng: Rng, low: float, high: float) -> float:
    """Evenly on a logarithmic scale."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _moved(rng: Rng, values: np.ndarray, noise: float | np.ndarray) -> tuple[np.ndarray, Fault]:
    """Short faults are large, and long ones may be small or come on slowly."""

    def fault(rows: slice) -> np.ndarray:
        n_rows = rows.stop - rows.start
        size = rng.choice([-1, 1]) * _between(rng, 1, 2) * (2 + 6 / n_rows**0.35)
        shape = np.linspace(0.1, 2, n_rows) if n_rows > 150 and rng.random() < 0.5 else 1
        if n_rows > 40 and rng.random() < 0.15:
            shape, size = rng.normal(size=n_rows), _between(rng, 3, 6)
        return np.asarray(values[rows] + size * shape * np.broadcast_to(noise, len(values))[rows])

    return values, fault


def _stepped(rng: Rng, values: np.ndarray) -> Fault:
    """Among spikes, only a step that lasts is a fault."""
    usual = np.ptp(np.quantile(values, [0.1, 0.9]))

    def fault(rows: slice) -> np.ndarray | None:
        if rows.stop - rows.start < 40 or rows.start < 500:
            return None
        return np.asarray(values[rows] + rng.choice([-1, 1]) * usual * _between(rng, 2, 10))

    return fault


def _smooth(rng: Rng, values: np.ndarray) -> Reading:
    """It jumps or turns rough, by the measure of its own steps."""
    step = np.diff(values).std()

    def fault(rows: slice) -> np.ndarray:
        if 30 < (n_rows := rows.stop - rows.start) < 400 and rng.random() < 0.7:
            return np.asarray(values[rows] + rng.normal(0, step * _between(rng, 3, 10), n_rows))
        return np.asarray(values[rows] + step * rng.choice([-1, 1]) * _between(rng, 12, 30))

    return values, fault


def noise(rng: Rng, day: np.ndarray) -> Reading:
    values, moved = _moved(rng, rng.normal(size=len(day)).round(rng.choice([0, 1, 4, 4, 4])), 1.0)

    def fault(rows: slice) -> np.ndarray | None:
        """A sensor that has come loose hardly moves."""
        if rows.stop - rows.start > 150 and rows.start > 1000 and rng.random() < 0.2:
            return np.asarray(values[rows] * _between(rng, 0.01, 0.12))
        return moved(rows)

    return values, fault


def growth(rng: Rng, day: np.ndarray) -> Reading:
    slope = rng.choice([-1, 1]) * _between(rng, 1e-4, rng.choice([0.02, 1]))
    values, moved = _moved(rng, rng.normal(slope * np.arange(len(day))), 1.0 + 3 * slope**2)

    def fault(rows: slice) -> np.ndarray | None:
        """It stops growing, or grows faster."""
        grown = slope * np.arange(rows.stop - rows.start)
        if len(grown) > 60 and abs(grown[:400][-1]) > 8 and rows.start > 1000:
            return np.asarray(values[rows] + rng.choice([-1, 1, 3]) * grown)
        return moved(rows)

    return values, fault


def spiky(rng: Rng, day: np.ndarray) -> Reading:
    tails = (
        rng.standard_t(rng.uniform(2.5, 6), len(day)),
        rng.lognormal(0, rng.uniform(0.4, 1.5), len(day)),
    )
    values = tails[rng.integers(2)]
    return values, _stepped(rng, values)


def glitchy(rng: Rng, day: np.ndarray) -> Reading:
    """Noise, with dropouts or codes far from it that have always come."""
    values = rng.normal(size=len(day))
    far = rng.choice([-1, 1]) * _between(rng, 20, 1e4)
    far *= rng.uniform(rng.choice([0.1, 1]), 1, len(day))
    values += far * (rng.random(len(day)) < _between(rng, 0.005, 0.05))
    return values, _stepped(rng, values)


def wandering(rng: Rng, day: np.ndarray) -> Reading:
    memory = rng.choice([0.5, 0.8, 0.9, 0.9, 0.98, 0.995, 1, 1, 1, 1])
    values = lfilter([1], [1, -memory], rng.normal(size=len(day)))
    if memory <= 0.9:
        return _moved(rng, values, 1.6 / np.sqrt(1 - memory**2))
    return _smooth(rng, values)


def swinging(rng: Rng, day: np.ndarray) -> Reading:
    """A smooth swing about a level that wanders."""
    period = _between(rng, 60, 600)
    swing = period * _between(rng, 0.05, 0.5) * np.sin(2 * np.pi * np.arange(len(day)) / period)
    return _smooth(rng, swing + rng.normal(size=len(day)).cumsum())


def humming(rng: Rng, day: np.ndarray) -> Reading:
    """A quick, even swing."""
    period, swing = _between(rng, 8, 150), _between(rng, 5, 50)
    angles = 2 * np.pi * np.arange(len(day)) / period

    def fault(rows: slice) -> np.ndarray | None:
        """It shrinks, or changes its pace."""
        if rows.stop - rows.start < 2 * period + 30 or rows.start < 20 * period + 1000:
            return None
        pace, size = ((1, rng.uniform(0, 0.5)), (rng.choice([0.3, 0.6, 1.7, 3]), 1))[
            rng.integers(2)
        ]
        turned = angles[rows.start] + pace * angles[: rows.stop - rows.start]
        return np.asarray(rng.normal(size * swing * np.sin(turned)))

    return rng.normal(swing * np.sin(angles)), fault


def rare(rng: Rng, day: np.ndarray) -> Reading:
    rate = _between(rng, 1e-3, 1)

    def fault(rows: slice) -> np.ndarray | None:
        if rows.stop - rows.start < 50 or rows.start * rate < 10:
            return None
        risen = 0.5 + rate * _between(rng, 6, 20)
        return np.asarray(rng.poisson(risen, rows.stop - rows.start), float)

    return rng.poisson(rate, len(day)).astype(float), fault


def flag(rng: Rng, day: np.ndarray) -> Reading:
    chance = _between(rng, 7e-4, 0.01)

    def fault(rows: slice) -> np.ndarray | None:
        """It flaps, or stays up."""
        if rows.stop - rows.start < 50 or rows.start * chance < 5:
            return None
        return np.asarray(rng.random(rows.stop - rows.start) < rng.uniform(0.35, 1.4), float)

    return 1.0 * (rng.random(len(day)) < chance), fault


def daily(rng: Rng, day: np.ndarray) -> Reading:
    hour = (day + rng.uniform(-0.1, 0.1)) % 1
    shapes = (
        np.sin(np.pi * hour) ** rng.choice([2, 4]),
        np.sin(np.pi * hour) ** rng.choice([2, 4]),
        1.0 * ((hour > 0.33) & (hour < 0.75)),
        1.0 * (np.abs(hour - rng.random()) < rng.uniform(0.01, 0.05)),
    )
    shape, week = shapes[rng.integers(4)], np.where(day // 1 % 7 < 5, 1, rng.choice([1, 0.5, 0.1]))
    if rng.random() < 0.4:
        expected = (_between(rng, 3, 30) + _between(rng, 100, 5000) * shape) * week
        values, spread = rng.poisson(expected).astype(float), np.sqrt(expected + 1)
    else:
        expected = _between(rng, 8, 80) * shape * (week if rng.random() < 0.3 else 1)
        values, spread = rng.normal(expected), np.ones(len(day))
    _, moved = _moved(rng, values, spread)

    def fault(rows: slice) -> np.ndarray | None:
        """It falls to nothing or its rhythm stops, if that would show. First it must be known."""
        if day[rows.start] < (22 if week.min() < 1 else 5):
            return None
        missed = expected[rows] - expected[rows.start] * (rng.random() < 0.5)
        sizes = np.abs(missed / spread[rows])
        if (sizes[:30].mean() > 4 or sizes[:400].max() > 12) and rng.random() < 0.7:
            return np.asarray(np.maximum(values[rows] - missed, values.min()))
        return moved(rows)

    return values, fault


def solar(rng: Rng, day: np.ndarray) -> Reading:
    sun = np.maximum(-np.cos(2 * np.pi * day), 0)
    clouds = rng.uniform(rng.uniform(0.3, 0.8), 1, int(day[-1]) + 1)[day.astype(int)]
    values = (1000 * sun * clouds * rng.uniform(0.8, 1, len(day))).round(1)

    def fault(rows: slice) -> np.ndarray | None:
        """It gives nothing at noon, or something at night."""
        if day[rows.start] < 8 or rows.stop - rows.start < 10:
            return None
        if sun[rows][:12].any():
            return 0 * values[rows] if sun[rows][:12].min() > 0.7 else None
        return np.asarray(values[rows] + rng.normal(_between(rng, 30, 300), 2, len(sun[rows])))

    return values, fault


def total(rng: Rng, day: np.ndarray) -> Reading:
    """One value a day, which may grow and be smaller at weekends."""
    expected = (1 + rng.uniform(0, 0.006) * day) * np.where(day % 7 < 5, 1, rng.uniform(0.2, 1))
    values = expected * rng.normal(1, rng.uniform(0.01, 0.05), len(day))

    def fault(rows: slice) -> np.ndarray | None:
        share = rng.choice([rng.uniform(0, 0.6), rng.uniform(1.5, 3)])
        return values[rows] * share if day[rows.start] % 7 < 5 else None

    return values, fault


def _turns(rng: Rng, n_rows: int, *lengths: float, jitter: float) -> np.ndarray:
    """The number of each row's turn."""
    n_rounds = n_rows // max(1, int(min(lengths) * (1 - jitter))) + 1
    drawn = np.tile(lengths, n_rounds) * rng.uniform(
        1 - jitter, 1 + jitter, n_rounds * len(lengths)
    )
    return np.repeat(np.arange(len(drawn)), drawn.astype(int).clip(1))[:n_rows]


def on_and_off(rng: Rng, day: np.ndarray) -> Reading:
    on = _between(rng, 5, rng.choice([50, 300]))
    off, jitter = on * _between(rng, 0.3, 5), rng.choice([0, 0.1, 0.3, 0.5, 0.9])
    turns = _turns(rng, len(day), on, off, jitter=jitter)
    height, spread = _between(rng, 15, 300), _between(rng, 1, 8)
    is_noisy = rng.random() < 0.75  # or else it is a valve's position

    def shown(is_off: np.ndarray) -> np.ndarray:
        return np.asarray(rng.normal(height * (1 - is_off), is_noisy * np.where(is_off, 1, spread)))

    values = shown(turns % 2)

    def fault(rows: slice) -> np.ndarray | None:
        """It never starts, never rests, hardly does, or switches far too often."""
        n_rows, kind = rows.stop - rows.start, rng.integers(4)
        if kind == 3 and n_rows > 50 and on > 15 and rows.start > 20 * on:
            return shown((rng.random(n_rows) < _between(rng, 8 / on, 0.7)).cumsum() % 2)
        if (
            kind < 3
            and n_rows > (4 * off + on, 4 * on, 200 + 4 * on)[kind]
            and rows.start > 40 * on
        ):
            rests = _turns(rng, n_rows, on, off / _between(rng, 4, 12), jitter=jitter) % 2
            return shown((np.ones(n_rows), np.zeros(n_rows), rests)[kind])
        return values[rows] + 2 * height if rng.random() < 0.2 else None

    return values, fault


def sawtooth(rng: Rng, day: np.ndarray) -> Reading:
    turns = _turns(rng, len(day), length := _between(rng, 15, 150), jitter=0.2)
    rise = np.arange(len(day)) - np.searchsorted(turns, turns)
    values = rng.normal(rise / np.bincount(turns)[turns], 0.01)

    def fault(rows: slice) -> np.ndarray | None:
        if rows.stop - rows.start < 3 * length:
            return values[rows] + 2 if rng.random() < 0.2 else None
        floor = np.linspace(rng.choice([0, 0, 0.3]), 0.65, rows.stop - rows.start)
        return np.asarray(floor + (1 - floor) * values[rows])

    return values, fault


def mixtures(rng: Rng, n_rows: int, width: int) -> list[Reading]:
    """Each follows two loads, so that no pair is tied and only SONARC can see one part company."""
    memory = rng.choice([0, 0.8, 0.9, 0.95])
    loads = lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=(2, n_rows)))
    angles = np.pi * np.arange(width) / width

    def reading(values: np.ndarray) -> Reading:
        def fault(rows: slice) -> np.ndarray | None:
            if rows.start < 3000 or rows.stop - rows.start < 40:
                return None
            return np.asarray(values[rows] + rng.choice([-1, 1]) * rng.uniform(1, 2))

        return values, fault

    mixed = np.c_[np.cos(angles), np.sin(angles)] @ loads
    return [reading(values) for values in rng.normal(mixed, _between(rng, 0.02, 0.1))]


def machine(rng: Rng, n_rows: int, width: int) -> list[Reading]:
    """Readings that all follow one load, so that a fault can lie within its reading's range."""
    if rng.random() < 0.75:
        turns = _turns(rng, n_rows, _between(rng, 40, 600), jitter=rng.choice([0, 0.3]))
        modes = rng.uniform(rng.choice([0, 0.4]), 1, rng.integers(3, 6))
        modes[0] = modes[0] if rng.random() < 0.5 else -0.3  # it is sometimes off
        load = rng.choice(modes, turns[-1] + 1)[turns]
    else:
        load = lfilter([0.2 / 4], [1, -0.98], rng.normal(size=n_rows))
    spreads = [_between(rng, 0.004, 0.025) for _ in range(width)]
    spreads[0] *= rng.random() < 0.7  # a set point has no noise
    powers = rng.choice([1, 1, 1, 2, 3], width)

    def reading(values: np.ndarray, spread: float) -> Reading:
        def fault(rows: slice) -> np.ndarray | None:
            """It moves towards the middle of its range, so only the others can show it."""
            way = np.sign(values.mean() - values[rows].mean())
            if not spread or rows.start < 3000 or not 10 < rows.stop - rows.start < 400:
                return None
            return np.asarray(values[rows] + way * spread * _between(rng, 9, 25))

        return values, fault

    return [
        reading(rng.normal(np.abs(load + 0.3) ** power, spread), spread)
        for spread, power in zip(spreads, powers, strict=True)
    ]


SHAPES = (
    *(noise, noise, noise, growth, growth, spiky, wandering, wandering, wandering, swinging),
    *(daily, daily, daily, daily, solar, glitchy, rare, flag, humming),
    *(on_and_off, on_and_off, on_and_off, sawtooth, sawtooth, sawtooth),
)


def _readings(rng: Rng) -> tuple[np.ndarray, list[Reading]]:
    """Each row's time in days, and the readings."""
    width = int(rng.choice([1, 1, 1, 1, 1, 2, 2, 3, 3, 3, 4, 8, 20, 60, 200]))
    if width <= 3 and rng.random() < 0.12:
        day = np.arange(float(rng.integers(120, 500)))
        return day, [total(rng, day) for _ in range(width)]
    n_rows = int(_between(rng, 5000, 35_000 if width < 60 else 7000))
    day = np.arange(n_rows) / rng.choice([24, 96, 144, 288, 288, 288, 1440, 1440])
    day += rng.random() * (rng.random() < 0.5)
    if 3 <= width <= 8 and rng.random() < 0.12:
        return day, mixtures(rng, n_rows, width)
    if 2 <= width <= 20 and rng.random() < 0.4:
        return day, machine(rng, n_rows, width)
    if width >= 20 and rng.random() < 0.6:
        shape = noise if width > 20 else flag
        return day, [noise(rng, day), *(shape(rng, day) for _ in range(width - 1))]
    # The readings of one stream are often all of a kind.
    shapes = rng.choice(len(SHAPES), rng.choice([1, 1, 2, 5]))
    return day, [SHAPES[rng.choice(shapes)](rng, day) for _ in range(width)]


def _with_a_faint_fault(rng: Rng, n_rows: int) -> Data:
    """In plain noise: a leak that goes on to the end, or a small step in every reading at once."""
    width, first = int(rng.choice([1, 2, 4, 8, 16])), int(_between(rng, 1200, n_rows / 3))
    table, labels = rng.normal(100, 1, (n_rows, width)), np.zeros(n_rows, bool)
    if width > 2:
        for start in range(first, n_rows - 300, 2500):
            rows = slice(start, start + int(rng.integers(40, 300)))
            table[rows] += rng.choice([-1, 1], width) * rng.uniform(1.5, 2.5)
            labels[rows] = True
    else:
        pace = rng.choice([-1, 1]) * _between(rng, 2, 10) / first
        table[first:, 0] += pace * np.arange(n_rows - first)
        table, labels = table[: 5 * first], np.arange(n_rows)[: 5 * first] >= first
    return Data(table, labels, None)


def generated(seed: list[int]) -> Data:
    rng = np.random.default_rng(seed)
    if rng.random() < 0.06:
        return _with_a_faint_fault(rng, int(_between(rng, 6000, 20_000)))
    day, readings = _readings(rng)
    table, labels = np.column_stack([values for values, _ in readings]), np.zeros(len(day), bool)
    is_short, width = len(day) < 1000, len(readings)
    gaps = (60, 200) if is_short else (400, 4000) if width < 20 else (200, 900)
    start = int(_between(rng, 60 if is_short else 100, gaps[1]))
    while start < len(day):
        longest = (
            2 if is_short else rng.choice([3, 60, 60, 400, 1500, 4000] if width < 20 else [3, 60])
        )
        rows = slice(start, min(len(day), start + int(rng.uniform(1, longest))))
        fault, start = readings[column := rng.integers(width)][1], start + gaps[0] // 3
        if (values := fault(rows)) is not None:
            table[rows, column], labels[rows] = values, True
            start = rows.stop + int(_between(rng, *gaps))
    # Where zero means nothing, as for a temperature, a plain fault is a small share of the level.
    is_shifted = (table.min(0) < 0) & (rng.random(width) < 0.7)
    table += is_shifted * table.std(0) * 10 ** rng.uniform(0.5, 3.5, width)
    times = _MONDAY + np.round(86_400 * day) if rng.random() < 0.7 else None
    return Data(table, labels, times)
