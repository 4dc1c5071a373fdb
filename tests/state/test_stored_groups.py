"""A stored fleet keeps its open groups, its peers, its limits and its planned work."""

import gzip

import pytest

from river_sonar import state
from tests.fleet.hosts import keys_of, pages
from tests.state import groups, stored

FILES = [path / "groups.sonar.gz" for path in sorted(stored.FIXTURES.glob("format*"))[2:]]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.parent.name)
def test_what_was_open_recovers_under_its_id(path):
    saved, hosts = state.from_bytes(gzip.decompress(path.read_bytes())), groups.hosts()
    fleet = saved["fleet"]
    found = [(one.kind, sorted(keys_of(one))) for one in fleet.open_incidents]
    for incident in ("anomaly", ["h0", "h1", "h2"]), ("peer", ["h3"]), ("limit", ["h4"]):
        assert incident in found
    assert [mute.id for mute in fleet.mutes] == [saved["work"]]
    events = hosts.feed(fleet, hosts.rows(groups.N_BEFORE))
    assert {one.id for one in events if one.event == "recovered"} >= {*saved["open"]}
    assert not [page for page in pages(events) if "h5" in keys_of(page)]
