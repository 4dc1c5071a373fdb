"""A reading's past, rebuilt from what format 2 kept, for the new judge to learn from.

Format 2 kept the last 448 values, and the last 448 means of six. Those give the reading's real
course. Its faults are left out, and the spikes that its past peaks show to be usual are put back.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...arrays import Flags, FloatArray
from ...records import Record
from .rhythms import expectation, singles, trusted, wall_clock

KEPT, COARSER = 448, 6
LONGEST = KEPT * COARSER
FIRST_VALUES = 16  # were kept as they came, before anything was learned
_LONGEST_FILL = 64
_BLOCK, _MOST_PEAKS = 50, 64
_OFTEN = 3  # blocks that make a spike usual
_VALUE, _JUMP = 0, 2  # among the peaks, each downwards and then upwards


class Timeline(NamedTuple):
    """The stream's rows so far, taken as evenly spaced."""

    n_rows: int
    last_time: float  # NaN if it has no times
    spacing: float

    def times(self, rows: FloatArray) -> FloatArray:
        return self.last_time - (self.n_rows - 1 - rows) * self.spacing


class Past:
    """Everything is in the reading's old unit, until `values` gives it back in its own."""

    def __init__(self, old: Record, timeline: Timeline, is_log: bool) -> None:
        self.old, self.timeline, self.is_log = old, timeline, is_log
        self.count, self.unit = int(old["count"]), old["unit"] or 1.0
        rhythm = old["rhythm"]
        # A slow reading's history repeats each value for the rows until the next.
        self.stride = max(1, min(round(old["rows_apart"]), _LONGEST_FILL + 1))
        time = float(timeline.times(np.array(rhythm["last_row"], float)))
        self.ahead = wall_clock(rhythm, time) - time

    def normal(self, rows: FloatArray, faults: list[range], rng: np.random.Generator) -> FloatArray:
        """Values for these rows, or for as many of the last as it had values."""
        old, n_values = self.old, min(self.count, len(rows))
        if self.count < FIRST_VALUES or not n_values:
            return self._in_own_units(old["recent"][:n_values])
        had_rows, errors, widenings = self._errors()
        deviations = errors / widenings
        # A level that was accepted is far from the values before it.
        is_kept = np.arange(len(errors), 0, -1) <= (
            old["level_age"] if old["has_former"] else np.inf
        )
        below, above = (self._highest_peak(_VALUE + side) for side in range(2))
        is_kept &= (-below <= deviations) & (deviations <= above)
        for fault in faults:
            is_kept &= (had_rows < fault.start) | (had_rows >= fault.stop)
        is_before = had_rows <= rows[-1]
        deviations = self._filled(deviations[is_before], is_kept[is_before], n_values, rng)
        self._add_spikes(deviations[: -KEPT // self.stride], rng)
        return self._values(rows[-n_values:], deviations)

    def latest(self, rows: FloatArray) -> FloatArray:
        """The values of an incident that is under way, in the stream's last rows."""
        old = self.old
        if self.count < FIRST_VALUES:
            return np.empty(0)
        had_rows, errors, widenings = self._errors()
        deviations = (errors / widenings)[had_rows >= rows[0]][-len(rows) :]
        if old["last_row"] > old["rhythm"]["last_row"]:  # they were not being learned
            deviations = np.full(len(rows), old["trend"]["last"] - old["level"])
        return self._values(rows[len(rows) - len(deviations) :], deviations)

    def _expectation(self, rows: FloatArray) -> tuple[FloatArray, FloatArray]:
        walls = self.timeline.times(rows) + self.ahead
        offsets, widenings = expectation(self.old["rhythm"], rows, walls)
        return self.old["level"] + offsets, widenings

    def _values(self, rows: FloatArray, deviations: FloatArray) -> FloatArray:
        expected, widenings = self._expectation(rows)
        values = expected + deviations * widenings
        if self.old["lowest"] >= 0:
            values = np.maximum(values, 0.0)
        if (grain := self.old["grain"]) and not self.is_log:  # so that a count stays a count
            values = self.old["last_value"] + grain * np.round(
                (values - self.old["last_value"]) / grain
            )
        return self._in_own_units(values * self.unit)

    def _in_own_units(self, values: FloatArray) -> FloatArray:
        return np.sign(values) * np.expm1(np.minimum(abs(values), 700)) if self.is_log else values

    def _errors(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The rows of the history, how far each was from what was expected, and its widening."""
        history = self.old["rhythm"]["history"]
        n_rows, samples = history["rows"], history["samples"].reshape(-1, KEPT)
        fine, coarse = (
            history["origin"] + np.roll(ring, -count)[KEPT - min(count, KEPT) :].astype(float)
            for ring, count in [(samples[0], n_rows), (samples[1], n_rows // COARSER)]
        )
        size = len(coarse) * COARSER + n_rows % COARSER
        rows = self.old["rhythm"]["last_row"] - np.arange(size)[::-1].astype(float)
        expected, widenings = self._expectation(rows)
        recent = fine - expected[size - len(fine) :]
        if size > KEPT:
            means = coarse - expected[: len(coarse) * COARSER].reshape(-1, COARSER).mean(axis=1)
            recent = np.concatenate([_detailed(means, recent)[: size - KEPT], recent])
        own = slice((size - 1) % self.stride, None, self.stride)
        return rows[own], recent[own], widenings[own]

    def _highest_peak(self, channel: int) -> float:
        old = self.old
        peaks = *singles(old["past_peaks"][channel]), *old["highest_peaks"][channel][:1]
        return 1.01 * float(max(*peaks, old["block_peaks"][channel]))

    def _filled(
        self, deviations: FloatArray, is_kept: Flags, size: int, rng: np.random.Generator
    ) -> FloatArray:
        """`size` of them, with the kept ones mirrored into the places of the others."""
        kept = deviations[is_kept]
        if len(kept) < FIRST_VALUES:
            first = self.old["recent"] - self.old["level"]
            if self.count < 2 * FIRST_VALUES:
                return np.resize(first, size)
            return rng.normal(0, 1.25 * self.old["pull"], size)
        mirrored = np.pad(kept, (size, 0), "reflect")[:size]
        for back in np.flatnonzero(is_kept[::-1][:size]):
            mirrored[-1 - back] = deviations[-1 - back]
        return mirrored

    def _add_spikes(self, deviations: FloatArray, rng: np.random.Generator) -> None:
        """Means of six hide them. Each block draws a peak, and has a spike if that is more."""
        n_peaks = min(self.old["blocks"], _MOST_PEAKS)
        if not n_peaks:
            return
        peaks = singles(self.old["past_peaks"])[:, :n_peaks]
        # A young reading's peaks still hold the swings from before its rhythm was known.
        has_swings = n_peaks < _MOST_PEAKS and bool(trusted(self.old["rhythm"]))
        n_odd = min(n_peaks, _OFTEN + has_swings * n_peaks // 5)
        for side, sign in enumerate((-1, 1)):
            values, jumps, returns = peaks[[_VALUE + side, _JUMP + side, _JUMP + 1 - side]]
            # A spike that was blamed counted only as a jump. The highest few may be faults.
            is_blamed = (jumps > 2 * values) & (jumps > returns)
            spikes = np.where(is_blamed, jumps, np.minimum(values, jumps))
            spikes = np.minimum(spikes, spikes[-n_odd])
            starts = range(_BLOCK, len(deviations) - _BLOCK + 1, _BLOCK)
            drawn = np.resize(rng.permutation(spikes), len(starts))
            for start, spike in zip(starts, drawn, strict=True):
                block = deviations[start : start + _BLOCK]
                place = np.argmax(sign * block)
                block[place] = sign * max(spike, sign * block[place])


def _detailed(means: FloatArray, recent: FloatArray) -> FloatArray:
    """For each mean, six values: the recent run that is most like it, moved to that mean."""
    span = 3 * COARSER
    runs = np.lib.stride_tricks.sliding_window_view(recent, span)[::2]
    known = runs.reshape(len(runs), 3, COARSER).mean(axis=2)
    padded = np.pad(means, 1, "edge")
    wanted = np.column_stack([padded[:-2], means, padded[2:]])
    distances = (
        sum(
            abs((wanted[:, i] - wanted[:, 1])[:, None] - (known[:, i] - known[:, 1]))
            for i in (0, 2)
        )
        + abs(wanted[:, 1, None] - known[:, 1]) / 4
    )
    nearest = distances.argmin(axis=1)
    values: FloatArray = runs[nearest, COARSER:-COARSER] + (means - known[nearest, 1])[:, None]
    return values.ravel()
