"""What it means when the same fault comes again: a new trouble, a routine, or neither yet."""

from __future__ import annotations

import statistics
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from .mutes import Schedule

KEPT = 8  # episodes of one fault
RELAPSES = 5  # that make one lasting incident,
CALM = 3  # if they follow a calm this many times as long as the gaps between them
LONG_CALM = 9  # for those that are slight or were never rare, which will bunch by chance in the end
BLIP = 10  # times as brief as the next episode, that a first one is something else
STAY = 100  # rows, for which a machine keeps to a mode and a spike never does
LIKE = 2  # times their usual size, up to which an episode is one more of the same
FREQUENT_ROWS, FIRST_ROWS = 2500, 1000
_DAY, _WEEK = 86_400, 604_800


class Episode(NamedTuple):
    row: int
    time: float
    start: float  # these two are as in a `Fault`
    length: float
    size: float = 0.0  # its furthest error
    is_slight: bool = False


@dataclass
class Series:
    """The latest episodes of one field going wrong in one way."""

    calm_since: int = 0  # the row of the episode before these
    episodes: list[Episode] = field(default_factory=list)
    older: list[Episode] = field(default_factory=list)  # each larger than all that followed it

    def add(self, episode: Episode) -> None:
        if len(self.episodes) == 1 and episode.length > BLIP * self.episodes[0].length:
            self.episodes.clear()  # or it would seem that the like of this had always come
        self.episodes.append(episode)
        if len(self.episodes) > KEPT:
            # Even gaps may yet prove to be chance, so the calm before them is kept for a while.
            is_undecided = self._has_been_even_lately()
            dropped = self.episodes.pop(0)
            self.calm_since = self.calm_since if is_undecided else dropped.row
            self._outlive(dropped)

    def _outlive(self, episode: Episode) -> None:
        self.older = [*(one for one in self.older if one.size > episode.size), episode][-KEPT:]

    def _as_large_as_the_last(self) -> Series:
        """Small episodes since the start must not make it seem that large ones had always come."""
        least = self.episodes[-1].size / LIKE
        episodes = [one for one in self.episodes if one.size >= least]
        calm_since = max((one.row for one in self.older if one.size >= least), default=0)
        return Series(min(calm_since, self.calm_since), episodes)

    def _has_been_even_lately(self) -> bool:
        """Before the newest episode, and not yet for all that are kept."""
        ends = range(3, len(self.episodes))
        even = [Series(episodes=self.episodes[:end]).schedule() is not None for end in ends]
        return all(even[-2:]) and not all(even) and not self._has_always_come()

    def start_again(self) -> None:
        for episode in self.episodes:
            self.calm_since = episode.row
            self._outlive(episode)
        self.episodes = []

    def relapse_gap(self) -> float | None:
        """The mean rows between episodes, if they have begun to come at irregular times."""
        return self._relapse_gap() or self._as_large_as_the_last()._relapse_gap()

    def _relapse_gap(self) -> float | None:
        rows = [self.calm_since, *(episode.row for episode in self.episodes)]
        for first in range(1, len(rows) - RELAPSES + 1):
            gap = (rows[-1] - rows[first]) / (len(rows) - 1 - first)
            is_slight = statistics.median(one.is_slight for one in self.episodes[first - 1 :])
            was_rare = not self.calm_since and rows[first] >= LONG_CALM * gap * (first - 1)
            calm = CALM if was_rare and not is_slight else LONG_CALM
            if rows[first] - rows[first - 1] >= calm * gap and not self.schedule():
                return gap
        return None

    def is_kept_up_by(self, size: float) -> bool:
        """Whether one more episode is nearly as large as they usually are."""
        sizes = [one.size for one in self.episodes]
        return not sizes or LIKE * size >= statistics.median_low(sizes)

    def is_routine(self) -> bool:
        """Whether they have always come, and are either frequent or fill a fifth of the time."""
        if not self._has_always_come_so_large():
            return False
        first, last = self.episodes[0], self.episodes[-1]
        if len(self.episodes) > 2:
            is_frequent = len(self.episodes) >= KEPT and self._mean_gap() < FREQUENT_ROWS
            return (is_frequent and self._is_like_the_others()) or self._fills(1 / 5)
        fill_a_fifth = min(first.length, last.length) >= (last.start - first.start) / 5
        return fill_a_fifth and first.row < FIRST_ROWS

    def is_mode(self) -> bool:
        """Whether a reading has always spent an eighth of its time this way, as machines do."""
        return len(self.episodes) > 2 and self._has_always_come_so_large() and self._fills(1 / 8)

    def _is_like_the_others(self) -> bool:
        """Or a fault would be learned with frequent small ones, or with a machine's first stays."""
        last, usual = self.episodes[-1], statistics.median_low(one.size for one in self.episodes)
        began_with_stays = all(one.length > STAY + BLIP * last.length for one in self.episodes[:2])
        return last.size <= LIKE * usual and not began_with_stays

    def _fills(self, share: float) -> bool:
        episodes = self._as_large_as_the_last().episodes
        longest = LIKE * episodes[-1].length  # or a machine's long stays would vouch for a fault
        lengths = sorted(min(episode.length, longest) for episode in episodes)
        filled = sum(lengths[:-1])  # one may be a drift
        return filled >= share * (episodes[-1].start - episodes[0].start)

    def _has_always_come_so_large(self) -> bool:
        return self._has_always_come() and self._as_large_as_the_last()._has_always_come()

    def _has_always_come(self) -> bool:
        if len(self.episodes) < 2:
            return False
        rows = [episode.row for episode in self.episodes]
        longest = max(later - row for row, later in pairwise(rows))
        is_a_burst = len(rows) > 3 and longest > 0.75 * (rows[-1] - rows[0])
        is_from_start = rows[0] - self.calm_since < CALM * self._mean_gap()
        return is_from_start and not is_a_burst and not self._were_learned_long_ago()

    def _were_learned_long_ago(self) -> bool:
        """Then the early episodes say nothing of those that come far later."""
        for end, (last, later) in enumerate(pairwise(self.episodes), 1):
            if later.row > CALM * max(last.row, FIRST_ROWS):
                early = Series(self.calm_since, self.episodes[:end], self.older)
                if early.is_routine() or early.is_mode():
                    return True
        return False

    def _mean_gap(self) -> float:
        return (self.episodes[-1].row - self.episodes[0].row) / (len(self.episodes) - 1)

    def schedule(self) -> Schedule | None:
        """If the last three began at the same time of week or day, or at even intervals."""
        if len(self.episodes) < 3:
            return None
        first, second, third = self.episodes[-3:]
        for period in (_WEEK, _DAY):
            schedule = Schedule(period, third.time, True)
            gaps = second.time - first.time, third.time - second.time
            is_each_time = all(period / 2 < gap < 4.5 * period for gap in gaps)
            if is_each_time and schedule.fits(first.time) and schedule.fits(second.time):
                return schedule
        gap = third.start - second.start
        if gap > 0 and abs(second.start - first.start - gap) <= gap / 20:
            return Schedule(gap, third.start, False)
        return None

    def routine_pause(self) -> tuple[float, Schedule | None] | None:
        """The length and schedule of pauses that come by the clock, or are routine."""
        schedule = self.schedule()
        if len(self.episodes) < 3 or not (schedule or self.is_routine()):
            return None
        return statistics.median(episode.length for episode in self.episodes[-3:]), schedule

    def unpunctual_job(self) -> tuple[float, Schedule] | None:
        """The length and schedule of a job whose start or end varies too much for a rhythm.

        It is sometimes early and sometimes late, so the series must have the episodes of both ways.
        """
        episodes, schedule = self.episodes, self.schedule()
        if len(episodes) < RELAPSES or not (schedule and schedule.is_timed):
            return None
        is_by_the_clock = all(schedule.fits(episode.time) for episode in episodes[-RELAPSES:])
        lengths = [episode.length for episode in episodes if schedule.fits(episode.time)]
        return (max(lengths), schedule) if is_by_the_clock else None
