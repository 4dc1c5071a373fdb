"""Keys that are alike: how each stands to the others.

A set of peers takes rows in rounds, one row for each key. At the end of a round, the median of how
the keys have moved is the set's common course. Each key follows that course by a line of its own,
so keys that have always differed are no fault. One that stays off its line has left its peers.
"""

cimport cython
from libc.math cimport INFINITY, NAN, copysign, expm1, fabs, isnan, log1p, sqrt
from libc.string cimport memcpy

from .baseline.bits cimport clip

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
cdef double NEWCOMER_SHARE = 0.5  # and by this share of their level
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
    double is_calm, first_row, first_time  # when it last was, which is when a fault began
    double status, n_wrong
    double away, paged, furthest, is_critical, is_worse, is_over

# One reading of all the keys in a round. A key is sound if it is mature and among its peers.
cdef struct Round:
    Py_ssize_t n_keys, n_sound
    double course
    double lowest, highest, noise, usual_gap  # of the sound keys
    # When many part from the rest, none has left its peers, and their own monitors say more.
    bint is_splitting, is_split
    double least, way  # the options `least_change` and `direction`

cdef struct Finding:
    double miss, bar
    bint is_off  # it has left its peers, or is still away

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


cdef inline Finding judge_by_line(Relation* own, const Round* round, double line) noexcept:
    cdef double miss = own.value - line, moved = fabs(round.course - own.centre)
    cdef double bar = USUAL_GAPS * max(own.usual_gap, round.usual_gap) * (1 + WARY / (own.n + 1))
    # Where the course has never been, the line is a guess.
    bar += COURSE_SHARE * moved + max(0.0, moved - 2 * sqrt(own.variance)) / 2
    bar = max(bar, LEAST_SHARE * fabs(line), round.least)
    own.low, own.high = line - bar, line + bar
    own.gap += (miss - own.gap) / SMOOTHING
    own.side += (sign(miss) - own.side) / SMOOTHING
    if own.status != FINE:
        return Finding(
            miss, bar, own.side * sign(own.furthest) > STEADY / 2 and fabs(own.gap) > bar / 2
        )
    own.is_calm = own.side * sign(own.gap) < STEADY / 2
    if own.is_calm and own.age >= YOUNG:  # so that a spike leaves no trace
        own.gap = clip(own.gap, bar)
    return Finding(miss, bar, (
        own.age >= YOUNG
        and not round.is_splitting
        and min(own.gap * sign(miss), fabs(miss)) > bar
        and own.side * sign(miss) > STEADY
        and miss * round.way >= 0
    ))


cdef inline Finding judge_newcomer(Relation* own, const Round* round) noexcept:
    """`side` counts its rounds on end outside its peers' values, and `gap` those back inside."""
    if round.n_sound < FEWEST_PEERS:
        own.side = 0
        return Finding(own.away, INFINITY, own.status != FINE)
    cdef double miss = own.value - min(max(own.value, round.lowest), round.highest)
    cdef double bar = max(
        NEWCOMER_SPANS * (round.highest - round.lowest) + USUAL_GAPS * round.noise,
        NEWCOMER_SHARE * max(fabs(round.lowest), fabs(round.highest)),
        round.least,
    )
    cdef bint is_out = fabs(miss) > (bar if own.status == FINE else bar / 2)
    own.low, own.high = round.lowest, round.highest
    own.side = (own.side + 1) * (is_out and miss * round.way >= 0)
    if own.status == FINE:
        own.is_calm = own.side <= 1
        return Finding(miss, bar, own.side >= NEWCOMER_ROUNDS)
    own.gap = 0 if own.side else own.gap + 1
    return Finding(miss, bar, own.gap < NEWCOMER_ROUNDS)


cdef inline bint follow(Relation* own, Finding finding) noexcept:
    """Move on a reading that has left its peers. Returns whether its incident must look."""
    cdef double miss = finding.miss, bar = finding.bar
    own.n_wrong += 1
    own.away += (miss - own.away) / min(own.n_wrong, SMOOTHING / 2)
    own.furthest = copysign(max(fabs(own.furthest), own.away * sign(own.furthest)), own.furthest)
    own.is_worse = own.status == HELD and fabs(own.away) > CRITICAL * max(bar, own.paged)
    if own.is_worse or own.status == SUSPECT:
        own.paged, own.is_critical = fabs(own.away), fabs(own.away) > CRITICAL * bar
    own.is_over = not finding.is_off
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
        cdef Round round = survey(self.reported, column, self.room.at)
        cdef Peer peer
        name = self.names[column]
        round.least = self.least_change.get(name, 0.0)
        round.way = {"up": 1, "down": -1, None: 0}[self.direction.get(name)]
        for peer in self.reported:
            if round.n_keys >= FEWEST_PEERS and not isnan(relation_of(peer, column).value):
                step(peer, relation_of(peer, column), &round)
            relation_of(peer, column).value = NAN
        return 0


cdef Round survey(list peers, Py_ssize_t column, double* room) noexcept:
    """`room` holds two numbers for each peer."""
    cdef Round round = Round(0, 0, 0.0, INFINITY, -INFINITY, 0.0, 0.0, False, False, 0.0, 0.0)
    cdef Py_ssize_t n_known = 0, n_apart = 0, n_outside = 0
    cdef double* values = room + len(peers)
    cdef Peer peer
    cdef Relation* own
    for peer in peers:
        own = relation_of(peer, column)
        if isnan(own.value):
            continue
        values[round.n_keys], round.n_keys = own.value, round.n_keys + 1
        if own.status == FINE and own.age:
            room[n_known], n_known = own.value - own.offset, n_known + 1
        if own.status == FINE and own.n >= YOUNG:
            round.n_sound += 1
            round.usual_gap += (own.usual_gap - round.usual_gap) / round.n_sound
            round.lowest = min(round.lowest, own.value)
            round.highest = max(round.highest, own.value)
            round.noise = max(round.noise, own.noise)
            n_apart += fabs(own.side) > STEADY / 2 and 4 * fabs(own.gap) > own.high - own.low
            n_outside += max(own.latest - own.high, own.low - own.latest) > PULL * own.noise
    if round.n_keys:
        round.course = median(room, n_known) if n_known else median(values, round.n_keys)
    round.is_split = n_apart >= FEWEST_PEERS and 4 * n_apart > round.n_sound
    round.is_splitting = n_outside >= FEWEST_PEERS and 4 * n_outside > round.n_sound
    return round


cdef inline void step(Peer peer, Relation* own, const Round* round) noexcept:
    if own.status == FINE:
        if round.is_split:
            start_again(own)
        if not own.n:
            own.is_newcomer = own.is_newcomer or round.n_sound >= FEWEST_PEERS
        elif own.n >= YOUNG and own.is_newcomer:
            own.is_newcomer = own.side = own.gap = 0
    cdef double line = expected(own, round.course) if own.age else own.value
    cdef Finding finding = (
        judge_newcomer(own, round) if own.is_newcomer else judge_by_line(own, round, line)
    )
    own.latest = own.value
    if own.status == FINE and own.is_calm:
        own.first_row, own.first_time = peer.row, peer.time
    if own.status == FINE and finding.is_off:
        own.status, own.n_wrong, own.furthest = SUSPECT, 0, finding.miss
    if own.status != FINE:
        peer.has_news |= follow(own, finding)
    elif peer.learns:
        learn(own, round.course, line)


cdef int widen(Peer peer) except -1:
    cdef Py_ssize_t column, before = peer.cells.size // RELATION
    peer.cells.resize(RELATION * len(peer.names))
    for column in range(before, len(peer.names)):
        relation_of(peer, column).value = NAN
    return 0
