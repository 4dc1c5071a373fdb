"""A `Monitor` finds its own incidents, so a tracker refuses it and says what to do."""

import numpy as np
import pytest

from river_sonar import Monitor
from river_sonar.incidents import FleetTracker, IncidentTracker

READINGS = np.random.default_rng(0).normal(size=1_000) + 50 * (np.arange(1_000) >= 900)
ROWS = [{"time": 1.7e9 + 60 * row, "flow": flow} for row, flow in enumerate(READINGS.tolist())]


def new_monitor():
    return Monitor(time="time", seed=1)


def test_a_monitor_is_not_followed_as_a_filter():
    fleet_tracker = FleetTracker()
    with pytest.raises(TypeError, match=r"monitor\.watch_one"):
        IncidentTracker().watch_one(new_monitor(), ROWS[0])
    with pytest.raises(TypeError, match=r"Fleet\(Monitor"):
        fleet_tracker.watch_one("a", new_monitor(), ROWS[0])
    assert not len(fleet_tracker)


def test_a_monitors_result_is_not_counted_as_a_filters():
    result, readings = new_monitor().monitor_many(ROWS), READINGS[:, None]
    with pytest.raises(TypeError, match=r"result\.events"):
        IncidentTracker().update(["flow"], readings, result)
    with pytest.raises(TypeError, match=r"result\.events"):
        FleetTracker().update(["a"] * len(ROWS), ["flow"], readings, result)
