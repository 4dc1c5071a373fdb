"""`result.plot()` draws readings, ranges and incidents where they were."""

import numpy as np
import pandas as pd
import pytest

from river_sonar import SONARC, FalseAlarmFilter, Fleet, Monitor

matplotlib = pytest.importorskip("matplotlib", reason="needs the plot extra")
matplotlib.use("Agg")
pyplot = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def pump(names=("flow", "temp"), fault=30):
    times = pd.date_range("2025-03-14", periods=900, freq="min", tz="Europe/Berlin")
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(900, len(names))), times, names)
    frame.iloc[700:720, -1] += fault
    return frame


def marks(axis):
    handles, labels = axis.get_legend_handles_labels()
    return dict(zip(labels, handles, strict=True))


def test_a_fault_is_shaded_on_its_reading_by_the_rows_own_clock():
    frame = pump()
    flow, temp = Monitor(seed=1).monitor_many(frame).plot()
    assert np.array_equal(marks(temp)["reading"].get_ydata(), frame["temp"])
    band = marks(temp)["expected range"].get_paths()[0].get_extents()
    assert -10 < band.y0 < -2 and 2 < band.y1 < 10
    shade = marks(temp)["anomaly incident"]
    start = matplotlib.dates.num2date(shade.get_x())
    assert (f"{start:%H:%M}", round(shade.get_width() * 1440)) == ("11:40", 19)
    assert "anomaly incident" not in marks(flow)


def test_an_incident_from_an_earlier_batch_is_shaded_from_the_start():
    frame, monitor = pump(), Monitor(seed=1)
    monitor.monitor_many(frame[:710])
    temp = monitor.monitor_many(frame[710:]).plot("temp")[0]
    assert marks(temp)["anomaly incident"].get_x() == temp.lines[0].get_xydata()[0, 0]


def test_a_fleet_shows_the_key_in_trouble_unless_another_is_named():
    frame = pd.concat([pump(fault=0), pump()]).sort_index(kind="stable")
    result = Fleet(Monitor(seed=1)).monitor_many(["calm", "hot"] * 900, frame)
    assert "anomaly incident" in marks(result.plot()[1])
    assert marks(result.plot(key="calm")[1])["reading"].get_ydata().max() < 10
    with pytest.raises(ValueError, match="no rows of the key 'cold'"):
        result.plot(key="cold")


def test_a_wide_batch_shows_the_readings_at_fault_and_names_stay_text():
    names = [*"abcdefghijk", r"$\oops$"]
    result = Monitor(seed=1).monitor_many(pump(names))
    axes = result.plot()
    axes[0].figure.canvas.draw()
    assert (len(axes), axes[-1].get_title("left")) == (8, names[-1])
    with pytest.raises(ValueError, match="readings must be some of"):
        result.plot(["z"])


def test_a_filter_shows_its_alarms_by_row():
    temp = FalseAlarmFilter(SONARC(seed=1)).monitor_many(pump().to_numpy()).plot()[1]
    assert set(range(700, 720)) <= set(marks(temp)["alarm"].get_xdata())


def test_a_limit_that_was_passed_is_drawn():
    monitor = Monitor(limits={"temp": (None, 90)})
    temp, flow = monitor.monitor_many([{"temp": 85 + row, "flow": 1} for row in range(9)]).plot()
    assert [line.get_ydata()[0] for line in temp.lines if line.get_label() == "limit"] == [90]
    assert "limit" not in [line.get_label() for line in flow.lines]
