"""What anyone would see on a chart of a reading's last 2,000 values, with no model of it.

The range follows a ramp as it goes, and a collapse stays inside it. The envelope of the plain
values, faults and all, shows both. Only a machine's faults are cut from it once they are over.
"""

from libc.math cimport INFINITY, fabs, sqrt

cdef enum:
    STRETCH = 50  # values
    STRETCHES = 47  # that are kept
    NEWEST = 7  # of those, which do not count yet, so that a ramp is not its own measure
    FEWEST = 10  # that must count
    PINNED = 4  # stretches for which a reading must have stayed at one level


# The lowest and highest value of each stretch. Highs are negated, so that both sides are alike.
cdef struct Envelope:
    long long n_values
    long long n_accepted  # stretches that count, however new they are
    long long is_squeezed[2]  # its floor, or its ceiling, has been closing in on the other
    double origin
    double low, high  # of the stretches that count. They are equal while those say too little.
    double wander  # the mean move from one of those to the next
    double stride, n_strides  # the step of a random walk that moves as it does
    double pin_low, pin_high  # where it is pinned. They are equal if it is not.
    float newest[2]
    float past[2][STRETCHES]


cdef inline double beyond_envelope(const Envelope* envelope, double value) noexcept nogil:
    """In widths of the envelope, or 0 inside it."""
    cdef double outside = max(value - envelope.high, envelope.low - value)
    if outside > 0 and envelope.high > envelope.low:
        return outside / (envelope.high - envelope.low)
    return 0.0


cdef inline double times_reached(
    const Envelope* envelope, double value, bint is_high
) noexcept nogil:
    """The stretches, but for the last two, that went as high or as low."""
    cdef long long n = envelope.n_values // STRETCH, i
    cdef float height = <float>(envelope.origin - value if is_high else value - envelope.origin)
    cdef int count = 0
    for i in range(min(n, STRETCHES)):
        count += envelope.past[is_high][i] <= height
    for i in range(max(0, n - 2), n):
        count -= envelope.past[is_high][i % STRETCHES] <= height
    return count


cdef inline double wandered(double wander, double n_values) noexcept nogil:
    """How far a random walk usually gets, if it moves by `wander` from one stretch to the next."""
    return 1.5 * wander * sqrt(n_values / STRETCH)


cdef inline bint is_pinned(const Envelope* envelope, double value) noexcept nogil:
    return envelope.pin_low < value < envelope.pin_high


cdef inline bint add_value(Envelope* envelope, double value) noexcept nogil:
    """Returns whether it ends a stretch."""
    if not envelope.n_values:
        envelope.origin = value
    cdef float height = <float>(value - envelope.origin)
    if envelope.n_values % STRETCH == 0:
        envelope.newest[0], envelope.newest[1] = height, -height
    envelope.newest[0] = min(envelope.newest[0], height)
    envelope.newest[1] = min(envelope.newest[1], -height)
    envelope.n_values += 1
    if envelope.n_values % STRETCH:
        return False
    _keep_newest(envelope)
    _set_bounds(envelope)
    _look_for_pin(envelope)
    envelope.is_squeezed = [_closes_in(envelope, 0), _closes_in(envelope, 1)]
    return True


cdef inline void accept_all(Envelope* envelope) noexcept nogil:
    """What it has just done has been paged for, or is normal. The stretch under way ends early."""
    if envelope.n_values % STRETCH:
        envelope.n_values += STRETCH - envelope.n_values % STRETCH
        _keep_newest(envelope)
    envelope.n_accepted = envelope.n_values // STRETCH
    envelope.pin_low = envelope.pin_high = envelope.is_squeezed[0] = envelope.is_squeezed[1] = 0
    _set_bounds(envelope)


cdef inline void cut_to(Envelope* envelope, double low, double high) noexcept nogil:
    """As if it had stayed between these."""
    cdef float least = <float>(low - envelope.origin), most = <float>(high - envelope.origin)
    cdef Py_ssize_t i
    for i in range(STRETCHES):
        envelope.past[0][i] = max(least, min(envelope.past[0][i], most))
        envelope.past[1][i] = max(-most, min(envelope.past[1][i], -least))
    _set_bounds(envelope)


cdef inline void _keep_newest(Envelope* envelope) noexcept nogil:
    cdef Py_ssize_t place = (envelope.n_values // STRETCH - 1) % STRETCHES
    envelope.past[0][place], envelope.past[1][place] = envelope.newest[0], envelope.newest[1]


cdef inline void _set_bounds(Envelope* envelope) noexcept nogil:
    cdef long long n = envelope.n_values // STRETCH
    cdef Py_ssize_t i, place = max(0, n - STRETCHES) % STRETCHES, n_still = 0
    cdef Py_ssize_t n_counted = max(n - NEWEST, min(n, envelope.n_accepted)) - max(0, n - STRETCHES)
    cdef float low = INFINITY, high = -INFINITY
    cdef float middle, before = 0, moves = 0
    for i in range(n_counted):
        middle = _middle(envelope, place)
        moves, before = moves + (i > 0) * fabs(middle - before), middle
        low, high = min(low, envelope.past[0][place]), max(high, -envelope.past[1][place])
        n_still += envelope.past[0][place] == -envelope.past[1][place]
        place = place + 1 if place + 1 < STRETCHES else 0
    if n_counted < FEWEST or 10 * n_still > n_counted:  # a flag's envelope is a matter of luck
        low = high = 0
    envelope.wander = moves / max(1, n_counted - 1)
    envelope.low, envelope.high = envelope.origin + low, envelope.origin + high


cdef inline void _look_for_pin(Envelope* envelope) noexcept nogil:
    """Whether it has kept to a narrow band, which no earlier stretch came near to staying in."""
    cdef long long i, n = envelope.n_values // STRETCH
    cdef float low = INFINITY, high = -INFINITY, highest_low = -INFINITY, lowest_high = INFINITY
    if n < max(2 * FEWEST, envelope.n_accepted + PINNED) or envelope.high == envelope.low:
        return
    for i in range(n - PINNED, n):
        low = min(low, envelope.past[0][i % STRETCHES])
        high = max(high, -envelope.past[1][i % STRETCHES])
    if 4 * (high - low) > envelope.high - envelope.low:
        return
    for i in range(max(0, n - STRETCHES), n - PINNED - 1):
        highest_low = max(highest_low, envelope.past[0][i % STRETCHES])
        lowest_high = min(lowest_high, -envelope.past[1][i % STRETCHES])
    cdef double gap = max(lowest_high - high, low - highest_low)
    cdef (double, double) usual = usual_extremes(envelope, 0, n - PINNED - 1, 3)
    cdef double width = usual[1] - usual[0]
    if gap > width / 4 and high - low < width / 6:
        envelope.pin_low = envelope.origin + low - gap / 2
        envelope.pin_high = envelope.origin + high + gap / 2


cdef inline bint _closes_in(const Envelope* envelope, Py_ssize_t side) noexcept nogil:
    """Whether one side has crept well on its way to the other, as a leaking heap's floor does."""
    cdef long long n = envelope.n_values // STRETCH, first = n - PINNED
    if n - STRETCHES < max(FEWEST, envelope.n_accepted):
        return False
    cdef float own = _furthest(envelope.past[side], first), newest = own, earlier
    cdef float other = -_furthest(envelope.past[1 - side], first)
    cdef float near = (other - own) / 10
    for _ in range(1, STRETCHES // PINNED):
        first -= PINNED
        earlier = _furthest(envelope.past[side], first)
        if not -near / 2 < own - earlier < 3 * near:
            return False
        if fabs(other + _furthest(envelope.past[1 - side], first)) > near:
            return False
        own = earlier
    return newest - own > 0.4 * (other - own)


cdef inline float _furthest(const float* past, long long first) noexcept nogil:
    cdef float furthest = INFINITY
    cdef long long i
    for i in range(first, first + PINNED):
        furthest = min(furthest, past[i % STRETCHES])
    return furthest


cdef inline bint is_marching(const Envelope* envelope) noexcept nogil:
    """Whether all but one of its latest stretches have gone on the same way, as few walks do."""
    cdef long long i, n = envelope.n_values // STRETCH
    cdef int way = 0
    cdef float move
    for i in range(max(1, n - FEWEST), n):
        move = _middle(envelope, i % STRETCHES) - _middle(envelope, (i - 1) % STRETCHES)
        way += (move > 0) - (move < 0)
    return abs(way) >= FEWEST - 2


cdef inline float _middle(const Envelope* envelope, Py_ssize_t place) noexcept nogil:
    return (envelope.past[0][place] - envelope.past[1][place]) / 2


cdef inline (double, double) latest_extremes(
    const Envelope* envelope, double n_values
) noexcept nogil:
    """Of the last stretch at least. Among several, the furthest may hold a spike."""
    cdef long long end = envelope.n_values // STRETCH
    cdef long long n = <long long>max(1, min(n_values / STRETCH, end))
    return usual_extremes(envelope, end - n, end, n > PINNED)


cdef inline (double, double) usual_extremes(
    const Envelope* envelope, long long first, long long end, Py_ssize_t n_spared
) noexcept nogil:
    """Of the stretches from `first` to `end`, without up to five of the furthest on each side."""
    cdef float[6] least
    cdef float value
    cdef double[2] found
    cdef long long i, k, side
    for side in range(2):
        for k in range(n_spared + 1):
            least[k] = INFINITY
        for i in range(max(first, envelope.n_values // STRETCH - STRETCHES), end):
            value = envelope.past[side][i % STRETCHES]
            for k in range(n_spared + 1):
                least[k], value = min(least[k], value), max(least[k], value)
        found[side] = least[n_spared]
    return envelope.origin + found[0], envelope.origin - found[1]
