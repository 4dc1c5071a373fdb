import json

import pytest

from river_sonar.readers import MAX_COLUMNS, MAX_JSON_DEPTH, InputError
from tests.readers.reading import START, read

ROW = '{"a": 1.5}\n'


def test_nested_objects_are_flattened_and_lists_left_out():
    result = read('{"ts": 1741946220.50, "m": {"a": {"b": 2}, "on": true}, "v": [1], "s": "3.5"}')
    assert result.rows == [{"m.a.b": 2, "m.on": 1, "s": 3.5}]
    assert (result.times, result.seconds) == (["1741946220.50"], [START + 0.5])
    assert result.layout.left_out == {"v": "lists"}


def test_a_late_field_joins_unless_it_is_ignored_or_no_reading():
    result = read(ROW * 150 + '{"b": 2, "c": 3, "src_port": 80, "a": null}\n', ignore=["c"])
    assert result.rows[-1] == {"b": 2}


def test_a_json_number_keeps_its_point_among_decimal_commas():
    assert read('{"a": "1,5", "b": 1.234}\n').rows == [{"a": 1.5, "b": 1.234}]


@pytest.mark.parametrize("bad", ['{"a": 1', '"a": 2}', "42", '{"a": 1,}'])
@pytest.mark.parametrize("place", [0, 120])
def test_a_broken_line_is_reported(bad, place):
    result = read(ROW * place + bad + "\n" + ROW * 5)
    assert (len(result.rows), [row.line for row in result.broken]) == (place + 5, [place + 1])


def test_an_array_is_read_if_each_object_has_its_own_line():
    assert read('[\n {"a": 1.5},\n {"a": 2.5}\n]\n').column("a") == [1.5, 2.5]


def test_brackets_inside_strings_are_not_depth():
    assert read(json.dumps({"a": 1.5, "s": '"[' * 99})).rows == [{"a": 1.5}]


@pytest.mark.parametrize(
    "message, text",
    [
        ("jq -c '.\\[\\]'", json.dumps([{"a": 1}, {"a": 2}])),
        ("jq -c '.\\[\\]'", json.dumps([{"a": 1}], indent=1)),
        ("jq -c '.'", json.dumps({"a": 1}, indent=1)),
        (f"line 2: JSON nested more than {MAX_JSON_DEPTH}", ROW + '{"a":' * 100_000),
        ("10,000 columns", json.dumps(dict.fromkeys(range(MAX_COLUMNS + 1), 1))),
    ],
    ids=["array", "indented array", "indented object", "depth", "fields"],
)
def test_other_json_is_refused_with_advice(message, text):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_list_as_the_key_tells_devices_apart():
    assert len(set(read('{"k": ["a"], "x": 1.5}\n{"k": ["b"], "x": 1.5}\n', keys=["k"]).keys)) == 2
