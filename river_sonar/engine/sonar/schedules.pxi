"""The update under other steps than 1/t, and the baseline's update."""

cdef double TINY = 1e-8  # keeps AdaGrad from dividing by zero
# AdaGrad's sums after a reset: about what the first steps of a new start leave. From 0, the next
# step would move every coordinate by more than 1, and so wipe out the (w, ρ) that a reset keeps.
cdef double RESET_SQUARES = 2.0


def make_rule(settings, Py_ssize_t size):
    if not settings.tuning.learns_weights:
        return Uniform(settings, size)
    if settings.schedule == "adagrad":
        return Adagrad(settings, size)
    if settings.schedule == "bottou":
        return Bottou(settings, size)
    if settings.svm:
        return Gradient(settings, size)
    return (Forgetting if settings.schedule == "forgetting" else Algorithm1)(settings, size)


cdef class Forgetting(Algorithm1):
    """Algorithm 1 with a floor on the step. Halving the sums leaves w and ρ, and doubles η."""

    cdef long long horizon

    def __init__(self, settings, Py_ssize_t size):
        self.horizon = settings.tuning.step_horizon
        super().__init__(settings, size)

    cdef void step(self, const double* z, double product) noexcept nogil:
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

    cdef public double offset  # ρ
    cdef double decay, offset_decay  # the coefficients of w and ρ in their gradients
    cdef double horizon

    def __init__(self, settings, Py_ssize_t size):
        self.decay, self.offset_decay = (settings.nu, 0.0) if settings.svm else (1.0, 1.0)
        forgets = settings.schedule == "forgetting"
        self.horizon = settings.tuning.step_horizon if forgets else float("inf")
        super().__init__(settings, size)

    cdef void step(self, const double* z, double product) noexcept nogil:
        self.count += 1
        self.descend(z, product <= self.offset, 1 / min(<double>self.count, self.horizon))

    cdef void descend(self, const double* z, double violated, double eta) noexcept nogil:
        cdef Py_ssize_t i
        cdef double* w = self.vector.at
        for i in range(self.vector.size):
            w[i] -= eta * (self.decay * w[i] - violated * z[i])
        self.offset -= eta * (self.offset_decay * self.offset - self.nu + violated)
        self.measure()

    cdef double rho(self) noexcept nogil:
        return self.offset

    cdef int start(self) except -1 nogil:
        self.offset = 0.0
        return Rule.start(self)


cdef class Bottou(Gradient):
    """The step of the paper's experiments, η = 1/(α·(t₀ + t − 1)), from a random w and ρ = 1."""

    cdef object seed
    cdef Floats first  # a random unit vector
    cdef double alpha, delay

    def __init__(self, settings, Py_ssize_t size):
        self.seed = settings.seed
        self.first = Floats()
        self.alpha = settings.nu / 2 if settings.svm else 0.5
        self.delay = self.alpha**-0.75
        super().__init__(settings, size)

    cdef void step(self, const double* z, double product) noexcept nogil:
        self.descend(z, product < self.offset, self.next_step())

    cdef double next_step(self) noexcept nogil:
        self.count += 1
        return 1 / (self.alpha * (self.delay + (self.count - 1)))

    cdef int start(self) except -1 nogil:
        if self.first.size != self.vector.size:
            self._draw_first()
        memcpy(self.vector.at, self.first.at, self.vector.size * sizeof(double))
        self.offset, self.count = 1.0, 0
        self.measure()
        return 0

    cdef int _draw_first(self) except -1 with gil:
        draw = np.random.default_rng(self.seed).standard_normal(self.vector.size)
        return self.first.assign(draw / np.linalg.norm(draw))

    cdef int reset_step(self, Floats iterate) except -1 nogil:
        memcpy(self.vector.at, iterate.at + 1, self.vector.size * sizeof(double))
        self.offset, self.count = iterate.at[0], 0
        self.measure()
        return 0

    cdef int widen(self, Py_ssize_t size) except -1:
        cdef bint needs_new_start = size != self.vector.size and not self.count
        Rule.widen(self, size)
        return self.start() if needs_new_start else 0


cdef class Adagrad(Bottou):
    """Bottou's step, divided for each coordinate by the root of its summed squared gradients."""

    cdef readonly Floats squares
    cdef public double offset_squares

    def __init__(self, settings, Py_ssize_t size):
        self.squares = Floats(size)
        super().__init__(settings, size)

    cdef void step(self, const double* z, double product) noexcept nogil:
        cdef Py_ssize_t i
        cdef double* w = self.vector.at
        cdef double* squares = self.squares.at
        cdef double slope, violated = product < self.offset, eta = self.next_step()
        for i in range(self.vector.size):
            slope = self.decay * w[i] - violated * z[i]
            squares[i] += slope * slope
            w[i] -= eta * slope / (sqrt(squares[i]) + TINY)
        slope = self.offset_decay * self.offset - self.nu + violated
        self.offset_squares += slope * slope
        self.offset -= eta * slope / (sqrt(self.offset_squares) + TINY)
        self.measure()

    cdef int start(self) except -1 nogil:
        self.squares.fill(0.0)
        self.offset_squares = 0.0
        return Bottou.start(self)

    cdef int reset_step(self, Floats iterate) except -1 nogil:
        self.squares.fill(RESET_SQUARES)
        self.offset_squares = RESET_SQUARES
        return Bottou.reset_step(self, iterate)

    cdef int widen(self, Py_ssize_t size) except -1:
        self.squares.resize(size)
        return Bottou.widen(self, size)


cdef class Uniform(Rule):
    """Equal weights that are never learned, to measure what the update adds."""

    cdef int start(self) except -1 nogil:
        self.vector.fill(1.0)
        self.measure()
        return 0

    cdef void forget(self, Py_ssize_t component) noexcept:
        pass
