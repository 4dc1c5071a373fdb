"""The MQTT messages that the broker keeps, and may send again, until we acknowledge them."""

import struct
import zlib
from collections import deque
from typing import NamedTuple

from ..records import Fields, Record

# The most that MQTT 5 lets a broker send without an acknowledgement.
WINDOW = 65_535
# At the window's end no message would come, and nothing would page. So beyond this many, the
# oldest is acknowledged although it is not saved.
MOST_HELD = 60_000
# No broker's own window is narrower.
NARROWEST_WINDOW = 10
_LULL_SECONDS = 1.0
_AT_ONCE_SECONDS = 0.25
_ID_AND_CHECKSUM = struct.Struct("<HI")


class Message(NamedTuple):
    topic: str  # empty if it is to be passed over
    payload: bytes
    arrived: float
    id: int  # 0 at QoS 0
    is_resent: bool


class Receipts:
    """Only the connection's thread changes it. Times are monotonic.

    Mosquitto grants the whole window. Other brokers keep a narrow one of their own and do not say
    so, and would send only that many messages for each save. Then none is held.
    """

    def __init__(self, *, holds: bool) -> None:
        self.n_received = 0
        self.is_window_narrow = False
        self._most_held = MOST_HELD if holds else 0
        self._held: deque[tuple[int, int]] = deque()  # each one's number and id
        self._received_at = self._released_at = 0.0
        self._n_released = self._n_at_last_stall = 0

    def __len__(self) -> int:
        return len(self._held)

    def hold(self, id: int, now: float) -> None:
        """Note a message. One of QoS 0 has the id 0, and awaits no receipt."""
        if id:
            self._held.append((self.n_received, id))
            if self._n_released:
                self._note_stall(self._n_released * (now < self._released_at + _AT_ONCE_SECONDS))
            self._received_at = now
        self.n_received += 1

    def may_be_stalled(self, now: float) -> bool:
        is_lull = now > self._received_at + _LULL_SECONDS
        return len(self) > MOST_HELD // 2 or (is_lull and len(self) >= NARROWEST_WINDOW)

    def release(self, n_saved: int, now: float) -> list[int]:
        """The ids to acknowledge, in order, now that the first `n_saved` messages are on disk."""
        held = self._held
        ids: list[int] = []
        while held and (len(held) > self._most_held or held[0][0] < n_saved):
            ids.append(held.popleft()[1])
        if len(ids) >= NARROWEST_WINDOW and now > self._received_at + _LULL_SECONDS:
            self._n_released, self._released_at = len(ids), now
        return ids

    def forget(self) -> None:
        """On a new connection, which brings again all that awaits a receipt."""
        self._held.clear()

    def _note_stall(self, n_held: int) -> None:
        """A broker that twice stops at the same count, and goes on at once when it is answered."""
        if n_held and n_held == self._n_at_last_stall:
            self.is_window_narrow, self._most_held = True, 0
        self._n_released, self._n_at_last_stall = 0, n_held


class Redeliveries:
    """Knows a message that comes again because its receipt was lost, in this run or the last."""

    def __init__(self, saved: Fields | None) -> None:
        self._latest = bytearray()
        if saved and "latest_messages" in saved:
            self._latest += saved.value("latest_messages", bytes)
        if len(self._latest) % _ID_AND_CHECKSUM.size and saved:
            saved.refuse("latest_messages", "ids with checksums")
        self._checksums: dict[int, int] = dict(_ID_AND_CHECKSUM.iter_unpack(self._latest))

    def is_repeat(self, message: Message) -> bool:
        if not message.id:
            return False
        checksum = zlib.crc32(message.payload, zlib.crc32(message.topic.encode()))
        self._latest += _ID_AND_CHECKSUM.pack(message.id, checksum)
        if len(self._latest) > 2 * WINDOW * _ID_AND_CHECKSUM.size:
            self.keep_latest(WINDOW)
        before, self._checksums[message.id] = self._checksums.get(message.id), checksum
        return message.is_resent and before == checksum

    def keep_latest(self, n_messages: int) -> None:
        """For the record: the broker has the receipts of all earlier ones."""
        del self._latest[: max(0, len(self._latest) - n_messages * _ID_AND_CHECKSUM.size)]

    def record(self) -> Record:
        return {"latest_messages": bytes(self._latest)}
