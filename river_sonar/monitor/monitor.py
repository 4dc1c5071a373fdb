"""Pages on what is new, and not on what is routine."""

from __future__ import annotations

import copy
import datetime as dt
import warnings
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Self, cast

import numpy as np

from .. import parameters
from ..arrays import FloatArray
from ..compat import AnomalyFilter, refuse_unknown
from ..detectors.sonarc import SONARC
from ..engine.floats import Array
from ..engine.readings import Explanation, Row
from ..engine.schema import JudgePart
from ..engine.score.network import Network
from ..engine.score.weights import fitted_network, network_of
from ..engine.scorer import Learner
from ..engine.transfer import Transfer
from ..estimator import Estimator
from ..filters.result import MonitorResult, result_of
from ..filters.scorers import scorer_of
from ..incidents import Event, IncidentTracker, Mute, PlannedWork
from ..incidents.incident import Incident
from ..incidents.machine import Patience
from ..inputs import as_frame, by_row, is_row_list, is_set, split, time_index
from ..plotting import JudgedRows
from ..records import Fields
from ..schema import (
    COUNT,
    NUMBER,
    SIZE,
    Attribute,
    Merged,
    New,
    Optional,
    Part,
    Stored,
    arguments_of,
    declare,
    group,
)
from ..times import Clock, seconds_of, zone_of
from . import options
from .holidays import by_time, calendar_of, checked_holidays
from .step import MonitorBatch, MonitorStep

_MUTABLE = (
    *("alpha", "time", "timezone", "budget", "patience"),
    *("least_change", "direction", "categories", "log", "name"),
    *("limits", "horizon", "min_duration", "planned", "holidays"),
)
# On loading, which a fleet does thousands of times. Taking up a tracker has applied the others.
_ALWAYS_APPLIED = {"alpha", "budget", "patience"}
_APPLIED_IF_SET = {*_MUTABLE} - {"limits", "horizon", "min_duration"}


declare(Transfer, cells=Array(finite=False))
declare(
    MonitorStep,
    judge=JudgePart(),
    alarms=Attribute("policy", Part()),
    rows=Attribute("n_rows", COUNT),
    drift_detected=bool,
    transfer=Optional(New(lambda step, fields: Transfer(0))),
    budget=group(last_time=float, gap=SIZE, gaps=Attribute("n_gaps", SIZE), rate=SIZE, bar=NUMBER),
)


class Monitor(Estimator, AnomalyFilter):
    """Watches rows that come in time order, and opens an incident when something is wrong.

    Each reading is judged against its own level, trend and rhythm, and all of them together by
    SONARC. A small network, whose weights ship with the package, weighs that evidence.
    Every option but `seed` can be changed on a trained monitor, with nothing forgotten.

    Parameters
    ----------
    alpha
        The share of normal rows that alarm. It does not decide pages.
    time
        The field that holds the row's time: a datetime, ISO 8601 text or epoch seconds. With it the
        day and the week are learned. Without one, rows are taken as evenly spaced.
    timezone
        A name such as `"Europe/Berlin"`: the wall clock to go by, and the zone of times that have
        none. Left out, a time's own offset counts, or UTC.
    budget
        The most false pages that you will bear: a number for each 10,000 rows or, with times, a
        rate such as `"1/day"`. The default is 4. A calm stream pages far less, and a reading far
        outside its range always pages.
    patience
        With `"auto"`, a mild change that has settled is accepted as the new normal after 600 rows,
        and any other stays open. Rows, or a length such as `"2h"` or a `timedelta`, apply to every
        incident. `0` holds nothing out of learning, and `None` never accepts.
    least_change
        By reading, such as `{"setpoint": 0.5}`. A smaller move neither alarms nor pages.
    direction
        By reading, `"up"` or `"down"`. A move the other way neither alarms nor pages.
    categories
        Fields that hold codes or text. A rare or new value counts against the row.
    log
        Readings that are learned on a logarithmic scale. Reasons stay in their own units.
        For a reading that has been learned, this changes only after `forget`.
    limits
        By reading, such as `{"temp": (None, 90)}`. A value past one opens a `limit` incident, from
        the first row, whatever was learned or dismissed.
    horizon
        A steady approach that will reach a limit within this length opens a `forecast` incident.
        It needs times. `None` makes no forecasts.
    min_duration
        How long anything must be wrong before it pages: rows, or a length such as `"10m"`.
    planned
        A numeric field. While it is not 0, work is under way: nothing pages or is learned.
    holidays
        A country such as `"DE"` or `"DE-BY"`, or dates. Such a day may look like its weekday or
        like a Sunday, and teaches neither.
    name
        Tells this monitor's incidents from another's.
    seed
        Makes SONARC's choices repeatable.

    Attributes
    ----------
    anomaly_detector
        The `SONARC` inside, which sees the readings less their rhythms.
    tracker
        The `IncidentTracker` that gives incidents their ids, and watches the sensors' health.

    Examples
    --------
    >>> import random
    >>> from river_sonar import Monitor
    >>> rng, monitor = random.Random(0), Monitor(seed=1)
    >>> for row in range(3000):
    ...     x = {"flow": rng.gauss(120, 4), "temp": rng.gauss(61, 0.5)}
    ...     x["temp"] += 9 if 2000 <= row < 2100 else 0
    ...     for event in monitor.watch_one(x):
    ...         print(round(event.row, -2), event.event, event.features[0].name)
    2000 opened temp
    2100 recovered temp

    """

    _kind = "monitor"
    _fixed = ("seed",)

    def __init__(
        self,
        *,
        alpha: float = 0.01,
        time: Hashable = None,
        timezone: str | None = None,
        budget: float | str = options.DEFAULT_BUDGET,
        patience: Patience | str = "auto",
        least_change: Mapping[Any, float] | None = None,
        direction: Mapping[Any, str] | None = None,
        categories: Collection[Hashable] = (),
        log: Collection[Hashable] = (),
        limits: Mapping[Any, tuple[float | None, float | None]] | None = None,
        horizon: str | dt.timedelta | None = "1d",
        min_duration: int | str | dt.timedelta = 0,
        planned: Hashable = None,
        holidays: str | Iterable[Any] | None = None,
        name: str | None = None,
        seed: int | None = None,
    ) -> None:
        self.seed = seed
        self._begin(SONARC(seed=seed), fitted_network(), IncidentTracker())
        self.alpha = alpha
        self.time = time
        self.timezone = timezone
        self.budget = budget
        self.patience = patience
        self.least_change = least_change
        self.direction = direction
        self.categories = categories
        self.log = log
        self.limits = limits
        self.horizon = horizon
        self.min_duration = min_duration
        self.planned = planned
        self.holidays = holidays
        self.name = name

    @classmethod
    def with_network(cls, network: Network, **arguments: Any) -> Self:
        """For the fit: a monitor with other weights."""
        monitor = cls(**arguments)
        monitor._begin(monitor.anomaly_detector, network, monitor.tracker)
        for option in _MUTABLE:
            setattr(monitor, option, getattr(monitor, option))
        return monitor

    def _begin(self, detector: SONARC, network: Network, tracker: IncidentTracker) -> None:
        learner = cast(Learner, scorer_of(detector))
        self._detector, self._network = detector, network
        self._step = MonitorStep(learner, network)
        self.tracker = tracker

    @property
    def tracker(self) -> IncidentTracker:
        return self._tracker

    @tracker.setter
    def tracker(self, tracker: IncidentTracker) -> None:
        self._tracker, tracker.on_answer = tracker, self._step.wake
        tracker.machine.sources["anomaly"] = self._step.judge.holds
        self._step.attend(tracker)
        tracker.machine.patience = options.checked_patience(vars(self).get("patience"))
        self.configure_health(tracker)

    def configure_health(self, tracker: IncidentTracker) -> None:
        """Give a tracker the options that apply to a stream whether or not it is learned."""
        own, machine = vars(self), tracker.machine
        machine.min_duration = options.least_duration(own.get("min_duration"))
        machine.is_holiday = by_time(calendar_of(own.get("holidays")), zone_of(own.get("timezone")))
        tracker.set_limits(*options.limits_and_horizon(own))

    def __setattr__(self, option: str, value: Any) -> None:
        if option not in _MUTABLE:
            return super().__setattr__(option, value)
        with self.locked():
            value = checked_holidays(value) if option == "holidays" else value
            if isinstance(value, dt.timedelta):  # pandas' own could not be stored
                value = dt.timedelta(value.days, value.seconds, value.microseconds)
            self._apply(option, value)
            self._step.check_options_again()
            return super().__setattr__(option, value)

    def _apply(self, option: str, value: Any) -> None:
        """Check an option's new value, and hand it to the engine."""
        step, own = self._step, vars(self) | {option: value}
        if option == "alpha":
            parameters.require_alpha(value)
            step.policy.set_alpha(value)
        elif option == "time":
            parameters.require("time", value, isinstance(value, Hashable), "the name of a field")
            step.set_time(value)
        elif option in ("timezone", "holidays"):
            zone, calendar = zone_of(own.get("timezone")), calendar_of(own.get("holidays"))
            step.set_zone(zone)
            step.set_calendar(calendar)
            self.tracker.machine.is_holiday = by_time(calendar, zone)
        elif option == "budget":
            step.set_budget(*options.budget_rates(value))
        elif option == "patience":
            patience = options.checked_patience(value)
            step.set_holds_out(patience is None or bool(patience))
            self.tracker.machine.patience = patience
            step.wake()
        elif option == "least_change":
            step.set_least_change(options.least_changes(value))
        elif option == "direction":
            step.set_direction(options.directions(value))
        elif option == "categories":
            names = options.field_names("categories", value)
            options.limits_and_horizon(own)
            step.set_categories(names)
        elif option == "log":
            step.set_logs(options.field_names("log", value))
        elif option in ("limits", "horizon"):
            self.tracker.set_limits(*options.limits_and_horizon(own))
        elif option == "min_duration":
            self.tracker.machine.min_duration = options.least_duration(value)
        elif option == "planned":
            self._set_planned(value)
        else:
            parameters.require("name", value, isinstance(value, str | None), "text or None")
            self.tracker.name = value

    def _set_planned(self, field: Hashable) -> None:
        is_name = isinstance(field, Hashable) and not isinstance(field, bool)
        parameters.require("planned", field, is_name, "the name of a field")
        self._step.set_planned(field)
        self.tracker.health.cadence.is_flagged &= field is not None
        self.tracker.health.forget(field)  # if it was a reading, it must not go missing

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(_MUTABLE)

    def _get_params(self) -> dict[str, Any]:
        # River's `clone` fails on an empty tuple.
        params = super()._get_params()
        return params | {name: list(params[name]) for name in ("categories", "log")}

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"seed": 1}

    @property
    def anomaly_detector(self) -> Any:  # type: ignore[override]
        return self._detector

    @property
    def is_ready(self) -> bool:
        """Whether there are enough scores to honour `alpha`. No alarm is raised before."""
        return self._step.policy.calibration.is_ready

    @property
    def warm_up(self) -> tuple[int, int]:
        """The rows that have been learned towards `is_ready`, and how many it takes."""
        return self._step.warm_up

    @property
    def is_holding(self) -> bool:
        """Whether an incident or a run of strange rows is being kept out of learning."""
        return self._step.is_holding

    @property
    def drift_detected(self) -> bool:
        """Whether the last `learn_one` or `accept` took up a new normal."""
        return self._step.drift_detected

    @property
    def expected(self) -> dict[Hashable, tuple[float, float]]:
        """The range that was expected of each reading's latest value. A young reading has none."""
        with self.locked():
            return self._step.expected()

    @property
    def open_incidents(self) -> list[Event]:
        """The `opened` event of each incident that has not ended, oldest first."""
        with self.locked():
            return self.tracker.open_incidents

    @property
    def incidents(self) -> list[Incident]:
        """The open incidents and the 20 that ended last, each with `opened` and `ended` events."""
        with self.locked():
            return self.tracker.incidents

    def watch_one(self, x: Row, *, learn: bool = True) -> list[Event]:
        """Score, classify and learn a row. Returns the incidents that it opened or ended."""
        return self._step.watch_one(x, learn)

    def score_one(self, x: Row, **kwargs: Any) -> float:
        """How strange the row would be if it came next, from 0 to 1."""
        if kwargs:
            refuse_unknown(kwargs)
        return self._step.score_one(x)

    def classify(self, score: float) -> bool:
        """Whether a score is an alarm."""
        with self.locked():
            return bool(score > self._step.policy.threshold())

    def p_value(self, score: float) -> float:
        """The share of recent normal rows that scored at least this high. 1 until ready."""
        with self.locked():
            return self._step.policy.calibration.p_value(score)

    def learn_one(self, x: Row, **kwargs: Any) -> None:
        """The same as `watch_one`, but it returns no events."""
        if kwargs:
            refuse_unknown(kwargs)
        self._step.watch_one(x, True)

    def skip_one(self, x: Row) -> None:
        """Pass over a row that must not be learned. It can still open or end an incident."""
        self._step.watch_one(x, False)

    def explain_one(self, x: Row) -> Explanation:
        """Each observed field's share of the blame, largest first. The shares sum to 1."""
        return self._step.explain_one(x)

    def accept(self, id: str | None = None, *, at: Any = None) -> list[Event]:
        """End an open incident, or all of them, and take the change as the new normal.

        Returns the `accepted` events, dated by the latest row or by `at`, a row's number and time.
        """
        with self.locked():
            events = self.tracker.accept(id, at=at)
            self._step.wake(any(event.kind == "anomaly" for event in events))
            return events

    def dismiss(self, id: str, *, at: Any = None) -> list[Event]:
        """Say that a page was false. The same again stays quiet; a larger or longer one pages.

        It takes an open incident, which ends as `accepted`, or one of the 20 that ended last.
        """
        with self.locked():
            return self.tracker.dismiss(id, at=at)

    @property
    def mutes(self) -> list[Mute | PlannedWork]:
        """What is being kept quiet: planned work, answers, and pauses that are routine."""
        with self.locked():
            return self.tracker.mutes

    def mute(self, start: Any, end: Any) -> str:
        """Planned work: rows from `start` up to `end` neither page nor teach. Returns its id.

        What is still wrong afterwards pages. A time with no zone is read in `timezone`.
        """
        with self.locked():
            times = (seconds_of(time, zone_of(self.timezone)) for time in (start, end))
            return self.tracker.plan(next(times), next(times), self.time is not None)

    def forget(self, names: Iterable[Hashable], *, at: Any = None) -> list[Event]:
        """These readings are gone on purpose. Returns their incidents' `retired` events.

        They are not `missing`, and one that comes back is learned from nothing.
        """
        with self.locked():
            names = options.field_names("names", names)
            events = self.tracker.forget(names, at)
            self._step.forget(names)
            return events

    def undo(self, id: str) -> None:
        """Take back a mute, or an `accept`. Both go by the id of their incident."""
        with self.locked():
            self.tracker.undo(id)

    def abandon(self, ids: Iterable[str], *, at: Any = None) -> list[Event]:
        """End open incidents that nobody will wait for, as `accepted` by time, with no mute."""
        with self.locked():
            return self.tracker.abandon(ids, at=at)

    def tick(self, now: Any) -> list[Event]:
        """Say what the clock reads while no row comes. Opens `silent` if the stream is overdue."""
        with self.locked():
            return self.tracker.tick(now)

    def excuse(self, start: Any, end: Any) -> None:
        """Say that the rows' source was down. That time counts towards no silence or routine."""
        with self.locked():
            self.tracker.excuse(start, end)

    def score_many(self, X: Any) -> FloatArray:
        """`score_one` for each row of a data frame, a 2-D array or a list of dicts."""
        return self._step.score_many(self.open_batch(X, False, None))

    def learn_many(self, X: Any, w: Any = None, **options: Any) -> None:
        """`learn_one` for each row. Weights are ignored, and `options` are `monitor_many`'s."""
        self.monitor_many(X, **options)

    def monitor_many(
        self,
        X: Any,
        *,
        learn: Any = True,
        times: Any = None,
        rows: Any = None,
        offsets: Any = None,
        categories: Mapping[Any, Sequence[Any]] | None = None,
        expected: bool | None = None,
    ) -> MonitorResult:
        """Score, classify, explain and learn each row in turn. The result has the `events`.

        Parameters
        ----------
        X
            A data frame, a 2-D array or a list of dicts. If it has no field `time`, a
            `DatetimeIndex` is the time.
        learn
            `False` passes over the rows, as `skip_one` does. A sequence says so for each row.
        times
            Each row's time, in place of the field `time`.
        rows
            The number by which events report each row. By default rows count from 0.
        offsets
            The wall clock's seconds ahead of UTC at each row.
        categories
            A dict of columns, in place of those fields.
        expected
            Whether to keep the range that was expected of each reading at each row, for `plot`
            and `to_frame`. By default it is kept for a data frame.
        """
        batch = self.open_batch(X, learn, times, offsets, categories, expected)
        if rows is not None:
            batch.number_rows(by_row("rows", rows, np.int64, batch.size))
        self._step.run(batch)
        return batch_result(batch, X)

    def open_batch(
        self,
        X: Any,
        learn: Any,
        times: Any,
        offsets: Any = None,
        categories: Mapping[Any, Sequence[Any]] | None = None,
        expected: bool | None = None,
        texts: Sequence[Hashable] = (),
    ) -> MonitorBatch:
        """Check a batch. A fleet does this once, and each key's monitor judges its own rows.

        `texts` names further fields that are no readings, which are kept among the labels.
        """
        texts = [*self.categories, *texts]
        fields = [*texts, *(field for field in (self.time, self.planned) if field is not None)]
        (names, readings), apart = split(X, fields)
        size = len(readings)
        if times is None:
            times = apart.get(self.time, time_index(X))
        else:
            times = by_row("times", times, None, size)
        if times is not None:
            times = Clock(zone_of(self.timezone)).read_all(times)
            if offsets is not None:
                offsets = by_row("offsets", offsets, float, size)
                times[1] = np.where(np.isnan(offsets), times[1], times[0] + offsets)
        elif self.time is not None and size and not is_row_list(X):
            warnings.warn(
                f"the batch has no column {self.time!r}, so its rows have no time", stacklevel=3
            )
        planned = None if is_row_list(X) else np.zeros(size, bool)
        if self.planned is not None and self.planned in apart:
            planned = is_set(self.planned, apart[self.planned])
        elif self.planned is not None and as_frame(X) is not None:
            warnings.warn(f"the batch has no column {self.planned!r} for planned", stacklevel=3)
        columns = {**apart, **(categories or {})}
        labels = {name: list(columns[name]) for name in texts if name in columns}
        learn = by_row("learn", learn, bool, size)
        expected = as_frame(X) is not None if expected is None else expected
        return MonitorBatch(names, readings, learn, times, labels, expected, planned)

    @property
    def is_example(self) -> bool:
        """Whether a new key of its fleet may start as a copy of it."""
        machine = self.tracker.machine
        return self.is_ready and all(one.kind != "anomaly" for one in machine.open + machine.muted)

    def start_as_peer(self, tracker: IncidentTracker) -> None:
        """As a copy of a peer's monitor, go on with a new key's rows and this new tracker."""
        tracker.n_inherited = tracker.health.n_rows = self._step.n_rows
        self.tracker = tracker
        self._step.start_as_peer()

    def locked(self) -> AbstractContextManager[Any]:
        return self._step.lock

    def __copy__(self) -> Self:
        return copy.deepcopy(self)  # a tracker cannot serve two owners

    def _begin_as_stored(self, tracker: IncidentTracker) -> None:
        own, name = {option: getattr(self, option) for option in _MUTABLE}, tracker.name
        own["holidays"] = vars(self)["holidays"] = checked_holidays(own["holidays"])
        self._begin(self._detector, self._network, tracker)
        for option, value in own.items():
            is_blank = value is None or (type(value) in (list, tuple) and not value)
            if option in _ALWAYS_APPLIED or (option in _APPLIED_IF_SET and not is_blank):
                self._apply(option, value)
        tracker.name = name


def _stored_detector(fields: Fields, name: str, monitor: Monitor) -> SONARC:
    detector = object.__new__(SONARC)
    detector.__setstate__(fields.value(name, dict))
    return detector


_WEIGHTS = Stored(lambda network: network.weights.tobytes(), lambda fields, *_: network_of(fields))
declare(
    Monitor,
    arguments=group(own=arguments_of(Monitor._set_arguments, *Monitor._fixed, *_MUTABLE)),
    weights=Attribute("_network", _WEIGHTS),
    # Its state is taken now, under the lock, so that it has seen the same rows as the rest.
    detector=Attribute("_detector", Stored(SONARC.__getstate__, _stored_detector)),
    begin=arguments_of(Monitor._begin_as_stored, tracker=IncidentTracker),
    step=Attribute("_step", Merged()),
)


def batch_result(batch: MonitorBatch, X: Any, keys: Any = None) -> MonitorResult:
    """A fleet's keys have filled the batch in one after another, so it is put back in order."""
    events = [event for _, event in sorted(batch.events, key=lambda placed: placed[0])]
    causes = dict(sorted(batch.causes.items()))
    numbers, times, walls = map(np.asarray, (batch.rows, batch.times, batch.walls))
    rows = JudgedRows(batch.names, batch.readings, numbers, times, walls, keys)
    more = {"causes": causes, "expected": batch.expected, "rows": rows}
    return result_of(batch.verdicts, X, events=events, **more)
