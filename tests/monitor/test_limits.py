"""Hard limits, and the time that is left before one is reached."""

import numpy as np
import pytest
from scipy.signal import lfilter

from river_sonar import Monitor

from .streams import DAY, monitor_for, pages, rows_of, run, steps, table


def course_of(result, kind):
    events = getattr(result, "events", result)
    return [(event.event, event.row) for event in events if event.kind == kind]


def limited(case, step, limit, values, **options):
    """The result for a reading with an upper limit, or for its mirror image with a lower one."""
    side = case.pick("side", 1, -1)
    bounds = (None, limit * case.unit) if side > 0 else (-limit * case.unit, None)
    return run(case.table(step, level=side * values), limits={"level": bounds}, **options)


def test_a_limit_pages_in_the_warm_up_and_for_as_long_as_it_is_passed(case):
    length, level = case.pick("length", 1500, 40, 6000), case.pick("level", 95, 5000)
    values = case.rng.normal(steps((level, length), (60, 200)), 0.5)
    result = limited(case, case.pick("step", 60, 1, 3600), 90, values)
    opened, (ending, row) = course_of(result, "limit")
    assert opened == ("opened", 0) and ending == "recovered" and length <= row < length + 120


def test_a_reading_that_flutters_about_its_limit_is_one_incident(case):
    level = steps((80, 500), (case.pick("level", 90, 89.5, 90.5), 3000), (80, 500))
    found = course_of(limited(case, 60, 90, case.rng.normal(level, 0.5)), "limit")
    assert [event for event, _ in found] == ["opened", "recovered"] and found[1][1] >= 3500


def test_a_limit_that_is_passed_each_night_never_becomes_routine(rng):
    is_job = np.arange(20 * 288) % 288 // 6 == 4
    result = run(table(300, temp=rng.normal(60 + 40 * is_job, 0.5)), limits={"temp": (None, 90)})
    assert rows_of(pages(result, kind="limit")) == [24 + 288 * day for day in range(20)]


@pytest.mark.parametrize(
    "options",
    [{"patience": 0}, {"patience": 5}, {"direction": {"x": "down"}}, {"least_change": {"x": 99}}],
    ids=str,
)
def test_no_other_option_silences_a_limit(rng, options):
    frame = table(x=rng.normal(steps((60, 500), (95, 1000)), 0.5))
    result = run(frame, limits={"x": (0, 90)}, budget=0.001, **options)
    assert course_of(result, "limit") == [("opened", 500)]


@pytest.mark.parametrize("verb", ["accept", "dismiss"])
def test_no_answer_silences_a_limit(rng, verb):
    frame = table(x=rng.normal(steps((60, 500), (95, 100), (60, 300), (95, 100)), 0.5))
    monitor = monitor_for(frame, limits={"x": (None, 90)})
    for page in pages(monitor.monitor_many(frame[:550]), kind=None):
        getattr(monitor, verb)(page.id)
    assert not monitor.mutes
    assert rows_of(pages(monitor.monitor_many(frame[550:]), kind="limit")) == [550, 900]


def course(result):
    return [(event.event, event.kind) for event in result.events if event.row >= 1000]


@pytest.mark.parametrize("length", [5, 100, 2000])
@pytest.mark.parametrize("wait", [0, 3])
def test_a_jump_past_a_limit_is_one_page_each_time(rng, length, wait):
    frame = table(x=rng.normal(steps((60, 1000), *[(95, length), (60, 500)] * 2), 0.5))
    result = run(frame, limits={"x": (None, 90)}, min_duration=wait, budget=0.01)
    assert course(result) == [("opened", "limit"), ("recovered", "limit")] * 2


@pytest.mark.parametrize(
    "levels", [(60, 95, 80), (60, 95, 500), (95, 95, 130)], ids=["not back", "worse", "always past"]
)
def test_a_limit_hides_no_further_fault(rng, levels):
    frame = table(x=rng.normal(steps(*zip(levels, (1000, 100, 100), strict=True)), 0.5))
    (row,) = rows_of(pages(run(frame, limits={"x": (None, 90)}, budget=0.01)))
    assert 1100 <= row < 1115


def test_a_dismissed_fault_that_gets_worse_pages_once_as_one_past_a_limit_does(rng):
    frame = table(x=rng.normal(steps((60, 1000), (95, 100), (500, 100)), 0.5))
    monitor = monitor_for(frame, budget=0.01)
    monitor.dismiss(pages(monitor.monitor_many(frame[:1050]))[-1].id)
    assert rows_of(pages(monitor.monitor_many(frame[1050:]))) == [1100]


def test_a_limit_hides_no_other_reading(rng):
    x, y = rng.normal(steps((60, 1000), (95, 100)), 0.5, (2, 1100))
    (page,) = pages(run(table(x=x, y=y), limits={"x": (None, 90)}, budget=0.01))
    assert "y" in [feature.name for feature in page.features]


def test_a_page_quotes_the_limit_and_the_limit_itself_is_allowed():
    monitor = Monitor(limits={"level": (10, 90)})
    assert monitor.monitor_many([{"level": 10}, {"level": 90}, {"level": None}]).events == []
    (page,) = monitor.watch_one({"level": 9.5})
    assert (page.summary, page.severity) == ("level 9.5 (below its limit of 10)", "critical")


def hours_ahead(result, full, step):
    return [(full - page.row) * step / 3600 for page in pages(result, kind="forecast")]


def test_a_disk_that_has_always_filled_pages_once_with_the_time_left(case):
    step, days = case.pick("step", 300, 60, 900, 3600), case.pick("days", 20, 5, 40)
    n_rows, noise = days * DAY // step, case.pick("noise", 0.2, 0, 0.02, 0.5)
    disk = case.rng.normal(np.linspace(20, 101, n_rows), noise)
    full = np.argmax(disk > 100)
    result = limited(case, step, 100, disk[:full])
    (hours,), (page,) = hours_ahead(result, full, step), pages(result, kind="forecast")
    assert 6 <= hours <= 36 and page.seconds_left / 3600 == pytest.approx(hours, rel=0.5)
    assert "will reach" in page.summary


def test_a_disk_that_is_cleaned_each_night_is_quiet_until_the_cleaning_stops(case):
    step, top = case.pick("step", 300, 60, 1800), case.pick("top", 85, 70, 92)
    day, start = DAY // step, case.pick("start", 0, 0.3, 0.8)
    age = np.arange(int(start * day), 23 * day) / day
    disk = case.rng.normal(40 + (top - 40) * np.where(age < 21, age % 1, age - 20), 0.2)
    result = limited(case, step, 100, disk)
    (forecast,), (breach,) = pages(result, kind="forecast"), pages(result, kind="limit")
    assert age[forecast.row] > 21 and forecast.row < breach.row
    assert course_of(result, "forecast")[1] == ("superseded", breach.row)


def cleaned(case, tops, days=7, last_pace=1):
    """Hourly values that climb to each top in turn and then to the limit, and the last start."""
    length = 24 * days
    last = np.arange(20, 100, last_pace * (tops[-1] - 20) / length)
    disk = np.concatenate([*(np.linspace(20, top, length) for top in tops), last])
    start = case.pick("start", 0, 5, 14)
    return case.rng.normal(disk, 0.1)[start:], length * len(tops) - start


@pytest.mark.parametrize(("days", "top"), [(3, 90), (7, 94), (14, 97), (30, 98.5)])
def test_a_regular_cleaning_pages_twice_and_then_only_when_it_fails(case, days, top):
    disk, last = cleaned(case, [top] * 8, days)
    rows = rows_of(pages(limited(case, 3600, 100, disk), kind="forecast"))
    assert len(rows) == 3 and rows[1] < 2 * 24 * days
    assert last + 24 * days <= rows[2] <= len(disk) - 3


@pytest.mark.parametrize("pace", [2, 4])
def test_a_climb_that_is_faster_than_the_routine_pages_below_its_height(case, pace):
    disk, _ = cleaned(case, [94] * 5, last_pace=pace)
    (hours,) = hours_ahead(limited(case, 3600, 100, disk), len(disk), 3600)[2:]
    assert 18 < hours < 30


def test_climbs_that_end_at_different_heights_are_no_routine(case):
    disk, _ = cleaned(case, [92, 98, 92, 98, 92])
    found = pages(limited(case, 3600, 100, disk), kind="forecast")
    assert len(found) == 6 and all(page.seconds_left > DAY / 2 for page in found)


def test_a_person_who_cleans_at_each_page_is_not_warned_later_and_later(rng):
    monitor, level, hours_left = Monitor(time="time", limits={"disk": (None, 100)}), 20, []
    for hour in range(24 * 100):
        level += 0.4
        events = monitor.watch_one({"time": 3600 * hour, "disk": rng.normal(level, 0.05)})
        if ("opened", "forecast") in [(event.event, event.kind) for event in events]:
            hours_left.append((100 - level) / 0.4)
            level = 20
    assert len(hours_left) >= 11 and min(hours_left) > 9 and max(hours_left[-2:]) > 20


def uneven_growth(case, shape):
    """What a disk gains in each half hour of 60 days."""
    hour = np.arange(60 * 48) / 2 + case.pick("hour", 0, 31, 77, 130)
    is_weekday = hour // 24 % 7 < 5
    return {
        "random steps": (case.rng.random(len(hour)) < 1 / 8) * case.rng.exponential(0.5, len(hour)),
        "slow weekends": np.where(is_weekday, 0.12, 0.01),
        "office hours": 0.4 * (is_weekday & (hour % 24 >= 8) & (hour % 24 < 18)),
        "nightly jump": 11.0 * (hour % 24 == 2),
    }[shape]


@pytest.mark.parametrize("shape", ["random steps", "slow weekends", "office hours", "nightly jump"])
@pytest.mark.parametrize("start", [10, 18, 26, 34, 42])
def test_a_disk_that_grows_unevenly_pages_once_before_it_is_full(case, shape, start):
    disk = case.rng.normal(start + np.cumsum(uneven_growth(case, shape)), 0.03)
    full = np.argmax(disk > 100)
    (hours,) = hours_ahead(limited(case, 1800, 100, disk[:full]), full, 1800)
    assert 0 < hours < 5 * 24


def test_a_forecast_recovers_some_days_after_the_growth_has_stopped(case):
    disk = case.rng.normal(np.r_[np.linspace(50, 97, 240), np.full(200, 97)], 0.05)
    opened, (ending, row) = course_of(limited(case, 3600, 100, disk), "forecast")
    assert opened[1] < 240 and ending == "recovered" and 240 + 48 < row < 240 + 120


@pytest.mark.parametrize("hours", [1, 5, 20])
def test_a_disk_that_fills_on_its_first_day_is_foreseen(case, hours):
    disk = case.rng.normal(np.linspace(20, 100, 60 * hours), 0.1)
    (ahead,) = hours_ahead(limited(case, 60, 100, disk), len(disk), 60)
    assert min(hours / 2, 1.5) < ahead < 2.5


def test_a_daily_swing_on_top_of_a_slow_climb_pages_once(case):
    row, swing = np.arange(20 * 288), case.pick("swing", 5, 2, 12)
    disk = 20 + row / 70 + swing * np.sin(2 * np.pi * row / 288 + case.pick("phase", 0, 2, 4))
    disk = case.rng.normal(disk, 0.2)
    full = np.argmax(disk > 100)
    (hours,) = hours_ahead(limited(case, 300, 100, disk[:full]), full, 300)
    assert 0 < hours < 52


def test_a_leak_after_a_long_calm_is_foreseen(case):
    hours = case.pick("hours", 12, 3, 60)
    memory = np.r_[np.full(4000, 40), np.linspace(40, 100, 60 * hours)]
    result = limited(case, 60, 100, case.rng.normal(memory, 0.3))
    (ahead,) = hours_ahead(result, len(memory), 60)
    assert min(hours, 24) / 3 < ahead < 30


@pytest.mark.parametrize("shape", ["daily", "step", "two steps", "wander"])
def test_a_reading_that_only_moves_about_gets_no_forecast(case, shape):
    row, noise = np.arange(21 * 288), case.rng.normal(size=(2, 21 * 288))
    level = {
        "daily": 55 + 30 * np.sin(2 * np.pi * row / 288 + case.pick("phase", 0, 2, 4)),
        "step": 40 + 50 * (row > 3000),
        "two steps": 40 + 25 * (row > 3000) + 25 * (row > 3400),
        "wander": 60 + lfilter([0.5], [1, -0.99], noise[0]),
    }[shape]
    assert not pages(limited(case, 300, 100, level + noise[1] / 2), kind="forecast")


@pytest.mark.parametrize(("horizon", "expected"), [("3d", [72]), ("6h", [6]), (None, [])])
def test_the_horizon_says_how_early_the_page_comes(rng, horizon, expected):
    frame = table(300, disk=rng.normal(np.linspace(20, 100, 5760), 0.05))
    result = run(frame, limits={"disk": (None, 100)}, horizon=horizon)
    assert hours_ahead(result, 5760, 300) == pytest.approx(expected, rel=0.2)


def test_a_forecast_recovers_when_the_disk_is_emptied_and_the_next_one_pages(rng):
    disk = rng.normal(np.tile(np.linspace(50, 98, 10 * 288), 2), 0.1)
    found = course_of(run(table(300, disk=disk), limits={"disk": (None, 100)}), "forecast")
    assert [event for event, _ in found] == ["opened", "recovered", "opened"]
    assert 2880 <= found[1][1] < 2900 and abs(found[2][1] - found[0][1] - 2880) < 50


@pytest.mark.parametrize("verb", ["accept", "dismiss"])
def test_an_answered_forecast_stays_quiet_and_the_limit_still_pages(rng, verb):
    frame = table(300, disk=rng.normal(np.linspace(20, 104, 6000), 0.1))
    monitor = monitor_for(frame, limits={"disk": (None, 100)})
    (page,) = pages(monitor.monitor_many(frame[:5600]), kind="forecast")
    getattr(monitor, verb)(page.id)
    result = monitor.monitor_many(frame[5600:])
    assert not pages(result, kind="forecast") and len(pages(result, kind="limit")) == 1


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("limits", {"temp": 90}),
        ("limits", {"temp": (90, 10)}),
        ("limits", {"temp": (None, None)}),
        ("limits", {"temp": (None, "90")}),
        ("limits", {"temp": (None, np.nan)}),
        ("categories", ["temp"]),
        ("horizon", "soon"),
        ("min_duration", -1),
        ("planned", True),
        ("holidays", "Narnia"),
        ("holidays", ["25 Dec"]),
    ],
)
def test_a_bad_value_is_refused_by_name_and_changes_nothing(option, value):
    monitor = Monitor(limits={"temp": (None, 90)})
    before = getattr(monitor, option)
    with pytest.raises((TypeError, ValueError), match=option):
        setattr(monitor, option, value)
    assert getattr(monitor, option) == before and monitor.watch_one({"temp": 91})
