from collections.abc import Set

from ..results import Floats

def split_plain(
    lines: list[str], delimiter: int, texts: list[list[str] | None], out: Floats, missing: Set[str]
) -> int: ...
