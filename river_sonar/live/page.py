"""What each of the live page's templates shows, and what its buttons do."""

import contextlib
import math
import time
import zlib
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..destinations.labels import key_text
from ..incidents import PlannedWork
from ..incidents.incident import Incident
from ..lengths import EXAMPLES, duration, seconds_in
from ..report import text
from ..report.excerpt import keys_of
from ..run.messages import CommandError
from ..run.planning import Plan
from ..run.service import Service
from ..servers.problems import Problem
from ..times import Clock, zone_of
from .cards import LiveCard
from .census import Census, Search, key_name
from .key_charts import MOST_READINGS, KeyCharts
from .traces import Traces

PageData = dict[str, Any]

PAGE_SIZES = {"open": 20, "ended": 10, "mutes": 10, "keys": 25}
UNFOLDED = 2  # of the worst incidents
_JUDGING_PER_COUNTING = 20  # a large fleet's census is reused, however many tabs are open
_LONGEST_TITLE = 120


class Listing(NamedTuple):
    """One page of a list."""

    name: str
    items: list[Any]
    number: int  # from 1
    first: int
    total: int


class Asked(NamedTuple):
    """What the address says: a search, the page of each list, and the folds that are open."""

    search: Search
    numbers: Mapping[str, int]
    unfolded: Collection[str]

    def listing(self, name: str, items: Sequence[Any]) -> Listing:
        size = PAGE_SIZES[name]
        number = max(1, min(self.numbers.get(name, 1), math.ceil(len(items) / size)))
        first = (number - 1) * size
        return Listing(name, list(items[first : first + size]), number, first, len(items))


class Scope(NamedTuple):
    """The keys of planned work: a search's, an incident's, or one by its parts. Or else all."""

    q: str = ""
    incident: str = ""
    name: Sequence[str] = ()

    def keys(self, census: Census) -> list[Hashable] | None:
        if self.incident:
            incident = census.incident(self.incident)
            found = census.keys_in(incident) if incident else []
        elif self.name:
            found = [*filter(None, [census.key(list(self.name))])]
        elif self.q:
            found = Search(self.q).keys(census.keys)
        else:
            return None
        return [one.key for one in found]


class LivePage:
    """Any thread may ask. The service is paused for a census and for the cards, and no longer."""

    def __init__(self, service: Service, traces: Traces) -> None:
        self.service, self._traces = service, traces
        self._latest: Census | None = None
        self._fresh_until = 0.0

    @property
    def problems(self) -> list[Problem]:
        """The service's own, and those of its destinations."""
        senders = self.service.senders
        failing = (problem for sender in senders for problem in sender.problems.current)
        return self.service.problems + [problem._replace(name="delivery") for problem in failing]

    # Views.

    def overview(self, asked: Asked) -> PageData:
        census, search, source = self._census(), asked.search, self.service.source
        keys, outage = search.keys(census.keys), source.problems.outage
        times = (one.last_time for one in census.keys if not math.isnan(one.last_time))
        return self._view(census, asked, search.incidents, search.mutes(census.mutes)) | {
            "keys": asked.listing("keys", keys),
            "n_keys": len(census.keys),
            "n_ready": sum(one.is_ready for one in census.keys),
            "states": Counter(one.state for one in census.keys),
            "n_critical": sum(one.opened.severity == "critical" for one in census.open),
            "kinds": Counter(one.kind for one in census.open),
            "n_rows": census.n_rows,
            "last_time": max(times, default=math.nan),
            "lag": duration(round(source.lag, 1)),
            "outage": outage and duration(math.ceil(time.time() - outage.since)),
            "plan": self._plan(census, Scope(q=search.query)),
        }

    def incident(self, id: str, asked: Asked) -> PageData:
        """Its `card` is None if there is no such incident."""
        census = self._census()
        if not census.incident(id):  # a page may link to one that has only just opened
            census = self._census(anew=True)
        if not (incident := census.incident(id) or self._group_of(id, census)):
            return self._shared(census, asked) | {"card": None}
        id, members = incident.id, census.keys_in(incident)
        # A superseded incident's link is still in someone's pager.
        keys = {one.key for one in members}
        others = [
            one for one in census.open if one.id != id and not keys.isdisjoint(keys_of(one.opened))
        ]
        card, *cards = self._cards(census, [incident, *others[: PAGE_SIZES["ended"]]])
        return self._shared(census, asked) | {
            "card": card,
            "others": cards,
            "keys": asked.listing("keys", members),
            "plan": self._plan(census, Scope(incident=id)),
        }

    def _group_of(self, id: str, census: Census) -> Incident | None:
        """A key that paged alone may since have been joined by others."""
        groups = [one for one in census.open + census.ended if one.opened.keys]
        with self.service.paused() as run:
            return next((one for one in groups if id in run.model.members(one.id)), None)

    def key(self, parts: list[str], asked: Asked) -> PageData:
        """Its `key` is None if there is no such key."""
        census = self._census()
        if not (state := census.key(parts)):
            return self._shared(census, asked) | {"key": None}
        key, settings = state.key, self.service.run.settings

        def own(incidents: Iterable[Incident]) -> list[Incident]:
            return [one for one in incidents if key in keys_of(one.ended or one.opened)]

        mutes = [one for one in census.mutes if _covers(one, key)]
        rows, limits = self._traces.rows_of(key), settings.limit
        return self._view(census, asked, own, mutes) | {
            "key": state,
            "charts": rows and KeyCharts(rows, own(census.open + census.ended), limits),
            "most_readings": MOST_READINGS,
            "rates": settings.counter,
            "plan": self._plan(census, Scope(name=parts)),
        }

    def _view(self, census: Census, asked: Asked, choose: Any, mutes: list[Any]) -> PageData:
        view, lists = self._shared(census, asked), {"open": census.open, "ended": census.ended}
        for name, incidents in lists.items():
            listing = asked.listing(name, choose(incidents))
            view[name] = listing._replace(items=self._cards(census, listing.items))
        # Planned work first, and then the newest.
        mutes = sorted(mutes, key=lambda one: (one.reason != "planned", -(one.expires or 0)))
        return view | {"mutes": asked.listing("mutes", mutes)}

    def _shared(self, census: Census, asked: Asked) -> PageData:
        settings, now = self.service.run.settings, self.service.now

        def ago(time: float) -> str:
            return "never" if math.isnan(time) else f"{duration(max(0, round(now - time)))} ago"

        return {
            "asked": asked,
            "name": settings.name,
            "n_open": len(census.open),
            "n_unfolded": UNFOLDED,
            "zone": settings.timezone or "UTC",
            "problems": [problem.text for problem in self.problems],
            "is_in_history": self.service.source.is_in_history,
            "moment": self._moment,
            "ago": ago,
        }

    def _moment(self, time: float | None) -> str:
        if time is None or math.isnan(time):
            return ""
        return text.moment(Clock(zone_of(self.service.run.settings.timezone)).read_one(time)[1])

    def _census(self, anew: bool = False) -> Census:
        with self.service.paused():
            began = time.monotonic()
            if anew or self._latest is None or began >= self._fresh_until:
                working = time.thread_time()
                self._latest = Census(self.service, self._latest)
                self._fresh_until = began + _JUDGING_PER_COUNTING * (time.thread_time() - working)
            return self._latest

    def _cards(self, census: Census, incidents: list[Incident]) -> list[LiveCard]:
        with self.service.paused():
            excerpts = (self._traces.excerpt(one.opened, one.ended) for one in incidents)
            return [
                LiveCard(self.service, excerpt, one.dismissed, census)
                for one, excerpt in zip(incidents, excerpts, strict=True)
            ]

    def _plan(self, census: Census, scope: Scope) -> PageData | None:
        """What the form for planned work says and sends."""
        if (keys := scope.keys(census)) is None or not self.service.run.is_fleet:
            return {"scope": {}, "words": "everything"}
        fields = {name: one for name, one in scope._asdict().items() if one}
        fields["seen"] = _digest(keys)
        return {"scope": fields, "words": _named(keys)} if keys else None

    # Buttons. Each gives a sentence, and the id that would undo what it did.

    def answer(self, command: str, id: str, seen: str | None) -> tuple[str, str | None]:
        """With `seen`, the incident must still be what its card said."""
        with self.service.paused():
            card = self._card(id)
            if command == "undo":
                return self._undo(id, card), None
            is_stale = seen is not None and (card is None or seen != card.seen)
            if card and card.closed and (is_stale or command == "accept"):
                raise CommandError(f"That incident has ended: {card.ending}. Nothing was changed.")
            if is_stale and card:
                raise CommandError("That incident has just changed. Look again: nothing was done.")
            is_done = False
            with contextlib.suppress(CommandError):  # its message lists every open incident
                is_done = not is_stale and bool(self.service.answer(command, id))
            if not is_done:
                raise CommandError("That incident is gone, or in a group. Nothing was changed.")
            after = self._card(id)
        title = f": {_short(card.title)}" if card else ""
        undo = id if after and after.can_undo else None
        return f"{command.capitalize()}ed incident {id}{title}.", undo

    def _undo(self, id: str, card: LiveCard | None) -> str:
        mute = next((one for one in self._census().mutes if one.id == id), None)
        try:
            self.service.answer("undo", id)
        except CommandError:
            raise CommandError("That is no longer muted, so nothing was changed.") from None
        self._census(anew=True)
        what = mute.summary if mute else card.title if card else id
        return f"Took back {_short(what)}. What is still wrong pages again."

    def _card(self, id: str) -> LiveCard | None:
        census = self._census(anew=True)
        return next(iter(self._cards(census, [*filter(None, [census.incident(id)])])), None)

    def plan(self, length: str, start: str, scope: Scope, seen: str | None) -> tuple[str, str]:
        if not (seconds := seconds_in(length.strip())):
            raise CommandError(f"{length!r:.40} is no length. Write one such as {EXAMPLES}.")
        with self.service.paused() as run:
            keys = scope.keys(self._census())
            if keys is not None and (not keys or seen not in (None, _digest(keys))):
                raise CommandError("Those keys have just changed. Look again: nothing was done.")
            names = list(map(key_text, keys)) if keys and run.is_fleet else None
            work = self.service.mute(Plan(seconds, start.strip() or None, names))
            self._census(anew=True)
        assert isinstance(work, PlannedWork)
        where = _short(_named(keys)) if keys and names else "everything"
        span = f"from {self._moment(work.start)} to {self._moment(work.end)}"
        return f"Silenced {where} {span}.", work.id


def _covers(mute: Any, key: Hashable) -> bool:
    if isinstance(mute, PlannedWork) and mute.key is None:
        return not mute.keys or key in mute.keys
    return bool(mute.key == key)


def _named(keys: list[Hashable]) -> str:
    return key_name(keys[0]) if len(keys) == 1 else f"{len(keys):,} keys"


def _digest(keys: Iterable[Hashable]) -> str:
    return f"{zlib.crc32(ascii(sorted(map(key_text, keys))).encode()):08x}"


def _short(words: str) -> str:
    return words if len(words) <= _LONGEST_TITLE else f"{words[:_LONGEST_TITLE]}…"
