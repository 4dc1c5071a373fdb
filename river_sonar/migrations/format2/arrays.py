"""Format 2 held the engine's runs of numbers as NumPy arrays. Format 3 holds their bytes."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...records import Record

_SINGLES, _STILL_ARRAYS = "distances", "frequencies"


def as_bytes(part: Any, name: object = None) -> Any:
    """With bytes in the place of each array in it. One that would lose digits is a `TypeError`."""
    if type(part) is list:
        return [*map(as_bytes, part)]
    if type(part) is dict:
        return {name: as_bytes(value, name) for name, value in part.items()}
    if type(part) is not np.ndarray or name == _STILL_ARRAYS:
        return part
    return part.astype(np.float32 if name == _SINGLES else np.float64, casting="safe").tobytes()


def convert_threshold(old: Record) -> Record:
    return old | {name: _scores(old[name]) for name in ("window", "waiting")}


def _scores(scores: Any) -> list[Any]:
    return ["f", scores.tobytes()] if scores.dtype == np.float32 else ["d", as_bytes(scores)]
