"""`--counter`: from running totals to their rates."""

import itertools
import math
from collections.abc import Hashable, Sequence

import numpy as np

from ..arrays import Flags, FloatArray
from .rows import group_by_key

# For each key and counter, its last total and the time of that, and then both ends of any fall.
# Under the counter's name in a tuple, what `_guess_queued` knows of it.
Totals = dict[Hashable, dict[str | tuple[str], tuple[float, ...]]]

_FEWEST_GAPS, _MOST_GAPS = 8, 32  # between live messages, that show a device's pace


def to_rates(
    names: tuple[str, ...],
    values: FloatArray,
    counters: tuple[str, ...],
    seconds: FloatArray | None,
    keys: Sequence[Hashable] | None,
    totals: Totals,
    queued: Flags | None = None,
) -> tuple[FloatArray, Totals]:
    """The values with each counter as its rise per second, or per row if there are no times.

    Also returns the totals of these keys, as they are after the rows.
    There is no rate at a counter's first row, at a reset, or where the time has not moved on.
    Nor is there one where a total that fell leaps back, as after a meter that read 0 by mistake.
    """
    if not counters:
        return values, {}
    rates, after = values.copy(), {}
    for key, positions in group_by_key(keys, len(values)).items():
        last = after[key] = dict(totals.get(key, {}))
        for column in map(names.index, counters):
            known = np.isfinite(values[positions, column])
            if seconds is not None:
                known &= np.isfinite(seconds[positions])
            seen = positions[known]
            total, time, *fall = last.get(names[column], (math.nan, math.nan))
            # Without times, the clock counts this key's rows and reads 0 at its latest.
            clock = np.flatnonzero(known) + 1.0 if seconds is None else seconds[seen]
            with np.errstate(all="ignore"):
                rise = np.diff(values[seen, column], prepend=total)
                elapsed = np.diff(clock, prepend=time)
                fall = _hide_returns(values[seen, column], rise, total, fall)
                rates[positions, column] = np.nan
                rates[seen, column] = np.where((rise >= 0) & (elapsed > 0), rise / elapsed, np.nan)
                if queued is not None:
                    own, pace = rates[seen, column], last.get((names[column],), (math.nan,) * 2)
                    last[names[column],] = _guess_queued(own, rise, elapsed, queued[seen], pace)
                    rates[seen, column] = own
            if len(seen):
                total, time = values.item(seen[-1], column), clock.item(-1)
            last[names[column]] = (total, time - len(positions) if seconds is None else time, *fall)
    return rates, after


def paces_of(totals: Totals) -> Totals:
    """What still holds after a time in which no total could be seen."""
    return {key: {n: own[n] for n in own if type(n) is tuple} for key, own in totals.items()}


def _guess_queued(
    rates: FloatArray, rise: FloatArray, elapsed: FloatArray, queued: Flags, pace: tuple[float, ...]
) -> tuple[float, ...]:
    """Replace the rates beside a guessed time with the rise over the device's usual gap.

    Uneven gaps or a lost message would look like a fault. So a rate is given only if it, and the
    one before, are further from the usual rate than the gaps explain. `pace`, which is returned,
    has that rate, the side that the last was on (NaN after a live row) and the latest live gaps.
    """
    level, side, *gaps = pace
    for i, is_queued in enumerate(queued.tolist()):
        if not is_queued and math.isnan(side):
            if elapsed[i] > 0:
                gaps = [*gaps, elapsed.item(i)][-_MOST_GAPS:]
            level = rates.item(i) if rates[i] >= 0 else level
            continue
        was, side, rates[i] = side, 0.0 if is_queued else math.nan, math.nan
        if is_queued and not math.isnan(was) and rise[i] >= 0 and len(gaps) >= _FEWEST_GAPS:
            usual = sorted(gaps)[1:-1]
            rate, doubt = rise.item(i) * len(usual) / sum(usual), (usual[-1] / usual[0]) ** 2
            side = float((rate > level * doubt) - (rate < level / doubt))
            if not side:
                level += (rate - level) / _FEWEST_GAPS
            elif side == was:
                rates[i] = rate
    return level, side, *gaps


def _hide_returns(
    totals: FloatArray, rise: FloatArray, last: float, fall: list[float]
) -> list[float]:
    """Blank each rise that goes, in one step, from the lower half of a fall back to its start.

    `fall` holds the totals before and after a fall that has yet to be made up, and is returned.
    """
    (falls,) = np.nonzero(rise < 0)
    for start, stop in itertools.pairwise([0, *falls.tolist(), len(totals)]):
        if start == stop:
            continue
        if rise[start] < 0:
            before = totals.item(start - 1) if start else last
            fall = [max([before, *fall[:1]]), totals.item(start)]
        if fall:
            high, low = fall
            # A real reset climbs past the middle in small steps, or is reset again first.
            past = start + int(np.searchsorted(totals[start:stop], high / 2 + low / 2, "right"))
            if past < stop:
                fall = []
                was_still = (totals[past - 1] if past else last) == low
                if high <= totals[past] and (was_still or totals[past] - high < high - low):
                    rise[past] = np.nan
    return fall
