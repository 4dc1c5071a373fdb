"""What each column is taken for."""

import pytest

from river_sonar.readers import InputError, ReadOptions
from tests.readers.reading import HEADER, START, body, read, stamp


def table(name, cell, rows=120):
    return f"{name},x\n" + "".join(f"{cell(row)},{row % 7}.5\n" for row in range(rows))


def scattered(row):
    return row * 37 % 50 + 2


@pytest.mark.parametrize(
    "name, cell, why, warns",
    [
        ("n", lambda row: (row + 90) % 100, "a row counter", False),
        ("Unnamed: 0", scattered, "an index", False),
        ("step", lambda row: row // 3, "an index", False),
        ("note", lambda row: "fine", "text", False),
        ("hash", lambda row: f"{row * 2654435761 % 65536:x}a", "text", False),
        ("label", lambda row: 0, "looks like a label", True),
        ("is_anomaly", lambda row: row == 5, "looks like a label", True),
        ("Dst Port", lambda row: 443, "looks like a port", True),
        ("deviceId", lambda row: row % 3 * 5, "looks like an identifier", True),
    ],
)
def test_what_is_no_reading_is_left_out_with_a_reason(name, cell, why, warns):
    result = read(table(name, cell))
    assert result.layout.readings == ("x",)
    assert result.layout.left_out[name].startswith(why)
    assert (name in result.warned) == warns
    assert name in read(table(name, cell), use=[name]).layout.readings


@pytest.mark.parametrize(
    "name, cell",
    [
        ("valve", lambda row: 3),
        ("running", lambda row: row % 9 == 0),
        ("response_time", scattered),
        ("time", scattered),
        ("T", lambda row: 20 + row / 10),
        ("port_temp", scattered),
        ("Id", lambda row: scattered(row) + 0.5),
        ("target", lambda row: 50),
        ("bytes_total", lambda row: 1_500_000_000 + row * row),
        ("gas", lambda row: "warming up" if row < 70 else scattered(row)),
    ],
)
def test_a_reading_is_not_left_out_for_its_name_or_its_calm(name, cell):
    assert read(table(name, cell)).layout.readings == (name, "x")


def test_elapsed_time_is_the_time_in_the_unit_of_its_name():
    assert read(table("time_ms", lambda row: 500 * row)).seconds[:3] == [0, 0.5, 1]


def test_epoch_seconds_are_the_time_without_a_header():
    assert read("1741946220,1.5\n1741946221,2.5\n").seconds == [START, START + 1]


@pytest.mark.parametrize("gap", ["", "NaN", "-9999"])
def test_a_column_empty_at_first_joins_when_numbers_arrive(gap):
    result = read(table("late", lambda row: gap if row < 150 else 2.5, 160), missing=["-9999"])
    assert result.column("late") == [None] * 150 + [2.5] * 10
    assert result.notices == ["the input, line 152: column 'late' joins the readings."]


def test_the_only_reading_may_join_late_but_must_join():
    empty = "time,x\n" + f"{stamp(0)},\n" * 150
    assert read(empty + f"{stamp(0)},2\n").rows[-1] == {"x": 2}
    with pytest.raises(InputError, match="no column of readings"):
        read(empty)


def test_duplicate_names_count_once_only_if_their_values_agree():
    assert read("a,a\n1.5,1.50\n2.5,2.5e0\n").layout.readings == ("a",)
    assert read("a,a\n1.5,1.5\n2.5,3.5\n").rows[1] == {"a": 2.5, "a (2)": 3.5}


def test_keys_are_text_and_never_readings():
    text = "Pump No,mode,x\n007, Ko\u0308ln ,1.5\n7,Köln,2.5\n"
    result = read(text, keys=["pump_no", "mode"])
    assert result.keys == [("007", "Köln"), ("7", "Köln")]
    assert (result.layout.keys, result.layout.readings) == (("Pump No", "mode"), ("x",))


def test_names_that_tell_the_rows_of_one_time_apart_are_the_key():
    text = "time,what,x\n" + "".join(f"{stamp(n // 2)},{'ab'[n % 2]},1.5\n" for n in range(120))
    assert read(text).keys == [("a",), ("b",)] * 60
    assert read(text, ignore=["what"]).layout.keys == ()


@pytest.mark.parametrize(
    "name, unit, is_even, is_time",
    [
        ("a", 1000, True, True),
        ("a", 1000, False, False),
        ("disk_used", 1000, True, False),
        ("a", 1, True, True),
        ("a", 1, False, False),
        ("rx", 1000, True, False),
    ],
)
def test_a_count_since_1970_is_the_time_under_any_name_but_a_total_is_not(
    name, unit, is_even, is_time
):
    counts = [unit * (1_741_942_800 + 60 * n + (not is_even) * (n * n % 37)) for n in range(120)]
    result = read(f"{name},b\n" + "".join(f"{count},1.5\n" for count in counts))
    layout = result.layout
    assert ("name it with --time" in result.warned) == (not is_even)
    assert (layout.time, layout.readings) == ((name, ("b",)) if is_time else (None, (name, "b")))


def test_a_count_since_1970_beside_the_time_is_no_reading():
    rows = (f"{stamp(n)},{1000 * int(START + n) + 97 * (n * n % 31)},1.5\n" for n in range(120))
    assert read("time,a,b\n" + "".join(rows)).layout.readings == ("b",)


@pytest.mark.parametrize("name, interleaved", [("what", True), ("tag", False)])
def test_a_long_export_is_warned_of_until_it_has_a_key(name, interleaved):
    rows = (f"{stamp(n // 2)},{'ab'[n % 2 * interleaved]},{n % 7}.5\n" for n in range(120))
    text = f"time,{name},value\n" + "".join(rows)
    assert f"--key {name}" in read(text).warned
    assert read(text, keys=[name]).warned == ""


@pytest.mark.parametrize(
    "options, message",
    [
        ({"ignore": ["flwo"]}, "no column 'flwo' for --ignore. Did you mean 'flow'"),
        ({"keys": ["flow"], "use": ["flow"]}, "both --key and --use"),
        ({"ignore": ["flow", "power"]}, "no column of readings"),
        ({"header_line": 50}, "--header-line"),
        ({"input_format": "zeek"}, "#fields"),
    ],
)
def test_options_that_do_not_fit_the_file_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        read(HEADER + body(0, 5), **options)


@pytest.mark.parametrize(
    "option, value",
    [("delimiter", ";;"), ("decimal", ";"), ("encoding", "hex"), ("header_line", 0),
     ("date_order", "x"), ("input_format", "xls")],
)  # fmt: skip
def test_a_wrong_option_is_named_as_its_flag(option, value):
    with pytest.raises(InputError, match="--" + option.replace("_", "-")):
        ReadOptions(**{option: value})


@pytest.mark.parametrize(
    "name, codes",
    [
        ("Protocol", [6, 6, 17]),
        ("dport", [53, 443]),
        ("service", ["dns"]),
        ("mode", ["run", "idle"]),
    ],
)
def test_a_column_of_codes_is_suggested_as_a_category_and_then_kept_as_text(name, codes):
    text = table(name, lambda row: codes[row % len(codes)])
    result = read(text)
    assert f"--category {name}" in result.warned + result.layout.left_out[name]
    result = read(text, categories=[name.upper()])
    assert (result.layout.readings, result.layout.categories) == (("x",), (name,))
    assert result.categories == {name: [str(codes[row % len(codes)]) for row in range(120)]}


def test_categories_last_and_may_change_when_a_run_resumes():
    bookmark = read("a,b,x\nu,v,1.5\n", categories=["a"]).bookmark
    assert read("s,t,2.5\n", bookmark).categories == {"a": ["s"]}
    assert read("s,t,2.5\n", bookmark, categories=["b"]).categories == {"b": ["t"]}
