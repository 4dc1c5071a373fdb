"""A record with a missing or misshapen field is refused, and never reaches compiled code."""

import copy
import math
import pickle

import numpy as np
import pytest
from river import preprocessing

from river_sonar import SONARC, FalseAlarmFilter
from river_sonar.records import FORMAT
from river_sonar.state import StateError
from tests.state import stored

MODELS = stored.savable()
MODELS |= {
    "sonarc": MODELS["monitor"].anomaly_detector,
    "in_context": MODELS["context"].context,
    "features": next(iter(MODELS["margin"].anomaly_detector.steps.values())),
}
NAMES = [name for name in MODELS if "tracker" not in name and "timed" not in name]
ROWS = [{"flow": 120.0 + i % 7, "temp": 61.0 + i % 3, "new": 1.0 * i} for i in range(300)]
# These hold a user's own names and values, not fields.
FREE = {"models", "dropped", "held_rows", "tuning"}


def places(record):
    """Each field of a record, as the dict that holds it and its name."""
    for name, value in list(record.items()):
        yield record, name
        for part in value if type(value) is list else [value]:
            if type(part) is dict and name not in FREE:
                yield from places(part)


def restored(model, state):
    twin = object.__new__(type(model))
    twin.__setstate__(copy.deepcopy(state))
    return twin


def use(model):
    for x in ROWS:
        if hasattr(model, "transform_one"):
            model.transform_one(x)
        if hasattr(model, "learn_one"):
            model.learn_one(*(("pump", x) if hasattr(model, "max_keys") else (x,)))


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_field_is_refused_by_name(name):
    state = MODELS[name].__getstate__()
    n_refused, unread = 0, set()
    for holder, field in places(state["_record"]):
        value = holder.pop(field)
        try:
            restored(MODELS[name], state)
            unread.add(field)
        except StateError as error:
            assert field in str(error)
            n_refused += 1
        holder[field] = value
    # What is left is read only where it applies: a change test, and a base's state mid-period.
    optional = {"change_test", "final", "boundary", "steps", "vector", "violations"}
    assert n_refused and unread <= optional


@pytest.mark.parametrize("name", NAMES)
def test_an_array_of_another_shape_or_type_is_refused(name):
    state = MODELS[name].__getstate__()
    for holder, field in places(state["_record"]):
        if type(stored := holder[field]) in (bytes, np.ndarray) and len(stored):
            # Format 2 has a NumPy array where there are now bytes.
            array = np.frombuffer(stored, np.float32 if field == "distances" else float)
            for wrong in (array[None, None], array.astype(complex), array.tolist(), bytes(3)):
                holder[field] = wrong
                with pytest.raises(StateError, match=field):
                    restored(MODELS[name], state)
            holder[field] = stored


def wrong_values(value):
    if type(value) is np.ndarray:
        return [value[1:], value[..., 1:], value[:0], value * 0, value * math.nan, -value]
    if type(value) is bytes:
        numbers = np.frombuffer(value, count=len(value) // 8)
        return [value * 2, value[1:], *(wrong.tobytes() for wrong in wrong_values(numbers))]
    if type(value) is list:
        is_scores = len(value) == 2 and type(value[1]) is bytes
        more = [[value[0], data] for data in wrong_values(value[1])] if is_scores else []
        return [[], value[1:], value * 2, [None], *more]
    return [None, "landmarks", -1, 0, 2049, 2**62, 2**70, math.nan, math.inf, True]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NAMES)
def test_any_wrong_value_is_refused_or_leaves_a_model_that_runs(name):
    state = MODELS[name].__getstate__()
    n_refused = 0
    for holder, field in places(state["_record"]):
        value = holder[field]
        for wrong in wrong_values(value):
            holder[field] = wrong
            try:
                model = restored(MODELS[name], state)
            except StateError:
                n_refused += 1
            else:
                use(model)
        holder[field] = value
    assert n_refused


def test_a_pickle_of_a_later_format_says_to_upgrade():
    with pytest.raises(StateError, match=f"format {FORMAT + 1}. Upgrade"):
        restored(SONARC(), SONARC().__getstate__() | {"_format": FORMAT + 1})


def test_attributes_that_a_user_added_are_kept():
    model = FalseAlarmFilter(SONARC())
    model.site = {"north"}
    assert pickle.loads(pickle.dumps(model)).site == {"north"}


class WithoutItsLog:
    """The usual way to keep one attribute out of a pickle."""

    def __getstate__(self):
        return {name: value for name, value in vars(self).items() if name != "log"}


class LoggedDetector(WithoutItsLog, SONARC):
    pass


class LoggedFilter(WithoutItsLog, FalseAlarmFilter):
    pass


@pytest.mark.parametrize("front", [lambda model: model, preprocessing.StandardScaler().__or__])
def test_a_subclass_that_pickles_its_own_attributes_goes_on(front):
    model = LoggedFilter(front(LoggedDetector()), patience=50)
    model.log = (line for line in ())
    model.learn_many(ROWS)
    twin = pickle.loads(pickle.dumps(model))
    found, expected = twin.monitor_many(ROWS), model.monitor_many(ROWS)
    assert np.array_equal([found.scores, found.thresholds], [expected.scores, expected.thresholds])


def test_rivers_measure_of_memory_counts_what_was_learned():
    assert MODELS["monitor"]._raw_memory_usage > 0.8 * len(pickle.dumps(MODELS["monitor"]))
