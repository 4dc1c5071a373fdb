import pickle
from concurrent.futures import ThreadPoolExecutor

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
    assert len(pickle.dumps(tracker)) < (40_000 if keyed else 14_000)


def test_wrong_keys_and_late_times_are_refused():
    stream, fleet = Stream.quiet(2), FleetTracker()
    batch = stream.names, stream.readings, stream.result()
    with pytest.raises(ValueError, match="each of 2 rows, got 1"):
        fleet.update(["a"], *batch)
    fleet.update(["a", "b"], *batch)
    with pytest.raises(ValueError, match="first rows had no times"):
        fleet.update(["a", "c"], *batch, times=[1, 2])
    assert (fleet.n_rows, len(fleet)) == (2, 2)


def silences(stream, sizes=None):
    events = stream.feed(FleetTracker(), sizes)
    return [event for event in events if (event.event, event.kind) == ("opened", "silent")]


@pytest.mark.parametrize(("n_keys", "n_wrong"), [(3, 2), (20, 2), (20, 5), (200, 3)])
@pytest.mark.parametrize("first_wrong", [0, 2, 100])
def test_wrong_dates_silence_no_other_key_and_hide_no_dead_one(n_keys, n_wrong, first_wrong):
    dead = n_keys - 1
    stream = fleet_of(
        dict.fromkeys(range(n_keys), 60), 18_000, drop=lambda k, t: k == dead and t > 12_000
    )
    stream.times[first_wrong * n_keys :][:n_wrong] += 31_536_000
    found = silences(stream)
    assert [event.key for event in found if event.key >= n_wrong] == [dead]
    assert len(found) <= n_wrong + 1
    assert 13_000 < found[-1].time < 13_500


def test_a_clock_that_was_wrong_for_long_comes_back():
    stream = fleet_of(
        dict.fromkeys("abcd", 1), 900, drop=lambda key, time: key == "d" and time > 700
    )
    stream.times[800:1_000] += 31_536_000
    assert [(event.key, event.time) for event in silences(stream) if event.row > 1_000] == [
        ("d", pytest.approx(721, abs=2))
    ]


def test_a_key_whose_last_row_has_a_wrong_date_is_still_missed():
    stream = fleet_of(
        dict.fromkeys("abc", 1), 300, drop=lambda key, time: key == "a" and time > 100
    )
    stream.times[300] += 31_536_000
    stream.feed(fleet := FleetTracker())
    assert [event.key for event in fleet.open_incidents] == ["a"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_modes", [2, 3])
@pytest.mark.parametrize("n_pumps", [1, 3])
def test_modes_that_take_turns_are_not_silent(n_pumps, n_modes, seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(100, 900, (n_pumps, 40))
    modes = [np.repeat(np.arange(40) % n_modes, own)[:9_000] for own in lengths]
    keys = [(pump, int(modes[pump][at])) for at in range(9_000) for pump in range(n_pumps)]
    stream = Stream.quiet(len(keys), keys=keys, times=np.arange(len(keys)) // n_pumps * 1.0)
    assert len(silences(stream)) <= n_pumps * (n_modes - 1)  # each first change is news


def test_the_mode_that_is_running_is_silent_when_rows_stop():
    keys = (np.arange(4_000) // 500 % 2).tolist()
    Stream.quiet(4_000, keys=keys, times=np.arange(4_000.0)).feed(fleet := FleetTracker())
    assert [event.key for event in fleet.tick(4_100)] == [1]


def test_catching_up_after_the_clock_opened_a_silence_teaches_no_habit():
    stream, fleet = fleet_of({"a": 60, "b": 60}, 60 * 2_000), FleetTracker()
    stream.feed(fleet, stop=400)
    for start in range(400, 4_000, 400):
        now = stream.times[start + 100]
        assert [event.key for event in fleet.tick(now)] == ["a", "b"]
        events = stream.feed(fleet, start=start, stop=start + 10) + fleet.tick(now + 5)
        events += stream.feed(fleet, start=start + 10, stop=start + 400)
        assert [event.event for event in events] == ["recovered"] * 2


def test_a_key_that_comes_back_with_the_same_rows_gets_new_ids():
    stream, fleet = Stream.quiet(100, keys=["a"] * 100), FleetTracker()
    stream.alarms[50] = stream.extreme[50] = True
    ids = set()
    for _ in range(3):
        ids.add(stream.feed(fleet)[0].id)
        fleet.forget("a")
        fleet = rebuilt(fleet)
    assert len(ids) == 3


def test_threads_may_feed_and_save_one_fleet():
    fleet = FleetTracker()

    def work(key):
        for _ in range(20):
            Stream.quiet(50, keys=[key] * 50).feed(fleet)
            assert rebuilt(fleet).n_rows % 50 == 0

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert [fleet.tracker_of(key).n_rows for key in fleet] == [1_000] * 4
