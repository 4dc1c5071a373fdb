import math

import pytest

pytest.importorskip("rcf3", reason="needs the bench extra")

from benchmarks.speed import contenders, sections, timing  # noqa: E402

TINY = sections.Effort(rounds=1, turn=0.001, widths=(1, 2), lengths=(50, 500), file_rows=300)


@pytest.mark.parametrize("name", sections.SECTIONS)
def test_each_section_gives_a_table_and_its_targets(name, monkeypatch):
    monkeypatch.setattr(timing, "_PAST_FIRST_WINDOW", 10)
    table, targets = sections.SECTIONS[name](TINY)
    assert table.count("\n") >= 2 and "nan" not in table
    assert targets and all(0 < target.measured < math.inf for target in targets)


@pytest.mark.parametrize("name", [contenders.SONAR_ROWS, contenders.SONAR_BATCH])
def test_every_timed_row_is_learned(name):
    runner = timing.Runner(name, 3)
    for rows in timing.blocks(250, 3, length=100):
        runner.feed(rows)
    assert (runner.model.n_learned, len(runner.turns)) == (250, 3)


def test_a_target_is_met_only_on_its_own_side():
    assert sections.Target("speed", 3.9, 4, is_floor=True).row()[-1] == "no"
    assert sections.Target("growth", 1.1, 1.2, is_floor=False).row()[-1] == "yes"
