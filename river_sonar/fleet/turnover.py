"""Tells a key that has been replaced, as pods are, from one that has died.

Both fall silent. But a replaced key has a successor: a key with a name like its own, which came at
about the time that it stopped. A newcomer may be chance, so there must be a further sign: names
made up at random, or other keys of the family that were replaced. Where names say nothing, hosts
and pods may be mixed, and a key that has lived much longer than the replaced ones is a host.
"""

from __future__ import annotations

import bisect
import math
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from ..incidents.rollcall import Attendance, RollCall
from ..records import Fields
from ..schema import Attribute, declare

OVERLAP_STEPS = 60  # between a key's last row and its successor's first, either way
HANDOVER_STEPS = 3  # the same, for keys that are replaced alone and far apart
GROWING = 3  # newcomers that replaced nobody in ten overlaps, after which the next is no sign
GONE_STEPS = 20  # as for a silence
OUTLIVED = 2  # times the longest life of its family, beyond which a key is a fixed one
LIVES_NEEDED = 3  # before they say what is usual
REMEMBERED = 256  # families, and keys that have left
_STEM = re.compile(r"[^\W\d_]+(?=[\W_].)")
_POD = re.compile(r"-((?=\d*[a-z])[bcdfghjklmnpqrstvwxz2456789]{5})(?![\w-])")  # as in Kubernetes


@dataclass
class Lives:
    """Of a family's keys that both replaced another and were replaced."""

    count: int = 0
    longest: float = 0.0


@dataclass
class Applicant:
    """A key whose rows are passed over, as the fleet is full. It can be a successor too."""

    key: Hashable
    joined: float  # these are as in an `Attendance`, but the serial is below -1
    seen: float
    serial: int
    is_successor: bool = False


class Turnover:
    def __init__(self) -> None:
        self.applicants: dict[Hashable, Applicant] = {}  # the oldest first
        self.lives: dict[Hashable, Lives] = {}  # of the families whose keys come and go
        self.left: dict[Hashable, bool] = {}  # the latest keys to leave
        self.n_arrivals = 0  # since the last sweep
        # By family, the keys that joined late and have replaced none, in order.
        self._newcomers: dict[Hashable, list[tuple[float, int, Attendance | Applicant]]] = {}

    def restored(self, fields: Fields) -> None:
        for applicant in self.applicants.values():
            self.note(applicant, applicant.serial)

    def turn_away(self, key: Hashable, roll: RollCall) -> None:
        """At a row of a key for which there is no room."""
        if key in self.applicants:
            self.applicants[key].seen = roll.clock
        elif len(self.applicants) < len(roll.members) + REMEMBERED:
            is_new = key not in self.left and roll.n_rows > roll.n_joined
            serial = next((one.serial for one in reversed(self.applicants.values())), -1) - 1
            joined = roll.clock if is_new else -math.inf
            self.applicants[key] = Applicant(key, joined, roll.clock, serial)
            self.note(self.applicants[key], serial)

    def arrive(self, member: Attendance, roll: RollCall) -> None:
        """Before a new key's first row. One that has been here before takes turns, and stays."""
        member.is_recurring = self.left.pop(member.key, False)
        if (applicant := self.applicants.pop(member.key, None)) is not None:
            self._strike_off(applicant)
        if not member.is_recurring and member.serial < 0 and roll.n_rows > roll.n_joined:
            member.joined, self.n_arrivals = roll.clock, self.n_arrivals + 1
            if applicant is not None:
                member.joined, member.is_successor = applicant.joined, applicant.is_successor
            self.note(member, roll.n_joined)

    def note(self, member: Attendance | Applicant, serial: int) -> None:
        if member.joined > -math.inf and not member.is_successor:
            entry = member.joined, serial, member
            bisect.insort(self._newcomers.setdefault(family_of(member.key), []), entry)

    def leave(self, member: Attendance) -> None:
        self._strike_off(member)
        _remember(self.left, member.key, True)

    def _strike_off(self, member: Attendance | Applicant) -> None:
        family = family_of(member.key)
        newcomers = self._newcomers.get(family, [])
        place = bisect.bisect_left(newcomers, (member.joined, member.serial))
        if place < len(newcomers) and newcomers[place][2] is member:
            del newcomers[place]
        if not newcomers:
            self._newcomers.pop(family, None)

    def replaced(self, silent: list[Attendance], roll: RollCall) -> list[Hashable]:
        """Those of some keys that have a successor.

        The youngest choose first, so that a host that dies during a rollout is the one left over.
        """
        long_ago = roll.clock - OVERLAP_STEPS * silent[0].health.cadence.spacing()
        for gone in [one for one in self.applicants.values() if one.seen < long_ago]:
            self._strike_off(self.applicants.pop(gone.key))
        youngest_first = sorted(silent, key=lambda member: (-member.joined, -member.serial))
        return [member.key for member in youngest_first if self._find_successor(member, roll)]

    def _find_successor(self, member: Attendance, roll: RollCall, by: float = math.inf) -> bool:
        """Whether it has one, which came by this moment. A newcomer replaces only one key."""
        family, cadence = family_of(member.key), member.health.cadence
        if member.is_recurring or (self._is_fixed(member) and not _has_stem(member.key)):
            return False
        if (place := self._newcomer_near(member, OVERLAP_STEPS, by)) is None:
            return False
        lives, newcomer = self.lives.get(family, Lives()), self._newcomers[family][place][2]
        if not (
            family in self.lives
            or member.is_successor
            or _are_pods(member.key, newcomer.key)
            or self._is_rollout(member, roll)
        ):
            return False
        _remember(self.lives, family, lives)
        *_, successor = self._newcomers[family].pop(place)
        successor.is_successor = True
        if isinstance(successor, Attendance):
            successor.health.is_changed = True
        if member.is_successor:
            _remember(self.lives, family, Lives(lives.count + 1, max(lives.longest, cadence.total)))
        return True

    def _newcomer_near(self, member: Attendance, steps: int, by: float = math.inf) -> int | None:
        """The place of the first that came within so many steps of a key's last row."""
        newcomers, cadence = self._newcomers.get(family_of(member.key), []), member.health.cadence
        overlap = steps * cadence.spacing()
        first = bisect.bisect_left(newcomers, (member.seen - min(overlap, cadence.total / 2),))
        for place in range(first, len(newcomers)):
            joined, _, newcomer = newcomers[place]
            if joined > min(by, member.seen + overlap):
                break
            if _may_follow(member.key, newcomer.key):
                return place
        return None

    def _is_rollout(self, member: Attendance, roll: RollCall) -> bool:
        """Whether another of its family has stopped as one came: just now, or as promptly."""
        family, overlap = family_of(member.key), OVERLAP_STEPS * member.health.cadence.spacing()
        if len(newcomers := self._newcomers[family]) < 2:
            return False
        before = {at for at, *_ in newcomers if overlap < member.seen - at <= 11 * overlap}
        is_prompt = self._newcomer_near(member, HANDOVER_STEPS) is not None
        for other in roll.members.values():
            is_away = roll.absence(other) > HANDOVER_STEPS * other.health.cadence.spacing()
            if other is member or not is_away or family_of(other.key) != family:
                continue
            if abs(other.seen - member.seen) <= overlap:
                if len(before) < GROWING and self._newcomer_near(other, OVERLAP_STEPS) is not None:
                    return True
            elif is_prompt and self._newcomer_near(other, HANDOVER_STEPS) is not None:
                return True
        return False

    def _is_fixed(self, member: Attendance) -> bool:
        lives = self._usual_lives(member)
        is_old = lives is not None and member.health.cadence.total > OUTLIVED * lives.longest
        return is_old and not member.is_successor

    def _usual_lives(self, member: Attendance) -> Lives | None:
        lives = self.lives.get(family_of(member.key))
        return lives if lives and lives.count >= LIVES_NEEDED else None

    def sweep(self, roll: RollCall) -> list[Hashable]:
        """Now and then, as keys arrive: those that left without being found replaced at once.

        They had too few rows to be missed, or their successor came late. Or they had none, and
        are short-lived keys that have now been gone for longer than they lived.
        """
        if 4 * self.n_arrivals <= len(roll.members):
            return []
        self.n_arrivals, found = 0, []
        for member in sorted(roll.members.values(), key=lambda member: member.serial):
            cadence = member.health.cadence
            wait = GONE_STEPS * cadence.spacing()
            absence = roll.absence(member)
            if not absence > wait or member.health.is_excused or member.is_recurring:
                continue
            is_late = member.joined > -math.inf and absence > cadence.total
            # A newcomer may yet be claimed by a key that has only just stopped.
            if self._find_successor(member, roll, roll.clock - 2 * wait) or (
                is_late and self._usual_lives(member) and not self._is_fixed(member)
            ):
                found.append(member.key)
        return found


declare(
    Turnover,
    lives=dict[Hashable, Lives],
    left=dict[Hashable, bool],
    applicants=dict[Hashable, Applicant],
    arrivals=Attribute("n_arrivals", int),
)


def family_of(key: Hashable) -> Hashable:
    """What the name of a key shares with its successor's.

    >>> family_of("api-7d9f8-x2kqp"), family_of(("10.0.3.7:9100", "node")), family_of("h17")
    ('api', ('', 'node'), '')
    """
    if isinstance(key, tuple):
        return tuple(part if str(part).isalpha() else family_of(part) for part in key)
    stem = _STEM.match(key) if isinstance(key, str) else None
    return stem[0] if stem else ""


def _are_pods(old: Hashable, new: Hashable) -> bool:
    """Whether both names end in characters drawn at random, and not in serial numbers."""
    ends = ("".join(_POD.findall(str(key))) for key in (old, new))
    return sum(a != b for a, b in zip(*ends, strict=False)) >= 3


def _may_follow(old: Hashable, new: Hashable) -> bool:
    """A pod, such as db-backup-x2kqp, is no successor to a host, such as db-1."""
    if not _POD.search(str(new)):
        return True
    return any(len(word) == 5 for word in re.findall(r"-(\w+)(?![\w-])", str(old)))


def _has_stem(key: Hashable) -> bool:
    return any(map(_has_stem, key)) if isinstance(key, tuple) else bool(family_of(key))


def _remember(latest: dict[Hashable, Any], key: Hashable, value: object) -> None:
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > REMEMBERED:
        del latest[next(iter(latest))]
