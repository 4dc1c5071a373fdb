"""Calls on one tracker from several threads take turns."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..records import Recorded

Model = TypeVar("Model", bound=Recorded)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def locking(
    method: Callable[Concatenate[Model, Arguments], Result],
) -> Callable[Concatenate[Model, Arguments], Result]:
    @functools.wraps(method)
    def locked(self: Model, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with self.locked():
            return method(self, *args, **kwargs)

    return locked


def lock_of(monitor: object) -> AbstractContextManager[Any]:
    """To be taken before a tracker's lock, as the monitor itself does, or two threads deadlock."""
    return monitor.locked() if isinstance(monitor, Recorded) else nullcontext()
