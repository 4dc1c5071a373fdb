"""The sample files, as loggers, databases and network monitors write them."""

import pytest

from tests.readers.reading import START, Pipe, read
from tests.shared import shared_path

GAPS = [0, 1, 2, 120, 121, 122, 123, 124]
CASES = {
    "clean.csv": ("time", []),
    "cicids_style.csv": ("Timestamp", []),
    "campbell_toa5.dat": ("TIMESTAMP", GAPS),
    "influx_annotated.csv": ("_time", []),
    "grafana_units.csv": ("Time", []),
    "zeek_conn.log": ("ts", GAPS),
    "zeek_conn_json.log.gz": ("ts", GAPS),
    "cut_off.csv": ("time", []),
}


def case(name):
    return shared_path(f"cases/{name}")


@pytest.mark.parametrize("name", CASES)
def test_each_case_gives_the_clean_rows(name):
    time, gaps = CASES[name]
    header, *lines = (line.split(",") for line in case("clean.csv").read_text().splitlines())
    clean = [dict(zip(header[1:], map(float, cells[1:]), strict=True)) for cells in lines]
    for row in gaps:
        del clean[row]["flow_rate"]
    result = read(case(name))
    assert result.rows == [pytest.approx(row, rel=1e-12) for row in clean]
    assert sorted(result.layout.readings) == sorted(header[1:])
    assert result.layout.time == time
    assert result.seconds == [START + row for row in range(400)]
    assert [row.line for row in result.broken] == ([402] if name == "cut_off.csv" else [])
    assert result.notices == []


@pytest.mark.parametrize("name", CASES)
def test_each_case_reads_the_same_from_a_pipe(name):
    assert read(Pipe.of(case(name).read_bytes(), 257)).content == read(case(name)).content


@pytest.mark.parametrize("name", [name for name in CASES if not name.endswith(".gz")])
def test_each_case_reads_the_same_in_two_halves(name):
    lines = case(name).read_bytes().splitlines(keepends=True)
    first = read(b"".join(lines[:150]))
    second = read(b"".join(lines[150:]), first.bookmark)
    assert first.rows + second.rows == read(case(name)).rows


@pytest.mark.parametrize("name, label", [("cicids_style.csv", "Label"), ("zeek_conn.log", "label")])
def test_a_text_label_is_warned_of_and_marks_one_row(name, label):
    assert f"'{label}' looks like a label" in read(case(name)).warned
    assert read(case(name), label=label).labels == [row == 350 for row in range(400)]


@pytest.mark.parametrize("name", ["zeek_conn.log", "zeek_conn_json.log.gz"])
def test_ports_are_warned_of_until_they_are_ignored(name):
    assert "'id.orig_p' looks like a port" in read(case(name)).warned
    assert "port" not in read(case(name), ignore=["id.orig_p", "id.resp_p"]).warned
