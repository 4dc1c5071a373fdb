"""The person on call is in charge of the pages."""

import numpy as np
import pytest
from scipy.signal import lfilter

from river_sonar import Fleet, Monitor

from .streams import faulty, nights, numbered, pages, rows_of, run, steps, table


@pytest.mark.parametrize(("delay", "size"), [(300, 90), (40, 8)])
def test_a_second_fault_opens_its_own_incident(case, delay, size):
    row, second = np.arange(4000), 3000 + delay
    flow = case.rng.normal(120 + case.pick("first", 20, -20, 500) * (row >= 3000), 2)
    result = run(case.table(flow=flow, temp=case.rng.normal(61 + size * (row >= second), 0.5)))
    assert len(pages(result, 3000, 3010, "flow")) == 1
    assert len(pages(result, second, second + 10, "temp")) == 1
    assert len(pages(result, 3000)) == 2


def test_a_move_under_the_least_change_neither_alarms_nor_pages(case):
    small, large = case.pick("small", 60.001, 60.4, 59.7), case.pick("large", 75, 62, 0)
    setpoint = steps((60, 1500), (small, 3000), (large, 1500))
    frame = case.table(setpoint=setpoint, flow=case.rng.normal(120, 2, 6000))
    result = run(frame, least_change={"setpoint": 0.5 * case.unit})
    (page,) = pages(result, name="setpoint")
    assert 4500 <= page.row < 4510
    assert result.alarms[1500:1700].mean() < 0.06
    assert result.alarms[4500:4600].all()
    assert pages(run(frame), 1500, 1510, "setpoint")


@pytest.mark.parametrize(("way", "row"), [("up", 4000), ("down", 2000)])
def test_a_move_the_other_way_neither_alarms_nor_pages(case, way, row):
    size, length = case.pick("size", 16, 9, 100), case.pick("length", 100, 10, 250)
    frame = faulty(case.rng, 6000, (2000, length, 0, -size), (4000, length, 0, size), width=1)
    result, other = run(frame, direction={"x0": way}), 6000 - row
    assert len(pages(result, row, row + 10)) == 1
    assert not pages(result, other, other + 300)
    assert not result.alarms[other : other + min(length, 120)].any()


@pytest.mark.parametrize("dismissed_at", [3002, 5000], ids=["open", "ended"])
def test_a_dismissed_page_stays_quiet_unless_far_worse_or_elsewhere(rng, dismissed_at):
    faults = [(3000, 20, 1, 12), (9400, 20, 1, 12), (13_100, 20, 2, 12), (17_000, 20, 1, 60)]
    frame, monitor = faulty(rng, 20_000, *faults), Monitor(time="time", seed=1)
    monitor.dismiss(pages(monitor.monitor_many(frame[:dismissed_at]), 3000, 3020)[0].id)
    assert not monitor.open_incidents
    result = monitor.monitor_many(frame[dismissed_at:])
    assert [len(pages(result, start, start + 20)) for start, *_ in faults] == [0, 0, 1, 1]


def test_each_of_several_outages_of_a_sensor_pages(case):
    frame, length = faulty(case.rng, 30_000), case.pick("length", 300, 60, 600)
    starts = np.array([4000, 9500, 13_000, 21_000, 27_000]) + case.pick("later", 0, -3000, 2000)
    frame.loc[(starts[:, None] + np.arange(length)).ravel(), "x0"] = np.nan
    found = rows_of(pages(run(frame), kind="missing"))
    assert (np.searchsorted(starts, found) == [1, 2, 3, 4, 5]).all()


def test_modes_that_take_turns_as_keys_are_not_silent(case):
    turn, n_modes = case.pick("turn", 1000, 250, 1700), case.pick("modes", 2, 3)
    mode = np.arange(4 * n_modes * turn) // turn % n_modes
    frame = case.table(1, flow=case.rng.normal(120 - 40 * mode, 2))
    result = Fleet(Monitor(time="time", seed=1)).monitor_many(mode, frame)
    assert not pages(result, 2 * n_modes * turn, kind="silent")


def test_two_wrong_clocks_hide_no_dead_pump(case):
    n_pumps, ahead = case.pick("pumps", 20, 8, 50), case.pick("days_ahead", 365, 3, 4000)
    minute, pump = np.divmod(np.arange(600 * n_pumps), n_pumps)
    frame = table(None, flow=case.rng.normal(size=len(pump)), time=1.74e9 + 60 * minute)
    frame.loc[(minute == 200) & (pump < 2), "time"] += 86_400 * ahead
    is_sent = (pump != 7) | (minute < 400)
    result = Fleet(Monitor(time="time", seed=1)).monitor_many(pump[is_sent], frame[is_sent])
    silent = [page.key for page in pages(result, kind="silent")]
    assert (silent.count(7), silent[-1]) == (1, 7)
    assert len(silent) <= 3


def test_an_accepted_job_stays_accepted(rng):
    frame, monitor = table(300, **nights(rng, days=40)), Monitor(time="time", seed=1)
    frame[: 10 * 288] = table(300, **nights(rng, days=10, minutes=0))
    first = 10 * 288 + 28
    assert pages(monitor.monitor_many(frame[:first]), first - 4)
    assert [event.event for event in monitor.accept()] == ["accepted"]
    assert monitor.drift_detected
    assert len(pages(monitor.monitor_many(frame[first:]))) <= 1


def test_an_unknown_id_is_refused():
    for request in Monitor().accept, Monitor().dismiss, Monitor().undo:
        with pytest.raises(ValueError, match="nope"):
            request("nope")


def test_a_new_category_pages_and_is_named(rng):
    frame = faulty(rng, 6000).assign(
        service=rng.choice(["http", "dns", "ssh"], 6000, p=[0.8, 0.19, 0.01])
    )
    frame.loc[4000:4100, "service"] = "irc"
    result = run(frame, categories=["service"])
    (page,) = pages(result, 1000, name="service")
    assert (page.row, page.features[0].value) == (4000, "irc")
    assert "never seen before" in page.summary
    assert result.alarms[4000:4101].all()


def test_ever_new_categories_neither_page_nor_grow_the_model(rng):
    frame = faulty(rng, 9000, width=1).assign(address=[f"host{i}" for i in range(9000)])
    monitor = Monitor(time="time", categories=["address"], seed=1)
    assert not pages(monitor.monitor_many(frame), name="address")
    (address,) = monitor.__getstate__()["_record"]["judge"]["holds"]["categories"]
    assert len(address["counts"]) <= 256


def test_severity_follows_the_evidence(rng):
    result = run(faulty(rng, 9000, (3000, 100, 0, 4), (7000, 100, 1, 50)))
    assert pages(result, 3000, 3100)[0].severity == "warning"
    assert pages(result, 7000, 7100)[0].severity == "critical"


def wandering(rng, n_rows):
    """Readings with heavy tails and moods, in which there is always a next strangest moment."""
    moods = np.exp(lfilter([0.06], [1, -0.99], rng.normal(size=(n_rows, 2)), axis=0))
    X = lfilter([1], [1, -0.8], moods * rng.standard_t(5, (n_rows, 2)), axis=0)
    return table(**numbered(X))


def test_each_step_of_the_budget_changes_the_pages(rng):
    frame, budgets = wandering(rng, 120_000), np.array([1, 4, 10, 25])
    # With a patience, or an incident that stays open would hide how many others there could be.
    counts = np.array([len(pages(run(frame, budget=float(b), patience=600))) for b in budgets])
    assert (np.diff(counts) > 0).all(), counts
    assert counts[0] < counts[-1] / 2, counts


def test_alpha_does_not_decide_pages(rng):
    frame = wandering(rng, 30_000)
    few, many = (rows_of(pages(run(frame, alpha=alpha))) for alpha in (0.001, 0.05))
    assert few == many != []


def test_a_rate_is_a_budget_by_the_clock():
    frame = table(60, x=np.random.default_rng(1).standard_t(3, 30_000))
    by_rows, by_clock = (pages(run(frame, budget=b), 200) for b in (1e4 / 1440, "1/day"))
    assert [page.row for page in by_rows] == [page.row for page in by_clock] != []


def test_strong_evidence_pages_on_any_budget(rng):
    assert pages(run(faulty(rng, 4000, (3000, 20, 0, 30)), budget=0.001), 3000, 3005)


def test_a_logarithmic_reading_keeps_its_own_units(rng):
    size = rng.lognormal(7, 1, 5000)
    size[4000:4010] = 1e9
    (page,) = pages(run(table(size=size), log=["size"]), 3900)
    cause = page.features[0]
    assert 10 < cause.low < 1000 < cause.high < 1e5 < cause.value == 1e9
