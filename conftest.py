"""Docstrings' examples run as tests. A module with none is left alone, as it may need an extra."""

from pathlib import Path


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    if collection_path.suffix != ".py" or collection_path.name.startswith("test_"):
        return None
    return ">>>" not in collection_path.read_text("utf-8") or None
