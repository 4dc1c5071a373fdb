"""A tracker that is handed a `Monitor` reports that monitor's own incidents."""

import pickle

import numpy as np
import pytest

from river_sonar import Fleet, Monitor
from river_sonar.incidents import FleetTracker, IncidentTracker

READINGS = np.random.default_rng(0).normal(size=1_000) + 50 * (np.arange(1_000) >= 900)
ROWS = [{"time": 1.7e9 + 60 * row, "flow": flow} for row, flow in enumerate(READINGS.tolist())]


def new_monitor():
    return Monitor(time="time", seed=1)


@pytest.mark.parametrize("is_time_apart", [False, True])
def test_a_tracker_shares_the_monitors_incidents_across_a_restart(is_time_apart):
    alone = Monitor(time="time", name="pump", seed=1)
    expected = [event for x in ROWS for event in alone.watch_one(x)]
    tracker, monitor, events = IncidentTracker(name="pump"), new_monitor(), []
    for row, x in enumerate(ROWS):
        if row == 500:
            tracker, monitor = (pickle.loads(pickle.dumps(one)) for one in (tracker, monitor))
        if is_time_apart:
            events += tracker.watch_one(monitor, {"flow": x["flow"]}, time=x["time"])
        else:
            events += tracker.watch_one(monitor, x)
    assert events == expected and tracker.open_incidents == monitor.open_incidents != []
    assert tracker.accept() and not monitor.open_incidents


def test_a_fleet_tracker_of_monitors_gives_a_fleets_events():
    rows = [(key, x) for row, x in enumerate(ROWS) for key in "ab" if key == "a" or row < 700]
    fleet, tracker = Fleet(new_monitor()), FleetTracker()
    monitors = {key: new_monitor() for key in "ab"}
    events = [event for key, x in rows for event in tracker.watch_one(key, monitors[key], x)]
    assert events == [event for key, x in rows for event in fleet.watch_one(key, x)]
    assert {("a", "anomaly"), ("b", "silent")} <= {(event.key, event.kind) for event in events}


def test_a_monitors_result_is_not_counted_as_a_filters():
    result, readings = new_monitor().monitor_many(ROWS), READINGS[:, None]
    with pytest.raises(TypeError, match=r"result\.events"):
        IncidentTracker().update(["flow"], readings, result)
    with pytest.raises(TypeError, match=r"result\.events"):
        FleetTracker().update(["a"] * len(ROWS), ["flow"], readings, result)
