"""Each event as the JSON body of a POST."""

from collections.abc import Sequence

from ..state.journal import Entry
from .destination import HttpDestination


class Webhook(HttpDestination):
    most_at_once = 1
    needs_reminders = False

    def send(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._post("", entry.body)
