"""A `Monitor` is a River estimator, with one result however it is run or stored."""

import copy
import datetime as dt
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from river import checks

from river_sonar import SONARC, FalseAlarmFilter, Monitor, load, save
from river_sonar.records import StateError
from river_sonar.state.codec import encode

from .strategies import Plant
from .streams import faulty, pages


def untidy():
    rng = np.random.default_rng(1)
    frame = faulty(rng, 4000, (2000, 900, 0, 15), (2200, 50, 1, 40), (3500, 5, 2, 30))
    frame["x2"] += 10 * np.sin(np.arange(4000) * np.pi / 50)
    frame.loc[rng.random(4000) < 0.1, "x1"] = np.nan
    frame.loc[:700, "x2"] = np.nan
    return frame.assign(kind=np.where(np.arange(4000) == 3200, "new", "old"))


def make():
    return Monitor(time="time", categories=["kind"], least_change={"x0": 0.1}, seed=1)


def test_rivers_own_checks_pass():
    checks.check_estimator(Monitor(seed=1))


def test_rows_and_batches_agree_and_scoring_changes_nothing():
    frame, monitor, scores, alarms, events = untidy(), make(), [], [], []
    for x in frame.to_dict("records"):
        monitor.explain_one(x | {"x0": 1e9, "other": 1.0, "kind": "odd"})
        scores.append(monitor.score_one(x))
        alarms.append(monitor.classify(scores[-1]))
        events += monitor.watch_one(x)
    for batch in frame, frame.to_dict("records"), frame.set_index("time"):
        result = make().monitor_many(batch)
        assert result.scores == pytest.approx(scores, abs=1e-9)
        assert (result.alarms.tolist(), result.events) == (alarms, events)
    assert len(pages(events)) >= 4


@pytest.mark.parametrize("cut", [0, 5, 40, 710, 2220, 2700, 3201])
def test_a_stored_monitor_continues_bit_for_bit(tmp_path, cut):
    frame, monitor = untidy(), make()
    monitor.monitor_many(frame[:cut])
    for event in monitor.open_incidents[:1]:
        monitor.dismiss(event.id)
    save(monitor, tmp_path / "state")
    twins = load(tmp_path / "state"), pickle.loads(pickle.dumps(monitor)), copy.deepcopy(monitor)
    expected = monitor.monitor_many(frame[cut:])
    for twin in twins:
        result = twin.monitor_many(frame[cut:])
        assert np.array_equal(result.scores, expected.scores)
        assert (result.events, repr(twin.mutes)) == (expected.events, repr(monitor.mutes))


def test_a_record_that_lacks_any_field_is_refused():
    monitor = make()
    monitor.monitor_many(untidy()[:2300])
    state, n_tried = monitor.__getstate__(), 0

    def records(node):
        if type(node) is dict:
            yield node
            node = [
                part
                for name, part in node.items()
                if name not in ("counts", "arguments", "surprises")
            ]
        for part in node if type(node) is list else ():
            yield from records(part)

    for record in list(records(state["_record"])):
        for name in [name for name in record if name != "final"]:  # which SONARC may not have
            value = record.pop(name)
            with pytest.raises(StateError):
                object.__new__(Monitor).__setstate__(state)
            record[name], n_tried = value, n_tried + 1
    assert n_tried > 150


def mature_size(width):
    plant, monitor = Plant(width=width, period=288), Monitor(time="time", seed=1)
    monitor.monitor_many(plant.frame(plant.calm(25_000)))
    return len(encode(monitor))


def test_a_mature_monitor_saves_in_under_200_kb():
    assert mature_size(8) < 200_000


def test_the_saved_size_grows_linearly_with_the_width():
    narrow, middle, wide = map(mature_size, (2, 8, 32))
    assert (wide - middle) / 24 == pytest.approx((middle - narrow) / 6, rel=0.15)


def test_options_change_with_nothing_forgotten():
    frame, monitor = faulty(np.random.default_rng(1), 9000, (8000, 50, 0, -15)), make()
    monitor.monitor_many(frame[:4000])
    x = frame.iloc[4000].to_dict()
    before = monitor.score_one(x)
    monitor.mutate({"alpha": 0.05, "budget": "1/day", "patience": None, "name": "pump"})
    assert monitor.score_one(x) == before
    monitor.direction = {"x0": "up"}
    result = monitor.monitor_many(frame[4000:])
    assert 0.04 < result.alarms.mean() < 0.06
    assert not pages(result, 8000, 8100)


@pytest.mark.parametrize(
    "option",
    [
        {"alpha": 0},
        {"budget": -1},
        {"budget": "1/fortnight"},
        {"timezone": "Mars/Olympus"},
        {"least_change": {"a": -1}},
        {"direction": {"a": "left"}},
        {"categories": "service"},
        {"patience": -1},
        {"patience": "soon"},
    ],
    ids=str,
)
def test_a_bad_option_is_named_and_changes_nothing(option):
    ((name, value),), monitor = option.items(), Monitor()
    with pytest.raises(ValueError, match=name):
        setattr(monitor, name, value)
    assert getattr(monitor, name) == getattr(Monitor(), name)


@pytest.mark.parametrize("bad", [{"x0": "high"}, {"time": "noon"}, {"time": 1.7e22}], ids=str)
def test_a_bad_row_is_refused_before_anything_is_learned(bad):
    rows, monitor = untidy()[:500].to_dict("records"), make()
    monitor.learn_many(rows[:400])
    before = pickle.dumps(monitor)
    for call, argument in (
        (monitor.watch_one, rows[400] | bad),
        (monitor.learn_many, [*rows[400:], bad]),
    ):
        with pytest.raises((TypeError, ValueError), match=r"x0|time"):
            call(argument)
    assert pickle.dumps(monitor) == before


def test_every_form_of_time_means_the_same():
    frame = faulty(np.random.default_rng(1), 1500, (1000, 9, 0, 20))
    frame["time"] = pd.date_range("2024-02-27 23:00", periods=1500, freq="15min")
    forms = [
        lambda t: t.to_pydatetime(),
        lambda t: t.isoformat(),
        lambda t: t.to_datetime64(),
        lambda t: t.timestamp(),
        lambda t: t.to_pydatetime().replace(tzinfo=dt.UTC),
    ]
    expected = make().monitor_many(frame).events
    assert expected[0].time == frame.time[expected[0].row].timestamp()
    for form in forms:
        monitor = make()
        rows = [x | {"time": form(x["time"])} for x in frame.to_dict("records")]
        assert [event for x in rows for event in monitor.watch_one(x)] == expected


def test_frozen_rows_page_but_teach_nothing():
    frame, monitor = faulty(np.random.default_rng(1), 5000, (3000, 2000, 0, 15)), make()
    monitor.monitor_many(frame[:2500])
    n_learned = monitor.anomaly_detector.n_learned
    result = monitor.monitor_many(frame[2500:], learn=False)
    assert result.events == pages(result, 3000, 3005) != []
    assert result.alarms[500:].all()
    assert monitor.anomaly_detector.n_learned == n_learned


def test_expected_ranges_hold_most_normal_rows():
    frame = untidy()[:2000]
    low, high = make().monitor_many(frame, expected=True).expected["x0"][500:].T
    assert 0.95 < ((low <= frame.x0[500:]) & (frame.x0[500:] <= high)).mean() < 1


def test_shuffled_rows_are_ranked_as_sonarc_ranks_them():
    X = np.random.default_rng(1).normal(size=(4000, 5))
    ours, theirs = Monitor(seed=1).monitor_many(X), FalseAlarmFilter(SONARC(seed=1)).monitor_many(X)
    assert pd.Series(ours.scores).rank().corr(pd.Series(theirs.scores).rank()) > 0.99


def test_threads_that_score_and_store_disturb_no_learning():
    frame, monitor = untidy(), make()
    rows = frame.to_dict("records")
    with ThreadPoolExecutor(3) as pool:
        scoring = pool.submit(lambda: [monitor.score_one(x) for x in rows * 3])
        storing = pool.submit(lambda: [pickle.loads(pickle.dumps(monitor)) for _ in range(30)])
        events = [event for x in rows for event in monitor.watch_one(x)]
    assert scoring.result()
    assert storing.result()
    assert events == make().monitor_many(frame).events


@pytest.mark.parametrize("seed", range(1, 9))
def test_wild_values_leave_scores_in_range_and_a_model_that_can_be_stored(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(6000, 5)) * [1, 1e-300, 1e300 / 9, 0, 1]
    wild = rng.random(X.shape) < 0.01
    X[wild] = rng.choice([np.nan, np.inf, -1e300, 1e300, 0, 5e-324], wild.sum())
    X[3000:4500, 0] = 1e200
    times = 1.7e9 + 60 * np.arange(6000) + rng.choice([0, 3e7, np.nan], 6000, p=[0.98, 0.01, 0.01])
    monitor = Monitor(log=[4], direction={1: "up"}, least_change={3: 1}, seed=1)
    for start in range(0, 6000, 500):
        rows = slice(start, start + 500)
        scores = monitor.monitor_many(X[rows], times=times[rows]).scores
        assert ((scores >= 0) & (scores < 1)).all()
        monitor = pickle.loads(pickle.dumps(monitor))


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_frames_of_each_library_keep_their_times_and_categories(library):
    module, frame = pytest.importorskip(library), untidy()
    frame["time"] = frame.time.dt.tz_localize("Asia/Tokyo")
    columns = {name: list(column) for name, column in frame.to_dict("list").items()}
    columns["time"] = [moment.to_pydatetime() for moment in columns["time"]]
    batch = module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
    assert make().monitor_many(batch).events == make().monitor_many(frame.to_dict("records")).events
