from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from ..engine.readings import Row
from ..incidents import Event, FleetTracker
from ..incidents.rollcall import Attendance
from ..inputs import Flags
from ..monitor.step import MonitorStep

class Member:
    model: Any
    order: int
    def __init__(
        self, model: Any, step: MonitorStep | None, attendance: Attendance | None, order: int
    ) -> None: ...
    def watch_one(self, x: Row, tracker: FleetTracker) -> list[Event]: ...

class Dispatch:
    def __init__(
        self, members: Mapping[Hashable, Member], keys: list[Hashable], learn: Flags, batch: Any
    ) -> None: ...
    def check(self) -> list[int]: ...
    def run(
        self,
        tracker: FleetTracker | None,
        admit: Callable[[Hashable, int], Member],
        settle: Callable[[Hashable, int], list[Event]],
        uses: Iterator[int] | None,
    ) -> None: ...
    def catch_up(self) -> None: ...
