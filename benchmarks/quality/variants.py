"""Our monitors, and the ablations that switch off one addition at a time."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from river_sonar import SONAR, SONARC, FalseAlarmFilter
from river_sonar.context import Context
from river_sonar.core.landmark_space import LandmarkSpace
from river_sonar.core.rules import GradientRule


class Variant(NamedTuple):
    detector: dict[str, Any] = {}  # the detector's arguments
    filter: dict[str, Any] = {}  # the filter's arguments
    patches: dict[str, Any] = {}  # names in `river_sonar.core`'s modules, and their values
    restarts: bool = True
    context: bool = False


class UniformWeights(GradientRule):
    """Equal weights that are never learned."""

    def __init__(self, schedule: str, nu: float, size: int, svm: bool, seed: int) -> None:
        super().__init__(nu, size, True, svm)
        self.vector = np.ones(size)
        self._measure()

    def fresh(self) -> UniformWeights:
        return self

    def learn(self, direction: Any, length: float, product: float) -> None:
        """The weights stay as they are."""

    def advance(self, features: Any) -> None:
        """The weights stay as they are."""

    def forget(self, components: list[int]) -> None:
        """The weights stay as they are."""


class CentreOnly(LandmarkSpace):
    def strangeness(self, height: Any, xp: Any) -> Any:
        return 0.0 * height


OURS = {
    "sonarc": Variant(),
    "sonar": Variant(restarts=False),
    "sonarc-context": Variant(context=True),
}
_PAPER = {"kernel": "rbf", "gamma": 0.5, "nu": 0.01, "schedule": "inverse_time"}
ABLATIONS = {
    "rbf-kernel": Variant({"kernel": "rbf"}),
    "laplacian-kernel": Variant({"kernel": "laplacian"}),
    # The paper standardises its readings, so this keeps our scaler and drops the centre term.
    "paper-settings": Variant(_PAPER, {"patience": 0}, {"CENTRE_WEIGHT": 1e-9}, restarts=False),
    "no-forgetting": Variant({"schedule": "inverse_time"}),
    "no-hold-out": Variant(filter={"patience": 0}),
    "no-centre-term": Variant(patches={"CENTRE_WEIGHT": 0.0}),
    "no-tail-compression": Variant(patches={"KNEE": 1e4}),
    "no-clipping": Variant(patches={"CLIP": 1e6, "RESIDUAL_CLIP": 1e6}),
    "no-whitening": Variant(patches={"SHRINKAGE": 1.0}),
    "no-doubt": Variant(patches={"DOUBT": 0.0}),
    "no-gate": Variant(patches={"GATE_FENCE": 1e9}),
    "uniform-weights": Variant(patches={"make_rule": UniformWeights}, restarts=False),
    "centre-term-alone": Variant(patches={"LandmarkSpace": CentreOnly}, restarts=False),
}
VARIANTS = OURS | ABLATIONS


@contextlib.contextmanager
def monitor_of(variant: Variant, seed: int, timed: bool) -> Iterator[FalseAlarmFilter]:
    """A new monitor, good while its patches last."""
    core = [m for name, m in sys.modules.items() if name.startswith("river_sonar.core.")]
    with contextlib.ExitStack() as stack:
        for name, value in variant.patches.items():
            # A name that was imported has a copy in each module that uses it.
            holders = [module for module in core if hasattr(module, name)]
            if not holders:
                raise KeyError(f"no module of river_sonar.core has {name}")
            for module in holders:
                stack.enter_context(mock.patch.object(module, name, value))
        detector = (SONARC if variant.restarts else SONAR)(seed=seed, **variant.detector)
        context = Context(time="time" if timed else None) if variant.context else None
        yield FalseAlarmFilter(detector, context=context, **variant.filter)
