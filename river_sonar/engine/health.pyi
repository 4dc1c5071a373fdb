from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..records import Fields, Record
from .cadence import Cadence
from .faults import Cause, Fault

class Health:
    cadence: Cadence
    n_rows: int
    row_offset: int
    wake_at: float
    is_changed: bool
    digest: int
    digest_before: int
    findings: list[tuple[Literal["stuck", "missing", "silent"], Hashable, bool]]
    def take(self, names: tuple[Hashable, ...], values: Sequence[float], time: float) -> bool: ...
    def tick(self, now: float) -> None: ...
    def cause(self, kind: str, name: Hashable) -> Cause: ...
    def fault(self, kind: str, name: Hashable) -> Fault: ...
    def watches(self, name: Hashable) -> bool: ...
    def time_of(self, row: int) -> float: ...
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
