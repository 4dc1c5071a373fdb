import numpy as np
import pandas as pd
import pytest

from benchmarks.quality import fleets


@pytest.fixture
def table(monkeypatch):
    """Six services, of which four share a fault."""
    monkeypatch.setattr(fleets, "FIRST_STEP", 700)
    monkeypatch.setattr(fleets, "LIFE", 100)
    step, key = np.divmod(np.arange(800 * 6), 6)
    label = (key < 4) & (step >= 710) & (step < 720)
    load = np.random.default_rng(0).normal(100 + 200 * label, 2)
    time = pd.to_datetime(300 * step, unit="s")
    return pd.DataFrame({"time": time, "key": key, "load": load, "label": label * 1, "step": step})


def test_only_a_key_that_starts_from_its_peers_catches_a_fault_at_its_tenth_row(table):
    caught = [fleets.start_figures(fleets.newcomers(table, how))[0] for how in ("cold", "warm")]
    assert caught == ["0 of 4", "4 of 4"]


def test_grouping_is_counted_in_pages(table):
    alone, grouped, _ = (row.split("|") for row in fleets.grouping_table(table).splitlines()[2:])
    assert int(alone[2]) - int(grouped[2]) == 3 and alone[4] == grouped[4]
