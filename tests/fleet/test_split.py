"""Keys that are judged apart, as on Spark, have the events that they would have together."""

import math

import numpy as np
import pytest

from river_sonar import Fleet, Monitor, state

START, STEP, N_STEPS = 1.7e9, 600, 2000
PAUSING = {"nightly", "serviced", "dead"}
KEYS = ("steady", "nightly", "erratic", "serviced", "dead")


def table(seed):
    """Each row's key, and its time, flow and flag for planned work."""
    rng, steps = np.random.default_rng(seed), np.arange(N_STEPS)
    erratic = np.zeros(N_STEPS, bool)
    for start in rng.integers(200, N_STEPS - 200, 8):
        erratic[start : start + rng.integers(15, 90)] = True
    away = {
        "nightly": (steps % 144 >= 100) | ((steps > 1500) & (steps < 1700)),
        "erratic": erratic,
        "serviced": (steps > 500) & (steps < 700) | (steps > 900) & (steps < 1000),
        "dead": steps > rng.integers(300, 1500),
    }
    rows = [
        (key, (START + STEP * step, rng.normal(), key == "serviced" and step == 500))
        for step in range(N_STEPS)
        for key in KEYS
        if key not in away or not away[key][step]
    ]
    return [key for key, _ in rows], np.array([cells for _, cells in rows])


def events_of(fleet, keys, cells):
    rows = [{"flow": flow, "work": work} for _, flow, work in cells.tolist()]
    return fleet.monitor_many(keys, rows, times=cells[:, 0]).events


def alone(key, cells, model, n_parts):
    fleet, events = Fleet(model), []
    for part in np.array_split(cells, n_parts):
        fleet = state.from_bytes(state.to_bytes(fleet))
        fleet.tracker.roll.led_until = math.inf
        events += events_of(fleet, [key] * len(part), part)
    return events + fleet.tick(START + STEP * (N_STEPS - 1))


@pytest.mark.parametrize(("seed", "min_duration"), [(4, 0), (2, 0), (3, "4h")])
def test_a_key_whose_clock_is_led_has_the_silences_of_its_fleet(seed, min_duration):
    """Here no key stops just as another returns, which only a whole fleet could see."""
    keys, cells = table(seed)
    model = Monitor(time="time", planned="work", min_duration=min_duration, seed=1)
    together = events_of(Fleet(model), keys, cells)
    assert {event.key for event in together if event.kind == "silent"} >= PAUSING
    for key in KEYS:
        own = cells[np.array(keys) == key]
        found, wanted = alone(key, own, model, 1), [one for one in together if one.key == key]
        assert found == alone(key, own, model, 7)
        told = [[(e.id, e.event, e.kind, e.since) for e in events] for events in (found, wanted)]
        assert told[0] == told[1]
        assert [one.time for one in found] == pytest.approx([one.time for one in wanted], abs=STEP)
