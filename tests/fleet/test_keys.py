import gc
import math
import tracemalloc

import numpy as np
import pytest
from river import anomaly, compose

from river_sonar import SONAR, SONARC, FalseAlarmFilter, Fleet, Monitor, state
from river_sonar.context import Context

X = {"a": 1.0, "b": 2.0}


def monitor(**options):
    return FalseAlarmFilter(SONARC(seed=1), alpha=0.05, patience=40, **options)


def stream(shares, n_rows=1500):
    rng = np.random.default_rng(0)
    keys = rng.choice(len(shares), n_rows, p=shares)
    values = rng.normal(size=(n_rows, 2)) + 10 * keys[:, None]
    values[1000:, 0] += 30 * (keys[1000:] == 0)
    return keys.tolist(), values


def dicts(values):
    return [dict(enumerate(row)) for row in values.tolist()]


@pytest.mark.parametrize("context", [None, Context()])
@pytest.mark.parametrize("form", [np.asarray, dicts])
def test_each_key_has_the_result_of_its_rows_alone(context, form):
    keys, values = stream([0.6, 0.3, 0.1])
    together = Fleet(monitor(context=context)).monitor_many(keys, form(values))
    assert together.restarts.any()
    assert list(together.explanations) == np.flatnonzero(together.alarms).tolist()
    for key in range(3):
        own = np.flatnonzero(np.array(keys) == key)
        alone = monitor(context=context and Context()).monitor_many(values[own])
        for name, expected in vars(alone).items():
            found = getattr(together, name)
            if isinstance(expected, dict):
                assert all(found[own[i]] == value for i, value in expected.items())
            elif isinstance(expected, np.ndarray):
                np.testing.assert_array_equal(found[own], expected)


@pytest.mark.parametrize("size", [1, 7, 1500])
@pytest.mark.parametrize("max_keys", [1, 4, 6])
def test_batches_match_single_rows_through_drops_and_saves(size, max_keys):
    keys, values = stream([0.6, 0.2, 0.1, 0.05, 0.03, 0.02])
    by_row, by_batch = (Fleet(monitor(), max_keys=max_keys, drop_idle=True) for _ in range(2))
    scores, alarms, dropped = [], [], {}
    for row, (key, x) in enumerate(zip(keys, dicts(values), strict=True)):
        scores.append(by_row.score_one(key, x))
        alarms.append(by_row.classify(key, scores[-1]))
        by_row.learn_one(key, x)
        dropped |= {row + at: gone for at, gone in by_row.dropped.items()}
    assert bool(dropped) == (max_keys < 6)
    for start in range(0, len(keys), size):
        part = slice(start, start + size)
        result = by_batch.monitor_many(keys[part], values[part])
        np.testing.assert_allclose(result.scores, scores[part], atol=1e-4)
        assert result.alarms.tolist() == alarms[part]
        for row, key in by_batch.dropped.items():
            assert dropped.pop(start + row) == key
        if start % 100 == 0:
            by_batch = state.from_bytes(state.to_bytes(by_batch))
    assert not dropped
    assert list(by_batch) == list(by_row)


def test_the_longest_idle_key_is_dropped_and_comes_back_new():
    fleet = Fleet(SONAR(), max_keys=2, drop_idle=True)
    for key in "abac":
        fleet.learn_one(key, X)
    assert fleet.dropped == {0: "b"} and "b" not in fleet
    fleet.learn_one("b", X)
    assert {key: fleet[key].n_learned for key in fleet} == {"c": 1, "b": 1}


def test_scoring_an_unknown_key_creates_nothing():
    fleet = Fleet(monitor(), max_keys=1)
    fleet.learn_one("known", X)
    before = state.to_bytes(fleet)
    assert not fleet.classify("new", fleet.score_one("new", X))
    assert set(fleet.explain_one("new", X)) == set(X)
    assert not fleet.monitor_many(["new", "known"], [X, X], learn=False).alarms.any()
    assert state.to_bytes(fleet) == before


@pytest.mark.parametrize(
    ("drop_idle", "call", "message"),
    [
        (False, lambda f: f.learn_one("c", X), "max_keys=2"),
        (False, lambda f: f.monitor_many(["a", "c"], [X, X]), "max_keys=2"),
        (True, lambda f: f.learn_one("c", {"a": "text"}), "not a number"),
        (True, lambda f: f.learn_one("a", {"a": "text"}), "not a number"),
        (True, lambda f: f.monitor_many(["a", "c"], [X, {"a": "text"}]), "not a number"),
        (True, lambda f: f.monitor_many(["a", ("c", math.nan)], [X, X]), "Use None"),
        (True, lambda f: f.monitor_many(["a"], [X, X]), "1 keys for 2 rows"),
        (True, lambda f: f.monitor_many("ab", [X, X]), "each row's key"),
        (True, lambda f: f.learn_one(["c"], X), "unhashable"),
    ],
)
@pytest.mark.parametrize("context", [None, Context()])
def test_a_bad_row_or_a_refused_key_changes_nothing(context, drop_idle, call, message):
    fleet = Fleet(monitor(context=context), max_keys=2, drop_idle=drop_idle)
    fleet.monitor_many(["a", "b"], [X, X])
    before = state.to_bytes(fleet)
    with pytest.raises((TypeError, ValueError), match=message):
        call(fleet)
    assert state.to_bytes(fleet) == before


def test_accepting_ends_one_keys_alarms():
    fleet = Fleet(FalseAlarmFilter(SONARC(seed=1), patience=None))
    values = np.random.default_rng(0).normal(size=(2400, 2))
    values[2000:] += 30
    fleet.monitor_many(["a", "b"] * 1200, values)
    fleet.accept("a")
    x = {0: 30.0, 1: 30.0}
    assert [fleet.classify(key, fleet.score_one(key, x)) for key in "ab"] == [False, True]


def test_any_river_model_works_even_one_that_cannot_be_pickled():
    fleet = Fleet(compose.FuncTransformer(lambda x: x) | anomaly.HalfSpaceTrees(height=2))
    fleet.learn_one("a", X)
    fleet.learn_one("b", X)
    assert [fleet[key]["HalfSpaceTrees"].counter for key in fleet] == [1, 1]
    with pytest.raises(TypeError, match="FalseAlarmFilter"):
        fleet.classify("a", 0.5)


def test_ten_thousand_mature_keys_fit_in_a_gigabyte():
    rng = np.random.default_rng(0)
    first = FalseAlarmFilter(SONARC(seed=1))
    first.learn_many(rng.normal(size=(12_000, 8)))
    stored, rows = state.to_bytes(first), dicts(rng.normal(size=(2048, 8)))
    peak = 0
    gc.collect()
    tracemalloc.start()
    try:
        monitors = [state.from_bytes(stored) for _ in range(4)]
        gc.collect()  # what the interpreter keeps of the loading, for reuse, is no part of a key
        for x in rows:
            for each in monitors:
                each.learn_one(x)
            peak = max(peak, tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert 10_000 * peak / len(monitors) < 1e9


def test_a_fleet_lists_each_keys_mutes_and_takes_one_back():
    fleet, rng = Fleet(Monitor(seed=1), max_keys=2), np.random.default_rng(0)

    def watch(n_rows, level):
        X = rng.normal(level, size=(2 * n_rows, 1))
        return fleet.monitor_many(["a", "b"] * n_rows, X).events

    watch(1_000, 0)
    watch(20, 50)
    ids = {event.key: event.id for event in fleet.open_incidents}
    fleet.dismiss("a", ids["a"])
    fleet.accept("b", ids["b"])
    fleet = state.from_bytes(state.to_bytes(fleet))
    mutes = [(mute.key, mute.id, mute.reason) for mute in fleet.mutes]
    assert mutes == [("a", ids["a"], "dismissed"), ("b", ids["b"], "accepted")]
    assert not watch(10, 50)

    with pytest.raises(ValueError, match="No mute"):
        fleet.undo("a", ids["b"])
    fleet.undo("a", ids["a"])
    assert [(event.key, event.event) for event in watch(10, 50)] == [("a", "opened")]
    fleet.tracker.undo(ids["b"])
    assert [(event.key, event.event) for event in watch(10, 50)] == [("b", "opened")]
    assert fleet.mutes == []


def test_a_fleet_of_filters_has_no_mutes():
    fleet = Fleet(monitor())
    assert fleet.mutes == []
    with pytest.raises(TypeError, match="Monitor"):
        fleet.undo("a", "abc")
