"""A fleet with peers and limits, which is stored while much is going on in it."""

import numpy as np

from tests.fleet.hosts import START, Hosts, new_fleet

N_BEFORE, REPAIRED, N_STEPS = 700, 740, 860


def hosts():
    """Three hosts slow down together, h3 leaves its peers, h4 is too hot, and h5 is worked on."""
    rng, step = np.random.default_rng(0), np.arange(N_STEPS)
    load = 50 + 20 * np.sin(step / 41) + 10 * np.sin(step / 17)
    cpu = rng.normal(load[:, None], 0.5, (N_STEPS, 6))
    latency, temp = rng.normal(100, 4, cpu.shape), rng.normal(60, 0.5, cpu.shape)
    latency[680:REPAIRED, :3] += 200
    cpu[620:REPAIRED, 3] += 8
    temp[:, 4] += np.where((step >= 690) & (step < REPAIRED), 31, 29) - 0.8 * (temp[:, 4] - 60)
    latency[690:REPAIRED, 5] = 0
    return Hosts(cpu=cpu, latency=latency, temp=temp)


def trained():
    fleet, rows = new_fleet(group=True, peers=True), hosts()
    fleet.mutate({"model": {"limits": {"temp": (None, 90)}, "min_duration": 2}})
    work = fleet.mute(START + 60 * 690, START + 60 * REPAIRED, keys=["h5"])
    rows.feed(fleet, rows.rows(0, N_BEFORE))
    return {"fleet": fleet, "open": [one.id for one in fleet.open_incidents], "work": work}
