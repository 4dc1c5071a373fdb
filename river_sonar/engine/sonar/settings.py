"""A detector's arguments, with every choice made."""

from __future__ import annotations

from typing import Annotated, Literal, NamedTuple, get_args

from ...schema import SIZE, Integer, Number
from ..tuning import CHANGED_CONSTANTS, DEFAULT, Tuning

Kernel = Literal["landmarks", "rbf", "laplacian", "linear"]
StepSchedule = Literal["forgetting", "inverse_time", "bottou", "adagrad"]
Restart = Literal["warm", "cold", "step"]
KERNELS, SCHEDULES, RESTARTS = map(get_args, (Kernel, StepSchedule, Restart))
BASE_LIMIT = 2**40  # on `shortest_base`, so that doubling it cannot overflow
LANDMARK_COMPONENTS = 64
FOURIER_COMPONENTS = 512


class DetectorSettings(NamedTuple):
    seed: Annotated[int, Integer(0, 2**64 - 1)]
    nu: Annotated[float, Number(0, 1)] = 0.1
    kernel: Annotated[str, Kernel] = "landmarks"
    gamma: Annotated[float, SIZE] | None = None
    size: Annotated[int, Integer(2, 2**31)] = LANDMARK_COMPONENTS
    standardize: bool = True
    schedule: Annotated[str, StepSchedule] = "forgetting"
    svm: bool = False  # the baseline's objective, in place of SONAR's
    restart: Annotated[str, Restart] | None = None  # None runs no change test
    threshold: Annotated[float, SIZE] | None = None
    shortest_base: Annotated[int, Integer(2, BASE_LIMIT)] | None = None
    tuning: Annotated[Tuning, CHANGED_CONSTANTS] = DEFAULT
