"""The options that shape the model, and that a saved state remembers."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from types import UnionType
from typing import Any, Self, get_args, get_origin

import numpy as np

from ..arrays import Flags, FloatArray
from ..lengths import as_timedelta, seconds_in
from ..monitor.options import DEFAULT_BUDGET
from ..readers import Layout
from ..readers.names import fold
from ..readers.options import contradiction
from ..records import Fields
from ..schema import Stored
from ..servers.problems import Say
from ..times import seconds_of, zone_of
from .messages import CommandError, listed, nearest

DEFAULT_ALPHA = 0.01
DEFAULT_SEED = 1
DEFAULT_HORIZON = "1d"
DEFAULT_MAX_KEYS = 10_000

# Built into what was learned, so that a later run cannot change them.
_FIXED = ("seed", "log", "counter")
_BY_READING = ("log", "counter", "least_change", "direction", "limit")


@dataclass(frozen=True)
class Settings:
    """Each field is the option of the same name."""

    alpha: float = DEFAULT_ALPHA
    seed: int = DEFAULT_SEED
    patience: int | str = "auto"
    log: tuple[str, ...] = ()
    counter: tuple[str, ...] = ()
    learn_until: int | str | None = None
    max_keys: int = DEFAULT_MAX_KEYS
    drop_idle: bool = False
    budget: float | str = DEFAULT_BUDGET
    least_change: dict[str, float] = field(default_factory=dict)
    direction: dict[str, str] = field(default_factory=dict)
    category: tuple[str, ...] = ()
    name: str | None = None
    timezone: str | None = None
    key: tuple[str, ...] = ()
    group: bool = True
    peers: bool | str = False
    limit: dict[str, tuple[float | None, float | None]] = field(default_factory=dict)
    horizon: str = DEFAULT_HORIZON
    min_duration: int | str = 0
    planned: str = ""
    holidays: str | tuple[str, ...] = ()
    measures: dict[str, str] = field(default_factory=dict)  # no option: each `Query.measure`

    @classmethod
    def of(
        cls, options: Mapping[str, Any], saved: Self | None = None, learned: set[str] | None = None
    ) -> Self:
        """The options that are not None, and the saved ones or the defaults for the rest.

        A config file is the whole set-up, so what is taken out of it goes back to its default.
        If the `learned` readings are given, others may become logarithms or counters.
        """
        if options.get("no_learn") and saved is None:
            raise CommandError(
                "--no-learn needs a model that has learned. Pass the --state file of an earlier "
                "run, or use --learn-until to learn from the opening rows."
            )
        old = saved or cls()
        if options.get("config"):
            old = cls(**{name: getattr(old, name) for name in (*_FIXED, "key")})
        changes: dict[str, Any] = {}
        for name in (option.name for option in fields(cls)):
            given = options.get(name)
            if given is None:
                continue
            before = getattr(old, name)
            if isinstance(before, dict):
                given = _merged(before, given)
            changes[name] = tuple(given) if isinstance(given, list) else given
            is_fixed = saved is not None and name in _FIXED
            if is_fixed and _meaning(changes[name], learned) != _meaning(before, learned):
                raise CommandError(contradiction(f"--{name}", given, before))
        return replace(old, **changes)

    def without(self, readings: set[str]) -> Self:
        """With nothing said of these readings."""
        changes: dict[str, Any] = {}
        for name in _BY_READING:
            old = getattr(self, name)
            kept = [reading for reading in old if reading not in readings]
            changes[name] = {r: old[r] for r in kept} if isinstance(old, dict) else tuple(kept)
        return replace(self, **changes)

    def spread_to(self, copies: Iterable[str]) -> Self:
        """What is said of `temp` also holds for a copy such as `temp@plant/b`, unless overruled."""
        changes: dict[str, Any] = {}
        for name in _BY_READING:
            old = getattr(self, name)
            new = {copy: stem for copy in copies if (stem := copy.partition("@")[0]) in old}
            is_dict = isinstance(old, dict)
            changes[name] = {c: old[new[c]] for c in new} | old if is_dict else (*old, *new)
        return replace(self, **changes)

    @property
    def model_options(self) -> dict[str, Any]:
        """The model's arguments that may change while it keeps what it has learned."""
        same = ("alpha", "budget", "log", "least_change", "direction", "name", "timezone")
        patience = None if self.patience == "never" else as_timedelta(self.patience)
        options = {
            "patience": patience,
            "categories": self.category,
            "limits": self.limit,
            "horizon": None if self.horizon == "never" else self.horizon,
            "min_duration": self.min_duration,
            "planned": self.planned or None,
            "holidays": self.holidays or None,
        }
        return options | {name: getattr(self, name) for name in same}

    @property
    def fleet_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("max_keys", "drop_idle", "group", "peers")}

    def text_columns(self, keys: Iterable[str]) -> tuple[str, ...]:
        """Those to read as text beside these keys: the categories, and the one of `--peers`."""
        taken = set(map(fold, [*keys, *self.category]))
        if isinstance(self.peers, str) and fold(self.peers) not in taken:
            return *self.category, self.peers
        return self.category

    def past_learn_until(
        self, first_row: int, n_rows: int, seconds: FloatArray | None, was_past: bool
    ) -> Flags:
        """The rows at or after `--learn-until`. A row with no time goes with the one before it."""
        if self.learn_until is None:
            return np.zeros(n_rows, bool)
        if isinstance(self.learn_until, int):
            return np.arange(first_row, first_row + n_rows) >= self.learn_until
        assert seconds is not None
        is_past = seconds >= seconds_of(self.learn_until, zone_of(self.timezone))
        timed = np.where(np.isnan(seconds), 0, np.arange(1, n_rows + 1))
        return np.concatenate([[was_past], is_past])[np.maximum.accumulate(timed)]

    def fitted_to(self, layout: Layout, name: str, warn: Say) -> Self:
        """With columns spelled as the input does. Refuses options that need one which it lacks."""
        needs_time = {
            f"--patience {self.patience}": seconds_in(self.patience),
            f"--learn-until {self.learn_until}": isinstance(self.learn_until, str),
            f"--budget {self.budget}": isinstance(self.budget, str),
            f"--for {self.min_duration}": isinstance(self.min_duration, str),
            f"--horizon {self.horizon}": self.horizon not in (DEFAULT_HORIZON, "never"),
            "--holidays": self.holidays,
        }
        for option, is_given in needs_time.items():
            if is_given and layout.time is None:
                raise CommandError(f"{option} needs times, and {name} has none. Pass --time COL.")
        if not layout.keys and (self.drop_idle or self.max_keys != DEFAULT_MAX_KEYS):
            raise CommandError("--max-keys and --drop-idle apply to keys. Pass --key COL too.")
        if self.peers and not layout.keys:
            raise CommandError("--peers compares keys. Pass --key COL too.")
        texts = {fold(column): column for column in (*layout.categories, *layout.keys)}
        if isinstance(self.peers, str) and fold(self.peers) not in texts:
            raise CommandError(f"{name} gives no {self.peers!r} for --peers. Make it a --key too.")
        categories = set(map(fold, self.category))

        def reading(column: str, option: str) -> str:
            return _spelling(column, option, layout, name, warn)

        return replace(
            self,
            log=tuple(reading(column, "--log") for column in self.log),
            least_change={reading(c, "--least-change"): v for c, v in self.least_change.items()},
            direction={reading(c, "--direction"): way for c, way in self.direction.items()},
            limit={reading(c, "--limit"): ends for c, ends in self.limit.items()},
            planned=self.planned and reading(self.planned, "--planned"),
            category=tuple(column for column in layout.categories if fold(column) in categories),
            key=layout.keys,
            peers=texts[fold(self.peers)] if isinstance(self.peers, str) else self.peers,
        )


def _saved(state: Fields, name: str, run: object) -> Settings:
    """Those that the state's release did not have keep their defaults."""
    saved, kinds = state.part(name), {one.name: _kinds(one.type) for one in fields(Settings)}
    if not kinds.keys() >= set(saved):
        state.refuse(name, "options of this release")
    return Settings(**{option: saved.value(option, *kinds[option]) for option in saved})


SETTINGS = Stored(asdict, _saved)


def _kinds(annotation: Any) -> tuple[type, ...]:
    choices = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    return tuple(get_origin(choice) or choice for choice in choices)


def _merged(saved: dict[str, Any], given: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Each column keeps its value unless it is given another. A value of None removes it."""
    pairs = {fold(column): (column, value) for column, value in (*saved.items(), *given)}
    return {column: value for column, value in pairs.values() if value is not None}


def _spelling(column: str, option: str, layout: Layout, name: str, warn: Say) -> str:
    known = {fold(reading): reading for reading in layout.readings}
    if column in layout.readings or fold(column) in known:
        return column if column in layout.readings else known[fold(column)]
    empty = {fold(other): other for other, why in layout.left_out.items() if "empty" in why}
    problem = f"{name} has no reading {column!r} for {option}"
    if layout.format != "jsonl" and fold(column) not in empty:
        near = nearest(column, layout.readings)
        raise CommandError(f"{problem}{near}. Its readings are {listed(layout.readings)}.")
    warn(f"{problem} in its opening rows. It applies if the reading appears later.")
    return empty.get(fold(column), column)


def _meaning(value: Any, among: set[str] | None) -> object:
    if not isinstance(value, tuple):
        return value
    return set(map(fold, value)).intersection(map(fold, value if among is None else among))
