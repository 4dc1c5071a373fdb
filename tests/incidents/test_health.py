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


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", ["missing", "stuck", "silent"])
def test_every_irregular_outage_pages(kind, seed):
    rng = np.random.default_rng(seed)
    scale, length = rng.integers(500, 2_000), rng.integers(80, 200)
    starts = scale * np.cumsum(rng.permutation([2, 3, 4, 6, 8, 11]))
    stream = Stream.quiet(36 * scale, seed=seed, times=np.arange(36.0 * scale))
    for start in starts:
        if kind == "silent":
            stream.times[start:] += length
        else:
            stream.readings[start : start + length, 0] = np.nan if kind == "missing" else 0.5
    found = openings(stream)
    assert [event.kind for event in found] == [kind] * 6
    assert all(0 <= event.row - start <= 60 for event, start in zip(found, starts, strict=True))


def test_pauses_that_come_often_stop_paging():
    stream = Stream.quiet(60_000)
    for start in np.cumsum(np.random.default_rng(0).integers(400, 1_600, 50)):
        stream.readings[start : start + 40, 0] = np.nan
    assert 3 <= len(openings(stream)) <= 10


def test_sensors_that_fail_together_are_one_incident_until_the_last_is_back():
    stream = Stream.quiet(1_000, list("abcde"))
    stream.readings[300:400] = stream.readings[300:500, 1] = np.nan
    opened, recovered = stream.feed(IncidentTracker())
    assert opened.summary == "a, b, c and 2 more have been missing for 20 rows"
    assert (opened.severity, len(opened.features), recovered.row) == ("critical", 5, 500)


def test_the_clock_opens_a_silence_that_the_next_row_ends():
    stream, tracker = Stream.quiet(200, times=60.0 * np.arange(200)), IncidentTracker()
    stream.times[100:] += 7_200
    stream.feed(tracker, stop=100)
    assert tracker.tick(stream.times[99] + 600) == []
    (opened,) = tracker.tick(stream.times[99] + 1_800)
    assert (opened.summary, opened.row) == ("no rows for 30 minutes", 99)
    assert tracker.tick(stream.times[99] + 3_600) == []
    (recovered,) = stream.feed(tracker, start=100)
    assert (recovered.id, recovered.row, recovered.wrong_seconds) == (opened.id, 100, 7_260)
    assert stream.feed(IncidentTracker())[0].id == opened.id


def test_a_wrong_date_among_the_first_rows_hides_no_later_silence():
    stream = Stream.quiet(500, times=1.7e9 + np.arange(500))
    stream.times[5:7] += 3e7
    stream.times[300:] += 600
    assert [event.row for event in openings(stream)] == [300]


def test_a_long_freeze_does_not_delay_the_report_of_a_short_one():
    stream = Stream.quiet(12_000)
    stream.readings[500:10_000, 0] = stream.readings[11_000:11_060, 0] = 0.0
    assert [event.row for event in openings(stream)] == [548, 11_048]


@pytest.mark.parametrize("stop", [1_070, 2_000])
@pytest.mark.parametrize("kind", ["missing", "stuck", "silent"])
def test_a_dismissed_pause_stays_quiet_and_a_far_longer_one_pages(kind, stop):
    stream, tracker = Stream.quiet(8_000, times=np.arange(8_000.0)), IncidentTracker()
    for start, length in (1_070 if kind == "silent" else 1_000, 200), (3_000, 400), (5_000, 2_500):
        if kind == "silent":
            stream.times[start:] += length
        else:
            stream.readings[start : start + length, 0] = np.nan if kind == "missing" else 0.5
    events = stream.feed(tracker, stop=stop)
    first, *_ = events or tracker.tick(1_100)
    tracker.dismiss(first.id)
    opened, _ = stream.feed(tracker, start=stop)
    assert opened.kind == kind and opened.row >= 5_000
