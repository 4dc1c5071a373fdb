"""What a series of like faults is taken for."""

import math

import pytest

from river_sonar.incidents.repeats import Episode, Series


@pytest.mark.parametrize(("lengths", "is_mode"), [((700, 600, 800), True), ((2500, 30, 60), False)])
def test_one_long_fault_does_not_make_brief_ones_a_mode(lengths, is_mode):
    rows = 2000, 6000, 8200
    episodes = [Episode(row, math.nan, row, n) for row, n in zip(rows, lengths, strict=True)]
    assert Series(episodes=episodes).is_mode() == is_mode
