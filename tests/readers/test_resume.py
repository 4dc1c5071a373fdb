import io
import json

import pytest

from river_sonar.readers import InputError, open_table
from tests.readers.reading import HEADER, Pipe, body, expected, line, read

FIRST = HEADER + body(0, 150)


@pytest.fixture(params=["file", "pipe"])
def again(request):
    def run(text, bookmark, **options):
        source = Pipe.of(text, 300) if request.param == "pipe" else text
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


def test_one_changed_row_makes_it_another_input(again):
    changed = FIRST.replace(line(140), line(0)) + body(150, 160)
    assert len(again(changed, read(FIRST).bookmark).rows) == 160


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
