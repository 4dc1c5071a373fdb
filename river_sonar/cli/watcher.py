"""The work that the commands share: from a batch of readings to answers and incidents."""

import functools
import math
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..context import Context
from ..detectors.sonarc import SONARC
from ..filters.false_alarm import FalseAlarmFilter
from ..filters.result import MonitorResult, gather
from ..fleet import Fleet
from ..incidents import Event, FleetTracker, IncidentTracker
from ..inputs import Matrix
from ..readers import Batch, Layout
from ..readers.results import Flags, Floats
from . import learning, transforms
from .console import CommandError
from .rows import Answers, Positions, group_by_key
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
    keys: OrderedDict[Hashable, None] = field(default_factory=OrderedDict)  # longest idle first
    totals: transforms.Totals = field(default_factory=dict)
    held_since: dict[Hashable, float] = field(default_factory=dict)

    @classmethod
    def new(cls, settings: Settings, layout: Layout) -> Self:
        context = None
        if settings.history or settings.calendar:
            time = layout.time and _TIME
            context = Context(history=settings.history, time=time, calendar=settings.calendar)
        patience = settings.patience if isinstance(settings.patience, int) else None
        detector = SONARC(seed=settings.seed)
        monitor = FalseAlarmFilter(detector, settings.alpha, patience=patience, context=context)
        if layout.keys:
            fleet = Fleet(monitor, max_keys=settings.max_keys)
            return cls(settings, fleet, FleetTracker(alpha=settings.alpha))
        return cls(settings, monitor, IncidentTracker(alpha=settings.alpha))

    @classmethod
    def from_data(cls, data: dict[str, Any], settings: Settings) -> Self:
        if isinstance(data["model"], Fleet):
            data["model"].max_keys = settings.max_keys
        rest = data["watcher"] | {"keys": OrderedDict.fromkeys(data["watcher"]["keys"])}
        return cls(settings, data["model"], **rest)

    def to_data(self) -> dict[str, Any]:
        rest: dict[str, Any] = vars(self) | {"keys": list(self.keys)}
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
        return len(self.keys) if self.is_fleet else 1

    @property
    def n_ready(self) -> int:
        monitors = [self.model[key] for key in self.model] if self.is_fleet else [self.model]
        return sum(monitor.is_ready for monitor in monitors)

    def accept(self, key: Hashable) -> bool:
        """Take the key's held run of alarms as normal. False if none is being held."""
        if self.is_fleet and key not in self.model:
            return False
        monitor = self._monitor(key)
        was_holding = bool(monitor._policy.n_held)
        monitor.accept()
        self.held_since.pop(key, None)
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
        start = 0
        while start < len(batch):
            stop, dropped = (len(batch), []) if keys is None else self._admit(keys, start, batch)
            ended = [event for key in dropped for event in self._forget(key)]
            piece = slice(start, stop)
            answers = self._answer(batch, piece, keys and keys[piece], freeze, skip)
            if dropped:
                answers = replace(answers, events=ended + answers.events, dropped_keys=dropped)
            yield answers
            start = stop

    def _admit(self, keys: list[Hashable], start: int, batch: Batch) -> tuple[int, list[Hashable]]:
        """How far the rows from `start` fit within `--max-keys`, and the keys to drop first."""
        known, most = self.keys, self.settings.max_keys
        if not self.settings.drop_idle:
            new = [key for key in dict.fromkeys(keys) if key not in known]
            room = max(0, most - len(known))
            if len(new) > room:
                raise CommandError(
                    f"The key {new[room]!r} on line {batch.lines[keys.index(new[room])]} is one "
                    f"more than --max-keys {most} allows. If --key names the right column, raise "
                    "--max-keys, or pass --drop-idle to forget the longest idle key."
                )
            known.update(dict.fromkeys(new))
            return len(keys), []
        dropped: list[Hashable] = []
        for position in range(start, len(keys)):
            key = keys[position]
            while key not in known and len(known) >= most:
                if position > start:
                    return position, dropped
                dropped.append(known.popitem(last=False)[0])
            known[key] = None
            known.move_to_end(key)
        return len(keys), dropped

    def _forget(self, key: Hashable) -> list[Event]:
        for by_key in (self.model._models, self.totals, self.held_since):
            by_key.pop(key, None)
        return self.tracker.forget(key)

    def _answer(
        self,
        batch: Batch,
        piece: slice,
        keys: list[Hashable] | None,
        freeze: bool,
        skip: Flags | None,
    ) -> Answers:
        settings, names = self.settings, batch.names
        seconds = None if batch.seconds is None else batch.seconds[piece]
        times = None if batch.times is None else batch.times[piece]
        values = batch.values[piece]
        values = transforms.to_rates(names, values, settings.counter, seconds, keys, self.totals)
        rows = np.arange(self.n_rows, self.n_rows + len(values))
        frozen = learning.frozen_rows(settings.learn_until, rows, seconds, self.is_frozen)
        self.is_frozen = bool(frozen[-1])
        frozen |= freeze
        learn = ~frozen if skip is None else ~(frozen | skip[piece])

        table = Matrix(list(names), transforms.to_logarithms(names, values, settings.log))
        if seconds is not None and (settings.history or settings.calendar):
            table = Matrix([*names, _TIME], np.column_stack([table.values, seconds]))
        result = self._run_model(table, keys, seconds, learn)
        transforms.restore_units(names, result, settings.log)

        update = (
            self.tracker.update if keys is None else functools.partial(self.tracker.update, keys)
        )
        events = update(names, values, result, times=seconds, rows=rows)
        answers = Answers(
            self.n_rows, names, values, times, seconds, keys, frozen, result, events, []
        )
        self.n_rows += len(values)
        self.last_time = times[-1] if times else None
        return answers

    def _run_model(
        self, table: Matrix, keys: list[Hashable] | None, seconds: Floats | None, learn: Flags
    ) -> MonitorResult:
        parts = []

        def run(positions: Positions, learn: bool) -> MonitorResult:
            own: list[Any] = [Matrix(table.names, table.values.take(positions, axis=0))]
            if keys is not None:
                own.insert(0, [keys[position] for position in positions.tolist()])
            result = self.model.monitor_many(*own, learn=learn)
            parts.append((positions, result))
            return result

        def step(key: Hashable, positions: Positions) -> tuple[FalseAlarmFilter, MonitorResult]:
            result = run(positions, learn=True)
            return self._monitor(key), result

        patience = seconds_in(self.settings.patience)
        # Each key has a clock of its own. Without clocks, the fleet takes its rows as they come.
        for key, own in group_by_key(keys if patience else None, len(learn)).items():
            for positions, is_learned in learning.stretches(own, learn):
                if is_learned and patience and seconds is not None:
                    since = self.held_since.get(key, math.nan)
                    self.held_since[key] = learning.learn_by_the_clock(
                        functools.partial(step, key), positions, seconds, patience, since
                    )
                else:
                    run(positions, is_learned)
        return gather(parts)

    def _monitor(self, key: Hashable) -> FalseAlarmFilter:
        return self.model[key] if self.is_fleet else self.model
