"""What the service asks of a source of rows."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..arrays import FloatArray
from ..readers import Batch
from ..records import Record
from ..servers.problems import Problems
from ..times import time_text

Key = tuple[str, ...]


class Gap(NamedTuple):
    """A span of the rows' time in which rows are lacking through no fault of any key."""

    start: float
    end: float


class Source(Protocol):
    problems: Problems  # all that leaves it blind, wholly (`problems.outage`) or in part
    step: float  # the seconds between rows, or 0 if they come as they please

    @property
    def n_skipped(self) -> int:
        """Messages or series that could not be used."""

    @property
    def gap(self) -> Gap | None:
        """The latest gap, which may grow. The rows last taken may lie on either side of it."""

    @property
    def is_in_history(self) -> bool:
        """Whether the rows to come are from before the first start, and so page nobody."""

    @property
    def is_caught_up(self) -> bool:
        """Whether all that waited while the service was down has been taken."""

    @property
    def lag(self) -> float:
        """Seconds by which the rows taken are behind the present."""

    def probe(self) -> None:
        """Reach the server as a first start would, and take nothing from it."""

    def start(self) -> None:
        """Raises `LiveError` for what trying again would not mend."""

    def take(self, wait: float) -> Batch | None:
        """The next rows, in time order, if any come within `wait` seconds."""

    def clock(self) -> float | None:
        """The time up to which rows should have come, or None, as in an outage."""

    def stop(self) -> Batch | None:
        """Returns the rows that no later run could get again."""

    def record(self) -> Record:
        """Where a later run goes on, after the rows taken so far."""

    def acknowledge(self, position: Record) -> None:
        """This `record` is on disk, with the rows before it, so the server may forget them."""

    def close(self) -> None:
        """Comes last, after `stop` and the last `acknowledge`."""


def rows_of(batch: Batch, rows: slice | NDArray[np.intp]) -> Batch:
    """Some rows of a batch that `batch_of` made."""
    assert batch.seconds is not None
    keys = batch.keys
    if keys:
        keys = keys[rows] if isinstance(rows, slice) else [keys[row] for row in rows.tolist()]
    return batch_of(batch.names, batch.values[rows], batch.seconds[rows], keys)


def batch_of(
    names: tuple[str, ...], values: FloatArray, seconds: FloatArray, keys: list[Key] | None
) -> Batch:
    distinct, places = np.unique(seconds, return_inverse=True)
    texts = np.array([time_text(time) for time in distinct.tolist()], dtype=object)
    return Batch(
        names, values, np.arange(1, len(values) + 1), texts[places].tolist(), seconds, keys
    )
