"""What is stored of incidents. The annotations of the state machine's parts are their schema."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Hashable
from typing import Any

from ..engine.faults import Mark
from ..engine.health.schema import TIME
from ..engine.peers import Peer
from ..schema import (
    COUNT,
    NUMBER,
    SIZE,
    Attribute,
    Integer,
    Items,
    New,
    Number,
    Optional,
    declare,
    numbers,
)
from .events import Kind
from .incident import Incident
from .machine import IncidentMachine
from .mutes import Mute
from .repeats import Series
from .rollcall import RETURNS_KEPT, Attendance, RollCall
from .rule import AlarmRule

ALPHA = Number(math.ulp(0), math.nextafter(1, 0))
OUTAGES = Items(Items(NUMBER, NUMBER, container=tuple))
PEER = Optional(New(lambda tracker, fields: Peer(None)))
_RETURNS = numbers(
    range(RETURNS_KEPT + 1),
    2,
    finite=False,
    convert=lambda pairs: deque(map(tuple, pairs.tolist()), RETURNS_KEPT),
)

declare(
    AlarmRule,
    alpha=ALPHA,
    alarms=Attribute("recent", Items(COUNT)),
    last_wrong=COUNT,
    is_open=bool,
    first=Attribute("_first", Mark),
    is_extreme=Attribute("_is_extreme", bool),
)
declare(
    Attendance,
    serial=Integer(-1),
    seen=NUMBER,
    due=NUMBER,
    turn_start=TIME,
    longest_turn=SIZE,
    is_present=bool,
    joined=NUMBER,
    is_successor=bool,
    is_recurring=bool,
)
declare(
    Peer,
    label=Hashable,
    names=list[Hashable],
    relations=numbers(None, None, finite=False),
    has_reported=bool,
    learns=bool,
    row=COUNT,
    time=TIME,
)
declare(
    RollCall,
    **dict.fromkeys(("n_rows", "n_joined", "n_ahead", "n_behind", "last_serial"), COUNT),
    **dict.fromkeys(("clock", "ticked", "earliest_ahead"), NUMBER),
    is_timed=bool,
    last_row=Integer(),
    last_time=TIME,
    returns=_RETURNS,
)
declare(
    IncidentMachine,
    key=Hashable,
    name=Any,
    generation=int,
    open=list[Incident],
    muted=list[Incident],
    closed=list[Incident],
    mutes=list[Mute],
    series=dict[tuple[Kind, Hashable, str], Series],
)
