"""`save` and `load`."""

from __future__ import annotations

import os
from contextlib import nullcontext
from typing import Any

from ..records import Record, Recorded, StateError
from .files import FilePath
from .registry import tag_of
from .store import Store


def save(model: Any, path: FilePath) -> None:
    """Write a model, with all that it has learned, to one file.

    The write is atomic: if it fails, or the process is killed, an older file at `path` is intact.

    Parameters
    ----------
    model
        One of river-sonar's detectors, filters, transformers or incident trackers, a `Fleet`, or a
        River pipeline of those and of River's plain scalers, encoders and selectors.
    path
        The file to create or replace.

    Raises
    ------
    river_sonar.state.StateError
        If the model has any other part, or a subclass. Use pickle for those.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from river_sonar import SONAR, load, save
    >>> detector = SONAR(seed=1)
    >>> detector.learn_many([{"flow": row % 7} for row in range(100)])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(detector, pathlib.Path(folder, "pump.sonar"))
    ...     loaded = load(pathlib.Path(folder, "pump.sonar"))
    >>> loaded.score_one({"flow": 9}) == detector.score_one({"flow": 9})
    True

    """
    if not tag_of(type(model)):
        raise StateError(
            f"cannot save a {type(model).__module__}.{type(model).__qualname__}: save(model, path) "
            "takes river-sonar's own models. Use pickle for any other, or for a subclass"
        )
    write({"model": model}, path)


def load(path: FilePath) -> Any:
    """Read the model in a file from `save` or from `river-sonar detect --state`.

    The model continues bit for bit. No code in the file is run, and the file is never changed.

    Raises
    ------
    river_sonar.state.StateError
        If the file is truncated, corrupt, not a state file, or from a newer river-sonar.
    """
    stored = read(path)
    model = stored.get("model") if type(stored) is dict else stored
    if not tag_of(type(model)):
        raise StateError(f"{os.fspath(path)} holds no model")
    return model


def read(path: FilePath) -> Any:
    """The value that `write` was given."""
    return Store(path).read()


def write(value: Record, path: FilePath) -> None:
    """Store a dict of plain data and models in a new file, atomically and durably."""
    store, model = Store(path), value.get("model")
    with model.locked() if isinstance(model, Recorded) else nullcontext():
        store.write(store.prepare(value))
