"""What is stored of a threshold, and of a run of alarms."""

from __future__ import annotations

from collections import deque
from typing import Any

from ...records import Fields
from ...schema import (
    COUNT,
    NUMBER,
    SIZE,
    Attribute,
    Integer,
    Items,
    New,
    Number,
    Optional,
    Part,
    Stored,
    declare,
)
from ..floats import Array, RowTable, Scores
from .calibration import Calibration
from .filter_step import HELD_ROWS, QUIET_ROWS, FilterStep
from .policy import Policy
from .regions import Mode, Region, Routine
from .runs import Debts, Runs
from .wander import LONGEST_STRIDE, Wander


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
    window=Attribute("scores", Scores(finite=True)),
    waiting=Attribute("waiting_scores", Scores(finite=False)),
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
    excused=NUMBER,
    expected=NUMBER,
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
    Wander,
    width=Integer(0, 2**31),
    recent=RowTable(),
    past=RowTable(),
    stride=Integer(1, LONGEST_STRIDE),
    rows=Attribute("n_rows", COUNT),
    is_smooth=bool,
    odd_rows=Attribute("n_odd", COUNT),
    last_odd=COUNT,
    credit=NUMBER,
    last_level=NUMBER,
    level_step=NUMBER,
)
declare(Region, rows=_rows(HELD_ROWS))
declare(Mode, life=SIZE, used_at=COUNT)
declare(
    Routine, first_start=COUNT, starts=Items(COUNT), length=COUNT, peak=NUMBER, is_established=bool
)
declare(
    FilterStep,
    policy=Part(),
    routines=Items(New(lambda owner, fields: Routine())),
    held_rows=Attribute("held", _rows(HELD_ROWS)),
    runs=Optional(Part()),
    wander=Optional(Part()),
    modes=Items(New(lambda owner, fields: Mode())),
    drift_detected=bool,
    quiet_rows=Attribute("quiet", Optional(_rows(QUIET_ROWS))),
)
