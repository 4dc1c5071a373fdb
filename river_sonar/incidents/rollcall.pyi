from collections.abc import Hashable

from ..engine.health import Health, Scan

RETURNS_KEPT: int

class Attendance:
    key: Hashable
    health: Health
    serial: int
    seen: float
    joined: float
    is_successor: bool
    is_recurring: bool
    def __init__(self, key: Hashable, health: Health) -> None: ...

class RollCall:
    members: dict[Hashable, Attendance]
    is_timed: bool
    n_rows: int
    n_joined: int
    last_row: int
    last_time: float
    clock: float
    def advance(self, scan: Scan, members: list[Attendance]) -> int | None: ...
    def arrive(self, member: Attendance) -> bool: ...
    def absence(self, member: Attendance) -> float: ...
    def tick(self, now: float) -> None: ...
    def expect(self, member: Attendance) -> None: ...
    def call_again(self, member: Attendance, absence: float) -> None: ...
    def call(self) -> list[Attendance]: ...
    def forget(self, key: Hashable) -> None: ...
