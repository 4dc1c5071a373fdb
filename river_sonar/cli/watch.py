"""`river-sonar watch`: put a live service together from its options, and run it."""

import contextlib
import datetime as dt
import gc
from argparse import Namespace
from dataclasses import replace

from ..destinations.sender import Sender
from ..live import web
from ..live.access import Access
from ..live.page import LivePage
from ..readers import Layout
from ..records import Fields
from ..report import ReportCollector
from ..run.messages import CommandError, count, listed
from ..run.rows import UNNAMED_TIME
from ..run.run import Run
from ..run.service import Service
from ..run.settings import Settings
from ..run.state_file import StateFile
from ..state.journal import Journal
from ..times import zone_of
from .console import say, warn
from .drawing import Drawing
from .servers import destinations_of, reading_names, source_kind, source_of
from .signals import Signals, Stopped


def main(arguments: Namespace) -> None:
    with contextlib.ExitStack() as stack:
        _watch(arguments, stack)


def _watch(arguments: Namespace, stack: contextlib.ExitStack) -> None:
    kind = source_kind(arguments)
    file = stack.enter_context(StateFile(arguments.state)) if arguments.state else None
    saved = file.read() if file else None
    gc.freeze()  # or each full collection would hold up the rows, to look through every key
    own = Fields(saved.position.get("watch", {}) if saved else {}, "watch")
    keys = _keys(arguments, own.value("keys", list) if own else None)
    run = run_of(arguments, saved, keys)
    source = source_of(arguments, keys, run.settings, own.part(kind) if kind in own else None)

    access = Access.open(arguments.listen, arguments.public_url) if arguments.listen else None
    destinations = destinations_of(arguments, keys, access.url if access else None)
    journal = file.store.journal if file else Journal()
    journal.send_to(list(destinations))
    senders = [Sender(name, to, journal, say) for name, to in destinations.items()]
    report = ReportCollector(rates=run.settings.counter)
    drawing = Drawing(report, zone_of(run.settings.timezone) or dt.UTC) if access else None
    service = Service(run, source, journal, senders, say, freeze=arguments.no_learn, viewer=drawing)
    if file:
        stack.enter_context(service.keep_in(file, keys, kind))

    signals = stack.enter_context(Signals())
    signals.wait_for(source.start)
    service.start()
    if access:
        web.serve(LivePage(service, report), access, keys)
        say(f"The page is at {access.url}/")
    if not file:
        warn("Without --state, a restart forgets what was learned, and any page not yet sent.")
    elif saved:
        say(f"Resuming from {arguments.state}, after {count(run.n_rows, 'row')}.")
    say(f"Watching. Events go to: {listed(map(str, destinations.values()))}.")
    try:
        while True:
            signals.wait_for(lambda: None)
            service.step()
    except Stopped:
        service.stop()
        _say_how_it_ended(service, is_kept=file is not None and not run.is_changed)
        raise


def _say_how_it_ended(service: Service, is_kept: bool) -> None:
    say(
        f"Stopped after {count(service.n_rows, 'row')}, with {service.n_skipped:,} skipped and "
        f"{count(len(service.run.open_incidents), 'incident')} open."
    )
    if n_waiting := max(service.journal.n_waiting().values()):
        fate = "The next start sends them" if is_kept else "They are not saved"
        warn(f"{count(n_waiting, 'event')} could not be delivered. {fate}.")


def _keys(arguments: Namespace, saved: list[str] | None) -> list[str]:
    if saved is not None and arguments.key not in (None, saved):
        before = "with --key " + " --key ".join(saved) if saved else "without --key"
        raise CommandError(
            f"--key contradicts the saved state, which was made {before}. Leave the option out, "
            "or start again with a new state file."
        )
    return arguments.key or saved or []


def run_of(arguments: Namespace, saved: Run | None, keys: list[str]) -> Run:
    settings = Settings.of(vars(arguments), saved.settings if saved else None)
    settings = replace(settings, key=tuple(keys))
    if settings.peers and not keys:
        raise CommandError("--peers compares keys. Pass --key LABEL too.")
    if names := reading_names(arguments):
        layout = Layout("prometheus", names, UNNAMED_TIME, tuple(keys), None, {}, ())
        settings = settings.fitted_to(layout, "Prometheus", warn)
    if not saved:
        return Run.new(settings, time=UNNAMED_TIME, keyed=bool(keys))
    if saved.is_fleet != bool(keys):
        raise CommandError(
            f"{arguments.state} was made {'with' if saved.is_fleet else 'without'} --key. "
            "Do the same here, or start again with a new state file."
        )
    if saved.n_rows and saved.last_time is None:
        raise CommandError(
            f"{arguments.state} was learned from rows without times, and live rows have them. "
            "Start again with a new state file."
        )
    saved.follow(settings)
    return saved
