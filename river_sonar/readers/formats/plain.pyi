from collections.abc import Set

from ...arrays import FloatArray

def split_plain(
    lines: list[str],
    delimiter: int,
    texts: list[list[str] | None],
    out: FloatArray,
    missing: Set[str],
) -> int: ...
