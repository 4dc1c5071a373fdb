"""The options that shape the model, and that a saved state remembers."""

import datetime as dt
from argparse import Namespace
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from ..filters.false_alarm import DEFAULT_PATIENCE
from ..inputs import Flags, Floats
from ..readers import Layout
from ..readers.names import fold
from .arguments import DEFAULT_ALPHA, DEFAULT_MAX_KEYS, DEFAULT_SEED
from .console import CommandError, listed, warn
from .values import seconds_at, seconds_in

# A later run may change these. The others are built into what was learned.
_ADJUSTABLE = ("learn_until", "max_keys", "drop_idle")


@dataclass(frozen=True)
class Settings:
    """Each field is the option of the same name."""

    alpha: float = DEFAULT_ALPHA
    seed: int = DEFAULT_SEED
    patience: int | str = DEFAULT_PATIENCE
    history: bool = False
    calendar: bool = False
    log: tuple[str, ...] = ()
    counter: tuple[str, ...] = ()
    learn_until: int | str | None = None
    max_keys: int = DEFAULT_MAX_KEYS
    drop_idle: bool = False
    name: str | None = None
    timezone: str | None = None
    category: tuple[str, ...] = ()

    @classmethod
    def of(cls, arguments: Namespace, saved: dict[str, Any] | None = None) -> Self:
        """The options given, and the saved ones or the defaults for the rest."""
        chosen = dict(saved or {})
        for name in (field.name for field in fields(cls)):
            given = getattr(arguments, name, None)
            if given is None:
                continue
            given = tuple(given) if isinstance(given, list) else given
            if saved is None or name in _ADJUSTABLE:
                chosen[name] = given
            elif _meaning(given) != _meaning(saved[name]):
                old = saved[name]
                unset = old is False or old == ()
                before = f"without --{name}" if unset else f"with {_shown(name, old)}"
                raise CommandError(
                    f"{_shown(name, given)} contradicts the saved state, which was made {before}. "
                    "Leave the option out, or start again with a new state file."
                )
        return cls(**chosen)

    @property
    def model_patience(self) -> int | dt.timedelta | None:
        if seconds := seconds_in(self.patience):
            return dt.timedelta(seconds=seconds)
        return self.patience if isinstance(self.patience, int) else None

    def past_learn_until(
        self, first_row: int, n_rows: int, seconds: Floats | None, was_past: bool
    ) -> Flags:
        """The rows at or after `--learn-until`. A row with no time goes with the one before it."""
        if self.learn_until is None:
            return np.zeros(n_rows, bool)
        if isinstance(self.learn_until, int):
            return np.arange(first_row, first_row + n_rows) >= self.learn_until
        assert seconds is not None
        is_past = np.concatenate([[was_past], seconds >= seconds_at(self.learn_until)])
        timed = np.where(np.isnan(seconds), 0, np.arange(1, n_rows + 1))
        return is_past[np.maximum.accumulate(timed)]

    def check(self, layout: Layout, name: str) -> None:
        """Refuse options that need a column which the input lacks."""
        needs_time = {
            "--calendar": self.calendar,
            f"--patience {self.patience}": seconds_in(self.patience),
            f"--learn-until {self.learn_until}": isinstance(self.learn_until, str),
        }
        for option, is_given in needs_time.items():
            if is_given and layout.time is None:
                raise CommandError(f"{option} needs times, and {name} has none. Pass --time COL.")
        if not layout.keys and (self.drop_idle or self.max_keys != DEFAULT_MAX_KEYS):
            raise CommandError("--max-keys and --drop-idle apply to keys. Pass --key COL too.")
        readings = set(map(fold, layout.readings))
        for column in self.log:
            if fold(column) not in readings:
                problem = f"{name} has no reading {column!r} for --log"
                if layout.format != "jsonl" and not _is_empty_so_far(column, layout):
                    raise CommandError(f"{problem}. Its readings are {listed(layout.readings)}.")
                warn(f"{problem} in its opening rows. It applies if the reading appears later.")


def _is_empty_so_far(column: str, layout: Layout) -> bool:
    return any(
        fold(name) == fold(column) and "empty" in why for name, why in layout.left_out.items()
    )


def _meaning(value: Any) -> object:
    if isinstance(value, tuple):
        return set(map(fold, value))
    seconds = seconds_in(value)
    return value if seconds is None else ("seconds", seconds)


def _shown(name: str, value: Any) -> str:
    if value is True:
        return f"--{name}"
    return " ".join(f"--{name} {item}" for item in (value if isinstance(value, tuple) else [value]))
