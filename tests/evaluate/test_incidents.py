import json

import numpy as np
import pytest

from river_sonar.evaluate import incidents
from river_sonar.evaluate.incidents import IncidentCounts, IncidentTally
from river_sonar.incidents import IncidentTracker
from tests.incidents.streams import Stream, troubled


def tally_of(stream, labels, size=None, seed=0):
    tally, size = IncidentTally(seed=seed), size or len(stream)
    for start in range(0, len(stream), size):
        at = slice(start, start + size)
        times = None if stream.times is None else stream.times[at]
        tally.update(labels[at], stream.result(at), times=times)
    return tally


def test_measures_of_a_worked_example():
    stream = Stream.quiet(10_200, times=60.0 * np.arange(10_200))
    stream.times[8_000:] += 1e7  # a silence is not time under watch
    labels = np.zeros(10_200, dtype=bool)
    labels[1_000:1_100] = labels[3_000:3_100] = True
    for first, last in (1_007, 1_050), (5_000, 5_049):
        stream.alarms[first : last + 1] = True
        stream.extreme[first] = stream.restarts[last] = True
    assert tally_of(stream, labels).counts().to_dict() == pytest.approx(
        {"labelled": 2, "caught": 1, "false": 1, "caught_share": 0.5, "mean_delay": 7}
        | {"false_per_10k": 1, "false_per_day": 1_440 / 10_000, "open_share": 0.005}
    )


@pytest.mark.parametrize("seed", range(2))
def test_counts_follow_the_trackers_events_however_rows_are_split(seed, monkeypatch):
    monkeypatch.setattr(incidents, "BLOCK_ROWS", 700)
    stream = troubled(2_000, seed)
    labels = np.repeat(np.random.default_rng(seed).random(100) < 0.2, 20)
    spans = {}
    for event in stream.feed(IncidentTracker()):
        if event.kind == "anomaly" and event.event == "opened":
            spans[event.id] = slice(event.row, None)
        elif event.kind == "anomaly":
            spans[event.id] = slice(spans[event.id].start, event.row + (event.event == "accepted"))
    is_open = np.zeros(2_000, dtype=bool)
    for span in spans.values():
        is_open[span] = True
    incident_numbers = np.cumsum(np.diff(labels.astype(int), prepend=0) == 1)

    whole = tally_of(stream, labels)
    assert whole.counts().false == sum(not labels[span].any() for span in spans.values())
    assert whole.counts().caught == len(set(incident_numbers[labels & is_open]))
    assert whole.counts().normal_rows_open == (is_open & ~labels).sum()
    for size in 3, 77:
        split = tally_of(stream, labels, size)
        assert (split.counts(), split.random_counts()) == (whole.counts(), whole.random_counts())


def test_random_alarms_catch_long_incidents_by_luck_and_pay_on_normal_rows():
    stream = Stream.quiet(100_000)
    labels = np.arange(100_000) % 10_000 >= 8_500
    stream.alarms[:] = labels
    tally = tally_of(stream, labels, 9_000)
    assert (tally.counts().caught, tally.counts().false) == (10, 0)
    assert tally.random_counts().caught == 10
    # At this rate they hardly ever pause, so the cost is a few false incidents that never close.
    lucky = tally.random_counts()
    assert lucky.false > 0 and lucky.normal_rows_open > lucky.normal_rows / 2
    assert tally.random_counts() != tally_of(stream, labels, seed=1).random_counts()
    assert len(tally._block_labels) < 70_000


def test_counts_add_up_and_make_valid_json():
    total = IncidentCounts(labelled=1, caught=1) + IncidentCounts(labelled=3)
    figures = json.loads(json.dumps(total.to_dict(), allow_nan=False))
    assert (figures["caught_share"], figures["false_per_day"]) == (0.25, None)
