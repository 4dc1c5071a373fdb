"""The paper's feature map as a River transformer."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np
from river import base

from .. import parameters
from ..core.arrays import unpacked
from ..core.fourier import FourierMap
from ..core.spaces import PAPER_GAMMA
from ..inputs import Columns, Row, as_row, digest
from .base import FOURIER_COMPONENTS


class RandomFourierFeatures(base.Transformer):
    """Maps a row to a unit vector z, such that z(x)·z(y) approximates a kernel.

    Unlike River's `RBFSampler`, it maps the features jointly. It learns nothing: a feature's
    frequencies depend only on the seed and its name. A missing reading counts as 0.

    Parameters
    ----------
    kernel
        `"rbf"` for exp(−γ‖x − y‖₂²), `"laplacian"` for exp(−γ‖x − y‖₁), or `"linear"`, which
        passes the observed readings through.
    gamma
        The kernel's inverse width. `None` is the paper's 0.5.
    n_components
        The length of z, an even number: the cosines, then the sines.
    seed
        Makes the frequencies repeatable. `SONAR` draws the same ones from the same seed.

    Examples
    --------
    >>> from river_sonar import RandomFourierFeatures
    >>> features = RandomFourierFeatures(gamma=0.5, n_components=4000, seed=1)
    >>> a = features.transform_one({"x": 0.0, "y": 0.0})
    >>> b = features.transform_one({"x": 1.0, "y": 0.0})
    >>> round(sum(a[i] * b[i] for i in a), 1)  # exp(-0.5)
    0.6

    """

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        gamma: float | None = None,
        n_components: int = FOURIER_COMPONENTS,
        seed: int | None = None,
    ) -> None:
        parameters.require_choice("kernel", kernel, ("rbf", "laplacian", "linear"))
        parameters.require_gamma(gamma)
        parameters.require_components(n_components)
        self.kernel = kernel
        self.gamma = gamma
        self.n_components = n_components
        self.seed = seed
        self._columns = Columns()
        self._map = FourierMap(kernel, int(n_components), parameters.settled_seed(seed))

    def transform_one(self, x: Row) -> dict[Hashable, float]:
        packed, _, new = self._columns.read(x)
        if new:
            self._columns.add(new)
            if self.kernel != "linear":
                self._map.widen([digest(name) for name in new])
            packed, _, _ = self._columns.read(x)
        row = unpacked(packed)
        if self.kernel == "linear":
            return as_row(self._columns.names, row[0].tolist())
        row = np.nan_to_num(row)
        return dict(enumerate(self._map.transform(row, self.gamma or PAPER_GAMMA)[0].tolist()))
