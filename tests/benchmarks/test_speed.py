import pytest

pytest.importorskip("rcf3", reason="needs the bench extra")

from benchmarks.speed import contenders, sections, timing  # noqa: E402

TINY = sections.Effort(rounds=1, turn=0.001, widths=(1, 2), lengths=(50, 500), file_rows=300)


@pytest.mark.parametrize("name", sections.SECTIONS)
def test_each_section_gives_a_table(name, monkeypatch):
    monkeypatch.setattr(timing, "_PAST_FIRST_WINDOW", 10)
    table = sections.SECTIONS[name](TINY)
    assert table.count("\n") >= 2 and "nan" not in table


@pytest.mark.parametrize("name", [contenders.SONAR_ROWS, contenders.SONAR_BATCH])
def test_every_timed_row_is_learned(name):
    runner = timing.Runner(name, 3)
    for rows in timing.blocks(250, 3, length=100):
        runner.feed(rows)
    assert (runner.model.n_learned, len(runner.turns)) == (250, 3)
