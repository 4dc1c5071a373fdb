"""What a sender asks of a destination, and what those that are servers share."""

import hashlib
import json
from collections.abc import Sequence
from typing import Protocol

from ..servers.endpoints import Endpoint
from ..servers.http import HttpClient
from ..servers.problems import LiveError
from ..state.journal import Entry

REPLY_SECONDS = 10.0
MOST_REPLY_BYTES = 2**20


class Rejected(LiveError):
    """The destination is there, and will not take this body."""


class Destination(Protocol):
    address: str  # tells it from the others after a restart, and is no secret
    most_at_once: int
    needs_reminders: bool  # whether it forgets what is not sent again

    def send(self, entries: Sequence[Entry]) -> None:
        """Raises `LiveError` unless all of them arrived."""


class HttpDestination:
    def __init__(self, endpoint: Endpoint) -> None:
        self._client = HttpClient(endpoint, REPLY_SECONDS, MOST_REPLY_BYTES)
        self.address = hashlib.sha256(f"{endpoint.name} {endpoint.url}".encode()).hexdigest()[:8]

    def __str__(self) -> str:
        return str(self._client.endpoint)

    def _post(self, path: str, body: object) -> None:
        headers = {"Content-Type": "application/json"}
        status, _ = self._client.post(path, content=json.dumps(body), headers=headers)
        if status // 100 != 2:
            kind = Rejected if status in (400, 413, 422) else LiveError
            raise kind(self._client.refusal(status))
