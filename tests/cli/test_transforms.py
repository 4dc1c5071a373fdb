import numpy as np
import pytest

from river_sonar.cli.transforms import restore_units, to_rates
from river_sonar.filters.result import Cause, MonitorResult, Page

NO = np.nan


@pytest.mark.parametrize("size", [1, 2, 9])
@pytest.mark.parametrize(
    ("totals", "rates"),
    [
        ([100, 101, 0, 103, 104], [NO, 1, NO, NO, 1]),  # read 0 once
        ([100, 101, 7, 0, 0, 105, 106], [NO, 1, NO, NO, 0, NO, 1]),
        ([8, 10, 0, 3, 6, 9, 12, 90], [NO, 2, NO, 3, 3, 3, 3, 78]),  # a real reset, and a surge
    ],
)
def test_a_total_that_dips_makes_no_surge(totals, rates, size):
    column, last = np.array(totals, float)[:, None], {}
    parts = np.split(column, range(size, len(column), size))
    found = [to_rates(("kwh",), part, ("kwh",), None, None, last) for part in parts]
    np.testing.assert_array_equal(np.concatenate(found)[:, 0], rates)


def test_causes_and_expected_ranges_come_back_from_the_logarithm():
    causes = (Cause("size", *np.log1p([250, 10, 20]).tolist()), Cause("flow", 1.0, 2.0, 3.0))
    result = MonitorResult(
        *np.zeros((6, 1)),
        {},
        {},
        causes={0: causes},
        pages=[Page(0, "opened", 0, causes)],
        expected={"size": np.log1p([[10.0, 20.0]])},
    )
    restore_units(("size", "flow"), result, ("size",))
    assert result.causes[0] == result.pages[0].causes == (Cause("size", 250, 10, 20), causes[1])
    np.testing.assert_allclose(result.expected["size"], [[10, 20]])
