"""What has been decided about each column. It is plain data, so that it can be saved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...times.column import TimeFormat

# A "waiting" column has been empty so far, and becomes a reading if numbers arrive.
Role = Literal["reading", "waiting", "left out", "time", "key", "label", "category"]

IGNORED = "named by --ignore"


@dataclass
class Column:
    role: Role
    why: str = ""
    warning: str = ""
    decimal: str = "."
    unit: str = ""
    plain: bool = False  # its opening cells were bare numbers, so the fast path is worth trying
    words_seen: int = 0
    bounds: Sequence[float] = ()  # its lowest and highest value so far, other than codes
    codes: list[float] = field(default_factory=list)  # those found to mean "no reading"
    suspects: list[float] = field(default_factory=list)  # a code for each time that it has come
    sending: dict[str, float] = field(default_factory=dict)  # last values that are suspects, by key


@dataclass
class ColumnPlan:
    columns: dict[str, Column] = field(default_factory=dict)
    time: list[str] = field(default_factory=list)  # one column, or several that make a time
    time_parts: list[str] = field(default_factory=list)  # what each holds, if some are numbers
    time_format: TimeFormat = field(default_factory=TimeFormat)
    keys: list[str] = field(default_factory=list)
    label: str | None = None
    normal_label: float = 0.0
    decimal: str = ""  # for columns that join late
    warnings: list[str] = field(default_factory=list)

    def named(self, role: Role) -> list[str]:
        return [name for name, column in self.columns.items() if column.role == role]

    def admit_forced(self, is_forced: Callable[[str], bool]) -> None:
        for name in filter(is_forced, self.named("left out")):
            if self.columns[name].why != IGNORED:
                self.admit(name)

    def admit(self, name: str) -> None:
        """A column that was left out is judged again, at its next number."""
        self.columns[name] = Column("waiting", "empty so far; it joins in when numbers arrive")

    def set_categories(self, names: Sequence[str]) -> None:
        self.columns |= {name: Column("left out", "text") for name in self.named("category")}
        self.columns |= {name: Column("category") for name in names}
