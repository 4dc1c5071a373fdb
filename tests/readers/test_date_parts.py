"""A part of a date is no reading, whatever it is called."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.readers.reading import read, stamp


def log(names, form, minutes, start="2025-03-14 16:00"):
    moments = (datetime.fromisoformat(start) + timedelta(minutes=minutes * n) for n in range(150))
    rows = (f"{moment:{form}},0,{n * 37 % 50},{n % 7}.5\n" for n, moment in enumerate(moments))
    return f"{names},rain_mm,wind,temp\n" + "".join(rows)


@pytest.mark.parametrize("minutes", [1, 10, 30, 60])
@pytest.mark.parametrize(
    "names, form",
    [
        ("Year,DOY,MST", "%Y,%j,%H%M"),
        ("Year,Julian Day,Time", "%Y,%j,%H%M"),
        ("YY,MM,DD,hh,mm", "%y,%m,%d,%H,%M"),
        ("YEAR,MO,DY,HR", "%Y,%m,%d,%H"),
        ("Year_RTM,Day_RTM,Hour_Minute_RTM", "%Y,%j,%H%M"),
        ("Jahr,Monat,Tag,Stunde", "%Y,%m,%d,%H"),
        ("rok,miesiac,dzien,godzina", "%Y,%m,%d,%H"),
        ("day,UTC", "%Y%m%d,%H%M%S"),
        ("Date,Time", "%y%m%d,%H%M%S"),
        ("date,hour", "%Y-%m-%d,%H"),
        ("date,PST", "%Y%m%d,%H%M"),
        ("time,day_of_week", "%Y-%m-%d %H:%M,%w"),
    ],
)
def test_parts_of_a_date_are_the_time_or_are_left_out_with_a_warning(names, form, minutes):
    result = read(log(names, form, minutes))
    assert result.layout.readings == ("rain_mm", "wind", "temp")
    parts = [name for name in names.split(",") if name not in (result.layout.time or "")]
    assert all(repr(name) in result.warned for name in parts)
    if names in ("rok,miesiac,dzien,godzina", "Date,Time"):  # nothing says which is the day
        assert result.layout.time is None and "join such parts" in result.warned
    else:
        start, grain = datetime(2025, 3, 14, 16, tzinfo=UTC).timestamp(), 1 if "M" in form else 60
        assert result.seconds == [start + 60 * (minutes * n // grain * grain) for n in range(150)]


@pytest.mark.parametrize(
    "names, form",
    [
        ("Year,DOY,hhmm", "%Y,%j,%H%M"),
        ("Year,Day of year,Hour,Minute", "%Y,%j,%H,%M"),
        ("Day,Month,Year,Hour,Minute,Second", "%d,%m,%Y,%H,%M,%S"),
        ("year,jday,month,day,hour,min", "%Y,%j,%m,%d,%H,%M"),
        ("date,hh,mm", "%d.%m.%Y,%H,%M"),
    ],
)
def test_a_time_in_parts_runs_into_a_new_year_and_a_new_run(names, form):
    text = log(names, form, 10, "2024-12-31 04:00")
    whole, first = read(text), read("".join(text.splitlines(True)[:110]))
    assert whole.seconds[0] == datetime(2024, 12, 31, 4, tzinfo=UTC).timestamp()
    assert set(np.diff(whole.seconds)) == {600}
    assert first.seconds + read(text, first.bookmark).seconds == whole.seconds


@pytest.mark.parametrize("names, day", [("Year,DOY,hhmm", "2025,73"), ("date,hhmm", "2025-03-14")])
def test_the_clock_2400_ends_its_day_and_a_bad_part_costs_only_its_time(names, day):
    clocks = [clock for clock in range(10, 2401, 10) if clock % 100 < 60] + [2500, "x"]
    result = read(f"{names},x\n" + "".join(f"{day},{c},{n % 7}.5\n" for n, c in enumerate(clocks)))
    assert result.seconds[-3:] == [datetime(2025, 3, 15, tzinfo=UTC).timestamp(), None, None]
    assert "cannot be read as a time" in result.notices[0]


@pytest.mark.parametrize(
    "names, form, seconds",
    [
        ("Date,Time,Millis", "{t:%F,%T},{ms}", 1),
        ("Date,Time,ms", "{t:%F,%T},{ms}", 0.25),
        ("Date,Time,x", "{t:%F,%T},{ms}", 1.013),
        ("tv_sec,tv_usec", "{epoch},{t:%f}", 0.3),
        ("Hours,Minutes,Seconds,Millis", "{t:%H,%M,%S},{ms}", 0.3),
        ("hh,mm", "{t:%H,%M}", 60),
        ("date,secs", "{t:%F %H:%M,%S}", 5),
        ("date,sod", "{t:%F},{of_day}", 10),
        ("time,load,nsm", "{t:%F %T},n/a,{of_day}", 900),
        ("time,hod", "{t:%F %T,%H}", 600),
        ("time,tz", "{t:%F %T},-5", 60),
    ],
)
def test_a_column_that_refines_or_repeats_the_time_is_left_out_with_a_warning(names, form, seconds):
    text = f"{names},wind,temp\n"
    for n in range(150):
        t = datetime(2025, 3, 14, 22, 57) + timedelta(seconds=0.12 + seconds * n)
        epoch = int(t.replace(tzinfo=UTC).timestamp())
        parts = form.format(t=t, ms=t.microsecond // 1000, epoch=epoch, of_day=epoch % 86400)
        text += f"{parts},{n * 37 % 50},{n % 5}\n"
    result = read(text)
    assert result.layout.readings == ("wind", "temp")
    assert repr(names.split(",")[-1]) in result.warned


@pytest.mark.parametrize("name, is_doubted", [("ms", True), ("latency_ms", False)])
def test_a_latency_beside_the_time_stays_a_reading(name, is_doubted):
    result = read(f"time,{name}\n" + "".join(f"{stamp(n)},{20 + n * 7 % 13}\n" for n in range(150)))
    assert (result.layout.readings, "--ignore" in result.warned) == ((name,), is_doubted)


def test_a_decimal_hour_beside_other_parts_is_one_too():
    rows = (f"2025,73,{n / 60:.3f},{n % 7}.5\n" for n in range(150))
    assert read("year,jday,dt,temp\n" + "".join(rows)).layout.readings == ("temp",)


def test_a_date_with_its_hour_is_not_taken_for_epoch_seconds():
    assert set(np.diff(read(log("MESS_DATUM", "%Y%m%d%H", 60)).seconds)) == {3600}


def test_a_part_that_is_named_by_use_is_a_reading():
    assert "DOY" in read(log("Year,DOY", "%Y,%j", 60), use=["DOY"]).layout.readings


def test_readings_that_resemble_parts_stay():
    rng = np.random.default_rng(0)
    rows = (
        f"2000,50,{rng.integers(55, 90)},{rng.integers(9)},{rng.integers(9, 20)},{100 + n // 20},"
        f"{rng.integers(900)}\n"
        for n in range(150)
    )
    names = "rpm_set,hz,hr,min,max,oil,kwh per hour"
    assert read(f"{names}\n" + "".join(rows)).layout.readings == tuple(names.split(","))


def test_a_part_that_first_comes_late_is_told_of():
    result = read('{"x": 1.5}\n' * 120 + '{"x": 1.5, "hour": 9}\n')
    assert result.layout.readings == ("x",) and "'hour' looks like a part" in result.notices[0]
