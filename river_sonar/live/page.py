"""What `page.html` shows. The template escapes all of it but the report's charts."""

from collections import Counter
from typing import Any, NamedTuple

from markupsafe import Markup

from ..destinations.labels import key_parts
from ..incidents import Event
from ..incidents.machine import Incident
from ..lengths import duration
from ..report.text import moment
from ..run.service import Service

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


def problems(service: Service) -> list[str]:
    parts = [service.source.problems, *(sender.problems for sender in service.senders)]
    return [problem.text for part in parts for problem in part.current]


def overview(service: Service) -> dict[str, Any]:
    with service.paused() as watcher:
        incidents = watcher.tracker.incidents
        still_open = [incident for incident in incidents if not incident.ended]
        n_open = Counter(tuple(key_parts(one.opened.key)) for one in still_open)
        scores = {tuple(key_parts(key)): score for key, score in service.scores.items()}
        keys: list[dict[str, Any]] = []
        for known in watcher.warm_up():
            key = tuple(key_parts(known["key"]))
            name = " / ".join(key) or "all rows"
            keys.append(known | {"name": name, "n_open": n_open[key], "score": scores.get(key)})
        keys.sort(key=lambda key: (-key["n_open"], key["ready"], key["name"]))
        return _shared(service) | {
            "n_rows": watcher.n_rows,
            "n_keys": len(keys),
            "n_ready": sum(key["ready"] for key in keys),
            "lag": duration(round(service.source.lag, 1)),
            "keys": keys[:MOST_LISTED],
            "open": _cards(service, still_open),
            "recent": _cards(service, [incident for incident in incidents if incident.ended]),
            "n_mutes": len(mutes := watcher.mutes),
            "mutes": [(mute, _moment(service, mute.expires)) for mute in mutes[:MOST_LISTED]],
        }


def one_incident(service: Service, id: str) -> dict[str, Any]:
    with service.paused() as watcher:
        cards = _cards(service, [one for one in watcher.tracker.incidents if one.opened.id == id])
        return _shared(service) | {"card": cards[0] if cards else None}


def _shared(service: Service) -> dict[str, Any]:
    return {
        "name": service.watcher.settings.name,
        "n_open": len(service.watcher.open_incidents),
        "zone": service.zone or "UTC",
        "problems": problems(service),
        "is_in_history": service.source.is_in_history,
    }


def _cards(service: Service, incidents: list[Incident]) -> list[Card]:
    """Newest first, from a list that has the oldest first."""
    cards = []
    for place, incident in enumerate(incidents[::-1][:MOST_LISTED]):
        charts = None
        if service.report and place < MOST_DRAWN:
            charts = Markup(service.report.charts(incident.opened.id) or "")
        since = _moment(service, incident.opened.since or incident.opened.time)
        cards.append(Card(incident.opened, incident.ended, incident.dismissed, since, charts))
    return cards


def _moment(service: Service, time: float | None) -> str:
    return moment(time and time + service.offset_at(time))
