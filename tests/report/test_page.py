import os
import pickle
import re
from dataclasses import replace

import numpy as np
import pytest

from river_sonar import Monitor
from river_sonar.incidents import Event, Feature, FleetTracker, IncidentTracker
from river_sonar.report import ReportCollector
from river_sonar.report import findings as findings_module
from river_sonar.report.chunk import FIRST_READING, ROW
from river_sonar.report.text import number
from tests.incidents.streams import Stream, add_rows
from tests.report.pages import eventful, report_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def excerpts(report):
    report.render()
    return sorted(report._findings.excerpts.values(), key=lambda excerpt: excerpt.opened.row)


def test_the_page_does_not_depend_on_batches():
    assert report_of(eventful(), [1, 30, 700]).render() == report_of(eventful()).render()


def test_an_incident_is_drawn_with_rows_before_and_after():
    stream = eventful()
    stuck, anomaly, _ = excerpts(report_of(stream, [64]))
    rows = np.arange(4_061 - 90, 4_150 + 41)
    assert np.array_equal(stuck.table[:, ROW], rows)
    assert np.array_equal(stuck.table[:, FIRST_READING], stream.readings[rows, 0])
    assert anomaly.table[[0, -1], ROW].tolist() == [6_000 - 90, 6_499 + 40]
    assert f"leave out {90 + 500 + 40 - len(anomaly.table)} rows" in report_of(stream).render()


def test_a_keys_incident_is_drawn_from_its_own_rows():
    stream = Stream.quiet(9_000, keys=np.arange(9_000) % 30)
    stream.alarms[6_007] = stream.extreme[6_007] = True
    (excerpt,) = excerpts(report_of(stream, [500]))
    assert excerpt.table[0, ROW] == 6_007 - 90 * 30
    assert set(np.diff(excerpt.table[:, ROW])) == {30}


def test_a_reading_keeps_its_name_when_columns_change():
    tracker, report = IncidentTracker(), ReportCollector()
    first, second = Stream.quiet(200, ["a", "b"]), Stream.quiet(30, ["b"], seed=1)
    first.feed(tracker, report=report)
    second.feed(tracker, report=report)
    values = excerpts(report)[0].table[:, FIRST_READING]
    assert values[-31] == first.readings[-1, 0]
    assert np.isnan(values[-30:]).all()


def test_a_million_rows_make_a_small_page_that_states_its_caps():
    stream = Stream.quiet(1_000_000, list("abc"))
    stream.alarms[500::1_000] = stream.extreme[500::1_000] = True
    stream.scores[777_777] = 300.0
    report = report_of(stream, [20_000])
    page = report.render()
    assert "The latest 100 of 1,000 are drawn" in page
    assert ">300</text>" in page  # one row's peak survives the bucketing
    drawn = [excerpt.opened.row // 1_000 for excerpt in excerpts(report)]
    assert drawn == [*range(900, 1_000)]
    assert len(page) < 1_500_000
    assert len(pickle.dumps(report)) < 4_000_000


def test_keys_are_listed_by_their_incidents(monkeypatch):
    monkeypatch.setattr(findings_module, "MAX_KEYS", 9_000)
    stream = Stream.quiet(20_000, ["a"], keys=[f"k{i % 10_000}" for i in range(20_000)])
    rows = [5, 700, 10_700, 9_500]
    stream.alarms[rows] = stream.extreme[rows] = stream.restarts[rows] = True
    page = report_of(stream).render()
    listed = re.findall(r"<tr><td>(?:<a [^>]*>)?(k\d+)", page)
    assert (listed[:3], len(listed)) == (["k700", "k5", "k0"], 200)
    assert "count only in the totals" in page and "No rows of this incident" in page
    assert len(page) < 200_000


@pytest.mark.parametrize("told", [True, False])
def test_a_resumed_run_shows_an_incident_that_was_already_open(told):
    stream, tracker, report = eventful(), IncidentTracker(), ReportCollector()
    stream.feed(tracker, stop=6_200)
    if told:
        report.add_events(tracker.open_incidents)
    at = slice(6_200, 7_000)
    batch = stream.names, stream.readings[at], stream.result(at)
    add_rows(report, *batch, tracker.update(*batch), first_row=6_200)
    page = report.render()
    assert (
        "accepted by time, wrong for 500 rows" if told else "1 incident of an earlier run ended"
    ) in page
    assert report._findings.timeline.any_open("anomaly").sum() == 300


@pytest.mark.parametrize("size", [0, 1, 300])
@pytest.mark.parametrize("value", [0.0, 1.7e308, 5e-324, np.nan, np.inf])
def test_awkward_numbers_still_draw(size, value, tmp_path):
    stream = Stream.quiet(size, ["\udcff"], times=np.full(size, min(value, 2.5e11)))
    stream.readings[:, 0] = np.resize([value, -value], size)
    stream.scores[:] = stream.readings[:, 0]
    stream.alarms[-1:] = stream.extreme[-1:] = True
    report_of(stream).write(tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert ("<svg" if size else "no new rows") in page
    assert not re.search(r"(?<![a-z])(nan|inf)", page)


def test_a_silence_says_how_long_it_was():
    stream = Stream.quiet(300, times=1.7e9 + np.arange(300))
    stream.times[200:] += 9_000
    assert "no rows for 2.5 hours" in report_of(stream).render()


def test_numbers_keep_the_digits_that_differ():
    assert number(1e9 + 1.25, spread=4) == "1,000,000,001.2"
    assert number(0.123456) == "0.1235"


def test_an_open_incident_is_drawn_first_however_many_have_come_since():
    stream = Stream.quiet(30_000)
    stream.readings[500:, 0] = np.nan
    stream.alarms[1_000::100] = stream.extreme[1_000::100] = True
    page = report_of(stream, [700]).render()
    assert re.findall(r'<summary>\s*<span class="badge (\w+)', page)[:2] == ["missing", "anomaly"]
    assert re.findall(r"Paged at row ([\d,]+)", page)[:3] == ["519", "29,900", "29,800"]


def test_only_the_rows_that_were_wrong_are_shaded():
    stream = Stream.quiet(1_000)
    stream.alarms[500:520] = stream.alarms[540] = True
    (excerpt,) = excerpts(report_of(stream))
    assert (excerpt.opened.row, excerpt.closed.row) == (502, 590)
    assert excerpt.table[excerpt.is_wrong(), ROW].tolist() == [*range(500, 520)]


def test_charts_have_the_rows_own_clock_and_the_range_of_each_moment():
    stream, report = (
        Stream.quiet(600, times=1_740_960_000 + 60.0 * np.arange(600)),
        ReportCollector(),
    )
    stream.alarms[300:310] = True
    ranges = np.arange(600.0)[:, None] + [-1, 1]
    batch = stream.names, stream.readings, replace(stream.result(), expected={"b": ranges})
    events = IncidentTracker().update(*batch, times=stream.times)
    add_rows(report, *batch, events, times=stream.times, offsets=np.full(600, 3_600))
    (excerpt,) = excerpts(report)
    assert np.array_equal(excerpt.table[:, FIRST_READING + 1], excerpt.table[:, ROW] - 1)
    assert report.render().partition("</details>")[0].count(">Mar 03 04:30<") == 3
    assert "UTC+01:00" in report.render() and "Paged at 2025-03-03 06:02:00" in report.render()
    assert "since 2025-03-03 06:00:00" in report.render()


def test_an_incident_that_a_worse_one_took_over_is_not_called_recovered():
    readings = np.random.default_rng(0).normal(size=(1_200, 1))
    readings[1_000:] += 30
    readings[1_100:] += 1_000
    result, report = Monitor(seed=1).monitor_many(readings, expected=True), ReportCollector()
    add_rows(
        report, [0], readings, result, [event for event in result.events if event.row >= 1_000]
    )
    states = re.findall(r'<span class="state[^>]*>(\w+)', report.render())
    assert states[0] == "still" and set(states[1:]) == {"superseded"}


def test_a_silence_seen_by_the_clock_is_drawn_after_the_last_row():
    stream, report = Stream.quiet(100, keys=["k"] * 100, times=np.arange(100.0)), ReportCollector()
    stream.feed(fleet := FleetTracker(), report=report)
    report.add_events(fleet.tick(500))
    shade, line = (
        re.search(f'"{style}" d="M([^"]*)', report.render())[1]
        for style in ("shade silent", "series")
    )
    assert float(shade.split(",")[0]) > float(line.split()[-1].split(",")[0])
    assert "since 99 s" in report.render()


def test_a_failed_write_leaves_the_old_report_whole(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path = tmp_path / "report.html"
    path.write_text("the old report")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        report_of(eventful()).write(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the old report"]


def test_the_charts_start_before_a_fault_that_paged_late():
    stream, report = Stream.quiet(2_000, times=1.7e9 + np.arange(2_000)), ReportCollector()
    stuck = Event("opened", "1", "stuck", 1_500, 1.7e9 + 1_500, None, (Feature("a", 1.0, 0, 2),))
    stuck = replace(stuck, wrong_rows=701, since=1.7e9 + 800)
    add_rows(report, stream.names, stream.readings, stream.result(), [stuck], times=stream.times)
    (excerpt,) = excerpts(report)
    rows = excerpt.table[:, ROW]
    assert (rows[0], rows[excerpt.is_wrong()][0]) == (710, 800) and 1_500 in rows
    assert len(rows) < 500


def test_a_rerun_with_no_rows_loses_no_open_incident(tmp_path):
    path, tracker, first = tmp_path / "report.html", IncidentTracker(), ReportCollector()
    eventful().feed(tracker, report=first)
    first.write(path)
    rerun = ReportCollector()
    rerun.add_events(tracker.open_incidents)
    assert not rerun.write(path) and path.read_text("utf-8") == first.render()
    assert "no new rows" in rerun.render() and "flow is missing" in rerun.render()
    rerun.add_events(tracker.accept())
    assert rerun.write(path) and "still open" not in path.read_text("utf-8")


@pytest.mark.parametrize("keys, warning", [(None, "no all-clear"), ("ab", "for 1 of 2 keys")])
def test_a_warm_up_that_never_ended_is_no_all_clear(keys, warning):
    stream, report = Stream.quiet(50), ReportCollector()
    result = replace(stream.result(), thresholds=np.resize([np.inf, 0.7 if keys else np.inf], 50))
    add_rows(report, stream.names, stream.readings, result, [], keys=keys and keys * 25)
    assert warning in report.render() and "No incident opened." not in report.render()


def test_every_key_has_a_name_of_its_own():
    long = "x" * 300
    keys = [f"{long}1{long}", f"{long}2{long}", "", "a\u200b", "a"]
    page = report_of(Stream.quiet(100, keys=keys * 20)).render()
    names = re.findall("<tr><td>(.*)</td>", page)
    assert len(set(names)) == 5 and "(empty)" in names and "a\\u200b" in names


def test_incidents_of_a_file_sorted_by_key_are_in_order_of_time():
    keys, times = [*"a" * 500, *"b" * 500], 1.7e9 + np.arange(1_000) % 500
    stream, report = Stream.quiet(1_000, keys=keys, times=times), ReportCollector()
    events = [
        Event("opened", f"{row}", "anomaly", row, times[row], keys[row], ()) for row in (400, 600)
    ]
    add_rows(report, stream.names, stream.readings, stream.result(), events, times=times, keys=keys)
    assert re.findall('class="key">(.)', report.render()) == ["a", "b"]
    assert "not in order of time" in report.render()


def test_a_counter_is_called_a_rate():
    report = ReportCollector(rates=["Heat"])
    eventful().feed(IncidentTracker(), report=report)
    assert "<b>heat (rate per second)</b>" in report.render() and "<b>flow</b>" in report.render()


def test_a_group_is_one_incident_that_counts_for_each_of_its_keys():
    keys = [*"abcd"] * 100
    stream, report = Stream.quiet(400, keys=keys), ReportCollector()
    opened = Event(
        "opened", "1", "anomaly", 202, None, None, (Feature("a", 9.0, 0, 2),), keys=("b", "c")
    )
    retired = replace(opened, event="retired", row=300, keys=("b", "c", "d"))
    add_rows(report, stream.names, stream.readings, stream.result(), [opened, retired], keys=keys)
    page = " ".join(report.render().split())
    assert set(excerpts(report)[0].table[:, ROW] % 4) == {1}
    for words in "3 keys</span>", "Keys: b, c, d.", "3 of 4 keys had an incident", ">retired":
        assert words in page
    assert page.count("3 keys") == 1


def test_an_opening_that_comes_after_its_row_is_drawn_with_that_row():
    stream, report = Stream.quiet(300), ReportCollector()
    add_rows(report, stream.names, stream.readings, stream.result(), [])
    report.render()
    report.add_events([Event("opened", "1", "peer", 295, None, None, (Feature("a", 9.0, 4, 5),))])
    assert excerpts(report)[0].table[-10:, ROW].tolist() == [*range(290, 300)]
    assert ">paged<" in report.render() and "its peers 4 to 5" in report.render()


def test_limits_are_drawn_and_a_forecast_names_its_time():
    times = 1_741_910_400 + 60.0 * np.arange(2_400)
    disk = np.random.default_rng(0).normal(40, 0.1, 2_400) + np.arange(-1_700, 700).clip(0) / 10
    monitor, report = Monitor(limits={0: (10, 100)}), ReportCollector()
    result = monitor.monitor_many(disk[:, None], times=times, expected=True)
    add_rows(report, [0], disk[:, None], result, result.events, times=times)
    page = report.render()
    assert "above its limit of 100" in page and "with its limit at 10 and 100" in page
    assert re.search(r"on course to reach 100 by 2025-03-15 1[45]:", page)  # it does at 14:20
    assert page.count('<path class="bound"') == 3
