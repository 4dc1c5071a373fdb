"""Fleets of hosts that report once a minute."""

from dataclasses import replace

import numpy as np

from river_sonar import Fleet, Monitor, state
from river_sonar.inputs import Matrix

START = 1.741e9


class Hosts:
    """From arrays with a column for each host, which has no row where its first reading is NaN."""

    def __init__(self, names=None, **readings):
        first = next(iter(readings.values()))
        self.steps, hosts = np.nonzero(~np.isnan(first))
        names = names or [f"h{host}" for host in range(first.shape[1])]
        self.keys = [names[host] for host in hosts]
        self.names = list(readings)
        self.values = np.column_stack([one[self.steps, hosts] for one in readings.values()])

    def rows(self, start=0, stop=np.inf):
        return slice(*np.searchsorted(self.steps, [start, stop]).tolist())

    def feed(self, fleet, rows=slice(None), timed=True, **more):
        times = START + 60 * self.steps[rows] if timed else None
        X = Matrix(self.names, self.values[rows])
        return fleet.monitor_many(self.keys[rows], X, times=times, **more).events

    def events(self, **options):
        fleet = new_fleet(**options)
        return by_step(self.feed(fleet) + fleet.flush())

    def one_at_a_time(self, fleet, rows=slice(None)):
        events = []
        for key, step, values in zip(
            self.keys[rows], self.steps[rows], self.values[rows].tolist(), strict=True
        ):
            x = dict(zip(self.names, values, strict=True), time=START + 60 * int(step))
            events += fleet.watch_one(key, x)
        return events


def new_fleet(**options):
    """With so small a budget, no page comes by chance."""
    return Fleet(Monitor(time="time", budget=0.01, seed=1), **options)


def reloaded(fleet):
    """As a store does it, with the keys in another order."""
    shared, *records = (
        state.from_bytes(state.to_bytes(record))
        for record in (fleet.shared_record(), *map(fleet.key_record, fleet.stored_keys()))
    )
    return Fleet.from_records(shared, records[::-1])


def by_step(events):
    """With `row` counted in steps of the clock."""
    return [replace(event, row=round((event.time - START) / 60)) for event in events]


def pages(events, start=0, stop=np.inf, kind=None):
    opened = [event for event in events if event.event == "opened" and start <= event.row < stop]
    return [event for event in opened if kind in (None, event.kind)]


def keys_of(event):
    return list(event.keys or [event.key])
