"""Keys as the labels of alerts and metrics."""

import re
from collections.abc import Sequence


def key_parts(key: object) -> list[str]:
    if isinstance(key, list | tuple):
        return [str(part) for part in key]
    return [] if key is None else [str(key)]


def key_text(key: object) -> str:
    """A key as people read and write it."""
    return " / ".join(key_parts(key))


def label_names(keys: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """The keys' names as Prometheus and Alertmanager allow them, each different from all others."""
    names: list[str] = []
    for key in keys:
        name = re.sub(r"\W", "_", key, flags=re.ASCII)
        while name in taken or name in names or not name[:1].isalpha():
            name = f"key_{name}"
        names.append(name)
    return names
