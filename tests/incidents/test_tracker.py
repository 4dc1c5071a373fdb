import datetime as dt
import json
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest

from river_sonar import SONARC, FalseAlarmFilter
from river_sonar.engine.health import Health
from river_sonar.incidents import Feature, IncidentTracker
from river_sonar.incidents.rule import QUIET_ROWS, WINDOW_ROWS, AlarmRule
from tests.incidents.streams import Stream, brief, troubled

NEEDED = AlarmRule(0.01, Health()).needed


def with_alarms(*rows, size=1_000):
    stream = Stream.quiet(size)
    stream.alarms[list(rows)] = True
    return stream


def test_a_lone_alarm_opens_an_incident_only_if_extreme():
    stream = with_alarms(100, 500)
    stream.extreme[500] = True
    assert brief(stream.feed(IncidentTracker())) == [
        (500, "opened", "anomaly"),
        (500 + QUIET_ROWS, "recovered", "anomaly"),
    ]


@pytest.mark.parametrize(("span", "n_events"), [(WINDOW_ROWS, 2), (WINDOW_ROWS + 1, 0)])
def test_alarms_must_fall_within_the_window(span, n_events):
    stream = with_alarms(*range(NEEDED - 1), span - 1)
    assert len(stream.feed(IncidentTracker())) == n_events


def test_nearby_alarms_join_one_incident():
    stream = with_alarms(*range(100, 120), 119 + QUIET_ROWS)
    opened, recovered = stream.feed(IncidentTracker())
    assert (opened.row, recovered.row) == (99 + NEEDED, 119 + 2 * QUIET_ROWS)
    assert opened.id == recovered.id
    b, a = stream.readings[opened.row, ::-1]
    assert opened.features == (Feature("b", b, -2, 2), Feature("a", a, -2, 2))
    assert recovered.features[0].value == stream.readings[recovered.row, 1]


def test_a_restart_accepts_an_open_incident_and_is_otherwise_no_event():
    stream = with_alarms(*range(100, 200))
    stream.restarts[[50, 199, 600]] = True
    assert brief(stream.feed(IncidentTracker()))[1:] == [(199, "accepted", "anomaly")]


def test_accepting_by_hand():
    stream = with_alarms(*range(290, 300))
    stream.readings[200:, 0] = 1.0
    tracker = IncidentTracker()
    stuck, anomaly = stream.feed(tracker, stop=300)
    assert tracker.open_incidents == [stuck, anomaly]
    assert brief(tracker.accept(anomaly.id)) == [(299, "accepted", "anomaly")]
    with pytest.raises(ValueError, match="No open incident"):
        tracker.accept(anomaly.id)
    assert [event.id for event in tracker.accept()] == [stuck.id]
    assert stream.feed(tracker, start=300) == []


@pytest.mark.parametrize("alpha", [0.001, 0.005, 0.01, 0.05, 0.5])
def test_a_stationary_stream_pages_almost_nobody(alpha):
    rng = np.random.default_rng(0)
    stream = Stream.quiet(200_000, times=np.cumsum(rng.exponential(size=200_000)))
    stream.alarms[:] = rng.random(200_000) < alpha
    stream.alarms[-2_000:-1_900] = True
    events = stream.feed(IncidentTracker(alpha=alpha))
    assert len([event for event in events if event.event == "opened"]) <= 4
    assert [event.event for event in events if event.row >= 198_000] == ["opened", "recovered"]


@pytest.mark.parametrize("seed", range(3))
def test_events_do_not_depend_on_batches(seed):
    stream = troubled(4_000, seed)
    whole = IncidentTracker()
    events = stream.feed(whole)
    assert len({event.kind for event in events}) >= 3
    for sizes in [1], [64], [3, 0, 250, 1, 70]:
        split = IncidentTracker()
        assert stream.feed(split, sizes) == events
        assert split.n_backwards == whole.n_backwards


def test_ids_follow_the_key_and_the_streams_own_rows():
    stream = troubled(3_000, seed=1)

    def run(key, rows=None):
        tracker = IncidentTracker(key=key)
        events = tracker.update(stream.names, stream.readings, stream.result(), rows=rows)
        return [event for event in events if event.event == "opened"]

    plain, renumbered = run(7), run(np.int64(7), rows=10 * np.arange(3_000))
    assert [(e.id, 10 * e.row) for e in plain] == [(e.id, e.row) for e in renumbered]
    assert len({event.id for event in plain + run("7")}) == 2 * len(plain)


def test_events_make_valid_json():
    stream = troubled(3_000, seed=2)
    stream.names[:2] = [np.int64(3), ("lag", 1)]
    for event in stream.feed(IncidentTracker(key=(np.str_("pump"), dt.date(2024, 1, 2)))):
        written = json.loads(json.dumps(event.to_dict(), allow_nan=False))
        assert list(written)[:7] == ["event", "id", "kind", "row", "time", "key", "features"]
        assert written["key"] == ["pump", "2024-01-02"]


def filter_that_answers(results):
    return SimpleNamespace(
        alpha=0.01,
        locked=nullcontext,
        score_one=lambda x: 1.0,
        classify=bool,
        monitor_many=lambda rows: next(results),
    )


def test_dict_rows_give_the_events_of_a_batch():
    stream = troubled(1_500, seed=3)
    answers = (stream.result(slice(i, i + 1)) for i in range(1_500))
    monitor = filter_that_answers(answers)
    tracker, events = IncidentTracker(), []
    for i, (values, time) in enumerate(zip(stream.readings, stream.times, strict=True)):
        pairs = list(zip(stream.names, values, strict=True))[:: 1 if i % 2 else -1]
        x = {name: value for name, value in pairs if not np.isnan(value)}
        events += tracker.watch_one(monitor, x | {"site": "north", "spare": None}, time=time)
    assert events == stream.feed(IncidentTracker())


def test_a_datetime_with_no_zone_is_utc():
    stream = with_alarms(0, size=1)
    stream.extreme[0] = True
    monitor = filter_that_answers(iter([stream.result()]))
    (event,) = IncidentTracker().watch_one(monitor, {"a": 1}, time=dt.datetime(1970, 1, 2))
    assert event.time == 86_400
    stream.times = np.array(["1970-01-02"], dtype="datetime64[ns]")
    assert stream.feed(IncidentTracker())[0].time == 86_400


@pytest.mark.parametrize("alpha", [0, 1, "0.01", float("nan")])
def test_a_bad_alpha_is_refused(alpha):
    with pytest.raises(ValueError, match="alpha must be"):
        IncidentTracker(alpha=alpha)


def test_an_unsuitable_monitor_is_refused():
    with pytest.raises(TypeError, match="must be a FalseAlarmFilter"):
        IncidentTracker().watch_one(object(), {"a": 1})
    with pytest.raises(ValueError, match="alpha is 0.1 but"):
        IncidentTracker().watch_one(SimpleNamespace(alpha=0.1, monitor_many=None), {"a": 1})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"names": ["a", "a"]}, "'a' is repeated"),
        ({"names": ["a"]}, r"readings must have shape \(3, 1\)"),
        ({"readings": [["x", 1]] * 3}, "readings must hold only numbers"),
        ({"times": [1, 2]}, "times must have shape"),
        ({"rows": [1]}, "rows must have shape"),
    ],
)
def test_a_bad_batch_is_refused_whole(change, message):
    stream, tracker = Stream.quiet(3), IncidentTracker()
    batch = {"names": stream.names, "readings": stream.readings, "result": stream.result()}
    with pytest.raises(ValueError, match=message):
        tracker.update(**batch | change)
    assert tracker.n_rows == 0


def test_a_filters_rows_give_the_events_of_its_batch():
    readings = np.random.default_rng(0).normal(size=(3_000, 2))
    readings[800:830, 0] += 20
    readings[1_200:1_300, 1] = np.nan
    readings[2_000:, 1] += 20
    rows = [dict(zip("ab", values, strict=True)) for values in readings.tolist()]
    by_row, whole = (FalseAlarmFilter(SONARC(seed=1), patience=200) for _ in range(2))
    expected = IncidentTracker().update("ab", readings, whole.monitor_many(rows))
    assert {event.event for event in expected} == {"opened", "recovered", "accepted"}
    tracker = IncidentTracker()
    assert [event for x in rows for event in tracker.watch_one(by_row, x)] == expected
