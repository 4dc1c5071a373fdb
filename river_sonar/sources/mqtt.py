"""Rows from an MQTT broker, in a session that outlasts a restart."""

import math
import secrets
import select
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import Any, cast

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from ..readers import Batch
from ..records import Fields, Record
from ..servers.endpoints import Endpoint
from ..servers.problems import OUTAGE, LiveError, Problems
from .messages import MOST_MESSAGE_BYTES, BadMessage, MessageParser

CONNECT_SECONDS = 10.0
KEEPALIVE_SECONDS = 15
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 4.0
# Beyond this many waiting messages, the broker is made to wait.
MOST_WAITING = 10_000
# The time for a broker to send what it kept, and the shortest lull that the clock calls a silence.
GRACE_SECONDS = 3.0
_LOOK_SECONDS = 0.1


class MqttSource:
    """Subscribes at QoS 1, since the client can lose a message of QoS 2 across a restart."""

    is_in_history = needs_save = False

    def __init__(
        self,
        endpoint: Endpoint,
        topics: Sequence[str],
        rows: MessageParser,
        problems: Problems,
        *,
        keeps_session: bool,
        saved: Fields | None = None,
    ) -> None:
        for topic in topics:
            _check_filter(topic)
        self.problems = problems
        self.n_skipped = 0
        self.lag = 0.0
        self._endpoint = endpoint
        self._topics = list(topics)
        self._rows = rows
        self._say = problems.say
        self._is_new = saved is None
        self._first_failure = ""
        self._id = saved.value("client_id", str) if saved else f"sonar{secrets.token_hex(8)}"
        self._old_topics = {*map(str, saved.value("topics", list))} - {*topics} if saved else set()
        self._last_time = saved.number("last_time") if saved else time.time()
        self._heard_at = time.monotonic()
        self._subscribed_at = math.inf
        self._has_answered = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._connect_for_ever, daemon=True)
        self._waiting: deque[tuple[str, bytes, float]] = deque()

        client = Client(CallbackAPIVersion.VERSION2, self._id, clean_session=not keeps_session)
        client.connect_timeout = CONNECT_SECONDS / 2
        if endpoint.user:
            client.username_pw_set(endpoint.user, endpoint.password)
        if endpoint.tls:
            client.tls_set_context(endpoint.tls)
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        self._client = client

    @property
    def is_caught_up(self) -> bool:
        return time.monotonic() > self._subscribed_at + GRACE_SECONDS

    @property
    def may_cause_gaps(self) -> bool:
        return self._rows.uses_arrival_times or not self.is_caught_up

    def start(self) -> None:
        self._thread.start()
        # A service that has run before has pages to deliver, and may boot before its broker.
        if self._is_new:
            self._has_answered.wait(CONNECT_SECONDS)
            if self._subscribed_at == math.inf:
                self._stopping.set()
                late = f"{self._endpoint} did not answer within {CONNECT_SECONDS:g} seconds."
                raise LiveError(self._first_failure or late)

    def take(self, wait: float) -> Batch | None:
        if len(self._waiting) < MOST_WAITING // 2:
            time.sleep(wait)
        if not self._thread.is_alive():
            raise LiveError(f"Reading from {self._endpoint} has stopped.")
        if not self._rows.columns and time.monotonic() > self._subscribed_at + CONNECT_SECONDS:
            self.problems.warn_once(
                f"No reading has come on {', '.join(self._topics)}. Check --topic."
            )
        return self._take_waiting(time.time())

    def clock(self) -> float:
        # On from the rows' own time, since a device's clock may be behind ours.
        return self._last_time + time.monotonic() - self._heard_at - GRACE_SECONDS

    def stop(self) -> Batch | None:
        self._stopping.set()
        self._thread.join(GRACE_SECONDS)
        return self._take_waiting(math.inf)

    def record(self) -> Record:
        return {
            "client_id": self._id,
            "topics": [*self._topics, *self._old_topics],
            "names": list(self._rows.columns),
            "last_time": self._last_time,
        }

    def acknowledge(self, position: Record) -> None:
        pass

    def close(self) -> None:
        pass

    def _connect_for_ever(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while not self._stopping.is_set():
            try:
                self._client.connect(self._endpoint.host, self._endpoint.port, KEEPALIVE_SECONDS)
                self._listen()
            except (OSError, UnicodeError) as error:
                self._fail(f"{self._endpoint} cannot be reached: {error}.")
            if self.problems.outage is None:
                self._fail(f"{self._endpoint} closed the connection.")
                pause = FIRST_RETRY_SECONDS
            self._stopping.wait(pause)
            pause = min(2 * pause, LAST_RETRY_SECONDS)

    def _listen(self) -> None:
        """Unlike the client's own loop, this sends each acknowledgement at once, in one pass."""
        client = self._client
        while (link := client.socket()) and not self._stopping.is_set():
            is_buffered = isinstance(link, ssl.SSLSocket) and link.pending()
            if is_buffered or select.select([link], [], [], _LOOK_SECONDS)[0]:
                client.loop_read()
            if client.want_write():
                client.loop_write()
            client.loop_misc()
        if link := client.socket():
            # Closing with messages unread resets the link, and the broker would miss the last
            # acknowledgements. So the broker closes first.
            link.setblocking(True)
            cast(socket.socket, link).shutdown(socket.SHUT_WR)
            while link.recv(2**16):
                pass
            link.close()

    def _take_waiting(self, now: float) -> Batch | None:
        waiting = self._waiting
        self.lag = max(0.0, time.time() - waiting[0][2]) if waiting else 0.0
        for _ in range(len(waiting)):
            topic, payload, arrived = waiting.popleft()
            try:
                self._rows.add(topic, payload, arrived)
            except BadMessage as why:
                self._skip(f"on {topic!r:.100}, as {why}")
        batch = self._rows.take(now)
        if batch is not None and batch.seconds is not None:
            self._last_time = min(float(batch.seconds.max()), time.time())
            self._heard_at = time.monotonic()
        return batch

    def _skip(self, what: str) -> None:
        self.n_skipped += 1
        if self.n_skipped <= 10 or math.log10(self.n_skipped).is_integer():
            self._say(f"Skipped a message {what} ({self.n_skipped:,} so far).")

    def _fail(self, problem: str) -> None:
        if self._is_new and self._subscribed_at == math.inf:
            self._first_failure = self._first_failure or problem  # `start` raises it
        elif not self._stopping.is_set():
            self.problems.report(OUTAGE, problem)
        self._has_answered.set()

    def _on_connect(
        self, client: Client, _: Any, flags: Any, reason: ReasonCode, *rest: Any
    ) -> None:
        if reason.is_failure:
            self._fail(
                f"{self._endpoint} refused the connection: {reason}. Check the user in the URL, "
                "and RIVER_SONAR_MQTT_PASSWORD."
            )
            return
        if not flags.session_present and (not self._is_new or self._has_answered.is_set()):
            self._say(f"Warning: {self._endpoint} kept no session, so messages may have been lost.")
        if self._old_topics:
            client.unsubscribe(list(self._old_topics))
        client.subscribe([(topic, 1) for topic in self._topics])

    def _on_subscribe(
        self, client: Client, _: Any, mid: int, reasons: list[ReasonCode], *rest: Any
    ) -> None:
        for topic, reason in zip(self._topics, reasons, strict=False):
            if reason.is_failure:
                self._fail(f"{self._endpoint} refused the subscription to {topic!r}.")
                return
        self._old_topics = set()
        self._subscribed_at = time.monotonic()
        self.problems.clear(OUTAGE, f"{self._endpoint} answers again.")
        self._has_answered.set()

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        if message.retain:  # an old value, sent again at each subscription
            return
        try:
            topic = message.topic
        except UnicodeError:
            self._skip("whose topic is not UTF-8")
            return
        while len(self._waiting) >= MOST_WAITING and not self._stopping.is_set():
            time.sleep(0.005)
        payload = bytes(message.payload[: MOST_MESSAGE_BYTES + 1])  # enough to be refused
        self._waiting.append((topic, payload, time.time()))


def _check_filter(topic: str) -> None:
    levels = topic.split("/")
    plain = [level for level in levels[:-1] if level != "+"]
    plain += [] if levels[-1] in ("+", "#") else levels[-1:]
    if not topic or not topic.isprintable() or any("+" in level or "#" in level for level in plain):
        raise LiveError(
            f"--topic {topic!r} is no MQTT filter. + stands for one whole level, and # at the end "
            "for all the rest: plant/+/temp, plant/#."
        )
