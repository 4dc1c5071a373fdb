"""The paper's Algorithm 1, SONAR, with the step η = 1/t of its theorems.

    Z = 1 if w·z ≤ ρ, else 0        w ← w − η·(w − Z·z)        ρ ← ρ − η·(ρ − λ + Z)

After t rows, w = S/t and ρ = λ − K/t, where S sums the K rows that had Z = 1. We keep those sums,
so that a quiet row changes only t.
"""


cdef class Rule:
    """What all update rules share: a hyperplane (w, ρ) that moves with each feature vector z."""

    def __init__(self, settings, Py_ssize_t size):
        self.nu = settings.nu
        self.vector = Floats(size)
        self.start()

    cdef double product(self, const double* z) noexcept nogil:
        return dot(self.vector.at, z, self.vector.size)

    cdef void step(self, const double* z, double product) noexcept nogil:
        """Learn z, given `product(z)`."""

    cdef double unit(self) noexcept nogil:
        """What `vector` is divided by to give w."""
        return 1.0

    cdef double rho(self) noexcept nogil:
        return 0.0

    def weights(self):
        return self.vector.to_array() / self.unit()

    def offset_and_margin(self):
        """ρ, and ρ/‖w‖ or 0 while w is 0."""
        return self.rho(), self.rho() * self.unit() / self.norm if self.norm else 0.0

    cdef int start(self) except -1 nogil:
        """Go back to before the first step."""
        self.vector.fill(0.0)
        self.norm, self.count = 0.0, 0
        return 0

    cdef int reset_step(self, Floats iterate) except -1 nogil:
        """Go on from this (ρ, w) with the step of a first row. With η = 1 none of it is left."""
        return self.start()

    cdef int widen(self, Py_ssize_t size) except -1:
        self.vector.resize(size)
        self.measure()
        return 0

    cdef void forget(self, Py_ssize_t component) noexcept:
        """Drop what was learned about a component whose meaning has changed."""
        self.vector.at[component] = 0.0
        self.measure()

    cdef void measure(self) noexcept nogil:
        self.norm = sqrt(dot(self.vector.at, self.vector.at, self.vector.size))

    cdef int write_iterate(self, Floats iterate) except -1 nogil:
        """(ρ, w) as one vector."""
        cdef Py_ssize_t i
        cdef double unit = self.unit()
        iterate.resize(1 + self.vector.size)
        iterate.at[0] = self.rho()
        for i in range(self.vector.size):
            iterate.at[1 + i] = self.vector.at[i] / unit
        return 0

    def restored(self, fields):
        self.measure()


cdef class Algorithm1(Rule):
    """`vector` is S, `violations` is K, `count` is t and `nu` is λ."""

    cdef void step(self, const double* z, double product) noexcept nogil:
        if product <= self.nu * self.count - self.violations:
            add_scaled(self.vector.at, z, 1.0, self.vector.size)
            self.violations += 1
            self.measure()
        self.count += 1

    cdef double unit(self) noexcept nogil:
        return self.count or 1

    cdef double rho(self) noexcept nogil:
        return self.nu - self.violations / self.count if self.count else 0.0

    cdef int start(self) except -1 nogil:
        self.violations = 0.0
        return Rule.start(self)
