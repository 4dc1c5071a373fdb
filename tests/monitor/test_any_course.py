"""Whatever the faults and whatever a person answers, the events add up and never vary."""

import datetime as dt
import json
import pickle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from river_sonar import Monitor

from .strategies import checked, either_way, plants

N_ROWS = 2500
rows = st.integers(0, N_ROWS - 1)
faults = st.tuples(
    st.sampled_from(["step", "step", "bursts", "climb", "stuck", "missing", "gap", "new label"]),
    rows,
    st.sampled_from([1, 4, 30, 150, 900]),
    st.integers(0, 2),
    either_way(5, 25, 400),
)
requests = st.tuples(
    st.sampled_from(["accept", "dismiss", "undo", "store", "pass over", "nothing"]),
    st.integers(0, 9),
)


def troubled(plant, all_faults):
    X, times = plant.calm(N_ROWS), 1.74e9 + plant.step * np.arange(N_ROWS)
    labels = np.full(N_ROWS, "usual", object)
    for shape, start, length, column, size in all_faults:
        values = X[start : start + length, column % plant.width]
        if shape == "step":
            values += size
        elif shape == "climb":
            values += np.linspace(0, size, len(values))
        elif shape == "bursts":
            bursts = start + np.random.default_rng(start).integers(50, 140, 12).cumsum()
            for burst in bursts:
                X[burst : burst + 4, column % plant.width] += size
        elif shape == "gap":
            times[start:] += length * plant.step
        elif shape == "new label":
            labels[start : start + length] = f"label {column}"
        else:
            values[:] = values[0] if shape == "stuck" else np.nan
    frame = plant.frame(X).assign(label=labels)
    return frame.assign(time=times) if plant.is_timed else frame


def carry_out(verb, choice, monitor, events):
    ids = {
        "accept": [event.id for event in monitor.open_incidents],
        "dismiss": [event.id for event in events[-3:] + monitor.open_incidents],
        "undo": [mute.id for mute in monitor.mutes],
    }.get(verb)
    return (getattr(monitor, verb)(ids[choice % len(ids)]) or []) if ids else []


@checked
@given(
    plants(widths=[1, 2, 3, 4], periods=[0, 96]),
    st.lists(faults, min_size=3, max_size=9),
    st.lists(st.tuples(st.integers(0, 200), requests), min_size=9, max_size=9),
    st.sampled_from(["auto", "auto", None, 0, 100, dt.timedelta(hours=3)]),
)
def test_rows_and_batches_in_any_split_tell_one_story(plant, all_faults, pauses, patience):
    frame = troubled(plant, all_faults)
    options = {"time": "time" if plant.is_timed else None, "patience": patience, "seed": 1}
    by_row, by_batch = (Monitor(categories=["label"], **options) for _ in range(2))
    # A person answers soon after a fault begins.
    stops = sorted(
        (fault[1] + wait, request)
        for fault, (wait, request) in zip(all_faults * 3, pauses, strict=False)
    )
    records, events, start, learn = frame.to_dict("records"), [], 0, True
    for stop, (verb, choice) in [*stops, (N_ROWS, ("store", 0))]:
        scores, found = [], []
        for x in records[start:stop]:
            scores.append(by_row.score_one(x))
            found += by_row.watch_one(x, learn=learn)
        result = by_batch.monitor_many(frame[start:stop], learn=learn)
        assert result.events == found
        np.testing.assert_allclose(result.scores, scores, atol=1e-9)
        events += found
        answers = [carry_out(verb, choice, monitor, events) for monitor in (by_row, by_batch)]
        assert answers[0] == answers[1]
        events += answers[0]
        if verb == "store":
            by_batch = pickle.loads(pickle.dumps(by_batch))
        start, learn = stop, verb != "pass over"

    still_open, seen = set(), set()
    for event in events:
        json.dumps(event.to_dict(), allow_nan=False)
        if event.event == "opened":
            assert event.id not in seen
            seen.add(event.id)
            still_open.add(event.id)
        else:
            still_open.remove(event.id)
            assert (event.by is None) == (event.event != "accepted")
    assert still_open == {event.id for event in by_batch.open_incidents}
    assert [mute.to_dict() for mute in by_row.mutes] == [mute.to_dict() for mute in by_batch.mutes]
