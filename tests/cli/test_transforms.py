import numpy as np
import pytest

from river_sonar.run.counters import to_rates
from tests.cli.running import save

NO = np.nan


@pytest.mark.parametrize("size", [1, 2, 9])
@pytest.mark.parametrize(
    ("totals", "rates"),
    [
        ([100, 101, 0, 103, 104], [NO, 1, NO, NO, 1]),  # read 0 once
        ([100, 101, 7, 0, 0, 105, 106], [NO, 1, NO, NO, 0, NO, 1]),
        ([8, 10, 0, 1, 2, 900], [NO, 2, NO, 1, 1, 898]),
        ([8, 10, 0, 3, 6, 9, 12, 90], [NO, 2, NO, 3, 3, 3, 3, 78]),  # a real reset, and a surge
    ],
)
def test_a_total_that_dips_makes_no_surge(totals, rates, size):
    column, last = np.array(totals, float)[:, None], {}
    parts = np.split(column, range(size, len(column), size))
    found = []
    for part in parts:
        own, last = to_rates(("kwh",), part, ("kwh",), None, None, last)
        found.append(own)
    np.testing.assert_array_equal(np.concatenate(found)[:, 0], rates)


@pytest.mark.parametrize(("size", "dip"), [(1_500, 1_000), (4_000, 2_345)])
def test_a_total_that_reads_zero_once_pages_nobody(cli, size, dip):
    totals = 40_000 + np.random.default_rng(size).normal(1, 0.1, size).cumsum()
    totals[dip] = 0
    totals[dip + 200 :] += 500
    path = save(["kwh\n", *(f"{total:.4f}\n" for total in totals)])
    events = cli("detect", path, "--counter", "kwh", "--incidents").objects
    opened = [event["row"] for event in events if event["event"] == "opened"]
    assert dip + 200 in opened and not set(opened) & set(range(dip, dip + 5))
