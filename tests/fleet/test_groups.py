"""One page for one cause."""

import numpy as np
import pytest

from river_sonar import SONAR, Fleet, Monitor
from tests.fleet.hosts import START, Hosts, by_step, keys_of, new_fleet, pages, reloaded


def readings(seed=0, n_hosts=12, n_steps=1200):
    rng = np.random.default_rng(seed)
    return rng.normal(100, 4, (n_steps, n_hosts)), rng.normal(50, 1, (n_steps, n_hosts))


def told(events, start=1000):
    return [(e.event, len(keys_of(e))) for e in events if e.row >= start]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("peers", [False, True])
def test_hosts_that_slow_down_together_page_once_and_another_fault_by_itself(seed, peers):
    latency, memory = readings(seed, 40, 1000)
    for host in range(25):
        latency[800 + host % 3 : 890, host] += 200
    memory[830:860, 33] += 30
    events = Hosts(latency=latency, memory=memory).events(group=True, peers=peers)
    group, other = pages(events, 800, 920)
    assert (group.row, group.key, other.key) == (800, None, "h33")
    (ended,) = (event for event in events if event.id == group.id and event is not group)
    assert ended.event == "recovered" and ended.row >= 890
    assert sorted(ended.keys) == sorted(f"h{host}" for host in range(25))
    assert group.summary.startswith(f"{len(group.keys)} keys, first {group.keys[0]}: latency")
    assert int(ended.keys[0][1:]) % 3 == 0 and int(ended.keys[-1][1:]) % 3 == 2


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("start", [120, 400, 1000])
def test_keys_that_fail_in_the_same_step_page_once_though_they_notice_at_different_rows(
    seed, start
):
    latency, _ = readings(seed, 5, start + 20)
    latency[start:, :3] += 280
    hosts, fleet, events = Hosts(latency=latency), Fleet(Monitor(seed=1), group=True), []
    hosts.feed(fleet, hosts.rows(0, start))
    for step in range(start, start + 20):
        events += hosts.feed(fleet, hosts.rows(step, step + 1)) + fleet.flush()
        fleet = reloaded(fleet) if step < start + 3 else fleet
    assert [sorted(event.keys) for event in pages(events)] == [["h0", "h1", "h2"]]


def test_a_group_stays_open_until_its_last_key_is_back():
    latency, _ = readings()
    latency[1000:1020, :5] += 200
    latency[1020:1100, 4] += 200
    opened, ended = (e for e in Hosts(latency=latency).events(group=True) if e.row >= 1000)
    assert (opened.event, ended.event) == ("opened", "recovered") and ended.row >= 1100


@pytest.mark.parametrize("fault", ["other reading", "other way", "later"])
def test_an_unrelated_fault_joins_no_group(fault):
    latency, memory = readings()
    latency[1000:, :5] += 200
    if fault == "other reading":
        memory[1000:, 9] += 50
    else:
        latency[1000 + 30 * (fault == "later") :, 9] += 200 if fault == "later" else -200
    found = pages(Hosts(latency=latency, memory=memory).events(group=True), 1000)
    assert [keys_of(event) for event in found] == [[f"h{host}" for host in range(5)], ["h9"]]


@pytest.mark.parametrize("start", [1000, 1002, 1050])
def test_a_member_that_is_far_worse_than_the_rest_pages_by_itself(start):
    latency, _ = readings()
    latency[1000:1100, :6] += 200
    latency[1000:start, 6] += 200 * (start == 1050)
    latency[start:1100, 6] += 5000
    events = Hosts(latency=latency).events(group=True)
    assert [event.key for event in pages(events, 1000)] == [None, "h6"]
    assert [event.event for event in events if event.row >= 1100] == ["recovered"] * 2


def test_a_group_that_gets_worse_pages_again_and_once():
    latency, _ = readings()
    latency[1000:, :6] += 200
    latency[1050:, :6] += 5000
    events = Hosts(latency=latency).events(group=True)
    assert told(events) == [("opened", 6), ("opened", 6), ("superseded", 6)]


def test_no_key_hides_under_a_page_whose_labels_it_does_not_share():
    latency, _ = readings(n_hosts=5)
    names = [("eu", "a"), ("eu", "b"), ("eu", "c"), ("us", "d"), ("us", "e")]
    for host in range(5):
        latency[1000 + host :, host] += 200
    events = Hosts(names, latency=latency).events(group=True)
    found = [(event.row, event.key, event.shared) for event in pages(events, 1000)]
    assert found == [(1000, names[0], None), (1001, None, ("eu", None)), (1003, None, (None, None))]
    assert [event.event for event in events if event.row == 1003] == ["opened", "superseded"]
    assert pages(events, 1001)[0].summary.startswith("eu: 2 keys, first a: latency")


def test_keys_that_fall_silent_together_page_once_when_the_clock_says_so():
    hosts, fleet = Hosts(latency=readings()[0]), new_fleet(group=True)
    hosts.feed(fleet, hosts.rows(0, 100))
    assert fleet.tick(START + 60 * 130) == fleet.open_incidents == []
    (opened,) = fleet.tick(START + 60 * 131)
    assert (opened.kind, len(opened.keys)) == ("silent", 12) and fleet.open_incidents == [opened]
    (ended,) = hosts.feed(fleet, hosts.rows(135, 140))
    assert (ended.event, ended.id) == ("recovered", opened.id)


def test_a_lone_page_waits_one_step_at_most_and_is_unchanged():
    latency, _ = readings()
    latency[1000:, 3] += 200
    hosts, fleet = Hosts(latency=latency), new_fleet(group=True)
    hosts.feed(fleet, hosts.rows(0, 1001))
    assert fleet.open_incidents == []
    first_of_next = slice(hosts.rows(1001).start, hosts.rows(1001).start + 1)
    assert by_step(hosts.feed(fleet, first_of_next)) == pages(hosts.events(), 1000)


@pytest.mark.parametrize("answer", ["accept", "dismiss"])
def test_one_answer_serves_all_keys_and_can_be_undone_after_a_restart(answer):
    latency, _ = readings()
    latency[1000:] += 200
    hosts, fleet = Hosts(latency=latency), new_fleet(group=True)
    opened = hosts.feed(fleet, hosts.rows(0, 1080))[-1]
    fleet = reloaded(fleet)
    assert fleet.open_incidents == [opened]
    (ended,) = getattr(fleet, answer)(opened.key, opened.id)
    assert (ended.event, ended.id, ended.by) == ("accepted", opened.id, "person")
    assert (len(ended.keys), ended.dismissed) == (12, answer == "dismiss")
    assert hosts.feed(fleet, hosts.rows(1080, 1120)) == fleet.open_incidents == []
    fleet = reloaded(fleet)
    fleet.undo(id=opened.id)
    assert fleet.mutes == []
    assert [len(event.keys) for event in hosts.feed(fleet, hosts.rows(1120))] == [12]


def test_a_group_ends_when_its_members_were_answered_through_their_own_monitors():
    latency, _ = readings()
    latency[1000:, :3] += 200
    hosts, fleet = Hosts(latency=latency), new_fleet(group=True)
    opened = hosts.feed(fleet, hosts.rows(0, 1020))[-1]
    for key in opened.keys:
        fleet[key].accept()
    assert [(event.event, event.id) for event in fleet.flush()] == [("accepted", opened.id)]


def test_rows_without_times_are_grouped_too():
    latency, _ = readings()
    latency[1000:, 2:9] += 200
    events = Hosts(latency=latency).feed(
        Fleet(Monitor(budget=0.01, seed=1), group=True), timed=False
    )
    assert [len(event.keys) for event in events if event.row >= 1000 * 12] == [7]


def test_a_fleet_without_incidents_cannot_group():
    with pytest.raises(TypeError, match=r"Fleet\(Monitor\(\), group=True\)"):
        Fleet(SONAR(), group=True)
