"""`LandmarkSpace.embed` for one whole row, folded into as few NumPy calls as it can be."""

from __future__ import annotations

from collections.abc import Callable
from math import log1p, sqrt
from typing import Any

import numpy as np

from .arrays import Floats, unpacked
from .geometry import LENGTH_POWER, ON_A_LANDMARK, POWER, SHARED_PER_NORM, Geometry
from .landmarks import GROUP
from .spaces import CENTRE_WEIGHT, FAMILIAR, FAR_BONUS, MAYBE_FAR, Embedding

_EXPONENT = np.array(-float(POWER))


def row_embedder(geometry: Geometry, unit_length: float) -> Callable[[bytes, Floats], Embedding]:
    scaler = geometry.scaler
    width, size, gain = scaler.width, len(geometry.table), scaler.gain
    readings = np.ones(width + 1)
    terms = np.ones(width + 3)  # [1, z/gain, z·Pz, z·z]
    point, sums, table_terms = terms[1:-2], terms[-2:], terms[:-1]
    # The kernel's values sit above a copy of the rule's vector, so one product gives both dots.
    pair, dots = np.empty((2, size)), np.empty(2)
    kernel = pair[0]
    copied, shared_weight = None, 0.0

    # Floats are quicker to reach through a memoryview, and methods when they are bound once.
    reading_bytes = readings[:-1].data.cast("B")
    term_cells: Any = terms.data
    kernel_cells: Any = kernel.data
    dot_cells: Any = dots.data
    arcsinh, power, by_table, by_pair = np.arcsinh, np.power, geometry.table.dot, pair.dot

    # Dense matrices save calls, but grow with the square of the width.
    is_narrow = width <= GROUP
    if is_narrow:
        by_scaling = np.column_stack([np.diag(scaler.slope), -scaler.mean * scaler.slope]).dot
        by_forms = np.vstack([geometry.precisions[0] * gain * gain[:, None], np.diag(gain**2)]).dot
        products = np.empty(2 * width)
        by_products = products.reshape(2, width).dot

    def embed(row: bytes, vector: Floats) -> Embedding:
        nonlocal copied, shared_weight
        if vector is not copied:
            pair[1] = copied = vector
            shared_weight = vector.item(-1)
        if is_narrow:
            reading_bytes[:] = row
            by_scaling(readings, point)
            arcsinh(point, point)
            by_forms(point, products)
            by_products(point, sums)
        else:
            z = scaler.transform(unpacked(row))
            np.divide(z[0], gain, point)
            sums[:] = np.vdot(geometry.times_precision(z), z), np.vdot(z, z)
        by_table(table_terms, kernel)
        power(kernel, _EXPONENT, kernel)
        by_pair(kernel, dots)

        norm, squares = sqrt(dot_cells[0]), term_cells[-1]
        extra = CENTRE_WEIGHT * log1p(squares / width)
        if squares > MAYBE_FAR and scaler.is_far(unpacked(row))[0]:
            extra += FAR_BONUS
        if norm >= ON_A_LANDMARK and kernel_cells[kernel.argmax()] >= ON_A_LANDMARK:
            extra = FAMILIAR
        kernel_cells[-1] = shared = norm * SHARED_PER_NORM
        length = unit_length * norm**LENGTH_POWER
        return kernel, length, (dot_cells[1] + shared * shared_weight) * length, extra

    return embed
