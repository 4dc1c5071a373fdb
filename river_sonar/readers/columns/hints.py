"""Signs that a file needs an option: stacked sensors, or rows out of order."""

import shlex
from collections.abc import Hashable, Mapping, Sequence
from itertools import compress

import numpy as np

from ...arrays import FloatArray
from ..errors import InputError, excerpt
from ..names import name_words, words
from ..notices import Notices
from ..results import Batch, Block
from .lookalikes import DEVICE_WORDS
from .plan import Column, ColumnPlan

_SENSOR_WORDS = words(
    "sensor tag metric field variable parameter channel signal measurement name kind type topic "
    "entity series item"
)
_KEY_WORDS = DEVICE_WORDS | _SENSOR_WORDS | {"id"}
_OUTCOME_WORDS = words("message msg status code result success type error")
_LENGTH_WORDS = words("duration dur elapsed")
_VALUE_WORDS = words("value val reading measurement result state")
# The order of rows is judged from this many on each side of a step back, and only so often.
_ROWS_AROUND, _MOST_LOOKS = 100, 50
_ROWS_TO_BE_SURE = 20
_FALLS_TO_REFUSE, _ROWS_IN_A_GAP = 10, 20


def mixed_sensors(plan: ColumnPlan, sample: Mapping[str, Sequence[str]]) -> list[str]:
    """A warning if a column of names seems to say which sensor or device each row is from.

    If it alone tells apart the rows that share a time, there is no doubt, and it becomes the key.
    """
    readings = plan.named("reading")
    one_value = len(readings) == 1 and _VALUE_WORDS.intersection(name_words(readings[0]))
    times = list(zip(*(sample[name] for name in plan.time + plan.keys), strict=True))
    times_repeat = bool(plan.time) and len(set(times)) <= 0.6 * len(times)
    suspects = []
    for name in _name_columns(plan):
        cells, parts = sample[name], set(name_words(name)) if not plan.keys else set()
        count = len(set(cells) - {""})
        tells_apart = times_repeat and len(set(zip(times, cells, strict=True))) == len(cells)
        names_sensors = bool(one_value and parts & _SENSOR_WORDS)
        repeats = 1 < count <= len(cells) / 2
        # An export sorted by sensor opens with one name only.
        if (repeats and (tells_apart or parts and parts <= _KEY_WORDS)) or (
            names_sensors and count
        ):
            is_sure = repeats and tells_apart and all(cells) and len(cells) >= _ROWS_TO_BE_SURE
            suspects.append((is_sure, repeats, names_sensors, _merit_as_key(name, cells), name))
    if not suspects:
        return []
    is_sure, *_, name = max(suspects, key=lambda suspect: suspect[:4])
    if plan.keys or not is_sure:
        return [_key_advice(name)]
    plan.keys, plan.columns[name] = [name], Column("key")
    return [
        f"Column {excerpt(name)} says which sensor or device each row is from, so each has its own "
        f"model. Pass --key {shlex.quote(name)} to confirm, or --ignore it to have one for all."
    ]


def check_order(opening: Batch, block: Block, plan: ColumnPlan, where: str) -> None:
    """Rows are learned in order. Read backwards, a log's latest fault would be normal."""
    if opening.seconds is None or not (np.diff(opening.seconds) < 0).any():
        return
    seconds = opening.seconds.tolist()
    steps = _steps(seconds, opening.keys or [()] * len(opening))
    falls, rises = steps[steps < 0], (steps > 0).sum()
    if len(falls) >= _FALLS_TO_REFUSE * max(1, rises) and np.nansum(steps) < 0:
        found = "its newest rows first"
    elif _is_shuffled(seconds, steps, plan) or (not plan.keys and _fills_in(opening.seconds)):
        kept = np.isin(block.lines, opening.lines)
        cells = {n: [*compress(block.cells.get(n, ()), kept)] for n in _name_columns(plan)}
        if not plan.keys and _key_that_orders(seconds, cells):
            return
        found = "its rows in no order of time"
    else:
        return
    ignore = " ".join(f"--ignore {shlex.quote(name)}" for name in plan.time)
    raise InputError(
        f"{where} has {found}, and rows are learned in order. Sort the rows oldest first, or pass "
        f"{ignore} if their times do not matter."
    )


def _is_shuffled(seconds: Sequence[float], steps: FloatArray, plan: ColumnPlan) -> bool:
    """Whether the time falls by much of its whole span, where late rows fall only a little."""
    if len(falls := steps[steps < 0]) < max(_FALLS_TO_REFUSE / 2, (steps > 0).sum() / 8):
        return False
    # Connections and requests are stamped when they start, and written when they end.
    if any(_LENGTH_WORDS.intersection(name_words(name)) for name in plan.columns):
        return False
    span = np.ptp(np.nanpercentile(seconds, (5, 95)))
    return bool(span / 10 < -np.median(falls) < span * 0.75)


def _fills_in(seconds: FloatArray) -> bool:
    """Whether other rows fill the gaps that the time leaps over, as when dates sort as text."""
    seconds = seconds[~np.isnan(seconds)]
    steps, times = np.diff(seconds), np.unique(seconds)
    leaps = np.flatnonzero(np.diff(times.searchsorted(seconds)) > _ROWS_IN_A_GAP)
    # After one wrong stamp, or among late rows, the time falls back at once.
    lasting = [row for row in leaps.tolist() if (steps[max(0, row - 5) : row + 6] > 0).all()]
    return len(times) == len(seconds) and len(lasting) > 1


class Hints:
    """Watches every row, since the opening ones may show nothing. Gives each warning once."""

    def __init__(self, plan: ColumnPlan, notices: Notices) -> None:
        self._plan, self._notices = plan, notices
        self._n_looks = 0
        self._last_seconds: FloatArray = np.zeros(0)
        self._last_cells: dict[str, list[str]] = {}

    def on_times(self, seconds: FloatArray, block: Block) -> None:
        if self._n_looks > _MOST_LOOKS or self._notices.has_told("order"):
            return
        n_old = len(self._last_seconds)
        seconds = np.concatenate([self._last_seconds, seconds])

        def cells_at(rows: slice) -> dict[str, list[str]]:
            blank = [""] * len(block.lines)
            return {
                name: [*self._last_cells.get(name, [""] * n_old), *block.cells.get(name, blank)][
                    rows
                ]
                for name in self._plan.keys or _name_columns(self._plan)
            }

        looked_at = n_old - 1
        for row in (np.flatnonzero(np.diff(seconds) < 0) + 1).tolist():
            if row > looked_at and self._n_looks <= _MOST_LOOKS:
                self._n_looks, looked_at = self._n_looks + 1, row + _ROWS_AROUND
                around = slice(max(0, row - _ROWS_AROUND), row + _ROWS_AROUND)
                if advice := self._on_order(seconds[around].tolist(), cells_at(around)):
                    self._notices.once("order", f"Warning: {advice}")
                    return
        latest = slice(-_ROWS_AROUND, None)
        self._last_seconds, self._last_cells = seconds[latest], cells_at(latest)

    def _on_order(self, seconds: list[float], cells: dict[str, list[str]]) -> str:
        """Why the time steps back: the rows are unsorted, or a column tells series apart."""
        keys = list(zip(*cells.values(), strict=True)) if self._plan.keys else [()] * len(seconds)
        falls, rises = _count_steps(seconds, keys)
        if not self._plan.keys and (name := _key_that_orders(seconds, cells)):
            is_told = any("--key" in warning for warning in self._plan.warnings)
            return "" if is_told else _key_advice(name)
        if falls <= rises / 10 + 4:
            return ""
        found = "falls from row to row" if falls > 4 * rises else "keeps jumping back and forth"
        return f"The time {found}. Sort the rows oldest first, as they are learned in order."


def _key_that_orders(seconds: Sequence[float], cells: Mapping[str, Sequence[str]]) -> str | None:
    """The column within whose values the time does rise, if there is one."""
    falls, merits = _count_steps(seconds, [()] * len(seconds))[0], {}
    for name, column in cells.items():
        own_falls, own_rises = _count_steps(seconds, column) if column else (falls, 0)
        if own_falls <= falls / 10 and own_rises >= len(column) / 2:
            merits[name] = _merit_as_key(name, column)
    return max(merits, key=merits.__getitem__, default=None)


def _steps(seconds: Sequence[float], keys: Sequence[Hashable]) -> FloatArray:
    """How far the time moves, from one row of a key to its next."""
    last: dict[Hashable, float] = {}
    steps = []
    for time, key in zip(seconds, keys, strict=True):
        steps.append(time - last.get(key, time))
        last[key] = time
    return np.array(steps)


def _count_steps(seconds: Sequence[float], keys: Sequence[Hashable]) -> tuple[int, int]:
    """How often it falls, and how often it rises."""
    steps = _steps(seconds, keys)
    return int((steps < 0).sum()), int((steps > 0).sum())


def _name_columns(plan: ColumnPlan) -> list[str]:
    whys = ("text", "looks like an id", "looks like a label")
    return [name for name, column in plan.columns.items() if column.why.startswith(whys)]


def _merit_as_key(name: str, cells: Sequence[str]) -> tuple[bool, bool, bool, int]:
    parts = set(name_words(name))
    is_named_so = bool(parts & (_KEY_WORDS | {"label"}))
    return all(cells), parts.isdisjoint(_OUTCOME_WORDS), is_named_so, len(set(cells))


def _key_advice(name: str) -> str:
    return (
        f"Column {excerpt(name)} seems to say which sensor or device each row is from, and one "
        f"model would mix them. Pass --key {shlex.quote(name)} for a model each, or export a "
        "column for each sensor."
    )
