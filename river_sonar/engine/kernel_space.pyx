"""The paper's feature maps: random Fourier features of the row, or the row itself."""

from libc.math cimport hypot, isnan
from libc.string cimport memcpy

from .floats cimport Floats
from .fourier cimport FourierMap
from .loops cimport dot
from .rule cimport Rule
from .space cimport FAMILIAR, Space

from .fourier import PAPER_GAMMA

cdef double LARGEST_UNSCALED = 1e100  # keeps the squares of unscaled readings finite


cdef class KernelSpace(Space):
    cdef FourierMap fourier  # None for the linear kernel
    cdef Floats point  # the row as the kernel takes it
    cdef bint standardizes
    cdef double gamma  # 0 picks it from the number of features

    def __init__(self, settings):
        is_linear = settings.kernel == "linear"
        super().__init__(settings, 0 if is_linear else settings.size)
        if not is_linear:
            self.fourier = FourierMap(settings.kernel, settings.size, settings.seed)
        self.point = Floats()
        self.standardizes = settings.standardize
        self.gamma = settings.gamma or (0.0 if settings.standardize else PAPER_GAMMA)

    cdef int widen(self, list digests) except -1:
        self.point.resize(self.point.size + len(digests))
        if self.fourier is None:
            self.features.resize(self.point.size)
        else:
            self.fourier.widen(digests)
        return 0

    cdef int embed(self, const double* row) except -1:
        cdef Py_ssize_t j
        if self.standardizes:
            self.standardize(row)
            memcpy(self.point.at, self.z_scores.at, self.z_scores.size * sizeof(double))
            if not dot(self.point.at, self.point.at, self.point.size):
                self.standing = FAMILIAR
        else:
            for j in range(self.point.size):
                self.point.at[j] = (
                    0.0 if isnan(row[j]) else max(-LARGEST_UNSCALED, min(LARGEST_UNSCALED, row[j]))
                )
        return self._map()

    cdef int _map(self) except -1:
        if self.fourier is None:
            memcpy(self.features.at, self.point.at, self.point.size * sizeof(double))
            return 0
        cdef double gamma = self.gamma or 1.0 / (self.scale.n_active or 1)
        return self.fourier.transform(self.point.at, self.point.size, gamma, self.features.at)

    cdef double strangeness(self, double height) noexcept:
        # A smooth hinge, since the linear kernel's heights have no bound.
        return 1 - height + hypot(1 - height, 0.2)

    cdef int blame(self, const double* row, Rule rule, double* parts) except -1:
        """How much the row would gain if one feature were put back at its mean."""
        cdef Py_ssize_t j
        cdef double kept, height
        Space.blame(self, row, rule, parts)
        self.embed(row)
        height = rule.product(self.features.at) / rule.norm
        for j in range(self.scale.width):
            if not isnan(row[j]):
                kept = self.point.at[j]
                self.point.at[j] = 0.0 if self.standardizes else self.scale.mean.at[j]
                self._map()
                parts[j] += 2 * max(rule.product(self.features.at) / rule.norm - height, 0)
                self.point.at[j] = kept
        return 0

    def record(self):
        return Space.record(self) | ({} if self.fourier is None else self.fourier.record())

    def restore(self, fields, list digests):
        Space.restore(self, fields, digests)
        if self.fourier is None:
            self.widen(digests)
        else:
            self.point.resize(len(digests))
            self.fourier.restore(fields, digests)
