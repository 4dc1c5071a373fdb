"""The synthetic streams of the SONAR paper, as River data sets."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from river.datasets import base

from . import parameters
from .arrays import FloatArray

__all__ = ["Clusters", "DiskShift"]

_Sampler = Callable[[np.random.Generator, int], FloatArray]
_Centres = Sequence[Sequence[Sequence[float]]]

_BLOCK = 1024  # rows drawn at a time, so that a long stream takes no more memory
_ANOMALY_RANGE = 6.0


class _Phases(base.SyntheticDataset):  # type: ignore[type-arg]  # generic from River 0.28
    """Two readings, `x1` and `x2`, whose distribution changes every `phase_length` rows."""

    def __init__(
        self, samplers: list[_Sampler], phase_length: int, anomaly_rate: float, seed: int | None
    ) -> None:
        _require_count("phase_length", phase_length)
        parameters.require_number("anomaly_rate", anomaly_rate, lambda r: 0 <= r <= 1, "in [0, 1]")
        super().__init__(
            task=base.BINARY_CLF,
            n_features=2,
            n_samples=phase_length * len(samplers),
            n_classes=2,
            n_outputs=1,
        )
        self.phase_length = phase_length
        self.anomaly_rate = anomaly_rate
        self.seed = seed
        self._samplers = samplers
        self._seed = parameters.settled_seed(seed)

    @property
    def changepoints(self) -> list[int]:
        """The first row of each phase but the first, counting from 0."""
        return [self.phase_length * phase for phase in range(1, len(self._samplers))]

    def __iter__(self) -> Iterator[tuple[dict[str, float], bool]]:
        for phase, sample in enumerate(self._samplers):
            rows = self._endless(sample, np.random.default_rng([self._seed, phase, 1]))
            yield from itertools.islice(rows, self.phase_length)

    def _endless(
        self, sample: _Sampler, rng: np.random.Generator
    ) -> Iterator[tuple[dict[str, float], bool]]:
        while True:
            anomalous = rng.random(_BLOCK) < self.anomaly_rate
            anywhere = rng.uniform(-_ANOMALY_RANGE, _ANOMALY_RANGE, (_BLOCK, 2))
            points = np.where(anomalous[:, None], anywhere, sample(rng, _BLOCK))
            for (x1, x2), label in zip(points.tolist(), anomalous.tolist(), strict=True):
                yield {"x1": x1, "x2": x2}, label


class Clusters(_Phases):
    """Gaussian clusters in the plane that move, or change their spread, from phase to phase.

    The default is the paper's stationary stream. Every pass gives the same rows.

    Parameters
    ----------
    centres
        For each phase, the centres of its equally likely clusters. A number is that many phases
        of two centres each, drawn uniformly from [−5, 5]².
    std
        The clusters' standard deviation: one number, or one for each phase.
    phase_length
        The rows in each phase.
    anomaly_rate
        The share of rows replaced by a uniform draw from [−6, 6]², and labelled `True`. The
        paper's streams have none.
    seed
        Makes the stream repeatable.

    Examples
    --------
    >>> from river_sonar.datasets import Clusters
    >>> x, y = next(iter(Clusters(seed=1)))
    >>> sorted(round(reading / 2) * 2 for reading in x.values()), y
    ([-2, 2], False)

    The paper's transfer stream, and its ten phases:

    >>> diagonal = [(-2, -2), (2, 2)]
    >>> Clusters(centres=[diagonal, diagonal], std=[0.6, 0.3], phase_length=10_000).changepoints
    [10000]
    >>> Clusters(centres=10, phase_length=10_000, seed=1).n_samples
    100000

    """

    def __init__(
        self,
        *,
        centres: _Centres | int = (((-2, 2), (2, -2)),),
        std: float | Sequence[float] = 0.3,
        phase_length: int = 20_000,
        anomaly_rate: float = 0.0,
        seed: int | None = None,
    ) -> None:
        self.centres = centres
        self.std = std
        if np.isscalar(centres):
            _require_count("centres", centres)
            rng = np.random.default_rng(parameters.settled_seed(seed))
            phases = list(rng.uniform(-5, 5, (centres, 2, 2)))  # type: ignore[arg-type]
        else:
            phases = [np.array(phase, np.float64) for phase in centres]  # type: ignore[union-attr]
        if not phases or any(p.shape[1:] != (2,) or not np.isfinite(p).all() for p in phases):
            raise ValueError(
                "centres must hold a list of (x1, x2) for each phase, such as "
                f"[[(-2, 2), (2, -2)]], or be a number of phases; got {centres!r}"
            )
        stds: list[Any] = [std] * len(phases) if np.isscalar(std) else list(std)  # type: ignore[arg-type]
        if len(stds) != len(phases):
            raise ValueError(f"std must be one number, or one for each of {len(phases)} phases")
        for spread in stds:
            parameters.require_number("std", spread, lambda s: s >= 0, "0 or more")
        samplers: list[_Sampler] = [
            partial(_mixture, *phase) for phase in zip(phases, stds, strict=True)
        ]
        super().__init__(samplers, phase_length, anomaly_rate, seed)


class DiskShift(_Phases):
    """The paper's harmless shift: the mean moves, and the boundary of normal does not.

    Rows are standard Gaussian, truncated to the unit disk. The Gaussian's centre is the origin in
    the first phase and (0.75, 0) in the second. Every pass gives the same rows.

    Parameters
    ----------
    phase_length
        The rows in each of the two phases.
    anomaly_rate
        The share of rows replaced by a uniform draw from [−6, 6]², and labelled `True`.
    seed
        Makes the stream repeatable.

    Examples
    --------
    >>> from river_sonar.datasets import DiskShift
    >>> stream = DiskShift(seed=1)
    >>> stream.changepoints
    [5000]
    >>> all(x["x1"] ** 2 + x["x2"] ** 2 <= 1 for x, _ in stream)
    True

    """

    def __init__(
        self, *, phase_length: int = 5000, anomaly_rate: float = 0.0, seed: int | None = None
    ) -> None:
        samplers: list[_Sampler] = [partial(_in_unit_disk, centre) for centre in (0.0, 0.75)]
        super().__init__(samplers, phase_length, anomaly_rate, seed)


def _mixture(centres: FloatArray, std: float, rng: np.random.Generator, n_rows: int) -> FloatArray:
    return rng.normal(rng.choice(centres, n_rows), std)


def _in_unit_disk(centre: float, rng: np.random.Generator, n_rows: int) -> FloatArray:
    kept = np.empty((0, 2))
    while len(kept) < n_rows:
        points = rng.normal((centre, 0.0), 1.0, (4 * n_rows, 2))
        kept = np.concatenate([kept, points[np.vecdot(points, points) <= 1]])
    return kept[:n_rows]


def _require_count(name: str, value: object) -> None:
    parameters.require_integer(name, value, lambda n: n > 0, "a positive integer")
