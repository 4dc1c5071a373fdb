"""Column names: tidying them, comparing them, and reading hints from them."""

import functools
import re
import unicodedata
from collections.abc import Iterable

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TIME_WORDS = words("time timestamp ts date datetime epoch unixtime zeit datum zeitstempel fecha")


def name_words(name: str) -> list[str]:
    """`srcPort`, `Src Port` and `src_port` all give ["src", "port"]."""
    return [word.lower() for word in _WORD.findall(name)]


def fold(name: str) -> str:
    """A name without the differences that people do not mean."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def on_topic(field: str, topic: str) -> str:
    """The name of an MQTT field that another topic had first."""
    return f"{field}@{topic}"


def field_of(name: str) -> str:
    """`flow` for `flow@plant/b`, and for `flow`."""
    return name.partition("@")[0]


@functools.lru_cache(maxsize=16)
def among(names: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[str, ...]:
    """The wanted ones, as these names spell them. `flow@plant/b` is a `flow` too."""
    folded = set(map(fold, wanted))
    return tuple(name for name in names if folded & {fold(name), fold(field_of(name))})


def distinct_names(cells: Iterable[str]) -> list[str]:
    """A header's names: a blank one becomes `column_3`, and a second `flow` becomes `flow (2)`."""
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for place, cell in enumerate(cells, 1):
        name = first = unicodedata.normalize("NFC", " ".join(cell.split())) or f"column_{place}"
        while name in names:
            copies[first] = copies.get(first, 1) + 1
            name = f"{first} ({copies[first]})"
        names[name] = None
    return list(names)


def original_name(name: str) -> str:
    """The name that `name` repeats, as marked by `distinct_names` or by pandas (`flow.1`)."""
    return re.sub(r"( \(\d+\)|\.1)$", "", name)
