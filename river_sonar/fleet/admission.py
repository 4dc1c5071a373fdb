"""Which keys a fleet takes, and the models that new keys get."""

from __future__ import annotations

import copy
import pickle
from collections.abc import Hashable
from typing import Any


class TooManyKeys(ValueError):
    """A row would add one key more than `max_keys`. It is at `position` in its batch."""

    def __init__(self, key: Hashable, position: int, max_keys: int) -> None:
        super().__init__(key, position, max_keys)
        self.key, self.position, self.max_keys = key, position, max_keys

    def __str__(self) -> str:
        return (
            f"the key {self.key!r} would be one more than max_keys={self.max_keys:,}. Is a time or "
            "a row number being used as the key? If not, raise max_keys or set drop_idle=True"
        )


def has_nan(key: Hashable) -> bool:
    if isinstance(key, tuple):
        return any(map(has_nan, key))
    return type(key).__name__ == "NAType" or bool(key != key)


class Copier:
    """Copies a model several times quicker than `clone`. Its bytes never leave the process."""

    def __init__(self, model: Any) -> None:
        self._model = model
        try:
            self._pickled = pickle.dumps(model)
        except (pickle.PicklingError, AttributeError, TypeError):  # a lambda in a pipeline
            self._pickled = b""

    def copy(self) -> Any:
        return pickle.loads(self._pickled) if self._pickled else copy.deepcopy(self._model)
