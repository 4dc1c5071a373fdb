"""What is stored of a detector. Whatever can be worked out again is left out."""

from __future__ import annotations

from typing import Any

from ...records import Fields
from ...schema import (
    COUNT,
    NUMBER,
    SIZE,
    Attribute,
    Integer,
    Number,
    Optional,
    Part,
    Stored,
    arguments_of,
    declare,
    group,
    kind_of,
)
from ..floats import Array, Length, RowTable
from . import model as parts
from .model import LONGEST_BLOCK, Model
from .settings import DetectorSettings


class _Frequencies(Part):
    """Of a `FourierMap`. They are stored, as NumPy does not promise the same draws for ever."""

    def dump(self, value: Any, owner: Any) -> Any:
        return None if value is None else value.frequencies

    def load(self, fields: Fields, name: Any, owner: Any, present: Any) -> Any:
        if present is not None:
            present.share(fields.array(name, len(present.digests), present.pairs))


def _settings(fields: Fields, name: str, owner: Any) -> DetectorSettings:
    settings: DetectorSettings = _ANY_SETTINGS.load(fields, name, None, None)
    if settings.size % 2:
        fields.part(name).refuse("size", "even")
    if settings.kernel == "landmarks" and not settings.standardize:
        fields.part(name).refuse("standardize", "true for landmarks")
    boundary = fields.part("boundary")  # checked before anything of its size is allocated
    if settings.kernel != "linear" and len(boundary.value("vector", bytes)) < settings.size:
        boundary.refuse("vector", f"{settings.size} numbers")
    return settings


_ANY_SETTINGS = kind_of(DetectorSettings)
SETTINGS = Stored(lambda settings: _ANY_SETTINGS.dump(settings, None), _settings)
_USUAL = Stored(
    lambda usual: [{"period": period, "distance": size} for period, size in usual.items()],
    lambda fields, name, _: {
        part.integer("period"): part.number("distance", 0) for part in fields.parts(name)
    },
)
_EACH, _SIZES = Array("width"), Array("width", low=0)

declare(parts.Rule, steps=Attribute("count", COUNT), vector=Array("vector.size"))
declare(parts.Algorithm1, violations=SIZE)
declare(parts.Gradient, offset=NUMBER)
declare(parts.Adagrad, squares=Array("vector.size"), offset_squares=SIZE)

_TESTED = arguments_of(parts.Algorithm2.skip_to, rows=Attribute("count", Integer(0, 2**60)))
declare(parts.Algorithm2, begin=_TESTED, bases=Part())
declare(parts.Base, boundary=Attribute("rule", Optional(Part())), final=Array("final.size"))
declare(parts.Smoothed, smoothed=Attribute("mean", Array("mean.size")), has_restarted=bool)
declare(parts.Untuned, energy=SIZE, usual=_USUAL)
declare(parts.Frequent, power=Number(0, 1))

declare(
    parts.Scale,
    mean=Array(Length("width")),
    lowest=_EACH,
    highest=_EACH,
    count=_SIZES,
    deviation=_SIZES,
    step=_SIZES,
    largest=_SIZES,
    reach=_SIZES,
)
declare(
    parts.Landmarks,
    counts=Array(Length("used")),
    scatter_counts=Array(Length("width")),
    rows=Array("used", "width"),
    scatter=Array("width", "span"),
    draws=Attribute("n_draws", COUNT),
)
declare(parts.FourierMap, frequencies=Attribute(None, _Frequencies()))
declare(parts.Space, scale=Part())
declare(parts.KernelSpace, frequencies=Attribute("fourier", _Frequencies()))
declare(parts.LandmarkSpace, landmarks=Part(), distances=bytes)

_BLOCK = group(
    age=Integer(0, 2**60),
    rows=Attribute("block_rows", Integer(0, LONGEST_BLOCK)),
    rows_left=Integer(1, LONGEST_BLOCK),
    sampled_in_256=Attribute("draw_limit", Integer(1, 256)),
    sample=RowTable(),
)
declare(
    Model,
    rows=Attribute("n_learned", COUNT),
    restarts=Attribute("n_restarts", COUNT),
    last_restart=Attribute("restarted_at", Integer(-1)),
    map=Attribute("space", Part()),
    boundary=Attribute("rule", Part()),
    change_test=Attribute("test", Part()),
    recent_rows=Attribute("recent", RowTable()),
    block=_BLOCK,
)
