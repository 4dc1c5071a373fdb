import re
import time

import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

import httpx  # noqa: E402

from benchmarks.live.servers import until  # noqa: E402
from river_sonar.destinations import destination, sender  # noqa: E402
from river_sonar.destinations.alertmanager import Alertmanager  # noqa: E402
from river_sonar.destinations.sender import Sender  # noqa: E402
from river_sonar.destinations.webhook import Webhook, webhook_endpoints  # noqa: E402
from river_sonar.servers.endpoints import Endpoint  # noqa: E402
from river_sonar.servers.problems import LiveError  # noqa: E402
from river_sonar.servers.tls import tls_context  # noqa: E402
from river_sonar.state.journal import Journal  # noqa: E402
from river_sonar.times import seconds_of  # noqa: E402
from tests.live.running import ROOT  # noqa: E402


def event(id, what="opened", key=None):
    fields = {"kind": "anomaly", "severity": "warning", "summary": f"{id} {what}", "time": None}
    return {"event": what, "id": id, "key": key, "name": "pumps", "since": None} | fields


def endpoint(url, name="Webhook"):
    return Endpoint.of(name, url, "http", tls_context())


def bodies(entries):
    return [entry.body for entry in entries]


@pytest.fixture
def deliver(cleanup, monkeypatch):
    """Starts a sender, and returns it with its journal and what it said."""
    monkeypatch.setattr(sender, "FIRST_RETRY_SECONDS", 0.01)
    monkeypatch.setattr(sender, "LAST_RETRY_SECONDS", 0.02)

    def deliver(destination, *events, journal=None):
        journal, said = journal or Journal(), []
        journal.send_to(["to"])
        journal.add(events)
        running = Sender("to", destination, journal, said.append)
        running.start()
        cleanup(lambda: running.finish(time.monotonic() + 5))
        return running, journal, said

    return deliver


def test_a_webhook_that_fails_gets_each_event_later_and_in_order(receiver, deliver):
    receiver.reply = lambda _: (503, b"")
    events = [event("a"), event("b"), event("a", "recovered")]
    running, _, said = deliver(Webhook(endpoint(f"{receiver.url}/T0/hush?k=hush")), *events)
    until(lambda: running.n_failures > sender.MOST_REJECTIONS)
    receiver.reply = lambda _: (200, b"")
    until(lambda: len(receiver.bodies) == 3)
    assert receiver.bodies == events
    assert len(said) == 2 and "503" in said[0] and "hush" not in "".join(said)


def test_an_event_that_is_always_refused_does_not_block_the_next(receiver, deliver):
    receiver.reply = lambda body: (400 if b'"a"' in body else 200, b"")
    _, journal, _ = deliver(Webhook(endpoint(receiver.url)), event("a"), event("b"))
    assert until(lambda: receiver.bodies) == [event("b")]
    assert journal.n_dropped == {"to": 1}


def test_an_alert_fires_again_in_a_restarted_alertmanager(alertmanager, deliver, monkeypatch):
    monkeypatch.setattr(sender, "REMINDER_SECONDS", 0.1)
    key = ['<b>"é\n{{ 1 }}', "x", "y"]
    to = endpoint(alertmanager.start().url, "Alertmanager")
    destination = Alertmanager(to, ["topic:2", "kind", "2"], "http://localhost:1", holds=True)
    running, journal, _ = deliver(destination, event("a", key=key))
    (alert,) = until(alertmanager.firing)
    assert alert["labels"] == {
        "alertname": "RiverSonar",
        "incident": "a",
        "monitor": "pumps",
        "kind": "anomaly",
        "severity": "warning",
        "topic_2": key[0],
        "key_kind": "x",
        "key_2": "y",
    }
    assert alert["generatorURL"] == "http://localhost:1/incidents/a"
    assert seconds_of(alert["endsAt"]) > time.time() + 80_000
    alertmanager.stop()
    assert until(alertmanager.start().firing)[0]["startsAt"] == alert["startsAt"]
    journal.add([event("a", "recovered", key) | {"severity": "critical"}])
    running.wake()
    until(lambda: not alertmanager.firing())


@pytest.fixture
def pagerduty(alertmanager, receiver):
    """Stands in for PagerDuty, behind an Alertmanager that has the guide's route."""
    guide = (ROOT / "docs" / "monitoring.md").read_text("utf-8")
    config = re.search(r"```yaml\n(route:.*?)```", guide, re.DOTALL)[1]
    assert (ROOT / "examples" / "alertmanager.yml").read_text("utf-8").endswith("\n" + config)
    config, n_edits = re.subn(r"routing_key_file: \S+", "routing_key: key", config)
    config, n_timers = re.subn(r"group_interval: \S+", "group_interval: 300ms", config)
    assert (n_edits, n_timers) == (1, 1) and "url" not in config.replace("client_url", "")
    alertmanager.config = f"global:\n  pagerduty_url: {receiver.url}\n{config}"
    receiver.destination = Alertmanager(
        endpoint(alertmanager.url, "Alertmanager"), ["job", "instance"], "http://localhost:1"
    )
    return receiver


def incidents(pagerduty):
    """The open ones, each as its summary and severity. PagerDuty knows them by `dedup_key`."""
    found = {}
    for body in list(pagerduty.bodies):
        if body["event_action"] == "trigger":
            found.setdefault(body["dedup_key"], body["payload"])
        else:
            found.pop(body["dedup_key"], None)
    return {payload["summary"]: payload["severity"] for payload in found.values()}


def test_the_guide_s_route_gives_each_incident_its_own_page(pagerduty, alertmanager, deliver):
    alertmanager.start()
    running, journal, _ = deliver(pagerduty.destination)

    def leaves(events, expected):
        journal.add(events)
        running.wake()
        until(lambda: incidents(pagerduty) == expected, lambda: str(pagerduty.bodies))

    one, two = ["node", "one"], ["node", "two"]
    leaves([event("a", key=one)], {"a opened": "warning"})
    leaves([event("b", key=two)], {"a opened": "warning", "b opened": "warning"})
    leaves([event("a", "recovered", one)], {"b opened": "warning"})
    worse = event("c", key=two) | {"severity": "critical"}
    leaves([worse, event("b", "superseded", two)], {"c opened": "critical"})
    triggers = [body for body in pagerduty.bodies if body["event_action"] == "trigger"]
    assert [body["payload"]["summary"][0] for body in triggers] == ["a", "b", "c"]
    assert triggers[2]["client_url"] == "http://localhost:1/incidents/c"


def test_a_group_pages_once_whatever_is_silenced_of_one_key(pagerduty, alertmanager, deliver):
    silence = {"startsAt": "2020-01-01T00:00:00Z", "endsAt": "2099-01-01T00:00:00Z"}
    silence |= {"createdBy": "me", "comment": "work"}
    silence["matchers"] = [{"name": "instance", "value": "one", "isRegex": False}]
    url = f"{alertmanager.start().url}/api/v2/silences"
    httpx.post(url, json=silence, trust_env=False).raise_for_status()
    keys = [["node", "one"], ["node", "two"]]
    group = event("group") | {"keys": keys, "shared": ["node", None]}
    first, joined = (event("first", what, keys[1]) for what in ("opened", "superseded"))
    deliver(pagerduty.destination, event("alone", key=keys[0]), first, group, joined)
    assert until(lambda: incidents(pagerduty)) == {"group opened": "warning"}
    (alert,) = alertmanager.firing(job="node", incident="group")
    assert alert["annotations"]["keys"] == "node / one, node / two"
    assert alertmanager.firing(incident="alone")[0]["status"]["silencedBy"]
    time.sleep(0.5)  # more than the route's interval
    assert len(pagerduty.bodies) == 1


@pytest.mark.parametrize("does_watch_restart", [False, True])
def test_an_ending_that_alertmanager_lost_in_a_restart_is_sent_again(
    pagerduty, alertmanager, deliver, monkeypatch, does_watch_restart
):
    monkeypatch.setattr(sender, "REMINDER_SECONDS", 0.1)
    alertmanager.config = alertmanager.config.replace("300ms", "1h")
    alertmanager.start()
    running, journal, _ = deliver(pagerduty.destination, event("a"))
    until(lambda: incidents(pagerduty))
    journal.add([event("a", "recovered")])
    running.wake()
    until(lambda: not alertmanager.firing() and not journal.n_waiting()["to"])
    if does_watch_restart:
        running.finish(time.monotonic() + 5)
    alertmanager.stop()
    assert incidents(pagerduty)
    alertmanager.start()
    if does_watch_restart:
        monkeypatch.setattr(sender, "ENDING_SECONDS", 0.01)  # as if it had been down for long
        deliver(pagerduty.destination, journal=journal)
    until(lambda: not incidents(pagerduty))


def test_a_reply_has_a_limit_of_size_and_of_time(receiver, deliver, monkeypatch):
    receiver.reply = lambda _: (200, b"x" * (destination.MOST_REPLY_BYTES + 1))
    monkeypatch.setattr(destination, "REPLY_SECONDS", 0.5)
    *_, said = deliver(Webhook(endpoint(receiver.url)), event("a"))
    until(lambda: "more than 1 MiB" in "".join(said))
    receiver.reply = lambda _: time.sleep(2) or (200, b"")
    until(lambda: "within 0.5 seconds" in "".join(said))


def test_secrets_come_from_the_environment_or_a_file(receiver, deliver, monkeypatch, tmp_path):
    (tmp_path / "token").write_text("hu=sh==\n")
    monkeypatch.setenv("RIVER_SONAR_WEBHOOK_TOKEN_FILE", str(tmp_path / "token"))
    deliver(Webhook(endpoint(receiver.url)), event("a"))
    assert until(lambda: receiver.headers)[0]["Authorization"] == "Bearer hu=sh=="
    monkeypatch.setenv("RIVER_SONAR_WEBHOOK_PASSWORD", "hush")
    assert endpoint("http://me@127.0.0.1").authorization == "Basic bWU6aHVzaA=="


@pytest.mark.parametrize("kind", ["TOKEN", "HEADERS"])
def test_one_webhook_is_never_shown_the_secret_of_another_host(kind, monkeypatch):
    urls = ["http://localhost/a", "http://localhost:81/b", "http://127.0.0.1/c"]
    monkeypatch.setenv(f"RIVER_SONAR_WEBHOOK_{kind}", "Key: hush")
    assert all(one.token or one.headers for one in webhook_endpoints(urls[:2], tls_context()))
    with pytest.raises(LiveError, match=f"RIVER_SONAR_WEBHOOK_127_0_0_1_{kind}"):
        webhook_endpoints(urls, tls_context())
    monkeypatch.delenv(f"RIVER_SONAR_WEBHOOK_{kind}")
    monkeypatch.setenv(f"RIVER_SONAR_WEBHOOK_127_0_0_1_{kind}", "Key: hush")
    told = [bool(one.token or one.headers) for one in webhook_endpoints(urls, tls_context())]
    assert told == [False, False, True]


@pytest.mark.parametrize("url", ["http://me:hush@127.0.0.1", "hush", "http://127.0.0.1:hush"])
def test_a_url_is_refused_without_being_repeated(url):
    with pytest.raises(LiveError, match="--webhook") as refusal:
        endpoint(url)
    assert "hush" not in str(refusal.value)
