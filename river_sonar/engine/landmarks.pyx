"""A fixed number of typical rows, kept by streaming k-means, and the spread of rows around them."""

cimport cython
from libc.math cimport isnan
from libc.string cimport memcpy

import numpy as np

from .loops cimport add_scaled, multiply


@cython.final
cdef class Landmarks:
    def __init__(self, Py_ssize_t slots, seed, tuning):
        self.slots, self.seed, self.tuning = slots, seed, tuning
        self.rows, self.counts = Floats(), Floats()
        self.scatter, self.scatter_counts = Floats(), Floats()

    cdef int widen(self, Scale scale, list unplaced) except -1:
        """Put every landmark at the centre of the features that it knows nothing of."""
        cdef Py_ssize_t width = scale.width
        old = self.record()
        rows, scatter = np.zeros((self.used, width)), np.zeros((width, min(width, GROUP)))
        rows[:, : self.width] = old["rows"]
        rows[:, unplaced] = scale.mean.to_array()[unplaced]
        scatter[: self.width, : min(self.width, GROUP)] = old["scatter"]
        self.rows.assign(rows)
        self.scatter.assign(scatter)
        self.scatter_counts.resize(width)
        self.width = width
        return 0

    cdef int learn(self, Rows rows, list nearest, Scale scale, double stride) except -1:
        """Learn rows, each with its nearest landmark, which also fills in its missing readings."""
        self._learn_scatter(rows, nearest, scale, stride)
        return self._attract(rows, nearest, stride)

    cdef int _learn_scatter(self, Rows rows, list nearest, Scale scale, double stride) except -1:
        cdef Py_ssize_t i, j, slot, start, width = self.width, span = min(width, GROUP)
        cdef double clip = self.tuning.residual_clip, horizon = self.tuning.horizon, most = 0.0
        cdef Floats placed = Floats(self.used * width), residuals = Floats(width)
        cdef double* residual = residuals.at
        cdef double* row
        for slot in range(self.used):
            scale.transform(self.rows.at + slot * width, placed.at + slot * width)
        for j in range(width):
            most = max(most, self.scatter_counts.at[j])
        cdef double fade = horizon / max(horizon, stride * most)
        multiply(self.scatter.at, fade, self.scatter.size)
        multiply(self.scatter_counts.at, fade, width)

        for i in range(rows.count):
            row, slot = rows.row(i), nearest[i]
            for j in range(width):
                if isnan(row[j]):
                    row[j] = self.rows.at[slot * width + j]
                else:
                    self.scatter_counts.at[j] += 1
            scale.transform(row, residual)
            for j in range(width):
                residual[j] = max(-clip, min(clip, residual[j] - placed.at[slot * width + j]))
            for j in range(width):
                start = j - j % GROUP
                add_scaled(
                    self.scatter.at + j * span, residual + start, residual[j],
                    min(span, width - start),
                )
        return 0

    cdef int _attract(self, Rows rows, list nearest, double stride) except -1:
        cdef Py_ssize_t i, j, slot, width = self.width
        cdef double horizon = self.tuning.horizon, total = 0.0
        cdef Floats pulls = Floats(self.used * width), arrivals = Floats(self.used)
        for i in range(rows.count):
            slot = nearest[i]
            arrivals.at[slot] += 1
            for j in range(width):
                pulls.at[slot * width + j] += rows.row(i)[j] - self.rows.at[slot * width + j]
        for slot in range(self.used):
            total += self.counts.at[slot]
        cdef double fade = horizon / max(horizon, stride * total)
        for slot in range(self.used):
            self.counts.at[slot] = self.counts.at[slot] * fade + arrivals.at[slot]
            for j in range(slot * width, (slot + 1) * width):
                self.rows.at[j] += pulls.at[j] / max(self.counts.at[slot], 1.0)
        return 0

    cdef list adopt(self, Rows rows):
        """Fill the free slots, or give the least used ones to random rows. Returns slots reused."""
        cdef Py_ssize_t i, slot, before = self.used
        if before < self.slots:
            self.used = min(self.slots, before + rows.count)
            self.rows.resize(self.used * self.width)
            self.counts.resize(self.used)
            for i in range(self.used - before):
                self._place(before + i, rows.row(i))
            return []
        by_use = self.counts.to_array().argsort(kind="stable")
        reused = by_use[: min(self.tuning.turnover, rows.count)].tolist()
        for slot in reused:
            self._place(slot, rows.row(self._draw() % rows.count))
        return reused

    cdef int restart(self, Rows rows) except -1:
        """Give half the slots to these rows. The rest remember the old normal until they fade."""
        learned, n_rows = self.record(), rows.count
        counts, n_new = learned["counts"], min(n_rows, (self.slots + 1) // 2)
        old = np.argsort(-counts, kind="stable")[: self.slots - n_new]
        picked = rows.record()[np.linspace(0, n_rows - 1, n_new).astype(int), : self.width]
        old_counts = counts[old] * (self.tuning.old_share * n_rows / counts.sum())
        self.rows.assign(np.concatenate([learned["rows"][old], picked]))
        self.counts.assign(np.concatenate([old_counts, np.full(n_new, <double>n_rows / n_new)]))
        self.used = self.counts.size
        return 0

    cdef void _place(self, Py_ssize_t slot, const double* row) noexcept:
        memcpy(self.rows.at + slot * self.width, row, self.width * sizeof(double))
        self.counts.at[slot] = 1.0

    cdef unsigned long long _draw(self) noexcept:
        # A counter through a multiplicative hash: no generator to store, and the same everywhere.
        self.n_draws += 1
        cdef unsigned long long mixed = self.seed * 0x9E3779B97F4A7C15ULL
        mixed += self.n_draws * 0xBF58476D1CE4E5B9ULL
        return ((mixed ^ mixed >> 31) * 0x94D049BB133111EBULL) >> 32

    def record(self):
        return {
            "rows": self.rows.to_array().reshape(self.used, self.width),
            "counts": self.counts.to_array(),
            "scatter": self.scatter.to_array().reshape(self.width, min(self.width, GROUP)),
            "scatter_counts": self.scatter_counts.to_array(),
            "draws": self.n_draws,
        }

    def restore(self, fields, Py_ssize_t width):
        rows = fields.array("rows", range(1, self.slots + 1) if width else 0, width)
        self.used, self.width = len(rows), width
        self.rows.assign(rows)
        self.counts.assign(fields.array("counts", self.used))
        self.scatter.assign(fields.array("scatter", width, min(width, GROUP)))
        self.scatter_counts.assign(fields.array("scatter_counts", width))
        self.n_draws = fields.integer("draws")
