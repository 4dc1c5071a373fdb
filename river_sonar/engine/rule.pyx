"""What all update rules share: a hyperplane (w, ρ) that moves with each feature vector z."""

from libc.math cimport sqrt

from .loops cimport dot


cdef class Rule:
    def __init__(self, settings, Py_ssize_t size):
        self.nu = settings.nu
        self.vector = Floats(size)
        self.start()

    cdef double product(self, const double* z) noexcept:
        return dot(self.vector.at, z, self.vector.size)

    cdef void step(self, const double* z, double product) noexcept:
        """Learn z, given `product(z)`."""

    cpdef double unit(self) noexcept:
        """What `vector` is divided by to give w."""
        return 1.0

    cpdef double rho(self) noexcept:
        return 0.0

    def weights(self):
        return self.vector.to_array() / self.unit()

    cdef int start(self) except -1:
        """Go back to before the first step."""
        self.vector.fill(0.0)
        self.norm, self.count = 0.0, 0
        return 0

    cdef int reset_step(self, Floats iterate) except -1:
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

    cdef void measure(self) noexcept:
        self.norm = sqrt(dot(self.vector.at, self.vector.at, self.vector.size))

    cdef int write_iterate(self, Floats iterate) except -1:
        """(ρ, w) as one vector."""
        cdef Py_ssize_t i
        cdef double unit = self.unit()
        iterate.resize(1 + self.vector.size)
        iterate.at[0] = self.rho()
        for i in range(self.vector.size):
            iterate.at[1 + i] = self.vector.at[i] / unit
        return 0

    def record(self):
        return {"steps": self.count, "vector": self.vector.to_array()}

    def restore(self, fields):
        self.count = fields.integer("steps")
        self.vector.assign(fields.array("vector", self.vector.size))
        self.measure()
