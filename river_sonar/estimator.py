"""River's habits, for models whose learning lives in a record and not in their attributes."""

from __future__ import annotations

import copy
import warnings
from typing import Any, ClassVar, Self

from river import base

from .records import Recorded


class Estimator(Recorded, base.Base):
    # Arguments that are built into what is learned, so that assigning one cannot take effect.
    _fixed: ClassVar[tuple[str, ...]] = ()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._fixed and name in vars(self) and getattr(self, name) != value:
            warnings.warn(
                f"{name} is fixed when a {type(self).__name__} is made, so assigning it changes "
                f"only later clones. Use model.clone({{{name!r}: ...}}) to start again with it",
                stacklevel=2,
            )
        super().__setattr__(name, value)

    def _set_arguments(self, **arguments: Any) -> None:
        """On loading, which neither checks nor applies them."""
        vars(self).update(arguments)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """A model with the same arguments, and with `include_attributes` all that it learned."""
        if not include_attributes:
            return super().clone(new_params)
        twin = copy.deepcopy(self)
        for name, value in (new_params or {}).items():
            setattr(twin, name, value)
        return twin

    def __sizeof__(self) -> int:
        """River's measure of memory cannot see inside compiled parts."""
        with self.locked():
            return object.__sizeof__(self) + _array_bytes(self._record())


def _array_bytes(data: object) -> int:
    if isinstance(data, dict | list):
        return sum(map(_array_bytes, data.values() if isinstance(data, dict) else data))
    return len(data) if isinstance(data, bytes) else int(getattr(data, "nbytes", 0))
