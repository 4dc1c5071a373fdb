"""The update under other steps than 1/t, and the baseline's update."""

from libc.math cimport sqrt

import numpy as np

from .algorithm1 cimport Algorithm1
from .floats cimport Floats
from .loops cimport multiply
from .rule cimport Rule

cdef double TINY = 1e-8  # keeps AdaGrad from dividing by zero


def make_rule(settings, Py_ssize_t size):
    if not settings.tuning.learns_weights:
        return Uniform(settings, size)
    if settings.schedule == "adagrad":
        return Adagrad(settings, size)
    if settings.svm:
        return Gradient(settings, size)
    return (Forgetting if settings.schedule == "forgetting" else Algorithm1)(settings, size)


cdef class Forgetting(Algorithm1):
    """Algorithm 1 with a floor on the step. Halving the sums leaves w and ρ, and doubles η."""

    cdef long long horizon

    def __init__(self, settings, Py_ssize_t size):
        self.horizon = settings.tuning.step_horizon
        super().__init__(settings, size)

    cdef void step(self, const double* z, double product) noexcept:
        Algorithm1.step(self, z, product)
        if self.count >= 2 * self.horizon:
            multiply(self.vector.at, 0.5, self.vector.size)
            self.violations /= 2
            self.count //= 2
            self.measure()


cdef class Gradient(Rule):
    """Plain SGD from zero, on the one-class SVM's objective or on SONAR's.

    The gradients are (λw − Z·z, Z − λ) for the SVM, and (w − Z·z, ρ + Z − λ) for SONAR.
    """

    cdef double offset  # ρ
    cdef double decay, offset_decay  # the coefficients of w and ρ in their gradients
    cdef double horizon

    def __init__(self, settings, Py_ssize_t size):
        self.decay, self.offset_decay = (settings.nu, 0.0) if settings.svm else (1.0, 1.0)
        forgets = settings.schedule == "forgetting"
        self.horizon = settings.tuning.step_horizon if forgets else float("inf")
        super().__init__(settings, size)

    cdef void step(self, const double* z, double product) noexcept:
        cdef Py_ssize_t i
        cdef double* w = self.vector.at
        cdef double violated = product <= self.offset
        self.count += 1
        cdef double eta = 1 / min(<double>self.count, self.horizon)
        for i in range(self.vector.size):
            w[i] -= eta * (self.decay * w[i] - violated * z[i])
        self.offset -= eta * (self.offset_decay * self.offset - self.nu + violated)
        self.measure()

    cpdef double rho(self) noexcept:
        return self.offset

    cdef int start(self) except -1:
        self.offset = 0.0
        return Rule.start(self)

    def record(self):
        return Rule.record(self) | {"offset": self.offset}

    def restore(self, fields):
        Rule.restore(self, fields)
        self.offset = fields.number("offset")


cdef class Adagrad(Gradient):
    """The recipe of the paper's experiments: Bottou's step, scaled for each coordinate."""

    cdef object seed
    cdef Floats first  # a random unit vector
    cdef Floats squares
    cdef double offset_squares
    cdef double alpha, delay

    def __init__(self, settings, Py_ssize_t size):
        self.seed = settings.seed
        self.first = Floats()
        self.alpha = settings.nu / 2 if settings.svm else 0.5
        self.delay = self.alpha**-0.75
        super().__init__(settings, size)

    cdef void step(self, const double* z, double product) noexcept:
        cdef Py_ssize_t i
        cdef double* w = self.vector.at
        cdef double* squares = self.squares.at
        cdef double slope, violated = product < self.offset
        cdef double eta = 1 / (self.alpha * (self.delay + self.count))
        self.count += 1
        for i in range(self.vector.size):
            slope = self.decay * w[i] - violated * z[i]
            squares[i] += slope * slope
            w[i] -= eta * slope / (sqrt(squares[i]) + TINY)
        slope = self.offset_decay * self.offset - self.nu + violated
        self.offset_squares += slope * slope
        self.offset -= eta * slope / (sqrt(self.offset_squares) + TINY)
        self.measure()

    cdef int start(self) except -1:
        if self.first.size != self.vector.size:
            draw = np.random.default_rng(self.seed).standard_normal(self.vector.size)
            self.first.assign(draw / np.linalg.norm(draw))
        self.vector, self.squares = self.first.copy(), Floats(self.first.size)
        self.count, self.offset, self.offset_squares = 0, 1.0, 0.0
        self.measure()
        return 0

    cdef int widen(self, Py_ssize_t size) except -1:
        Rule.widen(self, size)
        return self.squares.resize(size) if self.count else self.start()

    def record(self):
        squares = {"squares": self.squares.to_array(), "offset_squares": self.offset_squares}
        return Gradient.record(self) | squares

    def restore(self, fields):
        Gradient.restore(self, fields)
        self.squares.assign(fields.array("squares", self.vector.size))
        self.offset_squares = fields.number("offset_squares", 0)


cdef class Uniform(Rule):
    """Equal weights that are never learned, to measure what the update adds."""

    cdef int start(self) except -1:
        self.vector.fill(1.0)
        self.measure()
        return 0

    cdef void forget(self, Py_ssize_t component) noexcept:
        pass
