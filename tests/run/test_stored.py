"""What a run stores beside its model."""

from pathlib import Path

import numpy as np
import pytest

from river_sonar.migrations import format2
from river_sonar.records import Fields, StateError
from river_sonar.run.counters import to_rates
from river_sonar.run.rows import plain_batch
from river_sonar.run.run import Run
from river_sonar.run.settings import Settings
from river_sonar.run.state_file import StateFile
from river_sonar.schema import record, restore

FIXTURES = Path(__file__).parents[1] / "state" / "fixtures"


@pytest.mark.parametrize("version", ["format1", "format2"])
def test_an_old_state_keeps_its_counters_and_their_falls(version, monkeypatch):
    def with_counters(saved, convert=format2.convert_command):
        saved["watcher"]["totals"] = {None: {"up": (50.0, 7.0), "fell": (0.0, 7.0, 90.0, 0.0)}}
        convert(saved)

    monkeypatch.setattr(format2, "convert_command", with_counters)
    totals, names = (
        StateFile(str(FIXTURES / version / "single.state")).read().totals,
        ("up", "fell"),
    )
    values, seconds = np.array([[56.0, 91], [60, 93]]), np.array([9.0, 11])
    rates, _ = to_rates(names, values, names, seconds, None, totals)
    np.testing.assert_array_equal(rates, [[3, np.nan], [2, 1]])


def test_a_damaged_counter_is_refused_by_name():
    run = Run.new(Settings(counter=("kwh",)), time=None, keyed=False)
    list(run.judge(plain_batch(["kwh"], np.array([[1.0], [2.0]]))))
    saved = record(run)
    saved["run"]["totals"][None]["kwh"]["fall"] = [1.0]
    with pytest.raises(StateError, match="kwh.fall must be 2 values"):
        restore(Run(Settings(), None), Fields(saved, "the state"))
