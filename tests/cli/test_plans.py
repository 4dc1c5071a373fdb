"""Limits, time left, `--for`, planned work and holidays, from the command line."""

import datetime as dt
import time

import numpy as np
import pytest

from tests.cli.running import pump, save

MIDNIGHT = dt.datetime(2025, 3, 14, tzinfo=dt.UTC).timestamp()


def table(step=60, start=MIDNIGHT, **columns):
    times = (start + step * row for row in range(len(next(iter(columns.values())))))
    cells = {"time": [dt.datetime.fromtimestamp(t, dt.UTC).isoformat() for t in times]} | columns
    return [",".join(map(str, row)) + "\n" for row in [cells, *zip(*cells.values(), strict=True)]]


def noisy(means, lengths=1, spread=0.5):
    return np.random.default_rng(0).normal(np.repeat(means, lengths), spread).round(3)


def pages(cli, *options):
    events = cli("detect", "pump.csv", "--incidents", *options).objects
    return [event for event in events if event["event"] == "opened"]


def test_a_limit_can_be_set_kept_and_lifted_on_a_saved_state(cli):
    lines = table(Temp=noisy([61], 400))
    for end, options, kinds in [
        (100, [], []),
        (200, ["--limit=temp=..50"], ["opened"]),
        (300, [], []),
        (400, ["--limit=temp=.."], ["recovered"]),
    ]:
        events = cli("detect", save(lines[:end]), "--incidents", "--state=s", *options).objects
        assert [(e["kind"], e["event"]) for e in events] == [("limit", kind) for kind in kinds]


def test_each_key_has_the_limit_and_no_dismissal_silences_it(cli):
    lines = pump(600, fault=[*range(100, 141, 2), *range(400, 441, 2)], keys="ab")
    save(lines[:300])
    page = pages(cli, "--key=pump", "--limit=temp=10..90", "--state=s")[0]
    assert (page["kind"], page["key"], page["row"]) == ("limit", "a", 100)
    cli("dismiss", "s", page["id"])
    save(lines)
    assert ("limit", 400) in [(page["kind"], page["row"]) for page in pages(cli, "--state=s")]


def test_the_time_left_goes_by_the_horizon(cli):
    disk = noisy(np.linspace(20, 100, 20 * 288), spread=0.2)
    save(table(300, disk=disk[:-60]))
    for options, hours in [([], 24), (["--horizon=3d"], 72)]:
        (page,) = pages(cli, "--limit=disk=..100", *options)
        assert page["kind"] == "forecast" and "disk will reach 100 in about" in page["summary"]
        assert (len(disk) - page["row"]) / 12 == pytest.approx(hours, rel=0.25)
    assert not pages(cli, "--limit=disk=..100", "--horizon=never")


@pytest.mark.parametrize("length", ["10m", "11"])
def test_only_what_lasts_pages(cli, length):
    save(table(cpu=noisy([30, 90, 30, 90], [1_000, 5, 495, 60])))
    assert [page["row"] for page in pages(cli, "--for", length)] == [1_510]


@pytest.mark.parametrize("words", [("0", "1"), ("false", "true"), ("", "1")], ids=str)
@pytest.mark.parametrize("column", ["service", "label"])
def test_a_column_says_when_work_is_planned(cli, column, words):
    lengths = [1_000, 200, 300, 100, 50]
    flags = np.repeat([*words, *words, words[0]], lengths)
    save(table(flow=noisy([120, 0, 120, 0, 0], lengths), **{column: flags}))
    assert [page["row"] for page in pages(cli, "--planned", column)] == [1_600]


def test_holidays_come_from_a_country_a_file_or_a_list(cli):
    hours = np.arange(52 * 48) / 2
    days = hours // 24  # from Monday, 3 March
    is_busy = (days % 7 < 5) & ~np.isin(days, [46, 49]) & (abs(hours % 24 - 13) < 5)
    save(table(1_800, MIDNIGHT - 11 * 86_400, requests=noisy(20 + 80 * is_busy, spread=2)))
    save(["# Easter\n2025-04-18 Good Friday\n\n2025-04-21\n"], "days.txt")
    save(["holidays = [2025-04-18, '2025-04-21']"], "c.toml")

    def over_easter(*options):
        return [page for page in pages(cli, *options) if page["row"] >= 46 * 48]

    assert over_easter()
    for option in ("--holidays=DE", "--holidays=days.txt", "--config=c.toml"):
        assert not over_easter(option)


def test_a_mute_covers_its_key_and_time_and_can_be_undone(cli):
    lines = pump(3_000, fault=range(2_000, 3_000), keys="ab")
    options = ["--key=pump", "--no-group", "--state=s"]
    save(lines[:2_001])
    cli("detect", "pump.csv", *options)
    said = cli("mute", "s", "--for=1h").err
    (mute,) = cli("status", "s", "--json").objects[0]["mutes"]
    assert mute["id"] in said and mute["start"] == MIDNIGHT + 1_999
    cli("undo", "s", mute["id"])
    cli("mute", "s", "--for=10m", "--from=2025-03-14T00:33:20", "--key=b")
    assert "b: planned work from" in cli("status", "s").out
    save(lines)
    found = [(page["key"], page["row"]) for page in pages(cli, *options)]
    assert found == [("a", 2_000), ("b", 2_601)]


def test_a_mute_of_recent_rows_begins_now(cli):
    began = time.time()
    cli("detect", save(table(start=began - 86_400, temp=noisy([61], 50))), "--state=s")
    cli("mute", "s", "--for=2h")
    (mute,) = cli("status", "s", "--json").objects[0]["mutes"]
    assert began <= mute["start"] <= time.time() and mute["end"] == mute["start"] + 7_200


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--for=0s"], "must have a length"),
        (["--for=soon"], "not a length"),
        (["--for=1h", "--from=noon"], "not a time"),
        (["--for=1h", "--from=2024-01-01"], "That time is over"),
        (["--for=1h", "--key=pumb1"], "The nearest is 'pump1'"),
    ],
)
def test_a_mute_that_would_do_nothing_is_refused(cli, options, words):
    cli("detect", save(pump(50, keys=["pump1", "fan"])), "--key=pump", "--state=s")
    assert words in cli("mute", "s", *options, status=2).err
    assert not cli("status", "s", "--json").objects[0]["mutes"]


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--limit=temp=90", "not a column and limits"),
        ("--limit=temp=90..10", "not below"),
        ("--limit=temp=1...5", "not a column and limits"),
        ("--limit=tmep=..90", "The nearest is 'temp'"),
        ("--horizon=5", "neither a length"),
        ("--for=long", "neither rows"),
        ("--planned=nothing", "'nothing'"),
        ("--holidays=XX", "'XX'"),
        ("--holidays=pump.csv", "pump.csv, line 1"),
    ],
)
def test_a_bad_option_is_refused(cli, option, words):
    assert words in cli("detect", save(pump(50)), option, status=2).err
