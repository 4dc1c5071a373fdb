"""Common encodings need no option, and any other gets a message that names one."""

import gzip

import pytest

from river_sonar.readers import InputError
from tests.readers.reading import HEADER, Pipe, body, expected, read

PLAIN = "site,temp\n" + "Bonn,1.5\n" * 2000


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("keys", [["Köln", "São – €"], ["À", "Río"], ["Río", "À"]])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_key_that_is_not_ascii_may_first_come_late(encoding, keys, end):
    text = PLAIN + "".join(f"{key},2.5\n" for key in keys)
    data = text.replace("\n", end).encode(encoding)
    for source in data, Pipe.of(data, 4097), Pipe.of(gzip.compress(data), 3):
        assert read(source, keys=["site"]).keys[-2:] == [(key,) for key in keys]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_a_grown_file_resumes_in_its_encoding(encoding):
    text = "site,temp °C\n" + "".join(f"Köln,{n}.5\n" for n in range(20))
    bookmark = read(text.encode(encoding), keys=["site"]).bookmark
    grown = (text + "Köln,99.5\n").encode(encoding)
    for source in grown, Pipe.of(grown, 1):
        result = read(source, bookmark)
        assert (result.keys, result.rows) == ([("Köln",)], [{"temp °C": 99.5}])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_that_cannot_be_told_is_refused_until_it_is_named(encoding):
    data = (HEADER + body(0, 9)).encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(data)
    assert read(data, encoding=encoding).rows == expected(0, 9)


def test_utf_16_with_no_mark_needs_its_byte_order():
    with pytest.raises(InputError, match="--encoding utf-16-le"):
        read(PLAIN.encode("utf-16-le"), encoding="utf-16")


def test_another_code_page_is_told_of_until_it_is_named():
    data = "поток\n1.5\n".encode("cp1251")
    (notice,) = read(data).notices
    assert "--encoding" in notice
    result = read(data, encoding="cp1251")
    assert (result.rows, result.notices) == ([{"поток": 1.5}], [])


def test_a_stray_byte_is_told_of_and_garbles_no_other_row():
    data = "site,temp\nKöln,1.5\n".encode() + b"K\xf6ln,2.5\n" + "Köln,3.5\n".encode()
    result = read(data, keys=["site"])
    assert result.keys[::2] == [("Köln",)] * 2 and "--encoding" in result.notices[0]


def test_windows_1252_that_happens_to_be_utf_8_in_one_line_is_not_garbled():
    data = "site,temp\nKöln,1.5\nMaß²,2.5\n".encode("cp1252")
    for source in data, Pipe.of(data, 1):
        assert read(source, keys=["site"]).keys == [("Köln",), ("Maß²",)]


def test_a_late_byte_that_does_not_fit_the_named_encoding_is_refused():
    with pytest.raises(InputError, match="line 2002 or later.*--encoding"):
        read(Pipe.of(PLAIN.encode() + b"K\xf6ln,2.5\n", 1), keys=["site"], encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["Übertemperatur", "上限", "mood 😊", "온도 퇴"])
def test_no_character_is_cut_in_two_by_a_read_or_by_the_guess(encoding, name):
    data = f"\ufeff{name}\n1.5\n".encode(encoding)
    for source in data, *(Pipe.of(data, size) for size in (1, 2, 3)):
        result = read(source)
        assert (result.rows, result.notices) == ([{name: 1.5}], [])
