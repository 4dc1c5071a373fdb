import numpy as np
import pytest

pytest.importorskip("rcf3", reason="needs the bench extra")

from benchmarks.speed import contenders, sections, timing  # noqa: E402
from benchmarks.speed.rows import Daily  # noqa: E402
from river_sonar.cli import main  # noqa: E402

TINY = sections.Effort(rounds=1, turn=0.001, widths=(1, 2), lengths=(50, 500), file_rows=300)


@pytest.mark.parametrize("name", sections.SECTIONS)
def test_each_section_gives_a_table(name, monkeypatch):
    monkeypatch.setattr(timing, "_PAST_FIRST_WINDOW", 10)
    monkeypatch.setattr(Daily, "MATURE_ROWS", 100)
    table = sections.SECTIONS[name](TINY)
    assert table.count("\n") >= 2 and "nan" not in table


@pytest.mark.parametrize("name", [contenders.SONAR_ROWS, contenders.SONAR_BATCH])
def test_every_timed_row_is_learned(name):
    runner = timing.Runner(name, 3)
    for rows in timing.blocks(runner.stream, 250, length=100):
        runner.feed(rows)
    assert (runner.model.n_learned, len(runner.turns)) == (250, 3)


@pytest.mark.parametrize("name", [contenders.DAILY_ROWS, contenders.DAILY_BATCH])
def test_the_daily_cycle_is_learned_before_it_is_timed(name):
    runner = timing.race([name], 2, rounds=1, turn=0.001)[name]
    (day,) = contenders.CONTENDERS[contenders.DAILY_BATCH].inputs(runner.stream.take(288))
    low, high = runner.model.monitor_many(day, expected=True).expected["x0"].T
    assert np.median(high - low) < Daily.SWING < np.ptp(low)


def test_detect_finds_the_times_of_the_daily_file(tmp_path, capsys):
    timing.write_daily_rows(source := tmp_path / "rows.csv", 300, 2)
    with source.open("a") as file:
        print("2025-04-01T00:00:00,50,50", file=file)
    assert main(["detect", str(source), "--incidents"]) == 0
    assert '"silent"' in capsys.readouterr().out
