"""Monitors that have each learned something, and their streams. Release 0.2 can run this too."""

import numpy as np

from river_sonar import Fleet, Monitor

N_BEFORE, N_ROWS = 2000, 4000
START, GAP = 1_700_000_000.0, 1800.0
FAULT = slice(N_BEFORE - 40, N_BEFORE + 80)  # under way when the monitors are stored
OPTIONS = {
    "daily": {
        "time": "time",
        "timezone": "Asia/Tokyo",
        "alpha": 0.02,
        "budget": "1/month",
        "least_change": {"load": 0.5},
        "direction": {"bytes": "up"},
        "log": ["bytes"],
        "name": "plant",
    },
    "cycle": {},
    "answered": {"time": "time", "categories": ["mode"]},
    "paused": {"time": "time"},
    "faulty": {"categories": ["mode"]},
    "dismissed": {},
    "young": {},
}
AGES = dict.fromkeys(OPTIONS, N_BEFORE) | {"young": 10}


def daily_load(rows):
    return 100 + 30 * np.sin(2 * np.pi * np.asarray(rows) / 48)


def cycle(rows):
    return 10 + 3 * np.sin(2 * np.pi * np.asarray(rows) / 37)


def stream(name):
    rows, rng = np.arange(N_ROWS), np.random.default_rng(0)
    columns = {"temp": rng.normal(61, 0.5, N_ROWS)}
    if name == "daily":
        columns = {"load": rng.normal(daily_load(rows), 1), "bytes": rng.lognormal(9, 0.2, N_ROWS)}
    elif name == "cycle":
        columns = {"stroke": rng.normal(cycle(rows), 0.1)}
    elif name == "answered":
        columns["temp"][1200:1240] += 10
        columns["mode"] = np.where(rows // 10 == 150, "test", np.where(rows % 3, "run", "idle"))
    elif name == "paused":
        columns["level"] = np.where(rows % 400 < 340, rng.normal(5, 1, N_ROWS), np.nan)
    elif name in ("faulty", "dismissed"):
        columns["temp"][FAULT] += 10
    if name == "faulty":
        columns["mode"] = np.where(abs(rows - N_BEFORE) < 10, "trip", "run")
    if "time" in OPTIONS[name]:
        # Every 500 rows the paused stream is silent for 100 gaps.
        columns["time"] = START + GAP * (rows + (name == "paused") * 100 * ((rows + 250) // 500))
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in cells]


def fleet_stream():
    """Where it is stored, after `N_BEFORE` rows, one key is wrong and the other silent."""
    rng, found = np.random.default_rng(0), []
    for row in range(N_ROWS):
        key = "south" if row % 2 and abs(row - N_BEFORE) > 100 else "north"
        is_wrong = key == "north" and FAULT.start <= row < FAULT.stop
        found.append(
            (key, {"time": START + GAP * row, "temp": rng.normal(61 + 10 * is_wrong, 0.5)})
        )
    return found


def trained():
    """Each model, and the ids of its open and its dismissed incidents."""
    models = {name: Monitor(seed=1, **options) for name, options in OPTIONS.items()}
    dismissed = {}
    for name, monitor in models.items():
        events = monitor.monitor_many(stream(name)[: AGES[name]]).events
        if name in ("answered", "dismissed"):
            dismissed[name] = [event.id for event in events if event.event == "opened"]
            for id in dismissed[name]:
                monitor.dismiss(id)
    models["fleet"] = Fleet(Monitor(time="time", seed=1))
    keys, rows = zip(*fleet_stream()[:N_BEFORE], strict=True)
    models["fleet"].monitor_many(keys, list(rows))
    opened = {name: [one.id for one in model.open_incidents] for name, model in models.items()}
    weights = {name: models[name].anomaly_detector.weights for name in OPTIONS}
    return {"models": models, "open": opened, "dismissed": dismissed, "sonarc": weights}
