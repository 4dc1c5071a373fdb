"""What the alarm policy asks of a detector, and our detectors' answer: columns and a model."""

cimport cython
from libc.math cimport INFINITY, NAN, isnan
from libc.stdlib cimport qsort
from libc.string cimport memcpy

import warnings

import numpy as np

from .floats cimport Floats
from .lock cimport acquire, release
from .sonar.model cimport Rule, Scale

from ..records import Fields
from ..schema import Attribute, Merged, arguments_of, declare, record, restore
from .columns import COLUMNS
from .readings import digest
from .sonar.model import CERTAIN, LONGEST_BLOCK
from .sonar.schema import SETTINGS

cdef Py_ssize_t BLOCK_CELLS = 2**18


cdef class Scorer:
    """`read` takes a row, and the other methods are about that row. Hold `lock` throughout."""

    def __cinit__(self):
        self.lock, self.certain = Lock(), INFINITY

    cdef int read_at(self, InputRows source, Py_ssize_t position) except -1:
        return self.read(source.mapping(position))

    cpdef int read(self, x) except -1:
        raise NotImplementedError

    cpdef bint has_readings(self) except -1:
        raise NotImplementedError

    cpdef double score(self) except? -1:
        raise NotImplementedError

    cpdef bint learn(self) except -1:
        """Returns whether the detector restarted."""
        raise NotImplementedError

    cpdef double lift(self) except? -1:
        """What learning the row added to the atanh of every score, if the detector knows."""
        return 0.0

    cpdef dict kept(self):
        """A copy of the row that `read` can take later."""
        raise NotImplementedError

    cpdef dict explanation(self):
        """Each observed feature's share of the score, largest first."""
        raise NotImplementedError

    cpdef dict usual_ranges(self, list names):
        """For those of these features whose range is known."""
        raise NotImplementedError

    cpdef int take_as_normal(self, Py_ssize_t n_recent) except -1:
        """Start again from the rows learned last."""
        raise NotImplementedError

    def check(self, source, positions):
        """Refuse a batch, or these rows of it, before any is learned."""

    def score_one(self, x):
        acquire(self.lock)
        try:
            self.read(x)
            return self.score()
        finally:
            release(self.lock)


@cython.final
cdef class Learner(Scorer):
    def __init__(self, settings, Columns columns=None):
        self.model, self.columns = Model(settings), Columns() if columns is None else columns
        if columns is not None:
            self.model.widen([digest(name) for name in columns.names])
        self.is_calibrated = settings.standardize
        self.certain = CERTAIN if self.is_calibrated else INFINITY

    @property
    def settings(self):
        return self.model.settings

    cdef int read_at(self, InputRows source, Py_ssize_t position) except -1:
        return self.columns.read(source.row(position))

    cpdef int read(self, x) except -1:
        return self.columns.read(x)

    cpdef bint has_readings(self) except -1:
        return self.columns.n_observed > 0

    cpdef double score(self) except? -1:
        return self.model.look(self.columns.cells.at)

    cpdef bint learn(self) except -1:
        if self.columns.new:
            self._warn_of_dropped_zeros()
            digests = {name: digest(name) for name in self.columns.new}
            self.model.widen([digests[name] for name in self.columns.add_new()])
        return self.model.learn(self.columns.cells.at)

    cpdef double lift(self) except? -1:
        return self.model.lift

    cpdef dict kept(self):
        return self.columns.observed()

    cpdef int take_as_normal(self, Py_ssize_t n_recent) except -1:
        return self.model.restart_warm(n_recent)

    def _warn_of_dropped_zeros(self):
        """A one-hot encoder names its columns `field_value`, and a sparse one gives only 1s."""
        cdef Py_ssize_t j
        new = [name for name, value in self.columns.new.items() if value == 1]
        fields = {name.partition("_")[0] for name in new if type(name) is str and "_" in name}
        for j, name in enumerate(self.columns.names if fields else ()):
            if isnan(self.columns.cells.at[j]) and str(name).partition("_")[0] in fields:
                if set(self.model.recent.observed(j)) == {1}:
                    warnings.warn(
                        "features that are either 1 or absent look like one-hot columns without "
                        "their zeros. An absent key counts as not observed, so a rare or new "
                        "category cannot alarm. Use OneHotEncoder(drop_zeros=False), or "
                        "Monitor(categories=...)"
                    )
                    return

    cpdef dict explanation(self):
        cdef Py_ssize_t j, n = 0
        cdef double* row = self.columns.cells.at
        cdef Floats parts = Floats(self.model.width)
        self.model.blame(row, parts.at)
        names = []
        for j in range(parts.size):
            if not isnan(row[j]):
                names.append(self.columns.names[j])
                parts.at[n] = parts.at[j]
                n += 1
        names.extend(self.columns.new)
        parts.resize(n)
        parts.resize(len(names))
        return ranked_shares(names, parts)

    cpdef dict usual_ranges(self, list names):
        cdef Py_ssize_t j
        cdef Scale scale = self.model.space.scale
        ranges = {}
        for name in names:
            j = self.columns.position.get(name, -1)
            if 0 <= j < scale.width and scale.is_active(j):
                ranges[name] = scale.usual_range(j)
        return ranges

    def check(self, InputRows source not None, positions):
        self.columns.check(source, positions)

    def learn_one(self, x):
        acquire(self.lock)
        try:
            self.read(x)
            self.learn()
        finally:
            release(self.lock)

    def explain_one(self, x):
        with self.lock:
            self.read(x)
            return self.explanation()

    def shortfall(self, x, double epsilon):
        """(ρ(1 − ε) − w·z)/‖w‖, which is positive outside the margin. NaN while w is 0."""
        cdef Rule rule
        with self.lock:
            self.read(x)
            self.score()
            rule = self.model.rule
            if not (self.model.space.is_ready and rule.norm and self.model.n_learned):
                return NAN
            return (rule.rho() * rule.unit() * (1 - epsilon) - self.model.product) / rule.norm

    def run(self, InputRows source not None, bint learn, bint keep_scores):
        scores = np.empty(source.size if keep_scores else 0)
        with self.lock:
            self.columns.check(source)
            if learn:
                self._learn_all(source, scores)
            else:
                self._score_all(source, scores)
        return scores

    cdef int _learn_all(self, InputRows source, double[::1] scores) except -1:
        cdef Stretch stretch = Stretch(self, source, None)
        cdef Py_ssize_t i, n, position = 0
        cdef bint is_due
        while position < source.size:
            n, is_due = stretch.read(position), False
            if not n:
                self.read_at(source, position)
                if len(scores):
                    scores[position] = self.score()
                self.learn()
                position += 1
                heed_signals(position)
                continue
            with nogil:
                for i in range(n):
                    if scores.shape[0]:
                        scores[position] = self.model.look(stretch.row(i))
                    position += 1
                    is_due = self.model.take(stretch.row(i))
                    if is_due:
                        break
            if is_due and self.model.settle():
                stretch.cut_at = position
            PyErr_CheckSignals()
        return 0

    cdef int _score_all(self, InputRows source, double[::1] scores) except -1:
        """Scoring needs no Python, so other threads run while a block of rows is scored."""
        cdef Py_ssize_t i, start, n, width = self.columns.width
        cdef Py_ssize_t most = 1 + BLOCK_CELLS // (1 + width)
        cdef Floats block = Floats(min(most, len(scores)) * width)
        for start in range(0, len(scores), most):
            n = min(most, len(scores) - start)
            for i in range(n):
                self.read_at(source, start + i)
                memcpy(block.at + i * width, self.columns.cells.at, width * sizeof(double))
            with nogil:
                for i in range(n):
                    scores[start + i] = self.model.look(block.at + i * width)
            heed_signals(0)
        return 0

    def __reduce__(self):
        # For a subclass of a detector whose own `__getstate__` copies its attributes.
        with self.lock:
            return restore_learner, (Fields(record(self), "detector"),)


declare(
    Learner,
    arguments=arguments_of(
        Learner.__init__, features=Attribute("columns", COLUMNS), settings=SETTINGS
    ),
    model=Merged(),
)


@cython.final
cdef class Stretch:
    """Rows of a batch that are read ahead, so that a model can learn them without the GIL.

    The model's own lock keeps other threads out meanwhile.
    """

    def __init__(self, Learner learner not None, InputRows source not None, learn):
        self.learner, self.source, self.learn = learner, source, learn
        self.cells, self.cut_at = Floats(), -source.size

    cdef Py_ssize_t read(self, Py_ssize_t position) except -1:
        """Returns how many rows it has from this one on, or 0 if they would be too few.

        They end at the map's next refresh, and before a row that is not learned, is empty or has a
        new feature. After one that ended early they start short, so that little is read in vain.
        """
        cdef Py_ssize_t n, most = min(self.source.size - position, 2 * (position - self.cut_at))
        most = min(most, self.learner.model.rows_left)
        if most < SHORTEST_STRETCH:
            return 0
        cdef Columns columns = self.learner.columns
        self.width = columns.width
        cdef Py_ssize_t room = SHORTEST_STRETCH + BLOCK_CELLS // (1 + self.width)
        room = min(room, self.source.size, <Py_ssize_t>LONGEST_BLOCK)
        self.cells.resize(room * self.width)
        most = min(most, room)
        for n in range(most):
            self.learner.read_at(self.source, position + n)
            if columns.new or not columns.n_observed or (
                self.learn is not None and not self.learn[position + n]
            ):
                self.cut_at = position + n
                return n if n >= SHORTEST_STRETCH else 0
            memcpy(self.row(n), columns.cells.at, self.width * sizeof(double))
        return most

    cdef double* row(self, Py_ssize_t i) noexcept nogil:
        return self.cells.at + i * self.width


def restore_learner(fields):
    return restore(Learner.__new__(Learner), fields)


cpdef dict shares(dict blame):
    """Largest first and summing to 1. Equal if nothing is to blame."""
    cdef Floats parts = Floats(len(blame))
    cdef Py_ssize_t i
    for i, part in enumerate(blame.values()):
        parts.at[i] = part
    return ranked_shares(list(blame), parts)


cdef dict ranked_shares(list names, Floats parts):
    cdef Py_ssize_t i, n = parts.size
    cdef Floats pairs = Floats(2 * n)  # each part, and its place
    cdef double total = 0.0
    for i in range(n):
        pairs.at[2 * i], pairs.at[2 * i + 1] = parts.at[i], i
        total += parts.at[i]
    if not total > 0:
        return {name: 1.0 / n for name in names}
    qsort(pairs.at, n, 2 * sizeof(double), larger_first)
    return {names[<Py_ssize_t>pairs.at[2 * i + 1]]: pairs.at[2 * i] / total for i in range(n)}


cdef int larger_first(const void* first, const void* second) noexcept nogil:
    cdef const double* a = <const double*>first
    cdef const double* b = <const double*>second
    return -1 if a[0] > b[0] or (a[0] == b[0] and a[1] < b[1]) else 1
