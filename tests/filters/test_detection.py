import numpy as np
import pytest
from river import anomaly, datasets, preprocessing

from river_sonar import SONAR, FalseAlarmFilter
from river_sonar.evaluate import progressive_errors
from tests.detectors.streams import (
    alarms_by_row,
    alarms_on,
    clusters,
    default_monitor,
    dicts,
    needs_shuttle,
    noise,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def trained(rows, seed=1):
    monitor = default_monitor(seed)
    monitor.learn_many(rows)
    return monitor


@needs_shuttle
def test_shuttle_roc_auc_is_at_least_098_with_no_labels():
    assert progressive_errors(datasets.Shuttle(), default_monitor()).roc_auc >= 0.98


@pytest.mark.parametrize("seed", range(3))
def test_the_gap_between_two_operating_modes_alarms(seed):
    monitor = trained(clusters(3000, [(-2, 2), (2, -2)], seed), seed)
    assert alarms_on(monitor, {0: 0.0, 1: 0.0})
    assert not alarms_on(monitor, {0: -2.0, 1: 2.0})
    assert not alarms_on(monitor, {0: 2.0, 1: -2.0})


@pytest.mark.parametrize("seed", range(3))
def test_a_push_of_six_standard_deviations_alarms_and_is_named(seed):
    scales = 10.0 ** np.arange(-3, 5)
    monitor = trained(noise(5000, 8, seed) * scales + 7, seed)
    rows, pushed = noise(800, 8, seed=99), np.arange(800) % 8
    rows[np.arange(800), pushed] += np.repeat([6, -6], 400)
    rows = dicts(rows * scales + 7)
    alarmed = [i for i, x in enumerate(rows) if alarms_on(monitor, x)]
    assert len(alarmed) >= 0.8 * len(rows)
    assert np.mean([next(iter(monitor.explain_one(rows[i]))) == pushed[i] for i in alarmed]) >= 0.95


@pytest.mark.parametrize("correlation", [0.95, 0.99])
def test_a_broken_relation_alarms_and_names_both_features(correlation):
    rows = noise(5200, 8)
    rows[:, 5] = correlation * rows[:, 2] + (1 - correlation**2) ** 0.5 * rows[:, 5]
    monitor, broken = trained(rows[:5000]), rows[5000:]
    broken[:, 2], broken[:, 5] = 1.5, -1.5
    assert np.mean([alarms_on(monitor, x) for x in dicts(broken)]) >= 0.95
    assert np.mean([set([*monitor.explain_one(x)][:2]) == {2, 5} for x in dicts(broken)]) >= 0.9


@pytest.mark.parametrize("level", [0.0, 0.1, -5.0, 1e9])
def test_a_constant_stream_is_quiet_until_it_moves(level):
    monitor = default_monitor()
    assert not alarms_by_row(monitor, [{0: level, 1: 3.3}] * 1000).any()
    assert not monitor.monitor_many(np.tile([level, 3.3], (8000, 1))).alarms.any()
    assert alarms_on(monitor, {0: level + 1, 1: 3.3})


@pytest.mark.parametrize("move", [1.0, -0.01])
@pytest.mark.parametrize("width", [2, 8, 30])
def test_a_constant_feature_among_noisy_ones_alarms_when_it_moves(width, move):
    rows = noise(2050, width)
    rows[:, 0] = 5.0
    monitor = trained(rows[:2000])
    assert all(alarms_on(monitor, x | {0: 5 + move}) for x in dicts(rows[2000:]))


@pytest.mark.parametrize("size", [100, -100, 1e300, -1e300])
@pytest.mark.parametrize("width", [1, 8, 64])
def test_a_far_reading_always_alarms_once_the_filter_is_ready(width, size):
    monitor, n_tried = default_monitor(), 0
    for rows in np.split(noise(1500, width), 60):
        monitor.learn_many(rows)
        if monitor.is_ready:
            assert alarms_on(monitor, dicts(rows)[0] | {0: size})
            n_tried += 1
    assert n_tried > 50


@pytest.mark.parametrize("size", [100, 1e300])
@pytest.mark.parametrize("row", [0, 5, 150, 1500])
def test_one_far_reading_does_not_dull_the_detector(row, size):
    rows = noise(2000, 4)
    rows[row, 0] = size
    monitor, probes = trained(rows), noise(500, 4, seed=1)
    assert monitor.monitor_many(probes + [6, 0, 0, 0], learn=False).alarms.mean() > 0.9
    assert monitor.monitor_many(probes, learn=False).alarms.mean() < 0.04
    assert alarms_on(monitor, {0: size, 1: 0, 2: 0, 3: 0})


def test_a_feature_near_1e9_works_as_well_as_one_near_zero():
    rows = noise(3000)
    rows[1000::400, 0] = 7  # well inside the budget of alarms, which they are spent from
    near, far = (alarms_by_row(default_monitor(), dicts(rows + [c, 0, 0])) for c in (0, 1e9))
    assert far[1000::400].all()
    assert np.mean(near != far) < 0.003


@pytest.mark.parametrize(
    "model",
    [
        SONAR(seed=1),
        SONAR(kernel="rbf", seed=1),
        default_monitor(),
        FalseAlarmFilter(preprocessing.StandardScaler() | SONAR(seed=1)),
    ],
    ids=str,
)
def test_explanations_are_shares_of_the_observed_features(model):
    assert sum(model.explain_one({0: 1.0, 1: 2.0}).values()) == pytest.approx(1)
    for x in dicts(noise(800)):
        model.learn_one(x)
    for x in {0: 0.1, 1: 8.0, 2: 0.3}, {0: 0.1, 1: 8.0}, {0: 0.1, 1: 1e30, 2: 0.0}:
        shares = model.explain_one(x)
        assert shares.keys() == x.keys()
        assert sum(shares.values()) == pytest.approx(1) and min(shares.values()) >= 0
        assert max(shares, key=shares.get) == 1


def test_a_detector_with_no_explanations_says_so():
    with pytest.raises(TypeError, match="explain_one"):
        FalseAlarmFilter(anomaly.HalfSpaceTrees()).explain_one({"x": 0.5})
