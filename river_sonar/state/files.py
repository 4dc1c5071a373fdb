"""State files, replaced in one step so that a crash leaves the old one or the new one."""

from __future__ import annotations

import contextlib
import os
import secrets
import stat
from collections.abc import Iterable
from typing import Any

from ..records import StateError
from .frame import pack, unpack
from .registry import tag_of

FilePath = str | os.PathLike[str]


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
    write(model, path)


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
    _require_regular(os.stat(path), path)
    with open(path, "rb") as stream:
        return unpack(stream, os.fspath(path))


def write(value: Any, path: FilePath) -> None:
    """Store any nest of plain data and registered classes, atomically and durably."""
    replace_file(path, pack(value))


def replace_file(path: FilePath, pieces: Iterable[bytes]) -> None:
    """Write a file whole, or leave the old one as it was."""
    target = os.path.realpath(path)  # a link goes on pointing at the state
    folder, name = os.path.split(target)
    mode = None
    with contextlib.suppress(FileNotFoundError):
        old = os.stat(target)
        _require_regular(old, path)
        mode = stat.S_IMODE(old.st_mode)
    draft = os.path.join(folder, f".{name[:48]}.{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "xb") as stream:
            if mode is not None:
                os.chmod(draft, mode)
            stream.writelines(pieces)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)
    _sync_folder(folder)


def _require_regular(status: os.stat_result, path: FilePath) -> None:
    if not stat.S_ISREG(status.st_mode):
        raise StateError(f"{os.fspath(path)} is a folder, a pipe or a device, not a state file")


def _sync_folder(folder: str) -> None:
    """Make the new name survive a power cut. Windows and some network file systems cannot."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
