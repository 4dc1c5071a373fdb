"""Blocks of cells to batches of readings, by the plan."""

import itertools
import unicodedata

import numpy as np

from ...arrays import FloatArray
from ...times import zone_of
from ...times.clock import read_written
from ...times.written import time_shape
from ..errors import excerpt
from ..names import words
from ..notices import Notices
from ..numerals import code_values, decimal_mark, is_missing, parse_column
from ..options import ReadOptions
from ..results import Batch, Block, BrokenRow, Position
from .codes import NO_CODES, blank_codes
from .hints import Hints
from .labels import parse_labels
from .late import admit_late_columns
from .plan import ColumnPlan
from .time_column import join_times, read_times

_TOTALS = frozenset(
    spelt + end
    for word in words("total totals sum average mean subtotal summe gesamt") | {"grand total"}
    for spelt in (word, word.title(), word.capitalize(), word.upper())
    for end in ("", ":")
)


class Converter:
    """Updates the plan as columns join. No result depends on where one block ends."""

    def __init__(self, plan: ColumnPlan, options: ReadOptions, notices: Notices) -> None:
        self._plan, self._options = plan, options
        self._notices, self._hints = notices, Hints(plan, notices)
        self._missing_numbers = code_values(options.missing, plan.decimal)

    def convert(self, block: Block, position: Position) -> Batch:
        plan, count = self._plan, len(block.lines)
        admit_late_columns(block, plan, self._options, self._notices)
        names = tuple(plan.named("reading"))
        values = np.empty((count, len(names)))
        unreadable: list[tuple[int, str]] = []
        for place, name in enumerate(names):
            values[:, place], rows_of_words = self._numbers(block, name)
            unreadable += [(row, name) for row in rows_of_words]
        if count and NO_CODES not in self._options.missing:
            columns = {name: plan.columns[name] for name in names}
            parts = [block.cells[key] for key in plan.keys if key in block.cells]

            def key_at(row: int) -> str:
                return "\t".join(part[row] for part in parts)

            blank_codes(values, columns, key_at, block.lines, self._notices)

        times = seconds = offsets = None
        if plan.time:
            times = join_times(plan, lambda name: self._text(block, name))
            seconds, offsets = self._seconds(times, block)
            self._hints.on_times(seconds, block)
        reasons = self._screen(block, values, times, seconds, unreadable)
        broken = [BrokenRow(int(block.lines[row]), why) for row, why in reasons.items()]
        keep = np.ones(count, bool)
        keep[list(reasons)] = False

        def texts(name: str) -> list[str]:
            cells = self._text(block, name)
            if not "".join(cells).isascii():  # one spelling, so that a device does not become two
                cells = [unicodedata.normalize("NFC", cell) for cell in cells]
            return list(itertools.compress(cells, keep)) if broken else cells

        labels = parse_labels(texts(plan.label), plan.normal_label) if plan.label else (None, None)
        rows = keep if broken else slice(None)
        return Batch(
            names=names,
            values=values[rows],
            lines=block.lines[rows],
            times=list(itertools.compress(times, keep)) if times and broken else times,
            seconds=None if seconds is None else seconds[rows],
            offsets=None if offsets is None else offsets[rows],
            keys=list(zip(*map(texts, plan.keys), strict=True)) if plan.keys else None,
            categories={name: texts(name) for name in plan.named("category")},
            labels=labels[0],
            labelled=labels[1],
            broken=sorted(block.broken + broken),
            unterminated=position.unterminated_checksum is not None,
            position=position,
        )

    def _numbers(self, block: Block, name: str) -> tuple[FloatArray | float, list[int]]:
        """A reading's values, and the rows in which it is neither a number nor missing."""
        column, missing = self._plan.columns[name], self._options.missing
        unreadable: list[int] = []
        if name in block.numbers:
            values = block.numbers[name]
        elif name in block.cells:
            values, unreadable = parse_column(
                block.cells[name], column.decimal, column.unit, missing
            )
        else:
            return np.nan, []
        if self._missing_numbers:
            values = np.where(np.isin(values, self._missing_numbers), np.nan, values)
        return values, unreadable

    def _text(self, block: Block, name: str) -> list[str]:
        return list(map(str.strip, block.cells.get(name) or [""] * len(block.lines)))

    def _seconds(self, times: list[str], block: Block) -> tuple[FloatArray, FloatArray]:
        written, name = self._plan.time_format, self._options.timezone
        zone = zone_of(name)
        wall, offsets = read_times(times, written, zone)
        if written.guessed and np.isnan(wall).any():
            order = "mdy" if written.order == "dmy" else "dmy"
            other = read_written(times, order)[0]
            if len(proofs := np.flatnonzero(np.isnan(wall) & ~np.isnan(other))):
                row = proofs[0]
                wall[row:] = other[row:]
                written.order, written.guessed = order, False
                self._notices.about_line(
                    "date order",
                    block.lines[row],
                    f"{excerpt(times[row])} shows that earlier dates were read in the wrong order. "
                    f"Pass --date-order {order}.",
                )
        for row in np.flatnonzero(np.isnan(offsets) & ~np.isnan(wall))[:1]:
            if not zone and "zone" in time_shape(times[row]):
                self._notices.once(
                    "zone",
                    f"Warning: the zone of {excerpt(times[row])} is not known, so it counts as "
                    "UTC. Pass --timezone with a name such as Asia/Kolkata.",
                )
        return written.follow(times, wall, offsets, zone)

    def _screen(
        self,
        block: Block,
        values: FloatArray,
        times: list[str] | None,
        seconds: FloatArray | None,
        unreadable: list[tuple[int, str]],
    ) -> dict[int, str]:
        """Why rows are broken: totals and lines of words are; a row with a bad cell is not."""
        timeless = np.ones(len(values), bool) if seconds is None else np.isnan(seconds)
        if times is not None:
            rows = np.flatnonzero(timeless).tolist()
            unreadable += [(row, "") for row in rows if not is_missing(times[row])]
        wordy = (row for row, _ in unreadable if timeless[row] and np.isnan(values[row]).all())
        reasons = dict.fromkeys(wordy, "it holds words where the readings should be")
        for name, cells in block.cells.items() if timeless.any() else ():
            # With no time to tell by, "total" in a column of text may be an ordinary value.
            column = self._plan.columns[name]
            is_text = column.role in ("key", "label", "category") or column.why.startswith("text")
            if (times is not None or not is_text) and not _TOTALS.isdisjoint(cells):
                totals = (row for row, c in enumerate(cells) if c in _TOTALS and timeless[row])
                reasons |= dict.fromkeys(totals, "it is a row of totals")
        if times is not None:
            self._notices.n_timeless += int(timeless.sum()) - len(reasons)
        for row, name in sorted(unreadable):
            if row in reasons:
                continue
            if name:
                self._report_cell(block.lines[row], name, block.cells[name][row])
            elif times is not None:
                what = f"{excerpt(times[row])} in column {excerpt(self._plan.time[0])}"
                problem = "cannot be read as a time, so the row has none."
                self._notices.about_line("time", block.lines[row], f"{what} {problem}")
        return reasons

    def _report_cell(self, line: int, name: str, cell: str) -> None:
        self._notices.bad_cells[name] += 1
        if not self._notices.has_room_for(("cell", name)):
            return
        column = self._plan.columns[name]
        if decimal_mark(cell) == ",?" and not column.decimal:
            problem = "could be read two ways, so it counts as missing. Pass --decimal , or ."
        else:
            problem = f"is not a number{column.unit and f' in {column.unit}'}, so it counts as "
            problem += "missing. If it is a code for that, name it with --missing."
        what = f"{excerpt(cell.strip())} in column {excerpt(name)}"
        self._notices.about_line(("cell", name), line, f"{what} {problem}")
