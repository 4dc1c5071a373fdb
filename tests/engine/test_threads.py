import pickle
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from river import preprocessing

from river_sonar import SONAR, SONARC, FalseAlarmFilter, Fleet, Monitor, load, save
from river_sonar.context import Context
from tests.detectors.streams import dicts, noise

ROWS = dicts(noise(2000))
MODELS = [
    lambda: SONAR(seed=1),
    lambda: SONAR(kernel="rbf", n_components=32, seed=1),
    lambda: FalseAlarmFilter(SONARC(seed=1), patience=0),
    lambda: FalseAlarmFilter(SONARC(seed=1), patience=0, context=Context()),
    lambda: FalseAlarmFilter(preprocessing.StandardScaler() | SONAR(seed=1), patience=0),
]


@pytest.fixture(autouse=True)
def threads_switch_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def at_once(*jobs):
    with ThreadPoolExecutor(len(jobs)) as pool:
        return [future.result() for future in [pool.submit(job) for job in jobs]]


def n_learned(model):
    model = getattr(model, "anomaly_detector", model)
    return getattr(model, "_last_step", model).n_learned


@pytest.mark.parametrize("make", MODELS)
def test_threads_that_score_get_the_right_scores(make):
    model = make()
    model.learn_many(ROWS)

    def score():
        return [(model.score_one(x), model.explain_one(x)) for x in ROWS[:400]]

    assert at_once(*[score] * 4) == [score()] * 4


@pytest.mark.parametrize("make", MODELS)
def test_no_row_is_lost_and_every_save_loads_while_threads_learn(make, tmp_path):
    model = make()

    def by_row():
        for x in ROWS:
            model.learn_one(x)

    def by_batch():
        for start in range(0, len(ROWS), 100):
            model.learn_many(ROWS[start : start + 100])

    def store():
        for _ in range(10):
            save(model, tmp_path / "model")
            load(tmp_path / "model").learn_many(ROWS[:50])
            if not hasattr(getattr(model, "anomaly_detector", None), "steps"):
                pickle.loads(pickle.dumps(model))

    at_once(by_row, by_row, by_batch, store)
    assert n_learned(model) == 3 * len(ROWS)


def test_each_key_of_a_fleet_has_its_own_result_whichever_thread_feeds_it(tmp_path):
    fleet = Fleet(FalseAlarmFilter(SONARC(seed=1)))

    def feed(key):
        parts = np.split(noise(1000, seed=key), 50)
        return np.concatenate([fleet.monitor_many([key] * 20, part).scores for part in parts])

    def store():
        for _ in range(10):
            save(fleet, tmp_path / "fleet")
            load(tmp_path / "fleet")

    *found, _ = at_once(*[lambda key=key: feed(key) for key in range(3)], store)
    for key, scores in enumerate(found):
        assert np.array_equal(
            scores, fleet.model.clone().monitor_many(noise(1000, seed=key)).scores
        )


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda: SONAR(seed=1), "learn_many"),
        (lambda: SONARC(seed=1), "score_learn_many"),
        (lambda: FalseAlarmFilter(SONARC(seed=1)), "monitor_many"),
        (lambda: FalseAlarmFilter(SONAR(kernel="rbf", n_components=32, seed=1)), "learn_many"),
        (lambda: Monitor(seed=1), "monitor_many"),
    ],
)
def test_a_batch_goes_on_while_another_thread_has_the_gil_and_keeps_that_one_out(make, method):
    model, rows, is_seen = make(), noise(20_000), False
    sys.setswitchinterval(1000)  # so this thread has the GIL until it sleeps or waits
    with ThreadPoolExecutor(1) as pool:
        for _ in range(100):
            batch = pool.submit(getattr(model, method), rows)
            while not (is_seen or batch.done()):
                first = n_learned(model)  # and look for long enough, should both share a core
                is_seen = any(n_learned(model) != first for _ in range(200_000))
                time.sleep(1e-5)
            with model.locked():
                n_when_let_in = n_learned(model)
            batch.result()
            if is_seen:
                break
    assert is_seen and n_when_let_in == n_learned(model)


@pytest.mark.parametrize("kernel", ["landmarks", "rbf"])
def test_long_batches_give_what_single_rows_do(kernel):
    values = noise(16_000)
    values[3000:3040, 1] += 50
    values[7000:] += 20
    values[10_000::701], values[:12_345, 0] = np.nan, np.nan
    learn = np.arange(len(values)) % 4999 > 0
    whole, parts = (FalseAlarmFilter(SONARC(kernel=kernel, n_components=32, seed=1)) for _ in "ab")
    found = whole.monitor_many(values, learn=learn)
    starts = range(0, len(values), 100)  # too short to give up the GIL for
    wanted = [
        parts.monitor_many(values[at : at + 100], learn=learn[at : at + 100]) for at in starts
    ]
    for name in ("scores", "p_values", "thresholds", "restarts"):
        columns = [getattr(part, name) for part in wanted]
        assert np.array_equal(getattr(found, name), np.concatenate(columns))
    assert found.restarts.any() and found.explanations == {
        at + row: shares
        for at, part in zip(starts, wanted, strict=True)
        for row, shares in part.explanations.items()
    }
    detector, twin = (SONARC(kernel=kernel, n_components=32, seed=1) for _ in "ab")
    scores = [twin.score_learn_many(values[at : at + 100]) for at in starts]
    assert np.array_equal(detector.score_learn_many(values), np.concatenate(scores))
    assert detector.n_restarts == twin.n_restarts > 0


def test_a_monitors_long_batch_gives_the_reasons_that_short_ones_do():
    values = noise(9000)
    values[3000:3040, 1] += 50
    values[5000::701], values[:6345, 0] = np.nan, np.nan
    times = 1.7e9 + 300 * np.arange(len(values))
    found, parts = Monitor(seed=1).monitor_many(values, times=times, expected=True), Monitor(seed=1)
    starts = range(0, len(values), 100)  # too short to give up the GIL for
    wanted = [
        parts.monitor_many(values[at : at + 100], times=times[at : at + 100]) for at in starts
    ]
    assert np.array_equal(found.scores, np.concatenate([part.scores for part in wanted]))
    assert found.events and found.events == [event for part in wanted for event in part.events]
    for name in ("explanations", "usual_ranges", "causes"):
        pieces = zip(starts, (getattr(part, name) for part in wanted), strict=True)
        joined = {at + row: reason for at, piece in pieces for row, reason in piece.items()}
        assert repr(getattr(found, name)) == repr(joined)
