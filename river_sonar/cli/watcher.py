"""The work that the commands share: from a batch of readings to answers and incidents."""

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .. import format1
from ..filters.false_alarm import FalseAlarmFilter
from ..filters.result import MonitorResult
from ..fleet import Fleet
from ..incidents import Event, FleetTracker, IncidentTracker
from ..incidents.events import jsonable
from ..incidents.ledger import Incident
from ..incidents.tracker import choose
from ..inputs import Flags, Floats, Matrix
from ..monitor import Monitor
from ..readers import Batch
from ..records import Fields, StateError
from . import transforms
from .console import CommandError, warn
from .rows import Answers
from .settings import Settings, needs_a_monitor
from .values import seconds_in

# The field for a time that has no column. Readers never give a column a blank name.
UNNAMED_TIME = " "


@dataclass
class Watcher:
    """A model or a fleet, its incidents, and all else that one run hands to the next.

    The model is a `Monitor`, whose tracker is its own. A state from release 0.1 holds a filter,
    with a tracker beside it.
    """

    settings: Settings
    model: Any
    tracker: Any
    n_rows: int = 0
    last_time: str | None = None
    is_frozen: bool = False
    totals: transforms.Totals = field(default_factory=dict)

    @classmethod
    def new(cls, settings: Settings, *, time: str | None, keyed: bool) -> Self:
        model: Any = Monitor(
            time=time, log=settings.log, seed=settings.seed, **settings.model_options
        )
        if keyed:
            model = Fleet(model, max_keys=settings.max_keys, drop_idle=settings.drop_idle)
        return cls(settings, model, model.tracker)

    @classmethod
    def from_data(cls, data: dict[str, Any], settings: Settings | None = None) -> Self:
        """The saved watcher, with any options that have changed since."""
        settings = settings or Settings.restored(data.get("settings"))
        try:
            watcher = cls._restore(Fields(data, "the state"), settings)
        except StateError as error:
            raise CommandError(f"{error}. Restore the state from a copy.") from None
        watcher.follow(settings)
        return watcher

    def follow(self, settings: Settings) -> None:
        """Change the options, with nothing forgotten."""
        self.settings, options = settings, settings.model_options
        if self.is_fleet:
            limits = {"max_keys": settings.max_keys, "drop_idle": settings.drop_idle}
            options = limits | {"model": options}
        self.model.mutate(options)
        if not settings.has_monitor:
            self.tracker.alpha, self.tracker.name = settings.alpha, settings.name

    @classmethod
    def _restore(cls, fields: Fields, settings: Settings) -> Self:
        kind = Monitor if settings.has_monitor else FalseAlarmFilter
        model, rest = fields.value("model", kind, Fleet), fields.part("watcher")
        is_fleet = isinstance(model, Fleet)
        if is_fleet and not isinstance(model.model, kind):
            fields.refuse("model", f"a fleet of {kind.__name__}s")
        if "held_since" in fields.value("watcher"):
            patience = seconds_in(fields.part("settings").value("patience"))
            format1.move_policy_into(model, dict(fields.value("watcher")), patience)
        return cls(
            settings,
            model,
            rest.value("tracker", FleetTracker if is_fleet else IncidentTracker),
            rest.integer("n_rows"),
            rest.value("last_time", str, type(None)),
            rest.flag("is_frozen"),
            rest.value("totals", dict),
        )

    def to_data(self) -> dict[str, Any]:
        rest = dict(vars(self))
        return {
            "model": rest.pop("model"),
            "settings": asdict(rest.pop("settings")),
            "watcher": rest,
        }

    @property
    def is_fleet(self) -> bool:
        return isinstance(self.model, Fleet)

    @property
    def n_keys(self) -> int:
        return len(self.model) if self.is_fleet else 1

    @property
    def n_ready(self) -> int:
        monitors = [self.model[key] for key in self.model] if self.is_fleet else [self.model]
        return sum(monitor.is_ready for monitor in monitors)

    @property
    def open_incidents(self) -> list[Event]:
        return list(self.tracker.open_incidents)

    @property
    def recent_incidents(self) -> list[Incident]:
        return [incident for incident in self.tracker.incidents if incident.ended]

    def warm_up(self) -> list[dict[str, Any]]:
        """Each key, its rows, and whether it can page yet."""
        if not self.is_fleet:
            return [{"key": None, "rows": self.n_rows, "ready": self.model.is_ready}]
        return [
            {
                "key": jsonable(key),
                "rows": self.tracker.tracker_of(key).n_rows,
                "ready": self.model[key].is_ready,
            }
            for key in self.model
        ]

    def status(self) -> dict[str, Any]:
        recent = [
            {"opened": one.opened.to_dict(), "ended": end.to_dict(), "dismissed": one.dismissed}
            for one in self.recent_incidents
            if (end := one.ended)
        ]
        return {
            "rows": self.n_rows,
            "last_time": self.last_time,
            "keys": self.warm_up(),
            "open": [event.to_dict() for event in self.open_incidents],
            "recent": recent,
        }

    def tick(self, now: float) -> list[Event]:
        return list(self.tracker.tick(now))

    def accept(self, id: str | None = None) -> list[Event]:
        """Take the open incident with this id, or all, as the new normal."""
        events = []
        for opened in choose(self.open_incidents, id):
            model = self._model_of(opened.key)
            if isinstance(model, Monitor):
                events += model.accept(opened.id, at=self._now)
                continue
            events += self.tracker.accept(opened.id)
            if opened.kind == "anomaly" and model is not None and model.is_holding:
                model.accept()
            elif opened.kind == "anomaly":
                warn(
                    f"No rows of incident {opened.id} are being held out, as the model was frozen "
                    "or the alarms had paused. The model is unchanged, and may alarm again."
                )
        return events

    def dismiss(self, id: str) -> list[Event]:
        """Tell the model that an open or recent page was false."""
        if not self.settings.has_monitor:
            raise ValueError(needs_a_monitor("dismiss"))
        model = self._model_of(self.tracker.find(id).opened.key)
        return list(self.tracker.dismiss(id) if model is None else model.dismiss(id, at=self._now))

    def watch(
        self,
        batch: Batch,
        *,
        freeze: bool = False,
        skip: Flags | None = None,
        expected: bool = False,
    ) -> Iterator[Answers]:
        """Answer a batch, in more than one piece if keys are dropped on the way.

        `freeze` learns none of the rows, and `skip` marks some that are not to be learned.
        `expected` asks for each reading's range at each row, which a report draws.
        """
        if not len(batch):
            return
        keys: list[Any] | None = batch.keys
        if keys is not None and len(keys[0]) == 1:
            keys = [key[0] for key in keys]
        settings = self.settings
        until = settings.past_learn_until(self.n_rows, len(batch), batch.seconds, self.is_frozen)
        frozen = until | freeze
        learn = ~frozen if skip is None else ~(frozen | skip)

        n_admitted, dropped = len(batch), {}
        gone = self.model.drop_excess() if keys and learn.any() else {}
        if keys and len(self.model) + len(keys) > settings.max_keys:
            n_admitted, dropped, *_ = self.model.admission(keys, learn.tolist())
        for start, stop in itertools.pairwise(sorted({0, *dropped, n_admitted})):
            piece = slice(start, stop)
            if start in dropped:
                gone[dropped[start]] = []
            ended = [event for key, own in gone.items() for event in (*own, *self._forget(key))]
            rows = _Piece(batch, piece, keys and keys[piece], frozen[piece], learn[piece])
            answers = self._answer(rows, expected)
            self.is_frozen = bool(until[stop - 1])
            yield replace(answers, events=ended + answers.events, dropped_keys=list(gone))
            gone = {}
        if keys and n_admitted < len(batch):
            raise CommandError(
                f"The key {keys[n_admitted]!r} on line {batch.lines[n_admitted]} is one more than "
                f"--max-keys {settings.max_keys} allows. If --key names the right column, raise "
                "--max-keys, or pass --drop-idle to forget the longest idle key."
            )

    @property
    def _now(self) -> Any:
        return self.tracker.now if self.is_fleet else None

    def _model_of(self, key: Hashable) -> Any:
        """None for a key that has come only while the fleet was frozen."""
        if not self.is_fleet:
            return self.model
        return self.model[key] if key in self.model else None  # noqa: SIM401

    def _forget(self, key: Hashable) -> list[Event]:
        self.totals.pop(key, None)
        return list(self.tracker.forget(key))

    def _answer(self, rows: "_Piece", expected: bool) -> Answers:
        batch, piece, keys, frozen, learn = rows
        names, counters = batch.names, self.settings.counter
        seconds = None if batch.seconds is None else batch.seconds[piece]
        times = None if batch.times is None else batch.times[piece]
        offsets = None if batch.offsets is None else batch.offsets[piece]
        values = transforms.to_rates(
            names, batch.values[piece], counters, seconds, keys, self.totals
        )
        leading = () if keys is None else (keys,)
        if self.settings.has_monitor:
            result = self.model.monitor_many(
                *leading,
                Matrix(list(names), values),
                learn=learn,
                times=seconds,
                offsets=offsets,
                categories={name: cells[piece] for name, cells in batch.categories.items()},
                expected=expected,
            )
        else:
            result = self._run_filter(leading, names, values, seconds, learn)
        answers = Answers(
            self.n_rows,
            names,
            values,
            times,
            seconds,
            offsets,
            keys,
            frozen,
            result,
            result.events,
            [],
        )
        self.n_rows += len(values)
        self.last_time = times[-1] if times else None
        return answers

    def _run_filter(
        self,
        leading: tuple[Any, ...],
        names: tuple[str, ...],
        values: Floats,
        seconds: Floats | None,
        learn: Flags,
    ) -> MonitorResult:
        """A filter knows nothing of logarithms or incidents, and its context takes a time field."""
        settings = self.settings
        matrix = Matrix(list(names), transforms.to_logarithms(names, values, settings.log))
        if seconds is not None and (settings.history or settings.calendar):
            matrix = Matrix([*names, UNNAMED_TIME], np.column_stack([matrix.values, seconds]))
        result: MonitorResult = self.model.monitor_many(
            *leading, matrix, learn=learn, times=seconds
        )
        transforms.restore_units(names, result, settings.log)
        rows = np.arange(self.n_rows, self.n_rows + len(values))
        result.events.extend(
            self.tracker.update(*leading, names, values, result, times=seconds, rows=rows)
        )
        return result


class _Piece(NamedTuple):
    batch: Batch
    rows: slice
    keys: list[Hashable] | None
    frozen: Flags
    learn: Flags
