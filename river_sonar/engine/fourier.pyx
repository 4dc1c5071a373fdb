"""Random Fourier features, with frequencies that depend only on the seed and a feature's name."""

cimport cython
from libc.math cimport M_PI, fabs, fmod, isfinite, sqrt
from libc.string cimport memset

import weakref

import numpy as np

from .loops cimport add_rows, waves

PAPER_GAMMA = 0.5

# Maps with the same seed and features, such as those of a fleet, share one read-only array.
cdef object shared = weakref.WeakValueDictionary()


@cython.final
cdef class FourierMap:
    """z(x)·z(y) ≈ exp(−γ‖x − y‖₂²) for "rbf", and exp(−γ‖x − y‖₁) for "laplacian". ‖z‖ = 1."""

    def __init__(self, kernel, Py_ssize_t size, seed):
        self.kernel, self.pairs, self.seed, self.digests = kernel, size // 2, seed, ()
        self._share(np.zeros((0, self.pairs)))

    def widen(self, list digests):
        drawn = np.empty((len(digests), self.pairs), np.float32)
        for row, digest in zip(drawn, digests):
            generator = np.random.default_rng([self.seed, digest])
            draw = generator.standard_normal if self.kernel == "rbf" else generator.standard_cauchy
            row[:] = draw(self.pairs)
        self.digests += tuple(digests)
        self._share(np.vstack([self.frequencies, drawn]))

    cdef int transform(self, const double* point, Py_ssize_t n, double gamma, double* z) except -1:
        """Cosines then sines, from the first n features, none of them NaN."""
        cdef Py_ssize_t i, pairs = self.pairs
        cdef double stretch = sqrt(2 * gamma) if self.kernel == "rbf" else gamma
        memset(z, 0, pairs * sizeof(double))
        if n:
            add_rows(z, &self.cells[0, 0], point, n, pairs, pairs)
        for i in range(pairs):
            z[i] *= stretch
            if not fabs(z[i]) < 1e9:
                z[i] = fmod(z[i], 2 * M_PI) if isfinite(z[i]) else 1.0
        waves(z, z + pairs, 1 / sqrt(pairs), pairs)
        return 0

    def features(self, point, double gamma):
        cdef const double[::1] cells = np.asarray(point, np.float64)
        if cells.shape[0] != len(self.digests):
            raise ValueError(f"the map has {len(self.digests)} features, not {cells.shape[0]}")
        z = np.empty(2 * self.pairs)
        cdef double[::1] out = z
        self.transform(&cells[0] if cells.shape[0] else NULL, cells.shape[0], gamma, &out[0])
        return z

    cdef int _share(self, object frequencies) except -1:
        frequencies.flags.writeable = False
        known = shared.setdefault((self.kernel, self.pairs, self.seed, self.digests), frequencies)
        self.frequencies = known if np.array_equal(known, frequencies) else frequencies
        self.cells = self.frequencies
        return 0

    def record(self):
        # Stored, because NumPy does not promise the same draws in every release.
        return {"frequencies": self.frequencies}

    def restore(self, fields, list digests):
        self.digests = tuple(digests)
        self._share(fields.array("frequencies", len(digests), self.pairs))
