"""The connection to an MQTT broker, in a thread and in a session that outlasts a restart."""

import secrets
import select
import socket
import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, cast

from paho.mqtt.client import Client, ConnectFlags, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from ..schema import Attribute, declare
from ..servers.endpoints import Endpoint
from ..servers.problems import OUTAGE, LiveError, Problems
from .clocks import GRACE_SECONDS, LULL_SECONDS
from .inbox import Inbox, Message
from .messages import MOST_MESSAGE_BYTES
from .receipts import WINDOW, Receipts

CONNECT_SECONDS = 10.0
KEEPALIVE_SECONDS = 15
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.25, 4.0
# Beyond this many waiting messages, the broker is made to wait.
MOST_WAITING = 10_000
# A quiet broker is asked this soon whether it is there, so that its silence is not the sensors'.
PING_SECONDS = 1.0
CLOSE_SECONDS = 3.0

_LOOK_SECONDS = 0.1
_SMALL_WINDOW = 100  # messages that a broker sends ahead of their acknowledgements
_PINGREQ = b"\xc0\x00"
_NEVER_EXPIRES = 2**32 - 1


class BrokerConnection:
    """Subscribes at QoS 1, since the client can lose a message of QoS 2 across a restart.

    `on_alive` is called at each sign of life, and is told whether it is a connection's first.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        topics: Sequence[str],
        problems: Problems,
        on_alive: Callable[[bool], None],
        inbox: Inbox | None = None,
    ) -> None:
        self.waiting: deque[Message] = deque()
        self.receipts = Receipts(inbox)
        self._n_received = self._n_ahead = 0
        self._queue_began = self._queue_ends = 0.0
        self.is_subscribed = False
        self.topics = list(topics)
        self.old_topics: set[str] = set()  # to be unsubscribed
        self._endpoint = endpoint
        self._client_id = f"sonar{secrets.token_hex(8)}"
        self._problems = problems
        self._on_alive = on_alive
        self._inbox = inbox
        self._is_first = True  # until it has subscribed
        self._failure = self._refusal = ""
        self._is_rebuffed = False  # whether the broker hung up without accepting our protocol
        self._has_tried = threading.Event()
        self._closing = threading.Event()
        self._is_reading = True
        self._thread = threading.Thread(target=self._connect_for_ever, daemon=True)

    @property
    def _session_topics(self) -> list[str]:
        return [*self.topics, *self.old_topics]

    @_session_topics.setter
    def _session_topics(self, topics: list[str]) -> None:
        self.old_topics, self._is_first = set(topics) - set(self.topics), False

    def start(self, n_taken: int = 0) -> None:
        """Of an earlier run's messages, those after the first `n_taken` come again."""
        kept = self._inbox.read() if self._inbox else []
        self.waiting.extend(message for message in kept if message.number >= n_taken)
        self._n_received = self.waiting[-1].number + 1 if self.waiting else n_taken
        # A service that has run before has pages to deliver, and may boot before its broker.
        must_connect = self._is_first
        self._thread.start()
        if must_connect:
            self._has_tried.wait(CONNECT_SECONDS)
            if self._is_first:
                self._closing.set()
                late = f"{self._endpoint} did not answer within {CONNECT_SECONDS:g} seconds."
                raise LiveError(self._failure or late)

    def check(self) -> None:
        if not self._thread.is_alive():
            raise LiveError(f"Reading from {self._endpoint} has stopped.")

    def stop_reading(self) -> None:
        self._is_reading = False

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(CLOSE_SECONDS)
            if self._inbox and not self._thread.is_alive():
                self._inbox.remove_if_saved(self.receipts.n_saved)

    def _connect_for_ever(self) -> None:
        pause = FIRST_RETRY_SECONDS
        while not self._closing.is_set():
            failure = self._converse(MQTTProtocolVersion.MQTTv5)
            if self._is_rebuffed and not self._closing.is_set():
                failure = self._converse(MQTTProtocolVersion.MQTTv311)
            if self.is_subscribed:
                self.is_subscribed, pause = False, FIRST_RETRY_SECONDS
            self._fail(failure)
            self._closing.wait(pause)
            pause = min(2 * pause, LAST_RETRY_SECONDS)

    def _converse(self, protocol: MQTTProtocolVersion) -> str:
        """Connect and listen. Returns why that ended."""
        endpoint, is_clean = self._endpoint, self._inbox is None
        is_5 = protocol == MQTTProtocolVersion.MQTTv5
        client = Client(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            clean_session=None if is_5 else is_clean,
            protocol=protocol,
            manual_ack=True,
        )
        client.connect_timeout = CONNECT_SECONDS / 2
        if endpoint.user:
            client.username_pw_set(endpoint.user, endpoint.password)
        if endpoint.tls:
            client.tls_set_context(endpoint.tls)
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        properties: Any = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.ReceiveMaximum = WINDOW
        properties.SessionExpiryInterval = 0 if is_clean else _NEVER_EXPIRES
        options: dict[str, Any] = {"clean_start": is_clean, "properties": properties}
        self._is_rebuffed, self._refusal, self._n_ahead = False, "", 0
        self.receipts.forget()
        try:
            client.connect(
                endpoint.host, endpoint.port, KEEPALIVE_SECONDS, **options if is_5 else {}
            )
            self._is_rebuffed, deadline = True, time.monotonic() + CONNECT_SECONDS
            self._listen(client)
            self._is_rebuffed &= time.monotonic() < deadline
        except (OSError, UnicodeError) as error:
            return self._refusal or endpoint.unreachable(error)
        advice = ""
        if self._is_rebuffed:
            tls = "If it asks for a client certificate, check --client-cert and --client-key."
            advice = tls if endpoint.tls else "If it speaks TLS, use mqtts://."
        return self._refusal or f"{endpoint} closed the connection. {advice}".rstrip()

    def _listen(self, client: Client) -> None:
        """Unlike the client's own loop, this writes at once, and knows when the broker spoke."""
        ping_due, is_idle = None, False
        while (link := cast(socket.socket | None, client.socket())) and not self._refusal:
            is_closing, was_full = self._closing.is_set(), bool(self.receipts.failure)
            for id in self.receipts.release(time.monotonic(), is_idle=is_idle):
                client.ack(id, 1)
                if was_full:  # so what the broker has held back comes next
                    self._n_ahead, self._queue_began = 1, time.monotonic()
                    self._queue_ends = self._queue_began + LULL_SECONDS
            if client.want_write():
                client.loop_write()
            if is_closing:
                break
            if not self._is_reading or len(self.waiting) >= MOST_WAITING:
                time.sleep(_LOOK_SECONDS / 10)
                self._note_alive()
                continue
            if link.fileno() < 0:
                return
            is_buffered = isinstance(link, ssl.SSLSocket) and link.pending()
            wait = 0 if self.receipts.has_news else _LOOK_SECONDS
            is_idle = not (is_buffered or select.select([link], [], [], wait)[0])
            if not is_idle:
                client.loop_read()
                if self.is_subscribed and client.socket():
                    self._note_alive()
                    ping_due = time.monotonic() + PING_SECONDS
            elif ping_due and time.monotonic() > ping_due and not client.want_write():
                link.send(_PINGREQ)  # the client's own come only at the pace of the keep-alive
                ping_due = None
            client.loop_misc()
        if link := cast(socket.socket | None, client.socket()):
            # Closing with messages unread resets the link, and the broker would miss the last
            # acknowledgements. So the broker closes first.
            with link:
                link.settimeout(CLOSE_SECONDS)
                link.shutdown(socket.SHUT_WR)
                while link.recv(2**16):
                    pass

    def _note_alive(self) -> None:
        if not self.is_subscribed:
            return
        if self._inbox and self.receipts.is_stalled(time.monotonic()):
            self._problems.report(
                OUTAGE,
                f"{self._endpoint} seems to send no more until its messages are acknowledged, and "
                f"they cannot be saved in {self._inbox.path}: {self.receipts.failure}.",
            )
        else:
            self._on_alive(False)
            self._problems.clear(OUTAGE, f"{self._endpoint} sends again.")

    def _fail(self, problem: str) -> None:
        if self._is_first:
            self._failure = self._failure or problem  # `start` raises it
        elif not self._closing.is_set():
            self._problems.report(OUTAGE, problem)
        self._has_tried.set()

    def _on_connect(
        self, client: Client, _: Any, flags: ConnectFlags, reason: ReasonCode, *rest: Any
    ) -> None:
        self._is_rebuffed = reason == "Unsupported protocol version"
        if reason.is_failure:
            self._refusal = (
                f"{self._endpoint} refused the connection: {reason}. Check the user in the URL, "
                "and RIVER_SONAR_MQTT_PASSWORD."
            )
            return
        if not flags.session_present and not self._is_first:
            self._problems.say(
                f"Warning: {self._endpoint} kept no session, so messages may have been lost."
            )
        if self.old_topics:
            client.unsubscribe(list(self.old_topics))
        client.subscribe([(topic, 1) for topic in self.topics])

    def _on_subscribe(
        self, client: Client, _: Any, mid: int, reasons: list[ReasonCode], *rest: Any
    ) -> None:
        for topic, reason in zip(self.topics, reasons, strict=False):
            if reason.is_failure:
                self._refusal = f"{self._endpoint} refused the subscription to {topic!r}."
                return
        self._on_alive(True)
        self.old_topics = set()
        self.is_subscribed, self._is_first = True, False
        self._problems.clear(OUTAGE, f"{self._endpoint} answers again.")
        self._has_tried.set()

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        try:
            # A retained message is an old value, which is sent again at each subscription.
            topic = "" if message.retain else message.topic
        except UnicodeError:  # MQTT forbids it
            topic = ""
        payload = bytes(message.payload[: MOST_MESSAGE_BYTES + 1])  # enough to be refused
        id = message.mid if message.qos else 0
        is_queued = self._is_queued() if id else False
        own = Message(self._n_received, topic, payload, time.time(), id, message.dup, is_queued)
        self._n_received += 1
        self.receipts.hold(own, time.monotonic())
        self.waiting.append(own)

    def _is_queued(self) -> bool:
        """A broker sends its queue before it confirms a subscription, or as much as it sends ahead.

        A connection's first message counts in any case, as the time before it is no usual gap.
        """
        now, is_first = time.monotonic(), not self._n_ahead
        if self.is_subscribed and now > self._queue_ends:
            self._n_ahead = self._n_ahead or 1
            return is_first
        if not self.is_subscribed:
            self._n_ahead, self._queue_began = self._n_ahead + 1, now
        may_go_on = self._n_ahead <= _SMALL_WINDOW and now < self._queue_began + GRACE_SECONDS
        self._queue_ends = now + LULL_SECONDS * may_go_on
        return True


declare(
    BrokerConnection,
    client_id=Attribute("_client_id", str),
    topics=Attribute("_session_topics", list[str]),
)
