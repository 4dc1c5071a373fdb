"""The constants that were set by measurement, as one record that an ablation can replace."""

from __future__ import annotations

from typing import NamedTuple

from ..records import Fields, Record
from ..schema import Stored


class Tuning(NamedTuple):
    """`python -m benchmarks.quality` sets these."""

    # The scale.
    horizon: float = 10_000.0  # rows after which the scale and the landmarks start to forget
    clip: float = 2.5  # a reading counts as at most this many standard deviations out...
    young_clip: float = 100.0  # ...plus this over the feature's effective count
    floor: float = 300.0  # a scale does not shrink below the feature's reach over this
    knee: float = 4.0  # z-scores grow only logarithmically past this
    restart_memory: float = 6000.0  # rows that the old scale counts for after a warm restart

    # The landmarks.
    gate_fence: float = 0.8  # rows this many quartile ranges past the upper one move no landmark
    residual_clip: float = 3.0  # how far from its landmark a row can count, in z-scores
    turnover: int = 3  # landmarks replaced at each refresh
    old_share: float = 12.0  # weight of the old normal after a restart, beside 1 for the new

    # The distance to them.
    shrinkage: float = 0.02  # share of the covariance that is taken to be uncorrelated
    doubt: float = 10.0  # a feature's spread is widened by this over its effective count
    width: float = 0.06  # squared width of the kernel, for each feature that varies...
    width_by_scatter: float = 0.5  # ...and for each unit of variance around the landmarks

    # The update and the score.
    step_horizon: int = 3000  # a forgetting step stays between 1/(2·this) and 1/this
    learns_weights: bool = True  # False keeps w equal in all components
    height_weight: float = 1.0  # of the part of the score that comes from w·z
    centre_weight: float = 0.17  # of log(1 + mean z²)

    # The change test without a threshold. A base signals a change past both...
    noise_factor: float = 3.0  # ...this many times its noise on independent rows...
    usual_factor: float = 4.0  # ...and this many times its own usual distance
    frequent_factor: float = 1.5  # in place of the first, between its ends; from benchmarks.paper

    # The threshold.
    window_alarms: float = 30.0  # the window holds enough scores for this many alarms
    young_alarms: int = 6  # past enough for this many, it holds at most half of all scores seen
    max_debt: float = 6.0  # alarms overspent that are still paid back
    max_credit: float = 3.0  # alarms owed that are still made up
    repayment: float = 6.0  # each alarm of the balance changes the rate by one part in this many
    # On tight clusters our scores are nearly tied, and a refresh moves them all at once.
    tied: float = 0.005  # how far above the median score an alarm must be...
    wobble: float = 0.02  # ...and an alarm in a run
    # These four are in distances from the median score to the threshold.
    release: float = 0.2  # how much lower the threshold is during a run of alarms
    lasting_caution: float = 0.4  # by how much a run must clear it on the slowest streams
    young_caution: float = 300.0  # added to that, over the scores seen so far
    extreme: float = 2.0  # by how much an extreme score clears it

    # The hold-out.
    run_alarms: int = 3  # alarms that make a run, or more if chance would bring this many...
    run_gaps: int = 5  # ...with at most this many quiet rows among them
    quiet_rows: int = 12  # quiet rows that end a run, or fewer if chance alarms would prolong it


DEFAULT = Tuning()


def _changed(tuning: Tuning) -> Record:
    """Only what differs from the defaults."""
    if tuning == DEFAULT:
        return {}
    pairs = tuning._asdict().items()
    return {name: value for name, value in pairs if value != getattr(DEFAULT, name)}


def _with_changes(fields: Fields, field: str, owner: object) -> Tuning:
    part = fields.part(field)
    for name in part:
        if name not in Tuning._fields:
            fields.refuse(field, "a record of known constants")
        if type(getattr(DEFAULT, name)) is float:
            part.number(name, 0, 1e12)
        else:
            part.integer(name, 0, 10**6)
    return DEFAULT._replace(**fields.value(field)) if len(part) else DEFAULT


CHANGED_CONSTANTS = Stored(_changed, _with_changes)
