"""The service's own rules, on rows that the test hands to it."""

import numpy as np
import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

from river_sonar.run import service as service_module  # noqa: E402
from river_sonar.run.service import Service  # noqa: E402
from river_sonar.run.settings import Settings  # noqa: E402
from river_sonar.run.watcher import Watcher  # noqa: E402
from river_sonar.sources.source import batch_of  # noqa: E402
from river_sonar.state.journal import Journal  # noqa: E402


class Handed:
    """A source whose position is the number of rows taken."""

    is_in_history, is_caught_up, may_cause_gaps = False, True, False
    batch, n_rows = None, 0
    ends_history, gap = False, None

    def acknowledge(self, position):
        pass

    def take(self, wait):
        batch, self.batch = self.batch, None
        self.n_rows += len(batch or ())
        self.is_in_history &= not self.ends_history
        return batch

    def clock(self):
        return None

    def record(self):
        return {"rows": self.n_rows}


@pytest.fixture
def service(monkeypatch):
    """Has seen the keys a and b, each second until 100. `saves` has what it saved."""
    monkeypatch.setattr(service_module, "COMPARE_SECONDS", 0.0)
    watcher, saves = Watcher.new(Settings(), time="time", keyed=True), []
    service = Service(watcher, Handed(), Journal(None, ["to"]), [], saves.append)
    service.saves = saves
    feed(service, "ab" * 100, np.repeat(np.arange(100), 2))
    return service


def hand(service, keys, seconds):
    values = np.random.default_rng(service.n_rows).normal(size=(len(keys), 1))
    times = 1.7e9 + np.array(seconds, float)
    service.source.batch = batch_of(("x",), values, times, [(key,) for key in keys])


def feed(service, keys, seconds):
    hand(service, keys, seconds)
    service.step()


def pages(service):
    bodies = [entry.body for entry in service.journal.waiting("to", 99)]
    return [(body["event"], body["key"]) for body in bodies if body["kind"] == "silent"]


@pytest.mark.parametrize("may_be_ours", [False, True])
def test_a_gap_that_may_be_our_own_does_not_page(service, may_be_ours):
    service.source.may_cause_gaps = may_be_ours
    feed(service, "a" * 50, range(100, 150))
    feed(service, "b", [150])
    assert pages(service) == ([] if may_be_ours else [("opened", "b"), ("recovered", "b")])


def test_a_key_that_stays_away_pages_all_the_same(service):
    service.source.may_cause_gaps = True
    feed(service, "a" * 50, range(100, 150))
    assert not pages(service)
    service.step()
    assert pages(service) == [("opened", "b")]


def test_an_incident_whose_end_the_model_forgot_pages_again(service):
    feed(service, "a" * 50, range(100, 150))
    (entry,) = service.journal.firing()
    service.journal.add([entry.body | {"event": "recovered"}])
    service.step()
    assert [firing.body for firing in service.journal.firing()] == [entry.body]


def test_a_button_saves_no_position_beyond_the_rows_judged(service):
    hand(service, "a", [100])
    service.source.take(0)
    service.publish([])
    assert service.saves == [{"rows": 200}]


def test_an_incident_accepted_while_stopped_ends_its_page_at_the_start(service):
    feed(service, "a" * 50, range(100, 150))
    service.watcher.accept()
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
    ended = service.watcher.recent_incidents[-1].ended
    assert (ended.event, ended.by, ended.key) == ("accepted", "time", "b")
    assert not pages(service) and not service.watcher.mutes

    feed(service, "ab" * 100, np.repeat(np.arange(200, 300), 2))
    feed(service, "a" * 50, range(300, 350))
    assert pages(service) == [("opened", "b")]


def test_undo_pages_again_for_a_silence_that_was_accepted(service):
    feed(service, "a" * 50, range(100, 150))
    service.publish(service.watcher.accept())
    feed(service, "a" * 10, range(150, 160))
    service.watcher.undo(service.watcher.mutes[0].id)
    feed(service, "a", [160])
    assert pages(service) == [("opened", "b"), ("accepted", "b"), ("opened", "b")]
