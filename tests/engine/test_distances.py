"""The compiled feature map beside a slow, obvious version that is made from its record."""

import numpy as np
import pytest

from river_sonar import SONAR


def obvious_score(record, row):
    width, seen = len(row), ~np.isnan(row)
    scale, landmarks = (
        {name: np.frombuffer(data) for name, data in record["map"][part].items() if name != "draws"}
        for part in ("scale", "landmarks")
    )
    landmarks["rows"] = landmarks["rows"].reshape(-1, width)
    landmarks["scatter"] = landmarks["scatter"].reshape(width, -1)

    def z_scores(x):
        return 4 * np.arcsinh((x - scale["mean"]) / (4 * scale["deviation"]))

    scatter = np.zeros((width, width))
    for start in range(0, width, 64):
        group = slice(start, min(start + 64, width))
        scatter[group, group] = landmarks["scatter"][group, : group.stop - start]
    scatter /= np.sqrt(np.outer(landmarks["scatter_counts"], landmarks["scatter_counts"]))
    roughness = np.minimum((scale["step"] / scale["deviation"]) ** 2 / 2, 1)
    ridge = 0.02 + width / scale["count"] + 10 / (1 + scale["count"] * roughness**0.7)
    covariance = 0.98 * width * scatter / scatter.trace() + np.diag(ridge)
    covariance *= 0.06 * width + 0.5 * scatter.trace()

    offsets = (z_scores(row) - z_scores(landmarks["rows"]))[:, seen]
    squares = np.vecdot(offsets @ np.linalg.inv(covariance[seen][:, seen]), offsets)
    kernel = (1 + squares) ** -8.0
    norm = np.linalg.norm(kernel)
    z = (norm / 63**0.5) ** (1 / 8) * np.append(kernel / norm / 2, 0.75**0.5)
    w = np.frombuffer(record["boundary"]["vector"])
    centre = 0.17 * np.log1p(np.sum(z_scores(row)[seen] ** 2) / width)
    return np.tanh((centre - np.log(w @ z / np.linalg.norm(w))) / 3)


@pytest.mark.parametrize("width", [3, 8, 11, 70])
@pytest.mark.parametrize("share_missing", [0, 0.2, 0.7])
def test_a_row_is_measured_over_the_readings_that_it_has(width, share_missing):
    rng = np.random.default_rng(width)
    rows = rng.normal(size=(1100, width)) @ rng.normal(size=(width, width)) + 50
    detector = SONAR(seed=1)
    detector.learn_many(rows[:1000])
    probes = rows[1000:] + rng.normal(size=(100, width))
    probes[:, 1:][rng.random((100, width - 1)) < share_missing] = np.nan
    record = detector.__getstate__()["_record"]
    expected = [obvious_score(record, row) for row in probes[:, record["features"]]]
    np.testing.assert_allclose(detector.score_many(probes), expected, atol=1e-9)


@pytest.mark.parametrize("unit", [1e-280, 1e-160, 1e100, 1e290])
def test_scores_do_not_depend_on_the_unit_of_the_readings(unit):
    rows = np.random.default_rng(0).normal(50, 1, size=(1500, 3))
    rows[1400, 1] += 20
    expected = SONAR(seed=1).score_learn_many(rows)
    np.testing.assert_allclose(SONAR(seed=1).score_learn_many(rows * unit), expected, atol=1e-6)
    assert expected.argmax() == 1400


@pytest.mark.parametrize(
    "arrange",
    [np.asfortranarray, lambda X: X.astype(">f8"), lambda X: X[::-1].copy()[::-1], np.float32],
)
def test_an_array_is_read_whatever_its_layout(arrange):
    rows = np.random.default_rng(0).integers(0, 1000, size=(30_000, 3)).astype(float)
    expected = SONAR(seed=1).score_learn_many(rows)
    assert np.array_equal(SONAR(seed=1).score_learn_many(arrange(rows)), expected)
