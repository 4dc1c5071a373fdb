import pickle
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from time import sleep

import numpy as np
import pytest

from river_sonar import SONAR, FalseAlarmFilter, Fleet, Monitor, state
from river_sonar.fleet import TooManyKeys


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


def test_rows_beyond_the_key_limit_are_refused_or_skipped_and_counted():
    keys, rows = stream()
    first = keys.index("d")
    with pytest.raises(TooManyKeys) as refusal:
        fleet(max_keys=3).monitor_many(keys, rows)
    assert (refusal.value.key, refusal.value.position) == ("d", first)

    full = fleet(max_keys=3)
    result = full.monitor_many(keys, rows, skip_excess=True)
    assert full.skipped == [i for i, key in enumerate(keys) if key == "d"]
    assert full.n_skipped == keys.count("d") and list(full) == list(full.tracker) == list("abc")
    kept = [i for i, key in enumerate(keys) if key != "d"]
    alone = fleet().monitor_many([keys[i] for i in kept], [rows[i] for i in kept])
    assert result.events == alone.events
    np.testing.assert_array_equal(result.scores[kept], alone.scores)


def test_a_lowered_limit_drops_the_idlest_keys_and_ends_their_incidents():
    keys, rows = stream(5000)
    monitors = fleet(drop_idle=True)
    monitors.monitor_many(keys, rows)
    monitors.mutate({"max_keys": 1})
    (ended,) = monitors.monitor_many(keys[-1:], rows[-1:]).events
    assert (ended.event, ended.key, monitors.removed) == ("accepted", "c", ["c", "a"])


def test_an_answer_needs_only_the_id():
    keys, rows = stream(3030)
    monitors = fleet()
    monitors.monitor_many(keys, rows)
    monitors = state.from_bytes(state.to_bytes(monitors))
    (opened,) = monitors.open_incidents
    assert [event.key for event in monitors.dismiss(id=opened.id)] == ["b"]
    monitors.undo(id=opened.id)
    (again,) = monitors.watch_one("b", rows[3028] | {"time": rows[-1]["time"] + 60})
    assert [event.by for event in monitors.abandon([again.id])] == ["time"]
    assert monitors.mutes == monitors.open_incidents == []
    with pytest.raises(ValueError, match="nonsense"):
        monitors.accept(id="nonsense")


@pytest.mark.parametrize("options", [{}, {"max_keys": 3, "drop_idle": True}])
def test_a_store_that_writes_only_changed_keys_loses_nothing(options):
    keys, rows = stream()
    whole, stored, records, n_written = fleet(**options), fleet(**options), {}, []
    for start in range(0, len(rows), 200):
        batch = keys[start : start + 200], rows[start : start + 200]
        expected, found = whole.monitor_many(*batch), stored.monitor_many(*batch)
        assert found.events == expected.events
        np.testing.assert_array_equal(found.scores, expected.scores)
        changed = stored.take_changed()
        records |= {key: state.to_bytes(stored.key_record(key)) for key in changed}
        n_written.append(len(changed))
        shared = state.from_bytes(state.to_bytes(stored.shared_record()))
        present = sorted(stored.stored_keys(), reverse=True)
        stored = Fleet.from_records(shared, (state.from_bytes(records[key]) for key in present))
        assert list(stored) == list(whole)
    assert min(n_written) == 2  # not the key that is silent


@pytest.mark.parametrize("is_fleet", [True, False])
def test_a_sources_outage_is_no_silence_and_hides_no_later_one(is_fleet):
    model, rng, events = fleet() if is_fleet else Monitor(time="time"), np.random.default_rng(0), []

    def run(start, stop):
        for time in range(start, stop, 10):
            for key in [("a",), ("b",)] if is_fleet else [()]:
                events.extend(model.watch_one(*key, {"time": time, "flow": rng.normal()}))

    for start in range(0, 50_000, 10_000):
        run(start, start + 1000)
        for now in range(start + 1100, start + 10_001, 100):
            model.excuse(start + 1000, now)
            events += model.tick(now)
        model = state.from_bytes(state.to_bytes(model))
    run(50_000, 51_000)
    assert events == model.mutes == []
    # It dies just before a further outage, and is missed 20 gaps of the source's uptime later.
    model.excuse(51_100, 60_000)
    assert model.tick(60_050) == []
    assert {event.kind for event in model.tick(60_150)} == {"silent"}


def test_a_reading_that_is_absent_during_an_outage_is_not_missing():
    monitors, rng = fleet(), np.random.default_rng(0)
    rows = [{"time": time, "up": rng.normal(), "rate": rng.normal()} for time in range(200)]
    monitors.monitor_many(["a"] * 100, rows[:100])
    monitors.excuse(100, 150)
    events = monitors.monitor_many(["a"] * 100, [x | {"rate": None} for x in rows[100:]]).events
    assert [(event.kind, event.time) for event in events] == [("missing", 169)]


def test_only_a_field_that_no_key_has_draws_a_warning():
    def run(name):
        rows = [{key: float(row % 7)} for row in range(150) for key in "ab"]
        Fleet(Monitor(direction={name: "up"})).monitor_many(list("ab") * 150, rows)

    with pytest.warns(UserWarning, match="'c', which no row has had"):
        run("c")
    with warnings.catch_warnings(action="error"):
        run("a")


def test_a_batch_with_many_rows_of_each_key_gives_what_short_ones_do():
    rng = np.random.default_rng(0)
    keys, values = rng.integers(3, size=12_000).tolist(), rng.normal(size=(12_000, 2))
    values[6000:6090, 1] += 50
    found, parts = Fleet(Monitor(seed=1)).monitor_many(keys, values), Fleet(Monitor(seed=1))
    starts = range(0, len(values), 100)  # too short to give up the GIL for
    wanted = [parts.monitor_many(keys[at : at + 100], values[at : at + 100]) for at in starts]
    for name in ("scores", "p_values"):
        columns = [getattr(part, name) for part in wanted]
        assert np.array_equal(getattr(found, name), np.concatenate(columns))
    assert found.events and found.events == [event for part in wanted for event in part.events]
    pieces = zip(starts, (part.explanations for part in wanted), strict=True)
    assert found.explanations == {at + row: why for at, one in pieces for row, why in one.items()}


def test_a_batch_goes_on_while_another_thread_has_the_gil():
    fleet, rows = Fleet(Monitor(seed=1)), np.random.default_rng(0).normal(size=(20_000, 2))
    fleet.monitor_many(["a"] * len(rows), rows)
    detector, usual, is_seen = fleet["a"]._detector, sys.getswitchinterval(), False
    sys.setswitchinterval(1000)  # so this thread has the GIL until it sleeps or waits
    try:
        with ThreadPoolExecutor(1) as pool:
            for _ in range(100):
                batch = pool.submit(fleet.monitor_many, ["a"] * len(rows), rows)
                while not (is_seen or batch.done()):
                    first = detector.n_learned
                    is_seen = any(detector.n_learned != first for _ in range(200_000))
                    sleep(1e-5)
                batch.result()
                if is_seen:
                    break
    finally:
        sys.setswitchinterval(usual)
    assert is_seen
