"""Which keys of a fleet a batch adds, drops or is refused for. Nothing is changed here."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple


class Admission(NamedTuple):
    n_rows: int  # how many rows come before one whose key is refused
    dropped: dict[int, Hashable]  # by the position of the row that takes each one's place
    # A stay is a key's rows, up to where it is dropped. It has a place in these lists, and no
    # container of its own, which in a large fleet would keep the garbage collector busy.
    models: list[Any]  # None for a key that has none
    positions: list[Sequence[int]]
    lasting: dict[Hashable, int]  # the stays that learn and last to the end, idlest first


def admit(
    models: Mapping[Hashable, Any],
    max_keys: int,
    drop_idle: bool,
    keys: Sequence[Hashable],
    learn: Sequence[bool],
) -> Admission:
    """`models` has the idlest key first. A row that is not learned adds no key and drops none."""
    owners: list[Any] = []
    rows: list[Any] = []
    lasting: OrderedDict[Hashable, int] = OrderedDict()
    frozen: dict[Hashable, int] = {}  # stays that have had no row to learn
    dropped: dict[int, Hashable] = {}
    gone: set[Hashable] = set()
    idle = (key for key in models if key not in lasting and key not in gone)
    n_keys = len(models)
    for position, key in enumerate(keys):
        stay = lasting.get(key) if learn[position] else lasting.get(key, frozen.get(key))
        if stay is not None:
            if type(rows[stay]) is range:
                rows[stay] = list(rows[stay])
            rows[stay].append(position)
            if drop_idle and learn[position]:
                lasting.move_to_end(key)
            continue
        model = None if key in gone else models.get(key)
        if model is None and learn[position]:
            if has_nan(key) or (n_keys >= max_keys and not drop_idle):
                return Admission(position, dropped, owners, rows, lasting)
            if n_keys < max_keys:
                n_keys += 1
            else:
                idlest = dropped[position] = next(idle, next(iter(lasting), None))
                lasting.pop(idlest, None)
                frozen.pop(idlest, None)
                gone.add(idlest)
        (lasting if learn[position] else frozen)[key] = len(rows)
        owners.append(model)
        rows.append(range(position, position + 1))
    return Admission(len(keys), dropped, owners, rows, lasting)


def has_nan(key: Hashable) -> bool:
    if isinstance(key, tuple):
        return any(map(has_nan, key))
    return type(key).__name__ == "NAType" or bool(key != key)
