"""Rows on their way through a command, and the monitor's answers for parts of them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..filters.result import MonitorResult
from ..incidents import Event
from ..readers.results import Flags, Floats

Positions = NDArray[np.intp]

_ARRAYS = ("scores", "p_values", "alarms", "restarts", "thresholds", "extreme")


@dataclass(frozen=True)
class Answers:
    """A batch of rows and all that was found in it.

    `values` and the result's usual ranges are in the readings' own units, with counters as rates.
    A key is the cell of the one key column, or a tuple of the cells of several.
    """

    first_row: int
    names: tuple[str, ...]
    values: Floats
    times: list[str] | None
    seconds: Floats | None
    keys: list[Hashable] | None
    frozen: Flags
    result: MonitorResult
    events: list[Event]
    dropped_keys: list[Hashable]

    def __len__(self) -> int:
        return len(self.values)


def group_by_key(keys: Sequence[Hashable] | None, size: int) -> dict[Hashable, Positions]:
    """The positions of each key's rows. Without keys, all rows have the key None."""
    if keys is None:
        return {None: np.arange(size)}
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return {key: np.array(positions) for key, positions in groups.items()}


def gather(parts: Sequence[tuple[Positions, MonitorResult]]) -> MonitorResult:
    """One result from those of parts that, between them, hold each position once."""
    if len(parts) == 1:
        return parts[0][1]
    order = np.argsort(np.concatenate([positions for positions, _ in parts]), kind="stable")
    arrays = {
        name: np.concatenate([getattr(result, name) for _, result in parts])[order]
        for name in _ARRAYS
    }
    whole = MonitorResult(**arrays, explanations={}, usual_ranges={})
    for positions, result in parts:
        whole.explanations.update({int(positions[i]): v for i, v in result.explanations.items()})
        whole.usual_ranges.update({int(positions[i]): v for i, v in result.usual_ranges.items()})
    return whole


def select(result: MonitorResult, positions: Positions) -> MonitorResult:
    """The answers for some rows, without their explanations."""
    arrays = {name: getattr(result, name)[positions] for name in _ARRAYS}
    return MonitorResult(**arrays, explanations={}, usual_ranges={})
