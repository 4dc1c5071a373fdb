import numpy as np
import pytest

from river_sonar.cli.transforms import to_rates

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
    found = [to_rates(("kwh",), part, ("kwh",), None, None, last) for part in parts]
    np.testing.assert_array_equal(np.concatenate(found)[:, 0], rates)
