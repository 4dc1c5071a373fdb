"""Incidents as Alertmanager's alerts."""

import time
from collections.abc import Sequence
from typing import Any

from ..incidents.events import listed
from ..servers.endpoints import Endpoint
from ..state.journal import Entry
from ..times import time_text
from .destination import HttpDestination
from .labels import key_parts, key_text, label_names

_OWN_LABELS = ("alertname", "incident", "kind", "severity", "monitor")
MOST_KEYS_LISTED = 200
# An alert lasts this long without a reminder, so that a stopped service resolves no page.
HELD_SECONDS = 86_400


class Alertmanager(HttpDestination):
    most_at_once = 200
    needs_reminders = True

    def __init__(
        self, endpoint: Endpoint, keys: Sequence[str], page: str | None, *, holds: bool = False
    ) -> None:
        """`holds` is for a service with a state, which can end its pages after a restart."""
        super().__init__(endpoint)
        self._key_labels = label_names(keys, _OWN_LABELS)
        self._page, self._holds = page, holds

    def probe(self) -> None:
        self._post("/api/v2/alerts", [])

    def send(self, entries: Sequence[Entry]) -> None:
        # One that was superseded while it waited here would be a second page for the same cause.
        replaced = {entry.body["id"] for entry in entries if entry.body["event"] == "superseded"}
        entries = [entry for entry in entries if entry.is_end or entry.body["id"] not in replaced]
        # Apart, so that an incident which ended while it waited here is first seen to fire.
        for is_end in (False, True):
            if alerts := [self._alert(entry) for entry in entries if entry.is_end == is_end]:
                self._post("/api/v2/alerts", alerts)

    def _alert(self, entry: Entry) -> dict[str, Any]:
        """Labels are an alert's identity, so they come from the opening and hold no reading."""
        opening = entry.opening
        own = ["RiverSonar", opening["id"], opening["kind"], opening["severity"], opening["name"]]
        labels = dict(zip(_OWN_LABELS, own, strict=True))
        # A group has only the labels that all its keys share, so a silence for one hides no other.
        shared = ["" if part is None else str(part) for part in opening.get("shared") or ()]
        labels.update(zip(self._key_labels, shared or key_parts(opening["key"]), strict=False))
        alert: dict[str, Any] = {
            "labels": {name: value for name, value in labels.items() if value},
            "annotations": {"summary": opening["summary"], "since": opening["since"] or ""},
            "startsAt": time_text(entry.opened),
        }
        if keys := entry.body.get("keys"):
            alert["annotations"]["keys"] = listed(map(key_text, keys), MOST_KEYS_LISTED)
        if entry.is_end:
            alert["endsAt"] = time_text(max(entry.written, entry.opened))
            alert["annotations"]["outcome"] = entry.body["summary"]
        elif self._holds:
            alert["endsAt"] = time_text(time.time() + HELD_SECONDS)
        if self._page:
            alert["generatorURL"] = f"{self._page}/incidents/{opening['id']}"
        return alert
