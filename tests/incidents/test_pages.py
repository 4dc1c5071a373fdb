"""A `Monitor`'s incidents, their ids and their words."""

import pickle

import numpy as np
import pytest

from river_sonar import Monitor, state
from river_sonar.incidents import IncidentTracker
from river_sonar.incidents.incident import RECENT
from tests.incidents.streams import Stream, brief, troubled


def overlapping():
    """The flow is wrong from row 2,000 to 2,200, and a new service shows at 2,100."""
    flow = np.random.default_rng(0).normal(50, 1, 2_400)
    flow[2_000:2_200] += 40
    services = ["irc\n" if row == 2_100 else "http" for row in range(len(flow))]
    return [{"t": 60.0 * row, "flow": flow[row], "service": services[row]} for row in range(2_400)]


def plant():
    return Monitor(time="t", categories=["service"], name="plant", seed=1)


def test_incidents_overlap_and_say_what_was_wrong_and_for_how_long():
    events = plant().monitor_many(overlapping()).events
    flow, service, service_back, flow_back = events
    assert flow.summary.startswith("plant: flow ") and " (usual 4" in flow.summary
    assert service.summary == "plant: service 'irc\\n' (never seen before)"
    assert service_back.summary == "plant: service back to normal after being wrong for 60 s"
    assert flow_back.story.startswith("flow back to normal after being wrong for 3.")
    assert [event.severity for event in events] == ["critical", "warning", "warning", "critical"]
    assert [event.since / 60 for event in events] == [2_000, 2_100, 2_100, 2_000]
    assert flow.id == flow_back.id != service.id == service_back.id


def test_an_ending_says_for_how_many_rows_the_reading_was_wrong():
    assert plant().monitor_many(overlapping()).events[-1].wrong_rows == pytest.approx(200, abs=2)


def test_open_incidents_and_their_events_survive_a_restart():
    rows, monitor = overlapping(), plant()
    events = monitor.monitor_many(rows[:2_105]).events
    assert monitor.open_incidents == events
    events += state.from_bytes(state.to_bytes(monitor)).monitor_many(rows[2_105:]).events
    assert events == plant().monitor_many(rows).events
    assert state.from_bytes(state.to_bytes(events)) == pickle.loads(pickle.dumps(events)) == events


def test_a_dismissed_incident_ends_once():
    rows, monitor = overlapping(), plant()
    first, second, _ = monitor.monitor_many(rows[:2_170]).events
    (ended,) = monitor.dismiss(first.id)
    assert (ended.event, ended.dismissed, ended.by, ended.row) == (
        "accepted",
        True,
        "person",
        2_169,
    )
    assert monitor.dismiss(first.id) == monitor.dismiss(second.id) == []
    assert monitor.monitor_many(rows[2_170:]).events == []
    assert [one.dismissed for one in monitor.tracker.incidents] == [True, True]


def test_a_worse_incident_opens_before_the_one_that_it_supersedes_ends():
    rows = overlapping()[:2_060]
    for x in rows[2_050:]:
        x["flow"] += 500
    first, second, ended = plant().monitor_many(rows).events
    assert (second.event, ended.event, ended.id) == ("opened", "superseded", first.id)
    assert second.row == ended.row and second.id != first.id


def test_only_recent_incidents_are_kept():
    stream, tracker = Stream.quiet(3_000), IncidentTracker()
    stream.alarms[::100] = stream.extreme[::100] = True
    events = stream.feed(tracker)
    assert [one.ended for one in tracker.incidents] == events[1::2][-RECENT:]
    with pytest.raises(ValueError, match=f"last {RECENT} that ended"):
        tracker.dismiss(events[0].id)


def test_only_a_replay_has_the_same_id():
    def id_of(seed=0, names="ab", start=0.0, **options):
        stream = Stream.quiet(200, names, seed, times=start + np.arange(200))
        stream.readings[100:] = 0.0
        return stream.feed(IncidentTracker(**options))[0].id

    others = [id_of(seed=1), id_of(names="ac"), id_of(start=1.0), id_of(name="x"), id_of(key="x")]
    assert id_of() == id_of()
    assert len({id_of(), *others}) == 6


def test_alpha_changes_on_a_tracker_with_an_incident_open():
    stream, tracker = Stream.quiet(200), IncidentTracker()
    stream.alarms[90:100] = True
    stream.feed(tracker, stop=120)
    tracker.alpha = 0.2
    assert brief(stream.feed(tracker, start=120)) == [(120, "recovered", "anomaly")]


@pytest.mark.parametrize(
    ("name", "value"),
    [("sensors", ["a", "a"]), ("sensors", []), ("cells", np.zeros((4, 3))), ("times", np.zeros(1))],
)
def test_a_misshapen_record_is_refused(name, value):
    troubled(1_000, seed=0).feed(tracker := IncidentTracker())
    stored = tracker.__getstate__()
    stored["_record"]["health"][name] = value
    with pytest.raises(state.StateError, match="incident_tracker.health"):
        IncidentTracker().__setstate__(stored)


def test_a_monitor_reports_its_sensors_health_as_a_tracker_does():
    stream = Stream.quiet(2_000, times=60.0 * np.arange(2_000))
    stream.readings[1_000:1_100, 0] = 0.5
    stream.readings[1_300:1_400, 1] = np.nan
    stream.times[1_700:] += 86_400
    rows = [dict(zip("ab", values, strict=True)) for values in stream.readings.tolist()]
    events = Monitor(seed=1).monitor_many(rows, times=stream.times).events
    health = [event for event in events if event.kind != "anomaly"]
    assert health == stream.feed(IncidentTracker())
    assert {event.kind for event in health} == {"stuck", "missing", "silent"}
