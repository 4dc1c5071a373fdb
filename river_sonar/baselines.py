"""What the paper compares SONAR with."""

from __future__ import annotations

from .detectors.base import Detector

__all__ = ["SGDOneClassSVM"]


class SGDOneClassSVM(Detector):
    """The standard one-class SVM, solved by SGD on the same features as `SONAR`.

    It takes `SONAR`'s arguments and has its methods. `schedule="auto"` is `"adagrad"`, the recipe
    of the paper's experiments: the objective is not strongly convex, so with η = 1/t the offset ρ
    barely moves.

    Examples
    --------
    >>> import random
    >>> from river_sonar.baselines import SGDOneClassSVM
    >>> rng = random.Random(0)
    >>> svm = SGDOneClassSVM(standardize=False, seed=1)
    >>> for _ in range(1000):
    ...     svm.learn_one({"x": rng.gauss(0, 0.3)})
    >>> svm.score_one({"x": 0.0}) < svm.score_one({"x": 4.0})
    True

    """

    _kind = "sgd_one_class_svm"
    _is_svm = True
