"""The service's own rules, on rows that the test hands to it."""

import time

import numpy as np
import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

from benchmarks.live.servers import until  # noqa: E402
from river_sonar.live.traces import Traces  # noqa: E402
from river_sonar.run import service as service_module  # noqa: E402
from river_sonar.run.rows import plain_batch  # noqa: E402
from river_sonar.run.run import Run  # noqa: E402
from river_sonar.run.service import Service  # noqa: E402
from river_sonar.run.settings import Settings  # noqa: E402
from river_sonar.run.state_file import StateFile  # noqa: E402
from river_sonar.servers.problems import OUTAGE, LiveError, Problems  # noqa: E402
from river_sonar.state import snapshot  # noqa: E402

START = 1.7e9


class Handed:
    """A source whose position is the number of rows taken."""

    is_in_history = ends_history = False
    batch = gap = now = acknowledged = None
    n_rows, n_skipped, step = 0, 0, 0.0

    def __init__(self):
        self.problems = Problems(print)

    @property
    def is_caught_up(self):
        return not self.is_in_history

    def take(self, wait):
        batch, self.batch = self.batch, None
        self.n_rows += len(batch or ())
        self.is_in_history &= not self.ends_history
        return batch

    def clock(self):
        return self.now

    def record(self):
        return {"rows": self.n_rows}

    def acknowledge(self, position):
        self.acknowledged = position["rows"]


@pytest.fixture
def service(monkeypatch, tmp_path):
    """Has seen the keys a and b, each second until 100, and has room for one more."""
    monkeypatch.setattr(service_module, "COMPARE_SECONDS", 0.0)
    monkeypatch.setattr(service_module, "OUTAGE_SECONDS", 0.0)
    run = Run.new(Settings(max_keys=3), time="time", keyed=True)
    with StateFile(str(tmp_path / "s")) as file:
        file.store.journal.send_to(["to"])
        service = Service(run, Handed(), file.store.journal, print)
        with service.keep_in(file, ["key"], "handed"):
            feed(service, "ab" * 100, np.repeat(np.arange(100), 2))
            yield service


def hand(service, keys, seconds, shift=0):
    values = np.random.default_rng(service.n_rows).normal(size=(len(keys), 2)) + shift
    seconds, keys = START + np.array(seconds, float), [(key,) for key in keys]
    service.source.batch = plain_batch("xy", values, seconds=seconds, keys=keys)


def feed(service, keys, seconds, shift=0):
    hand(service, keys, seconds, shift)
    service.step()


def both(service, seconds, shift=0):
    feed(service, "ab" * len(seconds), np.repeat(seconds, 2), shift)


def firing(service):
    return [(entry.body["kind"], entry.body["key"]) for entry in service.journal.firing()]


def pages(service):
    bodies = [entry.body for entry in service.journal.waiting("to", 99)]
    return [(body["event"], body["key"]) for body in bodies if body["kind"] == "silent"]


def test_an_incident_whose_end_the_model_forgot_pages_again(service):
    feed(service, "a" * 50, range(100, 150))
    (entry,) = service.journal.firing()
    service.journal.add([entry.body | {"event": "recovered"}])
    service.step()
    assert [firing.body for firing in service.journal.firing()] == [entry.body]


def test_a_button_saves_no_position_beyond_the_rows_judged(service, monkeypatch):
    monkeypatch.setattr(snapshot, "PAUSE_SECONDS", 60.0)  # or a busy machine saves it later
    hand(service, "a", [100])
    service.source.take(0)
    service.answer("accept", None)
    assert service.source.acknowledged == 200


def test_an_incident_accepted_while_stopped_ends_its_page_at_the_start(service):
    feed(service, "a" * 50, range(100, 150))
    service.run.answer("accept", None)
    service.start()
    assert pages(service) == [("opened", "b"), ("accepted", "b")]


def test_a_page_says_since_when_in_the_form_of_its_time(service):
    feed(service, "a" * 50, range(100, 150))
    (entry,) = service.journal.firing()
    assert entry.body["since"] == "2023-11-14T22:14:59+00:00" < entry.body["time"]


def test_a_series_that_ended_in_the_history_leaves_no_mute_and_can_page_later(service):
    service.source.is_in_history = service.source.ends_history = True
    feed(service, "a" * 50, range(100, 150))
    feed(service, "a" * 50, range(150, 200))
    assert list(service.run.model) == list(service.scores) == ["a"]
    assert not pages(service) and not service.run.mutes

    feed(service, "ab" * 100, np.repeat(np.arange(200, 300), 2))
    feed(service, "a" * 50, range(300, 350))
    assert pages(service) == [("opened", "b")]


def test_undo_pages_again_for_a_silence_that_was_accepted(service):
    feed(service, "a" * 50, range(100, 150))
    service.answer("accept", None)
    feed(service, "a" * 10, range(150, 160))
    service.answer("undo", service.run.mutes[0].id)
    feed(service, "a", [160])
    assert pages(service) == [("opened", "b"), ("accepted", "b"), ("opened", "b")]


@pytest.mark.parametrize("what_stops", ["the key", "the key, just now", "every key", "the reading"])
def test_a_fault_in_a_series_that_ended_in_the_history_does_not_page(service, what_stops):
    service.source.is_in_history = True
    both(service, range(100, 600))
    both(service, range(600, 606), shift=[[0, 0], [-50, 0]] * 6)
    assert [(event.kind, event.key) for event in service.run.open_incidents] == [("anomaly", "b")]
    end = 611 if "just now" in what_stops else 806
    if what_stops.startswith("the key"):
        feed(service, "a" * (end - 606), range(606, end))
    elif what_stops == "the reading":
        both(service, range(606, 806), shift=[[0, 0], [np.nan, 0]] * 200)
    service.source.now, service.source.ends_history = START + end - 1, True
    service.step()
    assert not service.journal.rows().keys() - {0} and not service.run.open_incidents


def test_a_fault_that_outlasts_the_history_pages(service):
    service.source.is_in_history = True
    both(service, range(100, 600))
    service.source.ends_history = True
    both(service, range(600, 606), shift=[[0, 0], [-50, 0]] * 6)
    assert firing(service) == [("anomaly", "b")]


def test_an_outage_is_one_incident_and_its_gap_is_no_routine_of_the_keys(service):
    source = service.source
    for start in (100, 1100, 2100):
        source.problems.report(OUTAGE, "The broker is down.")
        service.step()
        (entry,) = service.journal.firing()
        assert (entry.body["key"], "The broker is down" in entry.body["summary"]) == (None, True)
        assert [event["id"] for event in service.run.status()["open"]] == [entry.body["id"]]
        source.problems.clear(OUTAGE)
        source.gap = START + start, START + start + 900
        both(service, range(start + 900, start + 1000))
    assert pages(service) == [("opened", None), ("recovered", None)] * 3
    assert all(e.body["time"] >= e.opening["time"] for e in service.journal.ended(0))
    feed(service, "a" * 50, range(3100, 3150))
    assert firing(service) == [("silent", "b")]


def test_a_counter_has_no_rate_across_a_gap_in_messages(service):
    service.run.settings = Settings(max_keys=3, counter=("x",))
    feed(service, "a", [100])
    service.source.gap = START + 100, START + 900
    hand(service, "a", [900], shift=800)
    service.advance(None, False)
    (answers,) = service.run.judge(service.source.batch)
    assert np.isnan(answers.values[0]).tolist() == [True, False]


def test_a_brief_outage_pages_nobody_but_is_a_problem(service):
    service.source.step = 60.0
    service.source.problems.report(OUTAGE, "Prometheus is down.")
    service.step()
    assert not pages(service) and [problem.name for problem in service.problems] == [OUTAGE]


def test_an_accepted_outage_does_not_page_again_and_is_kept_in_the_state(service, tmp_path):
    service.source.problems.report(OUTAGE, "Prometheus is down.")
    service.step()
    service.answer("accept", service.journal.firing()[0].body["id"])
    service.step()
    assert pages(service) == [("opened", None), ("accepted", None)]
    saved = StateFile(str(tmp_path / "s")).read()
    assert saved.status() == service.run.status()
    assert "pages again" in saved.answer("undo", saved.incidents[-1].id)[0]


def test_skipped_keys_are_a_problem_until_they_have_stopped_coming(service, monkeypatch):
    feed(service, "cdad", [100] * 4)
    (problem,) = service.problems
    assert (problem.name, "'d'" in problem.text, service.n_skipped) == ("max_keys", True, 2)
    assert set(service.scores) == set("abc") and service.run.n_rows == 202
    monkeypatch.setattr(service_module, "SKIPPING_SECONDS", 0.0)
    feed(service, "d", [101])
    assert not service.problems


def test_a_key_keeps_its_latest_range_until_it_leaves(service):
    service._viewer = Traces(service.run)
    hand(service, "abab", [100, 100, 101, 101])
    values = service.source.batch.values
    values[2, 0] = np.nan
    service.step()
    latest = {name: {key: own[key][0] for key in own} for name, own in service.ranges.items()}
    assert latest == {
        "x": {"a": values[0, 0], "b": values[3, 0]},
        "y": {"a": values[2, 1], "b": values[3, 1]},
    }
    service.run.retire(["a"])
    service.step()
    assert [*map(list, service.ranges.values())] == [["b"], ["b"]] and list(service.scores) == ["b"]


def test_keys_that_fail_in_one_step_page_once_and_at_once(service):
    service.run.follow(Settings(max_keys=3))
    service.source.step = 1.0
    both(service, range(100, 600))
    for second in range(600, 610):
        service.source.now = START + second
        both(service, [second], shift=50)
        if service.run.model.tracker.open_incidents:
            break
    (entry,) = service.journal.firing()
    assert entry.body["keys"] == ["a", "b"]


def test_series_that_ended_in_the_history_keep_no_live_one_out(service):
    service.source.is_in_history = service.source.ends_history = True
    service.source.step, service.source.now = 1.0, START + 999
    lives = {"a": range(100, 1000), "b": range(100, 200), "c": range(100, 110)}
    lives |= {"x": range(500, 1000), "y": range(600, 1000)}
    rows = sorted((second, key) for key, life in lives.items() for second in life)
    feed(service, [key for _, key in rows], [second for second, _ in rows])
    rows_of = {key: monitor.tracker.n_rows for key, monitor in service.run.monitors.items()}
    assert rows_of == {"a": 1000, "x": 500, "y": 400}
    assert not service.problems and not service.journal.firing()


def test_a_page_whose_rows_a_crash_lost_does_not_end_as_recovered(service):
    service.journal.add(
        [{"event": "opened", "id": "x", "kind": "limit", "summary": "", "time": ""}]
    )
    service.step()
    assert service.journal.waiting("to", 9)[-1].body["event"] == "retired"


class Hook:
    most_at_once, needs_reminders = 1, False

    def __init__(self, address, is_up):
        self.address, self.is_up, self.ids = address, is_up, []

    def send(self, entries):
        if not self.is_up:
            raise LiveError("It is down.")
        self.ids += [entry.body["id"] for entry in entries]


def test_pages_that_wait_for_a_webhook_outlast_the_removal_of_the_one_before_it(service):
    first, second = Hook("a", is_up=True), Hook("b", is_up=False)
    service.send_to({"webhook-1": first, "webhook-2": second})
    service.journal.add([{"event": "opened", "id": "page"}])
    service.senders[0].finish(time.monotonic() + 30)
    mended = Hook("b", is_up=True)
    service.send_to({"webhook-1": mended})
    until(lambda: mended.ids)
    service.senders[0].finish(time.monotonic() + 30)
    assert first.ids == mended.ids == ["page"]
