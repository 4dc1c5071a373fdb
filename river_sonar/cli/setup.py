"""The parts of a live service, built from its options and its saved state."""

from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Self

from ..destinations.labels import key_parts
from ..readers import Layout
from ..readers.options import contradiction
from ..records import Fields, Record
from ..run.messages import CommandError
from ..run.rows import UNNAMED_TIME
from ..run.run import Run
from ..run.settings import Settings
from ..sources.source import Key, Source
from .console import warn
from .servers import reading_names, source_kind, source_of


@dataclass(frozen=True)
class Setup:
    """Options that fit each other and the saved run. Making one changes nothing."""

    arguments: Namespace
    kind: str  # of the source
    keys: list[str]
    settings: Settings
    removed: set[str]  # readings that the saved run has, and that are no longer wanted
    at_work: set[Key]  # the saved run's keys for which planned work is under way

    @classmethod
    def of(cls, arguments: Namespace, saved: Run | None) -> Self:
        kind, keys = source_kind(arguments), _keys(arguments, saved)
        names, known = reading_names(arguments), saved.readings if saved else set()
        removed = known.difference(names) if names else known & set(arguments.ignore or ())
        removed |= known & {arguments.planned}
        before = saved.settings.without(removed) if saved else None
        settings = Settings.of(vars(arguments), before, learned=known - removed)
        settings = replace(settings, key=tuple(keys))
        if settings.peers and not keys:
            raise CommandError("--peers compares keys. Pass --key LABEL too.")
        if names:
            names += (settings.planned,) * bool(settings.planned)  # which may be a query itself
            layout = Layout("prometheus", names, UNNAMED_TIME, tuple(keys), None, {}, ())
            settings = settings.fitted_to(layout, "Prometheus", warn)
        if saved and saved.n_rows and saved.last_time is None:
            raise CommandError(
                f"{arguments.state} was learned from rows without times, and live rows have them. "
                "Start again with a new state file."
            )
        at_work = {tuple(key_parts(key)) for key in saved.keys_at_work} if saved else set()
        return cls(arguments, kind, keys, settings, removed, at_work)

    def new_run(self) -> Run:
        return Run.new(self.settings, time=UNNAMED_TIME, keyed=bool(self.keys))

    def source(self, position: Record | None, span: tuple[float, float] | None = None) -> Source:
        saved = None if position is None else Fields(position, self.kind)
        return source_of(self.arguments, self.keys, self.settings, saved, span, self.at_work)


def _keys(arguments: Namespace, saved: Run | None) -> list[str]:
    own = Fields(saved.position.get("watch", {}) if saved else {}, "watch")
    before = own.value("keys", list) if own else None
    if before is not None and arguments.key not in (None, before):
        raise CommandError(contradiction("--key", arguments.key, before))
    keys = arguments.key or before or []
    if saved and saved.is_fleet != bool(keys):
        raise CommandError(
            f"{arguments.state} was made {'with' if saved.is_fleet else 'without'} --key. "
            "Do the same here, or start again with a new state file."
        )
    return keys
