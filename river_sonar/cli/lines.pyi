from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def join_lines(
    between: list[str],
    rows: NDArray[np.longlong],
    texts: list[Sequence[str]],
    scores: NDArray[np.float64],
    p_values: NDArray[np.float64],
    verdicts: list[str],
) -> str:
    """A line for each row: its fields in this order, with `between` around and among them."""
