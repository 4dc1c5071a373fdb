import itertools
import os
import re
import shlex
from pathlib import Path

import pytest
from river import datasets


@pytest.fixture
def demo_without_shuttle(cli, monkeypatch):
    monkeypatch.delattr(datasets, "Shuttle", raising=False)
    return cli("demo").out


def pages_in(demo):
    return re.findall(r"(\d+-\d+-\d+ \d+:\d+) +(?:WARNING|CRITICAL) +(.*)", demo)


def test_a_fall_of_the_flow_pages_with_its_range_and_its_start(demo_without_shuttle):
    pages = [page for when, page in pages_in(demo_without_shuttle) if when.startswith("2022-04-27")]
    assert re.fullmatch(r"flow [\d.]+ \(usual [\d.]+ to [\d.]+\).*, since Apr 2\d .*", pages[0])


@pytest.mark.skipif(os.name == "nt", reason="the command is quoted for another shell")
def test_the_command_that_it_prints_draws_the_same_pages(cli, demo_without_shuttle):
    (command,) = re.findall(r"  river-sonar (detect .*)", demo_without_shuttle)
    opened = [event for event in cli(*shlex.split(command)).objects if event["event"] == "opened"]
    times = [event["time"][:16].replace("T", " ") for event in opened]
    assert times == [when for when, _ in pages_in(demo_without_shuttle)] != []
    assert all(event["id"] in Path("flow.html").read_text("utf-8") for event in opened)


def test_an_old_river_is_told_what_the_table_needs(demo_without_shuttle):
    assert "pip install --upgrade river" in demo_without_shuttle


@pytest.mark.skipif(not hasattr(datasets, "Shuttle"), reason="needs River's Shuttle data")
def test_the_table_compares_both_models_in_both_protocols(cli, monkeypatch):
    rows = list(itertools.islice(datasets.Shuttle(), 400))
    monkeypatch.setattr(datasets, "Shuttle", lambda: rows)
    table = cli("demo").out.partition("Shuttle:")[2]
    names = [line.split()[0] for line in table.splitlines() if "%" in line]
    assert names == ["SONARC", "HalfSpaceTrees"] * 2
