import pytest

store = pytest.importorskip("benchmarks.store", reason="needs the extra live")


def test_the_store_benchmark_gives_each_figure(capsys):
    store.main(["--tiny"])
    table = capsys.readouterr().out
    figures = "rows' time", "one row for each key", "longest wait", "20 finished series"
    assert all(words in table for words in figures)
