"""Rows on their way through a command, with the monitor's answers."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..filters.result import MonitorResult
from ..incidents import Event
from ..readers.results import Flags, Floats

Positions = NDArray[np.intp]

# The field for a time that has no column. Readers never give a column a blank name.
UNNAMED_TIME = " "


@dataclass(frozen=True)
class Rows:
    """A batch, or a piece of one. `values` are in the readings' own units, with counters as rates.

    A key is the cell of the one key column, or a tuple of the cells of several.
    """

    first_row: int
    names: tuple[str, ...]
    values: Floats
    categories: dict[str, list[str]]
    times: list[str] | None
    seconds: Floats | None
    offsets: Floats | None
    keys: list[Hashable] | None
    frozen: Flags
    learn: Flags

    def __len__(self) -> int:
        return len(self.values)


@dataclass(frozen=True)
class Answers(Rows):
    """The rows and all that was found in them."""

    result: MonitorResult
    events: list[Event]
    dropped_keys: list[Hashable]


def group_by_key(keys: Sequence[Hashable] | None, size: int) -> dict[Hashable, Positions]:
    """The positions of each key's rows. Without keys, all rows have the key None."""
    if keys is None:
        return {None: np.arange(size)}
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return {key: np.array(positions) for key, positions in groups.items()}
