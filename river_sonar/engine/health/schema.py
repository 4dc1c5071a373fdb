"""What is stored of a stream's health."""

from collections.abc import Hashable
from typing import Annotated

from ...schema import (
    COUNT,
    NUMBER,
    SIZE,
    Attribute,
    Integer,
    New,
    Number,
    Optional,
    Part,
    declare,
)
from ..floats import Array
from .health import Cadence, Health, Limits

TIME = Number(nan=True)

declare(Limits, names=list[Hashable], cells=Array("size", finite=False))
declare(
    Cadence,
    **dict.fromkeys(("last", "presumed", "before_last", "widest_from"), TIME),
    **dict.fromkeys(("total", "widest"), SIZE),
    **dict.fromkeys(("n_gaps", "n_backwards"), COUNT),
    is_flagged=bool,
    habit=dict[str, Annotated[float, NUMBER]],
)
declare(
    Health,
    **dict.fromkeys(("n_rows", "silent_row"), COUNT),
    **dict.fromkeys(("silent_since", "absent_since", "absence", "flagged_since"), TIME),
    **dict.fromkeys(("ticked", "heard"), NUMBER),
    **dict.fromkeys(("is_overdue", "is_excused", "was_flagged"), bool),
    row_offset=Integer(),
    digest=Integer(0, 2**64 - 1),
    times=Array("times.size", finite=False),
    cadence=Part(),
    limits=Optional(New(lambda health, fields: Limits())),
    sensors=Attribute("sensor_names", list[Hashable]),
    cells=Attribute("sensors", Array("sensors.size", finite=False)),
)
