"""Layouts of other tools: each gives the right rows, or a message that names the doubt."""

import gzip
import io
import json
import re
import tempfile
from datetime import UTC, datetime

import numpy as np
import pytest

from river_sonar.readers import InputError, ReadOptions, open_table
from tests.readers.reading import HEADER, START, Pipe, body, expected, line, read, stamp
from tests.shared import shared_path


def case(name, **options):
    return read(shared_path(f"cases/{name}"), **options)


@pytest.mark.parametrize(
    "name, options",
    [
        ("labview_point.lvm", {}),
        ("labview_point.lvm", {"header_line": 23}),
        ("sadf_two_sections.csv", {"ignore": ["interval"]}),
        ("sar_past_one_pm.txt", {}),
        ("dstat_no_year.csv", {"time": "time"}),
        ("suricata_hex_flags.jsonl", {}),
        ("protocol_number.csv", {}),
    ],
)
def test_a_case_gives_the_clean_rows(name, options):
    result = case(name, **options)
    assert (result.rows[:400], result.broken) == (case("clean.csv").rows, [])
    assert "labview" in name or set(np.diff(result.seconds[:400])) == {1}
    assert all(row.keys() == {"queue", "tasks", "load"} for row in result.rows[400:])


@pytest.mark.parametrize(
    "name, advice",
    [
        ("home_assistant.csv", "--key entity_id"),
        ("undeclared_code.csv", "--missing -200"),
        ("protocol_number.csv", "--category Protocol"),
    ],
)
def test_a_doubtful_case_is_warned_of(name, advice):
    result = case(name)
    assert advice in " ".join([result.warned, *result.notices])


def test_vmstats_idle_share_is_a_reading():
    assert case("vmstat_id_column.txt").column("id")[350] == 96
    assert read("us sy id\n" + "0 0 100\n" * 9).layout.readings == ("us", "sy", "id")


@pytest.mark.parametrize("ids", [[17], [11, 12, 13], [40, 7, 23, 91, 23, 7], range(500, 0, -3)])
def test_an_identifier_is_still_no_reading(ids):
    text = "id,x\n" + "".join(f"{ids[n % len(ids)]},1.5\n" for n in range(120))
    assert read(text).layout.readings == ("x",)


ANSWER = {"status": "success", "data": {"resultType": "matrix", "result": []}}
REFUSED = {
    "line protocol": "pump,site=north flow=1.5,power=3i 1741946220000000000\n" * 9,
    "line protocol or": "# DML\n" + "pump flow=1.5\n" * 9,
    "logfmt": "ts=2025-03-14T09:57:00Z level=info flow=1.5\n" * 9,
    "answer from Prometheus.*jq": json.dumps(ANSWER),
    "answer from Prometheus": json.dumps(ANSWER, indent=2),
    "Prometheus metrics": "# TYPE up gauge\nup 1\n" + 'flow{pump="a"} 1.5\n' * 9,
    "object for each item": json.dumps({"series": [{"values": [[1, 2.5]]}]}),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_no_table_is_refused_by_name(message):
    with pytest.raises(InputError, match=message):
        read(REFUSED[message])


def test_pairs_in_a_column_of_text_are_no_reason_to_refuse():
    assert len(read("# export\nnote,x\n" + "retries=3,1.5\n" * 9).rows) == 9


@pytest.mark.parametrize("second", ["# host;cpu;load", "# a;b;c", "# host;load", "host;cpu;load"])
def test_a_second_section_never_goes_under_the_first_ones_names(second):
    row = ";".join(["p", "7.5", "8.5"][: second.count(";") + 1]) + "\n"
    result = read("# host;flow;power\n" + "p;1.5;2.5\n" * 120 + f"{second}\n" + row * 9)
    assert result.column("flow") == [1.5] * 120 + [None] * 9


@pytest.mark.parametrize("remark", ["# flow, then power, dropped", "# flow dropped here"])
def test_prose_is_no_header(remark):
    assert read(f"# {HEADER}{body(0, 120)}{remark}\n{line(120)}").rows == expected(0, 121)


@pytest.mark.parametrize("form", ["%I:%M:%S %p", "%H:%M:%S"])
def test_sar_runs_past_noon_and_midnight_and_repeats_its_header(form):
    clocks = [f"{datetime.fromtimestamp(START + 600 * n, UTC):{form}}" for n in range(200)]
    lines = [
        f"{clock}  CPU  %user  %idle\n" * (n % 70 == 0) + f"{clock}  all  1.5  2.5\n"
        for n, clock in enumerate(clocks)
    ]
    result = read("".join(lines))
    assert result.rows == [{"%user": 1.5, "%idle": 2.5}] * 200
    assert (set(np.diff(result.seconds)), result.broken, result.notices) == ({600}, [], [])


@pytest.mark.parametrize(
    "text", ["date,time,half,x\n3/14/2025,09:57,PM,1.5\n", "time x\n3/14/2025 09:57 PM 1.5\n"]
)
def test_pm_in_a_field_of_its_own_belongs_to_the_time(text):
    header, row = text.splitlines(keepends=True)
    assert read(header + row * 3).seconds == [START + 12 * 3600] * 3


def test_a_last_column_of_remarks_may_be_left_off():
    result = read("x,y,Comment\n" + "1.5,2.5\n" * 120 + "1.5,2.5,oiled\n1.5\n")
    assert (result.rows, len(result.broken)) == ([{"x": 1.5, "y": 2.5}] * 121, 1)


def test_devices_one_after_another_are_warned_of():
    text = "where," + HEADER + "".join(f"{key},{line(n)}" for key in "ab" for n in range(150))
    assert "--key where" in read(text).notices[0]
    assert read(text, keys=["where"]).notices == []


@pytest.mark.parametrize("flags", [["00", "1b", "13"], ["0", "1f", "12", "2"], ["1A", "1B", "10"]])
def test_hexadecimal_codes_are_text(flags):
    text = "f,x\n" + "".join(f"{flags[n % len(flags)]},1.5\n" for n in range(120))
    assert read(text).layout.readings == ("x",)


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize(
    "keys", [["#998", "#999", "#1000"], ["#1000"], ["#hall", "#ff0000"], ["//srv/a", "b"]]
)
def test_a_key_that_starts_like_a_comment_is_a_row(keys, delimiter):
    text = "unit," + HEADER + "".join(f"{keys[n % len(keys)]},{line(n)}" for n in range(900))
    result = read(text.replace(",", delimiter), keys=["unit"])
    assert (result.rows, set(result.keys)) == (expected(0, 900), {(key,) for key in keys})


def test_every_line_is_a_row_or_is_counted():
    text = HEADER + body(0, 120) + f"\n# note\n#{line(0)}{HEADER}oops\n" + body(120, 130)
    with open_table(io.BytesIO(text.encode())) as table:
        counts = np.sum([(len(batch), len(batch.broken)) for batch in table], axis=0)
    assert (*counts, table.lines_without_rows) == (130, 1, 4)


@pytest.mark.parametrize("place", [0, 50, 150])
@pytest.mark.parametrize(
    "cell", ["a\n1,2,3\nb", "\n1,2,3\n4,5,6\n", 'a\n1,2,""3""\n# b', "a\n1,2,3"]
)
def test_a_line_inside_quotes_is_no_row(cell, place):
    text = "x,note,y\n" + "1.5,ok,2.5\n" * place + f'1.5,"{cell}",2.5\n' + "1.5,ok,2.5\n" * 9
    for source in text, Pipe.of(text, 7):
        result = read(source)
        assert (result.rows, result.broken) == ([{"x": 1.5, "y": 2.5}] * (place + 10), [])


def test_zeek_says_what_is_no_reading_and_what_is_unset():
    log = "#separator \\x09\n#unset_field\t0\n#fields\tts\tp\tvalid\tlate\tn\n"
    log += "#types\ttime\tport\ttime\tport\tcount\n" + f"{START}\t80\t2524608000.0\t0\t5\n" * 300
    log += (
        f"{START}\t80\t1.0\t443\t0\n#fields\tts\tq\tn\n#types\ttime\tport\tcount\n{START}\t22\t6\n"
    )
    assert read(log).rows == [{"n": 5}] * 300 + [{}, {"n": 6}]


def test_gzip_from_a_pipe_is_answered_as_it_arrives():
    buffer, pieces = io.BytesIO(), []
    with gzip.GzipFile(fileobj=buffer, mode="wb") as file:
        for text in [HEADER + body(0, 100), line(100), line(101)]:
            file.write(text.encode())
            file.flush()
            pieces.append(buffer.getvalue()[sum(map(len, pieces)) :])
    pipe = Pipe(pieces)
    with open_table(pipe) as table:
        batches = iter(table)
        assert [(len(next(batches)), pipe.reads) for _ in pieces] == [(100, 1), (1, 2), (1, 3)]


def test_a_new_field_in_each_row_is_refused_early():
    pipe = Pipe(f'{{"t": "{stamp(n)}", "x{n}": 1.5}}\n'.encode() for n in range(9000))
    with pytest.raises(InputError, match="1,000 readings joined late"):
        read(pipe)
    assert pipe.reads < 1200


def test_a_full_temporary_folder_is_named(monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", full)
    with pytest.raises(InputError, match="No space left.*TMPDIR"):
        read(Pipe.of(line(9), 99), read(HEADER + body(0, 9)).bookmark)


@pytest.mark.parametrize("delimiter", ", ")
def test_words_after_a_clock_time_are_no_header(delimiter):
    text = (
        "time,x,y\n" + "09:57:00,1.5,2.5\n" * 120 + "09:57:00,logger,restarted\n09:57:01,1.5,2.5\n"
    )
    assert read(text.replace(",", delimiter)).rows[-1] == {"x": 1.5, "y": 2.5}


@pytest.mark.parametrize("header", ["time,x\n", "# time,x\n"])
@pytest.mark.parametrize("end", ["\n", ",\n"])
def test_a_commented_setting_above_the_header_is_no_row(header, end):
    text = "#rate,100\n" + header[:-1] + end + f"{stamp(0)},1.5{end}" * 9
    result = read(text)
    assert (result.rows, result.broken) == ([{"x": 1.5}] * 9, [])
    assert read(text + f"{stamp(1)},2.5{end}", result.bookmark).rows == [{"x": 2.5}]


@pytest.mark.parametrize(
    "name, n_rows, time",
    [
        ("hwinfo_unpadded_clock.csv", 300, "Date Time"),
        ("scada_spaced_date.csv", None, "Date/Time"),
        ("locust_history.csv", None, "Timestamp"),
        ("dstat_trailing_comma.csv", 400, "time"),
    ],
)
def test_every_row_of_a_case_has_a_later_time(name, n_rows, time):
    result = case(name)
    assert (result.layout.time, result.broken) == (time, [])
    assert n_rows in (None, len(result.rows)) and min(np.diff(result.seconds)) > 0


@pytest.mark.parametrize("size", [40, 10**6])
@pytest.mark.parametrize("n_rows", [30, 300])
def test_rows_in_no_order_are_refused_and_need_no_key(n_rows, size):
    order = np.random.default_rng(0).permutation(n_rows).tolist()
    text = "state," + HEADER + "".join(f"{'ab'[n % 2]},{line(n)}" for n in order)
    with pytest.raises(InputError, match="no order of time.*Sort the rows") as error:
        read(Pipe.of(text, size))
    assert "--key" not in str(error.value)


@pytest.mark.parametrize("name, lateness", [("size", 6), ("duration", 900)])
def test_rows_that_are_only_late_are_read_with_a_warning(name, lateness):
    order = np.argsort(np.arange(300) + np.random.default_rng(0).random(300) * lateness).tolist()
    result = read(f"{name},{HEADER}" + "".join(f"1.5,{line(n)}" for n in order))
    assert len(result.rows) == 300 and "Sort the rows" in result.notices[0]


def test_dates_that_were_sorted_as_text_are_refused_and_wrong_stamps_are_not():
    days = (datetime.fromtimestamp(START + 3600 * n, UTC) for n in range(24 * 60))
    rows = [f"{day:%d.%m.%Y %H:%M},1.5\n" for day in days]
    with pytest.raises(InputError, match="Sort the rows"):
        read("time,x\n" + "".join(sorted(rows)))
    rows[200], rows[400], rows[600] = (f"01.01.{year} 00:00,1.5\n" for year in (1970, 2036, 2037))
    assert len(read("time,x\n" + "".join(rows)).rows) == len(rows)


def test_devices_whose_clocks_differ_need_a_key_and_no_sorting():
    rows = (f"{'ab'[n % 2]},{line(n + n % 2 * 200)}" for n in range(300))
    assert "--key where" in read("where," + HEADER + "".join(rows)).notices[0]


@pytest.mark.parametrize("name", ["newest_first.csv", "unordered.csv"])
def test_a_case_that_is_out_of_order_is_refused(name):
    with pytest.raises(InputError, match="Sort the rows"):
        case(name)


@pytest.mark.parametrize("n_keys, keys", [(1, []), (20, []), (200, ["pump"])])
def test_rows_that_come_newest_first_are_refused_before_any_is_given(n_keys, keys):
    rows = (f"p{key},{line(n)}" for n in range(30, 0, -1) for key in range(n_keys))
    data = io.BytesIO(("pump," + HEADER + "".join(rows)).encode())
    table = open_table(data, ReadOptions(keys=keys))
    with table, pytest.raises(InputError, match="newest rows first.*--ignore time"):
        next(iter(table))


def test_falling_times_are_read_if_they_are_ignored_or_only_skewed():
    backwards = "".join(map(line, range(150, 0, -1)))
    assert len(read(HEADER + backwards, ignore=["time"]).rows) == 150
    skewed = "".join(line(60 * step - device) for step in range(1, 6) for device in range(30))
    assert len(read(HEADER + skewed).rows) == 150


def test_a_backlog_that_is_newest_first_stops_a_resumed_file_but_no_pipe():
    bookmark = read(HEADER + "".join(map(line, range(150)))).bookmark
    backlog = "".join(map(line, range(200, 150, -1)))
    assert len(read(Pipe.of(backlog, 10**6), bookmark).rows) == 50
    with pytest.raises(InputError, match="newest rows first"):
        read(backlog, bookmark)


@pytest.mark.parametrize("name", ["label", "step"])
def test_the_key_that_is_advised_is_the_one_that_names_the_series(name):
    kinds = [("login", "OK", "text", 0), ("search", "OK", "text", 1), ("visit", "2 of 2", "", 0)]
    text = f"responseMessage,dataType,{name},{HEADER}" + "".join(
        f"{message},{data},{kind},{line(3 * n + late)}"
        for n in range(100)
        for kind, message, data, late in kinds
    )
    result = read(text)
    assert set(re.findall(r"--key (\w+)", " ".join([result.warned, *result.notices]))) == {name}
    assert read(text, keys=[name]).notices == []
