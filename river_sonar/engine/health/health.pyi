from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..faults import Cause, Fault

class Limits:
    names: list[Hashable]
    horizon: float
    def set(self, bounds: dict[Hashable, tuple[float, float]]) -> None: ...

class Cadence:
    last: float
    presumed: float
    total: float
    n_backwards: int
    outages: list[tuple[float, float]]
    works: list[tuple[float, float]] | None
    is_flagged: bool
    def spacing(self) -> float: ...
    def count_silences(self, times: NDArray[np.float64]) -> int: ...

class Health:
    cadence: Cadence
    n_rows: int
    limits: Limits | None
    is_planned: bool
    flagged_since: float
    row_offset: int
    wake_at: float
    is_changed: bool
    is_excused: bool
    sensor_names: list[Hashable]
    digest: int
    digest_before: int
    findings: list[
        tuple[Literal["stuck", "missing", "silent", "limit", "forecast"], Hashable, bool]
    ]
    def take(self, names: tuple[Hashable, ...], values: Sequence[float], time: float) -> bool: ...
    def tick(self, now: float) -> None: ...
    def cause(self, kind: str, name: Hashable) -> Cause: ...
    def fault(self, kind: str, name: Hashable) -> Fault: ...
    def forget(self, name: Hashable) -> None: ...
    def watches(self, name: Hashable) -> bool: ...
    def time_of(self, row: int) -> float: ...

class Scan:
    def __init__(
        self,
        names: tuple[Hashable, ...],
        readings: NDArray[np.float64],
        times: NDArray[np.float64],
        rows: NDArray[np.int64],
        stops: NDArray[np.uint8],
    ) -> None: ...
    def advance(self, health: Health) -> int | None: ...
