"""What a person, or the program that runs a stream, says about its incidents between two rows."""

from __future__ import annotations

from collections.abc import Collection, Hashable

from .events import Event
from .incident import Incident, Now
from .machine import IncidentMachine


def accept(machine: IncidentMachine, id: str, now: Now) -> Event:
    """End an open incident, and take what its fields now do as normal."""
    return machine.accept(Incident.find(machine.open, id), now, "person", is_between_rows=True)


def abandon(machine: IncidentMachine, id: str, now: Now) -> Event:
    """End an open incident that nobody will wait for. It leaves no mute."""
    ended = machine.accept(Incident.find(machine.open, id), now, "time", is_between_rows=True)
    machine.mutes = [mute for mute in machine.mutes if mute.id != id]
    machine.muted = [incident for incident in machine.muted if incident.mute != id]
    return ended


def retire(machine: IncidentMachine, now: Now) -> list[Event]:
    """End all open incidents, as the stream has been replaced."""
    oldest_first = sorted(machine.open, key=lambda one: (one.opened.row, one.id))
    return [machine.end(one, "retired", now, is_between_rows=True) for one in oldest_first]


def forget(machine: IncidentMachine, names: Collection[Hashable], now: Now) -> list[Event]:
    """Let go of fields that are gone on purpose. An incident ends if it is about no other."""
    events = []
    for incident in machine.open + machine.muted:
        own, gone = incident.fields or [*incident.sizes], []
        if incident.kind != "silent":
            gone = [name for name in own if name in names]
        if gone and gone == own:
            if any(one is incident for one in machine.open):
                events.append(machine.end(incident, "retired", now, is_between_rows=True))
            else:
                machine.muted.remove(incident)
        for name in (name for name in gone if name in incident.fields):
            incident.fields.remove(name)
            machine.sources[incident.kind].release(incident.kind, name, "none")
    for mute in machine.mutes:
        mute.changes = {name: one for name, one in mute.changes.items() if name not in names}
    return events


def dismiss(machine: IncidentMachine, id: str, now: Now) -> list[Event]:
    """Mute the like of an open or recent incident. An open one ends, and goes on in silence."""
    incident = Incident.find(machine.open + machine.closed, id)
    if incident.dismissed:
        return []
    incident.dismissed = True
    faults = {} if incident.ended else machine.faults_of(incident.kind, incident.fields)
    sizes, length = incident.extent(faults)
    if not sizes and not incident.ended:  # nothing tells a filter's or a limit's from the next
        return [accept(machine, id, now)]
    if sizes:
        mute = machine.new_mute(incident, "dismissed", sizes, length, now)
        mute.changes = next((one.changes for one in machine.mutes if one.id == id), {})
        machine.add_mute(mute, now)
    if incident.ended:
        return []
    incident.sizes = sizes
    machine.go_on_muted(incident)
    return [machine.end(incident, "accepted", now, "person", is_between_rows=True)]


def undo(machine: IncidentMachine, id: str) -> None:
    """Take back a mute. What it was keeping quiet pages at the next row."""
    mute = next((mute for mute in machine.mutes if mute.id == id), None)
    if mute is None:
        raise ValueError(f"No mute has the id {id!r}.")
    machine.mutes.remove(mute)
    # With no row in between, a silence's new page would get the id of the answered one.
    machine.generation += mute.kind == "silent"
    for name, change in mute.changes.items():
        machine.sources[mute.kind].undo(mute.kind, name, change)
    for (kind, name, _), series in machine.series.items():
        if mute.reason == "routine" and kind == mute.kind == "anomaly" and name in mute.sizes:
            series.start_again()  # or the job's next episode would bring it back
    for incident in machine.closed:
        incident.dismissed &= incident.id != id
