import numpy as np
import pandas as pd
import pytest

from river_sonar.incidents import IncidentTracker
from tests.incidents.streams import Stream, brief
from tests.shared import shared_path


def openings(stream):
    return [event for event in stream.feed(IncidentTracker()) if event.event == "opened"]


@pytest.mark.parametrize("decimals", [0, 1, 9])
@pytest.mark.parametrize(("value", "kind"), [(1.0, "stuck"), (np.nan, "missing")])
def test_a_dead_sensor_is_named_within_60_rows(value, kind, decimals):
    stream = Stream.quiet(3_000)
    stream.readings = stream.readings.round(decimals)
    stream.readings[2_000:2_500, 1] = value
    stream.readings[2_500, 1] = 2.0
    opened, recovered = stream.feed(IncidentTracker())
    (feature,) = opened.features
    assert (opened.kind, feature.name) == (kind, "b")
    assert 2_000 < opened.row < 2_060
    assert feature.value == (value if kind == "stuck" else None)
    assert -4 <= feature.low < -1 < 1 < feature.high <= 4
    assert (recovered.event, recovered.row, recovered.id) == ("recovered", 2_500, opened.id)


def test_features_that_always_pause_page_nobody():
    size, rng = 50_000, np.random.default_rng(0)
    columns = {
        "constant": np.ones(size),
        "flag": np.cumsum(rng.random(size) < 0.002) % 2,
        "pulse": rng.random(size) < 0.01,
        "coarse": np.round(rng.normal(0, 0.25, size)),
        "slow": np.round(5 * np.sin(np.arange(size) / 300)),
        "patchy": np.where(rng.random(size) < 0.9, np.nan, rng.normal(size=size)),
        "hourly": np.where(np.arange(size) % 60, np.nan, rng.normal(size=size)),
        "late": np.where(np.arange(size) < 9_000, np.nan, rng.normal(size=size)),
        "never": np.full(size, np.nan),
    }
    stream = Stream.quiet(size, list(columns))
    stream.readings = np.column_stack(list(columns.values()))
    assert openings(stream) == []


def test_one_freeze_does_not_hide_the_next_but_a_routine_stops_paging():
    stream = Stream.quiet(20_000)
    stream.readings[np.arange(20_000) % 2_000 >= 1_500, 0] = 0.0
    assert [event.row // 100 for event in openings(stream)] == [15, 35, 55]


def test_an_old_pause_is_forgotten():
    stream = Stream.quiet(200_000, ["a"])
    stream.readings[:100] = stream.readings[-60:] = 0.0
    assert [event.kind for event in openings(stream)] == ["stuck"]


@pytest.mark.parametrize("size", [30, 300])
def test_a_feature_left_out_of_the_names_is_missing(size):
    tracker = IncidentTracker()
    Stream.quiet(200, ["a", "b"]).feed(tracker)
    (event,) = Stream.quiet(size, ["c", "b"], seed=1).feed(tracker)
    assert (event.kind, event.features[0].name) == ("missing", "a")


def test_a_gap_far_beyond_the_usual_spacing_is_a_silence():
    stream = Stream.quiet(1_000, times=np.arange(1_000) // 5 * 60.0)
    stream.times[300:] += 180
    stream.times[600:] += 86_400
    stream.times[800:] += 3_600
    assert brief(stream.feed(IncidentTracker())) == [
        (row, event, "silent") for row in (600, 800) for event in ("opened", "recovered")
    ]


def test_backward_and_absent_times_are_no_silence():
    stream = Stream.quiet(1_000, times=1e9 + np.arange(1_000))
    stream.times[200] = 0
    stream.times[400:] -= 3_600
    stream.times[600:800] = np.nan
    tracker = IncidentTracker()
    assert stream.feed(tracker) == []
    assert tracker.n_backwards == 2


def test_health_incidents_are_rare_on_real_streams():
    n_rows = n_incidents = 0
    for path in shared_path("data/streams").glob("*.csv.gz"):
        frame = pd.read_csv(path).drop(columns=["label", "time"], errors="ignore")
        stream = Stream.quiet(len(frame), list(frame))
        stream.readings = frame.to_numpy(float)
        n_rows += len(frame)
        n_incidents += len(openings(stream))
    assert n_incidents / n_rows < 1e-4
