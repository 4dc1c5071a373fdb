"""Answers as lines of CSV or JSON. A batch is formatted at once, as most rows are alike."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from json.encoder import encode_basestring_ascii as json_text
from typing import Any, Self

import numpy as np

from ..filters.result import reasons_of
from ..incidents import Event
from ..readers import Layout
from ..readers.bookmark import Bookmark
from ..run.rows import Answers
from ..run.run import Run
from ..times import zone_of
from ..times.column import TimeFormat
from ..times.writer import TimeWriter
from .console import harmless
from .lines import join_lines

_OWN_COLUMNS = ("row", "score", "p_value", "alarm", "restart", "reason")
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[=+\-@＝＋－＠]|[\t\r])")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_PLAIN = bytes(range(32, 127)).translate(None, b'",;=@') + b"\n"


def csv_cell(text: str) -> str:
    """A cell that a spreadsheet shows as text, where it would otherwise run it as a formula."""
    if _FORMULA.match(text):
        text = "'" + text
    if not text.isprintable():
        text = harmless(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _csv_cells(cells: Sequence[str]) -> Sequence[str]:
    joined = "\n".join(["", *cells]).encode(errors="surrogatepass")
    codes = np.frombuffer(joined + b"\n", np.uint8)
    firsts = codes[1:][codes[:-1] == ord("\n")].tobytes()
    is_plain = len(firsts) == len(cells) and len(firsts.translate(None, b"-+ ")) == len(cells)
    if is_plain and not joined.translate(None, _PLAIN):
        return cells
    safe = {cell: csv_cell(cell) for cell in set(cells)}
    return [safe[cell] for cell in cells]


class RowFormat:
    """One line for each row, or for each alarm."""

    def __init__(self, layout: Layout, is_json: bool, alarms_only: bool) -> None:
        self._is_json = is_json
        self._alarms_only = alarms_only
        self._n_keys = len(layout.keys)
        names = _distinct([*filter(None, [layout.time]), *layout.keys])
        if is_json:
            self.header = ""
            fields = (f", {json_text(name)}: " for name in [*names, "score", "p_value"])
            self._between = ['{"row": ', *fields, ", ", "}\n"]
        else:
            self.header = ",".join(["row", *map(csv_cell, names), *_OWN_COLUMNS[1:]]) + "\n"
            self._between = ["", *[","] * (len(names) + 3), "\n"]

    def lines(self, answers: Answers) -> str:
        result = answers.result
        reasons = reasons_of(result, answers.names, answers.values)
        verdicts = [self._verdict(False, False, "")] * len(answers)
        for i in np.flatnonzero(result.alarms | result.restarts).tolist():
            alarm, restart = result.alarms.item(i), result.restarts.item(i)
            verdicts[i] = self._verdict(alarm, restart, reasons.get(i, ""))

        texts: list[Sequence[Any]] = [] if answers.times is None else [answers.times]
        if answers.keys is not None:
            texts += [answers.keys] if self._n_keys == 1 else zip(*answers.keys, strict=True)
        rows = answers.rows.astype(np.longlong)
        scores, p_values = result.scores, result.p_values
        if self._alarms_only:
            chosen = np.flatnonzero(result.alarms).tolist()
            rows, verdicts = rows[chosen], [verdicts[i] for i in chosen]
            texts = [[cells[i] for i in chosen] for cells in texts]
            scores, p_values = scores[chosen], p_values[chosen]
        quoted = [[*map(json_text, c)] if self._is_json else _csv_cells(c) for c in texts]
        return join_lines(self._between, rows, quoted, scores, p_values, verdicts)

    def _verdict(self, alarm: bool, restart: bool, reason: str) -> str:
        if self._is_json:
            return f'"alarm": {alarm:d}, "restart": {restart:d}, "reason": {json_text(reason)}'
        return f"{alarm:d},{restart:d},{csv_cell(reason)}"


class EventFormat:
    """One line for each event, with its times as the input writes them."""

    header = ""

    def __init__(self, run: Run, time_format: Callable[[], TimeFormat]) -> None:
        self._zone = zone_of(run.settings.timezone)
        self._last_row, self._last_time = run.n_rows - 1, run.last_time
        self._time_format = time_format  # a later row may settle whether the day comes first

    @classmethod
    def resumed(cls, run: Run) -> Self:
        """For a state whose input is not open."""
        bookmark = run.position.get("bookmark")
        written = Bookmark.from_data(bookmark).plan.time_format if bookmark else TimeFormat()
        return cls(run, lambda: written)

    def lines(self, answers: Answers) -> str:
        if answers.times is None:
            return self.between_rows(answers.events)
        times, first = answers.times, answers.first_row
        lines = [
            self._line(event, times[event.row - first] if event.row >= first else self._cell(event))
            for event in answers.events
        ]
        self._last_row, self._last_time = first + len(times) - 1, times[-1]
        return "".join(lines)

    def between_rows(self, events: Iterable[Event]) -> str:
        """Events that came after the latest row."""
        return "".join(self._line(event, self._cell(event)) for event in events)

    def _cell(self, event: Event) -> str | None:
        """The time of an event whose row is not at hand, as when it waited for its group."""
        if event.row == self._last_row:
            return self._last_time
        writer = TimeWriter(self._time_format(), self._zone)
        return None if event.time is None else writer.write(event.time, like=self._last_time)

    def _line(self, event: Event, time: str | None) -> str:
        since = None
        if event.since is not None:
            writer = TimeWriter(self._time_format(), self._zone)
            is_now = time and event.since == event.time
            since = time if is_now else writer.write(event.since, like=time)
        return json.dumps(event.to_dict() | {"time": time or None, "since": since}) + "\n"


def _distinct(names: list[str]) -> list[str]:
    """An input column named like one of ours, such as `row`, becomes `input_row`."""
    taken = {*_OWN_COLUMNS, *names}
    for place, name in enumerate(names):
        if name in _OWN_COLUMNS:
            while name in taken:
                name = f"input_{name}"
            names[place] = name
    return names
