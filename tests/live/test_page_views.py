"""What the live page says and does, without a browser."""

import copy
import html
import re

import numpy as np
import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

from river_sonar.live import recent  # noqa: E402
from river_sonar.live.chart_file import ChartFile  # noqa: E402
from river_sonar.report.chunk import FIRST_READING, ROW, Chunk  # noqa: E402
from river_sonar.run import service as service_module  # noqa: E402
from river_sonar.servers.problems import OUTAGE  # noqa: E402
from tests.live.plant import Plant  # noqa: E402


def words(page, section=""):
    source = page.text.partition(f'id="{section}"')[2].partition("</section>")[0] or page.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())


def order(page):
    return re.findall(r'<span class="key">(.*?)</span>', page.text.partition('id="ended"')[0])


def button(page, name):
    address = re.search(rf'id="{name}"[^>]* data-post="\.+(.*?)"', page.text)
    return address and html.unescape(address[1])


def test_the_worst_incident_comes_first_and_any_key_can_be_found():
    keys = [f"pump-{n}" for n in range(300)]
    plant = Plant(keys, group=False).go(150)
    plant.go(10, dict.fromkeys(keys[:38], 80) | {"pump-38": 120, "pump-39": 200})
    assert order(plant.get("/"))[:2] == ["pump-39", "pump-38"]
    assert "21 to 40 of 4" in words(plant.get("/?open=2"), "open")
    assert "pump-299" not in words(plant.get("/"))
    assert "pump-299 ready" in words(plant.get("/?q=PUMP-299"), "keys")
    assert order(plant.get("/?q=temp+pump-7")) == ["pump-7"]
    assert "of 300" in words(plant.get("/?keys=99999&open=x&ended=-1"), "keys")


def test_the_worst_key_of_a_group_leads_its_headline_and_the_keys():
    plant = Plant("abcd").go(400).go(2, {"a": 90}).go(3, {"a": 90, "b": 90, "c": 110})
    page = plant.get("/")
    assert "3 keys such as c: temp 1" in words(page)
    assert re.search(r"Rows c critical", words(page, "keys"))


def test_a_kind_that_is_far_down_a_long_list_has_a_link():
    hot = dict.fromkeys("abcdefg", 90)
    page = Plant("abcdefgh", group=False).go(300).go(40, hot, dead=["h"]).get("/")
    assert re.search(r'href="\./\?q=silent">1&nbsp;silent', page.text)


def test_a_headline_and_its_place_follow_the_readings():
    plant = Plant("ab", group=False).go(400).go(5, {"a": 70, "b": 80})
    assert order(plant.get("/")) == ["b", "a"]
    page = plant.go(2, {"a": 120, "b": 80}).get("/")
    assert order(page) == ["a", "b"]
    assert re.search(r"a temp 1(19|20|21)\.\d+ \(usual 59", words(page))
    assert "b back for now, but it paged for temp" in words(plant.go(3, {"a": 120}).get("/"))


def test_a_dead_key_is_silent_for_ever_longer_even_if_that_was_dismissed_or_never_paged():
    plant = Plant(["a", "b", "young"]).go(3).go(200, dead=["young"]).go(30, dead=["b", "young"])
    assert "b no rows for 30 minutes" in words(plant.get("/"))
    plant.go(30, dead=["b", "young"])
    assert "b no rows for 60 minutes" in words(plant.get("/"))
    plant.post(f"/incidents/{plant.open('b')}/dismiss")
    keys = words(plant.get("/"), "keys")
    assert "b silent 60 minutes ago" in keys and "young silent" in keys and "a ready" in keys


def test_a_stopped_source_is_shown_as_down_and_its_answer_can_be_undone(monkeypatch):
    monkeypatch.setattr(service_module, "OUTAGE_SECONDS", 0.0)
    plant = Plant("ab").go(200)
    plant.source.problems.report(OUTAGE, "the broker is away.")
    plant.source.now, plant.source.step = None, 0.0
    plant.service.step()
    page, first = plant.get("/"), plant.open(None)
    assert "Down the source" in words(page) and "behind" not in words(page)
    assert re.search(r"still open after [1-9]\d* s", words(page))
    assert "a not watched" in words(page) and "nothing is being watched" in words(page)
    assert plant.post(button(page, f"accept-{first}")).json["undo"] == first
    plant.service.step()
    assert not plant.run.open_incidents
    assert plant.post(f"/incidents/{first}/undo").status_code == 200
    plant.service.step()
    assert [entry.body["id"] for entry in plant.service.journal.firing()] == [plant.open(None)]


def test_an_acceptance_by_time_is_told_from_a_persons():
    plant = Plant("ab", group=False, patience=50).go(400).go(10, {"a": 90, "b": 90})
    plant.post(f"/incidents/{plant.open('a')}/accept")
    plant.go(60, {"a": 90, "b": 90})
    assert "accepted by a person" in words(plant.get("/?q=a+person"), "ended")
    assert "accepted by time" in words(plant.get("/key?name=b"), "ended")
    assert "by time" not in words(plant.get("/key?name=a"), "ended")


def test_a_button_does_nothing_once_its_group_has_grown_or_its_incident_has_ended():
    hot = {"a": 90, "b": 90}
    plant = Plant("abcd").go(400).go(3, {"a": 90})
    alone = plant.open("a")
    stale = button(plant.get("/"), f"dismiss-{alone}")
    plant.go(3, hot)
    id = plant.open("a")
    assert f'id="i{id}"' in plant.get(f"/incidents/{alone}").text and id != alone
    page = plant.get("/")
    assert "Silences temp going up on all 2 keys" in words(page)
    plant.go(3, hot | {"c": 90})
    for address in stale, button(page, f"dismiss-{id}"):
        reply = plant.post(address)
        assert reply.status_code == 409 and len(reply.json["message"]) < 80
    assert not plant.run.mutes

    address = button(plant.get("/"), f"dismiss-{id}")
    reply = plant.post(address).json
    assert "3 keys" in reply["message"] and len(plant.run.mutes) == 3
    assert "has ended: dismissed" in plant.post(address).json["message"]
    assert plant.post(f"/incidents/{reply['undo']}/undo").status_code == 200
    assert "dismissed, then undone" in words(plant.get("/")) and not plant.run.mutes
    assert plant.go(3, hot).open("a")


def test_a_limit_and_a_forecast_offer_only_what_they_can_do():
    plant = Plant("ab", group=False, limit={"temp": (None, 130)}).go(1_700)
    plant.go(300, {"a": 61 + np.arange(300) / 10}).go(1, {"a": 91, "b": 140})
    ids = {event.kind: event.id for event in plant.run.open_incidents}
    page = plant.get("/")
    assert re.search(r"b temp 1\d\d\S* \(above its limit of 130\)", words(page))
    assert re.search(r"a temp will reach 130 in about \d hours \(now 9", words(page))
    assert 'class="bound"' in plant.get(f"/incidents/{ids['forecast']}").text
    for kind, undo in ("limit", None), ("forecast", ids["forecast"]):
        assert not button(page, f"dismiss-{ids[kind]}")
        assert plant.post(button(page, f"accept-{ids[kind]}")).json["undo"] == undo


def test_planned_work_is_for_the_keys_that_the_form_named():
    plant = Plant(["db-1", "db-2", "web"], group=False, timezone="Europe/Berlin").go(400)
    address = button(plant.get("/?q=db"), "silence")
    assert plant.post(address, **{"for": "soon"}).status_code == 409
    assert plant.post("/mutes", **{"for": "1h", "key": "web"}).status_code == 400
    assert plant.post("/mutes", **{"for": "1h", "q": ""}).status_code == 400
    assert plant.post("/mutes", **{"for": "1h", "name": "wbe"}).status_code == 409
    reply = plant.post(address, **{"for": "1h", "from": "2025-03-14T07:30"}).json
    assert reply["message"] == "Silenced 2 keys from 2025-03-14 07:30:00 to 2025-03-14 08:30:00."
    plant.go(10, dict.fromkeys(plant.keys, 90))
    assert [event.key for event in plant.run.open_incidents] == ["web"]
    assert "planned work" in words(plant.get("/key?name=db-1"), "mutes")
    assert "planned work" not in words(plant.get("/key?name=web"), "mutes")

    plant.keys.append("db-3")
    plant.go(1).get("/")
    assert plant.post(address, **{"for": "1h"}).status_code == 409
    plant.post(f"/incidents/{reply['undo']}/undo")
    assert not plant.run.mutes


def test_a_stream_without_keys_has_its_own_page_and_planned_work():
    plant = Plant([None]).go(400).go(5, {None: 90})
    page = plant.get("/key")
    assert re.search(r"temp latest (89|90|91)\S*, expected 59", words(page, "readings"))
    assert page.text.count('class="usual" d=') == 2 and plant.open(None) in page.text
    assert plant.post(button(page, "silence"), **{"for": "1h"}).status_code == 200
    assert plant.get("/key?name=other").status_code == 404


def test_charts_outlast_a_restart_without_the_rows_that_will_come_again(tmp_path):
    state, warnings = str(tmp_path / "s"), []
    plant = Plant("ab")
    with ChartFile(state, plant.traces, warnings.append).kept():
        plant.go(400).go(20, {"a": 90})
        paths = f"/incidents/{plant.open('a')}", "/key?name=b"
        before = [re.findall(' d="(.*?)"', plant.get(path).text) for path in paths]
        checkpoint = copy.deepcopy(plant.run)
        plant.go(5, {"a": 90})
    again = Plant("ab", checkpoint)
    with ChartFile(state, again.traces, warnings.append).kept():
        assert [re.findall(' d="(.*?)"', again.get(path).text) for path in paths] == before
    assert re.search(r"a temp (89|90|91)\.\d+ \(usual 59", words(again.get("/")))
    assert all(before) and not warnings

    (tmp_path / "s.charts").write_bytes((tmp_path / "s.charts").read_bytes()[:-9])
    with ChartFile(state, Plant("ab", checkpoint).traces, warnings.append).kept():
        assert "start afresh" in warnings[0]


def test_each_key_keeps_its_latest_rows_in_bounded_memory_while_keys_come_and_go(monkeypatch):
    monkeypatch.setattr(recent, "MOST_CELLS", 2_000)
    rng, current, n_rows, sent = np.random.default_rng(0), {"slow"}, 0, {}
    rows = recent.RecentRows(lambda key: key in current)
    for step in range(200):
        current = {"slow", *range(step, step + 5)}
        keys = ["slow"] * (step % 50 == 0) + rng.integers(step, step + 5, 150).tolist()
        names = ["x", "y"][: 1 + (step > 100)]
        table = np.tile(n_rows + np.arange(len(keys))[:, None], FIRST_READING + len(names))
        rows.add(Chunk(names, table.astype(float), rows.slots_of(keys)))
        for row, key in enumerate(keys, n_rows):
            sent.setdefault(key, []).append(row)
        n_rows += len(keys)
        for key in set(keys) | {"slow"}:
            kept = rows.of_key(key)[0].table[:, ROW].tolist()
            assert kept == sent[key][-len(kept) :] and len(kept) >= min(len(sent[key]), 20)
        assert rows.n_cells <= 2_000
    assert np.isnan(rows.of_key("slow")[0].table[:, -1]).tolist() == [True, True, True, False]
