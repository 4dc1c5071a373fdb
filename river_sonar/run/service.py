"""The loop of `watch`: take rows from a server, judge them, send the events on, and save."""

import contextlib
import itertools
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from typing import Protocol

import numpy as np

from ..destinations.destination import Destination
from ..destinations.sender import Sender
from ..incidents import Event, Mute, PlannedWork
from ..readers import Batch
from ..readers.names import among
from ..records import Record
from ..servers.problems import Problem, Problems, Say
from ..sources.source import Gap, Source
from ..state.journal import Body, Journal
from ..times import time_text
from . import counters, history
from .checkpoints import Checkpoints
from .messages import count, listed
from .planning import Plan
from .rows import Answers
from .run import Run
from .settings import Settings
from .state_file import StateFile

POLL_SECONDS = 0.1
FINISH_SECONDS = 3.0
COMPARE_SECONDS = 2.0  # the journal can be ahead of the model after a crash
OUTAGE_SECONDS = 10.0  # a shorter one, or one of under two steps, pages nobody
SKIPPING_SECONDS = 300.0  # after the last row of a key beyond the limit, it is no longer a problem

CANNOT_SAVE, MAX_KEYS = "cannot_save", "max_keys"


class Viewer(Protocol):
    """Is shown all rows and events, those of the history too."""

    def add_rows(self, answers: Answers) -> None: ...
    def add_events(self, events: list[Event]) -> None: ...


def body_of(event: Event) -> Body:
    times = {"time": event.time, "since": event.since}
    texts = {name: None if value is None else time_text(value) for name, value in times.items()}
    return event.to_dict() | texts


class Service:
    """Whoever reads the run, the scores or the viewer from another thread does so in `paused`."""

    def __init__(
        self,
        run: Run,
        source: Source,
        journal: Journal,
        say: Say,
        *,
        viewer: Viewer | None = None,
    ) -> None:
        self.run, self.source, self.journal = run, source, journal
        self.senders: list[Sender] = []
        self.scores: dict[Hashable, float] = {}
        # By reading and key: the latest value, and the low and the high that were expected of it.
        self.ranges: dict[Hashable, dict[Hashable, tuple[float, ...]]] = {}
        self.n_rows = self._n_refused = self._n_names = self.most_ranges = 0
        self.n_opened: Counter[str] = Counter()
        self._say, self._freeze, self._viewer = say, False, viewer
        self.own_problems = Problems(say)
        self._checkpoints: Checkpoints | None = None
        self._lock = threading.RLock()
        self._position = source.record()
        self.clock: float | None = None  # up to which rows should have come; None in an outage
        self._lead = 0.0  # of the source's clock over ours, when it was last known
        self._gap: Gap | None = None
        self._is_warm = bool(run.n_rows and run.n_ready)
        self._comparison_due = self._skipping_until = 0.0

    def keep_in(self, file: StateFile, keys: list[str], kind: str) -> Checkpoints:
        """The source's position is stored under its `kind`. The journal must be the file's."""

        def on_saved(position: Record) -> None:
            self.own_problems.clear(CANNOT_SAVE, "The state can be saved again.")
            self.source.acknowledge(position["watch"][kind])

        def on_failure(problem: str) -> None:
            advice = "Pages still go out. Saving goes on by itself when there is room."
            self.own_problems.report(CANNOT_SAVE, f"{problem} {advice}")

        def position() -> Record:
            return {"watch": {"keys": keys, kind: self._position}}

        self._checkpoints = Checkpoints(
            file, self.run, position, self.publish, on_saved, on_failure, self.source.step
        )
        return self._checkpoints

    @property
    def n_skipped(self) -> int:
        """What the source could not read, and rows beyond `--max-keys`."""
        return self.source.n_skipped + self._n_refused

    @property
    def now(self) -> float:
        """The present by the rows' clock. It runs on between steps, and in an outage."""
        return time.time() + self._lead

    @property
    def problems(self) -> list[Problem]:
        """All that leaves the service blind, wholly or in part, or that a restart would lose."""
        return self.source.problems.current + self.own_problems.current

    @contextlib.contextmanager
    def paused(self) -> Iterator[Run]:
        with self._lock:
            yield self.run

    def send_to(self, destinations: Mapping[str, Destination]) -> None:
        """Each goes on where it was, wherever it now stands among the others."""
        names = self.journal.known_names({name: one.address for name, one in destinations.items()})
        destinations = {names[name]: one for name, one in destinations.items()}
        self.journal.send_to(list(destinations))
        old, senders = {sender.name: sender for sender in self.senders}, []
        for name, destination in destinations.items():
            if sender := old.pop(name, None):
                sender.redirect(destination)
            else:
                sender = Sender(name, destination, self.journal, self._say)
                sender.start()
            senders.append(sender)
        self.senders = senders
        for sender in old.values():
            sender.finish(deadline=0.0)

    def follow(self, settings: Settings, removed: Collection[str], *, freeze: bool) -> None:
        """Change the options, and stop watching these readings."""
        with self._lock:
            self._freeze = freeze
            self.publish(self.run.forget(removed))
            self._follow_settings(settings)
            self.ranges = {name: own for name, own in self.ranges.items() if name not in removed}

    def _follow_settings(self, settings: Settings) -> None:
        names = self.source.record().get("names", ())  # only MQTT's become known as they come
        self.run.follow(settings, [name for name in names if "@" in name])

    def switch_source(self, build: Callable[[Record], Source]) -> None:
        """Go on from the present position with another source."""
        with self._lock:
            self._close_source()
            self.source = build(self._position)
            self._position = self.source.record()
        self.source.start()

    def start(self) -> None:
        """After the source has started."""
        self._show(self.run.open_incidents)
        # These may have been accepted or dismissed while the service was stopped.
        self._write([body_of(past.ended) for past in self.run.incidents if past.ended])
        if self._checkpoints and not self.source.is_in_history:
            # A broker knows its session by a name that is kept in the state.
            self._position, self.run.is_changed = self.source.record(), True
            self._save_soon()

    def step(self) -> None:
        is_history = self.source.is_in_history
        self.advance(self.source.take(POLL_SECONDS), is_history)

    def advance(self, batch: Batch | None, is_history: bool) -> None:
        """Judge what was just taken from the source, and do all that is due."""
        source = self.source
        with self._lock:
            events = self._judge(batch, is_history)
            if (now := source.clock()) != self.clock or batch:
                self.clock = now
                if now is not None:
                    self._lead = now - time.time()
                    events += self._show(self.run.tick(now))
                if source.step or now is None:  # a step comes whole, and in an outage no more comes
                    events += self._show(self.run.flush())
            self._forget_scores()
            if not is_history:
                self._announce(events)
            elif not source.is_in_history:
                self.end_history()
            self.publish(self._outage_events())
            if source.is_caught_up and time.monotonic() >= self._comparison_due:
                self._compare_with_journal()
            if time.monotonic() > self._skipping_until:
                self.own_problems.clear(MAX_KEYS, "No key is beyond --max-keys any more.")
            if self._checkpoints:
                self._checkpoints.attend(is_after_batch=batch is not None)
                self._checkpoints.save_journal()

    def answer(self, command: str, id: str) -> str:
        """Do what a person asks, from any thread. Returns a sentence."""
        with self._lock:
            sentence, events = self.run.answer(command, id)
            self.publish(events)
            self._save_soon()
            return sentence

    def mute(self, plan: Plan) -> Mute | PlannedWork:
        """Plan work, from any thread."""
        with self._lock:
            work = self.run.mute(plan)
            self._save_soon()
            return work

    def _save_soon(self) -> None:
        if self._checkpoints:
            self._checkpoints.hurry(at_any_cost=True)
            self._checkpoints.attend()

    def stop(self) -> None:
        self._close_source()
        deadline = time.monotonic() + FINISH_SECONDS
        for sender in self.senders:
            sender.finish(deadline)
        if self._checkpoints:
            with self._lock:
                self._checkpoints.save_journal()

    def _close_source(self) -> None:
        with self._lock:
            self._announce(self._judge(self.source.stop(), is_history=False))
            if not self.source.is_in_history:
                self.publish(self.run.flush())
            if self._checkpoints:
                self._checkpoints.save()
        self.source.close()

    def _judge(self, batch: Batch | None, is_history: bool) -> list[Event]:
        run, events = self.run, []
        if (gap := self.source.gap) and gap != self._gap:
            self._gap = gap
            run.excuse(*gap)
            if not self.source.step:  # a mean rate over the time away fits no hour of the day
                run.totals = counters.paces_of(run.totals)
        if batch is not None:
            if not self.n_rows:
                self._say(f"Readings: {listed(batch.names)}")
            if len(batch.names) != self._n_names:
                self._n_names = len(batch.names)
                self._follow_settings(run.settings)
            # Each row's expected range costs a third more, and old history's is seldom seen.
            expected = self._viewer is not None and not self.source.is_in_history
            pieces = history.crowded_pieces(run, batch) if is_history else []
            for rows in pieces or [slice(None)]:
                for answers in run.judge(
                    batch, rows, freeze=self._freeze, skip_excess=True, expected=expected
                ):
                    events += answers.events
                    self._note(answers)
                if pieces and batch.seconds is not None:
                    now = batch.seconds[rows][-1]
                    self._show(history.retire_stopped(run, now, self.source.step))
        if (position := self.source.record()) != self._position:
            self._position, run.is_changed = position, True
        return events

    def _forget_scores(self) -> None:
        if self.run.is_fleet and len(self.scores) > len(fleet := self.run.model):
            for key in self.scores.keys() - fleet:
                del self.scores[key]
                for by_key in self.ranges.values():
                    by_key.pop(key, None)

    def _note(self, answers: Answers) -> None:
        keys = answers.keys or [None] * len(answers)
        self.n_rows += len(answers)
        self.scores.update(zip(keys, answers.result.scores.tolist(), strict=True))
        for name, ends in (answers.result.expected or {}).items():
            if name in answers.names:
                table = np.column_stack([answers.values[:, answers.names.index(name)], ends])
                is_whole = np.isfinite(table).all(axis=1)
                own_keys = itertools.compress(keys, is_whole.tolist())
                rows = zip(*table[is_whole].T.tolist(), strict=True)
                self.ranges.setdefault(name, {}).update(zip(own_keys, rows, strict=True))
        if answers.skipped_keys:
            self._note_skipped(answers.skipped_keys)
        if not self._is_warm and np.isfinite(answers.result.thresholds).any():
            self._is_warm = True
            self._say(f"Warm-up is over{' for the first key' if answers.keys else ''}.")
            wanted = self.run.settings.counter
            if len(among(answers.names, wanted)) < len(set(wanted)):
                self.own_problems.warn_once(
                    f"--counter names {listed(wanted)}, but the readings so far are "
                    f"{listed(answers.names)}."
                )
        if self._viewer:
            self._viewer.add_rows(answers)

    def _note_skipped(self, keys: list[Hashable]) -> None:
        self._n_refused += len(keys)
        if time.monotonic() > self._skipping_until:
            self.own_problems.report(
                MAX_KEYS,
                f"Keys beyond --max-keys {self.run.settings.max_keys} are skipped, such as "
                f"{keys[0]!r:.100}. Raise it, or pass --drop-idle to forget the longest idle key.",
            )
        self._skipping_until = time.monotonic() + max(SKIPPING_SECONDS, 2 * self.source.step)

    def _outage_events(self) -> list[Event]:
        run, source = self.run, self.source
        if (outage := source.problems.outage) is None:
            is_over = source.is_caught_up or source.is_in_history
            return run.noted(run.outages.end(run.n_rows, event="recovered")) if is_over else []
        if time.time() - outage.since < max(OUTAGE_SECONDS, 2 * source.step):
            return []
        cause = outage.text.removesuffix(".")
        return run.noted(run.outages.begin(cause, outage.since, run.n_rows, run.settings.name))

    def end_history(self) -> None:
        """What is still wrong pages now. A series that went away in the past is no news."""
        run, now = self.run, self.clock or -math.inf
        before = set(run.monitors)
        self._show(run.flush() + history.retire_stopped(run, now, self.source.step))
        ended = self._show(history.abandon_stopped(run, now))
        gone = before.difference(run.monitors).union(*(one.keys or [one.key] for one in ended))
        note = f", in which {len(gone):,} series had ended" if gone else ""
        self._say(f"Learned {count(self.n_rows, 'row')} of history{note}.")
        self._forget_scores()
        self._skipping_until = 0.0  # there may be room now
        self._compare_with_journal()
        if self._checkpoints:
            self._checkpoints.hurry(at_any_cost=True)

    def _compare_with_journal(self) -> None:
        """Page for each open incident that has not, and end each page that has no incident."""
        unpaged = {event.id: event for event in self.run.open_incidents}
        lost = [e.body for e in self.journal.firing() if unpaged.pop(e.body["id"], None) is None]
        why = "Closed after a restart, which lost the rows that opened it: "
        ends = [
            body
            | {"event": "retired", "summary": why + body["summary"]}
            | {"time": max(time_text(time.time()), body["time"] or "")}
            for body in lost
        ]
        self._write([*map(body_of, unpaged.values()), *ends], again=True)
        self._comparison_due = time.monotonic() + COMPARE_SECONDS

    def _show(self, events: list[Event]) -> list[Event]:
        if self._viewer and events:
            self._viewer.add_events(events)
        return events

    def publish(self, events: list[Event]) -> None:
        self._announce(self._show(events))

    def _announce(self, events: list[Event]) -> None:
        self._write([body_of(event) for event in events])

    def _write(self, bodies: list[Body], *, again: bool = False) -> None:
        if not bodies:
            return
        with self.journal.lock:  # so that they are on disk, if they can be, before they are sent
            taken = self.journal.add(bodies, again=again)
            if self._checkpoints:
                self._checkpoints.save_journal()
                self._checkpoints.hurry()
        self.n_opened.update(body["kind"] for body in taken if body["event"] == "opened")
        for sender in self.senders:
            sender.wake()
