"""What runs on an executor: the rows of one key go through a `Run`."""

import copy
import itertools
import json
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from pyspark.sql.streaming.state import GroupState

from .. import state
from ..arrays import FloatArray
from ..filters.result import reasons_of
from ..incidents import Event
from ..inputs import split
from ..monitor import Monitor
from ..run.rows import Answers, plain_batch
from ..run.run import Run
from ..run.settings import Settings
from ..times import Clock
from .columns import RESULTS, SparkColumns

_Frame = nw.DataFrame[Any]

_LONG_GAP = 10  # usual spacings; no shorter one is a silence
_FINEST_TICK = 0.01  # of the gap so far


class _KeyRows(NamedTuple):
    values: FloatArray
    times: FloatArray  # NaN for none
    labels: list[Any]


class _Worker:
    def __init__(self, blank: Any, columns: SparkColumns) -> None:
        self.blank = blank
        self.features, self.categories = columns.features, list(columns.categories)
        self.key_fields = [f"c{at}" for at in columns.keys]
        self.ticks_per_second, self.is_wall_clock = columns.ticks_per_second, columns.is_wall_clock

    def restored(self, data: bytes) -> Any:
        """A saved `Monitor` takes the query's options, so that a new limit holds for old keys."""
        model = state.from_bytes(data)
        if isinstance(model, Monitor) and isinstance(self.blank, Monitor):
            # What was learned on one scale is no use on the other.
            names = sorted(model._mutable_attributes - {"log"})
            wanted = {name: getattr(self.blank, name) for name in names}
            model.mutate({name: new for name, new in wanted.items() if new != getattr(model, name)})
        return model

    def in_order(self, frame: _Frame) -> tuple[_KeyRows, Any]:
        """The rows in order of time and then of arrival, and the position of each in the frame."""
        labels = [f"label{i}" for i in range(len(self.categories))]
        others = [*labels, "ticks", "untimed", "place"]
        readings = [f"x{i}" for i in range(len(self.features))]
        (_, values), apart = split(frame.select(*readings, *others), others)
        ticks, untimed = apart["ticks"], np.array(apart["untimed"], bool)
        order = np.lexsort((apart["place"], ticks, untimed))
        times = np.where(untimed, np.nan, ticks / self.ticks_per_second)
        cells = [np.array(apart[label], object)[order] for label in labels]
        return _KeyRows(values[order], times[order], cells), order

    def judge(self, model: Any, rows: _KeyRows, piece: slice = slice(None)) -> Answers:
        names, values, seconds = self.features, rows.values[piece], rows.times[piece]
        labels = dict(zip(self.categories, rows.labels, strict=True))
        is_monitor = isinstance(model, Monitor)
        clock = None if is_monitor else getattr(model.context, "time", None)
        if clock is not None and clock not in names:
            names, values = [*names, clock], np.column_stack([values, seconds])
        batch = plain_batch(
            names,
            values,
            seconds=None if is_monitor and model.time is None else seconds,
            offsets=np.zeros(len(values)) if self.is_wall_clock else None,
            categories={name: cells[piece].tolist() for name, cells in labels.items()},
        )
        (answers,) = Run(Settings(), model).judge(batch, unlearned=np.isnan(seconds))
        return answers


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
        rows, order = self.in_order(frame)
        answers = self.judge(model, rows)
        result, reasons = answers.result, np.full(len(answers), "", object)
        for row, reason in reasons_of(result, answers.names, answers.values).items():
            reasons[row] = reason
        flags = [flag.astype(np.int32) for flag in (result.alarms, result.restarts)]
        results = dict(zip(RESULTS, [result.scores, result.p_values, *flags, reasons], strict=True))
        carried = frame[order, [name for name in frame.columns if "carried" in name]]
        return nw.from_dict(carried.to_dict() | results, backend="pandas").to_native()


class EventWorker(_Worker):
    """A key sees no other's rows, so it is told how far their time has got."""

    # `newest` is the key's latest time, and `behind` how far that was behind the watermark then.
    state_schema = "monitor binary, carried string, newest double, behind double"
    timeout = "EventTimeTimeout"

    def run_once(self, rows: Any) -> Any:
        frame = _joined([rows])
        carried, clock = frame["carried"][0], float(frame["clock"][0])
        monitor = self._new_monitor(carried)
        events, newest = self._events(monitor, frame, -math.inf)
        return _event_rows(carried, events + _wait(monitor, newest, clock))

    def resume(self, key: Any, chunks: Iterable[Any], stored: GroupState) -> Iterator[Any]:
        clock = stored.getCurrentWatermarkMs() / 1000
        data, carried, newest, behind = stored.get if stored.exists else (b"", "", -math.inf, 0.0)
        if stored.hasTimedOut:
            monitor = self.restored(data)
            events = _wait(monitor, newest, clock - behind)
        else:
            frame = _joined(chunks)
            carried = frame["carried"][0]
            monitor = self.restored(data) if data else self._new_monitor(carried)
            events, newest = self._events(monitor, frame, newest)
            behind = max(0.0, clock - newest)
        stored.update((state.to_bytes(monitor), carried, newest, behind))
        spacing = monitor.tracker.health.cadence.spacing()
        if math.isfinite(spacing) and not any(e.kind == "silent" for e in monitor.open_incidents):
            stored.setTimeoutTimestamp(math.ceil(1000 * (clock + spacing)))
        yield _event_rows(carried, events)

    def _events(self, monitor: Monitor, frame: _Frame, newest: float) -> tuple[list[Event], float]:
        """Also returns the newest time so far. The rows are cut at gaps, so that time can pass."""
        rows, _ = self.in_order(frame)
        reached = np.fmax.accumulate([newest, *Clock().read_all(rows.times)[0]])
        gaps = np.diff(reached[np.isfinite(reached)])
        usual = np.median(gaps[gaps > 0]) if (gaps > 0).any() else math.inf
        usual = np.fmin(usual, monitor.tracker.health.cadence.spacing())
        returns = np.flatnonzero(reached[1:] - _LONG_GAP * usual > reached[:-1]).tolist()
        events = []
        for start, stop in itertools.pairwise(sorted({0, *returns, len(rows.times)})):
            events += _wait(monitor, reached[start], np.nextafter(reached[start + 1], 0))
            events += self.judge(monitor, rows, slice(start, stop)).events
        return events, float(reached[-1])

    def _new_monitor(self, carried: str) -> Monitor:
        monitor: Monitor = copy.deepcopy(self.blank)
        cells = tuple(map(json.loads(carried).get, self.key_fields))
        monitor.tracker.key = cells if len(cells) > 1 else cells[0]
        return monitor


def _wait(monitor: Monitor, since: float, until: float) -> list[Event]:
    """Let time pass at the key's own pace, as the other keys' rows make it pass in a fleet."""
    spacing = monitor.tracker.health.cadence.spacing()
    gap = _LONG_GAP * spacing
    while since + gap <= until:
        if events := monitor.tick(since + gap):
            return events
        gap += max(spacing, _FINEST_TICK * gap)
    return []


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
