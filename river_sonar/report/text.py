"""Names, numbers and times as they appear on the page."""

from __future__ import annotations

import datetime as dt
import math
import zlib
from collections.abc import Collection

from ..times.epochs import is_date

MAX_NAME_LENGTH = 200


def name(key: object) -> str:
    """A key or a reading's name, such that it can be seen and told from any other."""
    parts = (str(part) for part in (key if isinstance(key, tuple) else (key,)))
    plain = " / ".join(part if part.strip() else "(empty)" for part in parts)
    if not plain.isprintable():
        plain = "".join(c if c.isprintable() else repr(c)[1:-1] for c in plain)
    if len(plain) <= MAX_NAME_LENGTH:
        return plain
    half = MAX_NAME_LENGTH // 2
    return f"{plain[:half]}…{plain[-half:]} (#{zlib.crc32(plain.encode()):08x})"


def number(value: float, spread: float = 0.0) -> str:
    """A number, with enough digits to tell it from another that is `spread` away."""
    digits = 4
    if value and 0 < spread < abs(value):
        digits = min(15, max(4, 3 + int(math.log10(abs(value)) - math.log10(spread))))
    if 1_000 <= abs(value) < 1e15:
        return f"{value:,.{max(0, digits - 1 - int(math.log10(abs(value))))}f}"
    return f"{value:.{digits}g}"


def moment(seconds: float | None) -> str:
    if seconds is None or math.isnan(seconds):
        return ""
    if not is_date(seconds):
        return f"{seconds:,.12g} s"
    return f"{dt.datetime.fromtimestamp(seconds, dt.UTC):%Y-%m-%d %H:%M:%S}"


def clock(seconds: float, span: float, *, with_date: bool) -> str:
    """A time on an axis that is `span` seconds long, as short as that allows."""
    if not is_date(seconds):
        return moment(seconds)
    form = "%b %d " * (with_date or span > 86_400) + "%H:%M" + ":%S" * (span < 1_800)
    form = "%Y-%m-%d" if span > 20 * 86_400 else form
    return dt.datetime.fromtimestamp(seconds, dt.UTC).strftime(form)


def zone(offsets: Collection[float]) -> str:
    if len(offsets) > 1:
        return "local time"
    return str(dt.timezone(dt.timedelta(seconds=float(next(iter(offsets), 0)))))
