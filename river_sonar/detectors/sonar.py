"""Algorithm 1."""

from __future__ import annotations

from .base import Detector


class SONAR(Detector):
    """A one-class SVM that learns from one row at a time, in constant memory.

    Rows are mapped to a feature vector z of fixed length, and a hyperplane (w, ρ) is kept so that
    about a share `nu` of them fall on the origin's side. A lower w·z means a stranger row.
    Wrap the detector in `FalseAlarmFilter` to turn its scores into alarms.

    Parameters
    ----------
    nu
        The paper's λ: about what share of rows violate the margin, and so move w. It shapes the
        score. It is not the alarm rate.
    kernel
        `"landmarks"` measures nearness to typical rows that it picks from the stream. `"rbf"` and
        `"laplacian"` use random Fourier features, and with `"linear"` the row is the feature
        vector. `"auto"` is `"landmarks"`, or `"rbf"` with `standardize=False`, `"bottou"` or
        `"adagrad"`.
    gamma
        The kernel's inverse width. `None` picks it from the number of features, or takes the
        paper's 0.5 with `standardize=False`.
    n_components
        The length of z, an even number. `None` is 64 for landmarks and 512 for Fourier features.
    standardize
        Whether to scale the readings inside and add a term for distance from the centre. `False`
        takes the row as given, as the paper does, and a missing reading is then 0.
    schedule
        `"inverse_time"` is η = 1/t, the theorems' setting. `"forgetting"` is the same with a floor
        on the step. `"bottou"` and `"adagrad"` are the steps of the paper's experiments, without
        and with AdaGrad. `"auto"` is `"forgetting"`, or `"inverse_time"` with `standardize=False`.
    seed
        Makes the random choices repeatable.

    Examples
    --------
    >>> import random
    >>> from river_sonar import SONAR
    >>> rng = random.Random(0)
    >>> detector = SONAR(seed=1)
    >>> for _ in range(1000):
    ...     detector.learn_one({"flow": rng.gauss(120, 4), "temp": rng.gauss(61, 0.5)})
    >>> hot = {"flow": 121, "temp": 70}
    >>> detector.score_one({"flow": 121, "temp": 61}) < 0.3 < 0.8 < detector.score_one(hot)
    True
    >>> next(iter(detector.explain_one(hot)))
    'temp'

    References
    ----------
    [Suk and Kpotufe, An Efficient Variant of One-Class SVM with Lifelong Online Learning Guarantees](https://arxiv.org/abs/2512.11052)

    """  # noqa: E501

    _kind = "sonar"
