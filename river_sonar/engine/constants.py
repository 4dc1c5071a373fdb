"""`Monitor`'s measured constants, as one record that an ablation can replace."""

from __future__ import annotations

from typing import NamedTuple

from ..records import Fields, Record
from .tuning import changed_fields


class Constants(NamedTuple):
    """`python -m benchmarks.quality` sets these. `knobs.pxd` repeats the names."""

    # Rhythm.
    uses_clock: float = 1.0  # 0 learns no day or week
    finds_period: float = 1.0  # 0 looks for no period in the readings
    least_repeat: float = 0.5  # the autocorrelation that makes a period
    cycle_step: float = 0.2  # how far one cycle moves a profile
    common_swing: float = 2.5  # mean swings of a rhythm that SONARC still sees
    wide_bin: float = 1.5  # a time of day counts for less once its spread is this many times usual

    # Past peaks.
    own_block: float = 50.0  # readings in a block of a reading's own views
    joint_block: float = 200.0  # rows in a block of the joint views
    own_share: float = 0.22  # the usual peak is the one that this share of blocks reach
    joint_share: float = 0.22
    own_horizon: float = 800.0  # blocks that are remembered
    joint_horizon: float = 400.0
    own_often: float = 0.52  # the usual peak is at least this share of one that has come often
    joint_often: float = 0.45
    other_side: float = 0.5  # and at least this share of the usual peak in the other direction
    grain_share: float = 0.15  # and at least this share of the reading's least step
    level_rows: float = 2500.0  # over which a reading's lasting level follows it
    own_pace: float = 0.7  # what a reading of an incident counts for in its own block
    young_tail: float = 0.5  # a reading's usual peaks are raised by this over its count of blocks
    incident_pace: float = 0.5  # what a row of an incident counts for in a joint block

    # The joint views, and their weights in the average.
    pooling: float = 1.5  # the higher, the more a pool over readings favours faults in many
    value_weight: float = 0.65
    jump_weight: float = 0.9
    short_weight: float = 0.33
    medium_weight: float = 0.35
    long_weight: float = 0.5
    rough_weight: float = 0.55
    worst_weight: float = 0.2
    state_weight: float = 1.4
    sonar_weight: float = 1.1
    lasting_weight: float = 0.25
    lasting_rows: float = 12.0  # over which SONARC's score is smoothed
    most_ratio: float = 13.0  # no view counts for more than this many usual peaks
    levelling: float = 0.6  # how far the average is itself put on the scale of its own peaks

    # What pages at the default budget, in usual peaks.
    average_bar: float = 1.72
    own_bar: float = 3.0
    jump_bar: float = 3.0
    lasting_bar: float = 2.9
    spike_bar: float = 2.6
    shuffled_bar: float = 0.55  # how much higher the average's is where order says nothing
    tail_doubt: float = 0.45  # how far a single reading's go by the spread of past peaks
    lasting_doubt: float = 0.2  # and that of SONARC's lasting score
    lasting_release: float = 2.5  # the ratio at which that view keeps an incident open
    unreturned: float = 1.0  # and at which one that ends has not passed
    wariness: float = 1.0  # how much higher its bar is after an incident that did not pass...
    wary_rows: float = 4000.0  # ...for about this long

    # Incidents. Strengths are in those bars.
    budget_power: float = 0.45  # the bar falls with this power of the budget
    overspend: float = 2.3  # past this many budgets of pages, a page must outdo the weakest of them
    strong: float = 3.0  # always pages
    critical: float = 2.5
    young_rows: float = 270.0  # the bar is raised by this over the rows seen
    smooth_rows: float = 500.0  # and by this more on a stream that is wholly smooth
    echo: float = 0.88  # after an incident the bar starts at this share of its peak...
    echo_rows: float = 150.0  # ...and sinks back over these rows
    release: float = 0.97  # share of the bar that keeps an incident open
    quiet_rows: float = 30.0  # rows with nothing wrong that end it
    quiet_seconds: float = 7200.0  # or this long, if rows are far apart
    wrong: float = 2.6  # usual peaks from its level at which a blamed reading is held out
    smooth_wrong: float = 15.0  # and this many more if it is wholly smooth
    still_wrong: float = 0.6  # the share of that at which it still is
    joining_rows: float = 10.0  # readings that go wrong this soon are part of the same incident
    second_fault: float = 2.5  # the strength at which a later one opens its own
    pardon: float = 1.3  # a dismissal covers this many times what was seen

    # A row's score.
    held_strength: float = 1.5  # an incident's alarms with more do not move the threshold
    scores_sonar: float = 1.0  # 0 leaves SONARC's view out of the score of ordered rows
    full_order: float = 0.1  # the order in the readings at which time counts in full
    plain_share: float = 0.65  # of the score that comes from the views, and not their ratios
    score_rows: float = 20.0  # over which evidence fades from the score
    score_memory: float = 0.3  # the share of the score that is faded evidence

    def record(self) -> Record:
        return changed_fields(self)


def restore_constants(fields: Fields) -> Constants:
    changed = fields.value("constants", dict)
    if not changed.keys() <= set(Constants._fields):
        fields.refuse("constants", "a record of known constants")
    return Constants(**{name: fields.part("constants").number(name, 0) for name in changed})
