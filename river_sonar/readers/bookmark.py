"""What one run hands to the next, as plain data: its decisions, and how far it read."""

import copy
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..times.column import TimeFormat
from .columns.plan import IGNORED, Column, ColumnPlan
from .errors import InputError
from .formats.dialect import Dialect
from .history import LineHistory
from .names import fold
from .options import ReadOptions, as_list, contradiction, flag_of
from .results import Position

_VERSION = 1
# The options that change what the rows mean. The others describe one file, and may differ.
_LASTING = ("time", "keys", "ignore", "use", "label", "missing", "decimal", "date_order")
_ADJUSTABLE = ("encoding", "timezone", "categories")


@dataclass(frozen=True)
class Bookmark:
    format: str
    dialect: Dialect | None
    plan: ColumnPlan
    options: ReadOptions
    position: Position

    def to_data(self) -> dict[str, Any]:
        return {"version": _VERSION, **json.loads(json.dumps(self, default=vars))}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Bookmark":
        try:
            if data["version"] != _VERSION:
                raise ValueError(f"version {data['version']}")
            data = json.loads(json.dumps(data))  # the reader changes its own copy
            dialect, plan, position = data["dialect"], data["plan"], data["position"]
            if dialect:
                dialect = Dialect(**dialect | {"names": position["header"]})
            plan["columns"] = {name: Column(**column) for name, column in plan["columns"].items()}
            plan["time_format"] = TimeFormat(**plan["time_format"])
            position["history"] = position.get("history") and LineHistory(**position["history"])
            options = ReadOptions(**data["options"])
            return cls(data["format"], dialect, ColumnPlan(**plan), options, Position(**position))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"The saved column decisions are damaged or from a newer release ({error}). "
                "Upgrade, or start again with a new state file."
            ) from None

    def ignoring(self, names: Sequence[str]) -> "Bookmark":
        """As if `--ignore` named these columns, and no others, from here on."""
        plan, ignored = copy.deepcopy(self.plan), set(map(fold, names))
        for name, column in plan.columns.items():
            if fold(name) in ignored and column.role in ("reading", "waiting"):
                plan.columns[name] = Column("left out", IGNORED)
            elif fold(name) not in ignored and column.why == IGNORED:
                plan.admit(name)
        return replace(self, plan=plan, options=replace(self.options, ignore=names))

    def continue_with(self, options: ReadOptions) -> ReadOptions:
        """The new run's options, with those left unset taken from the saved run."""
        plan, new, old = self.plan, vars(options), vars(self.options)
        worked_out: dict[str, list[Any]] = {"keys": [plan.keys], "decimal": [plan.decimal]}
        worked_out["date_order"] = [plan.time_format.order]
        worked_out["time"] = [*plan.time, " ".join(plan.time)]
        for field in filter(new.get, _LASTING):
            agreeing = [
                _meaning(field, value) for value in [old[field], *worked_out.get(field, [])]
            ]
            if _meaning(field, new[field]) not in agreeing:
                raise InputError(contradiction(flag_of(field), new[field], old[field]))
        unset = [field for field in _ADJUSTABLE if not new[field]]
        return replace(options, **{field: old[field] for field in [*_LASTING, *unset]})


def _meaning(field: str, value: Any) -> object:
    return (list if field == "keys" else set)(map(fold, as_list(value)))
