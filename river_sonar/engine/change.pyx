"""Our change test, which needs no threshold: each base is tested as it ends, against its noise."""

from .algorithm2 cimport Algorithm2, Base
from .loops cimport dot
from .rule cimport Rule

cdef long long SHORTEST = 128
cdef long long LONGEST_FORGETTING = 512
cdef double POWER_MARGIN = 1.6  # a base starts on any row, whose ‖z‖² may be well above the mean
cdef double ROUNDING_NOISE = 0.5
cdef double USUAL_TESTS = 8.0  # memory of a base's usual distance


def make_test(settings, double spread):
    """`spread` is how much of ‖z‖² differs from row to row."""
    if settings.restart is None:
        return None
    return Untuned(settings, spread) if settings.threshold is None else Algorithm2(settings)


cdef class Untuned(Algorithm2):
    cdef double spread
    cdef double energy  # ‖z‖², summed since the last test
    cdef dict usual  # each period's usual distance, which is larger on autocorrelated streams

    def __init__(self, settings, double spread):
        super().__init__(settings)
        self.spread = spread
        self.usual = {}
        self.shortest = SHORTEST
        if settings.schedule == "forgetting":
            self.longest = LONGEST_FORGETTING

    cdef int start(self, Py_ssize_t size) except -1:
        self.energy = 0.0
        return Algorithm2.start(self, size)

    cdef int learn(self, const double* z) except -1:
        self.energy += dot(z, z, (<Base>self.bases[0]).rule.vector.size)
        return Algorithm2.learn(self, z)

    cdef long long test(self, Rule main) except -1:
        cdef Base base
        cdef double period, noise, power
        if self.count & (self.shortest - 1):
            return 0
        power, self.energy = min(1.0, POWER_MARGIN * self.energy / self.shortest), 0.0
        main.write_iterate(self.iterate)
        for base in self.bases:
            if self.count % base.period or self.count == base.period:
                break
            period = base.period
            # The violators' noise, which shrinks with ‖z‖², and no less than a count's rounding.
            noise = max((self.spread * main.nu * period + 1) * power, ROUNDING_NOISE)
            if self._is_change(base.period, base.distance(self.iterate), noise / period / period):
                return base.period
        return 0

    cdef bint _is_change(self, long long period, double distance, double noise) except -1:
        tuning = self.settings.tuning
        cdef double usual = self.usual.get(period, distance)
        cdef double limit = max(tuning.noise_factor * noise, tuning.usual_factor * usual)
        self.usual[period] = usual + (min(distance, limit) - usual) / USUAL_TESTS
        return distance >= limit

    def record(self):
        usual = [{"period": period, "distance": value} for period, value in self.usual.items()]
        return Algorithm2.record(self) | {"energy": self.energy, "usual": usual}

    def restore(self, fields, Py_ssize_t size):
        Algorithm2.restore(self, fields, size)
        self.energy = fields.number("energy", 0)
        for part in fields.parts("usual"):
            self.usual[part.integer("period")] = part.number("distance", 0)
