"""From format 2 to 3, in which `Monitor` has a new judge and all incidents one state machine."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from ...engine.alarms.filter_step import FilterStep
from ...engine.alarms.policy import Policy
from ...engine.scorer import restore_learner
from ...filters import result
from ...fleet import Fleet
from ...records import Fields, Record
from ...schema import record, restore
from ..pipelines import rebuild_pipelines
from .arrays import as_bytes, convert_threshold
from .filter_state import convert_filter_state
from .monitor import convert_monitor, convert_patience
from .trackers import convert_fleet, convert_fleet_tracker, convert_tracker
from .untested import catch_up


def _convert_detector(old: Record) -> Record:
    learned = ("map", "boundary", "change_test", "recent_rows", "block")
    new = old | {name: as_bytes(old[name]) for name in learned}
    if not old["untested_rows"]:
        return new
    learner = restore_learner(Fields(new, "detector"))
    catch_up(learner.model, old["untested_rows"])
    return new | record(learner)


def _convert_filter(old: Record) -> Record:
    kept = ("rows", "last_alarm", "recent_alarms", "rows_held", "held_since")
    policy = {name: old[name] for name in kept} | {"excused": -inf, "expected": -inf}
    policy["threshold"] = convert_threshold(old["threshold"])
    return old | {"policy": policy, "runs": None, "wander": None, "routines": [], "modes": []}


_CONVERTERS: dict[str, Callable[[Record], Record]] = {
    **dict.fromkeys(("sgd_one_class_svm", "sonar", "sonarc"), _convert_detector),
    "false_alarm_filter": _convert_filter,
    "fleet": convert_fleet,
    "fleet_tracker": convert_fleet_tracker,
    "incident_tracker": convert_tracker,
    "monitor": convert_monitor,
}


def convert(kind: str, state: Record) -> Record:
    rebuild_pipelines(state)
    if kind not in _CONVERTERS:
        return state
    return state | {"_record": _CONVERTERS[kind](state["_record"])}


def convert_command(saved: Record) -> None:
    settings = saved["settings"]
    settings["patience"] = convert_patience(settings["patience"])
    del settings["history"], settings["calendar"]
    if not settings.pop("has_monitor", False):
        convert_filter_state(saved)
    if isinstance(saved["model"], Fleet):  # the commands group their keys' incidents by default
        options = {name: settings[name] for name in ("max_keys", "drop_idle")}
        saved["model"].mutate(options | {"group": True})
    run = saved["run"] = saved.pop("watcher")
    run["is_past_learn_until"] = run.pop("is_frozen")
    run["outages"] = {"incidents": [], "silenced": None, "is_undone": False}
    for totals in run["totals"].values():
        for name, (total, time, *fall) in totals.items():
            totals[name] = {"total": total, "time": time, "fall": fall or None, "pace": None}
    del run["tracker"], saved["detect_version"]
    if saved.get("bookmark"):
        convert_bookmark(saved["bookmark"])
    row = (saved.get("waiting_line") or {}).get("row")
    if row and "offsets" not in row:
        row["offsets"] = None if row["seconds"] is None else np.zeros(len(row["seconds"]))
    if "mqtt" in saved.get("watch", ()):
        saved["watch"]["mqtt"] = convert_mqtt_position(saved["watch"]["mqtt"])
    parts = [name for name in ("bookmark", "waiting_line", "watch") if name in saved]
    saved["position"] = {name: saved.pop(name) for name in parts}


def convert_bookmark(bookmark: Record) -> None:
    if bookmark["dialect"]:
        bookmark["dialect"].pop("declared_text", None)  # release 0.1 wrote it


def convert_mqtt_position(old: Record) -> Record:
    messages = {"n_taken": 0, "latest_messages": b"", "heard_at": old["last_time"]}
    messages["pace"] = {"last": 0.0, "spacing": 0.0, "n": 0.0}
    rows: Record = {"zones": {}, "owners": {}, "in_work": [], "gathering": [], "codes": {}}
    return old | messages | rows


def register_old_classes() -> None:
    # A pickled result holds the pages that its events were made from.
    vars(result)["Page"] = _Page
    result.MonitorResult.__setstate__ = _unpickle_result  # type: ignore[attr-defined]
    # A filter's subclass that pickles its attributes as they are holds its step.
    for name, old_name, cls in ("guard", "Guard", _Guard), ("policy", "Policy", Policy):
        module = types.ModuleType(f"river_sonar.engine.{name}")
        vars(module)[old_name] = cls
        sys.modules[module.__name__] = module


def _unpickle_result(self: result.MonitorResult, state: Record) -> None:
    vars(self).update({"events": []} | state)  # release 0.1 had none


class _Guard:
    """Stands for a filter's step, and is pickled again as that step."""

    def __init__(self, *parts: Any) -> None:
        self._step = FilterStep(*parts)

    def __setstate__(self, fields: Fields) -> None:
        old = {name: fields.value(name) for name in fields}
        restore(self._step, Fields(_convert_filter(old), "filter"))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._step, name)

    def __reduce__(self) -> Any:
        return self._step.__reduce__()


class _Page(tuple[Any, ...]):
    def __new__(cls, *fields: Any) -> Any:
        return fields
