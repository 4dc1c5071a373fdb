"""What devices put in a message: JSON, or something near it."""

import re
from collections.abc import Container
from typing import Any

import msgspec

from ..readers.decoding import text_of

# A longer array is a waveform or a log, and not a reading for each phase or channel.
MOST_ARRAY_LENGTH = 32

_NOT_FINITE = r"[+-]?\b(?:nan|inf(?:inity)?)\b"
_NUMBER = re.compile(rf"\s*([+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|{_NOT_FINITE})\s*", re.A | re.I)
_STRING_OR_NOT_FINITE = re.compile(rf'("(?:[^"\\]|\\.)*"?)|{_NOT_FINITE}', re.A | re.I)
_decode = msgspec.json.Decoder().decode
_decode_any_number = msgspec.json.Decoder(float_hook=float).decode


def decoded(payload: bytes) -> Any:
    """The JSON value, or else the text. JSON has no NaN, which Python and C write all the same."""
    try:
        return _decode(payload)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        text = ""
    try:
        text = text_of(payload).rstrip("\0")
        return _decode_any_number(_STRING_OR_NOT_FINITE.sub(lambda at: at[1] or '"NaN"', text))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return text  # which may be a number such as +1, .5 or 007


def flattened(content: dict[str, Any], whole: Container[str]) -> tuple[dict[str, Any], list[str]]:
    """Fields named like `air.temp` and `Power.0`, and the names of the arrays that are too long.

    The fields named in `whole` are not taken apart.
    """
    flat, too_long = {}, []
    waiting = list(reversed(content.items()))
    while waiting:
        name, value = waiting.pop()
        if type(value) not in (dict, list) or name in whole:
            flat[name] = value
        elif type(value) is list and len(value) > MOST_ARRAY_LENGTH:
            too_long.append(name)
        else:
            parts = value.items() if type(value) is dict else enumerate(value)
            waiting += reversed([(f"{name}.{part}", inner) for part, inner in parts])
    return flat, too_long


def number_in(value: object) -> float | None:
    if isinstance(value, str):
        return float(value) if len(value) < 100 and _NUMBER.fullmatch(value) else None
    if isinstance(value, int):
        return float(value) if value.bit_length() < 1000 else None
    return value if isinstance(value, float) else None
