"""A `Monitor`'s pages as incidents, their ids and their words."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pytest

from river_sonar import Monitor, state
from river_sonar.evaluate.incidents import IncidentTally
from river_sonar.filters.result import Cause, Page, select
from river_sonar.incidents import IncidentTracker
from river_sonar.incidents.ledger import RECENT
from tests.incidents.streams import Stream, brief, troubled

PAGES = [
    Page(100, "opened", 0, (Cause("a", 9.0, -2, 2),), "warning", 4),
    Page(150, "opened", 1, (Cause("service", "irc\n", math.nan, math.nan, "new"),), "critical"),
    Page(160, "recovered", 1, rows_since_wrong=10),
    Page(200, "recovered", 0, rows_since_wrong=11),
]


def feed(tracker, start=0, stop=300, pages=PAGES):
    stream, at = Stream.quiet(300, times=60.0 * np.arange(300)), np.arange(start, stop)
    stream.alarms[20:60] = True  # which would open an incident for a filter
    result = select(replace(stream.result(), pages=pages), at)
    return tracker.update(stream.names, stream.readings[at], result, times=stream.times[at])


def test_pages_overlap_and_say_what_was_wrong_and_for_how_long():
    events = feed(IncidentTracker(name="plant", key=("pump", 3)))
    assert [event.summary.removeprefix("plant / pump / 3: ") for event in events] == [
        "a 9 (usual -2 to 2)",
        "service 'irc\\n' (new)",
        "service back to normal after being wrong for 60 s",
        "a back to normal after being wrong for 94 minutes",
    ]
    assert [event.severity for event in events] == ["warning", "critical", "critical", "warning"]
    assert [event.wrong_rows for event in events] == [5, 1, 1, 94]
    assert events[0].id == events[3].id != events[1].id == events[2].id


def test_open_pages_survive_a_restart():
    tracker = IncidentTracker()
    events = feed(tracker, stop=155)
    events += feed(state.from_bytes(state.to_bytes(tracker)), start=155)
    assert events == feed(IncidentTracker())
    assert state.from_bytes(state.to_bytes(events)) == pickle.loads(pickle.dumps(events)) == events


def test_a_dismissed_incident_ends_once():
    tracker = IncidentTracker()
    first, second, _ = feed(tracker, stop=170)
    (ended,) = tracker.dismiss(first.id)
    assert (ended.event, ended.dismissed, ended.row) == ("accepted", True, 169)
    assert tracker.dismiss(second.id) == feed(tracker, start=170) == []
    assert [(one.serial, one.dismissed) for one in tracker.incidents] == [(0, True), (1, True)]


def test_only_recent_incidents_are_kept():
    pages = [Page(at, ("opened", "recovered")[at % 2], at // 2) for at in range(300)]
    events = feed(tracker := IncidentTracker(), pages=pages)
    assert [one.ended for one in tracker.incidents] == events[1::2][-RECENT:]
    with pytest.raises(ValueError, match=f"last {RECENT} that ended"):
        tracker.dismiss(events[0].id)


def test_the_tally_counts_each_page():
    result, tally = replace(Stream.quiet(300).result(), pages=PAGES), IncidentTally()
    for at in np.split(np.arange(300), [155, 181]):
        tally.update((at >= 180) & (at < 190), select(result, at))
    counts = tally.counts()
    assert (counts.caught, counts.false, counts.normal_rows_open) == (1, 1, 90)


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
    [("sensors", ["a", "a"]), ("sensors", []), ("stuck", np.zeros((4, 3))), ("times", np.zeros(1))],
)
def test_a_misshapen_record_is_refused(name, value):
    troubled(1_000, seed=0).feed(tracker := IncidentTracker())
    stored = tracker.__getstate__()
    stored["_record"]["health"][name] = value
    with pytest.raises(state.StateError, match="incident_tracker.health"):
        IncidentTracker().__setstate__(stored)


def test_a_tracker_beside_a_monitor_reports_what_the_monitor_does():
    stream = Stream.quiet(2_000)
    stream.readings[1_000:1_050, 0] += 30
    stream.readings[1_300:1_400, 1] = np.nan
    stream.readings[1_700:, 1] += 30
    rows = [{"t": 60.0 * at, "a": a, "b": b} for at, (a, b) in enumerate(stream.readings.tolist())]
    expected = Monitor(time="t", seed=1).monitor_many(rows).events
    assert {event.kind for event in expected} == {"anomaly", "missing"}
    for is_own in True, False:
        monitor = Monitor(time="t", seed=1)
        tracker = monitor.tracker if is_own else IncidentTracker()
        assert [event for x in rows for event in tracker.watch_one(monitor, x)] == expected
        assert monitor.accept()
        tracker.watch_one(monitor, rows[-1] | {"t": 120_000.0})
        assert tracker.open_incidents == []
