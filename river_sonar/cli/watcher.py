"""The work that the commands share: from a batch of readings to answers and incidents."""

import itertools
from collections.abc import Hashable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from .. import format1
from ..context import Context
from ..detectors.sonarc import SONARC
from ..filters.false_alarm import FalseAlarmFilter
from ..fleet import Fleet
from ..incidents import Event, FleetTracker, IncidentTracker
from ..incidents.events import jsonable
from ..incidents.ledger import Incident
from ..inputs import Flags, Matrix
from ..readers import Batch
from . import transforms
from .console import CommandError, warn
from .rows import Answers
from .settings import Settings
from .values import seconds_in

# The field that carries the time to a context. Readers never give a column a blank name.
_TIME = " "


@dataclass
class Watcher:
    """A monitor or a fleet, its incidents, and all else that one run hands to the next."""

    settings: Settings
    model: Any
    tracker: Any
    n_rows: int = 0
    last_time: str | None = None
    is_frozen: bool = False
    totals: transforms.Totals = field(default_factory=dict)

    @classmethod
    def new(cls, settings: Settings, *, timed: bool, keyed: bool) -> Self:
        context = None
        if settings.history or settings.calendar:
            time = _TIME if timed else None
            context = Context(history=settings.history, time=time, calendar=settings.calendar)
        patience = settings.model_patience
        detector = SONARC(seed=settings.seed)
        monitor = FalseAlarmFilter(detector, settings.alpha, patience=patience, context=context)
        if keyed:
            fleet = Fleet(monitor, max_keys=settings.max_keys, drop_idle=settings.drop_idle)
            return cls(settings, fleet, FleetTracker(alpha=settings.alpha))
        return cls(settings, monitor, IncidentTracker(alpha=settings.alpha))

    @classmethod
    def from_data(cls, data: dict[str, Any], settings: Settings) -> Self:
        model, rest = data["model"], dict(data["watcher"])
        if "held_since" in rest:
            format1.move_policy_into(model, rest, seconds_in(data["settings"]["patience"]))
        if isinstance(model, Fleet):
            model.mutate({"max_keys": settings.max_keys, "drop_idle": settings.drop_idle})
        return cls(settings, model, **rest)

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

    def dismiss(self, id: str) -> list[Event]:
        return list(self.tracker.dismiss(id))

    def accept(self, id: str | None = None) -> list[Event]:
        events: list[Event] = self.tracker.accept(id)
        for event in events:
            if event.kind == "anomaly" and not self._release(event.key):
                warn(
                    f"No rows of incident {event.id} are being held out, as the model was frozen "
                    "or the alarms had paused. The model is unchanged, and may alarm again."
                )
        return events

    def _release(self, key: Hashable) -> bool:
        """Take the key's held run of alarms as normal. False if none is being held."""
        if self.is_fleet and key not in self.model:
            return False
        monitor = self.model[key] if self.is_fleet else self.model
        was_holding: bool = monitor.is_holding
        monitor.accept()
        return was_holding

    def watch(
        self, batch: Batch, *, freeze: bool = False, skip: Flags | None = None
    ) -> Iterator[Answers]:
        """Answer a batch, in more than one piece if keys are dropped on the way.

        `freeze` learns none of the rows, and `skip` marks some that are not to be learned.
        """
        if not len(batch):
            return
        keys: list[Any] | None = batch.keys
        if keys is not None and len(keys[0]) == 1:
            keys = [key[0] for key in keys]
        until = self.settings.past_learn_until(
            self.n_rows, len(batch), batch.seconds, self.is_frozen
        )
        frozen = until | freeze
        learn = ~frozen if skip is None else ~(frozen | skip)
        n_admitted, dropped = len(batch), {}
        if keys is not None and len(self.model) + len(keys) > self.model.max_keys:
            n_admitted, dropped, *_ = self.model.admission(keys, learn.tolist())
        for start, stop in itertools.pairwise(sorted({0, *dropped, n_admitted})):
            piece, gone = slice(start, stop), [dropped[start]] if start in dropped else []
            ended = [event for key in gone for event in self._forget(key)]
            answers = self._answer(batch, piece, keys and keys[piece], frozen[piece], learn[piece])
            self.is_frozen = bool(until[stop - 1])
            yield replace(answers, events=ended + answers.events, dropped_keys=gone)
        if keys is not None and n_admitted < len(batch):
            raise CommandError(
                f"The key {keys[n_admitted]!r} on line {batch.lines[n_admitted]} is one more than "
                f"--max-keys {self.model.max_keys} allows. If --key names the right column, raise "
                "--max-keys, or pass --drop-idle to forget the longest idle key."
            )

    def _forget(self, key: Hashable) -> list[Event]:
        self.totals.pop(key, None)
        return list(self.tracker.forget(key))

    def _answer(
        self, batch: Batch, piece: slice, keys: list[Hashable] | None, frozen: Flags, learn: Flags
    ) -> Answers:
        settings, names = self.settings, batch.names
        seconds = None if batch.seconds is None else batch.seconds[piece]
        times = None if batch.times is None else batch.times[piece]
        values = batch.values[piece]
        values = transforms.to_rates(names, values, settings.counter, seconds, keys, self.totals)
        rows = np.arange(self.n_rows, self.n_rows + len(values))

        matrix = Matrix(list(names), transforms.to_logarithms(names, values, settings.log))
        if seconds is not None and (settings.history or settings.calendar):
            matrix = Matrix([*names, _TIME], np.column_stack([matrix.values, seconds]))
        own = () if keys is None else (keys,)
        result = self.model.monitor_many(*own, matrix, learn=learn, times=seconds)
        transforms.restore_units(names, result, settings.log)
        events = self.tracker.update(*own, names, values, result, times=seconds, rows=rows)
        answers = Answers(
            self.n_rows, names, values, times, seconds, keys, frozen, result, events, []
        )
        self.n_rows += len(values)
        self.last_time = times[-1] if times else None
        return answers
