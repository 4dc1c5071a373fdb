"""Keys that come and go."""

import numpy as np
import pytest

from river_sonar import state
from tests.fleet.hosts import Hosts, by_step, keys_of, new_fleet, pages, reloaded


def living(lives, n_steps, seed=0):
    """Hosts by name, each with its first step and the one after its last."""
    memory = np.random.default_rng(seed).normal(300, 4, (n_steps, len(lives)))
    for column, (start, stop) in enumerate(lives.values()):
        memory[:start, column] = memory[stop:, column] = np.nan
    return Hosts(list(lives), memory=memory)


def pods(life, n_steps, n_pods=4, name="h{}x{}", late=0):
    starts = range(0, n_steps, life)
    return {
        name.format(start, pod): (max(0, start + late) if start else 0, start + life)
        for start in starts
        for pod in range(n_pods)
    }


def silences(hosts, **options):
    fleet = new_fleet(**options)
    events = by_step(hosts.feed(fleet) + fleet.flush())
    still_open = [keys_of(event) for event in fleet.open_incidents if event.kind == "silent"]
    return [keys_of(event) for event in pages(events, kind="silent")], still_open, fleet


@pytest.mark.parametrize("death", [1000, 1045, 1050, 1055])
@pytest.mark.parametrize("late", [-10, 0, 10])
def test_replaced_pods_retire_unseen_and_a_dead_host_pages_even_during_a_rollout(death, late):
    lives = {"h0": (0, 1500), "h1": (0, death)} | pods(150, 1500, late=late)
    paged, still_open, fleet = silences(living(lives, 1500), group=True)
    assert paged == still_open == [["h1"]]
    assert len(fleet) == 6


def test_a_retired_key_frees_its_place_within_a_batch():
    hosts, roomy, tight = living(pods(100, 500), 500), new_fleet(max_keys=8), new_fleet(max_keys=7)
    assert hosts.feed(roomy) == [] and len(roomy) == 4
    with pytest.raises(ValueError, match="max_keys=7"):
        hosts.feed(tight)
    assert not len(tight)


@pytest.mark.parametrize("late", [-10, 0, 10])
@pytest.mark.parametrize("max_keys", [6, 8])
def test_a_full_fleet_gives_the_places_of_replaced_keys_to_their_successors(late, max_keys):
    hosts = living({"h0": (0, 600), "h1": (0, 500)} | pods(150, 600, late=late), 600)
    fleet, events = new_fleet(max_keys=max_keys), []
    for start in range(0, 600, 12):
        events += hosts.feed(fleet, hosts.rows(start, start + 12), skip_excess=True)
        fleet = reloaded(fleet) if fleet.skipped else fleet
    assert [(event.key, event.kind) for event in events] == [("h1", "silent")]
    assert {*fleet} == {"h0", "h1", "h450x0", "h450x1", "h450x2", "h450x3"}


def test_a_key_that_never_had_a_place_replaces_no_host():
    hosts = living({"h0": (0, 300), "h1": (0, 40), "h2": (0, 300)}, 300)
    events = hosts.feed(new_fleet(max_keys=2), skip_excess=True)
    assert [(event.key, event.kind) for event in events] == [("h1", "silent")]


@pytest.mark.parametrize("added", [260, 290, 299, 300, 302, 310, 330])
@pytest.mark.parametrize("name", ["db-{}", "10.0.0.{}:9100", "pump{}", "srv-bck2{}", "pump-2456{}"])
def test_a_host_that_dies_about_when_others_are_added_pages(name, added):
    spans = [(0, 300), (0, 500), (0, 500), (added, 500), (added, 500), (450, 500)]
    lives = {name.format(number): span for number, span in enumerate(spans, 4)}
    assert silences(living(lives, 500))[:2] == ([[name.format(4)]],) * 2


def test_a_lone_pod_is_replaced():
    lives = {"h": (0, 400), "api-7d9f-x2kqp": (0, 300), "api-55c1-b7tzw": (290, 400)}
    assert silences(living(lives, 400))[0] == []


def test_a_lone_key_that_is_replaced_again_and_again_pages_only_the_first_time():
    lives = {"h": (0, 1000)} | pods(200, 1000, 1, "job-{}-{}")
    assert silences(living(lives, 1000))[0] == [["job-0-0"]]


def test_a_pod_replaces_no_host_of_a_like_name():
    ends = ["x2kqp", "b7tzw", "m4ncd", "q9rsv"]
    lives = {f"db-backup-{end}": (100 * n, 100 * n + 100) for n, end in enumerate(ends)}
    lives |= {"db-1": (0, 350), "db-2": (0, 400), "db-backup-h5jlg": (350, 400)}
    assert silences(living(lives, 400))[:2] == ([["db-1"]],) * 2


@pytest.mark.parametrize("deaths", [(410, 410), (410, 610)])
def test_hosts_that_die_while_the_fleet_keeps_growing_page(deaths):
    lives = {f"pump-{n}": (0, death) for n, death in enumerate(deaths)}
    lives |= {f"pump-{n + 2}": (40 * n, 700) for n in range(17)}
    assert sorted(silences(living(lives, 700))[1]) == [["pump-0"], ["pump-1"]]


@pytest.mark.parametrize("n_pods", [1, 4, 30])
def test_a_full_fleet_whose_keys_are_all_replaced_takes_the_new_ones(n_pods):
    ends = np.random.default_rng(0).choice(list("bcdfghjklmnp"), (2 * n_pods, 5))
    names = ["api-" + "".join(end) for end in ends]
    lives = dict(zip(names, [(0, 200)] * n_pods + [(200, 300)] * n_pods, strict=True))
    fleet = new_fleet(max_keys=n_pods)
    assert living(lives, 300).feed(fleet, skip_excess=True) == []
    assert {*fleet} == {*names[n_pods:]}


def test_a_full_fleet_whose_keys_all_die_pages_once():
    lives = {f"db-{n}": (0, 200) for n in range(4)} | {"web-1": (0, 300)}
    fleet = new_fleet(max_keys=4, group=True)
    (page,) = living(lives, 300).feed(fleet, skip_excess=True) + fleet.flush()
    assert (page.kind, len(page.keys)) == ("silent", 4)


def test_hosts_that_are_replaced_one_after_another_do_not_page():
    lives = {f"web-{n}": (0, 300 + 8 * n) for n in range(5)}
    lives |= {f"web-{n + 5}": (290 + 8 * n, 500) for n in range(5)}
    assert silences(living(lives, 500))[0] == []


def test_a_new_key_of_another_service_replaces_no_host():
    lives = {"db-1": (0, 300), "db-2": (0, 200), "api-7d9f": (0, 300), "api-x2kq": (200, 300)}
    assert silences(living(lives, 300))[1] == [["db-2"]]


def test_a_pod_that_outlived_its_siblings_is_replaced_like_them():
    lives = pods(50, 700, 2, "api-{}-{}") | {"api-old": (0, 625), "api-new": (625, 700)}
    assert silences(living(lives, 700))[0] == []


def test_a_retired_keys_incident_ends_as_retired():
    hosts = living({"h0": (0, 400)} | pods(200, 400, 2), 400)
    hosts.values[(np.array(hosts.keys) == "h0x0") & (hosts.steps > 180)] += 200
    found = [(event.event, event.kind) for event in hosts.events() if event.key == "h0x0"]
    assert found == [("opened", "anomaly"), ("retired", "anomaly")]


def test_a_pod_that_is_not_replaced_pages_and_is_retired_once_it_is_long_gone():
    lives = {"h0": (0, 900)} | pods(100, 900) | {"h9": (320, 370)}
    events = [event for event in living(lives, 900).events() if event.kind == "silent"]
    assert [(event.key, event.event) for event in events] == [("h9", "opened"), ("h9", "retired")]


def test_modes_that_take_turns_keep_their_models():
    hosts = living({"0": (0, 1200), "1": (0, 1200)}, 1200)
    is_on = hosts.steps // 200 % 2 == np.array(hosts.keys, int)
    hosts.keys, hosts.steps = np.array(hosts.keys)[is_on].tolist(), hosts.steps[is_on]
    hosts.values, fleet = hosts.values[is_on], new_fleet()
    hosts.feed(fleet)
    assert [fleet[key].tracker.n_rows for key in "01"] == [600, 600]


@pytest.mark.parametrize("life", [10, 40])
def test_ten_times_the_churn_takes_no_more_room(life):
    sizes = []
    for n_steps in 8 * life, 80 * life:
        lives = {"h0": (0, n_steps)} | pods(life, n_steps, name="api-{}-{}")
        paged, _, fleet = silences(living(lives, n_steps), group=True, peers=True)
        assert paged == []
        sizes.append((len(fleet), len(state.to_bytes(fleet.shared_record()))))
    assert sizes[1][0] <= sizes[0][0] + 4 and sizes[1][1] < sizes[0][1] + 4000


def test_rows_batches_and_restarts_give_the_same_groups_peers_and_retirements():
    lives = {f"h{host}": (0, 900) for host in range(4)} | pods(200, 900, 3) | {"h4": (0, 650)}
    hosts = living(lives, 900)
    keys, steps = np.array(hosts.keys), hosts.steps
    hosts.values[np.isin(keys, ["h0", "h1", "h200x0"]) & (steps > 330) & (steps < 420)] += 200
    hosts.values[(keys == "h600x1")] += 900
    hosts.values[(keys == "h2") & (steps > 700)] += 14
    options = {"group": True, "peers": True}
    expected = hosts.one_at_a_time(new_fleet(**options))
    assert {"peer", "silent", "anomaly"} == {event.kind for event in expected}
    assert any(event.keys for event in expected)
    assert hosts.feed(new_fleet(**options)) == expected
    fleet, found = new_fleet(**options), []
    for start in range(0, len(keys), 53):
        found += hosts.feed(fleet, slice(start, start + 53))
        fleet = reloaded(fleet)
    assert found == expected
