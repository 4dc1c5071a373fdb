"""What a series of like faults is taken for."""

import math

import pytest

from river_sonar.incidents.repeats import Episode, Series


@pytest.mark.parametrize(("lengths", "is_mode"), [((700, 600, 800), True), ((2500, 30, 60), False)])
def test_one_long_fault_does_not_make_brief_ones_a_mode(lengths, is_mode):
    rows = 2000, 6000, 8200
    episodes = [Episode(row, math.nan, row, n) for row, n in zip(rows, lengths, strict=True)]
    assert Series(episodes=episodes).is_mode() == is_mode


@pytest.mark.parametrize(("size", "is_routine"), [(6, True), (40, False)])
def test_a_large_fault_among_frequent_small_ones_is_not_routine(size, is_routine):
    sizes = enumerate([5, 4, 6, 5, 7, 4, 5, size], 1)
    episodes = [Episode(900 * i, math.nan, 900 * i, 20, one) for i, one in sizes]
    assert Series(episodes=episodes).is_routine() == is_routine


@pytest.mark.parametrize(
    ("earlier", "calm", "is_slight", "is_relapse"),
    [
        ((), 2000, False, True),
        ((), 2000, True, False),
        ((), 5000, True, True),
        ((9000,), 2000, False, True),
        ((1000, 2500, 3200), 2000, False, False),
        ((1000, 2500, 3200), 5000, False, True),
    ],
)
def test_episodes_that_may_have_bunched_by_chance_need_a_longer_calm(
    earlier, calm, is_slight, is_relapse
):
    first = max(earlier, default=0) + calm
    rows = [*earlier, *(first + since for since in (0, 300, 1000, 1250, 2000))]
    episodes = [Episode(row, math.nan, row, 5, 10, is_slight) for row in rows]
    assert (Series(episodes=episodes).relapse_gap() is not None) == is_relapse
