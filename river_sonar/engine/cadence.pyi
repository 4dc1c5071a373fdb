import numpy as np
from numpy.typing import NDArray

from ..records import Fields, Record

class Cadence:
    last: float
    total: float
    n_backwards: int
    outages: list[tuple[float, float]]
    def spacing(self) -> float: ...
    def count_silences(self, times: NDArray[np.float64]) -> int: ...
    def record(self) -> Record: ...
    def restore(self, fields: Fields) -> None: ...
