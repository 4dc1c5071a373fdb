import pytest

from river_sonar.state import journal as journal_module
from river_sonar.state.journal import Journal
from river_sonar.state.store import Store


def event(id, what="opened"):
    return {"event": what, "id": id}


def bodies(entries):
    return [entry.body for entry in entries]


def journal_to(*destinations):
    journal = Journal()
    journal.send_to(destinations)
    return journal


def test_each_destination_goes_on_where_it_was(tmp_path):
    before, after = Store(tmp_path / "s"), Store(tmp_path / "s")
    before.journal.send_to(["quick", "slow"])
    before.journal.add([event("a"), event("b")])
    before.write(before.prepare({}))
    before.journal.add([event("a", "recovered")])
    before.journal.mark_sent("quick", 2)
    before.write_journal()

    after.read(to_write=True)
    journal = after.journal
    journal.send_to(["quick", "slow", "new"])
    assert journal.n_waiting() == {"quick": 1, "slow": 3, "new": 0}
    assert bodies(journal.waiting("quick", 9)) == [event("a", "recovered")]
    assert bodies(journal.firing()) == [event("b")]


@pytest.mark.parametrize(
    ("addresses", "n_waiting"),
    [("b", [1]), ("a", [0]), ("ba", [1, 0]), ("cab", [0, 0, 1]), ("ac", [0, 1]), ("ca", [1, 0])],
)
def test_events_wait_for_their_own_destination_or_for_its_mended_url(
    tmp_path, addresses, n_waiting
):
    def send_to(journal, addresses):
        given = {f"webhook-{place}": one for place, one in enumerate(addresses, start=1)}
        names = journal.known_names(given)
        journal.send_to(list(names.values()))
        return [names[name] for name in given]

    before, after = Store(tmp_path / "s"), Store(tmp_path / "s")
    quick, _ = send_to(before.journal, "ab")
    before.journal.add([event("a")])
    before.journal.mark_sent(quick, 1)
    before.write(before.prepare({}))
    after.read(to_write=True)
    names = send_to(after.journal, addresses)
    assert [after.journal.n_waiting()[name] for name in names] == n_waiting


def test_a_replay_and_an_end_without_a_page_are_not_sent():
    journal, events = journal_to("to"), [event("a"), event("a", "recovered")]
    journal.add([*events, *events, event("b", "recovered")])
    assert bodies(journal.waiting("to", 9)) == events and not journal.firing()


def test_an_incident_that_opens_again_is_no_longer_among_the_ended():
    journal = journal_to("to")
    journal.add([event("a"), event("a", "recovered")])
    assert bodies(journal.ended(0)) == [event("a", "recovered")]
    journal.add([event("a")], again=True)
    for copy in journal, Journal(journal.rows()):
        assert bodies(copy.firing()) == [event("a")] and not copy.ended(0)


def test_a_full_journal_drops_the_oldest_and_keeps_what_is_open(monkeypatch):
    monkeypatch.setattr(journal_module, "MOST_EVENTS", 10)
    journal = journal_to("down")
    journal.add([event("lasting")])
    for i in range(50):
        journal.add([event(f"{i}"), event(f"{i}", "recovered")])
    ids = [body["id"] for body in bodies(journal.waiting("down", 99))]
    assert ids == ["lasting", *(f"{i // 2}" for i in range(90, 100))]
    assert journal.n_dropped == {"down": 90}
