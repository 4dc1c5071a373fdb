"""Rows on their way through a run, and the model's answers."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, FloatArray
from ..filters.result import MonitorResult
from ..incidents import Event
from ..readers import Batch

# The field for a time that has no column. Readers never give a column a blank name.
UNNAMED_TIME = " "


@dataclass(frozen=True)
class Answers:
    """Rows, and all that was found in them. `values` has counters as rates.

    A key is the cell of the one key column, or a tuple of the cells of several.
    """

    first_row: int
    names: tuple[str, ...]
    values: FloatArray
    times: list[str] | None
    seconds: FloatArray | None
    offsets: FloatArray | None
    keys: list[Hashable] | None
    frozen: Flags
    result: MonitorResult
    skipped_keys: list[Hashable]  # of each row that was left out, as its key is beyond the limit
    dropped_keys: list[Hashable]  # which have left the fleet

    def __len__(self) -> int:
        return len(self.values)

    @property
    def events(self) -> list[Event]:
        return self.result.events

    @property
    def rows(self) -> NDArray[np.int64]:
        """The numbers by which events name the rows."""
        return np.arange(self.first_row, self.first_row + len(self))

    def without(self, positions: Sequence[int]) -> "Answers":
        """With these rows as skipped ones."""
        kept = np.delete(np.arange(len(self)), positions)
        places = {old: new for new, old in enumerate(kept.tolist())}

        def cut(name: str, value: Any) -> Any:
            if isinstance(value, np.ndarray):
                return value[kept]
            if value and name in ("times", "keys"):
                return [value[position] for position in places]
            if value and name == "expected":
                return {reading: ranges[kept] for reading, ranges in value.items()}
            if isinstance(value, dict):
                return {places[position]: value[position] for position in value}
            return value

        result = MonitorResult(**{name: cut(name, x) for name, x in vars(self.result).items()})
        own = {name: cut(name, value) for name, value in vars(self).items()}
        skipped = [self.keys[position] for position in positions] if self.keys else []
        return replace(Answers(**own), result=result, skipped_keys=skipped)


def plain_batch(names: Sequence[str], values: FloatArray, **columns: Any) -> Batch:
    """Rows that come from no file. `columns` are further fields of the `Batch`."""
    return replace(Batch(tuple(names), values, np.arange(1, len(values) + 1)), **columns)


def group_by_key(keys: Sequence[Hashable] | None, size: int) -> dict[Hashable, NDArray[np.intp]]:
    """The positions of each key's rows. Without keys, all rows have the key None."""
    if keys is None:
        return {None: np.arange(size)}
    groups = defaultdict(list)
    for position, key in enumerate(keys):
        groups[key].append(position)
    return {key: np.array(positions) for key, positions in groups.items()}
