"""From batches of rows to answers and events. Every command, and Spark, goes through here."""

import math
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from ..arrays import Flags
from ..fleet import Fleet, TooManyKeys
from ..incidents import Event, Mute, PlannedWork
from ..incidents.events import jsonable
from ..incidents.incident import Incident
from ..inputs import Matrix
from ..monitor import Monitor
from ..readers import Batch
from ..readers.names import among
from ..records import Fields, Record
from ..schema import COUNT, Part, declare, group
from . import counters
from .messages import CommandError, count, describe_incident, listed
from .outages import Outages
from .planning import Plan
from .rows import Answers
from .settings import SETTINGS, Settings


@dataclass
class Run:
    """A `Monitor` or a fleet of them, and all else that one start hands to the next."""

    settings: Settings
    model: Any
    n_rows: int = 0
    last_time: str | None = None
    is_past_learn_until: bool = False
    totals: counters.Totals = field(default_factory=dict)
    outages: Outages = field(default_factory=Outages)
    position: Record = field(default_factory=dict)  # in the input, at the last checkpoint
    is_changed: bool = False  # since then
    before_change: Callable[[], None] | None = None  # set while a checkpoint reads the model

    @classmethod
    def new(cls, settings: Settings, *, time: str | None, keyed: bool) -> Self:
        model = Monitor(time=time, seed=settings.seed, **settings.model_options)
        return cls(settings, Fleet(model, **settings.fleet_options) if keyed else model)

    def follow(self, settings: Settings, copies: Collection[str] = ()) -> None:
        """Change the options, with nothing forgotten. `copies` are as for `Settings.spread_to`."""
        if settings != self.settings or copies:
            options = settings.spread_to(copies).model_options
            self._model_to_change().mutate(
                settings.fleet_options | {"model": options} if self.is_fleet else options
            )
            self.settings, self.is_changed = settings, True

    def forget(self, readings: Collection[str]) -> list[Event]:
        """These readings are gone on purpose, so they are not missing."""
        if not readings:
            return []
        model, self.is_changed = self._model_to_change(), True
        for key, own in self.totals.items():
            self.totals[key] = {name: own[name] for name in own if name not in readings}
        return list(model.forget(readings))

    # Rows, and the time that passes without any.

    def judge(
        self,
        batch: Batch,
        rows: slice = slice(None),
        *,
        freeze: bool = False,
        unlearned: Flags | None = None,
        skip_excess: bool = False,
        expected: bool = False,
    ) -> Iterator[Answers]:
        """Answer these rows. A key beyond the limit is an error, after the rows before it.

        `freeze` learns none of the rows, and `unlearned` marks some that are not to be learned.
        `skip_excess` passes over the rows of keys beyond the limit. `expected` asks for each
        reading's range at each row, which a report draws.
        """
        start, stop, _ = rows.indices(len(batch))
        end = stop
        while start < stop:
            try:
                answers = self._judge(
                    batch, slice(start, stop), freeze, unlearned, skip_excess, expected
                )
            except TooManyKeys as refusal:
                stop = start + refusal.position
                if start == stop:
                    raise CommandError(
                        f"The key {refusal.key!r} on line {batch.lines[start]} is one more than "
                        f"--max-keys {self.settings.max_keys} allows. If --key names the right "
                        "column, raise --max-keys, or pass --drop-idle to forget the longest idle "
                        "key."
                    ) from None
            else:
                yield answers
                start, stop = stop, end

    def _judge(
        self,
        batch: Batch,
        piece: slice,
        freeze: bool,
        unlearned: Flags | None,
        skip_excess: bool,
        expected: bool,
    ) -> Answers:
        def cut(column: Any) -> Any:
            return None if column is None else column[piece]

        settings, names = self.settings, batch.names
        keys, seconds, offsets, times = map(
            cut, [batch.keys, batch.seconds, batch.offsets, batch.times]
        )
        if keys and len(keys[0]) == 1:
            keys = [key[0] for key in keys]
        rates = among(names, settings.counter)
        values, totals = counters.to_rates(
            names, batch.values[piece], rates, seconds, keys, self.totals, cut(batch.waits)
        )
        until = settings.past_learn_until(
            self.n_rows, len(values), seconds, self.is_past_learn_until
        )
        frozen = until | freeze
        rows = Matrix(list(names), values)
        learn = ~frozen if unlearned is None else ~(frozen | unlearned[piece])
        given = {"learn": learn, "times": seconds}
        model = self._model_to_change()
        if isinstance(model, Monitor | Fleet):  # Spark also takes a filter
            categories = {name: cells[piece] for name, cells in batch.categories.items()}
            if settings.peers in settings.key and batch.keys:
                part = settings.key.index(str(settings.peers))
                categories[str(settings.peers)] = [key[part] for key in batch.keys[piece]]
            given |= {"offsets": offsets, "categories": categories, "expected": expected}
        if keys is None:
            result, skipped, dropped = model.monitor_many(rows, **given), [], []
        else:
            fleet = model
            result = fleet.monitor_many(
                keys, rows, skip_excess=skip_excess, rehearse=False, rates=rates, **given
            )
            skipped, dropped = fleet.skipped, [key for key in fleet.removed if key not in fleet]

        self.totals |= totals
        for key in [*dropped, *(keys[position] for position in skipped)]:
            self.totals.pop(key, None)
        first_row, self.n_rows = self.n_rows, self.n_rows + len(values) - len(skipped)
        self.last_time = times[-1] if times else None
        self.is_past_learn_until, self.is_changed = bool(until[-1]), True
        answers = Answers(
            first_row, names, values, times, seconds, offsets, keys, frozen, result, [], dropped
        )
        return answers.without(skipped) if skipped else answers

    def tick(self, now: float) -> list[Event]:
        """The clock reads this, and no row has come."""
        return self._after_keys_left(self._model_to_change().tick(now))

    def flush(self) -> list[Event]:
        """The step is over. Returns the events that waited for the rest of their group."""
        return self.noted(self._model_to_change().flush()) if self.is_fleet else []

    def retire(self, keys: list[Hashable]) -> list[Event]:
        self.is_changed = True
        return self._after_keys_left(self._model_to_change().retire(keys))

    def abandon(self, ids: list[str]) -> list[Event]:
        return self.noted(self._model_to_change().abandon(ids))

    def _after_keys_left(self, events: list[Event]) -> list[Event]:
        for key in self.model.removed if self.is_fleet else ():
            if key not in self.model:
                self.totals.pop(key, None)
        return self.noted(events)

    def excuse(self, start: float, end: float) -> None:
        """The source gave no rows in this span, which is no key's fault."""
        self._model_to_change().excuse(start, end)

    def _model_to_change(self) -> Any:
        if self.before_change:
            self.before_change()
        return self.model

    def noted(self, events: list[Event]) -> list[Event]:
        self.is_changed |= bool(events)
        return events

    # What a person asks.

    def answer(self, command: str, about: Any) -> tuple[str, list[Event]]:
        """`accept`, `dismiss` or `undo` an id, or `mute` a `Plan`. Gives a sentence and events."""
        if command == "mute":
            work = self.mute(Plan(*about))
            return f"Muted: {work.summary}. Its id, for undo, is {work.id}.", []
        id: str | None = about
        if command == "undo":
            return self._undo(str(id)), []
        incidents, events = self.open_incidents, []
        if id is None and not incidents:
            return "No incident is open.", []
        if id is None or any(event.id == id for event in self.outages.open):
            how = {"event": "accepted", "by": "person", "dismissed": command == "dismiss"}
            events = self.outages.end(self.n_rows, **how)
        if id is None or not any(one.id == id for one in self.outages.incidents):
            try:
                events += getattr(self._model_to_change(), command)(id=id)
            except ValueError as error:
                known = listed(map(describe_incident, incidents)) or "none"
                raise CommandError(f"{error} Open: {known}.") from None
        self.is_changed = True
        if command == "accept":
            return f"Accepted {count(len(events), 'incident')}.", events
        return f"Dismissed incident {id}.", events

    def mute(self, plan: Plan) -> Mute | PlannedWork:
        if self.n_rows and self.last_time is None:
            raise CommandError("A mute needs rows with times. For these rows, use --planned COL.")
        if plan.keys and not self.is_fleet:
            raise CommandError("This state has no keys. Leave out --key.")
        monitors = self.monitors
        times = (monitor.tracker.health.cadence.presumed for monitor in monitors.values())
        latest = max(filter(math.isfinite, times), default=math.nan)
        span = plan.span(latest, self.last_time, self.settings.timezone)
        chosen = {"keys": plan.among(monitors)} if plan.keys else {}
        try:
            id = self._model_to_change().mute(*span, **chosen)
        except ValueError as error:
            raise CommandError(str(error)) from None
        self.is_changed = True
        return next(mute for mute in self.mutes if mute.id == id)

    def _undo(self, id: str) -> str:
        if self.outages.can_undo(id):
            self.outages.undo()
            self.is_changed = True
            return "Took back the answer to the source's outage, which pages again."
        mutes = {mute.id: mute.summary for mute in self.mutes}
        try:
            self._model_to_change().undo(id=id)
        except ValueError:
            known = listed(f"{own} ({summary})" for own, summary in mutes.items()) or "none"
            raise CommandError(f"No mute has the id {id!r}. Mutes: {known}.") from None
        self.is_changed = True
        what = f"the mute on {mutes[id]}" if id in mutes else f"the mutes of the group {id}"
        return f"Took back {what}. What is still wrong pages again."

    def status(self) -> dict[str, Any]:
        recent = [
            {"opened": one.opened.to_dict(), "ended": end.to_dict(), "dismissed": one.dismissed}
            for one in self.incidents
            if (end := one.ended)
        ]
        return {
            "rows": self.n_rows,
            "last_time": self.last_time,
            "timezone": self.settings.timezone,
            "keys": [
                {"key": jsonable(key), "rows": monitor.tracker.n_rows, "ready": monitor.is_ready}
                for key, monitor in self.monitors.items()
            ],
            "open": [event.to_dict() for event in self.open_incidents],
            "recent": recent,
            "mutes": [mute.to_dict() for mute in self.mutes],
        }

    @property
    def is_fleet(self) -> bool:
        return isinstance(self.model, Fleet)

    @property
    def monitors(self) -> dict[Hashable, Monitor]:
        """By key. Without keys, the one monitor has the key None."""
        return {key: self.model[key] for key in self.model} if self.is_fleet else {None: self.model}

    @property
    def readings(self) -> set[str]:
        """Those that any key has had."""
        names = (monitor.tracker.health.sensor_names for monitor in self.monitors.values())
        return set(map(str, set().union(*names)))

    @property
    def n_ready(self) -> int:
        return sum(monitor.is_ready for monitor in self.monitors.values())

    @property
    def open_incidents(self) -> list[Event]:
        return [*self.model.open_incidents, *self.outages.open]

    @property
    def incidents(self) -> list[Incident]:
        """The open and the recent ones, in the order in which they opened."""
        return sorted([*self.model.incidents, *self.outages.incidents], key=lambda x: x.opened.row)

    @property
    def mutes(self) -> list[Mute | PlannedWork]:
        return list(self.model.mutes)

    @property
    def keys_at_work(self) -> list[Hashable]:
        """Those whose latest row said that work is under way."""
        return [key for key, own in self.monitors.items() if own.tracker.health.cadence.is_flagged]

    def restored(self, fields: Fields) -> None:
        if self.is_fleet and not isinstance(self.model.model, Monitor):
            fields.refuse("model", "a fleet of Monitors")


declare(
    Run,
    model=Monitor | Fleet,
    settings=SETTINGS,
    position=dict[str, Any],
    run=group(
        n_rows=COUNT,
        last_time=str | None,
        is_past_learn_until=bool,
        totals=counters.Totals,
        outages=Part(),
    ),
)
