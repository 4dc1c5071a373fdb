"""Numbers, units, times and labels as people spell them."""

import math

import pytest

from river_sonar.readers import InputError
from tests.readers.reading import START, read, stamp


def read_cell(cell, opening="1.5", **options):
    """The value of a cell that comes after the opening rows."""
    result = read("x\ty\n" + f"{opening}\t7\n" * 101 + f"{cell}\t7\n", **options)
    return result.rows[-1].get("x"), result.notices


@pytest.mark.parametrize(
    "cell, value",
    [
        ("+1.5e3", 1500), ("1.5D+03", 1500), ("−2.5", -2.5), ("(2.5)", -2.5), ("2.5-", -2.5),
        ("1,234", 1234), ("1,234,567.5", 1234567.5), ("1'234.5", 1234.5), ("12,5", 12.5),
        ("1,23,456", 123456), ("１２.５", 12.5), ("'12", 12), ('="12"', 12), ("TRUE", 1),
        ("false", 0), ("Infinity", math.inf), ("-inf", -math.inf), ("∞", math.inf),
        ("-1.#INF", -math.inf),
    ],
)  # fmt: skip
def test_spellings_of_numbers(cell, value):
    assert read_cell(cell) == (value, [])


@pytest.mark.parametrize(
    "cell", ["", "NaN", "NA", "n/a", "null", "None", "-", "#DIV/0!", "#N/A", "?"]
)
def test_spellings_of_missing(cell):
    assert read_cell(cell) == (None, [])


@pytest.mark.parametrize(
    "cell", ["1.2.3", "192.168.100.200", "12 34", "0x1F", "<0.5", "3 kW", "1_5"]
)
def test_what_is_no_number_is_told_not_guessed(cell):
    value, notices = read_cell(cell)
    assert value is None
    assert f"line 103: {cell!r} in column 'x'" in notices[0]


def test_the_opening_rows_settle_later_ambiguous_numbers():
    assert read_cell("1.234", opening="1,5")[0] == 1234
    assert read_cell("1,234", opening="1,5")[0] == 1.234
    value, notices = read_cell("1,234", opening="15")
    assert value is None
    assert "--decimal" in notices[0]


def test_decimal_option_settles_an_ambiguous_file():
    assert read("a;b\n5;1,234\n", decimal=",").column("b") == [1.234]
    assert read("a;b\n5;1,234\n", decimal=".").column("b") == [1234]
    assert "--decimal ," in read("a;b\n5;10.844\n").warned
    assert read("a,b\n5,10.844\n").warned == ""


@pytest.mark.parametrize(
    "opening, cell, value",
    [
        ("900 W", "1.5 kW", 1500), ("1.5 kW", "900 W", 0.9), ("1 mW", "1 MW", 1e9),
        ("5 ms", "2 min", 120_000), ("1 KiB/s", "2 MiB/s", 2048), ("5 µs", "1 ms", 1000),
        ("45%", "50 %", 50), ("$5", "$1,200.50", 1200.5), ("950", "1.5 K", 1500),
        ("20 °C", "68 °F", None),
    ],
)  # fmt: skip
def test_units_are_converted_to_the_columns_own(opening, cell, value):
    assert read_cell(cell, opening)[0] == value


def test_declared_codes_are_missing():
    assert read_cell("-9999.0", missing=["-9999"]) == (None, [])
    assert read_cell("OVER", missing=["OVER"]) == (None, [])
    assert read_cell("-9999") == (-9999, [])


def test_bad_cells_are_told_only_a_few_times_and_then_in_total():
    *few, total = read("x,y\n" + "1.5,2\n" * 100 + "oops,2\n" * 50).notices
    assert (len(few), total) == (3, "In all, 50 cells of the input are no numbers: 50 in 'x'.")
    names = ",".join(f"x{n}" for n in range(60))
    *few, total = read(
        f"{names},y\n" + ("1.5," * 60 + "2\n") * 100 + ("oops," * 60 + "2\n") * 9
    ).notices
    assert len(few) <= 15 and "540 cells" in total


def test_rows_that_lose_their_time_are_counted():
    good, lost = "14.3.2025,09:57,1.5\n", ["14.3.2025,,2.5\n", "14.3.2025,9h,2.5\n", ",,2.5\n"]
    result = read("date,time,x\n" + good * 100 + "".join(lost) * 10 + "Total,,99\n")
    assert result.seconds == [START] * 100 + [None] * 30
    assert len(result.notices) == 4 and "30 rows have no time" in result.notices[-1]


def test_times_in_an_unknown_form_are_warned_of():
    assert (
        "'Date/Time' seems to hold times" in read("Date/Time,x\n" + "14|III|2025,1.5\n" * 9).warned
    )


@pytest.mark.parametrize(
    "cell",
    [
        "2025-03-14 09:57", "2025-03-14T15:27:00+05:30", "2025-03-14T04:57:00.000-0500",
        "2025-03-14 10:57:00 CET", "2025/3/14 9:57:00", "14/03/2025 09:57:00", "3/14/25 9:57 AM",
        "14.03.2025 09:57:00", "14-Mar-2025 09:57:00", "March 14, 2025 9:57:00 am",
        "Fri, 14 Mar 2025 09:57:00 GMT", "Fri Mar 14 09:57:00 2025", "14/Mar/2025:09:57:00 +0000",
        "20250314T095700Z", "20250314095700", "2025-03-14-09-57-00", "2025年3月14日 09:57",
        "14 03 2025 09:57", "2025 03 14 09 57 00", "2025. 3. 14. 9:57", "14.3.2025 9:57:0.000",
        "09:57:00 14/03/2025", "2025_03_14_09_57_00",
        "1741946220", "1741946220000", "1741946220000000000", "45730.4145833333",
    ],
)  # fmt: skip
def test_spellings_of_one_moment(cell):
    result = read(f"time\tx\n{cell}\t1.5\n")
    assert (result.times, result.seconds, result.rows) == ([cell], [START], [{"x": 1.5}])


def test_a_date_column_and_a_clock_column_make_one_time():
    text = "Date;Time;x\n14/03/2025;09:57:00;1,5\n14/03/2025;09:57:01;2,5\n"
    assert read(text).seconds == read(text, time="Date Time").seconds == [START, START + 1]


def test_an_impossible_date_is_unknown_and_keeps_its_row():
    result = read(f"time,x\n{stamp(0)},1.5\n{stamp(1)},1.5\n2025-02-30T09:57:00Z,2.5\n")
    assert (result.seconds[-1], result.rows[-1]) == (None, {"x": 2.5})
    assert "line 4" in result.notices[0]


def test_an_ambiguous_date_order_is_warned_of_and_can_be_set():
    text = "time,x\n03/04/2025 09:57,1.5\n"
    assert "--date-order" in read(text).warned
    assert read(text, date_order="mdy").seconds == [START - 10 * 86400]
    assert read(text, date_order="dmy").seconds == [START + 20 * 86400]
    assert read(text, date_order="dmy").warned == ""
    with pytest.raises(InputError, match="--date-order"):
        read("time,x\n14/03/2025 09:57,1.5\n", date_order="mdy")


def test_a_later_date_corrects_a_guessed_order():
    result = read("time,x\n" + "03/12/2025 09:57,1.5\n" * 120 + "03/14/2025 09:57,1.5\n")
    assert result.seconds[-1] == START
    assert "--date-order mdy" in result.notices[0]


@pytest.mark.parametrize(
    "normal, anomalous",
    [("0", "1"), ("0.0", "1.0"), ("False", "true"), ("BENIGN", "DDoS"), ("normal.", "smurf."),
     ("Benign", "Malicious"), ("1", "-1"), ("-1", "1"), ("no", "yes")],
)  # fmt: skip
def test_spellings_of_labels(normal, anomalous):
    text = "x,state\n" + "".join(f"1.5,{cell}\n" for cell in (normal, normal, anomalous, ""))
    assert read(text, label="state").labels == [False, False, True, None]


def test_labels_of_unknown_meaning_are_warned_of():
    assert "Check --label" in read("x,state\n1.5,A\n1.5,B\n", label="state").warned
