"""Each feature's centre and scale, learned a block at a time and hard for one reading to move."""

from __future__ import annotations

import numpy as np

from .arrays import Floats, Mask, padded

# These are set by `python -m benchmarks.quality`.
HORIZON = 10_000  # rows after which old readings start to fade
CLIP = 2.5  # a reading counts as at most this many standard deviations out...
YOUNG_CLIP = 100.0  # ...plus this over the feature's effective count
FLOOR = 300.0  # a scale does not shrink below the feature's reach over this
KNEE = 4.0  # z-scores grow only logarithmically past this

MIN_READINGS = 8  # a feature takes no part until it has been seen this often
FAR = 50.0  # standard deviations past which a reading may be "far outside all that was seen"
USUAL = 3.0  # half the width of the usual range, in standard deviations
_MOVED = 9.0  # a restart re-centres features whose level moved by this many standard deviations
_ROUNDING = 2.0**-44  # relative differences under this are arithmetic noise
_TYPICAL_JUMP = 25.0  # asinh of an ordinary move, in units of _ROUNDING


class Scaler:
    """Turns readings into z-scores with compressed tails: z = gain · asinh((x − mean) · slope)."""

    _STATISTICS = ("count", "mean", "variance", "step", "largest", "reach", "lowest", "highest")

    def __init__(self) -> None:
        self.count = np.zeros(0)
        self.mean = np.zeros(0)
        self.variance = np.zeros(0)
        self.step = np.zeros(0)  # mean squared change from one row to the next
        self.largest = np.zeros(0)  # largest deviation of a feature that has no scale yet
        self.reach = np.zeros(0)  # largest deviation, allowed to double at each block
        self.lowest = np.zeros(0)
        self.highest = np.zeros(0)
        # About how many independent readings stand behind each scale. A slow feature has few.
        self.effective_count = np.zeros(0)
        self.active: Mask = np.zeros(0, bool)
        self.n_active = 0
        self.slope = np.zeros(0)
        self.gain = np.zeros(0)

    @property
    def width(self) -> int:
        return len(self.mean)

    def transform(self, rows: Floats) -> Floats:
        """The z-scores of the features that have been fitted."""
        z = rows[:, : self.width] - self.mean
        z *= self.slope
        np.arcsinh(z, z)
        z *= self.gain
        return z

    def is_far(self, rows: Floats) -> Mask:
        """Whether each row has a reading far outside all that was seen."""
        # A feature that has reached r standard deviations has a heavy tail, and must pass r²/2.
        deviation = np.sqrt(self.variance)
        tail = np.minimum(self.reach / np.maximum(deviation, 1e-100), 1e50)
        limit = np.maximum(FAR, tail * tail / 2) * deviation
        beyond = np.abs(rows[:, : self.width] - self.mean) > limit
        return (beyond & (self.variance > 0) & self.active).any(axis=1)

    def usual_ranges(self) -> tuple[Floats, Floats]:
        margin = USUAL * np.sqrt(self.variance)
        low = np.maximum(self.mean - margin, self.lowest)
        high = np.minimum(self.mean + margin, self.highest)
        return np.minimum(low, self.mean), np.maximum(high, self.mean)

    def learn(self, rows: Floats, stride: float) -> None:
        """Learn a sample in which each row stands for `stride` rows of the stream."""
        if rows.shape[1] > self.width:
            for name in (*self._STATISTICS, "effective_count"):
                setattr(self, name, padded(getattr(self, name), rows.shape[1]))
        series = np.ascontiguousarray(rows.T)
        missing = np.isnan(series)
        seen = len(rows) - missing.sum(axis=1) if missing.any() else np.full(self.width, len(rows))
        if not self.count.all():
            self._centre_on(series, (self.count == 0) & (seen > 0))
        self.lowest = np.fmin(self.lowest, np.fmin.reduce(series, axis=1))
        self.highest = np.fmax(self.highest, np.fmax.reduce(series, axis=1))

        deviations = series - self.mean[:, None]
        deviations[missing] = 0.0
        sizes = np.abs(deviations)
        top = sizes.max(axis=1)
        limit = (CLIP + YOUNG_CLIP / (1 + self.effective_count)) * np.sqrt(self.variance)
        if not limit.all() or self.count.min() < 4 * MIN_READINGS:
            limit = self._first_limits(sizes, top, limit)
        self.reach = np.maximum(
            np.minimum(top, 2 * np.maximum(self.reach, limit)),
            self.reach * (1 - len(rows) * stride / HORIZON),
        )
        np.minimum(deviations, limit[:, None], out=deviations)
        np.maximum(deviations, -limit[:, None], out=deviations)

        self.count = np.minimum(self.count, HORIZON) + seen * stride
        share = stride / np.maximum(self.count, 1)
        kept = 1 - seen * share
        shift = deviations.sum(axis=1) * share
        changes = deviations[:, 1:] - deviations[:, :-1]
        self.mean = self.mean + shift
        self.step = kept * self.step + np.vecdot(changes, changes) * share
        squares = np.vecdot(deviations, deviations) * share
        # Clipping alone would shrink a rarely moving feature's scale for ever.
        floor = np.minimum(self.variance, (self.reach / FLOOR) ** 2)
        self.variance = np.maximum(kept * self.variance + squares - shift * shift, floor)
        self._set_curve()

    def restart(self, rows: Floats, memory: float) -> None:
        """Follow any feature whose level has moved, and weigh the past as `memory` rows."""
        series = rows[:, : self.width].T
        seen = ~np.isnan(series).all(axis=1)
        level = self.mean.copy()
        level[seen] = np.nanmedian(series[seen], axis=1)
        self._centre_on(series, np.abs(level - self.mean) > _MOVED * np.sqrt(self.variance))
        self.count = np.minimum(self.count, memory)
        self._set_curve()

    def _centre_on(self, series: Floats, which: Mask) -> None:
        if which.any():
            # A median that is one of the readings, so that one wild reading of two cannot set it.
            ordered = np.sort(series[which], axis=1)
            middle = ((~np.isnan(ordered)).sum(axis=1) - 1) // 2
            level = ordered[np.arange(len(ordered)), middle]
            self.mean[which] = self.lowest[which] = self.highest[which] = level

    def _first_limits(self, sizes: Floats, top: Floats, limit: Floats) -> Floats:
        """With no scale to trust yet, clip by the second largest deviation ever seen."""
        runner_up = np.sort(sizes, axis=1)[:, -2] if sizes.shape[1] > 1 else 0.0
        second = np.maximum(runner_up, np.minimum(top, self.largest))
        second[second <= np.abs(self.mean) * _ROUNDING] = 0.0
        unsure = (limit == 0) | (self.count < 4 * MIN_READINGS)
        self.largest = np.maximum(self.largest, top)
        return np.where(unsure, np.maximum(limit, 2 * second), limit)

    def _set_curve(self) -> None:
        self.active = self.count >= MIN_READINGS
        self.n_active = int(np.count_nonzero(self.active))
        ceiling = 2 * self.variance + 1e-300  # what `step` is for independent readings
        roughness = np.minimum(self.step + 1e-300, ceiling) / ceiling
        self.effective_count = self.count * roughness**0.7
        knee = KNEE * np.sqrt(self.variance)
        self.gain = np.full(self.width, KNEE)
        constant = knee == 0
        if constant.any():
            # Any move of a constant feature is about as strange as any other, and the stranger
            # the longer it stood still. A power of two keeps an unmoved one at exactly zero.
            size = np.where(self.mean == 0, 1e-3, np.maximum(np.abs(self.mean), 1e-100))
            knee[constant] = np.ldexp(_ROUNDING, np.frexp(size)[1])[constant]
            surprise = np.minimum(np.sqrt(self.count) / 2, 12.0)
            self.gain[constant] = surprise[constant] / _TYPICAL_JUMP
        self.slope = 1 / np.maximum(knee, 1e-150)
