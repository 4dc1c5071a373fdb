import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

from benchmarks.live import backfill, backtest, flood  # noqa: E402


def test_the_benchmark_runs(prometheus, broker, tmp_path, monkeypatch):
    """Each part waits until `watch` has judged the rows that were sent."""
    monkeypatch.setattr(flood, "N_ROUNDS", 1)
    assert backfill.measure(tmp_path, n_keys=2).keys() == {"plain", "own", "watch"}
    assert "Backtest a week" in backtest.figures(tmp_path, n_keys=2)
    assert flood.rates(tmp_path, n_messages=100).keys() == {"bare", "watch"}
