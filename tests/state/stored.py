"""Models and inputs behind the fixtures. Every release can run this."""

import datetime as dt
import pathlib

import numpy as np
from river import anomaly, preprocessing

import river_sonar
from river_sonar import SONAR, SONARC, FalseAlarmFilter, Fleet, MarginFilter, RandomFourierFeatures
from river_sonar.baselines import SGDOneClassSVM
from river_sonar.context import Context
from river_sonar.incidents import FleetTracker, IncidentTracker

FIXTURES = pathlib.Path(__file__).parent / "fixtures"
NAMES = ["flow", "temp", "late"]
N_BEFORE, N_AFTER = 700, 400
SMALL = {"n_components": 16, "seed": 1}
MONITORS = ("timed", "timed_fleet")  # whose scores a later release may change
BARE = ("margin", "adagrad", "gradient", "paper", "untuned", "young", "scaled_inside")

# The options of `detect` for each --state file, and for the run that goes on from it.
COMMANDS = {
    "single": ["--ignore", "pump", "--patience", "9h", "--log", "flow"],
    "fleet": ["--key", "pump", "--patience", "9h", "--max-keys", "3", "--drop-idle"],
}


class Noted(SONAR):
    """A user's subclass, with an attribute of its own."""

    def learn_one(self, x):
        self.n_calls = getattr(self, "n_calls", 0) + 1
        super().learn_one(x)


def stream():
    """Rows of time and readings. A fault is under way where the state is saved."""
    values = np.random.default_rng(0).normal([120, 61, 5], [4, 0.5, 1], (N_BEFORE + N_AFTER, 3))
    values[N_BEFORE - 30 : N_BEFORE + 90, 1] += 40
    values[: N_BEFORE - 50, 2] = values[::17, 0] = np.nan
    return np.column_stack([600.0 * np.arange(len(values)), values.round(3)])


def csv_text(n_rows):
    lines = ["time,pump,flow,temp"]
    for row, (seconds, flow, temp, _) in enumerate(stream()[:n_rows].tolist()):
        time = dt.datetime(2025, 3, 1) + dt.timedelta(seconds=seconds)
        # The key that came first is not the one that has been idle longest.
        pump = {300: "rare", N_BEFORE + 200: "new"}.get(row, "ab"[row % 2])
        lines.append(f"{time.isoformat()},{pump},{flow},{temp}")
    return "\n".join(lines) + "\n"


def savable():
    models = {
        "monitor": FalseAlarmFilter(SONARC(seed=1), patience=60),
        "context": FalseAlarmFilter(SONAR(**SMALL), context=Context(time="time")),
        "margin": MarginFilter(
            RandomFourierFeatures(gamma=0.01, **SMALL) | SONAR(kernel="linear", standardize=False)
        ),
        "adagrad": SGDOneClassSVM(**SMALL),
        "gradient": SGDOneClassSVM(kernel="laplacian", schedule="inverse_time", **SMALL),
        "paper": SONARC(kernel="rbf", threshold=3.0, restart="cold", **SMALL),
        "untuned": SONARC(schedule="inverse_time", n_components=16),
        "fleet": Fleet(FalseAlarmFilter(SONAR(kernel="rbf", **SMALL)), drop_idle=True),
        "tracker": IncidentTracker(),
        "fleet_tracker": FleetTracker(),
    }
    if hasattr(river_sonar, "Monitor"):
        options = {"time": "time", "least_change": {"flow": 1}, "patience": 60, "seed": 1}
        models["timed"] = river_sonar.Monitor(**options)
        models["timed_fleet"] = Fleet(river_sonar.Monitor(**options))
    advance(models, stream()[:N_BEFORE])
    models["young"] = SONARC(**SMALL)
    models["young"].learn_many(stream()[1:4, 1:3])
    return models


def without_monitors(models):
    return {name: model for name, model in models.items() if name not in MONITORS}


def only_picklable():
    trees = anomaly.HalfSpaceTrees(n_trees=2, height=3, window_size=50, seed=1)
    models = {
        "scaled": FalseAlarmFilter(preprocessing.StandardScaler() | SONARC(**SMALL), patience=60),
        "foreign": FalseAlarmFilter(preprocessing.MinMaxScaler() | trees),
        "scaled_inside": preprocessing.StandardScaler() | SONAR(**SMALL),
        "subclass": FalseAlarmFilter(Noted(**SMALL)),
        "odd_keys": Fleet(FalseAlarmFilter(SONAR(**SMALL))),
    }
    advance(models, stream()[:N_BEFORE])
    return models


def advance(models, rows):
    """Run every model over the rows, and return their answers and events."""
    times, readings = rows[:, 0], rows[:, 1:]
    dicts = [
        {name: value for name, value in zip(NAMES, row, strict=True) if value == value}
        for row in readings.tolist()
    ]
    timed = [x | {"time": time} for x, time in zip(dicts, times.tolist(), strict=True)]
    keys = [("pump", int(time // 600) % 2) for time in times]
    arguments = {
        "context": [timed],
        "timed": [timed],
        "timed_fleet": [keys, timed],
        "fleet": [keys, dicts],
        "odd_keys": [[frozenset(key) for key in keys], dicts],
    }
    answers, results, events = {}, {}, []
    for name, model in models.items():
        if name in BARE:
            answers[name] = []
            for x in dicts:
                answers[name].append(model.score_one(x))
                model.learn_one(x)
        elif hasattr(model, "monitor_many"):
            result = results[name] = model.monitor_many(*arguments.get(name, [dicts]))
            columns = (result.scores, result.p_values, result.alarms, result.restarts)
            answers[name] = np.column_stack(columns).ravel().tolist()
            events += getattr(result, "events", [])
    if "tracker" in models:
        events += models["tracker"].update(NAMES, readings, results["monitor"], times=times)
        events += models["fleet_tracker"].update(
            keys, NAMES, readings, results["fleet"], times=times
        )
    return answers, [[event.event, event.kind, event.row, event.id] for event in events]
