import pickle

import numpy as np
import pytest

from river_sonar import state
from river_sonar.incidents import FleetTracker, IncidentTracker
from tests.incidents.streams import Stream, brief, troubled

timed_or_not = pytest.mark.parametrize("timed", [True, False])


def fleet_of(periods, seconds, timed=True, drop=lambda key, time: False):
    rows = sorted(
        (time, key)
        for key, period in periods.items()
        for time in range(0, seconds, period)
        if not drop(key, time)
    )
    times = np.array([time for time, _ in rows], dtype=float) if timed else None
    return Stream.quiet(len(rows), keys=[key for _, key in rows], times=times)


def troubled_fleet(seed, timed):
    stream = troubled(5_000, seed)
    keys = np.random.default_rng(seed).choice(4, 5_000, p=[0.6, 0.2, 0.1, 0.1])
    keys[3_000:4_500][keys[3_000:4_500] == 1] = 0
    stream.keys = keys.tolist()
    stream.times = stream.times if timed else None
    return stream


@timed_or_not
def test_a_silent_key_is_judged_by_its_own_spacing(timed):
    def drop(key, time):
        return key == "fast" and 5_000 < time < 6_000

    stream = fleet_of({"steady": 2, "fast": 5, "slow": 200}, 10_000, timed, drop)
    seconds = fleet_of({"steady": 2, "fast": 5, "slow": 200}, 10_000, True, drop).times
    opened, recovered = stream.feed(FleetTracker())
    assert (opened.kind, opened.key, opened.id) == ("silent", "fast", recovered.id)
    assert 5_050 < seconds[opened.row] < 5_150
    assert (seconds[recovered.row], stream.keys[recovered.row]) == (6_000, "fast")


@timed_or_not
def test_events_do_not_depend_on_batches(timed):
    stream = troubled_fleet(0, timed)
    events = stream.feed(FleetTracker())
    assert any(event.kind == "silent" and event.key == 1 for event in events)
    for sizes in [1], [7, 0, 900]:
        assert stream.feed(FleetTracker(), sizes) == events


def test_each_key_has_the_incidents_of_its_rows_alone():
    stream = troubled_fleet(0, timed=True)
    together = stream.feed(FleetTracker())
    for key in range(4):
        at = np.flatnonzero(np.array(stream.keys) == key)
        alone = IncidentTracker(key=key).update(
            stream.names, stream.readings[at], stream.result(at), times=stream.times[at], rows=at
        )
        own = [event for event in together if event.key == key]
        assert [e for e in own if e.kind != "silent"] == [e for e in alone if e.kind != "silent"]
        assert {event.id for event in alone} <= {event.id for event in own}


@timed_or_not
def test_keys_in_random_order_page_nobody(timed):
    keys = np.random.default_rng(0).integers(300, size=20_000)
    stream = Stream.quiet(20_000, ["a"], keys=keys, times=np.arange(20_000.0) if timed else None)
    assert stream.feed(FleetTracker()) == []


@timed_or_not
def test_a_file_sorted_by_key_pages_nobody(timed):
    times = np.arange(3_000.0) % 1_000 if timed else None
    stream = Stream.quiet(3_000, keys=np.arange(3_000) // 1_000, times=times)
    assert stream.feed(FleetTracker()) == []


def test_uploading_in_bursts_becomes_a_habit():
    rows = np.arange(6_000)
    stream = Stream.quiet(6_000, keys=rows // 100 % 2, times=rows // 200 * 100.0 + rows % 100)
    assert max(event.row for event in stream.feed(FleetTracker())) < 1_000


def test_a_lagging_clock_and_a_stray_time_silence_no_other_key():
    stream = fleet_of({"a": 1, "b": 1, "c": 1}, 500)
    stream.times[1::3] -= 3_600
    stream.times[900] = 1e12
    fleet = FleetTracker()
    assert {event.key for event in stream.feed(fleet)} == {"a"}
    assert fleet.n_backwards == 1


def test_an_accepted_silence_does_not_recover():
    stream = fleet_of({"a": 1, "b": 1}, 500, drop=lambda key, time: key == "b" and 99 < time < 400)
    fleet = FleetTracker()
    (opened,) = stream.feed(fleet, stop=300)
    assert fleet.open_incidents == [opened]
    assert brief(fleet.accept(opened.id)) == [(299, "accepted", "silent")]
    assert stream.feed(fleet, start=300) == []


def test_a_forgotten_key_leaves_nothing_open_and_pages_nobody():
    stream = fleet_of({"a": 1, "b": 1}, 500, drop=lambda key, time: key == "b" and time > 99)
    stream.alarms[199] = stream.extreme[199] = True
    fleet = FleetTracker()
    stream.feed(fleet, stop=200)
    assert brief(fleet.forget("b")) == [(199, "accepted", "anomaly")]
    assert (len(fleet), "b" in fleet, fleet.forget("b")) == (1, False, [])
    assert stream.feed(fleet, start=200) == []


def test_forgetting_frees_memory_even_while_the_clock_stands_still():
    fleet = FleetTracker()
    for key in range(300):
        Stream.quiet(30, keys=[key] * 30, times=np.arange(30.0)).feed(fleet)
        fleet.forget(key)
    assert len(pickle.dumps(fleet)) < 1_000


def rebuilt(value):
    return state.from_bytes(state.to_bytes(value))


@pytest.mark.parametrize("keyed", [True, False])
def test_state_is_plain_and_small_and_resumes_exactly(keyed):
    stream = troubled_fleet(1, timed=True) if keyed else troubled(5_000, seed=1)
    tracker = FleetTracker() if keyed else IncidentTracker()
    expected, events = stream.feed(rebuilt(tracker)), []
    for start in range(0, 5_000, 100):
        events += stream.feed(tracker, start=start, stop=start + 100)
        tracker = rebuilt(tracker)
    assert events == expected
    assert len(pickle.dumps(tracker)) < (40_000 if keyed else 12_000)


def test_wrong_keys_and_late_times_are_refused():
    stream, fleet = Stream.quiet(2), FleetTracker()
    batch = stream.names, stream.readings, stream.result()
    with pytest.raises(ValueError, match="each of 2 rows, got 1"):
        fleet.update(["a"], *batch)
    fleet.update(["a", "b"], *batch)
    with pytest.raises(ValueError, match="first rows had no times"):
        fleet.update(["a", "c"], *batch, times=[1, 2])
    assert (fleet.n_rows, len(fleet)) == (2, 2)
