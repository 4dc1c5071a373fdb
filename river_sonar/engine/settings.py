"""A detector's arguments, with every choice made."""

from __future__ import annotations

from typing import NamedTuple

from ..records import Fields, Record
from .tuning import DEFAULT, Tuning, restore_tuning

KERNELS = ("landmarks", "rbf", "laplacian", "linear")
SCHEDULES = ("forgetting", "inverse_time", "bottou", "adagrad")
RESTARTS = ("warm", "cold", "step")
BASE_LIMIT = 2**40  # on `shortest_base`, so that doubling it cannot overflow
LANDMARK_COMPONENTS = 64
FOURIER_COMPONENTS = 512


class Settings(NamedTuple):
    seed: int
    nu: float = 0.1
    kernel: str = "landmarks"
    gamma: float | None = None
    size: int = LANDMARK_COMPONENTS
    standardize: bool = True
    schedule: str = "forgetting"
    svm: bool = False  # the baseline's objective, in place of SONAR's
    restart: str | None = None  # None runs no change test
    threshold: float | None = None
    shortest_base: int | None = None
    tuning: Tuning = DEFAULT

    def record(self) -> Record:
        return self._asdict() | {"tuning": self.tuning.record()}


def restore_settings(fields: Fields) -> Settings:
    settings = Settings(
        seed=fields.integer("seed", 0, 2**64 - 1),
        nu=fields.number("nu", 0, 1),
        kernel=fields.choice("kernel", KERNELS),
        gamma=None if fields.is_none("gamma") else fields.number("gamma", 0),
        size=fields.integer("size", 2, 2**31),
        standardize=fields.flag("standardize"),
        schedule=fields.choice("schedule", SCHEDULES),
        svm=fields.flag("svm"),
        restart=None if fields.is_none("restart") else fields.choice("restart", RESTARTS),
        threshold=None if fields.is_none("threshold") else fields.number("threshold", 0),
        shortest_base=(
            None
            if fields.is_none("shortest_base")
            else fields.integer("shortest_base", 2, BASE_LIMIT)
        ),
        tuning=restore_tuning(fields),
    )
    if settings.size % 2:
        fields.refuse("size", "even")
    if settings.kernel == "landmarks" and not settings.standardize:
        fields.refuse("standardize", "true for landmarks")
    return settings
