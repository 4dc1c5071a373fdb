"""The one learning loop: a feature map, an update rule and, for SONARC, a change test."""

from __future__ import annotations

import hashlib
import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .arrays import Floats, RowBuffer, padded
from .change import ChangeTest
from .landmark_space import LandmarkSpace
from .rules import Rule, make_rule
from .scaling import MIN_READINGS
from .spaces import FAR_BONUS, KernelSpace, Space

# The map is refreshed after a quarter as many rows as it has seen, and at most this many. The
# schedule counts learned rows only, which is why batches and single rows give the same result.
LONGEST_BLOCK = 2048
# A refresh learns from a sample of this many of a block's rows, which bounds its time and memory.
SAMPLE_ROWS = 224
RECENT_ROWS = 128  # what a warm restart learns the new normal from
RESTART_MEMORY = 6000.0  # rows that the old scale counts for after a warm restart
_RESTART_AGE = 64
_TRIM_EVERY = 32
_LONGEST_PREVIEW = 1024
# Row i of a block is sampled if _DRAWS[i] is low enough. Irregular, so that no cycle is aliased.
_DRAWS = hashlib.shake_128(b"sample").digest(LONGEST_BLOCK)
_DRAW_ARRAY = np.frombuffer(_DRAWS, np.uint8)

_SCORE_SCALE = 3.0
# Only a row that is far outside all that was seen scores above this.
CERTAIN = math.tanh(FAR_BONUS / _SCORE_SCALE)


class Settings(NamedTuple):
    nu: float
    kernel: str
    gamma: float | None
    size: int
    standardize: bool
    schedule: str
    svm: bool
    seed: int


# A row's score, then what learning it needs: z's direction and length, and the rule's vector · z.
Look = tuple[float, Floats | None, float, float]
_UNSEEN: Look = (0.0, None, 0.0, 0.0)


Hook = Callable[[], None] | None


class Ahead(NamedTuple):
    """Rows as the present map sees them."""

    rows: Floats
    features: Floats
    extras: Floats


class Preview(NamedTuple):
    """Rows scored as if each were learned after its score, and the rule as they would leave it."""

    rows: Floats
    scores: Floats
    features: Floats | None
    rule: Rule


class Model:
    def __init__(
        self, settings: Settings, test: ChangeTest | None = None, warm: bool = True
    ) -> None:
        self.settings = tuple(settings)
        self.test = test
        self.warm = warm
        self.digests: list[int] = []
        self.recent = RowBuffer()
        self.sample = RowBuffer()
        self.n_learned = 0
        self.n_restarts = 0
        self.restarted_at = -1
        self.refresh_at = 0
        self._begin()

    def _begin(self) -> None:
        nu, kernel, gamma, size, standardize, schedule, svm, seed = Settings(*self.settings)  # type: ignore[arg-type]
        self.space: Space = (
            LandmarkSpace(size, gamma, seed)
            if kernel == "landmarks"
            else KernelSpace(kernel, gamma, size, standardize, seed)
        )
        if self.digests:
            self.space.widen(self.digests)
        self.rule = make_rule(schedule, nu, self.space.size, svm, seed)
        self._schedule_from_now(age=0)

    def _schedule_from_now(self, age: int) -> None:
        # These all count learned rows.
        self.born_at = self.n_learned - age
        self.tested_to = self.n_learned
        self.sample.clear()
        self._start_block()
        if self.test:
            self.test.reset()
        self._plan()

    def widen(self, digests: list[int]) -> None:
        """Add a column for each new feature, and bring the next refreshes forward for them."""
        self.digests += digests
        width = len(self.digests)
        self.recent.widen(width)
        self.sample.widen(width)
        self.space.widen(digests)
        self.rule.widen(self.space.size)
        if self.test:
            self.test.widen(self.space.size)
        self.born_at = max(self.born_at, self.n_learned - _RESTART_AGE)
        self.refresh_at = min(self.refresh_at, self.n_learned + self._block_length())
        self.draw_limit = 256
        self._plan()

    def look(self, row: bytes, complete: bool) -> Look:
        space, rule = self.space, self.rule
        if not space.ready:
            return _UNSEEN
        embed = space.embed_whole if complete else space.embed_one
        direction, length, product, extra = embed(row, rule.vector)
        if not rule.norm or not self.n_learned:
            return 0.0, direction, length, product
        strangeness = space.strangeness(product / rule.norm, math) + extra
        score = math.tanh(strangeness / _SCORE_SCALE) if strangeness > 0 else 0.0
        return score, direction, length, product

    def learn_one(self, row: bytes, look: Look) -> None:
        _, direction, length, product = look
        if direction is not None:
            self.rule.learn(direction, length, product)
        self.recent.open += row
        n_learned = self.n_learned = self.n_learned + 1
        if _DRAWS[n_learned - self.refreshed_at - 1] < self.draw_limit:
            self.sample.open += row
        if not n_learned % _TRIM_EVERY:
            self.recent.keep_last(RECENT_ROWS)
        if n_learned == self.pause_at:
            self._pause(None if direction is None else direction[None] * length)

    def score_many(self, rows: Floats) -> Floats:
        if not (self.space.ready and self.rule.norm and self.n_learned):
            return np.zeros(len(rows))
        features, extras = self.space.embed(rows)
        return self._scores(features @ self.rule.vector / self.rule.norm, extras)

    def embed_ahead(self, rows: Floats) -> Ahead:
        """Embed as many of the rows as come before the next refresh."""
        rows = rows[: min(_LONGEST_PREVIEW, self.refresh_at - self.n_learned)]
        if not self.space.ready:
            return Ahead(rows, np.empty((len(rows), 0)), np.zeros(len(rows)))
        return Ahead(rows, *self.space.embed(rows))

    def preview(self, ahead: Ahead, start: int) -> Preview:
        """Score the rows from `start` up to the next pause. Changes nothing."""
        span = slice(start, start + self.pause_at - self.n_learned)
        rows, features = ahead.rows[span], ahead.features[span]
        rule = self.rule.copy()
        if not self.space.ready:
            return Preview(rows, np.zeros(len(rows)), None, rule)
        scores = self._scores(rule.learn_many(features), ahead.extras[span])
        if not self.n_learned:
            scores[0] = 0.0
        return Preview(rows, scores, features, rule)

    def commit(self, preview: Preview, count: int, before_change: Hook = None) -> bool:
        """Learn the first `count` rows of a preview. Returns whether the map then changed."""
        features = None if preview.features is None else preview.features[:count]
        if count == len(preview.rows):
            self.rule = preview.rule
        elif features is not None:
            self.rule.advance(features)
        rows, start = preview.rows[:count], self.n_learned - self.refreshed_at
        self.recent.open += rows[-RECENT_ROWS:].tobytes()
        self.recent.keep_last(RECENT_ROWS)
        self.sample.open += rows[_DRAW_ARRAY[start : start + count] < self.draw_limit].tobytes()
        self.n_learned += count
        return self.n_learned == self.pause_at and self._pause(features, before_change)

    def score_learn_many(self, rows: Floats, scores: Floats) -> None:
        done = 0
        while done < len(rows):
            ahead, start, changed = self.embed_ahead(rows[done:]), 0, False
            while start < len(ahead.rows) and not changed:
                preview = self.preview(ahead, start)
                count = len(preview.rows)
                changed = self.commit(preview, count)
                scores[done : done + count] = preview.scores
                start, done = start + count, done + count

    def blame(self, rows: Floats) -> Floats:
        """Each feature's part in each row's score. All zero while there is nothing to go on."""
        if not (self.space.scaler.width and self.rule.norm):
            return np.zeros(rows.shape)
        return padded(self.space.blame(rows, self.rule.vector / self.rule.norm), rows.shape[1])

    def restart_warm(self, n_recent: int) -> None:
        """Start again from the newest rows, as if the stream had begun with them."""
        if not self.space.scaler.width:
            return
        rows = self.recent.last(min(n_recent, RECENT_ROWS))
        self.space.restart(rows, RESTART_MEMORY)
        self.space.refresh(rows, len(rows))
        self.rule = self.rule.fresh()
        self.rule.advance(self.space.embed(rows)[0])
        self._schedule_from_now(_RESTART_AGE)

    def _scores(self, heights: Any, extras: Floats) -> Floats:
        strangeness = self.space.strangeness(heights, np) + extras
        return np.tanh(np.fmax(strangeness, 0.0) / _SCORE_SCALE)  # NaN, from w = 0, gives 0

    def _pause(self, newest: Floats | None, before_change: Hook = None) -> bool:
        """Run the change test and refresh the map, when due. Returns whether the map changed."""
        period = self._run_test(self.test, newest) if self.test and self.space.ready else 0
        changes = bool(period) or self.n_learned == self.refresh_at
        if changes and before_change:
            before_change()
        if period:
            self._restart(period)
        elif changes:
            self._refresh()
        self._plan()
        return changes

    def _run_test(self, test: ChangeTest, newest: Floats | None) -> int:
        """The period of a base that shows a change, or 0. `newest` may save embedding again."""
        waiting, self.tested_to = self.n_learned - self.tested_to, self.n_learned
        if not self.digests:
            return 0
        if newest is None or len(newest) != waiting:
            newest = self.space.embed(self.recent.last(waiting))[0]
        test.learn(newest, self.rule)
        return 0 if test.count % test.stride else test.check(self.rule, self.space.spread)

    def _restart(self, period: int) -> None:
        self.n_restarts += 1
        self.restarted_at = self.n_learned
        if self.warm and self.space.scaler.width:
            self.restart_warm(max(period, 2 * MIN_READINGS))
        else:
            self._begin()

    def _refresh(self) -> None:
        if self.digests:
            rows = self.sample.last(LONGEST_BLOCK)
            was_ready = self.space.ready
            if changed := self.space.refresh(rows, self.n_learned - self.refreshed_at):
                self.rule.forget(changed)
                if self.test:
                    self.test.forget(changed)
            if not was_ready:
                self.rule.advance(self.space.embed(rows)[0])
            self.sample.clear()
        if not self.digests or not was_ready:
            self.tested_to = self.n_learned
        self._start_block()

    def _start_block(self) -> None:
        length = self._block_length()
        self.refreshed_at = self.n_learned
        self.refresh_at = self.n_learned + length
        self.draw_limit = min(256, 256 * SAMPLE_ROWS // length)

    def _block_length(self) -> int:
        # Powers of two line up with the change test. Wide rows make a refresh dear.
        wanted = max(MIN_READINGS, (self.n_learned - self.born_at) // 4)
        if self.space.scaler.width:
            wanted = max(wanted, len(self.digests) // 16)
        return min(LONGEST_BLOCK, 1 << wanted.bit_length() - 1)

    def _plan(self) -> None:
        test_at = sys.maxsize
        if self.test and self.space.ready:
            test_at = self.tested_to + self.test.stride - self.test.count % self.test.stride
        self.pause_at = min(self.refresh_at, test_at)
