"""Faults that must last before they page, planned work, and holidays."""

import numpy as np
import pandas as pd
import pytest

from river_sonar import Monitor

from .streams import DAY, monitor_for, pages, rows_of, run, steps, table, working_weeks


def test_a_fault_pages_once_it_has_lasted(case):
    step, n_rows = case.pick("step", 60, 1, 900), case.pick("rows", 10, 30)
    least, level = case.pick("least", f"{n_rows * step}s", n_rows), case.pick("level", 90, 0, 900)
    cpu = steps((30, 3000), (level, n_rows // 2), (30, 1000 - n_rows // 2), (level, 60))
    (page,) = pages(run(case.table(step, cpu=case.rng.normal(cpu, 2)), min_duration=least), 3000)
    assert 4000 + n_rows - 1 <= page.row <= 4000 + n_rows + 5


def test_brief_faults_do_not_add_up(case):
    is_brief = (np.arange(4000) >= 3000) & (np.arange(4000) % case.pick("every", 20, 12, 45) < 5)
    frame = case.table(cpu=case.rng.normal(30 + case.pick("size", 60, 25, 900) * is_brief, 2))
    assert not pages(run(frame[:3300], min_duration="10m"), 3000)


@pytest.mark.parametrize(("shift", "noise"), [(3, 1), (0, 5)], ids=["mild", "rough"])
def test_a_lasting_fault_pages_though_some_of_its_values_look_right(case, shift, noise):
    x = np.r_[case.rng.normal(size=3000), case.rng.normal(shift, noise, 300)]
    x[3000:3003] += case.pick("onset", 0, 40)
    assert pages(run(case.table(x=x), min_duration=30), 3029, 3200, "x")


def test_a_limit_must_be_passed_without_a_break(rng):
    temp = steps((60, 100), (95, 8), (60, 1), (95, 8), (60, 183), (95, 30))
    result = run(table(temp=rng.normal(temp)), limits={"temp": (None, 90)}, min_duration="10m")
    assert rows_of(pages(result, kind="limit")) == [310]


@pytest.mark.parametrize("kind", ["stuck", "missing", "silent"])
def test_a_pause_must_last_too(rng, kind):
    frame = table(x=rng.normal(size=4000), y=rng.normal(size=4000))
    is_paused = steps((0, 1000), (1, 80), (0, 1920), (1, 500), (0, 500)) > 0
    frame.loc[is_paused, "x"] = 0.1 if kind == "stuck" else np.nan
    frame = frame[~is_paused] if kind == "silent" else frame
    assert len(pages(run(frame), kind=kind)) == 2
    (page,) = pages(run(frame, min_duration="2h"), kind=kind)
    assert page.time >= (frame.time[0] + pd.Timedelta(minutes=3120)).timestamp()


def stopped(case, planned, is_down, **options):
    """A pump that is stopped for work, which is told by a field or by `mute`."""
    down = case.pick("down", 0, 900)
    frame = case.table(flow=case.rng.normal(np.where(is_down, down, 120), 2))
    if case.pick("told", "field", "mute") == "field":
        return run(frame.assign(service=planned), planned="service", **options)
    monitor = monitor_for(frame, **options)
    for start, end in np.flatnonzero(np.diff(planned)).reshape(-1, 2) + 1:
        monitor.mute(frame.time[start], frame.time[end])
    return monitor.monitor_many(frame)


def test_planned_stops_are_quiet_and_a_pump_that_does_not_start_again_pages(case):
    length = case.pick("length", 700, 10, 1800)
    planned = steps((0, 3000), (1, length), (0, 2000 - length), (1, 120), (0, 80))
    result = stopped(case, planned, (planned > 0) | (np.arange(5200) >= 5120))
    (page,) = pages(result, 3000, kind=None)
    assert 5120 <= page.row < 5130


def test_a_limit_that_is_still_passed_after_the_work_pages_at_once(case):
    planned = steps((0, 300), (1, 100), (0, 50))
    limits = {"flow": (50 * case.unit, 200 * case.unit)}
    result = stopped(case, planned, np.arange(450) >= 300, limits=limits)
    assert rows_of(pages(result, kind="limit")) == [400]


@pytest.mark.parametrize("during", ["stuck", "missing", "silent"])
def test_a_sensor_may_pause_for_planned_work_and_no_longer(rng, during):
    frame = table(x=rng.normal(size=3000), y=rng.normal(size=3000))
    is_paused = steps((0, 1000), (1, 300), (0, 700), (1, 600), (0, 400)) > 0
    monitor = monitor_for(frame)
    for start in 1000, 2000:
        monitor.mute(frame.time[start], frame.time[start + 300])
    end = frame.time[2300].timestamp()
    frame.loc[is_paused, "x"] = 0.1 if during == "stuck" else np.nan
    result = monitor.monitor_many(frame[~is_paused] if during == "silent" else frame)
    (page,) = pages(result, kind=during)
    assert page.time > end


def test_planned_work_teaches_nothing(rng):
    frame = table(flow=rng.normal(120, 2, 4000), service=steps((0, 1000), (1, 2000), (0, 1000)))
    other = frame.assign(flow=frame.flow.where(frame.service == 0, rng.normal(0, 50, 4000)))
    first, second = (run(one, planned="service").scores for one in (frame, other))
    assert (first[3000:] == second[3000:]).all()


def test_planned_work_is_listed_until_it_ends_and_can_be_undone(rng):
    frame = table(flow=rng.normal(steps((120, 1000), (0, 100)), 2))
    monitor = monitor_for(frame, timezone="Europe/Berlin")
    id = monitor.mute(str(frame.time[1000]), str(frame.time[1099]))
    monitor.mute(frame.time[10], frame.time[20])
    assert not pages(monitor.monitor_many(frame[:1050]), 1000)
    assert [(mute.id, mute.reason) for mute in monitor.mutes] == [(id, "planned")]
    monitor.undo(id)
    assert pages(monitor.monitor_many(frame[1050:]), 1050, 1055) and not monitor.mutes


def test_a_flag_that_was_left_on_is_listed_and_can_be_undone(rng):
    frame = table(flow=rng.normal(steps((120, 1000), (0, 100)), 2), service=np.arange(1100) > 990)
    monitor = monitor_for(frame, planned="service")
    assert not pages(monitor.monitor_many(frame[:1050]), 990)
    (work,) = monitor.mutes
    monitor.undo(work.id)
    assert pages(monitor.monitor_many(frame[1050:]), 1050, 1055) and not monitor.mutes


@pytest.mark.parametrize("n_untimed", [1, 150, 400])
def test_rows_that_lack_their_time_are_covered_for_as_long_as_the_work_lasts(rng, n_untimed):
    frame = table(flow=rng.normal(steps((120, 1000), (0, 400)), 2))
    monitor = monitor_for(frame, limits={"flow": (50, None)})
    start, end = frame.time[1000], frame.time[1200]
    frame.loc[999 : 999 + n_untimed, "time"] = None
    monitor.monitor_many(frame[:1000])
    monitor.mute(start, end)
    events = monitor.monitor_many(frame[1000:]).events
    assert 1199 <= min(event.row for event in events if event.event == "opened") <= 1201


def test_work_that_could_never_apply_is_refused():
    monitor = Monitor()
    with pytest.raises(ValueError, match="must end after it starts"):
        monitor.mute("2025-03-03 12:00", "2025-03-03 11:00")
    monitor.watch_one({"flow": 1})
    with pytest.raises(ValueError, match="these rows have none"):
        monitor.mute("2025-03-03 12:00", "2025-03-03 13:00")


EASTER = 46, 49  # Good Friday and Easter Monday, in days from the first row


def easter(case, like):
    """Eight weeks in which each holiday has the load of the day with this number."""
    step = case.pick("step", 300, 600, 1800)
    day, peak = DAY // step, case.pick("peak", 400, 60, 9000)
    requests, spare = (working_weeks(case.rng, n, step, peak).reshape(-1, day) for n in (9, 2))
    requests[list(EASTER)] = spare[[like, like + 7]]
    return case.table(step, requests=requests.ravel()), day


@pytest.mark.parametrize("like", [0, 6], ids=["weekday", "sunday"])
def test_a_holiday_may_look_like_its_weekday_or_like_a_sunday(case, like):
    frame, day = easter(case, like)
    holidays = case.pick("holidays", "DE", "DE-BY", ["2025-04-18", "2025-04-21"])
    assert not pages(run(frame, holidays=holidays), 46 * day, 53 * day, "requests")
    assert like == 0 or case.is_varied or pages(run(frame), 46 * day, 47 * day, "requests")


def test_a_fault_on_a_holiday_pages(case):
    frame, day = easter(case, 6)
    noon = 46 * day + day // 2
    frame.loc[noon : noon + 10, "requests"] = 3 * frame.requests.max()
    assert pages(run(frame, holidays="DE"), noon, noon + 4, "requests")


def test_holidays_do_not_teach_their_weekday(case):
    step = case.pick("step", 600, 900)
    day, fridays = DAY // step, [32, 39, 46]
    requests = working_weeks(case.rng, 9, step).reshape(-1, day)
    requests[[*fridays, 60]] = requests[[6, 13, 20, 27]]
    frame = case.table(step, requests=requests.ravel())
    result = run(frame, holidays=[frame.time[friday * day] for friday in fridays])
    assert not pages(result, 53 * day, 54 * day, "requests")
    assert pages(result, 60 * day, 60.5 * day, "requests")


@pytest.mark.parametrize("kind", ["silent", "missing"])
@pytest.mark.parametrize("hours", [(0, 24), (7, 18)], ids=["shifts", "office"])
def test_a_plant_that_stops_at_weekends_may_stop_on_holidays_and_on_no_other_day(rng, hours, kind):
    day, hour = np.divmod(np.arange(10 * 7 * 144) / 6, 24)
    is_on = (day % 7 < 5) & (hour >= hours[0]) & (hour < hours[1])
    is_on &= ~np.isin(day, [*EASTER, 59, 65])  # the first of May, and a day that is no holiday
    frame = table(600, x=np.where(is_on, rng.normal(size=len(day)), np.nan), y=hour)
    monitor, events = monitor_for(frame, holidays="DE"), []
    for x, is_sent in zip(frame.to_dict("records"), is_on | (kind == "missing"), strict=True):
        events += monitor.watch_one(x) if is_sent else monitor.tick(x["time"])
    days = [(page.time - frame.time[0].timestamp()) // DAY for page in pages(events, kind=kind)]
    assert [day for day in days if day > 28] == [65]


@pytest.mark.parametrize(
    "option", [{"holidays": "DE"}, {"min_duration": "10m"}, {"budget": "1/week"}], ids=str
)
def test_an_option_that_needs_times_draws_a_warning_without_them(rng, option):
    with pytest.warns(UserWarning, match=f"{[*option][0]} goes by the rows' times"):
        run(table(None, x=rng.normal(size=150)), **option)
