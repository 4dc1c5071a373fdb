"""What is stored of the incident state machine. The annotations of its parts are their schema."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from ..records import Fields, Record
from ..schema import declare, record, restore
from .events import Kind
from .machine import Incident, IncidentMachine
from .mutes import Mute
from .repeats import Series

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


def machine_record(machine: IncidentMachine) -> Record:
    return record(machine)


def restore_machine(machine: IncidentMachine, fields: Fields) -> None:
    restore(machine, fields)
    if not all(one.ended for one in machine.closed):
        fields.refuse("closed", "incidents that have ended")
    if not all(one.fields or one.episodes for one in machine.open):
        fields.refuse("open", "incidents that have a fault, or wait for one to come back")
    if not all(one.fields for one in machine.muted):
        fields.refuse("muted", "incidents that have a fault")
    if not all(mute.schedule is None or mute.schedule.period > 0 for mute in machine.mutes):
        fields.refuse("mutes", "on schedules whose periods are above 0")
