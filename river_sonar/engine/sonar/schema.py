"""What is stored of a detector. Whatever can be worked out again is left out."""

from __future__ import annotations

from typing import Any

from ...records import Fields, Record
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
    declare,
    group,
    kind_of,
    record,
    restore,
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


class _TestedRows(Part):
    def dump(self, value: Any, owner: Any) -> Any:
        return value.count

    def load(self, fields: Fields, name: Any, owner: Any, present: Any) -> Any:
        present.skip_to(fields.integer(name, 0, 2**60))


def _distances(fields: Fields, name: str, owner: Any) -> Any:
    data = fields.value(name, bytes)
    if len(data) % 4:
        fields.refuse(name, "singles of 4 bytes each")
    return data


_USUAL = Stored(
    lambda usual: [{"period": period, "distance": size} for period, size in usual.items()],
    lambda fields, name, _: {
        part.integer("period"): part.number("distance", 0) for part in fields.parts(name)
    },
)
_SETTINGS, _EACH, _SIZES = kind_of(DetectorSettings), Array("width"), Array("width", low=0)

declare(parts.Rule, steps=Attribute("count", COUNT), vector=Array("vector.size"))
declare(parts.Algorithm1, violations=SIZE)
declare(parts.Gradient, offset=NUMBER)
declare(parts.Adagrad, squares=Array("vector.size"), offset_squares=SIZE)

declare(parts.Algorithm2, rows=Attribute(None, _TestedRows()), bases=Part())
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
declare(parts.LandmarkSpace, landmarks=Part(), distances=Stored(bytes, _distances))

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


def model_record(model: Model) -> Record:
    return {"settings": _SETTINGS.dump(model.settings, None)} | record(model)


def restore_model(fields: Fields, digests: list[int]) -> Model:
    settings = _SETTINGS.load(fields, "settings", None, None)
    if settings.size % 2:
        fields.part("settings").refuse("size", "even")
    if settings.kernel == "landmarks" and not settings.standardize:
        fields.part("settings").refuse("standardize", "true for landmarks")
    boundary = fields.part("boundary")  # checked before anything of its size is allocated
    n_stored = len(boundary.value("vector", bytes))
    if settings.kernel != "linear" and n_stored < settings.size:
        boundary.refuse("vector", f"{settings.size} numbers")
    model = Model(settings)
    model.widen(digests)
    restore(model, fields)
    return model
