"""`python -m tests.state.make_fixtures` writes the fixtures of the current format version."""

import json
from pathlib import Path

import numpy as np

from river_sonar import (
    SONAR,
    SONARC,
    FalseAlarmFilter,
    Fleet,
    MarginFilter,
    RandomFourierFeatures,
    state,
)
from river_sonar.baselines import SGDOneClassSVM
from river_sonar.context import Context
from river_sonar.incidents import FleetTracker, IncidentTracker
from river_sonar.state import frame, registry

FIXTURES = Path(__file__).parent / "fixtures"
NAMES = ["flow", "temp"]
N_BEFORE, N_AFTER = 700, 200


def stream():
    """Rows of time, flow and temp. A fault is under way where the state is saved."""
    values = np.random.default_rng(0).normal([120, 61], [4, 0.5], (N_BEFORE + N_AFTER, 2))
    values[N_BEFORE - 30 : N_BEFORE + 60, 1] += 40
    return np.column_stack([600.0 * np.arange(len(values)), values.round(3)]).tolist()


def trained():
    small = {"n_components": 16, "seed": 1}
    parts = {
        "monitor": FalseAlarmFilter(SONARC(seed=1), patience=60),
        "context": FalseAlarmFilter(SONAR(**small), context=Context(time="time")),
        "margin": MarginFilter(
            RandomFourierFeatures(gamma=0.01, **small) | SONAR(kernel="linear", standardize=False)
        ),
        "adagrad": SGDOneClassSVM(**small),
        "gradient": SGDOneClassSVM(kernel="laplacian", schedule="inverse_time", **small),
        "paper": SONARC(kernel="rbf", threshold=50.0, restart="cold", **small),
        "fleet": Fleet(FalseAlarmFilter(SONAR(kernel="rbf", **small)), drop_idle=True),
        "tracker": IncidentTracker(),
        "fleet_tracker": FleetTracker(),
    }
    advance(parts, stream()[:N_BEFORE])
    assert parts["monitor"]._policy.n_held
    assert parts["tracker"].open_incidents
    return parts


def advance(parts, rows):
    """Run every part over the rows, and return their scores and events."""
    times, readings = np.array(rows)[:, 0], np.array(rows)[:, 1:]
    dicts = [dict(zip(NAMES, row[1:], strict=True)) for row in rows]
    timed = [x | {"time": row[0]} for x, row in zip(dicts, rows, strict=True)]
    keys = [("pump", int(time // 600) % 2) for time in times]
    alone, together = parts["monitor"].monitor_many(dicts), parts["fleet"].monitor_many(keys, dicts)
    scores = {
        "monitor": alone.scores.tolist(),
        "p_values": alone.p_values.tolist(),
        "fleet": together.scores.tolist(),
        "context": parts["context"].monitor_many(timed).scores.tolist(),
    }
    for name in ("margin", "adagrad", "gradient", "paper"):
        scores[name] = []
        for x in dicts:
            scores[name].append(parts[name].score_one(x))
            parts[name].learn_one(x)
    events = parts["tracker"].update(NAMES, readings, alone, times=times)
    events += parts["fleet_tracker"].update(keys, NAMES, readings, together, times=times)
    return {"scores": scores, "events": [[e.event, e.id, e.kind, e.row] for e in events]}


def stored_attributes(data):
    """Each tag in a file, with the names of its attributes."""
    _, _, n_tree, _ = frame.HEADER.unpack_from(data)
    found = {}

    def walk(node):
        match node:
            case ["object", str(tag), dict(attributes)]:
                found.setdefault(tag, set()).update(attributes)
                walk(list(attributes.values()))
            case list():
                for part in node:
                    walk(part)

    walk(json.loads(data[frame.HEADER.size :][:n_tree]))
    return found


def main():
    FIXTURES.mkdir(exist_ok=True)
    path = FIXTURES / f"version{registry.VERSION}.sonar"
    parts, rows = trained(), stream()[N_BEFORE:]
    state.write(parts, path)
    path.with_suffix(".json").write_text(json.dumps({"rows": rows, **advance(parts, rows)}) + "\n")


if __name__ == "__main__":
    main()
