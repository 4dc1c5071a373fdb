from collections.abc import Hashable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..records import Fields, Record
from .cadence import Cadence

class Finding(NamedTuple):
    event: Literal["opened", "recovered"]
    kind: Literal["stuck", "missing", "silent"]
    sensor: Hashable
    first_row: int
    first_time: float
    low: float
    high: float

class Health:
    cadence: Cadence
    n_rows: int
    row_offset: int
    wake_at: int
    digest: int
    digest_before: int
    findings: list[Finding]
    def take(self, names: tuple[Hashable, ...], values: Sequence[float], time: float) -> bool: ...
    def follow(self, other: Health, time: float) -> bool: ...
    def tick(self, now: float) -> bool: ...
    def watches(self, name: Hashable) -> bool: ...
    def value(self, name: Hashable) -> float | None: ...
    def time_of(self, row: int) -> float: ...
    def accept(self, kind: str, name: Hashable) -> None: ...
    def tolerate(self, kind: str, name: Hashable, pause: float) -> None: ...
    def record(self) -> Record: ...
    def restore(self, fields: Fields) -> None: ...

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
