import io
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from river_sonar.readers import InputError
from tests.readers.reading import START, Pipe, expected, read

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


def test_a_rewritten_file_is_resumed_only_if_its_old_rows_are_unchanged():
    bookmark = read(packed(expected(0, 150), row_group_size=40)).bookmark
    grown = read(packed(expected(0, 200)), bookmark)
    assert grown.rows == expected(150, 200)
    assert read(packed(expected(0, 210)), grown.bookmark).rows == expected(200, 210)
    assert read(packed(expected(1, 200)), bookmark).rows == expected(1, 200)


def test_a_cut_file_is_refused():
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read(packed(expected(0, 50))[:-20])


def test_a_missing_extra_says_how_to_install_it(monkeypatch):
    data = packed(expected(0, 5))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r'pip install "\.\[parquet\]"'):
        read(data)
