"""`river-sonar watch`: put a live service together from its options, and run it."""

import contextlib
import gc
from argparse import Namespace

from ..destinations.alertmanager import Alertmanager
from ..destinations.webhook import Webhook
from ..live import web
from ..live.access import Access
from ..live.chart_file import ChartFile
from ..live.page import LivePage
from ..live.traces import Traces
from ..records import Record
from ..run.messages import CommandError, count, listed
from ..run.run import Run
from ..run.service import Service
from ..run.state_file import StateFile
from ..servers.problems import LiveError
from ..state.journal import Journal
from .config import configured, located
from .console import say, warn
from .live_arguments import MOST_RANGES
from .setup import Setup, source_kind
from .signals import Signals, Stopped

BAD_CONFIG = "bad_config"
_FIXED_WHILE_RUNNING = ("state", "listen", "public_url", "key")


def main(arguments: Namespace) -> None:
    if arguments.check:
        _check(arguments)
        return
    with contextlib.ExitStack() as stack:
        _watch(arguments, stack)


def _check(arguments: Namespace) -> None:
    """Safe beside a running service, as it only reads the state and sends no event."""
    saved = None
    if arguments.state:
        (file := StateFile(arguments.state)).check_path()
        saved = file.read()
    setup = Setup.of(arguments, saved)
    source = setup.source(_position(setup, saved))
    if arguments.listen:
        Access.open((arguments.listen[0], 0), arguments.public_url).listener.close()
    destinations = setup.destinations(None)
    source.probe()
    if n_problems := len(source.problems.current):
        raise CommandError(f"The source has {count(n_problems, 'problem')}, as said above.")
    for destination in destinations.values():
        if isinstance(destination, Alertmanager):
            destination.probe()
        elif isinstance(destination, Webhook):
            say(f"{destination} is not tried, as any request might page someone.")
    say("The options are good, and the servers answer.")


def _position(setup: Setup, saved: Run | None) -> Record | None:
    position: Record | None = saved.position.get("watch", {}).get(setup.kind) if saved else None
    return position


def _watch(arguments: Namespace, stack: contextlib.ExitStack) -> None:
    signals = stack.enter_context(Signals())
    hangups = signals.hangups() if arguments.config else []
    file = stack.enter_context(StateFile(arguments.state)) if arguments.state else None
    saved = signals.wait_for(file.read) if file else None
    gc.freeze()  # or each full collection would hold up the rows, to look through every key
    setup = Setup.of(arguments, saved)
    run, source = saved or setup.new_run(), setup.source(_position(setup, saved))

    access = Access.open(arguments.listen, arguments.public_url) if arguments.listen else None
    url = access.url if access else None
    destinations = setup.destinations(url)
    traces, journal = Traces(run), file.store.journal if file else Journal()
    service = Service(run, source, journal, say, viewer=traces if access else None)
    if file and access:
        stack.enter_context(ChartFile(file.path, traces, warn).kept())
    if file:
        stack.enter_context(service.keep_in(file, setup.keys, setup.kind))

    signals.wait_for(source.start)
    service.send_to(destinations)
    service.start()
    _follow(setup, service)
    if access:
        web.serve(LivePage(service, traces), access, setup.keys)
        say(f"The page is at {access.url}/")
    if not file:
        warn("Without --state, a restart forgets what was learned, and any page not yet sent.")
    elif saved:
        say(f"Resuming from {arguments.state}, after {count(run.n_rows, 'row')}.")
    say(f"Watching. Events go to: {listed(map(str, destinations.values()))}.")
    try:
        while True:
            signals.wait_for(lambda: None)
            if hangups:
                hangups.clear()
                setup = _reload(setup, service, url)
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


def _follow(setup: Setup, service: Service) -> None:
    most = setup.arguments.max_ranges
    service.most_ranges = MOST_RANGES if most is None else most
    if changed := sorted(setup.removed & setup.settings.measures.keys() - {setup.settings.planned}):
        say(f"The query of {listed(changed)} has changed, so it is learned anew.")
    service.follow(setup.settings, setup.removed, freeze=setup.arguments.no_learn)


def _reload(old: Setup, service: Service, url: str | None) -> Setup:
    """All that can fail is tried before anything changes."""
    arguments = old.arguments.flags
    try:
        arguments = configured(arguments)
        for name in _FIXED_WHILE_RUNNING:
            if getattr(arguments, name) != getattr(old.arguments, name):
                raise CommandError(f"A change of {name} needs a restart.")
        if source_kind(arguments) != old.kind:
            raise CommandError("A change of the kind of source needs a restart.")
        new = Setup.of(arguments, service.run)
        destinations = new.destinations(url)
        if is_new_source := new.source_options != old.source_options:
            new.source(service.source.record()).probe()
    except (CommandError, LiveError) as error:
        problem = f"{arguments.config} was not reloaded, so the set-up is as before."
        service.own_problems.report(BAD_CONFIG, f"{problem} {located(error, arguments)}")
        return old
    service.send_to(destinations)
    if is_new_source:
        service.switch_source(new.source)
    _follow(new, service)
    service.own_problems.clear(BAD_CONFIG)
    say(f"Reloaded {arguments.config}.")
    return new
