"""Checks of `Monitor`'s options, and the form in which the engine takes each."""

from __future__ import annotations

import datetime as dt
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


def limits_and_horizon(
    own: Mapping[str, Any],
) -> tuple[dict[Hashable, tuple[float, float]], float]:
    """From a monitor's options, some of which may not have been set yet."""
    bounds = _bounds(own.get("limits"))
    for name in bounds.keys() & {*own.get("categories", ())}:
        raise ValueError(f"limits are for readings, but {name!r} is one of the categories")
    return bounds, _horizon_seconds(own.get("horizon"))


def _bounds(limits: Mapping[Any, Any] | None) -> dict[Hashable, tuple[float, float]]:
    """Each reading's limits, with infinity for one that it lacks."""
    example = "a dict such as {'temp': (None, 90)}, or None"
    require("limits", limits, limits is None or isinstance(limits, Mapping), example)
    found = {}
    for name, pair in (limits or {}).items():
        option, allowed = f"limits[{name!r}]", "a lower and an upper limit, such as (None, 90)"
        require(option, pair, isinstance(pair, tuple | list) and len(pair) == 2, allowed)
        for end in pair:
            if end not in (None, -math.inf, math.inf):
                require_number(option, end, lambda _: True, "made of numbers or None")
        low = -math.inf if pair[0] is None else float(pair[0])
        high = math.inf if pair[1] is None else float(pair[1])
        is_bounded = math.isfinite(low) or math.isfinite(high)
        require(option, pair, low <= high and is_bounded, allowed)
        found[name] = low, high
    return found


def _horizon_seconds(horizon: Any) -> float:
    seconds = 0.0 if horizon is None else seconds_in(horizon)
    allowed = "a length such as '1d' or a timedelta, or None"
    require("horizon", horizon, seconds is not None and seconds >= 0, allowed)
    return seconds or 0.0


def least_duration(least: Any) -> int | dt.timedelta:
    allowed = "a number of rows, a length such as '10m' or a timedelta, 0 or more"
    return parameters.rows_or_length("min_duration", 0 if least is None else least, allowed)


def field_names(option: str, names: Any) -> tuple[Hashable, ...]:
    is_list = isinstance(names, Iterable) and not isinstance(names, str | bytes)
    is_list = is_list and iter(names) is not names and all(isinstance(n, Hashable) for n in names)
    require(option, names, is_list, "a list of field names")
    return tuple(dict.fromkeys(names))
