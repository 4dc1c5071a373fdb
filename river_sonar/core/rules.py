"""The update rules: how (w, ρ) moves when a feature vector z is learned."""

from __future__ import annotations

import math
import sys
from abc import ABC, abstractmethod

import numpy as np

from .arrays import Floats, padded

# Under the "forgetting" schedule the step stays between 1/(2·HORIZON) and 1/HORIZON.
HORIZON = 3000
# Multiply-adds in one look-ahead, which is redone after each violation.
_LOOK_AHEAD = 1536


class Rule(ABC):
    """A hyperplane kept as `vector = w · unit`, so that a rule may store w in any unit.

    Arrays are replaced and never written to, so a shallow copy of a rule is independent of it.
    """

    def __init__(self, nu: float, size: int, forgets: bool) -> None:
        self.nu = nu
        self.forgets = forgets
        self.vector = np.zeros(size)
        self.norm = 0.0

    @property
    @abstractmethod
    def unit(self) -> float:
        """What `vector` is divided by to give w."""

    @property
    @abstractmethod
    def rho(self) -> float: ...

    @property
    def weights(self) -> Floats:
        return self.vector / self.unit

    @abstractmethod
    def learn(self, direction: Floats, length: float, product: float) -> None:
        """Learn z = length · direction, given `product = vector · z`."""

    @abstractmethod
    def fresh(self) -> Rule:
        """The same rule before its first step."""

    def copy(self) -> Rule:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def learn_many(self, features: Floats) -> Floats:
        """Learn each row. Returns w·z/‖w‖ as it stood before the row, and NaN while w is 0."""
        heights = np.empty(len(features))
        for i, z in enumerate(features):
            product = float(self.vector.dot(z))
            heights[i] = product / self.norm if self.norm else math.nan
            self.learn(z, 1.0, product)
        return heights

    def advance(self, features: Floats) -> None:
        """`learn_many`, for a caller that needs no heights."""
        self.learn_many(features)

    def widen(self, size: int) -> None:
        self.vector = padded(self.vector, size)

    def forget(self, components: list[int]) -> None:
        """Drop what was learned about components whose meaning has changed."""
        self.vector = self.vector.copy()
        self.vector[components] = 0.0
        self._measure()

    def _measure(self) -> None:
        self.norm = math.sqrt(self.vector.dot(self.vector))


class SumRule(Rule):
    """Algorithm 1 with η = 1/t, kept as sums so that a quiet row changes only the count.

    `vector` sums the rows that violated the margin: w = vector/count and ρ = ν − violations/count.
    """

    def __init__(self, nu: float, size: int, forgets: bool) -> None:
        super().__init__(nu, size, forgets)
        self.count = 0
        self.violations = 0.0
        self.halve_at = 2 * HORIZON if forgets else sys.maxsize

    @property
    def unit(self) -> float:
        return self.count or 1

    @property
    def rho(self) -> float:
        return self.nu - self.violations / self.count if self.count else 0.0

    def fresh(self) -> SumRule:
        return SumRule(self.nu, len(self.vector), self.forgets)

    def learn(self, direction: Floats, length: float, product: float) -> None:
        if product <= self.nu * self.count - self.violations:
            self.vector = self.vector + direction * length
            self.violations += 1
            self._measure()
        self.count += 1
        if self.count == self.halve_at:
            self._halve()

    def learn_many(self, features: Floats) -> Floats:
        room = self.halve_at - self.count
        if len(features) > room:
            return np.concatenate([self.learn_many(part) for part in np.split(features, [room])])
        products, starts, vectors = self._scan(features)
        stacked, edges = np.array(vectors), np.array([*starts, len(features)])
        norms = np.sqrt(np.vecdot(stacked, stacked))
        norms[norms == 0] = np.nan
        return products / norms.repeat(edges[1:] - edges[:-1])

    def advance(self, features: Floats) -> None:
        if len(features) > self.halve_at - self.count:
            self.learn_many(features)
        else:
            self._scan(features)

    def _scan(self, features: Floats) -> tuple[Floats, list[int], list[Floats]]:
        """Find each violation with one matrix product over the rows that follow the last one.

        Returns each row's `vector · z`, the rows at which `vector` changed, and what it became.
        """
        vector, nu, count, violations = self.vector, self.nu, self.count, self.violations
        n_rows, span = len(features), max(8, _LOOK_AHEAD // max(1, len(vector)))
        products = np.empty(n_rows)
        found = products.data
        start = 0
        starts, vectors = [0], [vector]
        while start < n_rows:
            stop = start + span if start + span < n_rows else n_rows
            features[start:stop].dot(vector, products[start:stop])
            for i in range(start, stop):
                if found[i] <= nu * (count + i) - violations:
                    vector = vector + features[i]
                    violations += 1
                    starts.append(i + 1)
                    vectors.append(vector)
                    break
            start = i + 1
        self.vector, self.count, self.violations = vector, count + n_rows, violations
        if len(starts) > 1:
            self._measure()
        if self.count == self.halve_at:
            self._halve()
        return products, starts, vectors

    def _halve(self) -> None:
        """Leaves w and ρ as they are, and doubles the step."""
        self.vector = self.vector / 2
        self.violations /= 2
        self.count //= 2
        self.norm /= 2


class GradientRule(Rule):
    """Plain SGD from zero with η = 1/t, on the one-class SVM's objective or on SONAR's.

    The gradients are (λw − z·Z, Z − λ) for the SVM, and (w − z·Z, ρ + Z − λ) for SONAR.
    """

    def __init__(self, nu: float, size: int, forgets: bool, svm: bool) -> None:
        super().__init__(nu, size, forgets)
        self.svm = svm
        self.offset = 0.0
        self.count = 0

    @property
    def unit(self) -> float:
        return 1.0

    @property
    def rho(self) -> float:
        return self.offset

    def fresh(self) -> GradientRule:
        return GradientRule(self.nu, len(self.vector), self.forgets, self.svm)

    def learn(self, direction: Floats, length: float, product: float) -> None:
        self.count += 1
        step = 1 / (min(self.count, HORIZON) if self.forgets else self.count)
        slope, offset_slope = self._gradients(direction, length, product <= self.offset)
        self.vector = self.vector - step * slope
        self.offset -= step * offset_slope
        self._measure()

    def _gradients(self, direction: Floats, length: float, violated: bool) -> tuple[Floats, float]:
        slope = self.nu * self.vector if self.svm else self.vector
        offset_slope = (0.0 if self.svm else self.offset) - self.nu + violated
        return (slope - direction * length if violated else slope), offset_slope


class AdagradRule(GradientRule):
    """The recipe of the paper's experiments: Bottou's step, scaled for each coordinate."""

    _TINY = 1e-8

    def __init__(self, nu: float, size: int, svm: bool, seed: int) -> None:
        super().__init__(nu, size, False, svm)
        self.seed = seed
        self.offset = 1.0
        self.squares = np.zeros(size)
        self.offset_squares = 0.0
        self._start()

    def _start(self) -> None:
        if len(self.vector):
            draw = np.random.default_rng(self.seed).standard_normal(len(self.vector))
            self.vector = draw / np.linalg.norm(draw)
            self._measure()

    def fresh(self) -> AdagradRule:
        return AdagradRule(self.nu, len(self.vector), self.svm, self.seed)

    def widen(self, size: int) -> None:
        super().widen(size)
        self.squares = padded(self.squares, size)
        if not self.count:
            self._start()

    def learn(self, direction: Floats, length: float, product: float) -> None:
        self.count += 1
        alpha = self.nu / 2 if self.svm else 0.5
        step = 1 / (alpha * (alpha**-0.75 + self.count - 1))
        slope, offset_slope = self._gradients(direction, length, product < self.offset)
        self.squares = self.squares + slope * slope
        self.offset_squares += offset_slope**2
        self.vector = self.vector - step * slope / (np.sqrt(self.squares) + self._TINY)
        self.offset -= step * offset_slope / (math.sqrt(self.offset_squares) + self._TINY)
        self._measure()


def make_rule(schedule: str, nu: float, size: int, svm: bool, seed: int) -> Rule:
    if schedule == "adagrad":
        return AdagradRule(nu, size, svm, seed)
    forgets = schedule == "forgetting"
    return GradientRule(nu, size, forgets, svm) if svm else SumRule(nu, size, forgets)
