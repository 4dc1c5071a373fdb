"""An incident as it stands now, and what each of its buttons would do."""

import math
import time
import zlib
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..incidents import Event, Feature, IncidentTracker
from ..incidents.events import LIMITS, PAUSES, listed
from ..incidents.incident import Incident
from ..incidents.log import MOST_NAMED
from ..lengths import duration
from ..report import text
from ..report.card import IncidentCard
from ..report.chunk import FIRST_READING
from ..report.excerpt import Excerpt
from ..run.messages import count
from ..run.outages import OutageEvent
from ..run.service import Service
from .census import Census

_WAYS = {"up": "going up", "down": "going down", "rough": "turning rough", "smooth": "going flat"}


class LiveCard(IncidentCard):
    """Make it while the service is paused. Its charts can be drawn afterwards."""

    def __init__(
        self, service: Service, excerpt: Excerpt, is_dismissed: bool, census: Census
    ) -> None:
        run, self.is_outage = service.run, isinstance(excerpt.opened, OutageEvent)
        now = time.time() if self.is_outage else service.now
        super().__init__(excerpt, run.settings.counter, now)
        self.id, self._is_dismissed = excerpt.opened.id, is_dismissed
        members = run.model.members(self.id) if self.keys else {self.id: not self.closed}
        self.n_still_open = sum(members.values())
        self.can_undo = any(id in census.mute_ids for id in members)
        self.can_undo |= self.is_outage and run.outages.can_undo(self.id)
        # A group speaks through the worst of its members that are still open.
        self._present: Event | None = None
        self._ways: dict[Hashable, str] = {}
        with suppress(ValueError):  # an outage has no tracker, and a key may have left
            id = max(members, key=lambda id: (members[id], census.furthest.get(id, 0)), default="")
            tracker = run.model.tracker
            if run.is_fleet:
                tracker = tracker.tracker_of(tracker.key_of(id))
            self._look_at(tracker, tracker.find(id), has_new_rows=tracker.key in service.scores)

    def _look_at(self, tracker: IncidentTracker, own: Incident, has_new_rows: bool) -> None:
        source, health = tracker.machine.sources.get(own.kind), tracker.health
        faults = {} if own.ended else tracker.machine.faults_of(own.kind, own.fields)
        self._ways = {name: size.way for name, size in own.extent(faults)[0].items()}
        wrong = [
            name
            for name, fault in faults.items()
            if own.kind in (*PAUSES, "forecast") or fault.end.row >= health.n_rows
        ]
        if source is None or not wrong:
            return
        named = [] if own.kind == "silent" else wrong if own.kind in PAUSES else wrong[:MOST_NAMED]
        features = [Feature.of(source.cause(own.kind, name)) for name in named]
        if own.kind == "anomaly":
            # The model does not store its latest values, and a row may lack some.
            known = [one for one in features if has_new_rows and one.value is not None]
            features = known or [self._last_drawn(own, one) for one in own.opened.features]
        left = faults[wrong[0]].arrival - self._now
        self._present = replace(own.opened, features=tuple(features), seconds_left=left)

    def _last_drawn(self, own: Incident, paged: Feature) -> Feature:
        excerpt = self._excerpt
        if own.opened.key != excerpt.key or paged.name not in excerpt.names:
            return paged
        cells = excerpt.table[:, FIRST_READING + excerpt.names.index(paged.name) :][:, :3]
        if not len(whole := cells[np.isfinite(cells).all(axis=1)]):
            return paged
        value, low, high = whole[-1].tolist()
        return replace(paged, value=value, low=low, high=high)

    @property
    def subject(self) -> str:
        present = self._present
        if self.is_outage:
            return "the source was down" if self.closed else self.opened.story
        if self.closed:
            return super().subject
        if present is None:
            return f"back for now, but it paged for {super().subject}"
        if present.kind == "silent":
            story = f"no rows for {self._ago(present.since)}" if present.since else "no rows"
        elif present.kind == "forecast" and not (present.seconds_left or 0) > 0:
            name, value = self._renamed(present.features[0]).name, present.features[0].value
            story = f"{name} is {value:.6g}, and was expected to reach its limit by now"
        else:
            story = self._story(present)
        return f"such as {text.name(present.key)}: {story}" if self.keys else story

    @property
    def ending(self) -> str:
        """An incident can also be dismissed after its end, and that can be undone."""
        closed, ending = self.closed, super().ending
        if closed is None or closed.dismissed == self._is_dismissed:
            return ending
        return f"{ending}, then {'dismissed' if self._is_dismissed else 'undone'}"

    @property
    def so_far(self) -> str:
        since = self.opened.since
        return super().so_far if since is None else self._ago(since)

    @property
    def title(self) -> str:
        """What a reply calls it."""
        key = self.opened.key
        place = count(len(self.keys), "key") if self.keys else key is not None and text.name(key)
        return f"{place}, {self.subject}" if place else self.subject

    @property
    def answers(self) -> dict[str, str]:
        """The commands that make sense now, each with what it would do."""
        kind, key = self.opened.kind, self.opened.key
        where = "" if key is None else f" on {text.name(key)}"
        where = f" on all {len(self.keys):,} keys" if self.keys else where
        answers = {}
        if not self.closed:
            answers["accept"] = self._acceptance(where)
        if self._ways and kind not in LIMITS and not self._is_dismissed:
            alike = "as long" if kind in PAUSES else "as far and as long"
            answers["dismiss"] = (
                f"A false page. Silences {self._fault()}{where}, whenever it is about {alike}, "
                "until 30 days pass without it."
            )
        if self.closed and self.can_undo:
            answers["undo"] = f"Stops silencing this{where}. What is still wrong pages again."
        return answers

    @property
    def seen(self) -> str:
        """A button sends this back, so that it never does more than it said."""
        return f"{zlib.crc32(repr(self.answers).encode()):08x}"

    def _acceptance(self, where: str) -> str:
        kind = self.opened.kind
        if self.is_outage:
            return "Silences this outage. Nothing is watched until the source is back."
        if kind == "limit":
            return (
                "Closes this page, and silences nothing. The next row past the limit pages again."
            )
        if kind == "forecast":
            return f"Silences this approach to the limit{where}. Reaching it still pages."
        if kind in PAUSES:
            return f"It is known. Silences {self._fault()}{where}, this time only."
        return f"The new normal. Learns {self._fault()}{where}, and silences the same again."

    def _fault(self) -> str:
        kind = self.opened.kind
        if kind == "silent":
            return "the lack of rows"
        if not self._ways:
            return listed([feature.name for feature in self.opened.features]) or "the readings"
        words = {
            name: f"being {kind}" if kind in PAUSES else _WAYS.get(way, f"being {way!r:.60}")
            for name, way in self._ways.items()
        }
        apart = " from its peers" * (kind == "peer")
        return listed([f"{text.name(name)} {way}" for name, way in words.items()]) + apart

    def _ago(self, since: float) -> str:
        return duration(max(0, math.ceil(self._now - since)))
