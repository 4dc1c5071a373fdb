"""An event inside a tracker's record."""

from __future__ import annotations

import dataclasses
from typing import Any, get_args

from ..records import Fields, Record
from .events import KINDS, Event, Feature, Severity, Transition

_NONE = type(None)


def event_record(event: Event) -> Record:
    return _plain(event) | {"features": [_plain(feature) for feature in event.features]}


def restore_event(fields: Fields) -> Event:
    choices = {"event": get_args(Transition), "kind": KINDS, "severity": get_args(Severity)}
    chosen: dict[str, Any] = {name: fields.choice(name, known) for name, known in choices.items()}
    return Event(
        id=fields.value("id", str),
        row=fields.value("row", int),
        time=fields.value("time", float, _NONE),
        key=fields.value("key"),
        features=tuple(map(_restore_feature, fields.parts("features"))),
        name=fields.value("name"),
        dismissed=fields.flag("dismissed"),
        wrong_rows=fields.value("wrong_rows", int, _NONE),
        wrong_seconds=fields.value("wrong_seconds", float, _NONE),
        **chosen,
    )


def _restore_feature(fields: Fields) -> Feature:
    return Feature(
        fields.value("name"),
        fields.value("value", float, str, _NONE),
        fields.value("low", float, _NONE),
        fields.value("high", float, _NONE),
        fields.value("note", str),
    )


def _plain(item: Event | Feature) -> Record:
    return {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
