"""A memory of the states that the readings have been in, in which a new state earns a slot.

SONARC's landmarks keep strange rows out for ever. This lets them in, so a repeat is no news.
"""

cimport cython
from libc.math cimport sqrt
from libc.string cimport memcpy

import numpy as np


cdef extern from "distances.h" nogil:
    enum: SLOTS
    Py_ssize_t nearest_slot(
        const float* slots, const float* state, const float* weights,
        Py_ssize_t n_features, Py_ssize_t n_filled, float* distance,
    )

cdef Py_ssize_t STRIDE = 3  # one row in this many is learned...
cdef Py_ssize_t WAITING = 7  # ...after this many more, so that a fault does not hide its own start
cdef Py_ssize_t FEWEST_SLOTS = 8
cdef double TURNOVER = 6000  # rows in which the slots are renewed, about
cdef double RADIUS_STEP = 0.02
cdef double HORIZON = 10_000  # rows over which the scale is measured
cdef double CLIP = 50  # standard deviations by which one state can move it
cdef double FURTHEST = 1e6


@cython.final
cdef class States:
    def __init__(self):
        self.radius, self.used_at = 0.05, np.zeros(SLOTS, np.longlong)
        self.state, self.weights = np.zeros((2, 0), np.float32)
        self.slots = np.zeros((0, SLOTS), np.float32)
        self.waiting = np.zeros((WAITING, 0), np.float32)
        self.moments = np.zeros((3, 0))

    cdef int widen(self, Py_ssize_t size) except -1:
        more, same = (0, size - self.size), (0, 0)
        self.state, self.weights = np.pad(self.state, more), np.pad(self.weights, more)
        self.slots = np.ascontiguousarray(np.pad(self.slots, (more, same)))
        self.waiting = np.ascontiguousarray(np.pad(self.waiting, (same, more)))
        self.moments = np.ascontiguousarray(np.pad(self.moments, (same, more)))
        self.size = size
        return 0

    cdef double look(self) noexcept:
        """How far the state is from the nearest that is remembered."""
        cdef float square
        if self.n_filled < FEWEST_SLOTS or not self.size:
            return 0.0
        cdef float* slots = &self.slots[0, 0]
        nearest_slot(slots, &self.state[0], &self.weights[0], self.size, self.n_filled, &square)
        return min(FURTHEST, sqrt(square / self.size))

    cdef void learn(self) noexcept:
        self.n_rows += 1
        if self.n_rows % STRIDE or not self.size:
            return
        cdef float* oldest = &self.waiting[self.n_rows // STRIDE % WAITING, 0]
        self._learn_scale()
        if self.n_rows > STRIDE * WAITING:
            self._remember(oldest)
        memcpy(oldest, &self.state[0], self.size * sizeof(float))

    cdef void _learn_scale(self) noexcept:
        cdef Py_ssize_t j
        cdef double share, apart, variance
        cdef bint is_due = self.n_rows < 256 or not self.n_rows % (8 * STRIDE)
        for j in range(self.size):
            self.moments[0, j] = min(self.moments[0, j] + 1, HORIZON / STRIDE)
            share, variance = 1 / self.moments[0, j], self.moments[2, j]
            apart = self.state[j] - self.moments[1, j]
            if apart * apart > CLIP * CLIP * variance > 0:
                apart = CLIP * sqrt(variance) * (1 if apart > 0 else -1)
            self.moments[1, j] += share * apart
            self.moments[2, j] = variance = (1 - share) * (variance + share * apart * apart)
            if is_due:
                self.weights[j] = <float>(1 / sqrt(variance)) if variance > 1e-60 else 0

    cdef void _remember(self, const float* state) noexcept:
        """A state beyond the radius takes the slot longest unused. The radius sets how often."""
        cdef Py_ssize_t j, slot = self.n_filled
        cdef float square
        if self.n_filled < SLOTS:
            self.n_filled += 1
        else:
            slot = nearest_slot(
                &self.slots[0, 0], state, &self.weights[0], self.size, SLOTS, &square
            )
            if square <= self.radius * self.radius * self.size:
                self.used_at[slot] = self.n_rows
                self.radius = max(1e-6, self.radius * (1 - RADIUS_STEP * STRIDE * SLOTS / TURNOVER))
                return
            self.radius *= 1 + RADIUS_STEP
            for j in range(SLOTS):
                if self.used_at[j] < self.used_at[slot]:
                    slot = j
        self.used_at[slot] = self.n_rows
        for j in range(self.size):
            self.slots[j, slot] = state[j]

    cdef dict record(self):
        return {
            "rows": self.n_rows,
            "filled": self.n_filled,
            "radius": self.radius,
            "slots": np.array(self.slots),
            "used_at": np.array(self.used_at, np.int64),
            "waiting": np.array(self.waiting),
            "moments": np.array(self.moments),
            "weights": np.array(self.weights),
        }

    cdef int restore(self, fields) except -1:
        """The size has been set."""
        self.n_rows, self.n_filled = fields.integer("rows"), fields.integer("filled", 0, SLOTS)
        self.radius = fields.number("radius", 0)
        self.moments = fields.array("moments", 3, self.size)
        self.slots = fields.array("slots", self.size, SLOTS, dtype=np.float32)
        self.used_at = fields.array("used_at", SLOTS, dtype=np.int64).astype(np.longlong)
        self.waiting = fields.array("waiting", WAITING, self.size, dtype=np.float32)
        self.weights = fields.array("weights", self.size, dtype=np.float32)
        return 0
