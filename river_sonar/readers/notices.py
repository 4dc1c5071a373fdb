"""What is told while rows are read. Complaints stop after a few, and end with a total."""

from collections import Counter
from collections.abc import Callable

from .errors import excerpt

_MOST_OF_A_KIND = 3
_MOST_ABOUT_LINES = 15
_COLUMNS_LISTED = 5


class Notices:
    """`name` is that of the input."""

    def __init__(self, name: str, notify: Callable[[str], None]) -> None:
        self.name, self._notify = name, notify
        self._told: Counter[object] = Counter()
        self._n_about_lines = 0
        self.bad_cells: Counter[str] = Counter()  # by column
        self.n_timeless = self.n_joined = 0

    def once(self, kind: object, sentence: str) -> None:
        self._told[kind] += 1
        if self._told[kind] == 1:
            self._notify(sentence)

    def has_told(self, kind: object) -> bool:
        return kind in self._told

    def has_room_for(self, kind: object) -> bool:
        is_first = kind not in self._told and not isinstance(kind, tuple)
        is_few = self._told[kind] < _MOST_OF_A_KIND and self._n_about_lines < _MOST_ABOUT_LINES
        return is_first or is_few

    def about_line(self, kind: object, line: int, sentence: str) -> None:
        """A kind that is a tuple, as for each column, may go untold once enough has been said."""
        if self.has_room_for(kind):
            self._told[kind] += 1
            self._n_about_lines += 1
            self._notify(f"{self.name}, line {line}: {sentence}")

    def tell_totals(self) -> None:
        if self.n_timeless:
            rows = "1 row has" if self.n_timeless == 1 else f"{self.n_timeless:,} rows have"
            self.once("timeless", f"Warning: in {self.name}, {rows} no time that can be read.")
        if (total := self.bad_cells.total()) > sum(self._told["cell", n] for n in self.bad_cells):
            worst = self.bad_cells.most_common(_COLUMNS_LISTED)
            where = ", ".join(f"{count:,} in {excerpt(name)}" for name, count in worst)
            where += ", ..." * (len(self.bad_cells) > _COLUMNS_LISTED)
            self.once("cells", f"In all, {total:,} cells of {self.name} are no numbers: {where}.")
        if self.n_joined > self._told["joined"]:
            self.once("late", f"In all, {self.n_joined:,} columns joined the readings late.")
