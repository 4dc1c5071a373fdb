import io
import sys
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pytest

from river_sonar.readers import InputError
from tests.readers.reading import START, Pipe, expected, read
from tests.readers.test_resume import RELEASED

pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")


def packed(rows, **options):
    buffer = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(rows), buffer, **options)
    return buffer.getvalue()


def test_typed_columns_are_read_from_a_file_or_a_pipe():
    fixed = {"pump": 7, "m": {"on": True, "cost": Decimal("1.234")}, "tags": ["a"], "raw": b"\xff"}
    rows = [
        row
        | fixed
        | {"when": datetime.fromtimestamp(START + n, UTC), "late": 4 if n > 140 else None}
        for n, row in enumerate(expected(0, 150))
    ]
    result = read(packed(rows), keys=["pump"])
    assert result.rows == [
        row | {"m.on": 1, "m.cost": 1.234} | ({"late": 4} if n > 140 else {})
        for n, row in enumerate(expected(0, 150))
    ]
    assert result.seconds == [START + n for n in range(150)]
    assert result.keys == [("7",)] * 150
    assert read(Pipe.of(packed(rows), 999), keys=["pump"]).content == result.content


def test_a_rewritten_file_is_resumed_after_its_old_rows():
    bookmark = read(packed(expected(0, 150), row_group_size=40)).bookmark
    grown = read(packed(expected(0, 200)), bookmark)
    assert grown.rows == expected(150, 200)
    assert read(packed(expected(0, 210)), grown.bookmark).rows == expected(200, 210)


def timed(start, stop):
    times = (datetime.fromtimestamp(START + n, UTC) for n in range(start, stop))
    return [row | {"time": time} for row, time in zip(expected(start, stop), times, strict=True)]


@pytest.mark.parametrize("length, start", [(150, 1), (150, 149), (150, 150), (9000, 1001)])
def test_windows_that_overlap_give_each_row_once(length, start):
    first = read(packed(timed(0, length)))
    second = read(packed(timed(start, length + 50), row_group_size=700), first.bookmark)
    third = read(packed(timed(length + 20, length + 90)), second.bookmark)
    assert first.seconds + second.seconds + third.seconds == [START + n for n in range(length + 90)]


def test_the_same_readings_at_later_times_are_new():
    bookmark = read(packed(timed(0, 150))).bookmark
    assert read(packed(timed(200, 350)), bookmark).rows == expected(0, 150)


def test_a_cut_file_is_refused():
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(packed(expected(0, 50))[:-20])


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    data = packed(expected(0, 5))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r'pip install "\.\[parquet\]"'):
        read(data)


def test_a_bookmark_of_the_first_release_resumes():
    resumed = read(packed(expected(0, 170)), RELEASED["parquet"])
    assert resumed.rows == expected(150, 170)
    assert read(packed(expected(0, 180)), resumed.bookmark).rows == expected(170, 180)
    assert read(packed(expected(1, 170)), RELEASED["parquet"]).rows == expected(1, 170)


@pytest.mark.parametrize("unit, ticks", [("s", 90), ("ms", 90_000), ("ns", 90 * 10**9)])
def test_durations_are_seconds(unit, ticks):
    cell = pyarrow.scalar(ticks, pyarrow.duration(unit))
    assert read(packed([{"took": cell}] * 150)).column("took") == [90] * 150


def test_a_code_is_missing_in_single_precision_too():
    rows = [{"x": np.float32(value)} for value in [-9999.9, 1.5] * 75]
    assert read(packed(rows), missing=["-9999.9"]).column("x") == [None, 1.5] * 75


def test_a_map_or_a_list_as_the_key_tells_devices_apart():
    kind = pyarrow.map_(pyarrow.string(), pyarrow.string())
    maps = [[("a", "1"), ("b", "2")], [("b", "2"), ("a", "1")], [("a", "3")]]
    rows = [{"m": pyarrow.scalar(m, kind), "l": [len(m)], "x": 1.5} for m in maps]
    for key in "ml":
        first, second, third = read(packed(rows), keys=[key]).keys
        assert first == second != third


def test_a_folder_of_parts_is_one_table(tmp_path):
    for part in range(12):
        folder = tmp_path / f"pump={part // 6}"
        folder.mkdir(exist_ok=True)
        (folder / f"part-{part}.parquet").write_bytes(packed(expected(20 * part, 20 * part + 20)))
        (folder / f".part-{part}.parquet.crc").write_bytes(b"crc")
    (tmp_path / "_SUCCESS").touch()
    result = read(tmp_path, keys=["pump"])
    assert (result.rows, result.keys) == (expected(0, 240), [("0",)] * 120 + [("1",)] * 120)
    (folder / "part-12.parquet").write_bytes(packed(expected(240, 250)))
    assert read(tmp_path, result.bookmark).rows == expected(240, 250)


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no Parquet files"):
        read(tmp_path)
    (tmp_path / "pump.csv").write_text("x\n1.5\n")
    with pytest.raises(InputError, match="only Parquet files"):
        read(tmp_path)
