"""The paper's feature map as a River transformer."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Annotated, NamedTuple

import numpy as np
from river import base

from .. import parameters
from ..engine.columns import COLUMNS, Columns
from ..engine.lock import Lock
from ..engine.readings import Row, digest
from ..engine.sonar.model import PAPER_GAMMA, FourierMap
from ..engine.sonar.settings import FOURIER_COMPONENTS
from ..estimator import Estimator
from ..schema import Attribute, Integer, Part, arguments_of, declare, group


class _MapSettings(NamedTuple):
    """The arguments as they were when the map was made, with the seed drawn."""

    kernel: str
    gamma: float | None
    n_components: Annotated[int, Integer(2, 2**31)]
    seed: Annotated[int, Integer(0, 2**64 - 1)]


class RandomFourierFeatures(Estimator, base.Transformer):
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

    _kind = "random_fourier_features"
    _fixed = ("kernel", "gamma", "n_components", "seed")

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        gamma: float | None = None,
        n_components: int = FOURIER_COMPONENTS,
        seed: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.n_components = n_components
        self.seed = seed
        self._settings = _MapSettings(kernel, gamma, n_components, parameters.settled_seed(seed))
        self._begin(Columns())

    def _begin(self, columns: Columns) -> None:
        kernel, gamma, n_components, seed = self._settings
        parameters.require_choice("kernel", kernel, ("rbf", "laplacian", "linear"))
        parameters.require_gamma(gamma)
        parameters.require_components(n_components)
        self._lock, self._columns, self._map = Lock(), columns, None
        if kernel != "linear":
            self._map = FourierMap(kernel, n_components, seed)
            self._map.widen([digest(name) for name in columns.names])

    def transform_one(self, x: Row) -> dict[Hashable, float]:
        with self._lock:
            self._columns.read(x)
            new = self._columns.add_new()
            if self._map is None:
                return self._columns.observed()
            if new:
                self._map.widen([digest(name) for name in new])
            point = np.nan_to_num(self._columns.vector())
            z = self._map.features(point, self._settings.gamma or PAPER_GAMMA)
        return dict(enumerate(z.tolist()))


declare(
    RandomFourierFeatures,
    arguments=group(own=arguments_of(Estimator._set_arguments, *RandomFourierFeatures._fixed)),
    settings=Attribute("_settings", _MapSettings),
    begin=arguments_of(RandomFourierFeatures._begin, features=Attribute("_columns", COLUMNS)),
    map=Attribute("_map", Part()),
)
