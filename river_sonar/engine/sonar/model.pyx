"""The one learning step: a feature map, an update rule and, for SONARC, a change test."""

cimport cython
from libc.math cimport (
    INFINITY, M_PI, NAN, asinh, exp, fabs, fmod, frexp, hypot, isfinite, isnan, ldexp, log, log1p,
    pow, sqrt, tanh,
)
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcmp, memcpy, memset

from ..borrowed cimport item_of, length_of
from ..loops cimport (
    add_rows, add_scaled, add_shifted, add_squares, any_nan, compress, dot, inverse_eighth_power,
    multiply, waves,
)

import hashlib
import weakref

import numpy as np

include "algorithm1.pxi"
include "schedules.pxi"
include "algorithm2.pxi"
include "change.pxi"
include "scale.pxi"
include "space.pxi"
include "cholesky.pxi"
include "landmarks.pxi"

# The map is refreshed after a quarter as many rows as it has seen, and at most this many.
cpdef enum:
    LONGEST_BLOCK = 2048

cdef long long SAMPLE_ROWS = 224  # a refresh learns from about this many of a block's rows
cdef long long RESTART_AGE = 64
# Row i of a block is sampled if DRAWS[i] is low enough. Irregular, so that no cycle is aliased.
cdef bytes DRAW_BYTES = hashlib.shake_128(b"sample").digest(LONGEST_BLOCK)
cdef const unsigned char* DRAWS = DRAW_BYTES

SCORE_SCALE = 3.0
cdef double FAR_BONUS = 24.0
# Only a row that is far outside all that was seen scores above this.
CERTAIN = tanh(FAR_BONUS / SCORE_SCALE)


@cython.final
cdef class Model:
    """Rows have a cell for each column that `widen` has added, with NaN for not observed."""

    def __init__(self, settings):
        self.settings, self.height_weight = settings, settings.tuning.height_weight
        self.digests, self.looked = [], Floats()
        self.recent, self.sample = Rows(RECENT_ROWS), Rows(LONGEST_BLOCK)
        self.restarted_at = -1
        self._begin()

    cdef double look(self, const double* row) except -1 nogil:
        """The row's score. Nothing that was learned changes."""
        cdef double strangeness
        if self.is_looking and not memcmp(row, self.looked.at, self.width * sizeof(double)):
            return self.score
        self.score = self.strangeness = 0.0
        if self.space.is_ready:
            self.space.embed(row)
            self.product = self.rule.product(self.space.features.at)
            if self.rule.norm and self.n_learned and self.space.familiarity != FAMILIAR:
                strangeness = self.space.strangeness(self.product / self.rule.norm)
                strangeness *= self.height_weight
                strangeness += (
                    self.space.centre_term + FAR_BONUS * (self.space.familiarity == FAR_OUTSIDE)
                )
                if strangeness > 0:  # tanh(strangeness/SCORE_SCALE), in a third of the time
                    self.score = 2 / (1 + exp(strangeness * (-2 / SCORE_SCALE))) - 1
                    self.strangeness = strangeness
        memcpy(self.looked.at, row, self.width * sizeof(double))
        self.is_looking = True
        return self.score

    cdef bint learn(self, const double* row) except -1 nogil:
        """Returns whether the change test restarted the model."""
        return self.take(row) and self.settle()

    cdef bint take(self, const double* row) except -1 nogil:
        """The part of learning that needs no Python. Returns whether `settle` must follow."""
        self.look(row)
        self.is_looking, self.lift, self.alarmed_period = False, 0.0, 0
        if self.space.is_ready:
            self.rule.step(self.space.features.at, self.product)
            if self.test is not None and self.width:
                self.test.learn(self.space.features.at)
                self.alarmed_period = self.test.test(self.rule)
        self.recent.append(row)
        if DRAWS[self.block_rows % LONGEST_BLOCK] < self.draw_limit:
            self.sample.append(row)
        self.n_learned, self.age = self.n_learned + 1, self.age + 1
        self.block_rows, self.rows_left = self.block_rows + 1, self.rows_left - 1
        return self.alarmed_period > 0 or self.rows_left <= 0

    cdef bint settle(self) except -1 with gil:
        """Restart, or else refresh the map. Returns whether it was a restart."""
        if self.alarmed_period:
            self._restart(self.alarmed_period)
        else:
            self._refresh()
        return self.alarmed_period > 0

    cdef int blame(self, const double* row, double* parts) except -1 nogil:
        """Write each column's part in the row's score. All zero while there is nothing to go on."""
        memset(parts, 0, self.width * sizeof(double))
        if self.space.scale.width and self.rule.norm:
            self.is_looking = False
            self.space.blame(row, self.rule, parts)
        return 0

    cpdef int widen(self, list digests) except -1:
        """Add a column for each new feature, and bring the next refreshes forward for them."""
        self.is_looking = False
        self.digests += digests
        self.width = len(self.digests)
        self.looked.resize(self.width)
        self.recent.widen(self.width)
        self.sample.widen(self.width)
        self.space.widen(digests)
        self.rule.widen(self.space.features.size)
        if self.test is not None:
            self.test.widen(self.space.features.size)
        self.age = min(self.age, RESTART_AGE)
        self.rows_left = min(self.rows_left, self._block_length())
        self.draw_limit = 256
        return 0

    cpdef int restart_warm(self, Py_ssize_t n_recent) except -1:
        """Start again from the newest rows, as if the stream had begun with them."""
        cdef Rows rows = self.recent.last(n_recent)
        if not (self.space.scale.width and rows.count):
            return 0
        self.is_looking = False
        self.space.restart(rows)
        self.space.refresh(rows, 1.0)
        self.rule.start()
        self._advance(rows)
        return self._schedule_from_now(RESTART_AGE)

    cdef int forget(self, Py_ssize_t column) except -1 with gil:
        """Learn a column's scale and its place among the landmarks again, as if it were new."""
        cdef Py_ssize_t i
        cdef Rows rows
        self.is_looking = False
        for rows in (self.recent, self.sample):
            for i in range(rows.count):
                rows.row(i)[column] = NAN
        return self.space.forget(column) if column < self.space.scale.width else 0

    cpdef int reset_step(self) except -1:
        """The paper's restart: the step size begins again, and so do the bases."""
        cdef Floats iterate = Floats()
        self.is_looking = False
        self.rule.write_iterate(iterate)
        self.rule.reset_step(iterate)
        return 0 if self.test is None else self.test.start(self.space.features.size)

    cdef int _begin(self) except -1:
        is_landmarks = self.settings.kernel == "landmarks"
        self.space = (LandmarkSpace if is_landmarks else KernelSpace)(self.settings)
        if self.digests:
            self.space.widen(self.digests)
        self.rule = make_rule(self.settings, self.space.features.size)
        if self.test is None:
            self.test = make_test(self.settings, self.space.spread)
        return self._schedule_from_now(0)

    cdef int _advance(self, Rows rows) except -1:
        cdef Py_ssize_t i
        for i in range(rows.count):
            self.space.embed(rows.row(i))
            self.rule.step(self.space.features.at, self.rule.product(self.space.features.at))
        return 0

    cdef int _restart(self, long long period) except -1:
        self.n_restarts += 1
        self.restarted_at = self.n_learned
        if self.settings.restart == "step":
            return self.reset_step()
        if self.settings.restart == "warm" and self.space.scale.width:
            return self.restart_warm(min(max(period, 2 * MIN_READINGS), RECENT_ROWS))
        return self._begin()

    cdef int _refresh(self) except -1:
        cdef Py_ssize_t component
        cdef bint was_ready = self.space.is_ready
        cdef double n_rows = self.block_rows
        if self.sample.count:
            for component in self.space.refresh(self.sample, n_rows / self.sample.count):
                self.rule.forget(component)
                if self.test is not None:
                    self.test.forget(component)
            self.lift = self.height_weight * self.space.lift / SCORE_SCALE
            if not was_ready:
                self._advance(self.sample)
        return self._start_block()

    cdef int _schedule_from_now(self, long long age) except -1:
        self.age = age
        if self.test is not None:
            self.test.start(self.space.features.size)
        return self._start_block()

    cdef int _start_block(self) except -1:
        cdef long long length = self._block_length()
        self.block_rows, self.rows_left = 0, length
        self.draw_limit = min(256, 256 * SAMPLE_ROWS // length)
        return self.sample.clear()

    cdef long long _block_length(self) noexcept:
        # Powers of two line up with the change test. Wide rows make a refresh dear.
        cdef long long length = MIN_READINGS, wanted = self.age // 4
        if self.space.scale.width:
            wanted = max(wanted, self.width // 16)
        while 2 * length <= min(wanted, LONGEST_BLOCK):
            length *= 2
        return length

    def restored(self, fields):
        if self.space.scale.width > self.width:
            fields.part("map").part("scale").refuse("mean", f"for at most {self.width} features")
