"""What is stored of a threshold, and of a run of alarms."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from ...records import Fields
from ...schema import (
    COUNT,
    NUMBER,
    Array,
    Attribute,
    Items,
    Number,
    Optional,
    Part,
    Stored,
    declare,
)
from .calibration import Calibration
from .filter_step import HELD_ROWS, QUIET_ROWS, FilterStep
from .policy import Policy
from .runs import Debts, Runs


def _compact(scores: Any) -> Any:
    """In single precision, if that loses nothing."""
    with np.errstate(all="ignore"):
        singles = scores.astype(np.float32)
    return singles if singles.astype(np.float64).tobytes() == scores.tobytes() else scores


def _scores(fields: Fields, name: str, owner: Any) -> Any:
    kind = np.float32 if fields.value(name, np.ndarray).dtype == np.float32 else np.float64
    return fields.array(name, range(2**31), dtype=kind).astype(np.float64)


def _rows(most: int) -> Stored:
    def load(fields: Fields, name: str, owner: Any) -> deque[Any]:
        rows = fields.value(name, list)
        if len(rows) > most or not all(type(x) is dict for x in rows):
            fields.refuse(name, f"at most {most} dicts")
        return deque(rows, most)

    return Stored(lambda rows: list(rows or ()), load)


declare(
    Calibration,
    scores_seen=Attribute("n_seen", COUNT),
    window=Attribute("scores", Stored(_compact, _scores)),
    waiting=Attribute(
        "waiting_scores",
        Stored(np.asarray, lambda fields, name, _: fields.array(name, None, finite=False)),
    ),
    alarms_owed=Attribute("balance", Number(-1e12, 1e12)),
    is_ready=bool,
)
declare(
    Policy,
    threshold=Attribute("calibration", Part()),
    rows=Attribute("row", COUNT),
    last_alarm=NUMBER,
    recent_alarms=Items(COUNT),
    rows_held=Attribute("n_held", COUNT),
    held_since=float,
)
declare(Debts, runs=Attribute("n_runs", COUNT), peaks=Array("most"), alarms=Array("most"))
declare(
    Runs,
    gradual=Part(),
    sudden=Part(),
    last_score=float,
    alarms=Attribute("n_alarms", COUNT),
    last_alarm=COUNT,
    peak=NUMBER,
    is_sudden=bool,
)
declare(
    FilterStep,
    held_rows=Attribute("held", _rows(HELD_ROWS)),
    runs=Optional(Part()),
    drift_detected=bool,
    quiet_rows=Attribute("quiet", Optional(_rows(QUIET_ROWS))),
)
