"""What every detector shares: River's protocol, over the compiled learner."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any, ClassVar, Self

from .. import parameters
from ..arrays import FloatArray
from ..compat import AnomalyDetector
from ..engine.readings import Explanation, Row
from ..engine.scorer import Learner
from ..engine.sonar import settings
from ..engine.sonar.settings import DetectorSettings
from ..engine.tuning import DEFAULT, Tuning
from ..estimator import Estimator
from ..inputs import numeric_source
from ..schema import Attribute, New, arguments_of, declare, group


class Detector(Estimator, AnomalyDetector):
    _fixed: ClassVar[tuple[str, ...]] = (
        *("nu", "kernel", "gamma", "n_components", "standardize", "schedule", "seed"),
    )
    _is_svm = False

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
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.gamma = gamma
        self.n_components = n_components
        self.standardize = standardize
        self.schedule = schedule
        self.seed = seed
        self._learner = Learner(self._settings())

    @classmethod
    def with_tuning(cls, tuning: Tuning = DEFAULT, **arguments: Any) -> Self:
        """For ablations: a detector, and any filter around it, with other tuned constants."""
        detector = cls(**arguments)
        detector._learner = Learner(detector._settings()._replace(tuning=tuning))
        return detector

    def _settings(self) -> DetectorSettings:
        parameters.require_number("nu", self.nu, lambda nu: 0 < nu <= 1, "in (0, 1]")
        parameters.require_choice("kernel", self.kernel, ("auto", *settings.KERNELS))
        parameters.require_gamma(self.gamma)
        parameters.require_choice("standardize", self.standardize, (True, False))
        parameters.require_choice("schedule", self.schedule, ("auto", *settings.SCHEDULES))
        schedule, kernel, size = self.schedule, self.kernel, self.n_components
        if schedule == "auto":
            usual = "forgetting" if self.standardize else "inverse_time"
            schedule = "adagrad" if self._is_svm else usual
        suits_landmarks = self.standardize and schedule not in ("bottou", "adagrad")
        if kernel == "auto":
            kernel = "landmarks" if suits_landmarks else "rbf"
        if kernel == "landmarks" and not suits_landmarks:
            raise ValueError(
                "kernel='landmarks' needs standardize=True, and schedule='forgetting' or "
                f"'inverse_time'; got standardize={self.standardize} and schedule={schedule!r}"
            )
        if size is None:
            is_landmarks = kernel == "landmarks"
            size = settings.LANDMARK_COMPONENTS if is_landmarks else settings.FOURIER_COMPONENTS
        parameters.require_components(size)
        return DetectorSettings(
            nu=float(self.nu),
            kernel=kernel,
            gamma=None if self.gamma is None else float(self.gamma),
            size=int(size),
            standardize=bool(self.standardize),
            schedule=schedule,
            svm=self._is_svm,
            seed=parameters.settled_seed(self.seed),
        )

    def locked(self) -> AbstractContextManager[Any]:
        return self._learner.lock

    @property
    def weights(self) -> FloatArray:
        """The paper's w."""
        with self.locked():
            return self._learner.model.rule.weights()

    @property
    def rho(self) -> float:
        """The paper's ρ."""
        with self.locked():
            return self._learner.model.rule.offset_and_margin()[0]

    @property
    def margin(self) -> float:
        """ρ/‖w‖, or 0 while w is 0."""
        with self.locked():
            return self._learner.model.rule.offset_and_margin()[1]

    @property
    def n_learned(self) -> int:
        """All rows learned, restarts or not."""
        return self._learner.model.n_learned

    def score_one(self, x: Row, *, w: Any = None) -> float:
        """How strange the row is, from 0 to 1. Scoring changes nothing.

        The score is 0 until 8 rows have been learned. Features not yet learned are ignored.
        """
        return self._learner.score_one(x)

    def learn_one(self, x: Row, *, w: Any = None) -> None:
        """Learn one row. A sample weight `w`, which River may pass, is ignored."""
        self._learner.learn_one(x)

    def explain_one(self, x: Row) -> Explanation:
        """Each observed feature's share of the score, largest first. The shares sum to 1."""
        return self._learner.explain_one(x)

    def score_many(self, X: Any) -> FloatArray:
        """Score each row of a data frame, a 2-D array or a list of dicts. Learns nothing."""
        return self._learner.run(numeric_source(X), learn=False, keep_scores=True)

    def learn_many(self, X: Any) -> None:
        """Learn each row in turn."""
        self._learner.run(numeric_source(X), learn=True, keep_scores=False)

    def score_learn_many(self, X: Any) -> FloatArray:
        """Learn each row in turn, and return the score that each had just before."""
        return self._learner.run(numeric_source(X), learn=True, keep_scores=True)


declare(
    Detector,
    arguments=group(own=arguments_of(Detector._set_arguments, *Detector._fixed)),
    learner=Attribute("_learner", New(lambda *_: Learner.__new__(Learner), is_merged=True)),
)
