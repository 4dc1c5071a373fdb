"""What `page.html` shows. The template escapes all of it but the report's charts."""

from collections import Counter
from typing import Any, NamedTuple

from markupsafe import Markup

from ..destinations.labels import key_parts
from ..incidents import Event
from ..incidents.incident import Incident
from ..lengths import duration
from ..report import ReportCollector
from ..report.text import moment
from ..run.service import Service
from ..servers.problems import Problem
from ..times import Clock, zone_of

# The rest are a link away, or in `status`.
MOST_DRAWN = 10
MOST_LISTED = 200


class Card(NamedTuple):
    opened: Event
    ended: Event | None
    is_dismissed: bool
    since: str
    charts: Markup | None

    @property
    def outcome(self) -> str:
        if self.ended is None:
            return "open"
        return "dismissed" if self.is_dismissed else self.ended.outcome


class LivePage:
    """Any thread may ask for a view, which shows the service at one moment."""

    def __init__(self, service: Service, report: ReportCollector) -> None:
        self.service, self._report = service, report

    @property
    def problems(self) -> list[Problem]:
        """The service's own, and those of its destinations."""
        senders = self.service.senders
        failing = (problem for sender in senders for problem in sender.problems.current)
        return self.service.problems + [problem._replace(name="delivery") for problem in failing]

    def overview(self) -> dict[str, Any]:
        with self.service.paused() as run:
            incidents, mutes = run.incidents, run.mutes
            still_open = [incident for incident in incidents if not incident.ended]
            n_open = Counter(
                key for one in still_open for key in one.opened.keys or [one.opened.key]
            )
            keys: list[dict[str, Any]] = [
                {
                    "name": " / ".join(key_parts(key)) or "all rows",
                    "ready": monitor.is_ready,
                    "rows": monitor.tracker.n_rows,
                    "score": self.service.scores.get(key),
                    "n_open": n_open[key],
                }
                for key, monitor in run.monitors.items()
            ]
            keys.sort(key=lambda key: (-key["n_open"], key["ready"], key["name"]))
            return self._shared() | {
                "n_rows": run.n_rows,
                "n_keys": len(keys),
                "n_ready": sum(key["ready"] for key in keys),
                "lag": duration(round(self.service.source.lag, 1)),
                "keys": keys[:MOST_LISTED],
                "open": self._cards(still_open),
                "recent": self._cards([incident for incident in incidents if incident.ended]),
                "n_mutes": len(mutes),
                "mutes": [(mute, self._moment(mute.expires)) for mute in mutes[:MOST_LISTED]],
            }

    def one_incident(self, id: str) -> dict[str, Any]:
        with self.service.paused() as run:
            cards = self._cards([incident for incident in run.incidents if incident.id == id])
            return self._shared() | {"card": cards[0] if cards else None}

    def _shared(self) -> dict[str, Any]:
        run = self.service.run
        return {
            "name": run.settings.name,
            "n_open": len(run.open_incidents),
            "zone": run.settings.timezone or "UTC",
            "problems": [problem.text for problem in self.problems],
            "is_in_history": self.service.source.is_in_history,
        }

    def _cards(self, incidents: list[Incident]) -> list[Card]:
        """Newest first, from a list that has the oldest first."""
        cards = []
        for place, incident in enumerate(incidents[::-1][:MOST_LISTED]):
            charts = Markup(self._report.charts(incident.id) or "") if place < MOST_DRAWN else None
            since = self._moment(incident.opened.since or incident.opened.time)
            cards.append(Card(incident.opened, incident.ended, incident.dismissed, since, charts))
        return cards

    def _moment(self, time: float | None) -> str:
        clock = Clock(zone_of(self.service.run.settings.timezone))
        return moment(time and clock.read_one(time)[1])
