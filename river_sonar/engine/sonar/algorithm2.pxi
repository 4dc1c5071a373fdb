"""The paper's Algorithm 2, SONARC: bases that reset their step every 2^m rows watch (w, ρ).

    Restart if ‖(w, ρ) − (w_m, ρ_m)‖² ≥ threshold/2^m, for the last final iterate of any base m.

The paper takes the bases from a horizon T. We add each when the one below first ends, since until
then the two are the same. With a `shortest_base`, the periods are that many rows times 1, 2, 4...
"""


@cython.final
cdef class Base:
    cdef double distance(self, Floats iterate) noexcept nogil:
        cdef Py_ssize_t i
        cdef double total = 0.0
        for i in range(iterate.size):
            total += (iterate.at[i] - self.final.at[i]) * (iterate.at[i] - self.final.at[i])
        return total

    cdef void learn(self, const double* z) noexcept nogil:
        self.rule.step(z, self.rule.product(z))


cdef class Algorithm2:
    def __init__(self, settings):
        self.settings = settings
        self.threshold = settings.threshold or 0.0
        self.shortest, self.longest = settings.shortest_base or 2, 2**62
        self.keeps_iterates = settings.shortest_base is not None
        self.iterate = Floats()

    cdef int start(self, Py_ssize_t size) except -1:
        self.count, self.bases = 0, []
        self._add_base(self.shortest, size)
        return 0

    cdef int learn(self, const double* z) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(length_of(self.bases)):
            (<Base>item_of(self.bases, i)).learn(z)
        self.count += 1
        i = 0
        while i < length_of(self.bases) and not self.count % (self.shortest << i):
            self._end_period(<Base>item_of(self.bases, i))
            i += 1
        return 0

    cdef int _end_period(self, Base base) except -1 nogil:
        if self.count == base.period:
            self._end_first_period(base)
        else:
            base.rule.write_iterate(base.final)
        return base.rule.reset_step(base.final) if self.keeps_iterates else base.rule.start()

    cdef int _end_first_period(self, Base base) except -1 with gil:
        cdef Base longer
        base.final = Floats()
        base.rule.write_iterate(base.final)
        if base.period < self.longest:
            longer = self._add_base(2 * base.period, base.rule.vector.size)
            base.rule, longer.rule = longer.rule, base.rule
        return 0

    cdef long long test(self, Rule main) except -1 nogil:
        """The period of the shortest base that disagrees with the main iterate, or 0."""
        main.write_iterate(self.iterate)
        return self.compare(self.iterate)

    cdef long long compare(self, Floats iterate) except -1 nogil:
        cdef Py_ssize_t i
        cdef long long period
        for i in range(length_of(self.bases)):
            period = self.shortest << i
            if self.count < period:
                break
            if (<Base>item_of(self.bases, i)).distance(iterate) >= self.threshold / period:
                return period
        return 0

    cdef Base _add_base(self, long long period, Py_ssize_t size):
        cdef Base base = Base()
        base.period, base.rule = period, make_rule(self.settings, size)
        self.bases.append(base)
        return base

    cdef int widen(self, Py_ssize_t size) except -1:
        cdef Base base
        for base in self.bases:
            base.rule.widen(size)
            if base.final is not None:
                base.final.resize(1 + size)
        return 0

    cdef int forget(self, Py_ssize_t component) except -1:
        cdef Base base
        for base in self.bases:
            base.rule.forget(component)
            if base.final is not None:
                base.final.at[1 + component] = 0.0
        return 0

    def skip_to(self, long long count):
        """On a new test: have the bases that so many rows would have left, all of them blank."""
        cdef Base base
        cdef Py_ssize_t size = (<Base>self.bases[0]).rule.vector.size
        while self.shortest << len(self.bases) <= min(2 * count, self.longest):
            self._add_base(self.shortest << len(self.bases), size)
        for base in self.bases:
            base.final = Floats(1 + size) if count >= base.period else None
        self.count = count
