"""Calls on one tracker from several threads take turns."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from ..records import Recorded

Owner = TypeVar("Owner", bound=Recorded)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def locking(
    method: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    @functools.wraps(method)
    def locked(self: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with self.locked():
            return method(self, *args, **kwargs)

    return locked
