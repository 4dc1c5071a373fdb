"""What one run hands to the next, as plain data: its decisions, and how far it read."""

import json
from dataclasses import dataclass, replace
from typing import Any

from .dialect import Dialect
from .errors import InputError
from .history import History
from .names import fold
from .options import ReadOptions
from .plan import Plan
from .results import Position

_VERSION = 1
# The options that change what the rows mean. The others describe one file, and may differ.
_LASTING = ("time", "keys", "ignore", "use", "label", "missing", "decimal", "date_order")
_ADJUSTABLE = ("encoding", "timezone", "categories")


@dataclass(frozen=True)
class Bookmark:
    format: str
    dialect: Dialect | None
    plan: Plan
    options: ReadOptions
    position: Position

    def to_data(self) -> dict[str, Any]:
        # The round trip makes tuples lists, so that saving and loading changes nothing.
        return {"version": _VERSION, **json.loads(json.dumps(self, default=vars))}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Bookmark":
        try:
            if data["version"] != _VERSION:
                raise ValueError(f"version {data['version']}")
            data = json.loads(json.dumps(data))  # the reader changes its own copy
            history = data["position"].get("history")
            position = Position(**data["position"] | {"history": history and History(**history)})
            dialect = data["dialect"]
            if dialect:
                dialect.pop("declared_text", None)  # release 0.1 wrote it
                dialect = Dialect(**dialect | {"names": [*position.header]})
            plan, options = Plan.from_data(data["plan"]), ReadOptions(**data["options"])
            return cls(data["format"], dialect, plan, options, position)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"The saved column decisions are damaged or from a newer release ({error}). "
                "Upgrade, or start again with a new state file."
            ) from None

    def continue_with(self, options: ReadOptions) -> ReadOptions:
        """The new run's options, with those left unset taken from the saved run."""
        plan = self.plan
        worked_out: dict[str, list[Any]] = {
            "time": [*plan.time, " ".join(plan.time)],
            "decimal": [plan.decimal],
            "date_order": [plan.time_format.order],
        }
        for field in _LASTING:
            new, old = getattr(options, field), getattr(self.options, field)
            agreeing = [_comparable(field, value) for value in [old, *worked_out.get(field, [])]]
            if new and _comparable(field, new) not in agreeing:
                flag = "--key" if field == "keys" else "--" + field.replace("_", "-")
                before = f"with {_shown(flag, old)}" if old else f"without {flag}"
                raise InputError(
                    f"{_shown(flag, new)} contradicts the saved state, which was made {before}. "
                    "Leave the option out, or start again with a new state file."
                )
        lasting = {field: getattr(self.options, field) for field in _LASTING}
        lasting |= {f: getattr(options, f) or getattr(self.options, f) for f in _ADJUSTABLE}
        return replace(options, **lasting)


def _comparable(field: str, value: str | tuple[str, ...] | None) -> object:
    if not isinstance(value, tuple):
        return value and fold(value)
    return [*map(fold, value)] if field == "keys" else {*map(fold, value)}


def _shown(flag: str, value: str | tuple[str, ...]) -> str:
    return " ".join(f"{flag} {item}" for item in ([value] if isinstance(value, str) else value))
