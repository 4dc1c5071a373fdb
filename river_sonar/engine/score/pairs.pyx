"""Readings that follow each other closely, such as a pump's flow and its speed.

SONARC's kernel is as wide as a machine's modes are apart, so it hardly sees a reading that is ten
times its noise from where another puts it. A line for each pair does, and so do its curve and
its modes. To keep the cost linear, a reading is in only a few pairs. Each tries the earlier
readings in turn, and stays with one that fits.
"""

cimport cython
from libc.math cimport fabs, isnan, log, sqrt

from ..baseline.bits cimport clip, fraction
from ..borrowed cimport item_of
from .curve cimport begin_curve, forget_curve, is_outgrown, is_tried, learn_curve, off_curve
from .modes cimport (
    OVERSTAY,
    excuse_stay,
    follow_modes,
    forget_modes,
    has_overstayed,
    has_tie,
    is_at_a_mode,
    is_changing_mode,
    off_level,
    set_reach,
)
from .reading cimport Reading

cdef Py_ssize_t LINES = 4, CELLS = sizeof(Pair) // sizeof(double)
cdef double PLACES = 52  # as many bits as a double holds
cdef long long EVERY = 8  # rows, of which one is learned
cdef double FEWEST = 150, MOST = 1500  # rows learned
cdef double FIRST_TRIAL = 16  # rows learned, for each partner; each sweep takes longer
cdef double HOPELESS = 0.2, LOOSEST = 0.02, TIGHTEST = 1e-6  # shares of variance that a line leaves
cdef double BIAS_ROWS = 16, BIASED = 1.5  # rows learned; usual misses, which their mean never is
cdef double USUAL = 4  # misses, which noise reaches


@cython.final
cdef class Pairs:
    def __cinit__(self):
        self.cells, self.modes, self.curves = Floats(), Floats(), Floats()

    cdef int widen(self, Py_ssize_t width) except -1:
        self.cells.resize(width * LINES * CELLS)
        self.modes.resize(width * LINES * (sizeof(Modes) // sizeof(double)))
        self.curves.resize(width * LINES * (sizeof(Curve) // sizeof(double)))
        self.width = width
        return 0

    cdef inline Pair* _pair(self, Py_ssize_t j, Py_ssize_t k) noexcept nogil:
        return <Pair*>self.cells.at + j * LINES + k

    cdef inline Modes* _modes(self, const Pair* pair) noexcept nogil:
        return <Modes*>self.modes.at + (pair - <const Pair*>self.cells.at)

    cdef inline Curve* _curve(self, const Pair* pair) noexcept nogil:
        return <Curve*>self.curves.at + (pair - <const Pair*>self.cells.at)

    cdef inline Pair* _pair_with(
        self, Py_ssize_t column, Py_ssize_t j, Py_ssize_t k
    ) noexcept nogil:
        """The kth pair of reading j, or NULL if this column is not in it."""
        cdef Pair* pair = self._pair(j, k)
        return pair if column in (j, partner(pair, j - 1 - k)) else NULL

    cdef double strangeness(self, const double* row, const double* shown) noexcept nogil:
        """0 unless a tie is broken. A reading counts unless it is NaN in `shown`."""
        cdef Pair* pair
        cdef Py_ssize_t i, j, k
        cdef double most = USUAL
        self.has_modes = self.has_overstay = False
        for j in range(1, self.width):
            for k in range(min(j, LINES)):
                pair = self._pair(j, k)
                if not (pair.per_miss or pair.has_tie or pair.is_curved):
                    continue
                if pair.has_tie:
                    self.has_modes = True
                    self.has_overstay |= has_overstayed(self._modes(pair), OVERSTAY)
                i = partner(pair, j - 1 - k)
                if not isnan(shown[j] + shown[i]):
                    most = self._weigh(pair, i, j, row, most)
        return 4 * log(most / USUAL) if most > USUAL else 0.0

    cdef double _weigh(
        self, const Pair* pair, Py_ssize_t i, Py_ssize_t j, const double* row, double most
    ) noexcept nogil:
        """Returns the most misses so far, and notes this pair if they are its own."""
        cdef double[2] point = [row[i], row[j]]
        cdef double off_line = misses(pair, row[i], row[j])
        cdef const Modes* modes = self._modes(pair)
        cdef double off_first = off_level(modes, point, 0) if pair.has_tie else 0.0
        cdef double off_second = off_level(modes, point, 1) if pair.has_tie else 0.0
        cdef double miss = USUAL * max(off_first, off_second)
        cdef bint is_clean = True
        if off_line > max(miss, most) and is_known(pair, row[i], row[j]):
            miss, is_clean = off_line, pair.furthest * pair.per_miss < 1.5 * USUAL
        cdef double astray = off_curve(self._curve(pair), row[i], row[j]) if pair.is_curved else 0.0
        if astray > miss:
            miss, is_clean = astray, self._curve(pair).furthest < 1.5 * USUAL
        if not miss > most or is_changing_mode(modes, point):
            return most
        self.first, self.second, self.is_clean = i, j, is_clean
        if min(off_first, off_second) < 1 < max(off_first, off_second):  # the other is at a mode
            self.first = self.second = i if off_first > 1 else j
        return min(miss, 1e3)

    cdef (bint, float) holding(self, Py_ssize_t column, const double* row) noexcept nogil:
        """Whether this reading has a tie that holds at a known place, and the mean count."""
        cdef Pair* pair
        cdef Py_ssize_t i, j, k
        cdef bint has_own = False
        cdef float count = 0
        for j in range(1, self.width):
            for k in range(min(j, LINES)):
                pair = self._pair(j, k)
                if pair.per_miss:
                    i = partner(pair, j - 1 - k)
                    if misses(pair, row[i], row[j]) <= USUAL and is_known(pair, row[i], row[j]):
                        has_own, count = has_own or column in (i, j), count + 1
        return has_own, 2 * count / self.width

    cdef bint is_in_mode(self, Py_ssize_t column, const double* row, bint is_held) noexcept nogil:
        cdef Pair* pair
        cdef Py_ssize_t i, j, k
        if not self.has_modes:  # or each held reading of a wide stream would search them all
            return False
        for j in range(column, self.width):
            for k in range(min(j, LINES)):
                pair = self._pair_with(column, j, k)
                if pair != NULL and pair.has_tie:
                    i = partner(pair, j - 1 - k)
                    if is_at_a_mode(self._modes(pair), [row[i], row[j]], is_held):
                        return True
        return False

    cdef double rows_parting(self, Py_ssize_t column) noexcept nogil:
        """From a tie, before it paged. 0 if that was sudden, or if it has come back."""
        cdef Pair* pair
        cdef Py_ssize_t j, k
        for j in range(column, self.width):
            for k in range(min(j, LINES)):
                pair = self._pair_with(column, j, k)
                if pair != NULL and pair.n_paused > BIAS_ROWS and fabs(pair.bias) > BIASED:
                    return EVERY * pair.n_paused
        return 0

    cdef bint mark_overstay(self, list readings) noexcept nogil:
        """Of all the machine's readings, so that they page together. Returns whether it is news."""
        cdef Pair* pair
        cdef Py_ssize_t i, j, k
        cdef bint is_news = False
        for j in range(1, self.width):
            for k in range(min(j, LINES)):
                pair = self._pair(j, k)
                if has_overstayed(self._modes(pair), 1):
                    i = partner(pair, j - 1 - k)
                    is_news |= (<Reading>item_of(readings, i)).mark_overstay()
                    is_news |= (<Reading>item_of(readings, j)).mark_overstay()
        return is_news

    cdef void learn(self, const double* row, const double* shown, long long count) noexcept nogil:
        cdef Pair* pair
        cdef Py_ssize_t i, j, k
        cdef bint is_held
        if count % EVERY == 0:
            for j in range(1, self.width):
                for k in range(min(j, LINES)):
                    pair = self._pair(j, k)
                    i = partner(pair, j - 1 - k)
                    is_held = isnan(shown[j] + shown[i])
                    self._learn(pair, row[i], row[j], is_held)
                    if not is_held and j - 1 - k >= LINES and is_hopeless(pair):
                        self._start_again(pair)
                        try_next(pair, i)

    cdef void _learn(self, Pair* pair, double x, double y, bint is_held) noexcept nogil:
        cdef Modes* modes = self._modes(pair)
        if modes.axes[0].per_reach and fabs(x) + fabs(y) < 1e100:
            follow_modes(modes, [x, y], is_held)
            pair.has_tie = has_tie(modes)
        if is_held and pair.n_paused and fabs(x) + fabs(y) < 1e100:
            follow_bias(pair, x, y)
        if not is_held and learn_pair(pair, x, y):
            set_reach(&modes.axes[0], sqrt(pair.xx))
            set_reach(&modes.axes[1], sqrt(pair.yy))
            self._learn_curve(pair, x, y)

    cdef void _learn_curve(self, Pair* pair, double x, double y) noexcept nogil:
        """Most pairs prove to have none, and then cost nothing for a while."""
        cdef Curve* curve = self._curve(pair)
        cdef double lean, left = 1 - pair.xy * pair.xy / (pair.xx * pair.yy)
        pair.curve_wait = max(pair.curve_wait - 1, 0.0)
        if not curve.per_x or is_outgrown(curve, pair.x, pair.xx):
            pair.is_curved = False
            if pair.curve_wait or pair.n < FEWEST:
                return
            pair.n_failed += left > 0.5 and not pair.n_failed % 3  # it does not keep rising
            lean = 0.5 if not pair.n_failed % 3 else pair.n_failed % 3 - 1
            begin_curve(curve, pair.x, pair.y, pair.xx, pair.xy, pair.yy, lean)
        learn_curve(curve, x, y)
        if is_tried(curve):
            pair.is_curved = curve.missed < min(LOOSEST, left / 2) and not pair.has_tie
            if not pair.is_curved and curve.missed > min(2 * LOOSEST, 0.8 * left):
                forget_curve(curve)
                pair.n_failed += 1
                pair.curve_wait = min(FEWEST * pair.n_failed, MOST)

    cdef void _start_again(self, Pair* pair) noexcept nogil:
        pair.n = pair.n_paused = pair.per_miss = pair.per_x = pair.per_y = 0
        pair.has_tie = pair.is_curved = pair.n_failed = pair.curve_wait = 0
        forget_modes(self._modes(pair))
        forget_curve(self._curve(pair))

    cdef void accept_stay(self, Py_ssize_t column) noexcept nogil:
        cdef Pair* pair
        cdef Py_ssize_t j, k
        for j in range(column, self.width):
            for k in range(min(j, LINES)):
                pair = self._pair_with(column, j, k)
                if pair != NULL:
                    excuse_stay(self._modes(pair))

    cdef void forget(self, Py_ssize_t column) noexcept nogil:
        cdef Pair* pair
        cdef Py_ssize_t j, k
        for j in range(column, self.width):
            for k in range(min(j, LINES)):
                pair = self._pair_with(column, j, k)
                if pair != NULL:
                    self._start_again(pair)


cdef inline Py_ssize_t partner(const Pair* pair, Py_ssize_t nearest) noexcept nogil:
    return nearest - <Py_ssize_t>pair.skipped if 0 < pair.skipped <= nearest else nearest


cdef inline double above_line(const Pair* pair, double x, double y) noexcept nogil:
    """In its usual misses."""
    return (y - pair.y - pair.slope * (x - pair.x)) * pair.per_miss


cdef inline double misses(const Pair* pair, double x, double y) noexcept nogil:
    return fabs(above_line(pair, x, y))


cdef inline bint is_hopeless(const Pair* pair) noexcept nogil:
    return pair.n >= min(FIRST_TRIAL * (1 + pair.n_sweeps)**2, MOST) and (
        pair.xy * pair.xy <= (1 - HOPELESS) * pair.xx * pair.yy
        and not (pair.has_tie or pair.is_curved)
    )


cdef inline void try_next(Pair* pair, Py_ssize_t tried) noexcept nogil:
    if tried >= LINES:
        pair.skipped += LINES
    else:
        pair.skipped, pair.n_sweeps = 0, pair.n_sweeps + 1


cdef inline long long place_of(double value, double per_unit) noexcept nogil:
    return 1LL << <int>(PLACES * fraction(value * per_unit / PLACES))


cdef inline bint is_known(const Pair* pair, double x, double y) noexcept nogil:
    """Where neither reading has been, the line is a guess: two modes always lie on one."""
    return has_been(pair.x_places, pair.per_x, x, (x - pair.x)**2 / pair.xx) or (
        has_been(pair.y_places, pair.per_y, y, (y - pair.y)**2 / pair.yy)
    )


cdef inline bint has_been(
    double places, double per_unit, double value, double squared_deviations
) noexcept nogil:
    """Places wrap around, so one that is far from the mean may be another's."""
    return squared_deviations < 12 and 0 != <long long>places & place_of(value, per_unit)


cdef inline void note_place(
    double* places, double* per_unit, double value, double variance
) noexcept nogil:
    """A deviation has from four to sixteen places. When it outgrows that, they begin again."""
    if not 16 < variance * per_unit[0] * per_unit[0] < 256:
        places[0], per_unit[0] = 0, 8 / sqrt(variance)
    places[0] = <long long>places[0] | place_of(value, per_unit[0])


cdef inline void follow_bias(Pair* pair, double x, double y) noexcept nogil:
    pair.bias += (clip(above_line(pair, x, y), USUAL) - pair.bias) / BIAS_ROWS


cdef inline bint is_parting(Pair* pair, double x, double y) noexcept nogil:
    """Whether misses that used to cancel now lie to one side. A line would follow such wear."""
    follow_bias(pair, x, y)
    if pair.wander < 0.15 and pair.n_tied > max(2 * FEWEST, pair.n_paused):
        # A new mode is off the line at once.
        if fabs(pair.bias) > BIASED and (pair.n_paused or misses(pair, x, y) < 2 * BIASED):
            pair.n_paused += 1
            return True
    pair.n_paused *= fabs(pair.bias) > BIASED / 3
    pair.n_tied = min(pair.n_tied + 1, MOST)
    pair.wander += (pair.bias * pair.bias - pair.wander) / pair.n_tied
    return False


cdef inline bint learn_pair(Pair* pair, double x, double y) noexcept nogil:
    """Returns whether both readings have varied."""
    cdef double dx = x - pair.x, dy = y - pair.y, left
    if not fabs(dx) + fabs(dy) < 1e100:
        return False
    if misses(pair, x, y) > 2 * USUAL and not is_known(pair, x, y):
        pair.n, pair.per_miss = FIRST_TRIAL, 0  # a new mode is off the line, and must weigh as much
    if pair.per_miss and is_parting(pair, x, y):
        return False
    if pair.per_miss:
        pair.furthest = max(pair.furthest * (1 - 1 / MOST), fabs(dy - pair.slope * dx))
    else:
        pair.furthest = pair.bias = pair.n_tied = pair.n_paused = 0.0
    pair.n = min(pair.n + 1, MOST)
    cdef double share = 1 / pair.n
    pair.x, pair.y = pair.x + share * dx, pair.y + share * dy
    pair.xx = (1 - share) * (pair.xx + share * dx * dx)
    pair.xy = (1 - share) * (pair.xy + share * dx * dy)
    pair.yy = (1 - share) * (pair.yy + share * dy * dy)
    cdef double before = pair.per_miss * (pair.n >= 3 * FEWEST)
    pair.per_miss = 0.0
    if min(pair.xx, pair.yy) > 1e-100:
        note_place(&pair.x_places, &pair.per_x, x, pair.xx)
        note_place(&pair.y_places, &pair.per_y, y, pair.yy)
        pair.slope = pair.xy / pair.xx
        left = pair.yy - pair.slope * pair.xy
        if pair.n >= FEWEST and left < LOOSEST * pair.yy:
            pair.per_miss = 1 / sqrt(max(left, TIGHTEST * pair.yy))
            # Or its usual miss would grow with a slow fault, such as a pump's wear.
            pair.per_miss = max(pair.per_miss, before * (1 - 0.5 * share))
        return True
    return False
