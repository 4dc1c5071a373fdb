"""Limits, `min_duration`, planned work and holidays, for each key and across restarts."""

import numpy as np
import pytest

from river_sonar import Fleet, Monitor, state
from tests.fleet.hosts import START, Hosts, by_step, keys_of, new_fleet, pages, reloaded

OPTIONS = {
    "limits": {"temp": (None, 90), "disk": (None, 100)},
    "horizon": "2h",
    "min_duration": "3m",
    "planned": "service",
    "holidays": ["2025-03-04"],  # from step 773
}


def at(step):
    return START + 60 * step


def calm(n_steps, n_hosts=4, level=60):
    return np.random.default_rng(level).normal(level, 0.5, (n_steps, n_hosts))


def troubled():
    temp, disk, service = calm(1000), calm(1000, level=40), np.zeros((1000, 4))
    temp[:50, 0] = temp[300:302, 1] = temp[400:460, 2] = temp[600:700, 1] = 95
    service[390:440, 2] = 1
    disk[:, 3] += np.interp(np.arange(1000), (500, 950), (0, 65))
    temp[820:900, 0] = np.nan
    return Hosts(temp=temp + calm(1000, level=0), disk=disk, service=service)


def planning(**more):
    fleet = Fleet(Monitor(time="time", budget=0.01, seed=1, **OPTIONS), **more)
    fleet.mute(at(590), at(650), keys=["h1"])
    fleet.mute(at(810), at(895))
    return fleet


def test_each_key_has_its_own_limits_forecasts_and_planned_work():
    events = by_step(troubled().feed(planning()))
    found = [(page.key, page.row) for page in pages(events, kind="limit")]
    assert found[:3] == [("h0", 3), ("h2", 443), ("h1", 653)] and found[3][0] == "h3"
    assert [page.key for page in pages(events, kind="forecast")] == ["h3"]
    assert not pages(events, kind="silent") + pages(events, 810, 895)


@pytest.mark.parametrize("more", [{}, {"group": True, "peers": True}], ids=["alone", "together"])
def test_rows_batches_and_restarts_give_the_same_events(more):
    hosts, fleet, found = troubled(), planning(**more), []
    expected = hosts.one_at_a_time(planning(**more))
    assert hosts.feed(planning(**more)) == expected
    for start in range(0, len(hosts.keys), 59):
        found += hosts.feed(fleet, slice(start, start + 59))
        fleet = reloaded(fleet) if start % 2 else state.from_bytes(state.to_bytes(fleet))
    assert found == expected


def test_options_change_on_a_saved_fleet_with_nothing_forgotten():
    temp = calm(900, 5)
    temp[:700, 4], temp[800:, 4] = np.nan, 95
    hosts, plain, changed = Hosts(temp=temp), new_fleet(), new_fleet()
    hosts.feed(plain)
    hosts.feed(changed, hosts.rows(0, 600))
    changed = reloaded(changed)
    changed.mutate({"model": OPTIONS | {"holidays": "JP", "limits": {"temp": (None, 90)}}})
    changed = reloaded(changed)
    events = by_step(hosts.feed(changed, hosts.rows(600)))
    assert [(page.key, page.row) for page in pages(events, kind="limit")] == [("h4", 803)]
    assert changed["h0"].expected == plain["h0"].expected != {}


@pytest.mark.parametrize("limits", [None, {"temp": (None, 99)}])
def test_a_limit_that_is_lifted_ends_its_incident(limits):
    hosts, fleet = Hosts(temp=calm(20, 1, 95)), new_fleet()
    fleet.mutate({"model": {"limits": {"temp": (None, 90)}}})
    (page,) = hosts.feed(fleet, hosts.rows(0, 10))
    fleet.mutate({"model": {"limits": limits}})
    (ending,) = hosts.feed(reloaded(fleet), hosts.rows(10))
    assert (ending.id, ending.row) == (page.id, 10)


def test_a_limit_holds_for_a_key_that_is_not_learned():
    fleet = Fleet(Monitor(limits={"temp": (None, 90)}, min_duration=np.int64(3)))
    hosts = Hosts(temp=calm(5, 1, 95))
    assert hosts.feed(fleet, hosts.rows(0, 1), learn=False) == []
    (page,) = hosts.feed(reloaded(fleet), hosts.rows(1), learn=False)
    assert (page.kind, page.row, len(fleet)) == ("limit", 2, 0)


def test_keys_that_pass_a_limit_together_page_once_and_a_later_one_by_itself():
    temp, fleet = calm(300), new_fleet(group=True)
    temp[100:, :3], temp[200:, 3] = 95, 95
    fleet.mutate({"model": {"limits": {"temp": (None, 90)}}})
    found = pages(by_step(Hosts(temp=temp).feed(fleet)), kind="limit")
    assert [keys_of(page) for page in found] == [["h0", "h1", "h2"], ["h3"]]


def test_a_key_that_does_not_come_back_from_planned_work_pages_after_it():
    temp, fleet = calm(600), new_fleet()
    temp[300:400, 0] = temp[300:, 1] = np.nan
    fleet.mute(at(300), at(400), keys=["h0", "h1"])
    (page,) = by_step(Hosts(temp=temp).feed(fleet))
    assert (page.key, page.kind) == ("h1", "silent") and 400 < page.row < 430


def test_a_reading_is_added_and_another_removed_with_the_rest_kept():
    temp, flow, load = calm(1500), calm(1500, level=120), calm(1500, level=5)
    temp[1300:, 0] += 20
    flow[990:, 1] += 50
    before, after, fleet = Hosts(temp=temp, flow=flow), Hosts(temp=temp, load=load), new_fleet()
    (page,) = before.feed(fleet, before.rows(0, 1000))
    expected = fleet["h0"].expected["temp"]
    assert [(event.id, event.event) for event in fleet.forget(["flow"])] == [(page.id, "retired")]
    fleet = reloaded(fleet)
    assert after.feed(fleet, after.rows(1000, 1001)) == []
    assert fleet["h0"].expected["temp"] == pytest.approx(expected, abs=0.05)
    found = pages(by_step(after.feed(fleet, after.rows(1001))))
    assert [(page.key, page.row) for page in found] == [("h0", 1300)]
    assert {*fleet["h0"].expected} == {"temp", "load"}
