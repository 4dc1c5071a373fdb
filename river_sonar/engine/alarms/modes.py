"""Operating modes that a filter has accepted as normal, and that its detector may forget.

A detector knows only its last few thousand rows. Without these, each return to an older mode would
alarm for the whole patience again.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..readings import Row

MOST_MODES = 8
FEWEST_ROWS = 32  # that say where a mode lies
_MARGIN = 0.75  # widths past the middle nine tenths, which is four standard deviations of noise


class Mode:
    """Rows that were accepted. They are kept for `life` rows after each use."""

    def __init__(self, rows: Sequence[Row] = (), life: float = 0.0, used_at: int = 0) -> None:
        self.rows, self.life, self.used_at = rows, life, used_at
        self.restored()

    def holds(self, rows: Sequence[Row]) -> bool:
        """Whether every number in these rows is one that the mode might give."""
        pairs = [pair for x in rows for pair in numbers_of(x)]
        return bool(pairs) and all(
            name in self._ranges and self._ranges[name][0] <= value <= self._ranges[name][1]
            for name, value in pairs
        )

    def restored(self, fields: object = None) -> None:
        columns: dict[Hashable, list[float]] = {}
        for x in self.rows:
            for name, value in numbers_of(x):
                columns.setdefault(name, []).append(value)
        self._ranges = {}
        for name, values in columns.items():
            low, high = np.quantile(values, [0.05, 0.95], method="nearest").tolist()
            self._ranges[name] = low - _MARGIN * (high - low), high + _MARGIN * (high - low)


def numbers_of(x: Row) -> list[tuple[Hashable, Any]]:
    return [(name, v) for name, v in x.items() if isinstance(v, float | Real) and v == v]
