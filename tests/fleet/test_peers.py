"""Keys that are alike: one that leaves the others pages, and a new one starts from them."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from river_sonar import Fleet, Monitor
from tests.fleet.hosts import START, Hosts, by_step, new_fleet, pages, reloaded


def wandering(rng, n_steps):
    return 50 + lfilter([0.5], [1, -0.999], rng.normal(size=(n_steps, 1)), axis=0)


def daily(n_steps, day=1440):
    return 100 + 300 * np.sin(np.pi * np.arange(n_steps)[:, None] / day) ** 2


@pytest.mark.parametrize("seed", range(3))
def test_a_host_that_creeps_away_inside_its_own_past_range_pages(seed):
    rng = np.random.default_rng(seed)
    cpu = rng.normal(wandering(rng, 6000), 0.7, (6000, 10))
    cpu[:, 7] += np.interp(np.arange(6000), (3000, 6000), (0, 12))
    found = pages(Hosts(cpu=cpu).events(peers=True), kind="peer")
    assert {event.key for event in found} == {"h7"} and len(found) <= 2
    (feature,) = found[0].features
    assert 3000 < found[0].row < 4000 and feature.value > feature.high
    assert feature.low < np.median(cpu[found[0].row - 1]) < feature.high
    assert "has left its peers" in found[0].summary


@pytest.mark.parametrize("seed", range(3))
def test_siblings_that_have_always_differed_are_no_fault(seed):
    rng = np.random.default_rng(seed)
    load = daily(4000) * rng.uniform(0.3, 3, 9) + rng.uniform(0, 500, 9)
    own_course = lfilter([1], [1, -0.99], rng.normal(size=(4000, 9)), axis=0)
    hosts = Hosts(requests=rng.poisson(load).astype(float), memory=300 + own_course)
    assert pages(hosts.events(peers=True), kind="peer") == []


@pytest.mark.parametrize("seed", range(3))
def test_a_pump_that_is_broken_from_its_first_row_pages_and_a_sound_one_does_not(seed):
    rng = np.random.default_rng(seed)
    vibration = rng.normal(2, 0.1, (1200, 10))
    vibration[:1000, 8:], vibration[1000:, 9] = np.nan, rng.normal(7, 0.1, 200)
    (page,) = pages(Hosts(vibration=vibration).events(peers=True, group=True), 1000)
    assert (page.key, page.kind) == ("h9", "peer") and page.row < 1030


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1.3, 0), (0.7, 0), (1, 25)])
def test_a_new_key_knows_the_day_at_once_and_is_judged_from_its_first_rows(scale, shift):
    rng, load = np.random.default_rng(0), np.tile(daily(288 * 7, 288), 8)
    load[:, 6:] = load[:, 6:] * scale + shift
    requests = rng.normal(load, 3)
    requests[: 288 * 6, 6:] = np.nan
    requests[288 * 6 + 15 :, 7] += 150  # at night, and well inside the day's range

    def new_keys_pages(peers):
        hosts, fleet = Hosts(requests=requests), Fleet(Monitor(seed=1), peers=peers)
        hosts.steps = hosts.steps * 5
        found = pages(by_step(hosts.feed(fleet)))
        assert fleet["h7"].tracker.n_rows == 288
        return [(e.key, e.row // 5 - 288 * 6) for e in found if e.key in ("h6", "h7")]

    assert [page for page in new_keys_pages(peers=True) if page <= ("h7", 15)] == [("h7", 15)]
    assert ("h7", 15) not in new_keys_pages(peers=False)


@pytest.mark.parametrize("first", [-2.5, 2.5])
def test_a_new_key_does_not_keep_the_level_of_a_stray_first_value(first):
    load = np.random.default_rng(0).normal(size=(1100, 5))
    load[:1000, 4], load[1000, 4] = np.nan, first
    fleet = Fleet(Monitor(seed=1), peers=True)
    assert pages(by_step(Hosts(load=load).feed(fleet)), 1000) == []
    ranges = fleet["h4"].monitor_many(pd.DataFrame({"load": [0.0]})).expected["load"]
    assert abs(ranges.mean()) < 1


def drifting_hosts():
    rng = np.random.default_rng(0)
    cpu = rng.normal(wandering(rng, 2000), 0.7, (2000, 6))
    cpu[1500:1800, 2] += 3
    return Hosts(cpu=cpu)


def test_a_key_that_rejoins_its_peers_recovers():
    opened, ended = (e for e in drifting_hosts().events(peers=True) if e.kind == "peer")
    assert 1500 < opened.row < 1550 and ended.event == "recovered" and 1800 < ended.row < 1860


@pytest.mark.parametrize("answer", ["accept", "dismiss"])
def test_an_answer_quietens_a_peer_page_until_it_is_undone(answer):
    hosts, fleet = drifting_hosts(), new_fleet(peers=True)

    def peer_events(start, stop):
        return [e for e in hosts.feed(fleet, hosts.rows(start, stop)) if e.kind == "peer"]

    (opened,) = peer_events(0, 1560)
    getattr(fleet, answer)(id=opened.id)
    fleet = reloaded(fleet)
    assert peer_events(1560, 1680) == []
    fleet.undo(id=opened.id)
    assert [(event.event, event.key) for event in peer_events(1680, 1790)] == [("opened", "h2")]


def test_switching_peers_off_ends_their_incidents():
    hosts, fleet = drifting_hosts(), new_fleet(peers=True)
    hosts.feed(fleet, hosts.rows(0, 1560))
    fleet.mutate({"peers": False})
    events = hosts.feed(reloaded(fleet), hosts.rows(1560))
    assert [event.event for event in events if event.kind == "peer"] == ["accepted"]


def test_a_plain_fault_of_one_key_pages_once_and_one_accept_ends_it():
    cpu = np.random.default_rng(0).normal(50, 1, (1400, 6))
    cpu[1000:, 2] += 40
    hosts, fleet = Hosts(cpu=cpu), new_fleet(peers=True)
    events = by_step(hosts.feed(fleet, hosts.rows(0, 1100)))
    assert [event.kind for event in pages(events, 1000)] == ["anomaly"]
    fleet.accept("h2")
    assert hosts.feed(fleet, hosts.rows(1100)) == []


def test_a_move_in_the_direction_that_does_not_matter_is_no_fault():
    fleet = Fleet(Monitor(direction={"cpu": "down"}), peers=True)
    assert [event for event in drifting_hosts().feed(fleet) if event.kind == "peer"] == []


@pytest.mark.parametrize("in_rows", [False, True])
def test_a_field_names_each_keys_set_of_peers(in_rows):
    rng = np.random.default_rng(0)
    cpu = np.hstack([rng.normal(wandering(rng, 1600), 0.7, (1600, 4)) for _ in range(2)])
    cpu[1500:, 5] += 4
    hosts, fleet = Hosts(cpu=cpu), new_fleet(peers="role")
    roles = np.where(np.arange(cpu.size) % 8 < 4, "web", "db")
    X = pd.DataFrame({"time": START + 60 * hosts.steps, "role": roles, "cpu": cpu.ravel()})
    if in_rows:
        rows = zip(hosts.keys, X.to_dict("records"), strict=True)
        events = [event for key, x in rows for event in fleet.watch_one(key, x)]
    else:
        events = fleet.monitor_many(hosts.keys, X).events
    assert [event.key for event in events if event.kind == "peer"] == ["h5"]
    with pytest.raises(ValueError, match="'role', which the batch does not have"):
        fleet.monitor_many(hosts.keys, X.drop(columns="role"))
