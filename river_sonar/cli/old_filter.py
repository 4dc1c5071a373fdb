"""A state from release 0.1 goes on with its filter, which knows no incidents or `--log`."""

from typing import Any

import numpy as np

from ..filters.result import MonitorResult
from ..incidents import Event
from ..inputs import Matrix
from ..run import transforms
from ..run.rows import UNNAMED_TIME, Rows
from ..run.settings import Settings
from .console import warn


def judge(model: Any, tracker: Any, settings: Settings, rows: Rows) -> MonitorResult:
    """The answers of a filter or a fleet of them, with the events of the tracker beside it."""
    names, seconds = rows.names, rows.seconds
    matrix = Matrix(list(names), transforms.to_logarithms(names, rows.values, settings.log))
    if seconds is not None and (settings.history or settings.calendar):
        matrix = Matrix([*names, UNNAMED_TIME], np.column_stack([matrix.values, seconds]))
    keys = () if rows.keys is None else (rows.keys,)
    result: MonitorResult = model.monitor_many(*keys, matrix, learn=rows.learn, times=seconds)
    transforms.restore_units(names, result, settings.log)
    numbers = np.arange(rows.first_row, rows.first_row + len(rows))
    events = tracker.update(*keys, names, rows.values, result, times=seconds, rows=numbers)
    result.events.extend(events)
    return result


def accept(model: Any, tracker: Any, opened: Event) -> list[Event]:
    """`model` is the key's filter, or None if it has none."""
    if opened.kind == "anomaly" and model is not None and model.is_holding:
        model.accept()
    elif opened.kind == "anomaly":
        warn(
            f"No rows of incident {opened.id} are being held out, as the model was frozen or the "
            "alarms had paused. The model is unchanged, and may alarm again."
        )
    return list(tracker.accept(opened.id))
