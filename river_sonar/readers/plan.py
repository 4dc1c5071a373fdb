"""What has been decided about each column. It is plain data, so that it can be saved."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .clock import TimeFormat

# A "waiting" column has been empty so far, and becomes a reading if numbers arrive.
Role = Literal["reading", "waiting", "left out", "time", "key", "label", "category"]


@dataclass
class Column:
    role: Role
    why: str = ""
    warning: str = ""
    decimal: str = "."
    unit: str = ""
    # Its opening cells were bare numbers, so the fast path is worth trying.
    plain: bool = False
    words_seen: int = 0
    bounds: list[float] = field(default_factory=list)  # see `hints.code_bounds`


@dataclass
class Plan:
    columns: dict[str, Column] = field(default_factory=dict)
    time: list[str] = field(default_factory=list)  # one column, or a date and a clock
    time_format: TimeFormat = field(default_factory=TimeFormat)
    keys: list[str] = field(default_factory=list)
    label: str | None = None
    normal_label: float = 0.0
    decimal: str = ""  # for columns that join late
    warnings: list[str] = field(default_factory=list)

    def named(self, role: Role) -> list[str]:
        return [name for name, column in self.columns.items() if column.role == role]

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Plan":
        """The inverse of `dataclasses.asdict`."""
        columns = {name: Column(**column) for name, column in data["columns"].items()}
        parts: dict[str, Any] = {
            "columns": columns,
            "time_format": TimeFormat(**data["time_format"]),
        }
        return cls(**data | parts)
