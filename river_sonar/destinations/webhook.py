"""Each event as the JSON body of a POST."""

import ssl
from collections.abc import Sequence

from ..servers.endpoints import Endpoint, host_prefix
from ..servers.problems import LiveError
from ..servers.secrets import secret
from ..state.journal import Entry
from .destination import HttpDestination


class Webhook(HttpDestination):
    most_at_once = 1
    needs_reminders = False

    def send(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._post("", entry.body)


def webhook_endpoints(urls: Sequence[str], tls: ssl.SSLContext) -> list[Endpoint]:
    """Webhooks on two hosts may have two owners, so neither may be shown the other's secret."""
    endpoints = [Endpoint.of("Webhook", url, "http", tls) for url in urls]
    hosts = sorted({endpoint.host for endpoint in endpoints})
    for kind in ("TOKEN", "HEADERS") if len(hosts) > 1 else ():
        if secret(f"WEBHOOK_{kind}"):
            names = " or ".join(f"RIVER_SONAR_{host_prefix('Webhook', h)}_{kind}" for h in hosts)
            raise LiveError(
                f"RIVER_SONAR_WEBHOOK_{kind} would be sent to each of {', '.join(hosts)}. Say "
                f"which host it is for, by naming it {names}."
            )
    return endpoints
