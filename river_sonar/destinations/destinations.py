"""Where events go: Alertmanager, a webhook, and standard output."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any, Protocol

from ..servers.endpoints import Endpoint
from ..servers.http import Client
from ..servers.trouble import LiveError
from ..sources.source import time_text
from ..state.journal import Entry

REPLY_SECONDS = 10.0
MOST_REPLY_BYTES = 2**20

_OWN_LABELS = ("alertname", "incident", "kind", "severity", "monitor")


class Rejected(LiveError):
    """The destination is there, and will not take this body."""


class Destination(Protocol):
    most_at_once: int
    needs_reminders: bool  # whether it forgets an open incident that is not sent again

    def send(self, entries: Sequence[Entry]) -> None:
        """Raises `LiveError` unless all of them arrived."""


class StandardOutput:
    most_at_once = 100
    needs_reminders = False

    def __str__(self) -> str:
        return "Standard output"

    def send(self, entries: Sequence[Entry]) -> None:
        data = "".join(json.dumps(entry.body) + "\n" for entry in entries).encode()
        try:
            while data:  # not through sys.stdout, whose lock a stalled reader would hold at exit
                data = data[os.write(1, data) :]
        except OSError as error:
            raise LiveError(f"{self} cannot be written: {error.strerror}.") from None


class _Server:
    def __init__(self, endpoint: Endpoint) -> None:
        self._client = Client(endpoint, REPLY_SECONDS, MOST_REPLY_BYTES)

    def __str__(self) -> str:
        return str(self._client.endpoint)

    def _post(self, path: str, body: object) -> None:
        headers = {"Content-Type": "application/json"}
        status, _ = self._client.post(path, content=json.dumps(body), headers=headers)
        if status // 100 != 2:
            kind = Rejected if status in (400, 413, 422) else LiveError
            raise kind(self._client.refusal(status))


class Webhook(_Server):
    most_at_once = 1
    needs_reminders = False

    def send(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._post("", entry.body)


class Alertmanager(_Server):
    most_at_once = 200
    needs_reminders = True

    def __init__(self, endpoint: Endpoint, keys: Sequence[str], page: str | None) -> None:
        super().__init__(endpoint)
        self._key_labels = label_names(keys, _OWN_LABELS)
        self._page = page

    def send(self, entries: Sequence[Entry]) -> None:
        # Apart, so that an incident which ended while it waited here is first seen to fire.
        for is_end in (False, True):
            if alerts := [self._alert(entry) for entry in entries if entry.is_end == is_end]:
                self._post("/api/v2/alerts", alerts)

    def _alert(self, entry: Entry) -> dict[str, Any]:
        """Labels are an alert's identity, so they come from the opening and hold no reading."""
        opening = entry.opening
        own = ["RiverSonar", opening["id"], opening["kind"], opening["severity"], opening["name"]]
        labels = dict(zip(_OWN_LABELS, own, strict=True))
        labels.update(zip(self._key_labels, key_parts(opening["key"]), strict=False))
        since = opening.get("since") or opening["time"]  # an earlier release wrote none
        alert: dict[str, Any] = {
            "labels": {name: value for name, value in labels.items() if value},
            "annotations": {"summary": opening["summary"], "since": since or ""},
            "startsAt": time_text(entry.opened),
        }
        if entry.is_end:
            alert["endsAt"] = time_text(max(entry.written, entry.opened))
            alert["annotations"]["outcome"] = entry.body["summary"]
        if self._page:
            alert["generatorURL"] = f"{self._page}/incidents/{opening['id']}"
        return alert


def key_parts(key: object) -> list[str]:
    if isinstance(key, list | tuple):
        return [str(part) for part in key]
    return [] if key is None else [str(key)]


def label_names(keys: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """The keys' names as Prometheus and Alertmanager allow them, each different from all others."""
    names: list[str] = []
    for key in keys:
        name = re.sub(r"\W", "_", key, flags=re.ASCII)
        while name in taken or name in names or not name[:1].isalpha():
            name = f"key_{name}"
        names.append(name)
    return names
