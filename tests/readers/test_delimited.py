import gzip
import re

import pytest

from river_sonar.readers import (
    MAX_COLUMNS,
    MAX_LINE_LENGTH,
    OPENING_ROWS,
    InputError,
    open_table,
)
from river_sonar.readers.formats import delimited
from tests.readers.reading import HEADER, START, Pipe, body, expected, line, read, stamp

ROWS = 130
BODY = body(0, ROWS)
CLEAN = HEADER + BODY
SEMICOLONS = CLEAN.replace(",", ";")
THOUSANDS = r"\b(\d)(\d{3})\.(\d+)$"


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


SAME_AS_CLEAN = {
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "blanks": CLEAN.replace(",", "   "),
    "blanks, and one inside the time": CLEAN.replace(",", " ").replace("T", " "),
    "thousands commas": re.sub(THOUSANDS, r'"\1,\2.\3"', CLEAN, flags=re.M),
    "thousands points": re.sub(THOUSANDS, r"\1.\2,\3", SEMICOLONS, flags=re.M),
    "thousands spaces": re.sub(THOUSANDS, "\\1\xa0\\2,\\3", SEMICOLONS, flags=re.M),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "two gzip members": gzip.compress(CLEAN[:999].encode()) + gzip.compress(CLEAN[999:].encode()),
    "title": "Pump 7, east hall\n\n" + CLEAN,
    "padded title": "Pump 7,,\nSerial,1234,\nExported,2025-03-14,\n,,\n" + CLEAN,
    "long preamble": "".join(f"Setting {n},{n}\n" for n in range(60)) + CLEAN,
    "comments": "# logger 2.1\n" * 150 + HEADER + body(0, 110) + "#" + line(0) + body(110, ROWS),
    "commented header": "# made by a logger\n# " + CLEAN,
    "separator line": "sep=;\n" + SEMICOLONS,
    "code fence": f"```csv\n{CLEAN}```\n",
    "group names": ",Pump,Pump\n" + CLEAN,
    "units line": HEADER + "UTC,L/min,kW\n" + BODY,
    "units in brackets": HEADER + "[s],[furlong],[1]\n" + BODY,
    "dashes for units": HEADER + ",-,-\n" + BODY,
    "blank rows": CLEAN.replace("\n", "\n\n") + "  \n,,\n",
    "padded cells": CLEAN.replace(",", " ,  "),
    "all quoted": each_line(lambda text: '"' + text.replace(",", '","') + '"'),
    "quoted and padded": each_line(lambda text: '"' + text.replace(",", '", "') + '"'),
    "trailing delimiter": each_line(lambda text: text + ","),
    "trailing delimiter in the rows": HEADER + each_line(lambda text: text + ",", BODY),
    "trailing delimiter under a wide preamble": "Log 1.2\nHost:,a,,,,User:,b\nAt:,,,,,,2025-03-14\n"
    + "system,pump,\n"
    + HEADER
    + each_line(lambda text: text + ",", BODY),
    "trailing delimiter in the header": "time,flow,power,\n" + BODY,
    "repeated header": HEADER + body(0, 20) + HEADER + body(20, 120) + HEADER + body(120, ROWS),
    "pandas index": "," + HEADER + "".join(f"{n * 7 % ROWS},{line(n)}" for n in range(ROWS)),
    "R row names": HEADER + "".join(f'"{n + 1}",{line(n)}' for n in range(ROWS)),
    "units in cells": each_line(lambda text: text + " W" * text[0].isdigit()),
    "colour codes": each_line(lambda text: f"\x1b[32m{text}\x1b[0m"),
    "leading NULs": "\0" * 5000 + CLEAN,
    "words padded with NULs": "note," + HEADER + each_line(lambda text: "ok\0\0," + text, BODY),
    "line ends in quotes": '"a\nnote",'
    + HEADER
    + each_line(lambda text: '"x,\n\ny",' + text, BODY),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_untidy_files_give_the_clean_rows(form):
    result = read(SAME_AS_CLEAN[form])
    assert result.rows == expected(0, ROWS)
    assert result.seconds == [START + row for row in range(ROWS)]
    assert (result.broken, result.notices) == ([], [])
    assert read(Pipe.of(SAME_AS_CLEAN[form], 101)).content == result.content


def test_no_header_loses_no_row():
    result = read(BODY)
    assert result.column("column_2") == [row["flow"] for row in expected(0, ROWS)]
    assert "--no-header" in result.warned
    assert read(BODY, no_header=True).warned == ""


def test_a_bad_cell_does_not_make_the_first_row_a_header():
    assert read("1.5,oops,3.5\n" + "1.5,2.5,3.5\n" * 9).lines == list(range(1, 11))


@pytest.mark.parametrize("names", ["0,1,2", "T,F,No", "V,A,W", "PAR1,b,c"])
def test_names_may_look_like_values(names):
    result = read(names + "\n" + "1.5,2.5,3.5\n" * 9)
    assert result.rows == [dict(zip(names.split(","), [1.5, 2.5, 3.5], strict=True))] * 9


@pytest.mark.parametrize(
    "names",
    ["Timestamp,50%,95%,99%", "at,1min,5min,15min", "epoch,0.5,0.9,0.99", "a,b,400,410,420"],
)
def test_names_may_be_numbers_if_others_show_the_header(names):
    row = ",1.5" * names.count(",")
    result = read(f"{names}\n" + "".join(f"{START + 7 * n:.0f}{row}\n" for n in range(20)))
    assert list(result.layout.readings[-3:]) == names.split(",")[-3:]
    assert result.lines == list(range(2, 22))


@pytest.mark.parametrize("note", ["1;2;3;4", "1|2|3|4", "error 1 2 3 4 at 5"])
def test_delimiters_inside_text_do_not_win_over_the_headers(note):
    assert read("note,x\n" + f"{note},1.5\n" * 9).rows == [{"x": 1.5}] * 9


def test_aligned_names_may_hold_a_blank():
    text = "Flow rate   Temp\n" + "  1.5      2.5\n" * 9
    assert read(text * 2).rows == [{"Flow rate": 1.5, "Temp": 2.5}] * 18


def test_unknown_units_under_the_names_are_not_the_names():
    assert read("a,b,c\nGPH,NTU,pH\n" + "1.5,2,3\n" * 9).layout.readings == ("a", "b", "c")


@pytest.mark.parametrize(
    "first, rows, broken", [("A,x,", 10, 0), ("A,x,stale", 9, 1), ("oops", 9, 1)]
)
def test_a_first_row_without_values_is_neither_names_nor_units(first, rows, broken):
    result = read(f"pump,mode,flow\n{first}\n" + "A,y,1.5\n" * 9)
    assert (result.layout.readings, len(result.rows), len(result.broken)) == (
        ("flow",),
        rows,
        broken,
    )


def test_header_line_settles_names_that_are_numbers():
    assert read("title\n400,500\n1.5,2.5\n", header_line=2).rows == [{"400": 1.5, "500": 2.5}]


@pytest.mark.parametrize("cells", ["12.5\n13.5", "12,5\n13,5", "12.5 kW\n13.5 kW"])
def test_a_single_column_is_not_split(cells):
    assert read(f"Motor power\n{cells}\n").column("Motor power") == [12.5, 13.5]


@pytest.mark.parametrize("place", [0, 30, 120])
@pytest.mark.parametrize(
    "bad",
    [
        f"{stamp(0)},1.5",
        f"{stamp(0)},1.5,2.5,3.5",
        f'{stamp(0)},"1.5,2.5',
        f"{stamp(0)},1.5,2\0\0\0",
        "Total,1000.5,2000.5",
    ],
)
def test_a_broken_row_is_reported_and_shifts_nothing(bad, place):
    result = read(HEADER + body(0, place) + bad + "\n" + body(place, ROWS))
    assert result.rows == expected(0, ROWS)
    assert [row.line for row in result.broken] == [place + 2]


def test_a_line_of_words_is_broken_but_a_bad_cell_is_only_missing():
    result = read(CLEAN + f"{stamp(0)},about 3,2.5\nlogger,was,restarted\n")
    assert result.rows[ROWS:] == [{"power": 2.5}]
    assert [row.line for row in result.broken] == [ROWS + 3]
    assert result.notices[0].startswith(f"the input, line {ROWS + 2}: 'about 3' in column 'flow'")


@pytest.mark.parametrize("place", [3, 30, 120])
def test_a_rotated_log_may_reorder_and_add_columns(place):
    rows = expected(place, 200)
    later = "".join(f"{row['power']},7.5,{stamp(0)},{row['flow']}\n" for row in rows)
    result = read(HEADER + body(0, place) + "\ufeffPower,noise,time,flow\n" + later)
    assert result.rows == expected(0, place) + [row | {"noise": 7.5} for row in rows]
    assert result.broken == []


def test_a_column_lost_in_rotation_is_told():
    result = read(CLEAN + f"time,flow\n{stamp(0)},1.5\n")
    assert result.rows[-1] == {"flow": 1.5}
    assert "no longer has 'power'" in result.notices[0]


def test_zeek_follows_a_new_fields_line():
    log = "#separator \\x09\n#fields\tts\ta\tb\n" + "1741946220.5\t1\t-\n" * 120
    result = read(log + "#close\tx\n#fields\tb\tts\ta\n2\t1741946221.5\t3\n")
    assert result.rows[-2:] == [{"a": 1}, {"a": 3, "b": 2}]
    assert result.seconds[-1] == START + 1.5


def test_a_pipe_yields_each_row_before_it_is_read_again():
    pipe = Pipe(
        text.encode() for text in [HEADER, *(line(n).replace("\n", "\r") for n in range(150))]
    )
    with open_table(pipe) as table:
        assert pipe.reads == 1 + OPENING_ROWS
        rows = 0
        for batch in table:
            rows += len(batch)
            assert rows == pipe.reads - 1
    assert rows == 150


def test_plain_rows_are_not_split_in_python(monkeypatch):
    calls = []
    split = delimited.Dialect.split
    monkeypatch.setattr(
        delimited.Dialect, "split", lambda *arguments: calls.append(1) or split(*arguments)
    )
    assert len(read(HEADER + BODY * 200).rows) == 200 * ROWS
    assert len(calls) < 1000


def test_cut_gzip_keeps_its_whole_rows():
    result = read(gzip.compress(CLEAN.encode(), 0)[:-12])
    assert result.rows == expected(0, ROWS - 1)
    assert [row.line for row in result.broken] == [ROWS + 1]
    assert "cut short" in result.notices[0]


UNUSABLE = {
    "is empty": b"",
    "a header but no rows": HEADER,
    "has a header but no rows": "TOA5,Hall,CR1000,20417\nTIMESTAMP,flow\nTS,L/min\n,Smp\n",
    "no column of readings": "name,town\nAda,Bonn\nBo,Graz\n",
    "workbook.*Save the sheet as CSV": b"PK\x03\x04\x14\0\0\0",
    "Excel workbook": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "not text": bytes(range(256)) * 9,
    "HTML": "<!DOCTYPE html>\n<p>404</p>\n",
    "gzip data is damaged": b"\x1f\x8b" + b"junk" * 9,
    "line 1: 3 names.*5 fields": HEADER + BODY.replace(".", ","),
    r"line 2: '1,234' in column 'flow' could be 1.234 or 1234. Pass --decimal": "a;flow\n5;1,234\n",
    "more than 10,000 columns": ("1.5," * MAX_COLUMNS + "1\n") * 2,
}


@pytest.mark.parametrize("message", UNUSABLE)
def test_unusable_input_is_refused_with_its_cause(message):
    with pytest.raises(InputError, match=message):
        read(UNUSABLE[message])


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="nope.csv: No such file"):
        read(tmp_path / "nope.csv")


@pytest.mark.parametrize("byte", [b"1", b"\0"])
def test_an_endless_line_is_refused_at_the_limit(byte):
    pipe = Pipe(iter(lambda: byte * 500_000, None))
    with pytest.raises(InputError, match="line 1: longer than"):
        read(pipe)
    assert pipe.reads == MAX_LINE_LENGTH // 500_000 + 1


def test_progress_runs_to_the_size_of_the_file(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(HEADER + BODY * 400)
    with open_table(path) as table:
        progress = [table.bytes_read for _ in table]
        assert progress[0] < progress[-1] == table.bytes_total == path.stat().st_size
