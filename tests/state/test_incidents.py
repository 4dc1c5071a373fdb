"""A model that is saved and loaded in the middle of anything goes on as if it had not been."""

import numpy as np
import pytest

from river_sonar import SONARC, FalseAlarmFilter, Fleet, Monitor
from river_sonar.incidents import IncidentTracker
from river_sonar.state import from_bytes, to_bytes

RELAPSES = [4000, 4110, 4290, 4380, 4560, 4690, 4810]
ANSWERS = {1230: "dismiss", 1900: "accept", 2400: "undo"}


def troubled_rows():
    """Faults that people answer, one that keeps coming back, and pauses that come by the clock."""
    values = np.random.default_rng(0).normal([120, 61, 5], [4, 0.5, 1], (5600, 3))
    values[1200:1260, 1] += 40
    values[1500:1550, 1] += 40
    values[1800:2500, 0] -= 80
    for start in RELAPSES:
        values[start : start + 15, 0] += 200
    for start in range(300, 5600, 600):
        values[start : start + 70, 2] = np.nan
    times = 144.0 * np.arange(len(values))
    times[3000:] += 86_400
    modes = ["trip" if 3300 <= row < 3320 else "run" for row in range(len(values))]
    return [
        {"time": time, "flow": flow, "temp": temp, "level": level, "mode": mode}
        for time, (flow, temp, level), mode in zip(times, values.tolist(), modes, strict=True)
    ]


def watch(monitor, row, x):
    score, events = monitor.score_one(x), monitor.watch_one(x)
    if ANSWERS.get(row) == "undo":
        monitor.undo(next(mute.id for mute in monitor.mutes if mute.reason == "accepted"))
    elif row in ANSWERS:
        events += getattr(monitor, ANSWERS[row])(monitor.open_incidents[-1].id)
    return score, events, [mute.to_dict() for mute in monitor.mutes]


def test_a_monitor_goes_on_while_incidents_are_open_muted_or_lingering():
    options = {"time": "time", "categories": ["mode"], "name": "pump", "seed": 1}
    unbroken, resumed, met = Monitor(**options), Monitor(**options), set()
    for row, x in enumerate(troubled_rows()):
        assert watch(resumed, row, x) == watch(unbroken, row, x), row
        machine = resumed.tracker.machine
        if row % (7 if machine.open or machine.muted else 97) == 0:
            resumed = from_bytes(to_bytes(resumed))
            met |= {"lingering" if one.episodes else "open" for one in machine.open}
            met |= {"muted" for _ in machine.muted}
            met |= {"schedule" for mute in machine.mutes if mute.schedule}
            met |= {"changes" for mute in machine.mutes if mute.changes}
    assert met == {"open", "muted", "lingering", "schedule", "changes"}
    assert to_bytes(resumed) == to_bytes(unbroken)


def test_a_filters_tracker_goes_on_in_mid_incident():
    unbroken = FalseAlarmFilter(SONARC(seed=1)), IncidentTracker()
    resumed, kinds = from_bytes(to_bytes(unbroken)), set()
    for row, x in enumerate(troubled_rows()[:3100]):
        time, _ = x.pop("time"), x.pop("mode")
        events = resumed[1].watch_one(resumed[0], x, time=time)
        assert events == unbroken[1].watch_one(unbroken[0], x, time=time), row
        kinds |= {event.kind for event in events}
        if row % (7 if resumed[1].open_incidents else 97) == 0:
            resumed = from_bytes(to_bytes(resumed))
    assert kinds == {"anomaly", "missing", "silent"}


@pytest.mark.parametrize("time", ["time", None])
def test_a_fleet_goes_on_while_a_key_is_silent_and_another_is_wrong(time):
    rows = [
        (key, {"temp": x["temp"]} | ({"time": x["time"]} if time else {}))
        for row, x in enumerate(troubled_rows()[:1700])
        for key in (["a"] if 1150 <= row < 1300 else ["a", ("b", 2)])
    ]
    unbroken, resumed = (Fleet(Monitor(time=time, seed=1)) for _ in range(2))
    kinds = set()
    for start in range(0, len(rows), 31):
        keys, part = zip(*rows[start : start + 31], strict=True)
        found, wanted = (fleet.monitor_many(keys, list(part)) for fleet in (resumed, unbroken))
        assert (found.events, found.scores.tolist()) == (wanted.events, wanted.scores.tolist())
        kinds |= {event.kind for event in found.events}
        resumed = from_bytes(to_bytes(resumed))
    assert kinds == {"anomaly", "silent"}
