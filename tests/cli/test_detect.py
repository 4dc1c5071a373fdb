import datetime as dt
import re
from pathlib import Path

import numpy as np
import pytest

from river_sonar import Monitor
from river_sonar.cli.output import csv_cell
from river_sonar.run.counters import to_rates
from tests.cli.running import assert_same, pump, save
from tests.shared import shared_path

GAPS = {"campbell_toa5.dat", "zeek_conn.log", "zeek_conn_json.log.gz"}
WHOLE = {"cicids_style.csv", "influx_annotated.csv", "grafana_units.csv", "cut_off.csv"}


@pytest.mark.parametrize("name", sorted(GAPS | WHOLE))
def test_awkward_files_give_the_clean_result(cli, name):
    lines = shared_path("cases/clean.csv").read_text().splitlines(keepends=True)
    for row in [0, 1, 2, *range(120, 125)] if name in GAPS else []:
        lines[row + 1] = re.sub(",[^,]*", ",", lines[row + 1], count=1)
    run = cli("detect", shared_path(f"cases/{name}"))
    assert_same(run.rows, cli("detect", save(lines)).rows, ["row", "alarm"])
    assert run.rows[350]["reason"].startswith("bearing_temp 96.42 (usual ")
    assert ("line 402: skipped" in run.err) == (name == "cut_off.csv")


def test_rows_are_those_of_the_default_monitor(cli):
    lines = pump(fault=[300])
    values = np.loadtxt(lines[1:], delimiter=",", usecols=(1, 2)).tolist()
    times = [line.partition(",")[0] for line in lines[1:]]
    rows = [{"time": t, "flow": a, "temp": b} for t, (a, b) in zip(times, values, strict=True)]
    expected = Monitor(time="time", seed=1).monitor_many(rows)
    run = cli("detect", save(lines), "--format", "jsonl")
    assert [row["score"] for row in run.objects] == pytest.approx(expected.scores, abs=1e-4)
    assert [row["alarm"] for row in run.objects] == expected.alarms.tolist()
    assert "Readings: flow, temp" in run.err and "Warm-up ended at row 100" in run.err
    assert "Read 500 rows" in run.err and "\r" not in run.err


def test_alarms_only_keeps_just_the_alarms(cli):
    everything = cli("detect", save(pump(fault=[300]))).rows
    alarms = cli("detect", "pump.csv", "--alarms-only").rows
    assert alarms == [row for row in everything if row["alarm"] == "1"] != []


def test_progress_shows_on_a_terminal(cli, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert re.search(r"\r\[#+\] 100%", cli("detect", save(pump())).err)


def test_a_short_file_says_that_it_never_warmed_up(cli):
    assert "warm-up never ended" in cli("detect", save(pump(50))).err


def test_each_key_has_the_result_of_its_rows_alone(cli):
    lines = pump(600, keys="AB", fault=[401])
    rows = cli("detect", save(lines), "--key", "pump").rows
    assert_same(rows[1::2], cli("detect", save(lines[::2])).rows, ["time", "alarm"])


def test_logged_readings_are_explained_in_their_own_units(cli):
    sizes = np.random.default_rng(1).lognormal(10, 1, 500)
    sizes[400] = 1e30
    rows = cli("detect", save(pump(size=sizes.item)), "--log", "Size").rows
    low, high = re.match(r"size 1e\+30 \(usual (\S+) to (\S+)\)", rows[400]["reason"]).groups()
    assert 100 < float(low) < np.exp(10) < float(high) < 1e7


@pytest.mark.parametrize(("seconds", "per"), [(None, 1), (np.arange(6) * 2.0, 2)])
def test_counters_become_rates_across_batches_and_resets(seconds, per):
    values, totals, rates = np.array([[10], [14], [np.nan], [26], [3], [5]]), {}, []
    for part in slice(0, 3), slice(3, 6):
        times = None if seconds is None else seconds[part]
        found, totals = to_rates(("n",), values[part], ("n",), times, None, totals)
        rates += found[:, 0].tolist()
    np.testing.assert_equal(np.array(rates) * per, [np.nan, 4, np.nan, 6, np.nan, 2])


def test_a_negative_code_can_be_declared_missing(cli):
    coded = save(pump(level=lambda i: "-9.9E+37" if i == 300 else i % 7), "coded.csv")
    empty = save(pump(level=lambda i: "" if i == 300 else i % 7))
    assert_same(cli("detect", coded, "--missing", "-9.9E+37").rows, cli("detect", empty).rows)


def test_no_command_lists_the_commands(cli):
    assert "evaluate" in cli(status=2).err


def test_names_and_keys_are_no_formulas(cli):
    lines = pump(keys=["@key"], fault=[300])
    lines[0] = "time,flow,=temp,+pump\n"
    row = cli("detect", save(lines), "--key", "+pump").rows[300]
    assert row["'+pump"] == "'@key" and row["reason"].startswith("'=temp")
    assert [csv_cell(cell) for cell in ("-5", "-5+x", 'a,"b')] == ["-5", "'-5+x", '"a,""b"']


@pytest.mark.parametrize(
    ("options", "ends", "by"),
    [
        ("--patience 100", "accepted", "time"),
        ("--patience 100s", "accepted", "time"),
        ("--patience never", "recovered", None),
        ("--patience auto", "recovered", None),
        ("", "recovered", None),
    ],
)
def test_patience_decides_how_a_critical_incident_ends(cli, options, ends, by):
    file = save(pump(1400, fault=range(300, 1250)))
    events = cli("detect", file, "--incidents", *options.split(), "--report", "r.html").objects
    opened = next(event for event in events if event["row"] >= 300)
    (end,) = (event for event in events if event["id"] == opened["id"] and event != opened)
    assert opened["time"] == f"2025-03-14T00:05:{opened['row'] - 300:02}"
    assert opened["features"][0]["name"] == "temp"
    assert (end["event"], end["by"]) == (ends, by)
    assert 390 < end["row"] < 410 if by else end["row"] >= 1250
    assert "temp" in Path("r.html").read_text(encoding="utf-8")


def test_a_worse_incident_opens_before_the_one_that_it_supersedes_ends(cli):
    lines = pump(1_200, level=lambda i: i * 7 % 5 + 100 * (i >= 1_000) + 9_000 * (i >= 1_100))
    *_, opened, ended = cli("detect", save(lines), "--incidents").objects
    assert (opened["event"], ended["event"]) == ("opened", "superseded")
    assert opened["row"] == ended["row"] >= 1_100 and "normal" not in ended["summary"]


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%dT%H:%M:%S+09:00", "%d.%m.%Y %H:%M", "%m/%d/%y %I:%M %p", "%a %b %d %H:%M:%S %Y"],
)
@pytest.mark.parametrize("zone", [[], ["--timezone", "America/Chicago"]])
def test_since_is_written_as_the_input_writes_its_times(cli, form, zone):
    times = [f"{dt.datetime(2025, 3, 31, 12) + dt.timedelta(minutes=i):{form}}" for i in range(900)]
    lines = pump(900, at=times.__getitem__, level=lambda i: "" if i >= 710 else i * 7 % 5)
    options = ["--time", "at", "--incidents", "--state", "s", *zone]
    events = cli("detect", save(lines), *options).objects + cli("accept", "s").objects
    missing = [(event["since"], event["by"]) for event in events if event["kind"] == "missing"]
    assert missing == [(times[710], None), (times[710], "person")]


@pytest.mark.parametrize("until", ["300", "2025-03-14T00:05:00"])
def test_a_frozen_model_keeps_alarming_and_warns(cli, until):
    file = save(pump(700, fault=range(300, 700)))
    run = cli("detect", file, "--learn-until", until, "--patience", 50)
    assert {row["alarm"] for row in run.rows[300:]} == {"1"}
    assert "frozen from row 300" in run.err and "alarms on most rows" in run.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--alpha 5", "between 0 and 1"),
        ("--patience soon", "or never"),
        ("--log nothing", "Its readings are flow, temp"),
        ("--counter nothing", "for --counter"),
        ("--patience 1w --ignore time", "needs times"),
        ("--no-learn", "--state"),
        ("--report pump.csv", "overwrite"),
        ("--report no/r.html", "cannot be written"),
        ("--state no/state", "cannot be saved"),
        ("--state pump.csv", "pump.csv"),
        ("--incidents --alarms-only", "Leave out"),
    ],
)
def test_wrong_calls_exit_2_and_say_why(cli, options, message):
    run = cli("detect", save(pump(120, keys="ABC")), *options.split(), status=2)
    assert message in run.err.splitlines()[-1] and not run.rows


def test_the_rows_before_one_key_too_many_are_answered(cli):
    run = cli("detect", save(pump(120, keys="ABC")), "--key", "pump", "--max-keys", 2, status=2)
    assert "'C' on line 4" in run.err.splitlines()[-1]
    assert [row["pump"] for row in run.rows] == ["A", "B"]
