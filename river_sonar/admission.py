"""Which keys of a fleet a batch adds, drops or is refused for. Nothing is changed here."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple


class Admission(NamedTuple):
    n_rows: int  # how many rows come before one whose key is refused
    dropped: dict[int, Hashable]  # by the position of the row that takes each one's place
    # Each key's rows, up to where it is dropped, with its model, or None if it has none.
    stays: list[tuple[Hashable, Any, list[int]]]
    lasting: dict[Hashable, list[int]]  # stays that learn and last to the end, idlest first


def admit(
    models: Mapping[Hashable, Any],
    max_keys: int,
    drop_idle: bool,
    keys: Sequence[Hashable],
    learn: Sequence[bool],
) -> Admission:
    """`models` has the idlest key first. A row that is not learned adds no key and drops none."""
    stays: list[tuple[Hashable, Any, list[int]]] = []
    lasting: OrderedDict[Hashable, list[int]] = OrderedDict()
    frozen: dict[Hashable, list[int]] = {}  # stays that have had no row to learn
    dropped: dict[int, Hashable] = {}
    gone: set[Hashable] = set()
    idle = (key for key in models if key not in lasting and key not in gone)
    n_keys = len(models)
    for position, key in enumerate(keys):
        if (positions := lasting.get(key)) is not None:
            positions.append(position)
            if drop_idle and learn[position]:
                lasting.move_to_end(key)
            continue
        model = None if key in gone else models.get(key)
        if model is None and learn[position]:
            if has_nan(key) or (n_keys >= max_keys and not drop_idle):
                return Admission(position, dropped, stays, lasting)
            if n_keys < max_keys:
                n_keys += 1
            else:
                idlest = dropped[position] = next(idle, next(iter(lasting), None))
                lasting.pop(idlest, None)
                frozen.pop(idlest, None)
                gone.add(idlest)
        if learn[position] or key not in frozen:
            positions = (lasting if learn[position] else frozen)[key] = [position]
            stays.append((key, model, positions))
        else:
            frozen[key].append(position)
    return Admission(len(keys), dropped, stays, lasting)


def has_nan(key: Hashable) -> bool:
    if isinstance(key, tuple):
        return any(map(has_nan, key))
    return type(key).__name__ == "NAType" or bool(key != key)
