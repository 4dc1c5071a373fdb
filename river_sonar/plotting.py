"""The picture of a batch: each reading with its expected range, its alarms and its incidents."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .arrays import FloatArray
from .incidents.events import LIMITS, Event
from .times.epochs import is_date

MOST_READINGS = 8
_COLOURS = {"anomaly": "#c42b32", "stuck": "#7a3dc0", "missing": "#09717d", "silent": "#5b6675"}
_COLOURS |= {"limit": "#a3197d", "forecast": "#c9a100"}
_OTHER_COLOUR, _READING_COLOUR, _RANGE_COLOUR = "#9a5700", "#2462b3", "#2e9e6b"


class JudgedRows(NamedTuple):
    """The rows that a result is about. Times are NaN where there are none."""

    names: Sequence[Hashable]
    readings: FloatArray  # rows by names
    numbers: NDArray[np.int64]  # by which events name the rows
    times: FloatArray  # in epoch seconds
    walls: FloatArray  # the same on the rows' wall clock
    keys: Sequence[Hashable] | None = None


def plot(
    rows: JudgedRows,
    events: Sequence[Event],
    alarms: Mapping[int, Mapping[Hashable, tuple[float, float]]],
    expected: Mapping[Hashable, FloatArray] | None,
    readings: Sequence[Hashable] | None = None,
    key: Hashable = None,
) -> Any:
    """An array of Matplotlib axes, one for each reading.

    `alarms` has, for the position of each alarm, the readings to blame and their usual ranges.
    Unless `readings` and `key` are given, those with the most incidents are drawn.
    """
    try:
        from matplotlib import dates, pyplot
    except ImportError:
        raise ImportError('plot needs Matplotlib: pip install ".[plot]"') from None
    key, own = _rows_of_key(rows, events, key)
    events = [event for event in events if rows.keys is None or key in (event.keys or [event.key])]
    names = _names_to_draw(rows.names, events, readings)
    x = _horizontal(rows, own)
    size = 11, 1 + 1.9 * len(names)
    figure, axes = pyplot.subplots(
        len(names), sharex=True, squeeze=False, figsize=size, layout="constrained"
    )
    for name, axis in zip(names, axes[:, 0], strict=True):
        values = rows.readings[own, list(rows.names).index(name)]
        axis.plot(x, values, color=_READING_COLOUR, linewidth=0.8, label="reading")
        at = np.flatnonzero([name in alarms.get(position, ()) for position in own.tolist()])
        band: dict[str, Any] = {"color": _RANGE_COLOUR, "alpha": 0.3, "label": "expected range"}
        if expected and name in expected:
            axis.fill_between(x, *expected[name][own].T, linewidth=0, **band)
        elif len(at):
            ends = np.transpose([alarms[position][name] for position in own[at].tolist()])
            axis.vlines(x[at], *ends, **band | {"label": "usual range at an alarm"})
        axis.plot(x[at], values[at], ".", color=_COLOURS["anomaly"], markersize=4, label="alarm")
        for event, start, page, stop in _incidents(rows, own, events):
            if not event.features or any(feature.name == name for feature in event.features):
                colour = _COLOURS.get(event.kind, _OTHER_COLOUR)
                axis.axvspan(
                    x[start], x[stop], color=colour, alpha=0.15, label=f"{event.kind} incident"
                )
                if page is not None:
                    axis.axvline(x[page], color="black", linewidth=0.8, linestyle=":", label="page")
        for limit in _limits(events, name):
            axis.axhline(
                limit, color=_COLOURS["limit"], linewidth=0.8, dashes=(6, 3), label="limit"
            )
        axis.set_title(str(name), loc="left", fontsize="medium", parse_math=False)
        axis.margins(x=0.005)
    if x.dtype.kind == "M":
        axis.xaxis.set_major_formatter(dates.ConciseDateFormatter(axis.xaxis.get_major_locator()))
    else:
        axis.set_xlabel("seconds" if x.dtype.kind == "f" else "row")
    notes = [] if rows.keys is None else [f"Key {key}"]
    if readings is None and len(names) < len(rows.names):
        notes.append(f"{len(names)} of {len(rows.names):,} readings; choose others with readings=")
    figure.suptitle(". ".join(notes), fontsize="medium", parse_math=False)
    marks = {
        mark.get_label(): mark for axis in axes.flat for mark in axis.get_legend_handles_labels()[0]
    }
    figure.legend(
        handles=marks.values(), loc="outside lower center", ncols=len(marks), frameon=False
    )
    return axes[:, 0]


def _rows_of_key(
    rows: JudgedRows, events: Sequence[Event], key: Hashable
) -> tuple[Hashable, NDArray[np.intp]]:
    if not (len(rows.readings) and len(rows.names)):
        raise ValueError("the batch has no readings to draw")
    if rows.keys is None and key is None:
        return None, np.arange(len(rows.readings))
    keys = [] if rows.keys is None else rows.keys
    if key is None:
        counts = Counter(key for event in events for key in event.keys or [event.key])
        key = max(dict.fromkeys(keys), key=counts.__getitem__)
    if not len(own := np.flatnonzero([one == key for one in keys])):
        raise ValueError(f"the batch has no rows of the key {key!r}")
    return key, own


def _names_to_draw(
    names: Sequence[Hashable], events: Sequence[Event], wanted: Sequence[Hashable] | None
) -> list[Hashable]:
    if wanted is None:
        counts = Counter(feature.name for event in events for feature in event.features)
        worst = sorted(names, key=lambda name: -counts[name])[:MOST_READINGS]
        return [name for name in names if name in worst]
    chosen: list[Hashable] = [wanted] if isinstance(wanted, str) else list(wanted)
    if not chosen or not set(chosen) <= set(names):
        raise ValueError(f"readings must be some of {list(names)!r:.200}, not {wanted!r}")
    return chosen


def _limits(events: Sequence[Event], name: Hashable) -> set[float]:
    """The limits of a reading that has passed or neared one."""
    pages = [event for event in events if event.kind in LIMITS and event.event == "opened"]
    own = [one for page in pages for one in page.features if one.name == name]
    return {end for one in own for end in (one.low, one.high) if end is not None}


def _horizontal(rows: JudgedRows, own: NDArray[np.intp]) -> NDArray[Any]:
    """Dates on the rows' own clock, or else seconds, or else the rows' numbers."""
    walls = rows.walls[own]
    if not (is_known := np.isfinite(walls)).any():
        return rows.numbers[own]
    walls = np.interp(np.arange(len(own)), np.flatnonzero(is_known), walls[is_known])
    return (walls * 1e3).astype("datetime64[ms]") if is_date(walls.min()) else walls


def _incidents(
    rows: JudgedRows, own: NDArray[np.intp], events: Sequence[Event]
) -> Iterator[tuple[Event, int, int | None, int]]:
    """Each incident, with the places among `own` of its start, its page and its last wrong row."""
    numbers, times, last = rows.numbers[own], rows.times[own], len(own) - 1
    openings = {event.id: event for event in events if event.event == "opened"}
    endings = {event.id: event for event in events if event.event != "opened"}
    for id, event in (endings | openings).items():
        start, page, stop = 0, None, last
        if id in openings:
            page = min(int(np.searchsorted(numbers, event.row)), last)
            start = max(page + 1 - (event.wrong_rows or 1), 0)
            if event.since is not None:
                start = int(np.flatnonzero(times[: page + 1] <= event.since).max(initial=0))
        if ending := endings.get(id):
            stop = min(int(np.searchsorted(numbers, ending.row)), last)
            if page is not None and ending.wrong_rows:
                stop = min(stop, start + ending.wrong_rows - 1)  # without the wait for a recovery
        yield event, start, page, stop
