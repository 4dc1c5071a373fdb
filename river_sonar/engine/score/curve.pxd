"""The curve on which two readings lie, as a motor's current rises with the cube of its speed.

Both are scaled to one deviation. A point's place is how far it is along their diagonal, and its
offset is how far across. So a curve that keeps rising, or falling, is nowhere steep. For a hump,
the place is one reading's alone.
"""

from libc.math cimport copysign, fabs, sqrt
from libc.string cimport memset

cdef enum:
    KNOTS = 16
    KNOTS_A_DEVIATION = 3
    SURE = 16  # a knot's weight, which is in points learned
    RECALLED = 3000  # points
    CROSSINGS = 12  # of its middle. Two readings that wander lie on some curve for a few.


# The mean of the points in one stretch of the diagonal, and their mean squared miss.
cdef struct Knot:
    float weight, place, offset, missed


cdef struct Curve:
    double x, y, per_x, per_y  # the origin and the scales, which stay as they began
    double lean  # how much of a point's place comes from x
    double n, n_crossings, side
    double missed  # its mean squared miss
    double furthest  # its largest miss of late, in usual ones
    Knot knots[KNOTS]


cdef inline void begin_curve(
    Curve* curve, double x, double y, double xx, double xy, double yy, double lean
) noexcept nogil:
    """From the readings' means, variances and covariance."""
    forget_curve(curve)
    curve.x, curve.y, curve.per_x, curve.per_y = x, y, 1 / sqrt(xx), copysign(1 / sqrt(yy), xy)
    curve.lean = lean


cdef inline void forget_curve(Curve* curve) noexcept nogil:
    memset(curve, 0, sizeof(Curve))


cdef inline bint is_outgrown(const Curve* curve, double x, double xx) noexcept nogil:
    """Whether a reading with this mean and variance no longer spreads over the knots."""
    return not 0.25 < xx * curve.per_x * curve.per_x < 4 or fabs(x - curve.x) * curve.per_x > 1.5


cdef inline bint is_tried(const Curve* curve) noexcept nogil:
    return curve.n_crossings >= CROSSINGS and curve.n >= KNOTS * SURE


cdef inline double off_curve(const Curve* curve, double x, double y) noexcept nogil:
    """In the usual misses at that place. 0 where the curve is not known."""
    cdef Knot point = _point(curve, x, y)
    return _misses(curve, point, _curve_at(curve, point.place))


cdef inline double _misses(const Curve* curve, Knot point, Knot there) noexcept nogil:
    if there.weight < SURE:
        return 0.0
    return fabs(point.offset - there.offset) / sqrt(max(there.missed, curve.missed, 1e-6))


cdef inline void learn_curve(Curve* curve, double x, double y) noexcept nogil:
    cdef Knot point = _point(curve, x, y), there = _curve_at(curve, point.place)
    cdef int i, own = _knot_of(point.place)
    if fabs(point.place) > 0.5 and point.place * curve.side <= 0:
        curve.n_crossings, curve.side = curve.n_crossings + 1, point.place
    if not fabs(point.place) + fabs(point.offset) < KNOTS:
        return
    curve.furthest = max(curve.furthest * (1 - 1.0 / RECALLED), _misses(curve, point, there))
    for i in range(KNOTS):
        curve.knots[i].weight *= 1 - 1.0 / RECALLED
    cdef Knot* knot = &curve.knots[own]
    knot.weight += 1
    knot.place += (point.place - knot.place) / knot.weight
    knot.offset += (point.offset - knot.offset) / knot.weight
    if there.weight:  # its first misses were of a rough curve, and so count for less
        curve.n = min(curve.n + 1, RECALLED)
        point.missed = (point.offset - there.offset)**2
        knot.missed += (point.missed - knot.missed) * 2 / (knot.weight + 1)
        curve.missed += (point.missed - curve.missed) * 2 / (curve.n + 1)


cdef inline Knot _point(const Curve* curve, double x, double y) noexcept nogil:
    x, y = (x - curve.x) * curve.per_x, (y - curve.y) * curve.per_y
    return Knot(1, y + curve.lean * (x - y), x - y, 0)


cdef inline int _knot_of(double place) noexcept nogil:
    return <int>max(0.0, min(place * KNOTS_A_DEVIATION + KNOTS // 2, KNOTS - 1.0))


cdef inline Knot _curve_at(const Curve* curve, float place) noexcept nogil:
    """Between the knots on either side, or a little past the last. Elsewhere it has no weight."""
    cdef int i = _knot_of(place)
    cdef const Knot* near = &curve.knots[i]
    cdef int step = 1 if place > near.place else -1
    if not (0 <= i + step < KNOTS and curve.knots[i + step].weight >= min(near.weight, SURE)):
        step = -step
    if not 0 <= i + step < KNOTS or min(near.weight, near[step].weight) < 1:
        return Knot(0, 0, 0, 0)
    cdef const Knot* far = near + step
    cdef float share = (place - near.place) / (far.place - near.place)
    if not -1 < share < 1:
        return Knot(0, 0, 0, 0)
    return Knot(
        min(near.weight, far.weight), place, near.offset + share * (far.offset - near.offset),
        near.missed + max(share, 0) * (far.missed - near.missed),
    )
