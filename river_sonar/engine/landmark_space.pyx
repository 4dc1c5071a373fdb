"""The default feature map: which landmarks a row is near, and how near.

With k = (1 + d²)^−8 for each landmark, z ∝ ‖k‖^(1/8)·(½·k/‖k‖, √¾). The last component is shared
by all rows, which gives normal ones the wide margin that the paper assumes.
"""

from libc.math cimport fabs, isnan, log, log1p, sqrt

import numpy as np

from .floats cimport Floats
from .geometry cimport Geometry
from .landmarks cimport Landmarks
from .loops cimport dot, inverse_eighth_power, multiply
from .rows cimport Rows
from .rule cimport Rule
from .space cimport FAMILIAR, Space

cdef double LOCAL = 0.5
cdef double SHARED_PER_NORM = sqrt(1 - LOCAL * LOCAL) / LOCAL
cdef double ON_A_LANDMARK = 1 - 1e-9  # a kernel value that only a repeat of a landmark reaches
cdef Py_ssize_t GATE_ROWS = 1024
# With more features than this, scores differ less between rows than between two young maps.
cdef Py_ssize_t WIDE = 128


cdef class LandmarkSpace(Space):
    cdef Landmarks landmarks
    cdef Geometry geometry
    cdef object distances  # from the centre, of the last GATE_ROWS rows sampled
    cdef double unit_length  # keeps ‖z‖ at most 1

    def __init__(self, settings):
        super().__init__(settings, settings.size)
        self.landmarks = Landmarks(settings.size - 1, settings.seed, settings.tuning)
        self.distances = np.zeros(0, np.float32)
        self.spread = LOCAL * LOCAL
        self.unit_length = LOCAL * (settings.size - 1) ** (-1.0 / 16)

    cdef int embed(self, const double* row) except -1:
        cdef Py_ssize_t size = self.features.size
        cdef double* kernel = self.features.at
        self.standardize(row)
        self.geometry.remoteness(row, self.z_scores.at, kernel)
        inverse_eighth_power(kernel, size)
        cdef double norm = sqrt(dot(kernel, kernel, size))
        if norm >= ON_A_LANDMARK and any_reaches(kernel, size, ON_A_LANDMARK):
            self.standing = FAMILIAR
        kernel[size - 1] = norm * SHARED_PER_NORM
        multiply(kernel, self.unit_length * sqrt(sqrt(sqrt(norm))) / norm if norm else 0.0, size)
        return 0

    cdef double strangeness(self, double height) noexcept:
        return -log(fabs(height) + 1e-30)

    cdef int blame(self, const double* row, Rule rule, double* parts) except -1:
        Space.blame(self, row, rule, parts)
        return self.geometry.add_blame(row, self.z_scores.at, parts)

    cdef list refresh(self, Rows rows, double stride):
        cdef Py_ssize_t j
        cdef Rows ordinary = Rows(rows.capacity, rows.width)
        cdef Floats squares = Floats(rows.count)
        cdef Geometry before = self.geometry
        nearest = self._gate(rows, ordinary, squares) if self.is_ready else None
        unplaced = [
            j for j in range(rows.width) if j >= self.scale.width or not self.scale.count.at[j]
        ]
        Space.refresh(self, rows, stride)
        if unplaced:
            self.landmarks.widen(self.scale, unplaced)
        reused = []
        if nearest is None:
            self.landmarks.adopt(self._filled(rows))
        elif nearest:
            self.landmarks.learn(ordinary, nearest, self.scale, stride)
            reused = self.landmarks.adopt(ordinary)
        self.geometry = Geometry(self.scale, self.landmarks, self.settings)
        self.lift = self._lift(before, squares) if nearest and before.width == rows.width else 0.0
        return reused

    cdef double _lift(self, Geometry before, Floats squares) except? -1:
        """How much stranger a typical row has become, given some rows' d² as it was before."""
        cdef double old_size = before.size_of(self.landmarks.scatter), typical
        if before.width <= WIDE or not old_size > 0:
            return 0.0
        typical = np.median(squares.to_array())
        cdef double stretch = self.geometry.size_of(self.landmarks.scatter) / old_size
        return log((1 + stretch * typical) / (1 + typical))

    cdef int restart(self, Rows rows) except -1:
        Space.restart(self, rows)
        self.landmarks.restart(self._filled(rows))
        self.distances = self.distances[:0]
        self.geometry = Geometry(self.scale, self.landmarks, self.settings)
        return 0

    cdef int forget(self, Py_ssize_t column) except -1:
        Space.forget(self, column)
        self.geometry = Geometry(self.scale, self.landmarks, self.settings)
        return 0

    cdef list _gate(self, Rows rows, Rows ordinary, Floats squares):
        """Copy the rows that may shape the landmarks, and return the nearest one to each.

        With no labels, the outlying rows may be faults. `squares` gets each row's least d².
        """
        cdef Py_ssize_t i, j, n, slot
        cdef Floats distances = Floats(rows.count)
        cdef double* z = self.z_scores.at
        cdef double total
        nearest = []
        for i in range(rows.count):
            self.scale.transform_active(rows.row(i), z)
            self.geometry.remoteness(rows.row(i), z, self.features.at)
            slot = self.geometry.nearest(self.features.at)
            nearest.append(slot)
            squares.at[i] = self.features.at[slot] - 1
            total = 0.0
            for j in range(self.scale.width):
                total += fabs(z[j])
            distances.at[i] = log1p(total / (self.scale.n_active or 1))

        joined = np.concatenate([self.distances, distances.to_array()], dtype=np.float32)
        self.distances = joined[max(0, len(joined) - GATE_ROWS) :].copy()
        ordered, n = np.sort(self.distances), len(self.distances)
        cdef double low = ordered[n // 4], high = ordered[n * 3 // 4]
        cdef double fence = high + self.settings.tuning.gate_fence * (high - low) + 1e-6
        kept = []
        for i in range(rows.count):
            if distances.at[i] <= fence:
                ordinary.append(rows.row(i))
                kept.append(nearest[i])
        return kept

    cdef Rows _filled(self, Rows rows):
        """A copy, with the mean for each missing reading."""
        cdef Py_ssize_t i, j
        cdef Rows filled = rows.last(rows.count)
        for i in range(filled.count):
            for j in range(self.scale.width):
                if isnan(filled.row(i)[j]):
                    filled.row(i)[j] = self.scale.mean.at[j]
        return filled

    def record(self):
        landmarks = {"landmarks": self.landmarks.record(), "distances": self.distances.copy()}
        return Space.record(self) | landmarks

    def restore(self, fields, list digests):
        Space.restore(self, fields, digests)
        self.landmarks.restore(fields.part("landmarks"), self.scale.width)
        self.distances = fields.array("distances", range(GATE_ROWS + 1), dtype=np.float32)
        if self.is_ready:
            self.geometry = Geometry(self.scale, self.landmarks, self.settings)


cdef bint any_reaches(const double* values, Py_ssize_t n, double level) noexcept:
    cdef Py_ssize_t i
    for i in range(n):
        if values[i] >= level:
            return True
    return False
