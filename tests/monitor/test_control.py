"""The person on call is in charge of the pages."""

import numpy as np
import pytest

from river_sonar import Monitor

from .streams import faulty, nights, pages, run, table


@pytest.mark.parametrize(("delay", "size"), [(300, 90), (40, 8)])
def test_a_second_fault_opens_its_own_incident(rng, delay, size):
    row, second = np.arange(4000), 3000 + delay
    flow, temp = (
        rng.normal(120 + 20 * (row >= 3000), 2),
        rng.normal(61 + size * (row >= second), 0.5),
    )
    result = run(table(flow=flow, temp=temp))
    assert (
        len(pages(result, 3000, 3010, "flow"))
        == len(pages(result, second, second + 10, "temp"))
        == 1
    )
    assert len(pages(result, 3000)) == 2


def test_a_move_under_the_least_change_neither_alarms_nor_pages(rng):
    frame = table(setpoint=np.repeat([60, 60.001, 60.001, 75], 1500), flow=rng.normal(120, 2, 6000))
    result = run(frame, least_change={"setpoint": 0.5})
    assert [page.row for page in pages(result, name="setpoint")] == [4500]
    assert result.alarms[1500:1700].mean() < 0.06
    assert result.alarms[4500:4600].all()
    assert pages(run(frame), 1500, 1510, "setpoint")


@pytest.mark.parametrize(("way", "row"), [("up", 4000), ("down", 2000)])
def test_a_move_the_other_way_neither_alarms_nor_pages(rng, way, row):
    frame = faulty(rng, 6000, (2000, 100, 0, -16), (4000, 100, 0, 16), width=1)
    result = run(frame, direction={"x0": way})
    assert [page.row for page in pages(result, 2000, 4300)] == [row]
    assert not result.alarms[6000 - row : 6100 - row].any()


@pytest.mark.parametrize("dismissed_at", [3002, 5000], ids=["open", "ended"])
def test_a_dismissed_page_stays_quiet_unless_far_worse_or_elsewhere(rng, dismissed_at):
    faults = [(3000, 20, 1, 12), (9400, 20, 1, 12), (13_100, 20, 2, 12), (17_000, 20, 1, 60)]
    frame, monitor = faulty(rng, 20_000, *faults), Monitor(time="time", seed=1)
    monitor.dismiss(pages(monitor.monitor_many(frame[:dismissed_at]), 3000, 3020)[0].id)
    assert not monitor.open_incidents
    result = monitor.monitor_many(frame[dismissed_at:])
    assert [len(pages(result, start, start + 20)) for start, *_ in faults] == [0, 0, 1, 1]


def test_an_accepted_job_stays_accepted(rng):
    frame, monitor = nights(rng, days=40), Monitor(time="time", seed=1)
    frame[: 10 * 288] = nights(rng, days=10, minutes=0)
    first = 10 * 288 + 28
    assert pages(monitor.monitor_many(frame[:first]), first - 4)
    assert [event.event for event in monitor.accept()] == ["accepted"]
    assert monitor.drift_detected
    assert len(pages(monitor.monitor_many(frame[first:]))) <= 1


def test_an_unknown_id_is_refused():
    for request in Monitor().accept, Monitor().dismiss:
        with pytest.raises(ValueError, match="nope"):
            request("nope")


def test_a_new_category_pages_and_is_named(rng):
    frame = faulty(rng, 6000).assign(
        service=rng.choice(["http", "dns", "ssh"], 6000, p=[0.8, 0.19, 0.01])
    )
    frame.loc[4000:4100, "service"] = "irc"
    result = run(frame, categories=["service"])
    (page,) = pages(result, name="service")
    assert (page.row, page.features[0].value) == (4000, "irc")
    assert "never seen before" in page.summary
    assert result.alarms[4000:4101].all()


def test_ever_new_categories_neither_page_nor_grow_the_model(rng):
    frame = faulty(rng, 9000, width=1).assign(address=[f"host{i}" for i in range(9000)])
    monitor = Monitor(time="time", categories=["address"], seed=1)
    assert not pages(monitor.monitor_many(frame), name="address")
    assert len(monitor.__getstate__()["_record"]["category_values"][0]["counts"]) <= 256


def test_severity_follows_the_evidence(rng):
    result = run(faulty(rng, 9000, (3000, 100, 0, 4), (7000, 100, 1, 50)))
    assert pages(result, 3000, 3100)[0].severity == "warning"
    assert pages(result, 7000, 7100)[0].severity == "critical"


def test_the_budget_decides_pages_and_alpha_does_not(rng):
    frame = table(x=rng.standard_t(3, 60_000))
    counts = [len(pages(run(frame, budget=budget))) for budget in (1, 4, 20)]
    assert counts[0] < counts[1] < counts[2]
    assert counts[0] <= 1.5 * 6 + 3
    assert counts[1] <= 1.5 * 24
    rows = [[page.row for page in pages(run(frame, alpha=alpha))] for alpha in (0.001, 0.05)]
    assert rows[0] == rows[1]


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
