"""Rows from an MQTT broker, which keeps each message until it is on our disk."""

import math
import time
from collections.abc import Sequence

from ..readers import Batch
from ..records import Fields, Record
from ..schema import COUNT, Attribute, Merged, Part, declare, record, restore
from ..servers.endpoints import Endpoint
from ..servers.problems import LiveError, Problems
from .broker import MOST_WAITING, BrokerConnection
from .clocks import LULL_SECONDS, MessageRate, RowClock
from .inbox import Inbox
from .messages import BadMessage, MessageParser
from .receipts import Redeliveries
from .source import Gap

FIRST_MESSAGE_SECONDS = 10.0
# Devices send some messages that are no readings, such as "Online". This many in a row are a fault.
MOST_REJECTED = 10


class MqttSource:
    is_in_history = False
    step = 0.0

    def __init__(
        self,
        endpoint: Endpoint,
        topics: Sequence[str],
        parser: MessageParser,
        problems: Problems,
        *,
        inbox: Inbox | None = None,
        saved: Fields | None = None,
    ) -> None:
        for topic in topics:
            _check_filter(topic)
        self.problems = problems
        self.n_skipped = 0
        self.lag = 0.0
        self._endpoint = endpoint
        self._parser = parser
        self._clock, self._pace = RowClock(), MessageRate(problems.say)
        self._redeliveries = Redeliveries()
        self._broker = BrokerConnection(endpoint, topics, problems, self._clock.note_alive, inbox)
        self._started_at = time.monotonic()
        self._n_taken = 0
        self._n_rejections_left = 1  # before they are a problem
        if saved:
            restore(self, saved)

    @property
    def is_caught_up(self) -> bool:
        return self._clock.is_hearing

    @property
    def gap(self) -> Gap | None:
        return self._clock.gap

    def probe(self) -> None:
        trial = BrokerConnection(self._endpoint, self._broker.topics, self.problems, lambda _: None)
        trial.start()
        trial.close()

    def start(self) -> None:
        self._broker.start(self._n_taken)

    def take(self, wait: float) -> Batch | None:
        if len(self._broker.waiting) < MOST_WAITING // 2:
            time.sleep(wait)
        self._broker.check()
        batch = self._take_waiting(time.time())
        if self._parser.columns or self.n_skipped or batch is not None:
            self.problems.clear("no_messages")
        elif self.is_caught_up and time.monotonic() > self._started_at + FIRST_MESSAGE_SECONDS:
            topics = ", ".join(self._broker.topics)
            self.problems.report("no_messages", f"No reading has come on {topics}. Check --topic.")
        return batch

    def clock(self) -> float | None:
        now = self._clock.now()
        if now is None or self.problems.outage or not self._broker.is_subscribed:
            return None
        return now - self._waited()  # the rows that seem late may be waiting here

    def stop(self) -> Batch | None:
        self._broker.stop_reading()
        return self._take_waiting(math.inf)

    def record(self) -> Record:
        return record(self)

    def acknowledge(self, position: Record) -> None:
        receipts = self._broker.receipts
        self._redeliveries.keep_latest(self._n_taken - receipts.n_saved)
        receipts.n_saved = position["n_taken"]

    def close(self) -> None:
        self._broker.close()

    def _waited(self) -> float:
        waiting = self._broker.waiting
        return max(0.0, time.time() - waiting[0].arrived) if waiting else 0.0

    def _take_waiting(self, now: float) -> Batch | None:
        waiting, last_rejection = self._broker.waiting, ""
        self.lag = self._waited()
        may_wait = self._pace.spacing and 0 < len(waiting) < MOST_WAITING // 2
        if may_wait and waiting[-1].is_queued and now < waiting[-1].arrived + LULL_SECONDS:
            return None  # its length says when it began
        messages = [waiting.popleft() for _ in range(len(waiting))]
        for message, queued in zip(messages, self._pace.waits(messages), strict=True):
            number, topic, payload, arrived = message[:4]
            self._n_taken = number + 1
            if self._redeliveries.is_repeat(message) or not topic:
                continue
            try:
                if self._parser.add(topic, payload, arrived, queued):
                    self._n_rejections_left = MOST_REJECTED
            except BadMessage as why:
                last_rejection = self._skip(f"on {topic!r:.100}, as {why}")
        if self._n_rejections_left > 0:
            self.problems.clear("rejected_messages", "Messages can be read again.")
        elif last_rejection and not self.problems.has("rejected_messages"):
            text = f"Every message is being rejected, such as one {last_rejection}."
            self.problems.report("rejected_messages", text)
        batch = self._parser.take(now, is_live=self.is_caught_up)
        if batch is not None:
            self._clock.note_rows(self._parser.times_heard)
        return batch

    def _skip(self, what: str) -> str:
        self.n_skipped += 1
        self._n_rejections_left -= 1
        if self.n_skipped <= 10 or math.log10(self.n_skipped).is_integer():
            self.problems.say(f"Skipped a message {what} ({self.n_skipped:,} so far).")
        return what


declare(
    MqttSource,
    n_taken=Attribute("_n_taken", COUNT),
    pace=Attribute("_pace", Part()),
    **dict.fromkeys(("_broker", "_parser", "_clock", "_redeliveries"), Merged()),
)


def _check_filter(topic: str) -> None:
    levels = topic.split("/")
    plain = [level for level in levels[:-1] if level != "+"]
    plain += [] if levels[-1] in ("+", "#") else levels[-1:]
    if not topic or not topic.isprintable() or any("+" in level or "#" in level for level in plain):
        raise LiveError(
            f"--topic {topic!r} is no MQTT filter. + stands for one whole level, and # at the end "
            "for all the rest: plant/+/temp, plant/#."
        )
