"""The query of `--planned`, as a flag for each key and step."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Flags
from .prometheus_api import TimeSeries
from .promql import Query
from .source import Key


class _Step(NamedTuple):
    with_row: Collection[Key]
    at_work: Collection[Key]


class PlannedQuery:
    """A series covers the keys that agree with it on those of the key's labels that it has.

    `at_work` has the keys whose latest rows, in an earlier run, were planned work.
    """

    def __init__(self, query: Query, key_labels: Sequence[str], at_work: Collection[Key]) -> None:
        self.query, self._key_labels = query, key_labels
        self._first = _Step(at_work, at_work)
        self._before: dict[int, _Step] = {}  # by a window's start, as one may be fetched again

    def carried(self, start: int) -> Collection[Key]:
        """The keys that may have rows from this step on, with or without readings."""
        return self._before.get(start, self._first).with_row

    def flags(
        self, found: list[TimeSeries], keys: list[Key], has_reading: Flags, start: int, end: int
    ) -> tuple[Flags, Flags]:
        """By key and step: whether work is planned, and whether there is a row.

        A key that goes down for the work goes on having rows. A last one says that the work is
        over, so that the key is called silent if it stays down.
        """
        before = self._before.get(start, self._first)
        had_row, was_planned = (np.array([key in own for key in keys], bool) for own in before)
        is_planned, has_row = self._covered(found, keys, has_reading), has_reading.copy()
        for step in range(has_row.shape[1]):
            has_row[:, step] |= had_row & (was_planned | is_planned[:, step])
            had_row, was_planned = has_row[:, step], is_planned[:, step]
        last = ({keys[at] for at in np.flatnonzero(own)} for own in (had_row, was_planned))
        self._before = {start: before, end: _Step(*last)}
        return is_planned, has_row

    def _covered(self, found: list[TimeSeries], keys: list[Key], like: Flags) -> Flags:
        places = {key: place for place, key in enumerate(keys)}
        is_planned = np.zeros_like(like)
        for labels, values in found:
            if not (is_on := np.nan_to_num(values) != 0).any():
                continue
            parts = tuple(map(labels.get, self._key_labels))
            for key in keys if None in parts else places.keys() & {parts}:
                if all(part in (None, own) for part, own in zip(parts, key, strict=True)):
                    is_planned[places[key]] |= is_on
        return is_planned
