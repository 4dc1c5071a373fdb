"""Algorithm 2."""

from __future__ import annotations

from .. import parameters
from ..engine.settings import RESTARTS, Settings
from .sonar import SONAR


class SONARC(SONAR):
    """SONAR that restarts when what is normal has changed.

    Base learners start afresh every 2^m rows. When one ends far from the main (w, ρ), the boundary
    of normal has moved, and the detector restarts.

    Parameters
    ----------
    nu, kernel, gamma, n_components, standardize, schedule, seed
        As for `SONAR`.
    threshold
        The paper's product C·log T·log(1/δ): restart when the squared distance to base m reaches
        `threshold / 2^m`. Every base is then tested on every row. `None` needs no horizon and no
        tuning, and tests bases of 128 rows and up as each one ends.
    restart
        `"warm"` starts again from the rows that showed the change, and so scores usefully at once.
        `"cold"` starts from nothing, as the paper does.

    Examples
    --------
    >>> import random
    >>> from river_sonar import SONARC
    >>> rng = random.Random(0)
    >>> detector = SONARC(seed=1)
    >>> for row in range(4000):
    ...     level = 10 if row < 3000 else 30
    ...     detector.learn_one({"load": rng.gauss(level, 1), "temp": rng.gauss(61, 0.5)})
    ...     if detector.drift_detected:
    ...         print(3000 <= row < 3500)
    True

    References
    ----------
    [^1]: [Suk and Kpotufe, An Efficient Variant of One-Class SVM with Lifelong Online Learning Guarantees](https://arxiv.org/abs/2512.11052)

    """  # noqa: E501

    _kind = "sonarc"
    _fixed = (*SONAR._fixed, "threshold", "restart")

    def __init__(
        self,
        *,
        nu: float = 0.1,
        kernel: str = "auto",
        gamma: float | None = None,
        n_components: int | None = None,
        standardize: bool = True,
        schedule: str = "auto",
        seed: int | None = None,
        threshold: float | None = None,
        restart: str = "warm",
    ) -> None:
        self.threshold = threshold
        self.restart = restart
        super().__init__(
            nu=nu,
            kernel=kernel,
            gamma=gamma,
            n_components=n_components,
            standardize=standardize,
            schedule=schedule,
            seed=seed,
        )

    def _settings(self) -> Settings:
        threshold = self.threshold
        if threshold is not None:
            allowed = "a positive number or None"
            parameters.require_number("threshold", threshold, lambda t: t > 0, allowed)
            threshold = float(threshold)
        parameters.require_choice("restart", self.restart, RESTARTS)
        return super()._settings()._replace(restart=self.restart, threshold=threshold)

    @property
    def drift_detected(self) -> bool:
        """Whether the last row learned caused a restart."""
        return self._learner.model.restarted_at == self.n_learned

    @property
    def n_restarts(self) -> int:
        """How many times the change test has restarted the detector."""
        return self._learner.model.n_restarts
