"""Format 1's detectors, filters, transformers and fleets."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...records import Record

_SETTINGS = ("nu", "kernel", "gamma", "size", "standardize", "schedule", "svm", "seed")
_ARGUMENTS = ("nu", "kernel", "gamma", "n_components", "standardize", "schedule", "seed")
_GROUP = 64
_RECENT_ROWS = 128


def _detector(old: Record, more_arguments: tuple[str, ...] = ()) -> Record:
    names, model = old.pop("_columns").names, old.pop("_model")
    test = model.test
    settings: Record = dict(zip(_SETTINGS, model.settings, strict=True)) | {
        "restart": None if test is None else "warm" if model.warm else "cold",
        "threshold": None if test is None else test.threshold,
        "shortest_base": None,
        "tuning": {},
    }
    is_tested = test is not None and model.space.ready and len(names) > 0
    return {
        "arguments": {name: old.pop(name) for name in (*_ARGUMENTS, *more_arguments)},
        "features": names,
        "settings": settings,
        "rows": model.n_learned,
        "restarts": model.n_restarts,
        "last_restart": model.restarted_at,
        "map": _space(model.space),
        "boundary": _rule(model.rule),
        "change_test": None if test is None else _change_test(test, model.rule.forgets),
        "untested_rows": model.n_learned - model.tested_to if is_tested else 0,
        "recent_rows": _rows(model.recent)[-_RECENT_ROWS:],
        "block": {
            "age": model.n_learned - model.born_at,
            "rows": model.n_learned - model.refreshed_at,
            "rows_left": model.refresh_at - model.n_learned,
            "sampled_in_256": model.draw_limit,
            "sample": _rows(model.sample),
        },
    }


def _sonarc(old: Record) -> Record:
    record = _detector(old, ("threshold", "restart"))
    record["arguments"]["shortest_base"] = None
    return record


def _rows(buffer: Any) -> Any:
    width = buffer.width
    if not width:
        return np.zeros((0, 0))
    segments = [*buffer.closed, np.frombuffer(buffer.open).reshape(-1, width)]
    padded = (
        np.pad(rows, ((0, 0), (0, width - rows.shape[1])), constant_values=np.nan)
        for rows in segments
    )
    return np.concatenate(list(padded))


def _space(space: Any) -> Record:
    scaler = space.scaler
    kept = ("count", "mean", "lowest", "highest", "largest", "reach")
    scale = {name: getattr(scaler, name) for name in kept}
    scale["deviation"] = np.sqrt(scaler.variance)
    scale["step"] = np.sqrt(np.maximum(scaler.step, 0.0))
    if hasattr(space, "landmarks"):
        landmarks = _landmarks(space.landmarks)
        return {"scale": scale, "landmarks": landmarks, "distances": space.distances}
    return {"scale": scale} | ({} if space.fourier is None else _fourier(space.fourier))


def _fourier(fourier: Any) -> Record:
    return {"frequencies": fourier.frequencies.astype(np.float64)}


def _landmarks(landmarks: Any) -> Record:
    width = landmarks.rows.shape[1]
    scatter = np.zeros((width, min(width, _GROUP)))
    for start, group in zip(range(0, width, _GROUP), landmarks.scatter, strict=True):
        scatter[start : start + _GROUP, : len(group)] = group
    return {
        "rows": landmarks.rows,
        "counts": landmarks.counts,
        "scatter": scatter,
        "scatter_counts": landmarks.scatter_counts,
        "draws": landmarks.n_draws,
    }


def _rule(rule: Any) -> Record:
    kept = ("violations", "offset", "squares", "offset_squares")
    parts = {name: getattr(rule, name) for name in kept if hasattr(rule, name)}
    return {"steps": rule.count, "vector": rule.vector} | parts


def _change_test(test: Any, forgets: bool) -> Record:
    """Bases whose periods began on the same row shared one run, stored by that row."""
    longest = 512 if forgets and test.threshold is None else math.inf
    bases: list[Record] = []
    period = max(2, test.stride)
    while not bases or period <= min(2 * test.count, longest):
        elapsed = test.count % period
        boundary = _rule(test.runs[test.count - elapsed]) if elapsed else None
        bases.append({"boundary": boundary, "final": test.finals.get(period)})
        period *= 2
    usual = [{"period": period, "distance": distance} for period, distance in test.usual.items()]
    return {"rows": test.count, "bases": bases, "energy": test.energy, "usual": usual}


def _fourier_features(old: Record) -> Record:
    arguments = {name: old.pop(name) for name in ("kernel", "gamma", "n_components", "seed")}
    fourier = old.pop("_map")
    settled = {"kernel": fourier.kernel, "n_components": 2 * fourier.pairs, "seed": fourier.seed}
    return {
        "arguments": arguments,
        "settings": arguments | settled,
        "features": old.pop("_columns").names,
        "map": _fourier(fourier),
    }


def _false_alarm_filter(old: Record) -> Record:
    policy = old.pop("_policy")
    calibration = policy.calibration
    # Assigning these two had no effect, so the policy's are the ones that were in force.
    for name in ("alpha", "patience", "_detector", "_can_recall", "protect_anomaly_detector"):
        del old[name]
    return {
        "detector": old.pop("anomaly_detector"),
        "context": old.pop("context"),
        "alpha": calibration.alpha,
        "patience": None if policy.patience == math.inf else policy.patience,
        "threshold": {
            "scores_seen": calibration.n_seen,
            "window": calibration.window,
            "waiting": np.array(calibration.waiting, np.float64),
            "alarms_owed": calibration.balance,
            "is_ready": len(calibration.window) >= calibration.needed,
        },
        "rows": policy.row,
        "last_alarm": policy.last_alarm,
        "recent_alarms": list(policy.recent_alarms),
        "rows_held": policy.n_held,
        "held_since": math.nan,
        "held_rows": list(old.pop("_held")),
        "quiet_rows": None,
        "drift_detected": bool(old.pop("drift_detected")),
    }


def _margin_filter(old: Record) -> Record:
    del old["protect_anomaly_detector"]
    return {"detector": old.pop("anomaly_detector"), "epsilon": old.pop("epsilon")}


def _context(old: Record) -> Record:
    arrays = {"recent": old.pop("_recent"), "visit": old.pop("_visit")}
    arrays["profile"], surprises = old.pop("_profiles"), old.pop("_surprises")
    readings = [
        {"name": name, "surprise": surprises.get(name, 0.0)}
        | {
            field: np.array(by_name[name], np.float64) if name in by_name else None
            for field, by_name in arrays.items()
        }
        for name in old.pop("_names")
    ]
    return {
        "arguments": {name: old.pop(name) for name in ("history", "time", "calendar")},
        "last_time": old.pop("_last_time"),
        "spacing": old.pop("_spacing"),
        "half_hour": old.pop("_slot"),
        "readings": readings,
    }


def _fleet(old: Record) -> Record:
    kept = {name: old.pop(name) for name in ("model", "max_keys", "drop_idle", "dropped")}
    return kept | {"new_model": old.pop("_blank"), "models": old.pop("_models"), "tracker": None}


CONVERTERS: dict[str, Callable[[Record], Record]] = {
    "context": _context,
    "false_alarm_filter": _false_alarm_filter,
    "fleet": _fleet,
    "margin_filter": _margin_filter,
    "random_fourier_features": _fourier_features,
    "sgd_one_class_svm": _detector,
    "sonar": _detector,
    "sonarc": _sonarc,
}
