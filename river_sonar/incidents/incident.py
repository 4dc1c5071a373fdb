"""An incident as the state machine keeps it, and what the machine asks of those who find faults."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from ..engine.faults import Cause, Fault, Mark, Size
from .events import Event, Kind
from .mutes import Mute

Teaching = Literal["none", "fault", "routine"]
Faults = dict[Hashable, Fault]

RECENT = 20  # ended incidents kept for each stream


class FaultFinder(Protocol):
    """What finds faults, and holds each field from then until it is released or accepted."""

    def cause(self, kind: Kind, name: Hashable) -> Cause: ...
    def fault(self, kind: Kind, name: Hashable) -> Fault: ...
    def release(self, kind: Kind, name: Hashable, lesson: Teaching) -> None: ...
    def accept(self, kind: Kind, name: Hashable) -> list[Any] | None: ...
    def undo(self, kind: Kind, name: Hashable, change: list[Any]) -> None: ...


class Now(NamedTuple):
    """The latest row, or a moment after it."""

    count: int  # type: ignore[assignment]  # the stream's own rows before it
    row: int  # the number by which it is reported
    time: float  # NaN if it has none
    digest: int = 0  # of the stream's rows so far
    learns: bool = True


@dataclass
class Incident:
    opened: Event
    first: Mark | None  # the first wrong row; None if the release that opened it did not say
    began: Mark  # where it opened, which patience counts from
    fields: list[Hashable]  # those that are still wrong
    sizes: dict[Hashable, Size] = field(default_factory=dict)  # of those that are not, any more
    end: Mark | None = None  # and where they were right again
    length: float = 0.0
    ended: Event | None = None
    dismissed: bool = False
    worse: list[Hashable] = field(default_factory=list)  # fields that are owed a further page
    # While it is muted: the id of its mute, or None if it has only not lasted long enough to
    # page; and whether a person answered this very incident.
    mute: str | None = None
    is_answered: bool = False
    # While it lingers: the episodes that belong to it, and the mean rows between them.
    episodes: Mute | None = None
    gap: float = 0.0

    @property
    def id(self) -> str:
        return self.opened.id

    @property
    def kind(self) -> Kind:
        return self.opened.kind

    def extent(self, faults: Faults) -> tuple[dict[Hashable, Size], float]:
        """How far each of its fields has gone, and how long the longest has been wrong."""
        sizes = {name: fault.size for name, fault in faults.items() if fault.size is not None}
        return self.sizes | sizes, max([self.length, *(one.length for one in faults.values())])

    def latest_end(self, faults: Faults) -> Mark | None:
        ends = [*(fault.end for fault in faults.values()), *filter(None, [self.end])]
        return max(ends, key=lambda end: end.row, default=None)

    @staticmethod
    def find(incidents: Iterable[Incident], id: str) -> Incident:
        for incident in incidents:
            if incident.id == id:
                return incident
        raise ValueError(
            f"No incident has the id {id!r}. Open ones are kept, and each stream's last {RECENT} "
            "that ended."
        )
