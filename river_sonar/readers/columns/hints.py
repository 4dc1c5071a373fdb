"""Signs that a file needs an option: stacked sensors, falling time, a code for no reading."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..errors import excerpt
from ..names import name_words, words
from ..results import Block, Floats
from .lookalikes import DEVICE_WORDS
from .plan import Plan

_SENSOR_WORDS = words(
    "sensor tag metric field variable parameter channel signal measurement name kind type topic "
    "entity series item"
)
_VALUE_WORDS = words("value val reading measurement result state")
_NINES = [10**digits - last for digits in range(2, 10) for last in (1, 0.1, 0.01)]
_CODES = [*_NINES, *(-nines for nines in _NINES), *range(-1000, 0, 100), -1, -127, -888, -8888]
_CODES += [255, 6999, -6999, -7999, 32767, -32767, -32768, 65535, 2**31 - 1, -(2**31), 9.9e37]
_ROWS_TO_TELL = 2


def mixed_sensors(plan: Plan, sample: Mapping[str, Sequence[str]]) -> list[str]:
    """A warning if a column of names seems to say which sensor or device each row is from."""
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
        names_devices = parts and parts <= DEVICE_WORDS | _SENSOR_WORDS | {"id"}
        repeats = 1 < count <= len(cells) / 2
        # An export sorted by sensor opens with one name only.
        if (repeats and (tells_apart or names_devices)) or (names_sensors and count):
            suspects.append((repeats, names_sensors, name))
    if not suspects:
        return []
    name = excerpt(max(suspects, key=lambda suspect: suspect[:2])[2])
    return [
        f"Column {name} seems to say which sensor or device each row is from, and one model would "
        f"mix them. Pass --key {name} for a model each, or export a column for each sensor."
    ]


def code_bounds(values: Sequence[float]) -> list[float]:
    """Past these, a value such as -999 is too far from the opening rows to be a reading."""
    usual = set(values).difference(_CODES)
    if len(usual) <= _ROWS_TO_TELL:
        return []
    low, high = min(usual), max(usual)
    return [max(2 * low - high, -50 if low >= 0 else -1e300), min(2 * high - low, 1e300)]


class Hints:
    """Watches every row, since the opening ones may show nothing. Gives each warning once."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._seen: Counter[object] = Counter()
        self._last_time = np.nan
        self._first_cells: dict[str, str] = {}

    def on_rows(
        self, block: Block, names: Sequence[str], values: Floats, seconds: Floats | None
    ) -> Iterator[str]:
        if seconds is not None and len(seconds):
            yield from self._on_times(seconds, block)
        bounds = [self._plan.columns[name].bounds or (-np.inf, np.inf) for name in names]
        low, high = np.reshape(bounds, (-1, 2)).T
        far = (values < low) | (values > high)
        for place in np.flatnonzero(far.any(axis=0)).tolist() if far.any() else ():
            # A code is most of what lies that far out. A reading passes through it on its way.
            cells = values[far[:, place], place]
            self._seen["far", place] += len(cells)
            for code in np.intersect1d(cells, _CODES).tolist():
                self._seen[place, code] += int((cells == code).sum())
                is_code = self._seen[place, code] > max(_ROWS_TO_TELL, self._seen["far", place] / 2)
                if is_code and self.is_first(code):
                    yield (
                        f"Column {excerpt(names[place])} keeps holding {code:.12g}, far from its "
                        f"other values. If that means no reading, pass --missing {code:.12g}"
                    )

    def _on_times(self, seconds: Floats, block: Block) -> Iterator[str]:
        steps = np.diff(seconds, prepend=self._last_time)
        self._seen.update(falls=int((steps < 0).sum()), rises=int((steps > 0).sum()))
        if self._seen["falls"] > 4 * self._seen["rises"] + 4 and self.is_first("order"):
            yield "The time falls from row to row. Sort the rows oldest first, as they are learned."
        for name in () if self._plan.keys else _name_columns(self._plan):
            cells = block.cells.get(name) or [""] * len(seconds)
            first = self._first_cells.setdefault(name, cells[0])
            if cells.count(first) == len(cells) or not self.is_first(("changed", name)):
                continue
            row = next(row for row, cell in enumerate(cells) if cell != first)
            if steps[row] < 0 and self._seen["falls"] < self._seen["rises"]:
                yield f"The time starts again as a column changes. Pass --key {shlex.quote(name)}"
        self._last_time = seconds[-1]

    def is_first(self, what: object) -> bool:
        self._seen[what] += 1
        return self._seen[what] == 1


def _name_columns(plan: Plan) -> list[str]:
    return [n for n, c in plan.columns.items() if c.why.startswith(("text", "looks like an id"))]
