"""The default feature map: which landmarks a row is near, and how near.

With k = (1 + d²)^−8 for each landmark, z ∝ ‖k‖^(1/8)·(½·k/‖k‖, √¾). The last component is shared
by all rows, which gives normal ones the wide margin that the paper assumes.
"""

cdef enum:
    GROUP = 64  # correlations are learned within groups of features, so that cost grows linearly

cdef double NOWHERE = 1e15
cdef double LOCAL = 0.5
cdef double SHARED_PER_NORM = sqrt(1 - LOCAL * LOCAL) / LOCAL
cdef double ON_A_LANDMARK = 1 - 1e-9  # a kernel value that only a repeat of a landmark reaches
cdef Py_ssize_t GATE_ROWS = 1024
# With more features than this, scores differ less between rows than between two young maps.
cdef Py_ssize_t WIDE = 128


@cython.final
cdef class Landmarks:
    """A fixed number of typical rows, kept by streaming k-means, and the spread around them."""

    cdef object tuning
    cdef public Py_ssize_t slots, used, width
    cdef public unsigned long long seed, n_draws
    cdef readonly Floats rows  # in the readings' own units, so that a new scale leaves them true
    cdef readonly Floats counts
    cdef readonly Floats scatter  # for each feature, its residuals' products with its group's
    cdef readonly Floats scatter_counts

    def __init__(self, Py_ssize_t slots, seed, tuning):
        self.slots, self.seed, self.tuning = slots, seed, tuning
        self.rows, self.counts = Floats(), Floats()
        self.scatter, self.scatter_counts = Floats(), Floats()

    cdef int widen(self, Scale scale, list unplaced) except -1:
        """Put every landmark at the centre of the features that it knows nothing of."""
        cdef Py_ssize_t width = scale.width
        rows, scatter = np.zeros((self.used, width)), np.zeros((width, min(width, GROUP)))
        rows[:, : self.width] = self.table()
        rows[:, unplaced] = scale.mean.to_array()[unplaced]
        scatter[: self.width, : self.span] = self.scatter.to_array().reshape(self.width, self.span)
        self.rows.assign(rows)
        self.scatter.assign(scatter)
        self.scatter_counts.resize(width)
        self.width = width
        return 0

    cdef int learn(self, Rows rows, list nearest, Scale scale, double stride) except -1:
        """Learn rows, each with its nearest landmark, which also fills in its missing readings."""
        self._learn_scatter(rows, nearest, scale, stride)
        return self._attract(rows, nearest, stride)

    cdef int _learn_scatter(self, Rows rows, list nearest, Scale scale, double stride) except -1:
        cdef Py_ssize_t i, j, slot, start, width = self.width, span = min(width, GROUP)
        cdef double clip = self.tuning.residual_clip, horizon = self.tuning.horizon, most = 0.0
        cdef Floats placed = Floats(self.used * width), residuals = Floats(width)
        cdef double* residual = residuals.at
        cdef double* row
        for slot in range(self.used):
            scale.transform(self.rows.at + slot * width, placed.at + slot * width)
        for j in range(width):
            most = max(most, self.scatter_counts.at[j])
        cdef double fade = horizon / max(horizon, stride * most)
        multiply(self.scatter.at, fade, self.scatter.size)
        multiply(self.scatter_counts.at, fade, width)

        for i in range(rows.count):
            row, slot = rows.row(i), nearest[i]
            for j in range(width):
                if isnan(row[j]):
                    row[j] = self.rows.at[slot * width + j]
                else:
                    self.scatter_counts.at[j] += 1
            scale.transform(row, residual)
            for j in range(width):
                residual[j] = max(-clip, min(clip, residual[j] - placed.at[slot * width + j]))
            for j in range(width):
                start = j - j % GROUP
                add_scaled(
                    self.scatter.at + j * span, residual + start, residual[j],
                    min(span, width - start),
                )
        return 0

    cdef int _attract(self, Rows rows, list nearest, double stride) except -1:
        cdef Py_ssize_t i, j, slot, width = self.width
        cdef double horizon = self.tuning.horizon, total = 0.0
        cdef Floats pulls = Floats(self.used * width), arrivals = Floats(self.used)
        for i in range(rows.count):
            slot = nearest[i]
            arrivals.at[slot] += 1
            for j in range(width):
                pulls.at[slot * width + j] += rows.row(i)[j] - self.rows.at[slot * width + j]
        for slot in range(self.used):
            total += self.counts.at[slot]
        cdef double fade = horizon / max(horizon, stride * total)
        for slot in range(self.used):
            self.counts.at[slot] = self.counts.at[slot] * fade + arrivals.at[slot]
            for j in range(slot * width, (slot + 1) * width):
                self.rows.at[j] += pulls.at[j] / max(self.counts.at[slot], 1.0)
        return 0

    cdef list adopt(self, Rows rows):
        """Fill the free slots, or give the least used ones to random rows. Returns slots reused."""
        cdef Py_ssize_t i, slot, before = self.used
        if before < self.slots:
            self.used = min(self.slots, before + rows.count)
            self.rows.resize(self.used * self.width)
            self.counts.resize(self.used)
            for i in range(self.used - before):
                self._place(before + i, rows.row(i))
            return []
        by_use = self.counts.to_array().argsort(kind="stable")
        reused = by_use[: min(self.tuning.turnover, rows.count)].tolist()
        for slot in reused:
            self._place(slot, rows.row(self._draw() % rows.count))
        return reused

    cdef int restart(self, Rows rows) except -1:
        """Give half the slots to these rows. The rest remember the old normal until they fade."""
        n_rows = rows.count
        counts, n_new = self.counts.to_array(), min(n_rows, (self.slots + 1) // 2)
        old = np.argsort(-counts, kind="stable")[: self.slots - n_new]
        picked = rows.to_array()[np.linspace(0, n_rows - 1, n_new).astype(int), : self.width]
        old_counts = counts[old] * (self.tuning.old_share * n_rows / counts.sum())
        self.rows.assign(np.concatenate([self.table()[old], picked]))
        self.counts.assign(np.concatenate([old_counts, np.full(n_new, <double>n_rows / n_new)]))
        self.used = self.counts.size
        return 0

    cdef void _place(self, Py_ssize_t slot, const double* row) noexcept:
        memcpy(self.rows.at + slot * self.width, row, self.width * sizeof(double))
        self.counts.at[slot] = 1.0

    cdef unsigned long long _draw(self) noexcept:
        # A counter through a multiplicative hash: no generator to store, and the same everywhere.
        self.n_draws += 1
        cdef unsigned long long mixed = self.seed * 0x9E3779B97F4A7C15ULL
        mixed += self.n_draws * 0xBF58476D1CE4E5B9ULL
        return ((mixed ^ mixed >> 31) * 0x94D049BB133111EBULL) >> 32

    def table(self):
        return self.rows.to_array().reshape(self.used, self.width)

    @property
    def span(self):
        return min(self.width, GROUP)


@cython.final
cdef class Geometry:
    """Squared Mahalanobis distances d² to the landmarks, over the readings that a row has.

    It is frozen between two refreshes. Distances are in kernel widths.
    """

    cdef Scale scale
    cdef Py_ssize_t width, span, size, used
    cdef Floats covariance, precision  # C and P = C⁻¹: for each feature, its row within its group
    # These have a column for each slot.
    cdef Floats points  # for each feature, the landmarks' z-scores
    cdef Floats squares  # for each group, points·P·points
    cdef Floats floor  # 1, or a vast distance for a slot that holds no landmark

    def __init__(self, Scale scale, Landmarks landmarks, settings):
        self.scale, self.used, self.size = scale, landmarks.used, settings.size
        self.width, self.span = scale.width, min(scale.width, GROUP)
        self._set_covariance(landmarks, settings)
        self._set_tables(landmarks)

    cdef int _set_covariance(self, Landmarks landmarks, object settings) except -1:
        cdef Scale scale = self.scale
        cdef Py_ssize_t j, k, start, span = self.span
        cdef double n_varying = 0.0, scatter = 0.0, ridge
        cdef double shrinkage = settings.tuning.shrinkage, doubt = settings.tuning.doubt
        cdef Floats weights = Floats(self.width)
        for j in range(self.width):
            weights.at[j] = 1 / sqrt(max(landmarks.scatter_counts.at[j], 1.0))
            if scale.is_active(j):
                n_varying += scale.deviation.at[j] > 0
                scatter += landmarks.scatter.at[j * span + j % GROUP] * weights.at[j]**2
        n_varying = max(n_varying, 1.0)
        # Only the scatter's shape is wanted: its size shrinks as landmarks crowd a small space.
        cdef double shape = (1 - shrinkage) * n_varying / max(scatter, 1e-3 * n_varying)
        cdef double kernel_width = (
            1 / settings.gamma if settings.gamma
            else settings.tuning.width * n_varying + settings.tuning.width_by_scatter * scatter
        )

        self.covariance = landmarks.scatter.copy()
        cdef double* cells = self.covariance.at
        for j in range(self.width):
            start = j - j % GROUP
            for k in range(min(span, self.width - start)):
                cells[j * span + k] *= weights.at[j] * weights.at[start + k] * shape * kernel_width
            ridge = shrinkage + n_varying / max(scale.count.at[j], 1.0)
            ridge += doubt / (1 + scale.effective_count.at[j])
            cells[j * span + j - start] += ridge * kernel_width
        return 0

    cdef int _set_tables(self, Landmarks landmarks) except -1:
        cdef Py_ssize_t j, slot, start, n, width = self.width, span = self.span, size = self.size
        cdef Py_ssize_t chosen[GROUP]
        cdef Floats z = Floats(width), pulls = Floats(size), room = Floats(2 * span * span)
        self.precision = Floats(width * span)
        self.points = Floats(width * size)
        self.squares = Floats((width + GROUP - 1) // GROUP * size)
        self.floor = Floats(size, NOWHERE)
        for start in range(0, width, span):
            n = self._choose(start, z.at, True, chosen)
            j = start * span
            invert(self.covariance.at + j, span, chosen, n, self.precision.at + j, room.at)
        for slot in range(self.used):
            self.floor.at[slot] = 1.0
            self.scale.transform_active(landmarks.rows.at + slot * width, z.at)
            for j in range(width):
                self.points.at[j * size + slot] = z.at[j]

        cdef double* squares
        for j in range(width):
            start, squares = j - j % GROUP, self.squares.at + j // GROUP * size
            pulls.fill(0.0)
            add_rows(
                pulls.at, self.points.at + start * size, self.precision.at + j * span,
                min(span, width - start), size, size,
            )
            for slot in range(size):
                squares[slot] += pulls.at[slot] * self.points.at[j * size + slot]
        return 0

    cdef int remoteness(self, const double* row, const double* z, double* out) except -1 nogil:
        """1 + d² from a row, whose z-scores are 0 where it has no reading, to each slot."""
        cdef Py_ssize_t start = 0
        cdef double* room = NULL  # to work in, which only a row with missing readings needs
        if any_nan(row, self.width):
            room = <double*>malloc(self.span * (self.span + self.size) * sizeof(double))
            if room == NULL:
                raise MemoryError()
        memcpy(out, self.floor.at, self.size * sizeof(double))
        while start < self.width:
            self._add_group(start, row, z + start, out, room)
            start += GROUP
        free(room)
        return 0

    cdef void _add_group(
        self, Py_ssize_t start, const double* row, const double* z, double* out, double* room
    ) noexcept nogil:
        cdef Py_ssize_t i, slot, span = self.span, size = self.size
        cdef Py_ssize_t n = min(span, self.width - start)
        cdef double* pulled
        cdef Py_ssize_t chosen[GROUP]
        cdef double pull[GROUP]
        cdef const double* precision = self.precision.at + start * span
        cdef const double* points = self.points.at + start * size
        cdef Py_ssize_t k = room != NULL and self._choose(start, row, False, chosen)
        if 2 * k >= n:
            # With few readings, measure them by their own covariance.
            k = self._choose(start, row, True, chosen)
            memset(room, 0, k * size * sizeof(double))
            for i in range(k):
                add_shifted(room + i * size, points + chosen[i] * size, -z[chosen[i]], size)
            add_form(out, 1.0, self.covariance.at + start * span, span, chosen, k, size, room)
            return

        memset(pull, 0, n * sizeof(double))
        add_rows(pull, precision, z, n, n, span)
        add_shifted(out, self.squares.at + start // GROUP * size, dot(pull, z, n), size)
        multiply(pull, -2.0, n)
        add_rows(out, points, pull, n, size, size)
        if k:
            # With few missing, take away what they could explain: the Schur complement.
            for i in range(k):
                pulled = room + i * size
                for slot in range(size):
                    pulled[slot] = pull[chosen[i]] / 2
                add_rows(pulled, points, precision + chosen[i] * span, n, size, size)
            add_form(out, -1.0, precision, span, chosen, k, size, room)

    cdef Py_ssize_t _choose(
        self, Py_ssize_t start, const double* row, bint observed, Py_ssize_t* chosen
    ) noexcept nogil:
        """List a group's active features that the row has, or else those that it lacks."""
        cdef Py_ssize_t j, n = 0
        for j in range(start, min(start + GROUP, self.width)):
            if (not isnan(row[j])) == observed and self.scale.is_active(j):
                chosen[n] = j - start
                n += 1
        return n

    cdef Py_ssize_t nearest(self, const double* remoteness) noexcept nogil:
        cdef Py_ssize_t slot, best = 0
        cdef double least = remoteness[0]
        for slot in range(1, self.used):
            if remoteness[slot] < least:
                best, least = slot, remoteness[slot]
        return best

    cdef double size_of(self, Floats scatter) noexcept:
        """The summed d² of the residuals behind a scatter of the same width."""
        return dot(self.precision.at, scatter.at, self.precision.size)

    cdef int add_blame(self, const double* row, const double* z, double* blame) except -1 nogil:
        cdef size_t n_cells = self.size + self.width + 3 * self.span * self.span
        cdef double* room = <double*>calloc(n_cells, sizeof(double))
        if room == NULL:
            raise MemoryError
        try:
            return self._add_blame(row, z, blame, room)
        finally:
            free(room)

    cdef int _add_blame(
        self, const double* row, const double* z, double* blame, double* room
    ) except -1 nogil:
        """Add each feature's part in log(1 + d²) to the nearest landmark, to first order.

        Half is its term of d², which singles out a feature that moved. Half is what d² would lose
        without the feature, which names both sides of a broken relation.
        """
        cdef Py_ssize_t i, j, k, n, group, start, slot, span = self.span
        cdef Py_ssize_t chosen[GROUP]
        cdef double offsets[GROUP]
        cdef double pull, term, total = 1.0
        cdef double* distances = room
        cdef double* parts = distances + self.size
        cdef double* marginal = parts + self.width
        cdef const double* precision
        self.remoteness(row, z, distances)
        slot = self.nearest(distances)
        for group in range((self.width + span - 1) // span):
            start = group * span
            precision = self.precision.at + start * span
            if self._choose(start, row, False, chosen):
                memset(marginal, 0, 3 * span * span * sizeof(double))
                n, precision = self._choose(start, row, True, chosen), marginal
                invert(
                    self.covariance.at + start * span, span, chosen, n, marginal,
                    marginal + span * span,
                )
            n = self._choose(start, row, True, chosen)
            for i in range(n):
                j = start + chosen[i]
                offsets[i] = z[j] - self.points.at[j * self.size + slot]
            for i in range(n):
                j, pull = chosen[i], 0.0
                for k in range(n):
                    pull += precision[j * span + chosen[k]] * offsets[k]
                term = offsets[i] * pull
                total += term
                parts[start + j] = (max(term, 0.0) + pull * pull / precision[j * span + j]) / 2
        add_scaled(blame, parts, 1 / total, self.width)
        return 0


cdef void add_form(
    double* out, double weight, const double* matrix, Py_ssize_t stride, const Py_ssize_t* chosen,
    Py_ssize_t n, Py_ssize_t size, double* room,
) noexcept nogil:
    """Add weight·uᵀA⁻¹u for each column u of the n rows that are in `room`."""
    cdef Py_ssize_t i
    whiten(matrix, stride, chosen, n, room, size, room + n * size)
    for i in range(n):
        add_squares(out, room + i * size, weight, size)


cdef class LandmarkSpace(Space):
    cdef readonly Landmarks landmarks
    cdef Geometry geometry
    cdef public bytes distances  # from the centre, of the last GATE_ROWS rows sampled, as singles
    cdef double unit_length  # keeps ‖z‖ at most 1

    def __init__(self, settings):
        super().__init__(settings, settings.size)
        self.landmarks = Landmarks(settings.size - 1, settings.seed, settings.tuning)
        self.distances = b""
        self.spread = LOCAL * LOCAL
        self.unit_length = LOCAL * (settings.size - 1) ** (-1.0 / 16)

    cdef int embed(self, const double* row) except -1 nogil:
        cdef Py_ssize_t size = self.features.size
        cdef double* kernel = self.features.at
        self.standardize(row)
        self.geometry.remoteness(row, self.z_scores.at, kernel)
        inverse_eighth_power(kernel, size)
        cdef double norm = sqrt(dot(kernel, kernel, size))
        if norm >= ON_A_LANDMARK and any_reaches(kernel, size, ON_A_LANDMARK):
            self.familiarity = FAMILIAR
        kernel[size - 1] = norm * SHARED_PER_NORM
        multiply(kernel, self.unit_length * sqrt(sqrt(sqrt(norm))) / norm if norm else 0.0, size)
        return 0

    cdef double strangeness(self, double height) noexcept nogil:
        return -log(fabs(height) + 1e-30)

    cdef int blame(self, const double* row, Rule rule, double* parts) except -1 nogil:
        Space.blame(self, row, rule, parts)
        return self.geometry.add_blame(row, self.z_scores.at, parts)

    cdef list refresh(self, Rows rows, double stride):
        cdef Py_ssize_t j
        cdef Rows ordinary = Rows(rows.capacity, rows.width)
        cdef Floats squares = Floats(rows.count)
        cdef Geometry before = self.geometry
        nearest = self._gate(rows, ordinary, squares) if self.is_ready else None
        unplaced = [
            j for j in range(rows.width) if j >= self.scale.width or not self.scale.count.at[j]
        ]
        Space.refresh(self, rows, stride)
        if unplaced:
            self.landmarks.widen(self.scale, unplaced)
        reused = []
        if nearest is None:
            self.landmarks.adopt(self._filled(rows))
        elif nearest:
            self.landmarks.learn(ordinary, nearest, self.scale, stride)
            reused = self.landmarks.adopt(ordinary)
        self.geometry = Geometry(self.scale, self.landmarks, self.settings)
        self.lift = self._lift(before, squares) if nearest and before.width == rows.width else 0.0
        return reused

    cdef double _lift(self, Geometry before, Floats squares) except? -1:
        """How much stranger a typical row has become, given some rows' d² as it was before."""
        cdef double old_size = before.size_of(self.landmarks.scatter), typical
        if before.width <= WIDE or not old_size > 0:
            return 0.0
        typical = np.median(squares.to_array())
        cdef double stretch = self.geometry.size_of(self.landmarks.scatter) / old_size
        return log((1 + stretch * typical) / (1 + typical))

    cdef int restart(self, Rows rows) except -1:
        Space.restart(self, rows)
        self.landmarks.restart(self._filled(rows))
        self.distances = b""
        self.geometry = Geometry(self.scale, self.landmarks, self.settings)
        return 0

    cdef int forget(self, Py_ssize_t column) except -1:
        Space.forget(self, column)
        self.geometry = Geometry(self.scale, self.landmarks, self.settings)
        return 0

    cdef list _gate(self, Rows rows, Rows ordinary, Floats squares):
        """Copy the rows that may shape the landmarks, and return the nearest one to each.

        With no labels, the outlying rows may be faults. `squares` gets each row's least d².
        """
        cdef Py_ssize_t i, j, n, slot
        cdef Floats distances = Floats(rows.count)
        cdef double* z = self.z_scores.at
        cdef double total
        nearest = []
        for i in range(rows.count):
            self.scale.transform_active(rows.row(i), z)
            self.geometry.remoteness(rows.row(i), z, self.features.at)
            slot = self.geometry.nearest(self.features.at)
            nearest.append(slot)
            squares.at[i] = self.features.at[slot] - 1
            total = 0.0
            for j in range(self.scale.width):
                total += fabs(z[j])
            distances.at[i] = log1p(total / (self.scale.n_active or 1))

        joined = self.distances + distances.to_array().astype(np.float32).tobytes()
        self.distances = joined[max(0, len(joined) - 4 * GATE_ROWS) :]
        ordered, n = np.sort(np.frombuffer(self.distances, np.float32)), len(self.distances) // 4
        cdef double low = ordered[n // 4], high = ordered[n * 3 // 4]
        cdef double fence = high + self.settings.tuning.gate_fence * (high - low) + 1e-6
        kept = []
        for i in range(rows.count):
            if distances.at[i] <= fence:
                ordinary.append(rows.row(i))
                kept.append(nearest[i])
        return kept

    cdef Rows _filled(self, Rows rows):
        """A copy, with the mean for each missing reading."""
        cdef Py_ssize_t i, j
        cdef Rows filled = rows.last(rows.count)
        for i in range(filled.count):
            for j in range(self.scale.width):
                if isnan(filled.row(i)[j]):
                    filled.row(i)[j] = self.scale.mean.at[j]
        return filled

    def restored(self, fields):
        cdef Landmarks landmarks = self.landmarks
        if landmarks.width != self.scale.width or (landmarks.used > 0) != (landmarks.width > 0):
            fields.part("landmarks").refuse("rows", "at least one row, as wide as the scale")
        if landmarks.used > landmarks.slots:
            fields.part("landmarks").refuse("rows", f"at most {landmarks.slots} rows")
        if len(self.distances) % 4:
            fields.refuse("distances", "singles of 4 bytes each")
        self.fit_scale()
        if self.is_ready:
            self.geometry = Geometry(self.scale, self.landmarks, self.settings)


cdef bint any_reaches(const double* values, Py_ssize_t n, double level) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        if values[i] >= level:
            return True
    return False
