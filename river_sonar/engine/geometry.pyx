"""Squared Mahalanobis distances d² to the landmarks, over the readings that a row has."""

cimport cython
from libc.math cimport isnan, sqrt
from libc.string cimport memcpy, memset

from .cholesky cimport invert, whiten
from .landmarks cimport GROUP
from .loops cimport add_rows, add_scaled, add_shifted, add_squares, any_nan, dot, multiply

cdef double NOWHERE = 1e15

# Working room that all models share. Its users call no Python, so no other thread can come between.
cdef Floats room = Floats(2 * GROUP * GROUP)


@cython.final
cdef class Geometry:
    """Frozen between two refreshes. Distances are in kernel widths."""

    def __init__(self, Scale scale, Landmarks landmarks, settings):
        self.scale, self.used, self.size = scale, landmarks.used, settings.size
        self.width, self.span = scale.width, min(scale.width, GROUP)
        if room.size < self.span * (self.span + self.size):
            room.resize(self.span * (self.span + self.size))
        self._set_covariance(landmarks, settings)
        self._set_tables(landmarks)

    cdef int _set_covariance(self, Landmarks landmarks, object settings) except -1:
        cdef Scale scale = self.scale
        cdef Py_ssize_t j, k, start, span = self.span
        cdef double n_varying = 0.0, scatter = 0.0, ridge
        cdef double shrinkage = settings.tuning.shrinkage, doubt = settings.tuning.doubt
        cdef Floats weights = Floats(self.width)
        for j in range(self.width):
            weights.at[j] = 1 / sqrt(max(landmarks.scatter_counts.at[j], 1.0))
            if scale.is_active(j):
                n_varying += scale.deviation.at[j] > 0
                scatter += landmarks.scatter.at[j * span + j % GROUP] * weights.at[j]**2
        n_varying = max(n_varying, 1.0)
        # Only the scatter's shape is wanted: its size shrinks as landmarks crowd a small space.
        cdef double shape = (1 - shrinkage) * n_varying / max(scatter, 1e-3 * n_varying)
        cdef double kernel_width = (
            1 / settings.gamma if settings.gamma
            else settings.tuning.width * n_varying + settings.tuning.width_by_scatter * scatter
        )

        self.covariance = landmarks.scatter.copy()
        cdef double* cells = self.covariance.at
        for j in range(self.width):
            start = j - j % GROUP
            for k in range(min(span, self.width - start)):
                cells[j * span + k] *= weights.at[j] * weights.at[start + k] * shape * kernel_width
            ridge = shrinkage + n_varying / max(scale.count.at[j], 1.0)
            ridge += doubt / (1 + scale.effective_count.at[j])
            cells[j * span + j - start] += ridge * kernel_width
        return 0

    cdef int _set_tables(self, Landmarks landmarks) except -1:
        cdef Py_ssize_t j, slot, start, n, width = self.width, span = self.span, size = self.size
        cdef Py_ssize_t chosen[GROUP]
        cdef Floats z = Floats(width), pulls = Floats(size)
        self.precision = Floats(width * span)
        self.points = Floats(width * size)
        self.squares = Floats((width + GROUP - 1) // GROUP * size)
        self.floor = Floats(size, NOWHERE)
        for start in range(0, width, span):
            n = self._choose(start, z.at, True, chosen)
            j = start * span
            invert(self.covariance.at + j, span, chosen, n, self.precision.at + j, room.at)
        for slot in range(self.used):
            self.floor.at[slot] = 1.0
            self.scale.transform_active(landmarks.rows.at + slot * width, z.at)
            for j in range(width):
                self.points.at[j * size + slot] = z.at[j]

        cdef double* squares
        for j in range(width):
            start, squares = j - j % GROUP, self.squares.at + j // GROUP * size
            pulls.fill(0.0)
            add_rows(
                pulls.at, self.points.at + start * size, self.precision.at + j * span,
                min(span, width - start), size, size,
            )
            for slot in range(size):
                squares[slot] += pulls.at[slot] * self.points.at[j * size + slot]
        return 0

    cdef void remoteness(self, const double* row, const double* z, double* out) noexcept:
        """1 + d² from a row, whose z-scores are 0 where it has no reading, to each slot."""
        cdef Py_ssize_t start = 0
        memcpy(out, self.floor.at, self.size * sizeof(double))
        while start < self.width:
            self._add_group(start, row, z + start, out)
            start += GROUP

    cdef void _add_group(
        self, Py_ssize_t start, const double* row, const double* z, double* out
    ) noexcept:
        cdef Py_ssize_t i, slot, span = self.span, size = self.size
        cdef Py_ssize_t n = min(span, self.width - start)
        cdef double* pulled
        cdef Py_ssize_t chosen[GROUP]
        cdef double pull[GROUP]
        cdef const double* precision = self.precision.at + start * span
        cdef const double* points = self.points.at + start * size
        cdef Py_ssize_t k = any_nan(row + start, n) and self._choose(start, row, False, chosen)
        if 2 * k >= n:
            # With few readings, measure them by their own covariance.
            k = self._choose(start, row, True, chosen)
            memset(room.at, 0, k * size * sizeof(double))
            for i in range(k):
                add_shifted(room.at + i * size, points + chosen[i] * size, -z[chosen[i]], size)
            add_form(out, 1.0, self.covariance.at + start * span, span, chosen, k, size)
            return

        memset(pull, 0, n * sizeof(double))
        add_rows(pull, precision, z, n, n, span)
        add_shifted(out, self.squares.at + start // GROUP * size, dot(pull, z, n), size)
        multiply(pull, -2.0, n)
        add_rows(out, points, pull, n, size, size)
        if k:
            # With few missing, take away what they could explain: the Schur complement.
            for i in range(k):
                pulled = room.at + i * size
                for slot in range(size):
                    pulled[slot] = pull[chosen[i]] / 2
                add_rows(pulled, points, precision + chosen[i] * span, n, size, size)
            add_form(out, -1.0, precision, span, chosen, k, size)

    cdef Py_ssize_t _choose(
        self, Py_ssize_t start, const double* row, bint observed, Py_ssize_t* chosen
    ) noexcept:
        """List a group's active features that the row has, or else those that it lacks."""
        cdef Py_ssize_t j, n = 0
        for j in range(start, min(start + GROUP, self.width)):
            if (not isnan(row[j])) == observed and self.scale.is_active(j):
                chosen[n] = j - start
                n += 1
        return n

    cdef Py_ssize_t nearest(self, const double* remoteness) noexcept:
        cdef Py_ssize_t slot, best = 0
        cdef double least = remoteness[0]
        for slot in range(1, self.used):
            if remoteness[slot] < least:
                best, least = slot, remoteness[slot]
        return best

    cdef double size_of(self, Floats scatter) noexcept:
        """The summed d² of the residuals behind a scatter of the same width."""
        return dot(self.precision.at, scatter.at, self.precision.size)

    cdef int add_blame(self, const double* row, const double* z, double* blame) except -1:
        """Add each feature's part in log(1 + d²) to the nearest landmark, to first order.

        Half is its term of d², which singles out a feature that moved. Half is what d² would lose
        without the feature, which names both sides of a broken relation.
        """
        cdef Py_ssize_t i, j, k, n, start, slot, span = self.span
        cdef Py_ssize_t chosen[GROUP]
        cdef double offsets[GROUP]
        cdef double pull, term, total = 1.0
        cdef Floats distances = Floats(self.size), parts = Floats(self.width)
        cdef Floats marginal = None
        cdef const double* precision
        self.remoteness(row, z, distances.at)
        slot = self.nearest(distances.at)
        for start in range(0, self.width, span):
            precision = self.precision.at + start * span
            if self._choose(start, row, False, chosen):
                marginal = Floats(span * span)
                n, precision = self._choose(start, row, True, chosen), marginal.at
                invert(self.covariance.at + start * span, span, chosen, n, marginal.at, room.at)
            n = self._choose(start, row, True, chosen)
            for i in range(n):
                j = start + chosen[i]
                offsets[i] = z[j] - self.points.at[j * self.size + slot]
            for i in range(n):
                j, pull = chosen[i], 0.0
                for k in range(n):
                    pull += precision[j * span + chosen[k]] * offsets[k]
                term = offsets[i] * pull
                total += term
                parts.at[start + j] = (max(term, 0.0) + pull * pull / precision[j * span + j]) / 2
        add_scaled(blame, parts.at, 1 / total, self.width)
        return 0


cdef void add_form(
    double* out, double weight, const double* matrix, Py_ssize_t stride, const Py_ssize_t* chosen,
    Py_ssize_t n, Py_ssize_t size,
) noexcept:
    """Add weight·uᵀA⁻¹u for each column u of the n rows that are in `room`."""
    cdef Py_ssize_t i
    whiten(matrix, stride, chosen, n, room.at, size, room.at + n * size)
    for i in range(n):
        add_squares(out, room.at + i * size, weight, size)
