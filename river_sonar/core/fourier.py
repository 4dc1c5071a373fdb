"""Random Fourier features, with frequencies that depend only on the seed and a feature's name."""

from __future__ import annotations

import math
import weakref

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats

# float32 keeps a phase of this size to about 1e-5.
_LARGEST_PHASE = 200.0

# Maps with the same seed and features, such as those of a fleet, share one read-only array.
_shared: weakref.WeakValueDictionary[tuple, NDArray[np.float32]] = weakref.WeakValueDictionary()


class FourierMap:
    """z(x)·z(y) ≈ exp(−γ‖x − y‖₂²) for "rbf", and exp(−γ‖x − y‖₁) for "laplacian". ‖z‖ = 1."""

    def __init__(self, kernel: str, size: int, seed: int) -> None:
        self.kernel = kernel
        self.pairs = size // 2
        self.seed = seed
        self.digests: tuple[int, ...] = ()
        self.frequencies = np.zeros((0, self.pairs), np.float32)  # a row for each feature

    def widen(self, digests: list[int]) -> None:
        self.digests += tuple(digests)
        key = (self.kernel, self.pairs, self.seed, self.digests)
        frequencies = _shared.get(key)
        if frequencies is None:
            frequencies = np.vstack([self.frequencies, *map(self._draw, digests)])
            frequencies.flags.writeable = False
            _shared[key] = frequencies
        self.frequencies = frequencies

    def transform(self, rows: Floats, gamma: float) -> Floats:
        """Cosines then sines, for rows with no NaN."""
        stretch = math.sqrt(2 * gamma) if self.kernel == "rbf" else gamma
        # Summed in float64, so that a row's features do not depend on its batch or its offset.
        phases = (rows * stretch) @ self.frequencies[: rows.shape[1]]
        large = np.abs(phases) > _LARGEST_PHASE
        if large.any():
            phases[large] %= 2 * math.pi
        angles = phases.astype(np.float32)
        waves = np.concatenate([np.cos(angles), np.sin(angles)], axis=1)
        return np.multiply(waves, self.pairs**-0.5, dtype=np.float64)

    def _draw(self, digest: int) -> NDArray[np.float32]:
        generator = np.random.default_rng([self.seed, digest])
        draw = generator.standard_normal if self.kernel == "rbf" else generator.standard_cauchy
        return draw(self.pairs).astype(np.float32)
