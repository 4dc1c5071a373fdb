"""`river-sonar watch`: put a live service together from its options, and run it."""

from __future__ import annotations

import contextlib
import os
from argparse import Namespace
from typing import Any

from ..readers import Layout
from ..records import Fields, Record, StateError
from ..report import ReportCollector
from ..run.handover import Inbox
from ..run.rows import UNNAMED_TIME
from ..run.settings import Settings
from ..run.state_file import StateFile
from ..run.watcher import Watcher
from .console import CommandError, count, listed, say, warn
from .signals import Signals, Stopped

try:
    from ..destinations.sender import Sender
    from ..live import web
    from ..live.access import Access
    from ..run.service import Service
    from ..servers.problems import LiveError
    from ..state.journal import Journal
    from .servers import destinations_of, reading_names, source_kind, source_of
except ModuleNotFoundError as error:
    raise CommandError(
        f"watch needs the package {error.name}. In river-sonar's folder, run: pip install '.[live]'"
    ) from None


def run(arguments: Namespace) -> None:
    kind = source_kind(arguments)
    try:
        with contextlib.ExitStack() as stack:
            _run(arguments, kind, stack)
    except (LiveError, StateError) as error:
        raise CommandError(str(error)) from None


def _run(arguments: Namespace, kind: str, stack: contextlib.ExitStack) -> None:
    state_file = stack.enter_context(StateFile(arguments.state)) if arguments.state else None
    saved = (state_file.read() if state_file else None) or {}
    own = Fields(saved.get("watch", {}), "watch")
    keys = _keys(arguments, own.value("keys", list) if "watch" in saved else None)
    watcher = _watcher(arguments, saved, keys)
    position = own.part(kind) if kind in saved.get("watch", ()) else None
    source = source_of(arguments, keys, watcher.settings, position)

    access = Access.open(arguments.listen, arguments.public_url) if arguments.listen else None
    page = access.url if access else None
    destinations = destinations_of(arguments, keys, page)
    journal_path = f"{os.path.realpath(arguments.state)}.journal" if state_file else None
    journal = Journal(journal_path, list(destinations))
    senders = [Sender(name, to, journal, say) for name, to in destinations.items()]

    def save(position: Record) -> None:
        if state_file:
            rest = {"bookmark": None} | saved | {"watch": {"keys": keys, kind: position}}
            state_file.write(rest | watcher.to_data())

    report = ReportCollector() if access else None
    service = Service(
        watcher, source, journal, senders, save, freeze=arguments.no_learn, report=report
    )
    signals = stack.enter_context(Signals())
    inbox = stack.enter_context(Inbox(arguments.state)) if state_file else None
    signals.wait_for(source.start)
    service.start()
    if access:
        web.serve(service, access, keys)
        say(f"The page is at {access.url}/")
    if not state_file:
        warn("Without --state, a restart forgets what was learned, and any page not yet sent.")
    elif saved:
        say(f"Resuming from {arguments.state}, after {count(watcher.n_rows, 'row')}.")
    say(f"Watching. Events go to: {listed(map(str, destinations.values()))}.")
    _loop(service, signals, state_file, inbox)


def _loop(
    service: Service, signals: Signals, state_file: StateFile | None, inbox: Inbox | None
) -> None:
    if not service.source.is_in_history:
        service.checkpoint()  # a broker knows its session by a name that is kept in the state
    try:
        while True:
            signals.wait_for(lambda: None)
            service.step()
            if state_file and inbox:
                with service.paused() as watcher:
                    inbox.serve(watcher, service.publish)
                if state_file.is_due or (service.has_unsaved_events and state_file.is_rested):
                    service.checkpoint()
    except Stopped:
        service.stop()
        say(
            f"Stopped after {count(service.n_rows, 'row')}, with {service.n_skipped:,} skipped and "
            f"{count(len(service.watcher.open_incidents), 'incident')} open."
        )
        if n_waiting := max(service.journal.n_waiting().values()):
            fate = "The next start sends them" if state_file else "They are lost"
            warn(f"{count(n_waiting, 'event')} could not be delivered. {fate}.")
        raise


def _keys(arguments: Namespace, saved: list[str] | None) -> list[str]:
    if saved is not None and arguments.key not in (None, saved):
        before = "with --key " + " --key ".join(saved) if saved else "without --key"
        raise CommandError(
            f"--key contradicts the saved state, which was made {before}. Leave the option out, "
            "or start again with a new state file."
        )
    return arguments.key or saved or []


def _watcher(arguments: Namespace, saved: dict[str, Any], keys: list[str]) -> Watcher:
    if arguments.no_learn and not saved:
        raise CommandError("--no-learn needs a model that has learned. Pass its --state file.")
    settings = Settings.of(arguments, saved.get("settings"))
    if names := reading_names(arguments):
        layout = Layout("prometheus", names, UNNAMED_TIME, tuple(keys), None, {}, ())
        settings = settings.fitted_to(layout, "Prometheus")
    if not saved:
        return Watcher.new(settings, time=UNNAMED_TIME, keyed=bool(keys))
    watcher = Watcher.from_data(saved, settings)
    if watcher.is_fleet != bool(keys):
        raise CommandError(
            f"{arguments.state} was made {'with' if watcher.is_fleet else 'without'} --key. "
            "Do the same here, or start again with a new state file."
        )
    if watcher.n_rows and watcher.last_time is None:
        raise CommandError(
            f"{arguments.state} was learned from rows without times, and live rows have them. "
            "Start again with a new state file."
        )
    return watcher
