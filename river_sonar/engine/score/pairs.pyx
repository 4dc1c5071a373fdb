"""Readings that follow each other closely, such as a pump's flow and its speed.

SONARC's kernel is as wide as a machine's modes are apart, so it hardly sees a reading that is ten
times its noise from where another puts it. A line for each pair does. To keep the cost linear, a
reading is paired only with the few before it, which covers every pair of up to five readings.
"""

cimport cython
from libc.math cimport fabs, isnan, log, sqrt

cdef Py_ssize_t NEIGHBOURS = 4, CELLS = sizeof(Pair) // sizeof(double)
cdef long long EVERY = 8  # rows, of which one is learned
cdef double FEWEST = 150, MOST = 1500  # rows learned
cdef double LOOSEST = 0.02, TIGHTEST = 1e-6  # the share of variance that a line leaves
cdef double USUAL = 4  # misses, which noise reaches


@cython.final
cdef class Pairs:
    def __cinit__(self):
        self.cells = Floats()

    cdef int widen(self, Py_ssize_t width) except -1:
        self.cells.resize(width * NEIGHBOURS * CELLS)
        self.width = width
        return 0

    cdef double strangeness(self, const double* row, const double* shown) noexcept:
        """0 unless a tie is broken. A reading counts unless it is NaN in `shown`."""
        cdef Pair* pair
        cdef Py_ssize_t j, k
        cdef double miss, most = USUAL
        for j in range(1, self.width):
            for k in range(min(j, NEIGHBOURS)):
                pair = <Pair*>self.cells.at + j * NEIGHBOURS + k
                if pair.per_miss and not isnan(shown[j] + shown[j - 1 - k]):
                    miss = row[j] - pair.y - pair.slope * (row[j - 1 - k] - pair.x)
                    if fabs(miss) * pair.per_miss > most:
                        self.first, self.second = j - 1 - k, j
                        self.is_clean = pair.furthest * pair.per_miss < 1.5 * USUAL
                        most = min(fabs(miss) * pair.per_miss, 1e3)
        return 4 * log(most / USUAL) if most > USUAL else 0.0

    cdef void learn(self, const double* row, const double* shown, long long count) noexcept:
        cdef Pair* pairs = <Pair*>self.cells.at
        cdef Py_ssize_t j, k
        if count % EVERY == 0:
            for j in range(1, self.width):
                for k in range(min(j, NEIGHBOURS)):
                    if not isnan(shown[j] + shown[j - 1 - k]):
                        learn_pair(pairs + j * NEIGHBOURS + k, row[j - 1 - k], row[j])

    cdef void forget(self, Py_ssize_t column) noexcept:
        cdef Pair* pairs = <Pair*>self.cells.at
        cdef Py_ssize_t k
        for k in range(NEIGHBOURS):
            pairs[column * NEIGHBOURS + k].n = pairs[column * NEIGHBOURS + k].per_miss = 0
            if column + 1 + k < self.width:
                pairs[(column + 1 + k) * NEIGHBOURS + k].n = 0
                pairs[(column + 1 + k) * NEIGHBOURS + k].per_miss = 0


cdef inline void learn_pair(Pair* pair, double x, double y) noexcept:
    cdef double dx = x - pair.x, dy = y - pair.y, left
    if not fabs(dx) + fabs(dy) < 1e100:
        return
    if pair.per_miss:
        pair.furthest = max(pair.furthest * (1 - 1 / MOST), fabs(dy - pair.slope * dx))
    else:
        pair.furthest = 0.0
    pair.n = min(pair.n + 1, MOST)
    cdef double share = 1 / pair.n
    pair.x, pair.y = pair.x + share * dx, pair.y + share * dy
    pair.xx = (1 - share) * (pair.xx + share * dx * dx)
    pair.xy = (1 - share) * (pair.xy + share * dx * dy)
    pair.yy = (1 - share) * (pair.yy + share * dy * dy)
    pair.per_miss = 0.0
    if min(pair.xx, pair.yy) > 1e-100:
        pair.slope = pair.xy / pair.xx
        left = pair.yy - pair.slope * pair.xy
        if pair.n >= FEWEST and left < LOOSEST * pair.yy:
            pair.per_miss = 1 / sqrt(max(left, TIGHTEST * pair.yy))
