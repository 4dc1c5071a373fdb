"""`--counter`: from running totals to their rates."""

import itertools
import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import FloatArray
from .rows import group_by_key

_FEWEST_GAPS, _MOST_GAPS = 8, 32  # between live messages, that show a device's pace

Fall = tuple[float, float]  # the totals before and after it


class DevicePace(NamedTuple):
    """Of a device whose messages have no time of their own."""

    level: float = math.nan  # the usual rate
    side: float = math.nan  # of that, on which the last queued message was; NaN after a live one
    gaps: tuple[float, ...] = ()  # the latest, between live messages


class RunningTotal(NamedTuple):
    total: float = math.nan
    time: float = math.nan  # of that total
    fall: Fall | None = None  # which has yet to be made up
    pace: DevicePace | None = None


Totals = dict[Hashable, dict[str, RunningTotal]]  # by key and reading


def to_rates(
    names: tuple[str, ...],
    values: FloatArray,
    counters: tuple[str, ...],
    seconds: FloatArray | None,
    keys: Sequence[Hashable] | None,
    totals: Totals,
    waits: FloatArray | None = None,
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
            total, time, fall, pace = last.get(names[column], RunningTotal())
            # Without times, the clock counts this key's rows and reads 0 at its latest.
            clock = np.flatnonzero(known) + 1.0 if seconds is None else seconds[seen]
            with np.errstate(all="ignore"):
                rise = np.diff(values[seen, column], prepend=total)
                elapsed = np.diff(clock, prepend=time)
                fall = _hide_returns(values[seen, column], rise, total, fall)
                rates[positions, column] = np.nan
                rates[seen, column] = np.where((rise >= 0) & (elapsed > 0), rise / elapsed, np.nan)
                if waits is not None and (waits[seen] >= 0).any():
                    own = rates[seen, column]
                    pace = _follow_pace(own, rise, elapsed, waits[seen], pace or DevicePace())
                    rates[seen, column] = own
            if len(seen):
                total, time = values.item(seen[-1], column), clock.item(-1)
            time -= len(positions) if seconds is None else 0
            last[names[column]] = RunningTotal(total, time, fall, pace)
    return rates, after


def paces_of(totals: Totals) -> Totals:
    """What still holds after a time in which no total could be seen."""
    return {
        key: {name: RunningTotal(pace=counter.pace) for name, counter in own.items()}
        for key, own in totals.items()
    }


def _follow_pace(
    rates: FloatArray, rise: FloatArray, elapsed: FloatArray, waits: FloatArray, pace: DevicePace
) -> DevicePace:
    """Mend the rates of messages that have no time of their own, by the device's usual gap.

    A live one that comes out of step, as after a hiccup in the network, gets no rate. A queued one
    gets its rise over the usual gap, if it and the one before are further from the usual rate than
    uneven gaps explain. So one lost message is no fault.
    """
    level, side, gaps = pace
    for i in np.flatnonzero(waits >= 0):
        usual = (
            sorted(gaps)[len(gaps) // 4 : -(len(gaps) // 4)] if len(gaps) >= _FEWEST_GAPS else []
        )
        was, side = side, 0.0 if waits[i] else math.nan
        rate, rates[i], gap = rates.item(i), math.nan, elapsed.item(i)
        if math.isnan(was) and not waits[i] and gap > 0:
            gaps = (*gaps, gap)[-_MOST_GAPS:]
            if rate >= 0 and (usual[0] / 1.5 < gap < usual[-1] * 1.5 if usual else gap > 0.5):
                rates[i] = level = rate
        elif not math.isnan(was) and waits[i] and rise[i] >= 0 and usual:
            rate, doubt = rise.item(i) * len(usual) / sum(usual), (usual[-1] / usual[0]) ** 3
            side = float((rate > level * doubt) - (rate < level / doubt))
            if not side:
                level += (rate - level) / _FEWEST_GAPS
            elif side == was:
                rates[i] = rate
    return DevicePace(level, side, gaps)


def _hide_returns(
    totals: FloatArray, rise: FloatArray, last: float, fall: Fall | None
) -> Fall | None:
    """Blank each rise that goes, in one step, from the lower half of a fall back to its start.

    Takes and returns the fall that has yet to be made up.
    """
    (falls,) = np.nonzero(rise < 0)
    for start, stop in itertools.pairwise([0, *falls.tolist(), len(totals)]):
        if start == stop:
            continue
        if rise[start] < 0:
            before = totals.item(start - 1) if start else last
            fall = max(before, fall[0]) if fall else before, totals.item(start)
        if fall:
            high, low = fall
            # A real reset climbs past the middle in small steps, or is reset again first.
            past = start + int(np.searchsorted(totals[start:stop], high / 2 + low / 2, "right"))
            if past < stop:
                fall = None
                was_still = (totals[past - 1] if past else last) == low
                if high <= totals[past] and (was_still or totals[past] - high < high - low):
                    rise[past] = np.nan
    return fall
