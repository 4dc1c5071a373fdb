"""Latencies and counts, whose range is wide beside their level and may reach down to 0."""

import numpy as np
import pytest

from .streams import course, open_rows, pages, run, steps, table

START, END = 9000, 11_500


def latency(rng):
    return rng.lognormal(np.log(100), 0.5, END + 1000)


def anomalies(result):
    return [event for event in result.events if event.kind == "anomaly"]


@pytest.mark.parametrize("times", [0, 0.1])
def test_a_fall_to_next_to_nothing_pages_and_waits_for_its_repair(rng, times):
    values = latency(rng) * steps((1, START), (times, END - START), (1, 1000))
    events = anomalies(run(table(latency=values)))
    assert open_rows(events, len(values))[START + 30 : END].all()
    assert course(events, END, "latency")[0] == "recovered"


def test_time_does_not_accept_many_times_the_level(rng):
    values = latency(rng)
    values[START:END] += values[:START].max() - 100
    assert open_rows(run(table(latency=values)), len(values))[START + 30 : END].all()


def test_a_small_count_that_slows_to_a_trickle_pages(rng):
    orders = rng.poisson(steps((1.5, START), (0.15, 300)))
    assert [page.severity for page in pages(run(table(orders=orders)), START)][-1:] == ["critical"]
