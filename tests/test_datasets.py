import numpy as np
import pytest

from river_sonar.datasets import Clusters, DiskShift


def points(stream):
    return np.array([[x["x1"], x["x2"]] for x, _ in stream])


@pytest.mark.parametrize("dataset", [Clusters, DiskShift])
def test_a_seed_fixes_the_rows_and_every_pass_repeats_them(dataset):
    unseeded = dataset(phase_length=50)
    assert list(unseeded) == list(unseeded)
    first, again, other = (list(dataset(phase_length=50, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert len(first) == unseeded.n_samples
    assert "phase_length" in repr(unseeded)


def test_each_phase_has_its_own_centres_and_spread():
    stream = Clusters(centres=[[(0, 1)], [(5, -3)]], std=[0.6, 0.3], phase_length=3000, seed=1)
    phases = np.split(points(stream), stream.changepoints)
    assert np.allclose([phase.mean(axis=0) for phase in phases], [(0, 1), (5, -3)], atol=0.05)
    assert np.allclose([phase.std(axis=0) for phase in phases], [[0.6], [0.3]], atol=0.03)


def test_the_disk_keeps_its_support_while_its_mean_moves():
    before, after = np.split(points(DiskShift(seed=1)), 2)
    assert all(0.99 < np.hypot(*phase.T).max() <= 1 for phase in (before, after))
    assert abs(before[:, 0].mean()) < 0.03 and after[:, 0].mean() > 0.12


def test_anomalies_come_at_their_rate_and_carry_the_label():
    stream = DiskShift(anomaly_rate=0.1, seed=1)
    labels = np.array([y for _, y in stream])
    outside = np.hypot(*points(stream).T) > 1
    assert labels.mean() == pytest.approx(0.1, abs=0.01)
    assert outside[labels].mean() > 0.9 and not outside[~labels].any()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("centres", [(1, 2)]),
        ("centres", 0),
        ("std", [1, 2]),
        ("std", -1),
        ("phase_length", 0),
        ("anomaly_rate", 2),
    ],
)
def test_a_wrong_argument_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        Clusters(**{name: value})
