import json

import numpy as np
import pytest

from river_sonar import SONAR, state
from river_sonar.state import registry

from .make_fixtures import FIXTURES, N_BEFORE, advance, stream, trained


@pytest.mark.parametrize("version", range(1, registry.VERSION + 1))
def test_a_file_of_each_version_loads_and_continues(version):
    recorded = json.loads((FIXTURES / f"version{version}.json").read_text())
    found = advance(state.read(FIXTURES / f"version{version}.sonar"), recorded["rows"])
    for name, scores in recorded["scores"].items():
        np.testing.assert_allclose(found["scores"][name], scores, atol=1e-4, err_msg=name)
    # An incident that was open keeps its id. Later ones get ids of today's kind.
    opened = [
        [id for event, id, *_ in run["events"] if event == "opened"] for run in (found, recorded)
    ]
    old_id = dict(zip(*opened, strict=True))
    events = [[event, old_id.get(id, id), *rest] for event, id, *rest in found["events"]]
    assert events == recorded["events"] != []


def test_every_kind_of_model_continues_bit_for_bit_however_often_it_is_saved():
    unbroken = trained()
    resumed = state.from_bytes(state.to_bytes(unbroken))
    rows = stream()[N_BEFORE:]
    for start in range(0, len(rows), 13):
        part = rows[start : start + 13]
        assert advance(resumed, part) == advance(unbroken, part)
        resumed = state.from_bytes(state.to_bytes(resumed))


def test_an_older_file_passes_through_its_migration(monkeypatch):
    def halve_nu(tag, attributes):
        return tag, (attributes | {"nu": attributes["nu"] / 2} if tag == "sonar" else attributes)

    old = state.to_bytes(SONAR(nu=0.2))
    monkeypatch.setitem(registry.MIGRATIONS, registry.VERSION, halve_nu)
    monkeypatch.setattr(registry, "VERSION", registry.VERSION + 1)
    migrated = state.from_bytes(old)
    assert migrated.nu == state.from_bytes(state.to_bytes(migrated)).nu == 0.1
