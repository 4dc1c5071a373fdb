"""`river-sonar accept`: take open incidents in a saved state as the new normal."""

from argparse import Namespace

from .console import CommandError, count, listed, say, warn, write
from .narrator import describe_incident
from .output import event_lines
from .settings import Settings
from .state_file import StateFile
from .watcher import Watcher


def run(arguments: Namespace) -> None:
    with StateFile(arguments.state) as state_file:
        saved = state_file.read()
        if saved is None:
            raise CommandError(f"{arguments.state} does not exist. Pass detect's --state file.")
        watcher = Watcher.from_data(saved, Settings(**saved["settings"]))
        incidents = watcher.tracker.open_incidents
        if arguments.id not in (None, *(event.id for event in incidents)):
            raise CommandError(
                f"No open incident has the id {arguments.id!r}. "
                f"Open: {listed(map(describe_incident, incidents)) or 'none'}."
            )
        events = watcher.tracker.accept(arguments.id)
        for event in events:
            if event.kind == "anomaly" and not watcher.accept(event.key):
                warn(
                    f"No rows of incident {event.id} are being held out, as the model was frozen "
                    "or the alarms had paused. The model is unchanged, and may alarm again."
                )
        if events:
            write(event_lines(events, watcher.last_time))
            state_file.write(saved | watcher.to_data())
        say(f"Accepted {count(len(events), 'incident')}." if events else "No incident is open.")
