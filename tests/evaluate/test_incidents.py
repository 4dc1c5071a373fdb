import json

import numpy as np
import pytest

from river_sonar.evaluate import incidents
from river_sonar.evaluate.incidents import IncidentCounts, IncidentTally
from river_sonar.incidents import Event, IncidentTracker
from tests.incidents.streams import Stream, troubled


def tally_of(events, labels, size=None, seed=0, times=None):
    tally, size = IncidentTally(seed=seed), size or len(labels)
    for start in range(0, len(labels), size):
        at = slice(start, start + size)
        own = [event for event in events if start <= event.row < start + size]
        tally.update(labels[at], own, times=None if times is None else times[at])
    return tally


def events_of(spans, ending="recovered"):
    events = [
        Event(event, f"{number}", "anomaly", row, None, None, ())
        for number, span in enumerate(spans)
        for event, row in zip(["opened", ending], span, strict=True)
    ]
    return sorted(events, key=lambda event: event.row)


def plain_counts(spans, labels, shift=0):
    """Caught, delay, false and normal rows open, a row at a time."""
    rows = [(np.arange(start, stop) + shift) % len(labels) for start, stop in spans]
    is_open = np.isin(np.arange(len(labels)), np.concatenate(rows))
    runs = np.flatnonzero(np.diff(labels, prepend=False, append=False)).reshape(-1, 2)
    delays = [is_open[start:stop].argmax() for start, stop in runs if is_open[start:stop].any()]
    false = sum(not labels[own].any() for own in rows)
    return len(delays), sum(delays), false, (is_open & ~labels).sum()


def main_counts(counts):
    return counts.caught, counts.delay_rows, counts.false, counts.normal_rows_open


def test_measures_of_a_worked_example():
    stream = Stream.quiet(10_200, times=60.0 * np.arange(10_200))
    stream.times[8_000:] += 1e7  # a silence is not time under watch
    labels = np.zeros(10_200, dtype=bool)
    labels[1_000:1_100] = labels[3_000:3_100] = True
    for first, last in (1_007, 1_050), (5_000, 5_049):
        stream.alarms[first : last + 1] = True
        stream.extreme[first] = stream.restarts[last] = True
    tally = tally_of(stream.feed(IncidentTracker()), labels, times=stream.times)
    assert tally.counts().to_dict() == pytest.approx(
        {"labelled": 2, "caught": 1, "false": 1, "caught_share": 0.5, "mean_delay": 7}
        | {"false_per_10k": 1, "false_per_day": 1_440 / 10_000, "open_share": 0.005}
    )


@pytest.mark.parametrize("seed", range(2))
def test_counts_follow_the_trackers_events_however_rows_are_split(seed):
    events, spans = troubled(2_000, seed).feed(IncidentTracker()), {}
    labels = np.repeat(np.random.default_rng(seed).random(100) < 0.2, 20)
    for event in events:
        if event.kind == "anomaly" and event.event == "opened":
            spans[event.id] = event.row, 2_000
        elif event.kind == "anomaly":
            spans[event.id] = spans[event.id][0], event.row + (event.event == "accepted")

    whole = tally_of(events, labels)
    assert main_counts(whole.counts()) == plain_counts(spans.values(), labels)
    for size in 3, 77:
        split = tally_of(events, labels, size)
        assert (split.counts(), split.random_counts()) == (whole.counts(), whole.random_counts())


@pytest.mark.parametrize("seed", range(10))
def test_chance_is_the_mean_over_shifts_of_the_monitors_own_incidents(seed):
    rng, size = np.random.default_rng(seed), incidents.N_SHIFTS  # so that each shift is tried once
    labels = np.repeat(rng.random(size // 4) < 0.3, 4)
    spans = [(at, min(size, at + rng.integers(1, 20))) for at in rng.integers(size, size=5)]
    expected = np.mean([plain_counts(spans, labels, shift) for shift in range(size)], axis=0)
    chance = tally_of(events_of(spans), labels, seed=seed).random_counts()
    assert main_counts(chance) == pytest.approx(expected)


def test_only_a_monitor_that_knows_something_beats_chance():
    rng = np.random.default_rng(0)
    faults = np.sort(rng.choice(2_000, 200, replace=False)) * 100
    labels = np.isin(np.arange(200_000), faults[:, None] + np.arange(20))
    knowing = tally_of(events_of([(at + 2, at + 50) for at in faults]), labels)
    assert knowing.counts().caught_share == 1 and knowing.random_counts().caught_share < 0.1

    blind = tally_of(events_of([(at, at + 700) for at in range(0, 199_000, 1_300)]), labels)
    assert blind.counts().caught_share > 0.45
    assert blind.random_counts().caught_share == pytest.approx(blind.counts().caught_share, abs=0.1)


def test_the_seed_decides_the_shifts():
    labels, events = np.arange(10_000) % 700 < 30, events_of([(50, 90), (4_000, 4_200)])
    first, again, other = (tally_of(events, labels, seed=s).random_counts() for s in (0, 0, 1))
    assert first == again != other


def test_a_superseded_incident_ends_where_the_next_begins():
    labels = np.arange(100) >= 60
    counts = tally_of(events_of([(10, 60), (60, 100)], "superseded"), labels).counts()
    assert main_counts(counts) == (1, 0, 1, 50)


def test_events_at_rows_with_no_label_count_from_the_next_row():
    tally = IncidentTally()
    tally.update([0, 1, 1, 0], events_of([(11, 13), (15, 35)]), rows=[10, 20, 30, 40])
    assert main_counts(tally.counts()) == (1, 0, 0, 0)


def test_counts_add_up_and_make_valid_json():
    total = IncidentCounts(labelled=1, caught=1) + IncidentCounts(labelled=3)
    figures = json.loads(json.dumps(total.to_dict(), allow_nan=False))
    assert (figures["caught_share"], figures["false_per_day"]) == (0.25, None)
