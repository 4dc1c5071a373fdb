"""Array types, and the rows that wait between two refreshes of the feature map."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

# Readings are clipped to this size, so that their squares and sums stay finite.
LARGEST_READING = 1e100


def padded(array: Floats, width: int, fill: float = 0.0) -> Floats:
    """The array with its last axis lengthened to `width`."""
    if array.shape[-1] == width:
        return array
    wider = np.full((*array.shape[:-1], width), fill)
    wider[..., : array.shape[-1]] = array
    return wider


def unpacked(row: bytes) -> Floats:
    """A row of packed float64 values, as a read-only batch of one."""
    return np.frombuffer(row)[None]


class RowBuffer:
    """Rows of float64, cheap to append to. NaN is a reading that was not observed.

    Rows are kept as bytes, in one segment for each width, so that a new column copies nothing.
    """

    def __init__(self) -> None:
        self.width = 0
        self.open = bytearray()
        self.closed: list[Floats] = []

    def widen(self, width: int) -> None:
        if self.open:
            self.closed.append(self._open_rows())
            self.open = bytearray()
        self.width = width

    def last(self, count: int) -> Floats:
        """A copy of the newest `count` rows, or of all rows if there are fewer."""
        parts = [np.frombuffer(self.open[-8 * count * self.width :]).reshape(-1, self.width)]
        count -= len(parts[0])
        for segment in reversed(self.closed):
            if count <= 0:
                break
            parts.append(padded(segment[-count:], self.width, np.nan))
            count -= len(segment)
        return parts[0] if len(parts) == 1 else np.concatenate(parts[::-1])

    def keep_last(self, count: int) -> None:
        if self.closed:
            self.open, self.closed = bytearray(self.last(count).tobytes()), []
        else:
            self.open = self.open[-8 * count * self.width :]

    def clear(self) -> None:
        self.open, self.closed = bytearray(), []

    def _open_rows(self) -> Floats:
        return np.frombuffer(self.open).reshape(-1, self.width)
