"""The loop of `watch`: take rows, judge them, journal the events, and save."""

import contextlib
import datetime as dt
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence

import numpy as np

from ..cli.console import count, listed, say, warn
from ..destinations.sender import Sender
from ..incidents import Event
from ..readers import Batch
from ..records import Record
from ..report import ReportCollector
from ..servers.times import time_text
from ..sources.source import Source, only
from ..state.journal import Body, Journal
from ..times import zone_of
from .rows import Answers
from .watcher import Watcher

POLL_SECONDS = 0.1
FINISH_SECONDS = 3.0
# The journal and the model differ after a crash, and while a silence is in doubt.
COMPARE_SECONDS = 2.0


def body_of(event: Event) -> Body:
    times = {"time": event.time, "since": event.since}
    texts = {name: None if value is None else time_text(value) for name, value in times.items()}
    return event.to_dict() | texts


class Service:
    """Whoever reads or changes the watcher, the scores or the report does so within `paused`.

    `save` stores the watcher with the source's position.
    """

    def __init__(
        self,
        watcher: Watcher,
        source: Source,
        journal: Journal,
        senders: Sequence[Sender],
        save: Callable[[Record], None],
        *,
        freeze: bool = False,
        report: ReportCollector | None = None,
    ) -> None:
        self.watcher = watcher
        self.source = source
        self.journal = journal
        self.senders = senders
        self.report = report
        self.zone = zone_of(watcher.settings.timezone)
        self.scores: dict[Hashable, float] = {}
        self.n_rows = self.n_refused = 0
        self.n_opened: Counter[str] = Counter()
        self.has_unsaved_events = False
        self._save = save
        self._freeze = freeze
        self._lock = threading.RLock()
        self._position = source.record()
        self._is_saved = False
        self._is_warm = bool(watcher.n_rows and watcher.n_ready)
        self._comparison_due = 0.0
        self._in_doubt: set[str] = set()
        if report:
            report.add_events(watcher.open_incidents)

    @property
    def n_skipped(self) -> int:
        """What the source could not read, and rows beyond `--max-keys`."""
        return self.source.n_skipped + self.n_refused

    @contextlib.contextmanager
    def paused(self) -> Iterator[Watcher]:
        with self._lock:
            yield self.watcher

    def offset_at(self, time: float) -> float:
        """The seconds by which the page's clock is ahead of UTC."""
        offset = self.zone and dt.datetime.fromtimestamp(time, self.zone).utcoffset()
        return offset.total_seconds() if offset else 0.0

    def start(self) -> None:
        # These may have been accepted or dismissed while the service was stopped.
        self.journal.add(
            body_of(past.ended) for past in self.watcher.recent_incidents if past.ended
        )
        for sender in self.senders:
            sender.start()

    def step(self) -> None:
        is_history = self.source.is_in_history
        batch = self.source.take(POLL_SECONDS)
        with self._lock:
            if self.source.gap:
                self.watcher.model.excuse(*self.source.gap)
            self._judge(batch, is_history)
            if is_history and not self.source.is_in_history:
                self._end_history()
            if (now := self.source.clock()) is not None:
                self._announce(self._drawn(self.watcher.tick(now)))
            if self.source.is_caught_up and time.monotonic() >= self._comparison_due:
                self._compare_with_journal()

    def publish(self, events: list[Event]) -> None:
        """The events of a person's answer, which is on disk when this returns."""
        with self._lock:
            self._announce(self._drawn(events))
            self._is_saved = False
            self.checkpoint()

    def checkpoint(self) -> None:
        with self._lock:
            if not self._is_saved:
                self._save(self._position)
                self.source.acknowledge(self._position)
                self._is_saved, self.has_unsaved_events = True, False

    def stop(self) -> None:
        with self._lock:
            self._judge(self.source.stop(), is_history=False)
            self.checkpoint()
        self.source.close()
        deadline = time.monotonic() + FINISH_SECONDS
        for sender in self.senders:
            sender.finish(deadline)

    def _judge(self, batch: Batch | None, is_history: bool) -> None:
        if batch is not None and (batch := self._within_max_keys(batch)) is not None:
            events: list[Event] = []
            # Each row's expected range costs a third more, and old history's is seldom seen.
            has_ranges = self.report is not None and not self.source.is_in_history
            if not self.n_rows:
                say(f"Readings: {listed(batch.names)}")
            for answers in self.watcher.watch(batch, freeze=self._freeze, expected=has_ranges):
                events += answers.events
                self._note(answers)
            self.n_rows += len(batch)
            self._is_saved = False
            if not is_history:
                self._announce(self._beyond_doubt(events))
        if (position := self.source.record()) != self._position:
            self._position, self._is_saved = position, False

    def _note(self, answers: Answers) -> None:
        for key in answers.dropped_keys:
            self.scores.pop(key, None)
        keys = answers.keys or [None] * len(answers)
        self.scores.update(zip(keys, answers.result.scores.tolist(), strict=True))
        if not self._is_warm and np.isfinite(answers.result.thresholds).any():
            self._is_warm = True
            say(f"Warm-up is over{' for the first key' if answers.keys else ''}.")
            self._check_names(answers.names)
        if self.report and answers.seconds is not None:
            times, places = np.unique(answers.seconds, return_inverse=True)
            self.report.update(
                answers.names,
                answers.values,
                answers.result,
                answers.events,
                times=answers.seconds,
                rows=np.arange(answers.first_row, answers.first_row + len(answers)),
                keys=answers.keys,
                offsets=np.array([self.offset_at(time) for time in times.tolist()])[places],
            )

    def _check_names(self, names: Sequence[str]) -> None:
        settings = self.watcher.settings
        named = {*settings.log, *settings.counter, *settings.least_change, *settings.direction}
        if unknown := sorted(named.difference(names)):
            warn(f"Options name {listed(unknown)}, but the readings so far are {listed(names)}.")

    def _within_max_keys(self, batch: Batch) -> Batch | None:
        """One key too many ends `detect`. A service goes on with the keys that it has."""
        settings, known = self.watcher.settings, self.watcher.model
        if batch.keys is None or settings.drop_idle:
            return batch
        distinct = dict.fromkeys(batch.keys)
        new = [key for key in distinct if (key if len(key) > 1 else key[0]) not in known]
        if not (refused := set(new[max(0, settings.max_keys - len(known)) :])):
            return batch
        self.source.problems.warn_once(
            f"Rows of keys beyond --max-keys {settings.max_keys} are skipped. Raise it, or pass "
            "--drop-idle to forget the longest idle key."
        )
        kept = [row for row, key in enumerate(batch.keys) if key not in refused]
        self.n_refused += len(batch) - len(kept)
        return only(batch, kept) if kept else None

    def _beyond_doubt(self, events: list[Event]) -> list[Event]:
        """A gap that may be our own pages only if it outlasts the next comparison."""
        if self.source.may_cause_gaps:
            silences = [event for event in events if event.kind == "silent"]
            # One that takes over from a page must be out before that page ends.
            paged = {event.key for event in silences if event.event == "superseded"}
            self._in_doubt.update(
                event.id for event in silences if event.event == "opened" and event.key not in paged
            )
        return [e for e in events if e.event != "opened" or e.id not in self._in_doubt]

    def _end_history(self) -> None:
        """What is still wrong pages now. A series that went away in the past is no news."""
        gone = [e for e in self.watcher.open_incidents if e.kind in ("silent", "missing")]
        for event in gone:
            self._drawn(self.watcher.abandon(event.id))
        note = f", and accepted that {len(gone):,} series had ended" if gone else ""
        say(f"Learned {count(self.n_rows, 'row')} of history{note}.")
        self._compare_with_journal()
        self.has_unsaved_events = True

    def _compare_with_journal(self) -> None:
        """Page for each open incident that has not, and end each page that has no incident."""
        unpaged = {event.id: event for event in self.watcher.open_incidents}
        lost = [e.body for e in self.journal.firing() if unpaged.pop(e.body["id"], None) is None]
        ending = {"event": "recovered", "time": time_text(time.time())}
        why = "Closed after a restart, which lost the rows that opened it: "
        ends = [body | ending | {"summary": why + body["summary"]} for body in lost]
        openings = [body_of(event) for id, event in unpaged.items() if id not in self._in_doubt]
        self._write(openings + ends, again=True)
        self._in_doubt.clear()
        self._comparison_due = time.monotonic() + COMPARE_SECONDS

    def _drawn(self, events: list[Event]) -> list[Event]:
        if self.report and events:
            self.report.add_events(events)
        return events

    def _announce(self, events: list[Event]) -> None:
        if events:
            self._write([body_of(event) for event in events])
            self._is_saved, self.has_unsaved_events = False, True

    def _write(self, bodies: list[Body], *, again: bool = False) -> None:
        if bodies:
            self.journal.add(bodies, again=again)
            self.n_opened.update(body["kind"] for body in bodies if body["event"] == "opened")
            for sender in self.senders:
                sender.wake()
