"""What is stored of a `Monitor`'s judge. Whatever can be worked out again is left out."""

from __future__ import annotations

from typing import Annotated, Any

from ..records import Fields
from ..schema import (
    COUNT,
    NUMBER,
    SIZE,
    Attribute,
    Items,
    New,
    Optional,
    Part,
    declare,
    record,
)
from .baseline.baseline import Baseline
from .baseline.rhythm import Month, Profile, Rhythm
from .floats import Array, RowTable
from .held.departure import Departure
from .held.holds import Holds
from .judge import Judge
from .score.category import Category
from .score.features import Features
from .score.pairs import Pairs
from .score.peaks import Peaks
from .score.reading import Reading
from .structs import STRUCTS


def _structs(*names: str) -> dict[str, Attribute]:
    return {name: Attribute(None, STRUCTS[name]) for name in names}


def _departure(holds: Any, fields: Fields) -> Any:
    column = fields.integer("column", 0, len(holds.readings) - 1)
    return Departure(holds.readings[column], column)


_PROFILE = Optional(New(lambda rhythm, fields: Profile()))

declare(Profile, **_structs("bins"))
declare(Month, **_structs("hour"), surprises=Array())
declare(
    Rhythm,
    **_structs("pace", "history"),
    cycle=_PROFILE,
    day=_PROFILE,
    week=_PROFILE,
    month=Part(),
    swing=SIZE,
)
declare(Baseline, **_structs("state", "rest", "eras", "climb"), rhythm=Part())
declare(Peaks, **_structs("blocks"))
declare(
    Reading,
    **_structs("course", "envelope", "turns", "teeth", "shifts", "swell", "when_calm"),
    **_structs("way_back", "origin_calm", "origin_eras"),
    baseline=Part(),
    peaks=Part(),
    tail=SIZE,
    n_ignored=COUNT,
    n_codes=COUNT,
    codes_excused=COUNT,
    renew_at=COUNT,
    accepted=NUMBER,
    former=NUMBER,
    former_growth=NUMBER,
    former_until=COUNT,
)
declare(
    Category,
    name=Any,
    counts=dict[str, Annotated[float, SIZE]],
    rows=Attribute("n_rows", SIZE),
    arrivals=Array("arrivals.size"),
    held=list[str] | None,
    first_row=COUNT,
    first_time=float,
    end_row=COUNT,
    end_time=float,
)
declare(Features, **_structs("together"), peaks=Part())
declare(Pairs, cells=Array("cells.size"), modes=Array("modes.size"), curves=Array("curves.size"))
declare(Departure, **_structs("extent"), column=COUNT, way=str)
declare(
    Holds,
    categories=Items(New(lambda holds, fields: Category(None))),
    departures=Attribute("held", Items(New(_departure))),
    rows=RowTable(),
    spared_until=COUNT,
    times=Array("times.size", finite=False),
)
declare(Judge, readings=Part(), holds=Part(), pairs=Part(), n_untied=COUNT, features=Part())


class JudgePart(Part):
    def dump(self, value: Any, owner: Any) -> Any:
        value.add_readings()  # in case someone else has taught the detector
        return record(value)
