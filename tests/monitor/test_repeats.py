"""A plain fault that comes and goes is not learned, whatever the normal looks like."""

import numpy as np
import pytest
from scipy.signal import lfilter

from .streams import open_rows, pages, run, table

N_ROWS = 34_000


def spikes(rng, share):
    return (rng.random(N_ROWS) < share) * rng.exponential(10, N_ROWS)


NORMALS = {
    "heavy tails": lambda rng: rng.standard_t(4, N_ROWS),
    "spikes": lambda rng: rng.normal(size=N_ROWS) + spikes(rng, 0.01),
    "bursts": lambda rng: rng.normal(size=N_ROWS) + lfilter([1], [1, -0.8], spikes(rng, 0.004)),
    "smooth": lambda rng: lfilter([1], [1, -1.85, 0.855], rng.normal(size=N_ROWS)),
}


@pytest.mark.parametrize("length", [25, 150])
@pytest.mark.parametrize("normal", NORMALS)
def test_a_fault_that_begins_to_come_back_is_never_learned(rng, normal, length):
    values = NORMALS[normal](rng)
    size = 1.5 * np.ptp(values) if normal == "heavy tails" else 2.5 * np.ptp(values)
    starts = 10_000 + np.cumsum(rng.integers(700, 2800, 8))
    for start in starts:
        values[start : start + length] += size
    is_open = open_rows(run(table(300, load=values)), N_ROWS)
    assert [start for start in starts if not is_open[start + length - 1]] == []


LASTING = {
    "flicker": lambda rng, n: 30.0 * (rng.random(n) < 0.2),
    "noise": lambda rng, n: rng.normal(0, 9, n),
    "swing": lambda rng, n: 14 * np.sin(np.arange(n) / 9),
    "slow noise": lambda rng, n: lfilter([0.7], [1, -1.85, 0.855], rng.normal(size=n)),
}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("fault", LASTING)
def test_a_large_fault_that_keeps_passing_through_the_range_stays_open(fault, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=9000)
    values[5000:8000] += LASTING[fault](rng, 3000)
    result = run(table(300, load=values))
    assert open_rows(result, 9000)[5100:7950].all()
    assert pages(result, 5000)[-1].severity == "critical"
    assert result.events[-1].event == "recovered"


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_sensor_that_flickers_is_counted_by_its_own_values(seed):
    rng = np.random.default_rng(seed)
    slow = np.full(24_000, np.nan)
    slow[::6] = rng.normal(size=4000)
    slow[15_000::6] += LASTING["flicker"](rng, 1500)
    result = run(table(10, fast=rng.normal(size=len(slow)), slow=slow))
    assert open_rows(result, len(slow))[15_500:].all()


def test_episodes_that_led_to_one_lasting_fault_end_with_its_repair(rng):
    values = rng.normal(size=14_000)
    for start in 6000 + np.cumsum(rng.integers(200, 500, 4)):
        values[start : start + 20] += 30
    values[8100:13_000] += 30
    assert not open_rows(run(table(300, load=values)), len(values))[13_100:].any()
