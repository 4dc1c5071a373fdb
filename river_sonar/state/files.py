"""Files that are replaced in one step, so that a crash leaves the old one or the new one."""

from __future__ import annotations

import contextlib
import os
import secrets
import stat
from collections.abc import Iterable, Iterator

from ..records import StateError

FilePath = str | os.PathLike[str]


def replace_file(path: FilePath, pieces: Iterable[bytes]) -> None:
    """Write a file whole, or leave the old one as it was."""
    with replacing(path) as draft, open(draft, "wb") as stream:
        stream.writelines(pieces)


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[str]:
    """Gives an empty draft to fill. It then takes the file's place, with its owner and mode."""
    target = os.path.realpath(path)  # a link goes on pointing at the file
    folder, name = os.path.split(target)
    old = require_regular(path) if os.path.exists(target) else None
    draft = os.path.join(folder, f".{name[:48]}.{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "xb") as stream:
            if old:
                os.chmod(draft, 0o600)  # the file may be private, or read-only
            yield draft
            if old:
                _hand_over(stream.fileno(), old)
                os.chmod(draft, stat.S_IMODE(old.st_mode))
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)
    _sync_folder(folder)


def create_beside(state: FilePath, path: FilePath, mode: int = 0o666) -> None:
    """Make an empty file if there is none, for the state's owner. So root locks no service out."""
    with contextlib.suppress(FileExistsError):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with contextlib.suppress(OSError):  # there is no state yet
            _hand_over(descriptor, os.stat(state))
        os.close(descriptor)


def require_regular(path: FilePath) -> os.stat_result:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise StateError(f"{os.fspath(path)} is a folder, a pipe or a device, not a state file")
    return status


def _hand_over(descriptor: int, old: os.stat_result) -> None:
    """Only root may give a file to another user, and others only to a group that they are in."""
    for owner in ((-1, old.st_gid), (old.st_uid, -1)) if hasattr(os, "chown") else ():
        with contextlib.suppress(OSError):
            os.chown(descriptor, *owner)


def _sync_folder(folder: str) -> None:
    """Make the new name survive a power cut. Windows and some network file systems cannot."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
