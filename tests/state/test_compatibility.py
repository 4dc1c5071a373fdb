import csv
import datetime as dt
import gzip
import io
import json
import pickle
import shutil
import warnings

import numpy as np
import pytest
from river import compose

from river_sonar import Monitor, load, state
from river_sonar.cli import main
from river_sonar.records import FORMAT
from tests.state import stored

FOLDERS = sorted(stored.FIXTURES.glob("format*"))
AFTER = stored.stream()[stored.N_BEFORE :]


@pytest.fixture(params=FOLDERS, ids=lambda path: path.name)
def folder(request):
    return request.param


def expected(folder, name):
    return json.loads(gzip.decompress((folder / "expected.json.gz").read_bytes()))[name]


def unpickled(path):
    if path.parent.name == "format3" and "steps" in vars(compose.Pipeline()):
        pytest.skip("River's own part of the pickle needs the pipelines of River 0.28")
    with warnings.catch_warnings(action="ignore"):  # River warns of its own other releases
        try:
            return pickle.loads(path.read_bytes())
        except ModuleNotFoundError as error:
            if error.name.startswith("river."):
                pytest.skip(f"River's own part of the pickle needs {error.name}, of River 0.27")
            raise


def ids_of_what_was_open(events):
    """Events as (event, kind, row, id). A new incident may get another id than it used to."""
    new = {id for event, _, _, id in events if event == "opened"}
    return [(event, kind, row, None if id in new else id) for event, kind, row, id in events]


def assert_goes_on_as_recorded(models, recorded):
    monitors = [models[name] for name in stored.MONITORS if name in models]
    of_monitors = {event.id for monitor in monitors for event in monitor.open_incidents}
    answers, events = stored.advance(stored.without_monitors(models), AFTER)
    wanted = stored.without_monitors(recorded[0])
    assert answers.keys() == wanted.keys()
    for name, values in wanted.items():
        np.testing.assert_allclose(answers[name], values, atol=1e-4, err_msg=name)
    others = [event for event in recorded[1] if event[-1] not in of_monitors]
    assert ids_of_what_was_open(events) == ids_of_what_was_open(others)


def test_there_are_fixtures_of_every_format():
    assert [folder.name for folder in FOLDERS] == [f"format{n + 1}" for n in range(FORMAT)]


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_released_file_goes_on_with_the_same_answers(folder, saved_again):
    models = state.read(folder / "models.sonar")
    assert models["monitor"].is_holding and models["tracker"].open_incidents
    if saved_again:
        models = state.from_bytes(state.to_bytes(models))
    assert_goes_on_as_recorded(models, expected(folder, "models"))


def test_load_opens_a_released_file(folder):
    monitor = load(folder / "monitor.sonar")
    assert (monitor.patience, monitor.anomaly_detector.seed, monitor.is_ready) == (60, 1, True)


@pytest.mark.parametrize("name", ["models", "mixed"])
def test_a_released_pickle_goes_on_with_the_same_answers(folder, name):
    models = unpickled(folder / f"{name}.pickle")
    for key, model in models.items():
        if type(model) is compose.Pipeline and "steps" in vars(model):  # as the manual says
            models[key] = compose.Pipeline(*vars(model)["steps"].items())
    models = pickle.loads(pickle.dumps(models))
    assert_goes_on_as_recorded(models, expected(folder, name))


def test_a_pickled_subclass_keeps_its_own_attributes(folder):
    detector = unpickled(folder / "mixed.pickle")["subclass"].anomaly_detector
    assert type(detector) is stored.Noted
    assert detector.n_calls > 0


@pytest.fixture
def resumed(tmp_path, capsys):
    """What `detect` prints when it goes on from a copy of a state."""

    def run(path, *options):
        (tmp_path / "rows.csv").write_text(stored.csv_text(None))
        copy = shutil.copy(path, tmp_path)
        assert main(["detect", str(tmp_path / "rows.csv"), "--state", copy, *options]) == 0
        return capsys.readouterr().out

    return run


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def events(text):
    found = map(json.loads, text.splitlines())
    fields = ("event", "kind", "row", "id")
    return ids_of_what_was_open([[event[field] for field in fields] for event in found])


@pytest.mark.parametrize("name", stored.COMMANDS)
def test_a_state_of_release_0_1_becomes_a_warm_monitor_with_its_options(name, resumed):
    path = FOLDERS[0] / f"{name}.state"
    model = load(path)
    monitor = model["a"] if name == "fleet" else model
    assert isinstance(monitor, Monitor) and monitor.is_ready
    assert (monitor.patience, monitor.time) == (dt.timedelta(hours=9), "time")
    assert rows(resumed(path, "--budget", "1/day"))[0]["alarm"] == "1"
    # The fault that was open is accepted, and its end is the only other news.
    opened = [e for e in events(resumed(path, "--incidents")) if e[:2] == ["opened", "anomaly"]]
    assert all(row >= stored.N_BEFORE + 90 for _, _, row, _ in opened) and len(opened) <= 2


@pytest.mark.parametrize("name", stored.COMMANDS)
def test_detect_goes_on_from_where_a_state_was_and_ends_its_incidents(folder, name, resumed):
    path = folder / f"{name}.state"
    assert [int(row["row"]) for row in rows(resumed(path))] == [
        *range(stored.N_BEFORE, stored.N_BEFORE + stored.N_AFTER)
    ]
    was_open = {event.id for event in load(path).open_incidents if event.kind == "anomaly"}
    found = events(resumed(path, "--incidents"))
    assert was_open == {id for event, _, _, id in found if event == "accepted" and id} != set()


def test_the_default_patience_of_format_2_becomes_auto_and_a_later_600_stays():
    saved = state.read(stored.FIXTURES / "format2" / "young.state")
    assert saved["settings"]["patience"] == saved["model"].patience == "auto"
    saved["settings"]["patience"] = saved["model"].patience = 600
    saved = state.from_bytes(state.to_bytes(saved))
    assert saved["settings"]["patience"] == saved["model"].patience == 600


@pytest.mark.parametrize("folder", FOLDERS[1:], ids=lambda path: path.name)
def test_a_pickled_monitor_keeps_its_open_incident(folder):
    monitor = unpickled(folder / "models.pickle")["timed"]
    (opened,) = monitor.open_incidents
    assert (monitor.is_ready, monitor.patience, monitor.least_change) == (True, 60, {"flow": 1})
    first, *_ = stored.advance({"timed": monitor}, AFTER)[1]
    assert (first[0], first[3]) == ("accepted", opened.id)


@pytest.mark.parametrize(
    "copy", [lambda m: state.from_bytes(state.to_bytes(m)), lambda m: pickle.loads(pickle.dumps(m))]
)
def test_every_kind_of_model_continues_bit_for_bit_however_often_it_is_stored(copy):
    unbroken = stored.savable()
    resumed = copy(unbroken)
    for start in range(0, len(AFTER), 13):
        part = AFTER[start : start + 13]
        assert stored.advance(resumed, part) == stored.advance(unbroken, part)
        resumed = copy(resumed)
