import pytest

from benchmarks import fleet


@pytest.mark.parametrize("name", fleet.MODELS)
def test_each_key_of_a_loaded_fleet_learns_every_timed_row(name, monkeypatch):
    monkeypatch.setattr(fleet, "MATURE_ROWS", 300)
    new = fleet.MODELS[name]
    loaded = fleet.mature_fleet(new, 3, fleet.mature_states(new, 1))
    before = [loaded[key].anomaly_detector.n_learned for key in loaded]
    assert min(fleet.fleet_rates(loaded, 30)) > 0
    n_rows = 1 + 10 + 10  # to warm up, one by one, and in a batch
    assert [loaded[key].anomaly_detector.n_learned - n_rows for key in loaded] == before
