"""Seeded random input against the parsers, and against the standard library's answers."""

import csv
import io
import json
import random
from datetime import UTC, datetime, timedelta, timezone
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from river_sonar.readers import InputError
from river_sonar.readers.numerals import parse_column
from river_sonar.times.clock import read_written
from tests.readers.reading import Pipe, read, stamp

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)

PIECES = [
    *',,,;\t |"\n\n\r#{}[]:\0-._e%',
    *[
        "1",
        "0",
        "2.5",
        "1,234",
        "nan",
        "inf",
        "1e999",
        "1_5",
        '"1"',
        "true",
        "kW",
        "é",
        "²",
        "١",
        "\x1f",
        "\x0c",
    ],
    *["time", "x", "note", "Total", stamp(0), "01/02/2025", '{"x":', "#fields\t", "sep=", "\ufeff"],
]
junk = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
cell = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


def outcome(source, **options):
    try:
        return read(source, **options).content
    except InputError as error:
        return str(error)


@seeded
@given(junk.map(str.encode) | st.binary(max_size=60), st.integers(1, 9))
def test_any_bytes_are_read_or_refused_alike_from_file_and_pipe(data, size):
    assert outcome(Pipe.of(data, size)) == outcome(data)


@settings(seeded, max_examples=100)
@given(st.sampled_from(",;\t "), st.lists(st.tuples(st.integers(0, 3), cell), max_size=3))
def test_the_fast_path_agrees_with_the_careful_one(delimiter, changes):
    good = [stamp(0), "a", "1.5", "2.5"]
    odd = [[*good[:place], text, *good[place + 1 :]] for place, text in changes]
    opening, rest = [["time", "note", "x", "y"], *[good] * 100], [*[good] * 9, *odd]
    opening, rest = ("".join(delimiter.join(r) + "\n" for r in rows) for rows in (opening, rest))
    line_by_line = Pipe([opening.encode(), *rest.encode().splitlines(keepends=True)])
    fast = outcome(line_by_line, keys=["note"])
    with mock.patch("river_sonar.readers.formats.delimited.split_plain", return_value=0):
        assert outcome(opening + rest, keys=["note"]) == fast


def test_the_fast_path_rounds_long_numbers_and_ties_as_python_does():
    rng = random.Random(0)
    cells = [f"{rng.uniform(-1e3, 1e3):.{rng.randrange(12, 18)}f}" for _ in range(50_000)]
    cells += ["9007199254740993", "9007199254740993.001", "-0.0", "1.", ".5", "+5e-324"]
    assert read("x\n" + "\n".join(cells) + "\n").column("x") == [*map(float, cells)]


@seeded
@given(st.lists(st.decimals(-1e9, 1e9, places=7) | st.floats(allow_nan=False), max_size=20))
def test_the_fast_path_rounds_as_python_does(values):
    result = read("x\n" + "1.5\n" * 100 + "".join(f"{value}\n" for value in values))
    assert result.column("x")[100:] == [float(str(value)) for value in values]


@seeded
@given(
    st.lists(st.tuples(st.text('ab ,;"\n', max_size=6), st.floats(allow_nan=False)), max_size=12)
)
def test_what_the_csv_module_writes_comes_back(rows):
    rows = [("a", 1.5)] * 3 + rows
    text = io.StringIO()
    csv.writer(text).writerows([("key", "x"), *rows])
    result = read(text.getvalue(), keys=["key"])
    assert result.keys == [(key.strip(),) for key, _ in rows]
    assert result.column("x") == [value for _, value in rows]


@seeded
@given(
    st.recursive(
        st.none() | st.booleans() | st.floats() | st.integers() | cell,
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(cell, inner, max_size=3),
        max_leaves=6,
    )
)
def test_no_json_value_disturbs_its_neighbour(value):
    assert read(json.dumps({"flow": 1.5, "other": value}), decimal=".").column("flow") == [1.5]


@seeded
@given(st.floats(-1e9, 1e9), st.sampled_from([",.", ".,", " ,", "'."]), st.integers(0, 4))
def test_grouped_numbers_come_back(value, marks, places):
    text = f"{value:,.{places}f}".translate(str.maketrans(",.", marks))
    assert parse_column([text], marks[1])[0].tolist() == [round(value, places)]


@seeded
@given(
    st.lists(st.datetimes(datetime(1970, 1, 2), datetime(2068, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%d/%m/%y %I:%M:%S %p", "%a, %d %b %Y %H:%M:%S %z"]),
    st.integers(-48, 48),
)
def test_times_agree_with_strptime(moments, form, quarters):
    zone = timezone(timedelta(minutes=15 * quarters))
    cells = [moment.replace(tzinfo=zone).strftime(form) for moment in moments]
    parsed = [datetime.strptime(cell, form) for cell in cells]
    right = [moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() for moment in parsed]
    wall, offsets = read_written(cells, "dmy")
    assert abs(wall - np.nan_to_num(offsets) - right).max() < 1e-6
