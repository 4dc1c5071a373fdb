"""The MQTT messages that the broker keeps, and may send again, until we acknowledge them."""

import math
import struct
from collections import deque

from zlib_ng import zlib_ng

from ..records import Fields
from ..schema import Attribute, declare
from .inbox import Inbox, Message

# The most that MQTT 5 lets a broker send without an acknowledgement.
WINDOW = 65_535
RETRY_SECONDS = 1.0
_MOST_AT_ONCE = 1_000
_LULL_SECONDS = 1.0
_ID_AND_CHECKSUM = struct.Struct("<HI")


class Receipts:
    """A message is acknowledged once the inbox or a checkpoint has it. With no inbox, at once.

    Only the connection's thread changes it, but for `n_saved`. Times are monotonic.
    """

    def __init__(self, inbox: Inbox | None) -> None:
        self.n_saved = 0  # the messages with lower numbers are in a checkpoint
        self.failure = ""  # why the inbox could not be written
        self._inbox = inbox
        self._unwritten: list[Message] = []
        self._held: deque[Message] = deque()
        self._retry_at = self._received_at = self._longest_lull = 0.0

    @property
    def has_news(self) -> bool:
        return bool(self._unwritten) and not self.failure

    def hold(self, message: Message, now: float) -> None:
        if self._inbox and (message.id or not self.failure):
            self._unwritten.append(message)
        if message.id:
            self._held.append(message)
            if self._received_at:
                self._longest_lull = max(self._longest_lull, now - self._received_at)
            self._received_at = now

    def is_stalled(self, now: float) -> bool:
        """A broker does not say how far it sends ahead, so only an unusual lull shows it."""
        is_lull = now > self._received_at + 2 * self._longest_lull + _LULL_SECONDS
        return bool(self.failure and self._held) and is_lull

    def release(self, now: float, *, is_idle: bool) -> list[int]:
        """The ids to acknowledge, in order. Messages that come together are written together."""
        if now >= self._retry_at and (is_idle or len(self._unwritten) >= _MOST_AT_ONCE):
            self._write(now)
        n_safe = max(self.n_saved, self._unwritten[0].number) if self._unwritten else math.inf
        ids = []
        while self._held and self._held[0].number < n_safe:
            ids.append(self._held.popleft().id)
        return ids

    def forget(self) -> None:
        """On a new connection, which brings again all that awaits a receipt."""
        self._held.clear()
        self._received_at = 0.0

    def _write(self, now: float) -> None:
        unsaved = [message for message in self._unwritten if message.number >= self.n_saved]
        try:
            if self._inbox and unsaved:
                self._inbox.add(unsaved, self.n_saved)
        except OSError as error:
            self.failure, self._retry_at = error.strerror or str(error), now + RETRY_SECONDS
            self._unwritten = unsaved
            return
        if self.failure:  # that lull was not the sensors'
            self.failure, self._received_at = "", 0.0
        self._unwritten = []


class Redeliveries:
    """Knows a message that comes again because its receipt was lost, in this run or the last."""

    def __init__(self) -> None:
        self._latest = bytearray()
        self._checksums: dict[int, int] = {}

    def restored(self, fields: Fields) -> None:
        if len(self._latest) % _ID_AND_CHECKSUM.size:
            fields.refuse("latest_messages", "ids with checksums")
        self._latest = bytearray(self._latest)
        self._checksums = dict(_ID_AND_CHECKSUM.iter_unpack(self._latest))

    def is_repeat(self, message: Message) -> bool:
        if not message.id:
            return False
        checksum = zlib_ng.crc32(message.payload, zlib_ng.crc32(message.topic.encode()))
        self._latest += _ID_AND_CHECKSUM.pack(message.id, checksum)
        if len(self._latest) > 2 * WINDOW * _ID_AND_CHECKSUM.size:
            self.keep_latest(WINDOW)
        before, self._checksums[message.id] = self._checksums.get(message.id), checksum
        return message.is_resent and before == checksum

    def keep_latest(self, n_messages: int) -> None:
        """For the record: the broker has the receipts of all earlier ones."""
        del self._latest[: max(0, len(self._latest) - n_messages * _ID_AND_CHECKSUM.size)]


declare(Redeliveries, latest_messages=Attribute("_latest", bytes))
