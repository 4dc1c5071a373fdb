"""What is stored of a stream's health."""

from collections.abc import Hashable

import numpy as np

from ...schema import COUNT, NUMBER, SIZE, Array, Attribute, Integer, Number, Part, Stored, declare
from .health import Cadence, Health

TIME = Number(nan=True)
_HABIT = ("longest", "since")

declare(
    Cadence,
    **dict.fromkeys(("last", "before_last", "widest_from"), TIME),
    **dict.fromkeys(("total", "widest"), SIZE),
    **dict.fromkeys(("n_gaps", "n_backwards"), COUNT),
    habit=Stored(
        lambda habit: np.array([habit[part] for part in _HABIT]),
        lambda fields, name, _: dict(zip(_HABIT, fields.array(name, 2), strict=True)),
    ),
)
declare(
    Health,
    **dict.fromkeys(("n_rows", "silent_row"), COUNT),
    **dict.fromkeys(("silent_since", "absent_since", "absence"), TIME),
    **dict.fromkeys(("ticked", "heard"), NUMBER),
    **dict.fromkeys(("is_overdue", "is_excused"), bool),
    row_offset=Integer(),
    digest=Integer(0, 2**64 - 1),
    times=Array("times.size", finite=False),
    cadence=Part(),
    sensors=Attribute("sensor_names", list[Hashable]),
    cells=Attribute("sensors", Array("sensors.size", finite=False)),
)
