"""What runs on an executor: the rows of one key go through a `Run`."""

import copy
import json
import math
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import narwhals as nw
import numpy as np
from pyspark.sql.streaming.state import GroupState

from .. import state
from ..filters.result import reasons_of
from ..fleet import Fleet
from ..incidents import Event
from ..incidents.rollcall import RollCall
from ..inputs import split
from ..monitor import Monitor
from ..run.rows import Answers, plain_batch
from ..run.run import Run
from ..run.settings import Settings
from ..times.epochs import end_of_present
from .columns import RESULTS, SparkColumns

_Frame = nw.DataFrame[Any]


class _Worker:
    def __init__(self, blank: Any, columns: SparkColumns) -> None:
        self.blank = blank
        self.features, self.categories = columns.features, list(columns.categories)
        self.key_fields = [f"c{at}" for at in columns.keys]
        self.is_wall_clock = columns.is_wall_clock

    def restored(self, data: bytes) -> Any:
        """A saved model takes the query's options, so that a new limit holds for old keys."""
        model = state.from_bytes(data)
        own = model.model if isinstance(model, Fleet) else model
        if type(own) is type(self.blank):
            # What was learned on one scale is no use on the other.
            names = sorted(own._mutable_attributes - {"log"})
            wanted = {name: getattr(self.blank, name) for name in names}
            if changes := {n: new for n, new in wanted.items() if new != getattr(own, n)}:
                model.mutate(changes if model is own else {"model": changes})
        return model

    def judge(self, model: Any, frame: _Frame, key: Any = None) -> tuple[Answers, Any]:
        """Take the rows in order of time and then of arrival. Also gives that order."""
        labels = {name: f"label{i}" for i, name in enumerate(self.categories)}
        others = [*labels.values(), "ticks", "untimed", "place"]
        names, readings = self.features, [f"x{i}" for i in range(len(self.features))]
        (_, values), apart = split(frame.select(*readings, *others), others)
        ticks, untimed = apart["ticks"], np.array(apart["untimed"], bool)
        order = np.lexsort((apart["place"], ticks, untimed))
        values, times = values[order], np.where(untimed, np.nan, ticks)[order]

        is_monitor = isinstance(self.blank, Monitor)
        clock = None if is_monitor else getattr(model.context, "time", None)
        if clock is not None and clock not in names:
            names, values = [*names, clock], np.column_stack([values, times])
        batch = plain_batch(
            names,
            values,
            keys=key and [key] * len(values),
            seconds=None if is_monitor and self.blank.time is None else times,
            offsets=np.zeros(len(values)) if self.is_wall_clock else None,
            categories={n: np.array(apart[at], object)[order].tolist() for n, at in labels.items()},
        )
        (answers,) = Run(Settings(), model).judge(batch, unlearned=untimed[order])
        return answers, order


class RowWorker(_Worker):
    state_schema, timeout = "monitor binary", "NoTimeout"

    def run_once(self, rows: Any) -> Any:
        return self._rows(copy.deepcopy(self.blank), _joined([rows]))

    def resume(self, key: Any, chunks: Iterable[Any], stored: GroupState) -> Iterator[Any]:
        model = self.restored(stored.get[0]) if stored.exists else copy.deepcopy(self.blank)
        rows = self._rows(model, _joined(chunks))
        stored.update((state.to_bytes(model),))
        yield rows

    def _rows(self, model: Any, frame: _Frame) -> Any:
        answers, order = self.judge(model, frame)
        result, reasons = answers.result, np.full(len(answers), "", object)
        for row, reason in reasons_of(result, answers.names, answers.values).items():
            reasons[row] = reason
        flags = [flag.astype(np.int32) for flag in (result.alarms, result.restarts)]
        results = dict(zip(RESULTS, [result.scores, result.p_values, *flags, reasons], strict=True))
        carried = frame[order, [name for name in frame.columns if "carried" in name]]
        return nw.from_dict(carried.to_dict() | results, backend="pandas").to_native()


class EventWorker(_Worker):
    """Each key is a fleet of its own, whose roll call is told how far the others' time has got."""

    # `behind` is how far the key's latest row was behind the watermark when it came.
    state_schema, timeout = "fleet binary, carried string, behind double", "EventTimeTimeout"

    def run_once(self, rows: Any) -> Any:
        frame, fleet = _joined([rows]), Fleet(self.blank)
        _lead(fleet)
        events = self._events(fleet, frame)
        if math.isfinite(clock := float(frame["clock"][0])):
            events += fleet.tick(clock)
        return _event_rows(frame["carried"][0], events)

    def resume(self, key: Any, chunks: Iterable[Any], stored: GroupState) -> Iterator[Any]:
        data, carried, behind = stored.get if stored.exists else (b"", "", 0.0)
        fleet = self.restored(data) if data else Fleet(self.blank)
        roll, watermark = _lead(fleet), stored.getCurrentWatermarkMs() / 1000
        if stored.hasTimedOut:
            events = fleet.tick(watermark - behind)
        else:
            frame = _joined(chunks)
            carried, events = frame["carried"][0], self._events(fleet, frame)
            behind = max(0.0, watermark - roll.clock)
        stored.update((state.to_bytes(fleet), carried, behind))
        if math.isfinite(due := roll.next_due + behind):
            stored.setTimeoutTimestamp(math.floor(1000 * max(due, watermark)) + 1)
        yield _event_rows(carried, events)

    def _events(self, fleet: Fleet, frame: _Frame) -> list[Event]:
        cells = map(json.loads(frame["carried"][0]).get, self.key_fields)
        key = tuple(cell if isinstance(cell, Hashable) else json.dumps(cell) for cell in cells)
        return self.judge(fleet, frame, key)[0].events


def _lead(fleet: Fleet) -> RollCall:
    """No other key's rows come here to move the clock, so the key's own do."""
    assert fleet.tracker is not None
    fleet.tracker.roll.led_until = end_of_present()
    return fleet.tracker.roll


def _joined(chunks: Iterable[Any]) -> _Frame:
    """Spark cuts a key's rows into chunks with no regard to time."""
    frames: list[_Frame] = [nw.from_native(chunk, eager_only=True) for chunk in chunks]
    return nw.concat(frames)


def _event_rows(carried: str, events: list[Event]) -> Any:
    bodies = [event.to_dict() for event in events]
    for feature in (feature for body in bodies for feature in body["features"]):
        if isinstance(feature["value"], str):  # a column has one type
            feature["category"] = feature.pop("value")
    columns = {"carried": [carried] * len(bodies), "event": [*map(json.dumps, bodies)]}
    return nw.from_dict(columns, dict.fromkeys(columns, nw.String()), backend="pandas").to_native()
