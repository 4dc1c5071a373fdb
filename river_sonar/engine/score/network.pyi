from typing import Any

from numpy.typing import ArrayLike, NDArray

N_WEIGHTS: int
SHAPE: tuple[int, int, int]  # the network's inputs and units, and the line's inputs

class Network:
    weights: NDArray[Any]
    def __init__(self, weights: ArrayLike) -> None: ...

def input_places() -> dict[str, Any]: ...
def summary_places() -> dict[str, Any]: ...
