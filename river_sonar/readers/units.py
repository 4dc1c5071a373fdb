"""Units written inside cells, and how those of one kind convert."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache

from ..lengths import UNIT_SECONDS
from .names import words

_POWERS = {"p": -12, "n": -9, "μ": -6, "u": -6, "m": -3, "c": -2, "h": 2, "k": 3, "K": 3}
_POWERS |= {"M": 6, "G": 9, "T": 12, "P": 15}
_PREFIXES = {prefix: Fraction(10) ** power for prefix, power in _POWERS.items()}
_PREFIXES |= {f"{letter}i": Fraction(1024) ** power for power, letter in enumerate("KMGTP", 1)}
_BASES = words("W Wh V A Ah VA var VAr VAR J Hz Pa bar N Nm Ω S F H g m s L l lx B b bit bps pps")
_LENGTHS = words("sec secs min mins h hour hours d day days week weeks")
# Dashboards shorten plain counts: 950, then 1.2 K.
_COUNTS = {"k": 10**3, "K": 10**3, "M": 10**6, "Mil": 10**6, "G": 10**9, "Bil": 10**9}
_OTHER_UNITS = words(
    "% c k degc degf deg rpm psi ppm ppb db dbm gpm lpm m3 mm in ft lb mph rh ts rn utc - "
    "unit units celsius seconds bytes count watts volts amps percent smp avg "
    "string double float int long"
)


@lru_cache(maxsize=1024)
def _measure(unit: str) -> tuple[str, Fraction]:
    """A unit as its base and its size in that base: kW is 1000 W."""
    top, slash, per = unit.partition("/")
    if top in _LENGTHS:
        return "s" + slash + per, Fraction(UNIT_SECONDS[top])
    if top in _COUNTS:
        return slash + per, Fraction(_COUNTS[top])
    if top not in _BASES:
        for prefix, size in _PREFIXES.items():
            if top.startswith(prefix) and top[len(prefix) :] in _BASES:
                return unit[len(prefix) :], size
    return unit.replace(" ", ""), Fraction(1)


@lru_cache(maxsize=1024)
def ratio(unit: str, target: str) -> tuple[int, int] | None:
    """What to multiply and divide by to turn `unit` into `target`; None if they differ in kind."""
    (base, size), (target_base, target_size) = _measure(unit), _measure(target)
    if base == target_base:
        return (size / target_size).as_integer_ratio()
    return None if unit else (1, 1)


def common_unit(units: Iterable[str]) -> str:
    """The unit for a column: of the commonest kind among `units`, the one nearest its base."""
    seen = Counter(units)
    kinds = Counter(_measure(unit)[0] for unit in seen.elements() if unit)
    if not kinds:
        return ""
    kind, count = kinds.most_common(1)[0]
    if count == 1 and seen[""] > 1:  # one stray "12abc" does not give a column a unit
        return ""
    alike = [unit for unit in seen if _measure(unit)[0] == kind]
    return min(alike, key=lambda unit: abs(math.log(_measure(unit)[1])))


def is_units(row: Sequence[str]) -> bool:
    """Whether a line near the header holds units or types, rather than names."""
    filled = [cell.strip() for cell in row if cell.strip()]
    return 2 * sum(map(_looks_like_unit, filled)) > len(filled)


def _looks_like_unit(text: str) -> bool:
    if text in ("b", "c", "d", "k"):  # alone, these are far more often names
        return False
    lower = text.lower()
    return (
        (text[:1] in "[(" and text[-1:] in "])")
        or _measure(text)[0].partition("/")[0] in _BASES
        or lower.partition("/")[0] in _OTHER_UNITS
        or lower.startswith(("°", "deg ", "yyyy", "dd/", "dd.", "mm/", "hh:", "1/", "m³"))
    )
