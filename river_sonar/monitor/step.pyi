from collections.abc import Hashable, Sequence
from typing import Any

from numpy.typing import NDArray

from ..engine.alarms.policy import Policy, Verdicts
from ..engine.lock import Lock
from ..engine.readings import Explanation, Row
from ..engine.score.network import Network
from ..engine.scorer import Learner
from ..incidents import Event, IncidentTracker
from ..inputs import Floats

CHECK_ROWS: int

def warn_of(absent_fields: set[Hashable]) -> None: ...

class MonitorBatch:
    size: int
    names: tuple[Hashable, ...]
    readings: Floats
    has_times: bool
    far_readings: dict[int, dict[Hashable, float]]
    labels: dict[Hashable, list[Any]]
    times: memoryview
    walls: memoryview
    rows: memoryview
    verdicts: Verdicts
    causes: dict[int, Any]
    expected: dict[Hashable, Floats] | None
    events: list[tuple[int, Event]]
    def __init__(
        self,
        names: Sequence[Hashable],
        readings: NDArray[Any],
        learn: NDArray[Any],
        times: Floats | None,
        labels: dict[Any, Any],
        expected: bool,
    ) -> None: ...
    def keep_features(self) -> tuple[NDArray[Any], NDArray[Any], Floats]: ...

class MonitorStep:
    lock: Lock
    judge: Any
    policy: Policy
    drift_detected: bool
    n_rows: int
    check_row: int
    far_readings: dict[Hashable, float] | None
    is_holding: bool
    warm_up: tuple[int, int]
    def __init__(self, learner: Learner, network: Network, logs: Sequence[Hashable]) -> None: ...
    def score_one(self, x: Row) -> float: ...
    def explain_one(self, x: Row) -> Explanation: ...
    def watch_one(self, x: Row, learn: bool) -> list[Event]: ...
    def run(self, batch: MonitorBatch, rows: NDArray[Any] | None) -> None: ...
    def score_many(self, batch: MonitorBatch) -> Floats: ...
    def absent_fields(self) -> set[Hashable]: ...
    def attend(self, tracker: IncidentTracker) -> None: ...
    def start_as_peer(self) -> None: ...
    def wake(self, has_restarted: bool = False) -> None: ...
    def set_time(self, field: Hashable) -> None: ...
    def set_zone(self, zone: Any) -> None: ...
    def set_holds_out(self, holds_out: bool) -> None: ...
    def set_budget(self, per_row: float, per_second: float) -> None: ...
    def set_least_change(self, sizes: dict[Hashable, float]) -> None: ...
    def set_direction(self, ways: dict[Hashable, str]) -> None: ...
    def set_categories(self, names: tuple[Hashable, ...]) -> None: ...
