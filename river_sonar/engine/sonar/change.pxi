"""What is added to Algorithm 2: the authors' smoothing, and our tests that need no threshold."""

cdef double SMOOTHING = 2.0 / (50 + 1)  # an exponential mean that spans 50 rows
cdef long long WAIT = 300  # rows until that mean has lost the wild steps that follow a restart

cdef long long SHORTEST = 128
cdef long long LONGEST_FORGETTING = 4  # in shortest periods
cdef long long TEST_EVERY = 8  # rows
cdef double POWER_MARGIN = 1.6  # a base starts on any row, whose ‖z‖² may be well above the mean
cdef double ROUNDING_NOISE = 0.5
cdef double BOTTOU_JUMP = 8.0  # a step of 2/n moves both w and ρ by 2/n
cdef double USUAL_TESTS = 8.0  # memory of a base's usual distance


def make_test(settings, double spread):
    """`spread` is how much of ‖z‖² differs from row to row."""
    if settings.restart is None:
        return None
    if settings.threshold is None:
        return (Untuned if settings.shortest_base is None else Frequent)(settings, spread)
    return (Algorithm2 if settings.shortest_base is None else Smoothed)(settings)


cdef class Smoothed(Algorithm2):
    """The test of the paper's experiments: the main iterate is smoothed.

    The test waits after a restart, though not at the start of the stream.
    """

    cdef readonly Floats mean
    cdef public bint has_restarted

    cdef int start(self, Py_ssize_t size) except -1:
        self.mean = Floats(1 + size)
        return Algorithm2.start(self, size)

    cdef long long test(self, Rule main) except -1 nogil:
        cdef Py_ssize_t i
        cdef long long period
        cdef double rate = 1.0 if self.count == 1 else SMOOTHING
        cdef double* mean = self.mean.at
        main.write_iterate(self.iterate)
        for i in range(self.mean.size):
            mean[i] += rate * (self.iterate.at[i] - mean[i])
        if self.has_restarted and self.count < WAIT:
            return 0
        period = self.compare(self.mean)
        self.has_restarted |= period > 0
        return period

    cdef int widen(self, Py_ssize_t size) except -1:
        self.mean.resize(1 + size)
        return Algorithm2.widen(self, size)

    cdef int forget(self, Py_ssize_t component) except -1:
        self.mean.at[1 + component] = 0.0
        return Algorithm2.forget(self, component)


cdef class Untuned(Algorithm2):
    """Each base is tested as it ends, against its own noise."""

    cdef double spread, nu, noise_factor, usual_factor
    cdef double jump  # what one late violator adds to a base's distance, times n²
    cdef public double energy  # ‖z‖², summed since the last test
    cdef public double power  # a row's ‖z‖² as of that test, with a margin
    cdef Floats distances  # each base's usual one, larger on autocorrelated streams; or NaN

    def __init__(self, settings, double spread):
        super().__init__(settings)
        self.spread, self.nu, self.distances = spread, settings.nu, Floats()
        self.noise_factor = settings.tuning.noise_factor
        self.usual_factor = settings.tuning.usual_factor
        self.jump = BOTTOU_JUMP if settings.schedule == "bottou" else 1.0
        self.shortest = settings.shortest_base or SHORTEST
        if settings.schedule == "forgetting":
            self.longest = LONGEST_FORGETTING * self.shortest

    cdef int start(self, Py_ssize_t size) except -1:
        self.energy = 0.0
        return Algorithm2.start(self, size)

    cdef int learn(self, const double* z) except -1 nogil:
        self.energy += dot(z, z, (<Base>item_of(self.bases, 0)).rule.vector.size)
        return Algorithm2.learn(self, z)

    cdef long long test(self, Rule main) except -1 nogil:
        cdef Py_ssize_t i
        cdef long long period
        if self.count % self.shortest:
            return 0
        self.power, self.energy = min(1.0, POWER_MARGIN * self.energy / self.shortest), 0.0
        main.write_iterate(self.iterate)
        for i in range(length_of(self.bases)):
            period = self.shortest << i
            if self.count % period or self.count == period:
                break
            if self._is_change(i, (<Base>item_of(self.bases, i)).distance(self.iterate)):
                return period
        return 0

    cdef double noise(self, double period) noexcept nogil:
        """The violators' noise, which shrinks with ‖z‖², and no less than a count's rounding."""
        cdef double violators = (self.spread * self.nu * period + self.jump) * self.power
        return max(violators, ROUNDING_NOISE) / period / period

    cdef double usual_or(self, Py_ssize_t i, double guess) noexcept nogil:
        cdef bint is_known = i < self.distances.size and not isnan(self.distances.at[i])
        return self.distances.at[i] if is_known else guess

    cdef bint _is_change(self, Py_ssize_t i, double distance) except -1 nogil:
        cdef double usual = self.usual_or(i, distance), noise = self.noise(self.shortest << i)
        cdef double limit = max(self.noise_factor * noise, self.usual_factor * usual)
        self.distances.resize(max(self.distances.size, i + 1), NAN)
        self.distances.at[i] = usual + (min(distance, limit) - usual) / USUAL_TESTS
        return distance >= limit

    @property
    def usual(self):
        """The usual distances, by period."""
        known = [i for i in range(self.distances.size) if not isnan(self.distances.at[i])]
        return {int(self.shortest) << i: self.distances.at[i] for i in known}

    @usual.setter
    def usual(self, dict usual not None):
        shortest = self.shortest
        n_bases = (max(usual, default=0) // <object>shortest).bit_length()
        self.distances.assign([usual.get(<object>shortest << i, NAN) for i in range(n_bases)])


cdef class Frequent(Untuned):
    """Also tests (w, ρ) between a base's ends, against the iterate that the base last ended on."""

    cdef double frequent_factor

    def __init__(self, settings, double spread):
        super().__init__(settings, spread)
        self.frequent_factor = settings.tuning.frequent_factor

    cdef long long test(self, Rule main) except -1 nogil:
        cdef Py_ssize_t i
        cdef long long period
        cdef double usual = INFINITY
        if not self.count % self.shortest:
            return Untuned.test(self, main)
        if self.count % TEST_EVERY:
            return 0
        main.write_iterate(self.iterate)
        for i in range(length_of(self.bases)):
            period = self.shortest << i
            if self.count < period:
                break
            usual = self.usual_or(i, usual / 2)  # twice the rows, half the distance
            if (<Base>item_of(self.bases, i)).distance(self.iterate) >= max(
                self.frequent_factor * self.noise(period), self.usual_factor * usual
            ):
                return period
        return 0
