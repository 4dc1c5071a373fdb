"""What all feature maps share: the scale in front of them, and the distance from the centre."""

from libc.math cimport log

from .loops cimport dot


cdef class Space:
    """Turns a row into a feature vector. It changes only in `widen`, `refresh` and `restart`."""

    def __init__(self, settings, Py_ssize_t size):
        self.settings = settings
        self.scale = Scale(settings.tuning)
        self.is_ready = not settings.standardize
        self.spread, self.centre_weight = 1.0, settings.tuning.centre_weight
        self.z_scores, self.features = Floats(), Floats(size)

    cdef int embed(self, const double* row) except -1:
        """Set `features`, `centre_term` and `standing`."""
        raise NotImplementedError

    cdef double strangeness(self, double height) noexcept:
        """A falling function of w·z/‖w‖."""
        return -height

    cdef int blame(self, const double* row, Rule rule, double* parts) except -1:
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

    cdef void standardize(self, const double* row) noexcept:
        self.scale.transform_active(row, self.z_scores.at)
        cdef double squares = dot(self.z_scores.at, self.z_scores.at, self.scale.width)
        self.centre_term = self.centre_weight * log(1 + squares / (self.scale.n_active or 1))
        is_far = squares > self.scale.maybe_far and self.scale.is_far(row)
        self.standing = FAR_OUTSIDE if is_far else ORDINARY

    def record(self):
        return {"scale": self.scale.record()}

    def restore(self, fields, list digests):
        self.scale.restore(fields.part("scale"), len(digests))
        self.fit_scale()
