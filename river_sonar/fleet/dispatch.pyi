from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from ..arrays import FloatArray
from ..engine.peers import Peer
from ..engine.readings import Row
from ..incidents import Event, FleetTracker
from ..incidents.rollcall import Attendance
from ..monitor.step import MonitorStep

GUEST: int

class Member:
    model: Any
    step: MonitorStep
    order: int
    peer: Peer | None
    def __init__(
        self, model: Any, step: MonitorStep | None, attendance: Attendance | None, order: int
    ) -> None: ...
    def watch_one(self, x: Row, tracker: FleetTracker) -> list[Event]: ...
    def compare_one(self) -> list[Peer] | None: ...

class Dispatch:
    spacings: FloatArray
    def __init__(
        self, members: Mapping[Hashable, Member], keys: list[Hashable], batch: Any
    ) -> None: ...
    def check(self) -> list[int]: ...
    def run(
        self,
        fleet: Any,
        tracker: FleetTracker | None,
        uses: Iterator[int] | None,
        has_peers: bool,
        labels: list[Hashable] | None,
    ) -> None: ...
    def catch_up(self) -> None: ...
