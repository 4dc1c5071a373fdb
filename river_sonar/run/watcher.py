"""The work that the commands share: from a batch of readings to answers and incidents."""

import copy
from collections.abc import Hashable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from ..cli.console import CommandError
from ..filters.result import MonitorResult
from ..fleet import Fleet, TooManyKeys
from ..incidents import Event, Mute
from ..incidents.events import jsonable
from ..incidents.machine import Incident
from ..incidents.tracker import choose
from ..inputs import Flags, Matrix
from ..monitor import Monitor
from ..readers import Batch
from ..records import Fields, StateError
from . import transforms
from .rows import Answers, Rows
from .settings import Settings


@dataclass
class Watcher:
    """A model or a fleet, its incidents, and all else that one run hands to the next."""

    settings: Settings
    model: Any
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
        return cls(settings, model)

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

    @classmethod
    def _restore(cls, fields: Fields, settings: Settings) -> Self:
        model, rest = fields.value("model", Monitor, Fleet), fields.part("watcher")
        is_fleet = isinstance(model, Fleet)
        if is_fleet and not isinstance(model.model, Monitor):
            fields.refuse("model", "a fleet of Monitors")
        return cls(
            settings,
            model,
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
    def tracker(self) -> Any:
        return self.model.tracker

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

    @property
    def mutes(self) -> list[Mute]:
        return list(self.tracker.mutes)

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
            "mutes": [mute.to_dict() for mute in self.mutes],
        }

    def tick(self, now: float) -> list[Event]:
        return list(self.tracker.tick(now))

    def accept(self, id: str | None = None) -> list[Event]:
        """Take the open incident with this id, or all, as the new normal."""
        events = []
        for opened in choose(self.open_incidents, id):
            model = self._model_of(opened.key)
            if model is None:
                events += self.tracker.accept(opened.id)
            else:
                events += model.accept(opened.id, at=self._now)
        return events

    def dismiss(self, id: str) -> list[Event]:
        """Tell the model that an open or recent page was false."""
        model = self._model_of(self.tracker.find(id).opened.key)
        return list(self.tracker.dismiss(id) if model is None else model.dismiss(id, at=self._now))

    def undo(self, id: str) -> None:
        self.tracker.undo(id)

    def abandon(self, id: str) -> list[Event]:
        """End an incident that no person has answered, and keep nothing quiet for it."""
        return list(self.model.abandon([id]))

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

        start, stop = 0, len(batch)
        while start < len(batch):
            piece, totals = slice(start, stop), copy.deepcopy(self.totals)
            rows = self._rows(batch, piece, keys and keys[piece], frozen[piece], learn[piece])
            try:
                result = self._judge(rows, expected)
            except TooManyKeys as error:
                self.totals, stop = totals, start + error.position
                if error.position:
                    continue
                raise CommandError(
                    f"The key {error.key!r} on line {batch.lines[start]} is one more than "
                    f"--max-keys {settings.max_keys} allows. If --key names the right column, "
                    "raise --max-keys, or pass --drop-idle to forget the longest idle key."
                ) from None
            self.n_rows += len(rows)
            self.last_time = rows.times[-1] if rows.times else None
            self.is_frozen = bool(until[stop - 1])
            gone = [key for key in self.model.removed if key not in self.model] if keys else []
            for key in gone:
                self.totals.pop(key, None)
            yield Answers(**vars(rows), result=result, events=result.events, dropped_keys=gone)
            start, stop = stop, len(batch)

    @property
    def _now(self) -> Any:
        return self.tracker.now if self.is_fleet else None

    def _model_of(self, key: Hashable) -> Any:
        """None for a key that has come only while the fleet was frozen."""
        if not self.is_fleet:
            return self.model
        return self.model[key] if key in self.model else None  # noqa: SIM401

    def _rows(
        self, batch: Batch, piece: slice, keys: list[Hashable] | None, frozen: Flags, learn: Flags
    ) -> Rows:
        seconds = None if batch.seconds is None else batch.seconds[piece]
        values, counters = batch.values[piece], self.settings.counter
        return Rows(
            first_row=self.n_rows,
            names=batch.names,
            values=transforms.to_rates(batch.names, values, counters, seconds, keys, self.totals),
            categories={name: cells[piece] for name, cells in batch.categories.items()},
            times=None if batch.times is None else batch.times[piece],
            seconds=seconds,
            offsets=None if batch.offsets is None else batch.offsets[piece],
            keys=keys,
            frozen=frozen,
            learn=learn,
        )

    def _judge(self, rows: Rows, expected: bool) -> MonitorResult:
        result: MonitorResult = self.model.monitor_many(
            *(() if rows.keys is None else (rows.keys,)),
            Matrix(list(rows.names), rows.values),
            learn=rows.learn,
            times=rows.seconds,
            offsets=rows.offsets,
            categories=rows.categories,
            expected=expected,
            **({} if rows.keys is None else {"rates": self.settings.counter}),
        )
        return result
