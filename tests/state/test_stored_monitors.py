"""What a stored `Monitor` had learned is still known. Its scores are free to change."""

import gzip
import pickle

import numpy as np
import pytest

from river_sonar import Monitor, state
from tests.state import monitors, stored
from tests.state.monitors import FAULT, N_BEFORE

FILES = sorted(stored.FIXTURES.glob("format*/monitors.sonar.gz"))
CALM = ["daily", "cycle", "answered", "paused"]


@pytest.fixture(params=FILES, ids=lambda path: path.parent.name)
def saved(request):
    return state.from_bytes(gzip.decompress(request.param.read_bytes()))


def rest(name):
    return monitors.stream(name)[monitors.AGES[name] :]


def raised(rows, name, by):
    return [x | {name: x[name] + by} for x in rows]


def pages(result):
    return [event for event in result.events if event.event == "opened"]


def test_it_keeps_its_options_its_position_and_its_sonarc(saved):
    for name, options in monitors.OPTIONS.items():
        monitor = saved["models"][name]
        assert monitor._get_params() == Monitor(seed=1, **options)._get_params()
        assert monitor.tracker.n_rows == monitors.AGES[name]
        assert np.array_equal(monitor.anomaly_detector.weights, saved["sonarc"][name])


@pytest.mark.parametrize("name", CALM)
def test_it_needs_no_warm_up_pages_for_nothing_and_alarms_near_alpha(saved, name):
    monitor = saved["models"][name]
    assert monitor.is_ready
    result = monitor.monitor_many(rest(name))
    assert all(page.row > N_BEFORE + 300 for page in pages(result)) and len(pages(result)) <= 1
    assert monitor.alpha / 3 < result.alarms.mean() < 2 * monitor.alpha


@pytest.mark.parametrize(
    ("name", "reading", "truth", "swing"),
    [("daily", "load", monitors.daily_load, 60), ("cycle", "stroke", monitors.cycle, 6)],
)
def test_its_range_follows_the_rhythm_from_the_first_row(saved, name, reading, truth, swing):
    result = saved["models"][name].monitor_many(rest(name)[:48], expected=True)
    (low, high), wanted = result.expected[reading].T, truth(range(N_BEFORE, N_BEFORE + 48))
    assert (low < wanted).all() and (wanted < high).all() and (high - low).max() < swing / 2


@pytest.mark.parametrize(
    ("name", "reading", "by"),
    [
        ("daily", "load", 30),
        ("daily", "bytes", 1e6),
        ("cycle", "stroke", -3),
        ("paused", "temp", 9),
    ],
)
def test_a_plain_fault_pages_straight_after_loading(saved, name, reading, by):
    (page,) = pages(saved["models"][name].monitor_many(raised(rest(name)[:5], reading, by)))
    assert page.features[0].name == reading


def test_it_knows_its_categories(saved):
    rows = rest("answered")[:10]
    rows[-1] |= {"mode": "trip"}
    (page,) = pages(saved["models"]["answered"].monitor_many(rows))
    assert (page.row, page.features[0].value) == (N_BEFORE + 9, "trip")


@pytest.mark.parametrize(("by", "n_pages"), [(10, 0), (30, 1), (-10, 1)])
def test_a_dismissal_is_a_mute_that_covers_only_the_like(saved, by, n_pages):
    monitor, rows = saved["models"]["answered"], rest("answered")[:200]
    assert [mute.id for mute in monitor.mutes] == saved["dismissed"]["answered"]
    rows[20:60] = raised(rows[20:60], "temp", by)
    rows[150] |= {"mode": "test"}
    assert len(pages(monitor.monitor_many(rows))) == n_pages


def test_a_dismissal_can_be_undone(saved):
    monitor = saved["models"]["answered"]
    monitor.undo(saved["dismissed"]["answered"][0])
    assert pages(monitor.monitor_many(raised(rest("answered")[:10], "temp", 10)))


def test_a_dismissed_fault_that_is_under_way_goes_on_in_silence(saved):
    monitor = saved["models"]["dismissed"]
    assert [mute.id for mute in monitor.mutes] == saved["dismissed"]["dismissed"] != []
    assert monitor.monitor_many(rest("dismissed")[:300]).events == []


def test_learned_pauses_are_listed_and_can_be_undone(saved):
    monitor = saved["models"]["paused"]
    mutes = monitor.mutes
    assert [(mute.kind, mute.reason) for mute in mutes] == [
        ("silent", "routine"),
        ("missing", "routine"),
    ]
    for mute in mutes:
        monitor.undo(mute.id)
    kinds = [page.kind for page in pages(monitor.monitor_many(rest("paused")[:400]))]
    assert kinds[-2:] == ["silent", "missing"]  # one that was under way may come first


def test_open_incidents_keep_their_ids_and_recover_once_the_fault_is_over(saved):
    monitor = saved["models"]["faulty"]
    assert [event.id for event in monitor.open_incidents] == saved["open"]["faulty"] != []
    events = monitor.monitor_many(rest("faulty")[:300]).events
    assert {(event.event, event.id) for event in events} == {
        ("recovered", id) for id in saved["open"]["faulty"]
    }
    assert events[-1].row >= FAULT.stop


def test_an_open_incident_can_be_accepted_at_once(saved):
    monitor, rows = saved["models"]["faulty"], rest("faulty")[: FAULT.stop - N_BEFORE]
    assert [event.id for event in monitor.accept()] == saved["open"]["faulty"]
    result = monitor.monitor_many(rows, expected=True)
    low, high = result.expected["temp"][-1]
    assert result.events == [] and 65 < low < 71 < high


def test_a_young_monitor_goes_on_with_its_warm_up(saved):
    monitor, rows = saved["models"]["young"], rest("young")
    assert (monitor.is_ready, monitor.warm_up) == (False, (10, 100))
    assert monitor.monitor_many(rows[:90]).events == [] and monitor.is_ready
    assert pages(monitor.monitor_many(raised(rows[90:100], "temp", 20)))


def test_a_fleet_ends_each_keys_incident(saved):
    fleet = saved["models"]["fleet"]
    assert {(one.key, one.kind) for one in fleet.open_incidents} == {
        ("north", "anomaly"),
        ("south", "silent"),
    }
    keys, rows = zip(*monitors.fleet_stream()[N_BEFORE : N_BEFORE + 400], strict=True)
    events = fleet.monitor_many(keys, list(rows)).events
    assert {(event.event, event.id) for event in events} == {
        ("recovered", id) for id in saved["open"]["fleet"]
    }


def test_once_opened_it_continues_bit_for_bit(saved):
    twins = pickle.loads(pickle.dumps(saved["models"]))
    for name in monitors.OPTIONS:
        rows = rest(name)[:200]
        found, wanted = twins[name].monitor_many(rows), saved["models"][name].monitor_many(rows)
        assert (found.events, found.scores.tolist()) == (wanted.events, wanted.scores.tolist())
