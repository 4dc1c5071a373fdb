import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from river_sonar import SONAR, SONARC
from river_sonar.baselines import SGDOneClassSVM
from tests.detectors.streams import default_monitor, dicts, eventful, noise, score_then_learn, split

SCHEDULES = ["forgetting", "inverse_time", "adagrad"]
SETTINGS = [
    *[(SONARC, {"kernel": "landmarks", "schedule": s}) for s in SCHEDULES[:2]],
    *[
        (SONARC, {"kernel": kernel, "schedule": schedule, "standardize": standardize})
        for kernel in ("rbf", "laplacian", "linear")
        for schedule in SCHEDULES
        for standardize in (True, False)
    ],
    (SONAR, {}),
    (SONARC, {"restart": "cold"}),
    (SONARC, {"threshold": 1.0}),
    (SONARC, {"threshold": 1.0, "restart": "cold", "standardize": False}),
    *[(SGDOneClassSVM, {"schedule": schedule}) for schedule in SCHEDULES],
]


@pytest.mark.parametrize("untidy", [False, True])
@pytest.mark.parametrize("kind, settings", SETTINGS, ids=lambda s: getattr(s, "__name__", str(s)))
def test_batches_equal_rows_however_they_are_split(kind, settings, untidy):
    rows, by_row = eventful(untidy), kind(n_components=32, seed=1, **settings)
    expected = score_then_learn(by_row, dicts(rows))
    assert expected.std() > 0
    for how in "whole", "ragged":
        model = by_row.clone()
        scores = np.concatenate([model.score_learn_many(part) for part in split(rows, how)])
        assert_allclose(scores, expected, atol=1e-4, rtol=0)
        assert model.n_learned == len(rows)
        assert getattr(model, "n_restarts", 0) == getattr(by_row, "n_restarts", 0)


@pytest.mark.parametrize("n_rows, width", [(14_000, 2), (1200, 1), (600, 150)])
def test_long_narrow_and_wide_batches_equal_rows(n_rows, width):
    rows = noise(n_rows, width)
    expected = score_then_learn(SONARC(seed=1), dicts(rows))
    assert_allclose(SONARC(seed=1).score_learn_many(rows), expected, atol=1e-4, rtol=0)


def test_learn_many_then_score_many_equal_rows():
    rows, by_row, by_batch = eventful(untidy=True), SONARC(seed=1), SONARC(seed=1)
    score_then_learn(by_row, dicts(rows))
    by_batch.learn_many(rows)
    expected = [by_row.score_one(x) for x in dicts(rows)]
    assert_allclose(by_batch.score_many(rows), expected, atol=1e-4, rtol=0)
    assert by_batch.n_learned == len(rows)


def test_a_frames_columns_are_matched_by_name():
    frame = pytest.importorskip("pandas").DataFrame(noise(400) * [1, 10, 100], columns=[*"cab"])
    expected = score_then_learn(SONAR(seed=1), frame.to_dict("records"))
    model = SONAR(seed=1)
    scores = [*model.score_learn_many(frame[:200]), *model.score_learn_many(frame[200:][[*"bca"]])]
    assert_allclose(scores, expected, atol=1e-4, rtol=0)


def test_the_callers_array_is_left_alone():
    rows = eventful(untidy=True)
    default_monitor().monitor_many(rows)
    assert np.array_equal(rows, eventful(untidy=True), equal_nan=True)


@pytest.mark.parametrize("kernel", ["auto", "rbf"])
def test_the_number_of_blas_threads_does_not_matter(kernel):
    threadpoolctl = pytest.importorskip("threadpoolctl")
    scores = []
    for n_threads in 1, 2:
        with threadpoolctl.threadpool_limits(n_threads):
            scores.append(SONARC(kernel=kernel, seed=1).score_learn_many(noise(3000, 64)))
    assert_allclose(*scores, atol=1e-4, rtol=0)


def test_a_batchs_working_memory_does_not_grow_with_its_length():
    peaks = []
    for n_rows in 6000, 60_000:
        rows, model = noise(n_rows, 8), default_monitor()
        tracemalloc.start()
        model.learn_many(rows)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_pickled_monitor_stays_under_128_kb():
    monitor, sizes = default_monitor(), []
    for seed in range(20):
        monitor.learn_many(noise(10_007, 8, seed))
        sizes.append(len(pickle.dumps(monitor)))
    assert max(sizes) < 128_000
    assert max(sizes[10:]) < 1.2 * max(sizes[:10])
