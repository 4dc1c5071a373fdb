from collections.abc import Set

from .results import Floats

def split_plain(
    lines: list[str],
    delimiter: int,
    texts: list[list[str] | None],
    numbers: Floats,
    missing: Set[str],
    others: Set[str],
) -> int:
    """Split lines until one needs care, or is among `others`, and return how many were split.

    A column's cells go to its list in `texts` or, if that is None, to its row of `numbers`.
    """
