"""Checks of `Monitor`'s options, and the form in which the engine takes each."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from .. import parameters
from ..lengths import seconds_in
from ..parameters import require, require_choice, require_number

DEFAULT_BUDGET = 4.0  # set by `python -m benchmarks.quality`
BUDGET_ROWS = 10_000


def budget_rates(budget: float | str) -> tuple[float, float]:
    """False pages for each row, and for each second. One of the two is 0.

    >>> budget_rates(5), budget_rates("36/hour"), budget_rates("18 / 30 min")
    ((0.0005, 0.0), (0.0, 0.01), (0.0, 0.01))
    """
    allowed = "a positive number for each 10,000 rows, or a rate such as '1/day' or '2/week'"
    if not isinstance(budget, str):
        require_number("budget", budget, lambda pages: pages > 0, allowed)
        return float(budget) / BUDGET_ROWS, 0.0
    pages, slash, length = budget.partition("/")
    seconds = seconds_in("1" + length if length.strip().isalpha() else length)
    try:
        rates = (0.0, float(pages) / (seconds or 0)) if slash else (float(pages) / BUDGET_ROWS, 0.0)
    except (ValueError, ZeroDivisionError):
        rates = 0.0, 0.0
    require("budget", budget, 0 < sum(rates) < math.inf, allowed)
    return rates


def checked_patience(patience: Any) -> Any:
    is_auto = isinstance(patience, str) and patience == "auto"
    return patience if is_auto else parameters.checked_patience(patience, also='"auto", ')


def least_changes(sizes: Mapping[Any, float] | None) -> dict[Hashable, float]:
    example = "a dict such as {'setpoint': 0.5}, or None"
    require("least_change", sizes, sizes is None or isinstance(sizes, Mapping), example)
    for name, size in (sizes or {}).items():
        require_number(f"least_change[{name!r}]", size, lambda s: s >= 0, "a number, 0 or more")
    return {name: float(size) for name, size in (sizes or {}).items()}


def directions(ways: Mapping[Any, str] | None) -> dict[Hashable, str]:
    example = "a dict such as {'latency': 'up'}, or None"
    require("direction", ways, ways is None or isinstance(ways, Mapping), example)
    for name, way in (ways or {}).items():
        require_choice(f"direction[{name!r}]", way, ("up", "down"))
    return dict(ways or {})


def field_names(option: str, names: Any) -> tuple[Hashable, ...]:
    is_list = isinstance(names, Iterable) and not isinstance(names, str | bytes)
    is_list = is_list and iter(names) is not names and all(isinstance(n, Hashable) for n in names)
    require(option, names, is_list, "a list of field names")
    return tuple(dict.fromkeys(names))
