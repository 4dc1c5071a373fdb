"""Keys that are alike: how each stands to the others, and how a new one starts from them.

A set of peers takes rows in rounds, one row for each key. At the end of a round, the median of how
the keys have moved is the set's common course. Each key follows that course by a line of its own,
so keys that have always differed are no fault. One that stays off its line has left its peers.
"""

cimport cython
from libc.math cimport INFINITY, NAN, copysign, expm1, fabs, isnan, log1p, sqrt
from libc.string cimport memcpy, memset

from .baseline.baseline cimport Baseline
from .baseline.bits cimport clip
from .score.reading cimport Reading

from .faults import Cause, Fault, Mark, Size

cdef Py_ssize_t FEWEST_PEERS = 3  # of two keys that part, either may be the one that left
cdef double YOUNG = 100  # rounds before a key's own line is trusted
cdef double WARY = 500  # rounds at which its usual gap is still doubled, as it has seen little
cdef double MEMORY = 2500  # rounds, as for a reading's own level
cdef double SMOOTHING = 16  # rounds; a spike is for the key's own monitor to find
cdef double STEADY = 0.6  # the mean sign of a key's misses, once it has been on one side for 15
cdef double USUAL_GAPS = 8  # a gap this many times the usual one pages: over six deviations
cdef double PULL = 3  # usual misses by which one value can teach
cdef double LEAST_SHARE = 0.01  # of its level: readings that are nearly exact differ by this anyway
cdef double COURSE_SHARE = 0.05  # of the common move, which no key follows exactly
cdef double CRITICAL = 4  # times the gap that pages; and as many times its last page pages again
# A newcomer has no line yet. It pages if it is this many rounds on end outside the others' values,
cdef double NEWCOMER_ROUNDS = 10
cdef double NEWCOMER_SPANS = 2  # by this many times their span,
cdef double NEWCOMER_SHARE = 0.2  # and by this share of their level
cdef double UNLIKE = 1 / 3.0  # two values' difference over their sum, when one is twice the other
cdef double LARGEST = 1e30

cdef enum:
    FINE
    SUSPECT  # it has left its peers, and no incident has taken that up
    HELD

# One reading of one key, beside the same reading of the others. Only doubles.
cdef struct Relation:
    double value  # in this round, or NaN
    double latest, low, high  # in the last round that it had one, with the range for it
    double n, age  # rounds in all, and those that its line rests on
    double is_newcomer
    double offset, centre, covariance, variance  # its line: value less course, on the course
    double noise  # its mean miss
    double gap, side  # its recent misses' mean, and their mean sign
    double usual_gap
    double status, first_row, first_time, n_wrong
    double away, paged, furthest, is_critical, is_worse, is_over

cdef Py_ssize_t RELATION = sizeof(Relation) // sizeof(double)


cdef inline Relation* relation_of(Peer peer, Py_ssize_t column) noexcept:
    return <Relation*>peer.cells.at + column


cdef inline double sign(double number) noexcept:
    return (number > 0) - (number < 0)


cdef inline double expected(const Relation* own, double course) noexcept:
    """The slope is 1 until the course has moved by more than the noise."""
    cdef double spread = own.variance + 4 * own.noise * own.noise
    return course + own.offset + (own.covariance / spread * (course - own.centre) if spread else 0)


cdef inline void learn(Relation* own, double course, double line) noexcept:
    cdef double miss = own.value - line, gap = fabs(own.gap), share, apart, moved
    if own.age >= YOUNG:
        miss = clip(miss, PULL * own.noise + LEAST_SHARE * fabs(line) / USUAL_GAPS)
        gap = min(gap, PULL * own.usual_gap + LEAST_SHARE * fabs(line) / USUAL_GAPS)
    own.n, own.age = own.n + 1, own.age + 1
    apart, moved = line + miss - course - own.offset, course - own.centre
    share = 1 / min(own.age, MEMORY)
    own.offset, own.centre = own.offset + share * apart, own.centre + share * moved
    if own.age > 1:
        share = 1 / min(own.n - 1, MEMORY)
        own.covariance += share * (apart * moved - own.covariance)
        own.variance += share * (moved * moved - own.variance)
        own.noise += share * (fabs(miss) - own.noise)
        own.usual_gap += share * (gap - own.usual_gap)


cdef inline void start_again(Relation* own) noexcept:
    own.age = own.gap = own.side = 0


cdef inline bint follow(Relation* own, double miss, double bar, bint is_off) noexcept:
    """Move on a reading that has left its peers. Returns whether its incident must look."""
    own.n_wrong += 1
    own.away += (miss - own.away) / min(own.n_wrong, SMOOTHING / 2)
    own.furthest = copysign(max(fabs(own.furthest), own.away * sign(own.furthest)), own.furthest)
    own.is_worse = own.status == HELD and fabs(own.away) > CRITICAL * max(bar, own.paged)
    if own.is_worse or own.status == SUSPECT:
        own.paged, own.is_critical = fabs(own.away), fabs(own.away) > CRITICAL * bar
    own.is_over = not is_off
    if own.status == SUSPECT and own.is_over:
        own.status = FINE
        own.gap = own.side = 0
        return False
    return own.is_over or own.is_worse or <long long>own.n_wrong % <long long>SMOOTHING == 1


cdef double median(double* values, Py_ssize_t n) noexcept:
    """Hoare's selection, which takes linear time and reorders the values."""
    cdef Py_ssize_t low = 0, high = n - 1, i, j, middle = n // 2
    cdef double pivot, below = -INFINITY
    while low < high:
        pivot, i, j = values[middle], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < middle else low, j if middle < i else high
    if n % 2:
        return values[middle]
    for i in range(middle):
        below = max(below, values[i])
    return (below + values[middle]) / 2


@cython.final
cdef class Peer:
    """One key among its peers. To the key's incidents, it is what finds faults of kind `peer`."""

    def __init__(self, label):
        self.label, self.names, self.cells = label, [], Floats()

    @property
    def relations(self):
        return self.cells.to_array().reshape(-1, RELATION)

    @relations.setter
    def relations(self, table):
        self.cells.assign(table)

    def restored(self, fields):
        if self.cells.size != RELATION * len(self.names) or len(set(self.names)) < len(self.names):
            fields.refuse("relations", f"{RELATION} numbers for each of its distinct names")

    def suspects(self):
        """The readings that have left their peers and have no incident yet, the worst first."""
        cdef Relation* own
        found = []
        for column, name in enumerate(self.names):
            own = relation_of(self, column)
            if own.status == SUSPECT:
                found.append((-fabs(own.away) / (own.high - own.low or 1), repr(name), name))
        return [name for *_, name in sorted(found)]

    def hold(self, name):
        relation_of(self, self.names.index(name)).status = HELD

    def cause(self, kind, name):
        cdef Relation* own = relation_of(self, self.names.index(name))
        numbers = own.latest, own.low, own.high
        if self.peers is not None and name in self.peers.logs:
            numbers = [copysign(expm1(min(fabs(one), 700.0)), one) for one in numbers]
        return Cause(name, *numbers)

    def fault(self, kind, name):
        cdef Relation* own = relation_of(self, self.names.index(name))
        cdef double far = fabs(own.furthest)
        first, end = int(own.first_row), self.row + (1 if own.is_over else 2)
        size = Size("up", 0.0, far) if own.furthest > 0 else Size("down", far, 0.0)
        return Fault(
            Mark(first, own.first_time), Mark(end, self.time), first, end - first, size,
            own.is_over != 0, own.is_critical != 0, own.is_worse != 0,
        )

    def release(self, kind, name, lesson):
        cdef Relation* own = relation_of(self, self.names.index(name))
        own.status = FINE
        own.gap = own.side = 0
        if lesson == "routine":
            own.usual_gap = max(own.usual_gap, 1.5 * fabs(own.furthest) / USUAL_GAPS)

    def accept(self, kind, name):
        """Where it now stands is normal. Returns what `undo` needs."""
        cdef Relation* own = relation_of(self, self.names.index(name))
        cdef bint was_newcomer = own.is_newcomer != 0
        self.release(kind, name, "none")
        if was_newcomer:
            own.is_newcomer = own.age = 0
            return [0.0, 1.0]
        own.offset += own.away
        return [own.away, 0.0]

    def undo(self, kind, name, change):
        cdef Relation* own = relation_of(self, self.names.index(name))
        own.offset -= change[0]
        if change[1]:
            own.is_newcomer, own.n, own.side = True, 0, 0

    def has_gone_back(self, name, change):
        return False

    def move(self, name):
        """The key's own monitor has taken a new level of this reading as normal."""
        cdef Relation* own
        if name in self.names:
            own = relation_of(self, self.names.index(name))
            if own.status != HELD:
                own.status, own.is_newcomer = FINE, False
                start_again(own)

    def distance(self, dict x not None):
        """How unlike its latest row is to another key's, or infinity if it is no good example."""
        cdef Relation* own
        cdef Py_ssize_t column, n = 0
        cdef double value, apart, total = 0.0
        for column, name in enumerate(self.names):
            own = relation_of(self, column)
            if own.status != FINE:
                return INFINITY
            value = x.get(name, NAN)
            if own.n >= YOUNG and fabs(value) < LARGEST:
                value = copysign(log1p(fabs(value)), value) if name in self.peers.logs else value
                apart = fabs(value - own.latest) / (fabs(value) + fabs(own.latest) or 1.0)
                if apart > UNLIKE and fabs(value - own.latest) > USUAL_GAPS * own.noise:
                    return INFINITY
                total, n = total + apart, n + 1
        return (total + len(x) - n) if n else INFINITY


@cython.final
cdef class PeerSet:
    """Every member has the set's names, in the set's order."""

    def __init__(self):
        self.members, self.names, self.reported = {}, [], []
        self.row_columns, self.row_logs, self.room = Floats(), Floats(), Floats()
        self.set_options((), {}, {})

    def set_options(self, logs, dict least_change not None, dict direction not None):
        self.logs, self.least_change, self.direction = frozenset(logs), least_change, direction
        self.row_names = None

    def add(self, key, Peer peer not None, Health health not None):
        """A new peer, or one that was stored, whose names may be in another order."""
        cdef Floats cells = peer.cells
        cdef Py_ssize_t old, column
        self.align(tuple(peer.names))
        names, peer.names, peer.cells = peer.names, self.names, Floats()
        widen(peer)
        for old in range(len(names)):
            column = <Py_ssize_t>self.row_columns.at[old]
            memcpy(relation_of(peer, column), <Relation*>cells.at + old, sizeof(Relation))
        peer.key, peer.peers, peer.health = key, self, health
        self.members[key] = peer
        if peer.has_reported:
            self.reported.append(peer)

    def remove(self, key):
        cdef Peer peer = self.members.pop(key)
        if peer.has_reported:
            self.reported.remove(peer)
        peer.peers, peer.names = None, list(peer.names)

    cdef int align(self, tuple names) except -1:
        cdef Py_ssize_t place
        if names != self.row_names:
            columns = {name: column for column, name in enumerate(self.names)}
            self.row_columns.resize(len(names))
            self.row_logs.resize(len(names))
            for place, name in enumerate(names):
                self.row_columns.at[place] = columns.setdefault(name, len(columns))
                self.row_logs.at[place] = name in self.logs
            if len(columns) > len(self.names):
                self.names[:] = columns
                for peer in self.members.values():
                    widen(peer)
        self.row_names = names
        return 0

    cdef list take(self, Peer peer, tuple names, const double* values, bint learn):
        """Take a key's row. If that ends a round, returns the peers whose incidents must look.

        A round ends when a key reports again, and half of the last round's keys have reported.
        """
        cdef list news = None
        cdef Py_ssize_t place
        cdef double value
        if peer.has_reported:
            self.n_repeats += 1
            if 2 * len(self.reported) >= self.n_before or self.n_repeats >= self.n_before:
                news = self.end_round()
        if names is not self.row_names:
            self.align(names)
        for place in range(len(names)):
            value = values[place]
            if fabs(value) < LARGEST:
                value = copysign(log1p(fabs(value)), value) if self.row_logs.at[place] else value
                relation_of(peer, <Py_ssize_t>self.row_columns.at[place]).value = value
        peer.learns, peer.row, peer.time = learn, peer.health.n_rows - 1, peer.health.cadence.last
        if not peer.has_reported:
            peer.has_reported = True
            self.reported.append(peer)
        return news

    cdef list end_round(self):
        cdef Py_ssize_t column
        cdef Peer peer
        cdef list news = []
        if self.room.size < 2 * len(self.reported):
            self.room.resize(4 * len(self.reported))
        for column in range(len(self.names)):
            self.compare(column)
        for peer in self.reported:
            if peer.has_news:
                news.append(peer)
            peer.has_reported, peer.has_news, peer.health.is_changed = False, False, True
        self.n_before, self.n_repeats, self.reported = len(self.reported), 0, []
        return news

    cdef int compare(self, Py_ssize_t column) except -1:
        """Judge one reading of the keys that have reported, and learn it."""
        cdef Py_ssize_t n = 0, n_known = 0, n_mature = 0, n_apart = 0, n_outside = 0
        cdef Py_ssize_t size = len(self.reported)
        cdef double* moves = self.room.at
        cdef double* raw = moves + size
        cdef double lowest = INFINITY, highest = -INFINITY, noise = 0.0, peers_gap = 0.0
        cdef Peer peer
        cdef Relation* own
        for peer in self.reported:
            own = relation_of(peer, column)
            if isnan(own.value):
                continue
            raw[n], n = own.value, n + 1
            if own.status == FINE and own.age:
                moves[n_known], n_known = own.value - own.offset, n_known + 1
            if own.status == FINE and own.n >= YOUNG:
                n_mature += 1
                peers_gap += (own.usual_gap - peers_gap) / n_mature
                lowest, highest = min(lowest, own.value), max(highest, own.value)
                noise = max(noise, own.noise)
                n_apart += fabs(own.side) > STEADY / 2 and 4 * fabs(own.gap) > own.high - own.low
                n_outside += max(own.latest - own.high, own.low - own.latest) > PULL * own.noise
        if n < FEWEST_PEERS:
            for peer in self.reported:
                relation_of(peer, column).value = NAN
            return 0

        name = self.names[column]
        cdef double least = self.least_change.get(name, 0.0)
        cdef double way = {"up": 1, "down": -1, None: 0}[self.direction.get(name)]
        cdef double course = median(moves, n_known) if n_known else median(raw, n)
        cdef double margin = max(
            NEWCOMER_SPANS * (highest - lowest) + USUAL_GAPS * noise,
            NEWCOMER_SHARE * max(fabs(lowest), fabs(highest)),
            least,
        )
        # When many part from the rest, none has left its peers. Their own monitors will say more.
        cdef bint is_split = n_apart > 1 and 4 * n_apart > n_mature
        cdef bint is_splitting = n_outside > 1 and 4 * n_outside > n_mature
        cdef double line, miss, bar, moved
        cdef bint is_off, is_leaving
        for peer in self.reported:
            own = relation_of(peer, column)
            if isnan(own.value):
                continue
            if is_split and own.status == FINE:
                start_again(own)
            line = expected(own, course) if own.age else own.value
            miss = own.value - line
            if not own.n:
                own.is_newcomer = own.is_newcomer or n_mature >= FEWEST_PEERS
            elif own.n >= YOUNG and own.status == FINE:
                own.is_newcomer = False

            if own.is_newcomer and n_mature >= FEWEST_PEERS:
                miss = own.value - min(max(own.value, lowest), highest)
                bar, own.low, own.high = margin, lowest, highest
                is_off = fabs(miss) > (bar if own.status == FINE else bar / 2) and miss * way >= 0
                own.side = (own.side + 1) * is_off
                is_leaving = own.side >= NEWCOMER_ROUNDS
                if own.status != FINE:  # one value that is back ends nothing
                    own.gap = 0 if is_off else own.gap + 1
                    is_off = own.gap < NEWCOMER_ROUNDS
                if own.side <= 1 and own.status == FINE:
                    own.first_row, own.first_time = peer.row, peer.time
            elif own.is_newcomer:  # there is nobody to compare it with
                own.side, bar, is_off, is_leaving = 0, INFINITY, True, False
            else:
                bar = USUAL_GAPS * max(own.usual_gap, peers_gap) * (1 + WARY / (own.n + 1))
                moved = fabs(course - own.centre)
                bar += COURSE_SHARE * moved + max(0.0, moved - 2 * sqrt(own.variance)) / 2
                bar = max(bar, LEAST_SHARE * fabs(line), least)
                own.low, own.high = line - bar, line + bar
                own.gap += (miss - own.gap) / SMOOTHING
                own.side += (sign(miss) - own.side) / SMOOTHING
                if own.status == FINE and own.side * sign(own.gap) < STEADY / 2:
                    own.gap = clip(own.gap, bar) if own.age >= YOUNG else own.gap  # after a spike
                    own.first_row, own.first_time = peer.row, peer.time
                is_leaving = (
                    own.age >= YOUNG
                    and not is_splitting
                    and min(own.gap * sign(miss), fabs(miss)) > bar
                    and own.side * sign(miss) > STEADY
                    and miss * way >= 0
                )
                is_off = is_leaving if own.status == FINE else (
                    own.side * sign(own.furthest) > STEADY / 2 and fabs(own.gap) > bar / 2
                )

            own.latest = own.value
            if own.status == FINE and is_leaving:
                own.status, own.n_wrong, own.furthest, own.is_critical = SUSPECT, 0, miss, False
            if own.status != FINE:
                peer.has_news |= follow(own, miss, bar, is_off)
            elif peer.learns:
                learn(own, course, line)
            own.value = NAN
        return 0


cdef int widen(Peer peer) except -1:
    cdef Py_ssize_t column, before = peer.cells.size // RELATION
    peer.cells.resize(RELATION * len(peer.names))
    for column in range(before, len(peer.names)):
        relation_of(peer, column).value = NAN
    return 0


# A new key starts as a copy of a peer's monitor. Its level, and the size of its rhythm, may be its
# own. Recursive least squares finds both from its first values, in units of the reading's noise.

cdef double FIT_VALUES = 64  # after which the level is left to the baseline
cdef double SIZE_DOUBT = 0.3  # how far a peer's rhythm may be from the key's own, as a share
cdef double SIZE_KNOWN = 0.01
cdef double LONGEST_FIT = 20_000  # values; over three days at a value every 15 seconds

cdef struct Fit:
    double n  # values so far, or -1 once it is over
    double level, both, size  # the variances of the two estimates, and their covariance


@cython.final
cdef class Transfer:
    def __init__(self, Py_ssize_t n_readings):
        self.cells = Floats(n_readings * sizeof(Fit) // sizeof(double))

    @property
    def fits(self):
        return self.cells.to_array().reshape(-1, sizeof(Fit) // sizeof(double))

    @fits.setter
    def fits(self, table):
        self.cells.assign(table)

    cdef int prepare(self, Judge judge, const Moment* now) except -1:
        """Before a row is judged: a reading's first value sets its level."""
        cdef Py_ssize_t j
        cdef Fit* fit
        cdef Reading reading
        cdef Baseline baseline
        cdef double value
        for j in range(min(len(judge.readings), self.cells.size * sizeof(double) // sizeof(Fit))):
            fit, value = <Fit*>self.cells.at + j, judge.columns.cells.at[j]
            if fit.n or isnan(value):
                continue
            reading = judge.readings[j]
            baseline = reading.baseline
            baseline.look(value, now)
            judge.pairs.forget(j)
            baseline.state.level, baseline.state.tick = baseline.level, baseline.tick
            baseline.state.slope = 0.0
            baseline.move(0.0, 1.0, baseline.state.age)
            fit.level = 1 + (baseline.error / (baseline.state.spread or INFINITY)) ** 2
            fit.size = SIZE_DOUBT**2 if baseline.rhythm.swing else 0.0
            if baseline.state.spread:
                improve(fit, baseline, baseline.error)
            else:
                baseline.shift(baseline.error, 1.0)
            fit.n = 1
            memset(baseline.state.errors, 0, sizeof(baseline.state.errors))
            reading.settle()
        return 0

    cdef bint adjust(self, Judge judge) except -1:
        """After a row has been learned. Returns whether any reading is still being fitted."""
        cdef Py_ssize_t j
        cdef Fit* fit
        cdef Reading reading
        cdef Baseline baseline
        cdef bint goes_on = False
        cdef double reach
        for j in range(min(len(judge.readings), self.cells.size * sizeof(double) // sizeof(Fit))):
            fit, reading = <Fit*>self.cells.at + j, judge.readings[j]
            baseline = reading.baseline
            goes_on |= fit.n >= 0
            if fit.n <= 0 or isnan(reading.value) or reading.is_held:
                continue
            fit.n += 1
            if fit.n > 2 and baseline.state.spread:  # `prepare` took the first value
                reach = max(baseline.below, baseline.above)
                improve(fit, baseline, clip(baseline.error, reach))
            if fit.n >= LONGEST_FIT or (fit.n >= FIT_VALUES and fit.size < SIZE_KNOWN**2):
                baseline.state.age, fit.n = min(baseline.state.age, fit.n), -1
        return goes_on


cdef void improve(Fit* fit, Baseline baseline, double error) noexcept:
    cdef double noise = baseline.state.spread, rhythm = baseline.rhythm.offset / noise
    cdef double by_level = fit.level + fit.both * rhythm, by_size = fit.both + fit.size * rhythm
    cdef double doubt = baseline.widening**2 + by_level + by_size * rhythm
    cdef double shift = error * by_level / doubt, stretch = error / noise * by_size / doubt
    fit.level -= by_level * by_level / doubt
    fit.both -= by_level * by_size / doubt
    fit.size -= by_size * by_size / doubt
    baseline.shift(shift, 1 + clip(stretch, SIZE_DOUBT))
    baseline.state.moved += shift
