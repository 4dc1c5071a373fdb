"""The paper's Algorithm 1, SONAR, with the step η = 1/t of its theorems.

    Z = 1 if w·z ≤ ρ, else 0        w ← w − η·(w − Z·z)        ρ ← ρ − η·(ρ − λ + Z)

After t rows, w = S/t and ρ = λ − K/t, where S sums the K rows that had Z = 1. We keep those sums,
so that a quiet row changes only t.
"""

from .loops cimport add_scaled


cdef class Algorithm1(Rule):
    """`vector` is S, `violations` is K, `count` is t and `nu` is λ."""

    cdef void step(self, const double* z, double product) noexcept:
        if product <= self.nu * self.count - self.violations:
            add_scaled(self.vector.at, z, 1.0, self.vector.size)
            self.violations += 1
            self.measure()
        self.count += 1

    cpdef double unit(self) noexcept:
        return self.count or 1

    cpdef double rho(self) noexcept:
        return self.nu - self.violations / self.count if self.count else 0.0

    cdef int start(self) except -1:
        self.violations = 0.0
        return Rule.start(self)

    def record(self):
        return Rule.record(self) | {"violations": self.violations}

    def restore(self, fields):
        Rule.restore(self, fields)
        self.violations = fields.number("violations", 0, self.count)
