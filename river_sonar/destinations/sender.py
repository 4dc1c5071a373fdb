"""Takes the journal's events to one destination, in a thread, so that none holds up a reading."""

import math
import threading
import time

from ..servers.problems import OUTAGE, LiveError, Problems, Say
from ..state.journal import Journal
from .destination import Destination, Rejected

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 5.0
# Alertmanager resolves an alert that is not sent again, and forgets all of them when it restarts.
REMINDER_SECONDS = 10.0
# It may restart before it has passed an ending on. Prometheus repeats its own for as long.
ENDING_SECONDS = 900.0
MOST_ENDINGS = 1_000
# An event that is itself refused this often is given up, or it would block all later pages.
MOST_REJECTIONS = 10


class Sender:
    def __init__(self, name: str, destination: Destination, journal: Journal, say: Say) -> None:
        self.name = name
        self.problems = Problems(say)
        self.n_failures = 0
        self._destination = destination
        self._journal = journal
        self._n_rejections = 0
        self._reminder_due = 0.0
        self._endings_since = math.inf
        self._steady_since = math.inf
        self._has_news = threading.Event()
        self._is_finishing = False
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def redirect(self, destination: Destination) -> None:
        """What has not been sent goes here."""
        self._destination, self._reminder_due = destination, 0.0
        self.problems.clear(OUTAGE)
        self.wake()

    def wake(self) -> None:
        self._has_news.set()

    def finish(self, deadline: float) -> None:
        """Wait until all is sent, the destination fails, or the monotonic clock says `deadline`."""
        self._is_finishing = True
        self.wake()
        self._thread.join(max(0.0, deadline - time.monotonic()))

    def _run(self) -> None:
        pause = FIRST_RETRY_SECONDS
        self._steady_since = time.time()
        if self._destination.needs_reminders:
            # The last run may have stopped, however long ago, while it was repeating these.
            last = max((entry.written for entry in self._journal.ended(0)), default=time.time())
            self._endings_since = last - ENDING_SECONDS
        while True:
            self._has_news.clear()
            is_last_round = self._is_finishing
            try:
                while self._send_next():
                    pass
                self._remind()
            except LiveError as error:
                self.n_failures += 1
                self._steady_since = time.time()
                self.problems.report(OUTAGE, str(error))
                if self._is_finishing:
                    return
                time.sleep(pause)
                pause = min(2 * pause, LAST_RETRY_SECONDS)
                continue
            if is_last_round:
                return
            pause = FIRST_RETRY_SECONDS
            self._has_news.wait(1.0)

    def _send_next(self) -> bool:
        most = 1 if self._n_rejections else self._destination.most_at_once
        entries = self._journal.waiting(self.name, most)
        if not entries:
            return False
        self._endings_since = min(self._endings_since, entries[0].written)
        try:
            self._destination.send(entries)
            self._note_success()
        except Rejected:
            self._n_rejections += 1
            if self._n_rejections < MOST_REJECTIONS:
                raise
            self._journal.n_dropped[self.name] += 1
            id = entries[0].body["id"]
            self.problems.say(
                f"Warning: {self._destination} keeps refusing an event of {id}. Dropped it."
            )
        self._n_rejections = 0
        self._journal.mark_sent(self.name, entries[-1].number)
        return True

    def _remind(self) -> None:
        if not self._destination.needs_reminders or time.monotonic() < self._reminder_due:
            return
        if (recently := time.time() - ENDING_SECONDS) > self._steady_since:
            self._endings_since = recently
        entries = self._journal.firing() + self._journal.ended(self._endings_since)[-MOST_ENDINGS:]
        most = self._destination.most_at_once
        for start in range(0, len(entries), most):
            self._destination.send(entries[start : start + most])
            self._note_success()
        self._reminder_due = time.monotonic() + REMINDER_SECONDS

    def _note_success(self) -> None:
        if self.problems.outage:
            self._reminder_due = 0.0  # it may have restarted
        self.problems.clear(OUTAGE, f"{self._destination} takes events again.")
