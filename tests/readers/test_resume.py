import io
import json
import os
import select
from pathlib import Path

import numpy as np
import pytest

from river_sonar.migrations.format2 import convert_bookmark
from river_sonar.readers import InputError, open_table
from river_sonar.readers.formats import text as text_module
from tests.readers.reading import HEADER, Pipe, body, expected, line, read, stamp

FIRST = HEADER + body(0, 150)


@pytest.fixture(params=["file", "pipe"])
def again(request):
    def run(text, bookmark, **options):
        source = Pipe.of(text, max(300, len(text) // 50)) if request.param == "pipe" else text
        return read(source, json.loads(json.dumps(bookmark)), **options)

    return run


def test_a_grown_input_gives_just_its_new_rows(again):
    second = again(FIRST + body(150, 170), read(FIRST).bookmark)
    assert (second.rows, second.skipped, second.lines[0]) == (expected(150, 170), 151, 152)
    assert again(FIRST + body(150, 171), second.bookmark).rows == expected(170, 171)
    assert again(FIRST, read(FIRST).bookmark).rows == []


@pytest.mark.parametrize("header", [HEADER, "", "Exported on Friday\n" + HEADER])
@pytest.mark.parametrize("stop", [151, 400])
def test_a_second_half_is_all_new_rows(again, header, stop):
    second = again(header + body(150, stop), read(FIRST).bookmark)
    assert (second.rows, second.skipped, second.broken) == (expected(150, stop), 0, [])
    assert again(header + body(150, stop + 2), second.bookmark).rows == expected(stop, stop + 2)


@pytest.mark.parametrize("row, new", [(140, 20), (2, 160)])
def test_a_changed_row_ends_the_known_run(again, row, new):
    changed = FIRST.replace(line(row), line(999)) + body(150, 160)
    assert len(again(changed, read(FIRST).bookmark).rows) == new


def test_a_new_pipe_is_answered_from_its_first_row():
    pipe = Pipe(text.encode() for text in [HEADER, *map(line, range(150, 400))])
    with open_table(pipe, resume=read(FIRST).bookmark) as table:
        assert (len(next(iter(table))), pipe.reads) == (1, 2)


def test_a_last_line_with_no_end_comes_alone_and_marked():
    with open_table(io.BytesIO(FIRST.rstrip().encode())) as table:
        assert [(len(batch), batch.unterminated) for batch in table] == [(149, False), (1, True)]


def test_a_last_line_is_read_again_only_if_it_grew(again):
    grown = FIRST + line(150)
    assert again(grown, read(FIRST[:-1]).bookmark).rows == expected(150, 151)
    assert again(grown, read(FIRST[:-4]).bookmark).rows == expected(149, 151)
    assert again(grown, read(FIRST[:-20]).bookmark).rows == expected(149, 151)


def test_any_batch_can_be_bookmarked_after_later_ones_were_read(again):
    text = FIRST + "power,flow,time\n1.5,2.5,\n"
    with open_table(Pipe.of(text, 400)) as table:
        batches = list(table)
        bookmark = table.bookmark(batches[0])
    assert again(text, bookmark).rows == read(text).rows[len(batches[0]) :]


def test_decisions_outlast_rows_too_few_to_make_them(again):
    first = "n;pump;power;flow\n" + "".join(f"{n};A;900 W;1,5\n" for n in range(120))
    second = again("120;B;1,5 kW;1.234\n", read(first, keys=["pump"]).bookmark)
    assert (second.rows, second.keys) == ([{"power": 1500, "flow": 1234}], [("B",)])


def test_the_next_input_may_be_in_another_form(again):
    bookmark = read(FIRST).bookmark
    assert again(json.dumps(expected(0, 1)[0]), bookmark).rows == expected(0, 1)
    assert again((HEADER + line(0)).replace(",", "\t"), bookmark).rows == expected(0, 1)


def test_options_may_repeat_the_saved_ones_but_not_contradict_them():
    bookmark = read(FIRST, ignore=["flow"]).bookmark
    assert read(line(0), bookmark, ignore=["Flow"], time="time").rows == [{"power": 950.5}]
    with pytest.raises(InputError, match="--ignore power contradicts .* with --ignore flow"):
        read(line(0), bookmark, ignore=["power"])


def test_another_table_is_refused():
    with pytest.raises(InputError, match="none of the saved state's readings"):
        read(FIRST.replace("flow,power", "a,b"), read(FIRST).bookmark)


@pytest.mark.parametrize("change", [{"version": 2}, {"plan": None}, {"position": {"x": 1}}])
def test_a_damaged_or_newer_bookmark_is_refused(change):
    with pytest.raises(InputError, match="damaged or from a newer release"):
        read(FIRST, read(FIRST).bookmark | change)


@pytest.mark.parametrize("size", [150, 6000])
@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_restart_after_a_rotation_skips_the_current_log(again, form, size):
    def log(start, stop):
        if form == "csv":
            return HEADER + body(start, stop)
        return "".join(
            json.dumps({"time": stamp(n), "flow": 1.5}) + "\n" for n in range(start, stop)
        )

    first = read(log(0, 333) + log(333, 333 + size))
    second = again(log(333, 340 + size), first.bookmark)
    assert (second.times[0], len(second.rows)) == (stamp(333 + size), 7)
    assert second.skipped == size + (form == "csv")
    assert again(log(333, 341 + size), second.bookmark).times == [stamp(340 + size)]


def test_a_file_that_lost_its_last_line_is_not_read_again(again):
    bookmark, shorter = read(FIRST).bookmark, HEADER + body(0, 149)
    assert again(shorter, bookmark).rows == []
    second = again(shorter + body(160, 170), bookmark)
    assert second.rows == expected(160, 170)
    assert again(shorter + body(160, 171), second.bookmark).rows == expected(170, 171)


@pytest.mark.parametrize("step", [10, 100, 149])
def test_polled_windows_that_overlap_give_each_row_once(again, step):
    result = read(f"Pump 7\nExported at 0\n{FIRST}")
    times = result.times
    for start in range(step, 6 * step, step):
        text = f"Pump 7\nExported at {start}\n{HEADER}{body(start, start + 150)}"
        result = again(text, result.bookmark)
        times += result.times
    assert times == [stamp(row) for row in range(5 * step + 150)]


def test_the_same_times_with_other_readings_are_new(again):
    assert len(again(FIRST.replace(".25", ".75"), read(FIRST).bookmark).rows) == 150


@pytest.mark.parametrize("levels", [1, 2, 10, 300])
def test_rows_with_no_time_are_not_skipped_for_a_chance_likeness(again, levels):
    lines = [f"{value}.5\n" for value in np.random.default_rng(0).integers(levels, size=3000)]
    first = read("x\n" + "".join(lines[:300]))
    assert len(again("x\n" + "".join(lines[:310]), first.bookmark).rows) == 10
    for start in range(300, 3000, 100):
        assert len(again("".join(lines[start : start + 100]), first.bookmark).rows) == 100


def test_the_record_of_handled_rows_is_bounded():
    bookmark = read("x\n" + "".join(f"{n}.5\n" for n in range(100_000))).bookmark
    assert len(json.dumps(bookmark)) < 80_000


@pytest.mark.skipif(os.name != "posix", reason="needs select on a pipe")
def test_a_quiet_pipe_of_new_rows_is_answered_after_a_long_history():
    bookmark = read(HEADER + body(0, 9000)).bookmark
    ends = os.pipe()
    with open(ends[0], "rb") as source, open(ends[1], "wb", 0) as sink:
        sink.write(body(9000, 9002).encode())
        with open_table(source, resume=bookmark) as table:
            assert len(next(iter(table))) == 2


@pytest.mark.parametrize("has_times", [True, False])
def test_a_pipe_of_old_rows_that_pauses_is_waited_for_or_else_doubted(monkeypatch, has_times):
    monkeypatch.setattr(text_module, "_BACKLOG_SECONDS", 0.0)
    bookmark = read(HEADER + body(0, 9000), ignore=[] if has_times else ["time"]).bookmark
    pieces = [body(1001, 1003).encode(), body(1003, 9005).encode()]
    pipe = Pipe(pieces)
    pipe.fileno = lambda: 0
    # The rest comes after ten seconds.
    monkeypatch.setattr(select, "select", lambda ready, _, __, wait: [ready * (wait > 10)])
    result = read(pipe, bookmark)
    if has_times:
        assert (result.rows, result.notices) == (expected(9000, 9005), [])
    else:
        assert "taken as new" in result.notices[0]


RELEASED = json.loads((Path(__file__).parent / "released_bookmarks.json").read_text())
INPUTS = {
    "csv": lambda stop: "Pump 7\n" + HEADER + body(0, stop),
    "unterminated": lambda stop: (HEADER + body(0, stop)).rstrip(),
    "jsonl": lambda stop: "".join(json.dumps(row) + "\n" for row in expected(0, stop)),
    "zeek": lambda stop: "#fields\ttime\tflow\tpower\n" + body(0, stop).replace(",", "\t"),
}


@pytest.mark.parametrize("form", INPUTS)
def test_a_bookmark_of_the_first_release_resumes(again, form):
    convert_bookmark(RELEASED[form])
    second = again(INPUTS[form](170), RELEASED[form])
    assert second.rows == expected(150, 170)
    assert again(INPUTS[form](171), second.bookmark).rows == expected(170, 171)
    assert len(again(INPUTS[form](170).replace("137.25", "7.5"), RELEASED[form]).rows) == 170
