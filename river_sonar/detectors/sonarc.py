"""Algorithm 2."""

from __future__ import annotations

from .. import parameters
from ..engine.sonar.settings import BASE_LIMIT, RESTARTS, DetectorSettings
from ..schema import arguments_of, declare, group
from .sonar import SONAR


class SONARC(SONAR):
    """SONAR that restarts when what is normal has changed.

    Base learners start again every 2^m rows. When the main (w, ρ) is far from where one ended, the
    boundary of normal has moved, and the detector restarts.

    It takes all the arguments of `SONAR`, and these too.

    Parameters
    ----------
    threshold
        The paper's product C·log T·log(1/δ): restart when the squared distance to a base of n
        rows reaches `threshold / n`. Every base is then tested on every row. Give `shortest_base`
        too, or the noise of the two-row base hides most changes. `None` needs no horizon and no
        tuning, and tests bases of 128 rows and up as each one ends.
    restart
        `"warm"` starts again from the rows that showed the change, and so scores usefully at once.
        `"cold"` starts from nothing. `"step"` is the paper's: it resets the step size, and keeps
        (w, ρ), the scale and the feature map. With η = 1/t the next step replaces (w, ρ), so they
        are cleared at once.
    shortest_base
        The shortest base's period in rows; the others double it. The authors take 1/128 of the
        stream. Bases then reset only their step size. With a `threshold`, the main iterate is
        smoothed over 50 rows, and is not tested for 300 rows after a restart. Under about 200 rows,
        a base can mistake the stream's first wild steps for a change. Without a `threshold`, bases
        are also tested every 8 rows, which finds a change much sooner.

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
    [Suk and Kpotufe, An Efficient Variant of One-Class SVM with Lifelong Online Learning Guarantees](https://arxiv.org/abs/2512.11052)

    """  # noqa: E501

    _kind = "sonarc"
    _fixed = (*SONAR._fixed, "threshold", "restart", "shortest_base")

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
        shortest_base: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.restart = restart
        self.shortest_base = shortest_base
        super().__init__(
            nu=nu,
            kernel=kernel,
            gamma=gamma,
            n_components=n_components,
            standardize=standardize,
            schedule=schedule,
            seed=seed,
        )

    def _settings(self) -> DetectorSettings:
        threshold = self.threshold
        if threshold is not None:
            allowed = "a positive number or None"
            parameters.require_number("threshold", threshold, lambda t: t > 0, allowed)
            threshold = float(threshold)
        parameters.require_choice("restart", self.restart, RESTARTS)
        shortest = self.shortest_base
        if shortest is not None:
            allowed = "a number of rows from 2 to 2**40, or None"
            parameters.require_integer(
                "shortest_base", shortest, lambda n: 2 <= n <= BASE_LIMIT, allowed
            )
            shortest = int(shortest)
        settings = super()._settings()
        return settings._replace(restart=self.restart, threshold=threshold, shortest_base=shortest)

    @property
    def drift_detected(self) -> bool:
        """Whether the last row learned caused a restart."""
        return self._learner.model.restarted_at == self.n_learned

    @property
    def n_restarts(self) -> int:
        """How many times the change test has restarted the detector."""
        return self._learner.model.n_restarts


declare(SONARC, arguments=group(own=arguments_of(SONARC._set_arguments, *SONARC._fixed)))
