"""Feature maps: what all of them share, and the paper's own."""

PAPER_GAMMA = 0.5
cdef double LARGEST_UNSCALED = 1e100  # keeps the squares of unscaled readings finite

# Maps with the same seed and features, such as those of a fleet, share one read-only array.
cdef object shared = weakref.WeakValueDictionary()


cdef class Space:
    """Turns a row into a feature vector. It changes only in `widen`, `refresh` and `restart`."""

    def __init__(self, settings, Py_ssize_t size):
        self.settings = settings
        self.scale = Scale(settings.tuning)
        self.is_ready = not settings.standardize
        self.spread, self.centre_weight = 1.0, settings.tuning.centre_weight
        self.z_scores, self.features = Floats(), Floats(size)

    cdef int embed(self, const double* row) except -1 nogil:
        """Set `features`, `centre_term` and `familiarity`."""
        return 0

    cdef double strangeness(self, double height) noexcept nogil:
        """A falling function of w·z/‖w‖."""
        return -height

    cdef int blame(self, const double* row, Rule rule, double* parts) except -1 nogil:
        """Write each scaled feature's part in the row's strangeness."""
        cdef Py_ssize_t j, width = self.scale.width
        cdef double* z = self.z_scores.at
        self.scale.transform_active(row, z)
        cdef double total = (self.scale.n_active or 1) + dot(z, z, width)
        for j in range(width):
            parts[j] = self.centre_weight * z[j] * z[j] / total
        return 0

    cdef int widen(self, list digests) except -1:
        """Add a column for each new feature. It has no scale until the next refresh."""
        return 0

    cdef list refresh(self, Rows rows, double stride):
        """Learn a sample of a block. Returns the components whose meaning changed."""
        self.scale.learn(rows, stride)
        self.fit_scale()
        return []

    cdef int restart(self, Rows rows) except -1:
        """Take these recent rows as the new normal."""
        return self.scale.restart(rows)

    cdef int forget(self, Py_ssize_t column) except -1:
        return self.scale.forget(column)

    cdef int fit_scale(self) except -1:
        self.is_ready = self.is_ready or self.scale.width > 0
        return self.z_scores.resize(self.scale.width)

    cdef void standardize(self, const double* row) noexcept nogil:
        self.scale.transform_active(row, self.z_scores.at)
        cdef double squares = dot(self.z_scores.at, self.z_scores.at, self.scale.width)
        self.centre_term = self.centre_weight * log(1 + squares / (self.scale.n_active or 1))
        cdef bint is_far = squares > self.scale.maybe_far and self.scale.is_far(row)
        self.familiarity = FAR_OUTSIDE if is_far else ORDINARY

    def restored(self, fields):
        self.fit_scale()


@cython.final
cdef class FourierMap:
    """z(x)·z(y) ≈ exp(−γ‖x − y‖₂²) for "rbf", and exp(−γ‖x − y‖₁) for "laplacian". ‖z‖ = 1.

    The frequencies depend only on the seed and a feature's name.
    """

    cdef object kernel, seed
    cdef bint is_rbf
    cdef readonly Py_ssize_t pairs
    cdef readonly tuple digests
    cdef readonly object frequencies  # a row for each feature
    cdef const double[:, ::1] cells

    def __init__(self, kernel, Py_ssize_t size, seed):
        self.kernel, self.pairs, self.seed, self.digests = kernel, size // 2, seed, ()
        self.is_rbf = kernel == "rbf"
        self.share(np.zeros((0, self.pairs)))

    def widen(self, list digests):
        drawn = np.empty((len(digests), self.pairs), np.float32)
        for row, digest in zip(drawn, digests):
            generator = np.random.default_rng([self.seed, digest])
            draw = generator.standard_normal if self.is_rbf else generator.standard_cauchy
            row[:] = draw(self.pairs)
        self.digests += tuple(digests)
        self.share(np.vstack([self.frequencies, drawn]))

    cdef void transform(
        self, const double* point, Py_ssize_t n, double gamma, double* z
    ) noexcept nogil:
        """Cosines then sines, from the first n features, none of them NaN."""
        cdef Py_ssize_t i, pairs = self.pairs
        cdef double stretch = sqrt(2 * gamma) if self.is_rbf else gamma
        memset(z, 0, pairs * sizeof(double))
        if n:
            add_rows(z, &self.cells[0, 0], point, n, pairs, pairs)
        for i in range(pairs):
            z[i] *= stretch
            if not fabs(z[i]) < 1e9:
                z[i] = fmod(z[i], 2 * M_PI) if isfinite(z[i]) else 1.0
        waves(z, z + pairs, 1 / sqrt(pairs), pairs)

    def features(self, point, double gamma):
        cdef const double[::1] cells = np.asarray(point, np.float64)
        if cells.shape[0] != len(self.digests):
            raise ValueError(f"the map has {len(self.digests)} features, not {cells.shape[0]}")
        z = np.empty(2 * self.pairs)
        cdef double[::1] out = z
        self.transform(&cells[0] if cells.shape[0] else NULL, cells.shape[0], gamma, &out[0])
        return z

    def share(self, frequencies):
        frequencies.flags.writeable = False
        known = shared.setdefault((self.kernel, self.pairs, self.seed, self.digests), frequencies)
        self.frequencies = known if np.array_equal(known, frequencies) else frequencies
        self.cells = self.frequencies


cdef class KernelSpace(Space):
    """The paper's feature maps: random Fourier features of the row, or the row itself."""

    cdef readonly FourierMap fourier  # None for the linear kernel
    cdef Floats point  # the row as the kernel takes it
    cdef bint standardizes
    cdef double gamma  # 0 picks it from the number of features

    def __init__(self, settings):
        is_linear = settings.kernel == "linear"
        super().__init__(settings, 0 if is_linear else settings.size)
        if not is_linear:
            self.fourier = FourierMap(settings.kernel, settings.size, settings.seed)
        self.point = Floats()
        self.standardizes = settings.standardize
        self.gamma = settings.gamma or (0.0 if settings.standardize else PAPER_GAMMA)

    cdef int widen(self, list digests) except -1:
        self.point.resize(self.point.size + len(digests))
        if self.fourier is None:
            self.features.resize(self.point.size)
        else:
            self.fourier.widen(digests)
        return 0

    cdef int embed(self, const double* row) except -1 nogil:
        cdef Py_ssize_t j
        if self.standardizes:
            self.standardize(row)
            memcpy(self.point.at, self.z_scores.at, self.z_scores.size * sizeof(double))
            if not dot(self.point.at, self.point.at, self.point.size):
                self.familiarity = FAMILIAR
        else:
            for j in range(self.point.size):
                self.point.at[j] = (
                    0.0 if isnan(row[j]) else max(-LARGEST_UNSCALED, min(LARGEST_UNSCALED, row[j]))
                )
        return self._map()

    cdef int _map(self) except -1 nogil:
        if self.fourier is None:
            memcpy(self.features.at, self.point.at, self.point.size * sizeof(double))
            return 0
        cdef double gamma = self.gamma or 1.0 / (self.scale.n_active or 1)
        self.fourier.transform(self.point.at, self.point.size, gamma, self.features.at)
        return 0

    cdef double strangeness(self, double height) noexcept nogil:
        # A smooth hinge, since the linear kernel's heights have no bound.
        return 1 - height + hypot(1 - height, 0.2)

    cdef int blame(self, const double* row, Rule rule, double* parts) except -1 nogil:
        """How much the row would gain if one feature were put back at its mean."""
        cdef Py_ssize_t j
        cdef double kept, height
        Space.blame(self, row, rule, parts)
        self.embed(row)
        height = rule.product(self.features.at) / rule.norm
        for j in range(self.scale.width):
            if not isnan(row[j]):
                kept = self.point.at[j]
                self.point.at[j] = 0.0 if self.standardizes else self.scale.mean.at[j]
                self._map()
                parts[j] += 2 * max(rule.product(self.features.at) / rule.norm - height, 0)
                self.point.at[j] = kept
        return 0
