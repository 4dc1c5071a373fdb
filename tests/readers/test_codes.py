"""A code for no reading is missing, and a sensor that begins to send one is still seen."""

import pytest

from tests.readers.reading import Pipe, read
from tests.shared import shared_path


def usual(n):
    return 60 + n % 7 / 2


def column(cells):
    return "x\n" + "".join(f"{cell}\n" for cell in cells)


@pytest.mark.parametrize("code", [-9999, -200, -1, 999.9, 65535])
@pytest.mark.parametrize("first", [0, 4, 45])
def test_a_code_that_the_file_opens_with_is_missing_throughout(code, first):
    cells = [code if n >= first and n % 9 == first % 9 else usual(n) for n in range(400)]
    for source in column(cells), Pipe.of(column(cells), 20):
        result = read(source)
        assert result.column("x") == [None if cell == code else cell for cell in cells]
        (notice,) = result.notices
        assert f"--missing {code} to confirm" in notice
    assert read(column(cells), missing=[str(code)]).notices == []
    assert read(column(cells), missing=["none"]).column("x") == cells


def test_a_sensor_that_is_absent_at_first_joins_later():
    cells = [-9999] * 150 + [*map(usual, range(50))]
    assert read(column(cells)).column("x") == [None] * 150 + cells[150:]


@pytest.mark.parametrize("first, n_keys", [(60, 1), (300, 1), (300, 3)])
def test_a_sensor_that_begins_to_send_a_code_keeps_its_values(first, n_keys):
    cells = [-9999 if n >= first and n % n_keys == 0 else usual(n) for n in range(400)]
    text = "k,x\n" + "".join(f"p{n % n_keys},{cell}\n" for n, cell in enumerate(cells))
    result = read(text, keys=["k"])
    assert result.column("x") == cells and "--missing -9999" in result.notices[0]


@pytest.mark.parametrize("code, n_scored", [(-9999, 1), (-127, 2), (65535, 1), (999, 12)])
def test_a_late_code_is_scored_until_it_keeps_coming_back_however_the_input_is_cut(code, n_scored):
    cells = [code if n >= 295 and n % 9 == 0 else usual(n) for n in range(400)]
    whole = read(column(cells))
    assert whole.column("x").count(code) == n_scored and f"--missing {code}" in whole.notices[-1]
    assert read(Pipe.of(column(cells), 7)).rows == whole.rows
    for end in 298, 310, 350:
        start = read(column(cells[:end]))
        assert start.rows + read(column(cells), start.bookmark).rows == whole.rows


def test_a_late_code_that_may_be_the_top_of_the_scale_is_scored_and_doubted():
    cells = [32767 if n >= 295 and n % 9 == 0 else 100 * usual(n) for n in range(400)]
    result = read(column(cells))
    assert result.column("x") == cells and "pass --missing 32767" in result.notices[0]


@pytest.mark.parametrize(
    "cells",
    [
        [90 + n * 7 % 20 for n in range(400)],
        [n % 9 for n in range(200)] + [*range(80, 120)] * 5,
        [n % 3 - 1 for n in range(400)],
        [0] * 150 + [-1, 0] * 50,
        [0, 255] * 100,
        [9999] * 200,
    ],
)
def test_a_reading_that_takes_a_codes_value_is_left_alone(cells):
    result = read(column(cells), use=["x"])
    assert (result.column("x"), result.notices) == (cells, [])


def test_the_case_with_a_code_gives_the_rows_of_declaring_it():
    path = shared_path("cases/undeclared_code.csv")
    assert read(path).rows == read(path, missing=["-200"]).rows
