"""Format 2's anomalies, which a pager and a ledger each held half of, and its pardons."""

from __future__ import annotations

from collections.abc import Hashable

from ...engine.faults import Mark, Size
from ...incidents import Mute
from ...incidents.incident import Incident
from ...incidents.machine import IncidentMachine
from ...records import Record
from .trackers import count_episode, go_on_muted, mute_id

_UNKNOWN_LENGTH = 240  # rows, so that a mute covers a fault as long as format 2's patience


class Anomalies:
    """The old pager's incidents, and the machine that has the ledger's."""

    def __init__(self, old: Record, machine: IncidentMachine) -> None:
        self.old, self.machine = old, machine
        names = old["detector"]["_record"]["features"]
        self.readings = dict(zip(names, old["readings"], strict=True))
        self.categories = dict(zip(old["category_names"], old["category_values"], strict=True))
        self.names = [*names, *old["category_names"]]
        self.pages = old["pager"]["open"] + old["pager"]["ended"]

    @property
    def n_latest(self) -> int:
        """Rows since the earliest fault that is under way began."""
        starts = [page["opened_at"] for page in self.old["pager"]["open"]]
        starts += [one.first.row for one in self._own(self.machine.open) if one.first]
        return max(0, self.old["rows"] - min(starts, default=self.old["rows"]))

    def faults_of(self, name: Hashable) -> list[range]:
        """The rows in which this field was blamed."""
        return [
            range(page["opened_at"] - 2, page["wrong_at"] + 1)
            for page in self.pages
            if name in self._fields(page)
        ]

    def name_fields(self, ranges: dict[Hashable, Size]) -> None:
        """Put each page's fields in the place of its serial number, and its pardons in mutes.

        `ranges` says how far each reading's new range reaches.
        """
        machine, pages = self.machine, {page["serial"]: page for page in self.pages}
        for incident in self._own(machine.closed):
            page = pages.get(incident.fields.pop()) if incident.fields else None
            if page is not None:
                incident.sizes = self._sizes(page, ranges)
            elif incident.dismissed:
                incident.sizes = self._pardoned_sizes(incident, ranges)
            count_episode(machine, incident)
            if incident.dismissed and incident.sizes:
                is_whole = page is not None and page["extents"] is not None
                length = incident.length if is_whole else max(incident.length, _UNKNOWN_LENGTH)
                self._mute(incident.id, incident.sizes, length)
                if page is not None and not is_whole:
                    machine.muted.append(go_on_muted(incident, self._fields(page)))
        self._mute_other_pardons(ranges)

        for incident in self._own(machine.open):
            if page := pages.get(incident.fields.pop()):
                incident.fields = self._fields(page)
        for incident in self._own(machine.open):
            if not incident.fields:  # a filter opened it, before the monitor took its place
                held = self.held()
                named = [feature.name for feature in incident.opened.features]
                free = [name for name in named + self.names if name in self.readings]
                incident.fields = [name for name in free if name not in held][:1]

    def held(self) -> dict[Hashable, Incident]:
        """Each field that is wrong, and its incident."""
        incidents = self._own(self.machine.open + self.machine.muted)
        return {name: incident for incident in incidents for name in incident.fields}

    def accepted_values(self, name: Hashable) -> list[str]:
        """Of a category: those that were pardoned, and that no mute covers."""
        muted = {mute.sizes[name].way for mute in self.machine.mutes if name in mute.sizes}
        return [value for value in self.categories[name]["pardoned"] if value not in muted]

    def way_of(self, name: Hashable) -> str:
        """Of a field that is wrong."""
        if name in self.categories:
            return str(self.categories[name]["accused"])
        return "up" if self.readings[name]["rise"] >= self.readings[name]["fall"] else "down"

    def _own(self, incidents: list[Incident]) -> list[Incident]:
        return [incident for incident in incidents if incident.kind == "anomaly"]

    def _fields(self, page: Record) -> list[Hashable]:
        return [self.names[place] for place in page["fields"]]

    def _sizes(self, page: Record, ranges: dict[Hashable, Size]) -> dict[Hashable, Size]:
        sizes = {}
        for place, name in enumerate(self._fields(page)):
            extent = page["extents"] and page["extents"][place]
            if name in self.categories:
                sizes[name] = Size(extent or self.way_of(name))
            else:
                fall, rise = extent or (self.readings[name]["fall"], self.readings[name]["rise"])
                sizes[name] = self._size(name, fall, rise, ranges)
        return sizes

    def _size(self, name: Hashable, fall: float, rise: float, ranges: dict[Hashable, Size]) -> Size:
        unit, usual = self.readings[name]["unit"] or 1.0, ranges[name]
        below, above = max(unit * fall, usual.below), max(unit * rise, usual.above)
        return Size("up" if rise >= fall else "down", below, above)

    def _pardons(self, name: Hashable, ranges: dict[Hashable, Size]) -> list[Size]:
        """The furthest first. The lesser of a reading's two moves may have been plain noise."""
        if name in self.categories:
            return [Size(value) for value in self.categories[name]["pardoned"]]
        old = self.readings[name]
        fall, rise = old["pardoned_fall"], old["pardoned_rise"]
        if not (fall or rise):
            return []
        sizes = [self._size(name, fall, 0.0, ranges), self._size(name, 0.0, rise, ranges)]
        main, lesser = sizes if fall > rise else sizes[::-1]
        return [main] if lesser[1:] == ranges[name][1:] or not min(fall, rise) else [main, lesser]

    def _pardoned_sizes(
        self, incident: Incident, ranges: dict[Hashable, Size]
    ) -> dict[Hashable, Size]:
        """Of an incident that was dismissed while open, whose page is therefore gone."""
        sizes = {}
        for feature in incident.opened.features:
            pardons = self._pardons(feature.name, ranges) if feature.name in self.names else []
            way = feature.value
            if isinstance(way, float) and feature.low is not None and feature.high is not None:
                way = "up" if 2 * way >= feature.low + feature.high else "down"
            if pardons:
                sizes[feature.name] = next((one for one in pardons if one.way == way), pardons[0])
        return sizes

    def _mute_other_pardons(self, ranges: dict[Hashable, Size]) -> None:
        """Those of incidents that the ledger has forgotten, or that a person accepted."""
        for name, old in self.readings.items():
            # A further step after one that was accepted is news.
            moved = "up" if old["level"] > old["former"] else "down"
            for size in self._pardons(name, ranges):
                own = [mute.sizes[name] for mute in self.machine.mutes if name in mute.sizes]
                is_muted = any(
                    one.way == size.way and one.below >= size.below and one.above >= size.above
                    for one in own
                )
                if not is_muted and not (old["has_former"] and size.way == moved):
                    self._mute(mute_id(self.machine, name, size.way), {name: size}, _UNKNOWN_LENGTH)

    def _mute(self, id: str, sizes: dict[Hashable, Size], length: float) -> None:
        now = Mark(self.old["rows"] - 1, self.old["pager"]["budget"]["last_time"])
        mute = Mute(id, "anomaly", "dismissed", None, None, dict(sizes), length, now)
        self.machine.mutes.append(mute)
