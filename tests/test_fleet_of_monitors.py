import pickle

import numpy as np
import pytest

from river_sonar import SONAR, FalseAlarmFilter, Fleet, Monitor, state


def stream(n_rows=6000):
    """Key b has a fault, c falls silent, and d comes late."""
    rng = np.random.default_rng(0)
    keys, rows = [], []
    for i in range(n_rows):
        key = "abc"[i % 3] if i < 4500 else "aba"[i % 3] if i < 5400 else "abd"[i % 3]
        keys.append(key)
        fault = 30 * (key == "b" and 3000 <= i < 3060)
        rows.append({"time": 1.75e9 + 20 * i, "flow": rng.normal(20 + fault)})
    return keys, rows


def fleet(**options):
    return Fleet(Monitor(time="time", name="north", seed=1), **options)


@pytest.mark.parametrize("options", [{}, {"max_keys": 3, "drop_idle": True}])
@pytest.mark.parametrize("size", [7, 1000, 6000])
def test_rows_and_batches_give_the_same_events_across_saves(options, size):
    keys, rows = stream()
    by_row, by_batch = fleet(**options), fleet(**options)
    expected = [e for key, x in zip(keys, rows, strict=True) for e in by_row.watch_one(key, x)]
    found = []
    for start in range(0, len(rows), size):
        found += by_batch.monitor_many(
            keys[start : start + size], rows[start : start + size]
        ).events
        if start % 1000 == 0:
            by_batch = state.from_bytes(state.to_bytes(by_batch))
    assert found == expected
    told = [(event.event, event.kind, event.key) for event in found]
    assert {("opened", "anomaly", "b"), ("opened", "silent", "c")} <= set(told)
    assert (("accepted", "silent", "c") in told) == bool(options)
    assert {event.name for event in found} == {"north"}


def test_each_key_has_the_pages_of_its_rows_alone():
    keys, rows = stream()
    together = [e.id for e in fleet().monitor_many(keys, rows).events if e.key == "b"]
    own = [x for key, x in zip(keys, rows, strict=True) if key == "b"]
    assert together == [e.id for e in fleet().monitor_many(["b"] * len(own), own).events] != []


@pytest.mark.parametrize("answer", [Fleet.accept, Fleet.dismiss])
def test_a_keys_page_can_be_answered_after_a_restart(answer):
    keys, rows = stream(3030)
    monitors = fleet()
    monitors.monitor_many(keys, rows)
    monitors = pickle.loads(pickle.dumps(monitors))
    (opened,) = monitors.open_incidents
    with pytest.raises(ValueError, match=opened.id):
        answer(monitors, "a", opened.id)
    (ended,) = answer(monitors, "b", opened.id)
    assert (ended.event, ended.id, ended.row) == ("accepted", opened.id, 3029)
    assert not monitors.open_incidents


@pytest.mark.parametrize("answer", [Fleet.accept, Fleet.dismiss])
def test_a_keys_mute_is_listed_and_undone_after_a_restart(answer):
    keys, rows = stream(3060)
    monitors = fleet()
    monitors.monitor_many(keys[:3030], rows[:3030])
    (opened,) = monitors.open_incidents
    answer(monitors, "b", opened.id)
    monitors = state.from_bytes(state.to_bytes(monitors))
    assert [(mute.id, mute.key, mute.name) for mute in monitors.mutes] == [
        (opened.id, "b", "north")
    ]
    with pytest.raises(ValueError, match=opened.id):
        monitors.undo("a", opened.id)
    monitors.undo("b", opened.id)
    (again,) = monitors.monitor_many(keys[3030:], rows[3030:]).events
    assert (again.event, again.key, monitors.mutes) == ("opened", "b", [])


def test_a_bad_row_of_a_new_key_drops_no_other():
    monitors = fleet(max_keys=1, drop_idle=True)
    monitors.watch_one("a", {"flow": 1.0})
    with pytest.raises(TypeError, match="flow"):
        monitors.watch_one("b", {"flow": "high"})
    assert list(monitors) == list(monitors.tracker) == ["a"]


def test_keys_that_come_only_while_frozen_take_bounded_room():
    monitors = Fleet(Monitor(), max_keys=5)
    for start in range(0, 100, 4):
        monitors.monitor_many(range(start, start + 4), np.zeros((4, 1)), learn=False)
        assert not len(monitors) and len(monitors.tracker) <= 5


def test_a_fleet_of_filters_says_what_it_lacks():
    with pytest.raises(TypeError, match=r"no watch_one. Use Fleet\(Monitor\(\)\)$"):
        Fleet(FalseAlarmFilter(SONAR())).watch_one("a", {})
