"""`watch` from end to end, on a real broker."""

import json
import shutil
import subprocess
import threading
import time
from pathlib import Path

import pytest

from benchmarks.live.servers import get, program, until
from river_sonar.state.store import Store
from tests.live.running import WARM_ROWS, OldBroker, Pump, certificate, publish


@pytest.fixture
def watch(start, broker):
    def watch(*options, **variables):
        source = ["--mqtt", broker.url, "--topic", "plant/#", "--key", "topic:2"]
        command = start("watch", *source, "--state", "s", "--listen", 0, *options, **variables)
        command.says("Watching")
        command.until(lambda: command.metric("source_up"))
        return command

    return watch


def faulty(watching, pump):
    """Warms a pump up, and returns the event that its fault opens."""
    pump.send(WARM_ROWS)
    pump.send(20, temp=96)
    watching.has_judged(pump.n_rows)
    return watching.raises_fault()


def test_a_fault_fires_and_resolves_though_each_server_restarts(
    watch, broker, alertmanager, receiver
):
    pump = Pump(broker.start())
    watching = watch("--alertmanager", alertmanager.start().url, "--webhook", receiver.url)
    opened = faulty(watching, pump)
    (alert,) = until(lambda: alertmanager.firing(incident=opened["id"], topic_2="p1"))
    assert "temp" in alert["annotations"]["summary"]
    assert "<svg" in get(alert["generatorURL"])
    assert watching.metric("open_incidents", kind="anomaly") == 1

    broker.stop()
    alertmanager.stop()
    watching.until(lambda: not watching.metric("source_up"))
    with pytest.raises(OSError, match="503"):
        get(f"{watching.url}/healthz")
    broker.start()
    pump.send(5, temp=96)  # before the service is back, so the broker must keep these
    alertmanager.start()
    until(lambda: alertmanager.firing(incident=opened["id"]))

    pump.send(200)
    recovered = watching.raises(id=opened["id"], event="recovered")
    until(lambda: not alertmanager.firing(incident=opened["id"]) and recovered in receiver.bodies)
    watching.has_judged(pump.n_rows)
    assert watching.metric("rows_total") == pump.n_rows
    assert json.loads(get(f"{watching.url}/healthz"))["ok"]
    watching.stop()
    assert receiver.bodies == watching.events()


def test_devices_with_no_key_are_told_apart_and_each_has_the_field_s_limit(start, broker):
    source = ["--mqtt", broker.start().url, "--topic", "plant/#", "--state", "s", "--listen", 0]
    first = start("watch", *source, "--limit=temp=..90", "--log=temp")
    first.says("Watching")
    publish(broker, [("plant/a", '{"temp": 20}'), ("plant/b", '{"temp": 95}')])
    page = first.raises(event="opened", kind="limit")
    assert [feature["name"] for feature in page["features"]] == ["temp@plant/b"]
    first.stop()
    second = start("watch", *source, "--log=temp", "--budget=2")
    second.says("Watching")
    publish(broker, [("plant/b", '{"temp": 96}')])
    second.has_judged(1)
    assert second.metric("open_incidents", kind="limit") == 1 and not second.events()


def test_a_clean_restart_loses_and_repeats_nothing(watch, broker, cli):
    pump = Pump(broker.start())
    first = watch()
    sending = threading.Thread(target=pump.send, args=[900])
    sending.start()
    first.has_judged(1)
    first.stop()
    sending.join()
    pump.send(50)
    second = watch()
    second.until(lambda: cli("status", "s", "--json").objects[0]["rows"] >= 950)
    second.stop()
    assert cli("status", "s", "--json").objects[0]["rows"] == 950


def test_kills_lose_and_repeat_nothing_with_a_broker_that_sends_only_20_ahead(
    watch, broker, cleanup, cli
):
    pump = Pump(broker.start())
    broker.url = OldBroker(broker, cleanup).url
    for _ in range(3):
        watching = watch()
        sending = threading.Thread(target=pump.send, args=[300])
        sending.start()
        watching.has_judged(100)
        watching.kill()
        sending.join()
    last = watch()
    last.until(lambda: cli("status", "s", "--json").objects[0]["rows"] >= 900)
    last.stop()
    status = cli("status", "s", "--json").objects[0]
    assert status["rows"] == 900 and not Path("s.inbox").exists()


@pytest.mark.parametrize("is_state_behind", [False, True])
def test_a_page_outlives_a_kill_and_is_resolved_later(
    watch, broker, alertmanager, receiver, is_state_behind
):
    pump = Pump(broker.start())
    receiver.reply = lambda _: (503, b"")
    options = ["--alertmanager", alertmanager.url, "--webhook", receiver.url]
    first = watch(*options)
    shutil.copy("s", "early")
    opened = faulty(first, pump)
    first.until(lambda: first.metric("failed_deliveries_total", destination="alertmanager-1"))
    first.kill()
    if is_state_behind:  # as if the kill had come before any checkpoint
        behind, ahead = Store("s"), Store("s")
        ahead.read(to_write=True)
        behind.journal = ahead.journal
        behind.write(behind.prepare(Store("early").read()))

    alertmanager.start()
    receiver.reply = lambda _: (200, b"")
    second = watch(*options)
    until(lambda: alertmanager.firing(incident=opened["id"]) and opened in receiver.bodies)
    pump.send(200)
    # A state that is behind finds the incident again only if the broker still has its rows.
    endings = ["recovered", "retired"] if is_state_behind else ["recovered"]
    (ended,) = second.until(
        lambda: [event for event in second.events(id=opened["id"]) if event["event"] in endings]
    )
    until(lambda: ended in receiver.bodies and not alertmanager.firing(incident=opened["id"]))


def test_a_destination_that_hangs_stalls_no_reading(watch, broker, receiver, cleanup):
    released = threading.Event()
    cleanup(released.set)
    receiver.reply = lambda _: (released.wait(), (200, b""))[1]
    pump = Pump(broker.start())
    watching = watch("--webhook", receiver.url)
    opened = faulty(watching, pump)
    pump.send(200)
    ended = watching.raises(id=opened["id"], event="recovered")
    assert not receiver.bodies and watching.metric("waiting_events", destination="webhook-1") >= 2
    released.set()
    until(lambda: ended in receiver.bodies)


def test_a_source_that_goes_quiet_pages_by_the_clock(watch, broker):
    broker.start()
    watching = watch()
    now = time.time()
    publish(
        broker, [("plant/p1", json.dumps({"ts": now - i / 50, "x": i})) for i in range(60, 0, -1)]
    )
    silent = watching.raises(event="opened", kind="silent", key="p1")
    assert watching.metric("rows_total") == 60
    publish(broker, [("plant/p1/x", "1.5")])
    watching.raises(event="recovered", id=silent["id"])


def test_what_cannot_be_used_is_counted_and_skipped(watch, broker):
    publish(broker.start(), [("plant/old/temp", "1")], retain=True)
    watching = watch("--max-keys", 2)
    bad = [("plant/a", "on"), ("plant/a", b"\xff"), ("plant/a", "1" * 100_000), ("plant", "1")]
    publish(broker, [*bad, *((f"plant/{key}", '{"x": 1}') for key in "abca")])
    watching.has_judged(3)
    assert [watching.metric(name) for name in ("rows_total", "skipped_total", "keys")] == [3, 5, 2]
    assert "'plant/a', as it is neither" in watching.err and "--max-keys 2" in watching.err


def test_a_broker_s_certificate_is_verified(watch, start, broker):
    trusted, key = certificate(broker.folder)
    broker.settings += f"\ncertfile {trusted}\nkeyfile {key}"
    broker.start().url = broker.url.replace("mqtt", "mqtts")
    doubting = start("watch", "--mqtt", broker.url, "--topic", "#")
    assert doubting.process.wait(30) == 2 and "CERTIFICATE_VERIFY_FAILED" in doubting.err
    watching = watch("--ca-file", trusted)
    publish(broker, [("plant/a", '{"x": 1}')] * 100, ca_file=trusted)
    watching.has_judged(100)


def test_a_password_is_used_and_kept_nowhere(watch, start, broker, tmp_path):
    passwords = broker.folder / "passwords"
    subprocess.run(
        [program("mosquitto_passwd"), "-c", "-b", passwords, "me", "hush-hush"], check=True
    )
    broker.settings = f"password_file {passwords}"
    broker.start().url = broker.url.replace("//", "//me@")
    wrong = start(
        "watch", "--mqtt", broker.url, "--topic", "#", RIVER_SONAR_MQTT_PASSWORD="hush-no"
    )
    assert wrong.process.wait(30) == 2 and "refused the connection: Not authorized" in wrong.err

    hook = f"http://127.0.0.1:{broker.port}/hush-hook"
    watching = watch(RIVER_SONAR_MQTT_PASSWORD="hush-hush", RIVER_SONAR_WEBHOOK_URL=hook)
    served = "".join(get(watching.url + path) for path in ("/", "/metrics", "/healthz"))
    watching.stop()
    written = [path.read_bytes() for path in Path(tmp_path).iterdir() if path.is_file()]
    assert "webhook-1" in served and b"hush" not in b"".join([served.encode(), *written])


def test_a_worse_page_is_out_before_the_one_that_it_supersedes_ends(
    start, broker, alertmanager, receiver, cli
):
    source = ["--mqtt", broker.start().url, "--topic", "plant/#", "--state", "s"]
    destinations = ["--alertmanager", alertmanager.start().url, "--webhook", receiver.url]
    watching, pump = start("watch", *source, *destinations), Pump(broker)
    watching.says("Watching")
    pump.send(WARM_ROWS)
    pump.send(60, temp=96)
    first = watching.raises_fault()
    (alert,) = until(lambda: alertmanager.firing(incident=first["id"]))
    assert alert["annotations"]["since"] == first["since"] <= first["time"]

    pump.send(20, temp=2_000)
    ended = watching.raises(event="superseded", id=first["id"])
    until(lambda: ended in receiver.bodies and not alertmanager.firing(incident=first["id"]))
    worse = receiver.bodies[receiver.bodies.index(ended) - 1]
    assert worse["event"] == "opened" and alertmanager.firing(incident=worse["id"])
    assert "normal" not in ended["summary"]

    cli("dismiss", "s", worse["id"])
    until(lambda: not alertmanager.firing(incident=worse["id"]))
    cli("undo", "s", worse["id"])
    pump.send(5, temp=2_000)
    until(lambda: alertmanager.firing(kind="anomaly"))
