"""The MQTT source by itself, on a real broker."""

import contextlib
import json
import signal
import socket
import threading
import time

import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

from benchmarks.live.servers import until  # noqa: E402
from river_sonar.records import Fields  # noqa: E402
from river_sonar.servers.endpoints import Endpoint  # noqa: E402
from river_sonar.servers.problems import Problems  # noqa: E402
from river_sonar.servers.tls import tls_context  # noqa: E402
from river_sonar.sources import broker as broker_module  # noqa: E402
from river_sonar.sources import clocks, mqtt, receipts  # noqa: E402
from river_sonar.sources.messages import MessageParser  # noqa: E402
from river_sonar.sources.mqtt import MqttSource  # noqa: E402
from tests.live.running import publish  # noqa: E402


@pytest.fixture
def source_of(broker, cleanup, monkeypatch):
    monkeypatch.setattr(clocks, "GRACE_SECONDS", 0.6)
    monkeypatch.setattr(broker_module, "PING_SECONDS", 0.05)

    def source_of(record=None, url=broker.url):
        saved = record and Fields(record, "saved")
        problems = Problems(print)
        endpoint = Endpoint.of("MQTT", url, "mqtt", tls_context())
        parser = MessageParser(["topic"], problems, saved=saved)
        source = MqttSource(endpoint, ["#"], parser, problems, keeps_session=True, saved=saved)
        source.numbers = []
        cleanup(source.close)
        source.start()
        return source

    broker.start()
    return source_of


def send(broker, numbers, **fields):
    publish(broker, [("a", json.dumps({"n": number} | fields)) for number in numbers])


def take(source):
    """All the numbers that it has given so far."""
    batch = source.take(0.01)
    source.numbers += [] if batch is None else batch.values[:, 0].astype(int).tolist()
    return source.numbers


def names(source):
    take(source)
    return [problem.name for problem in source.problems.current]


def test_messages_keep_coming_and_the_broker_keeps_those_that_are_not_saved(broker, source_of):
    first = source_of()
    send(broker, range(50))
    until(lambda: 49 in take(first))
    saved = first.record()
    send(broker, range(50, 360))
    until(lambda: 359 in take(first))
    first.acknowledge(saved)
    first.close()
    for _ in range(2):  # the disk is still full
        later = source_of(saved)
        until(lambda later=later: 359 in take(later))
        assert later.numbers == list(range(50, 360))
        later.close()
    assert later.record()["n_taken"] == 310  # the saved ones were acknowledged


def test_messages_that_were_saved_and_not_acknowledged_are_not_judged_twice(broker, source_of):
    first = source_of()
    send(broker, range(50))
    until(lambda: 49 in take(first))
    first.close()
    send(broker, [50])
    second = source_of(first.record())
    assert until(lambda: take(second)) == [50]


def test_paging_goes_on_when_too_many_messages_are_unsaved(broker, source_of, monkeypatch):
    monkeypatch.setattr(broker_module, "WINDOW", 50)
    monkeypatch.setattr(receipts, "MOST_HELD", 40)
    source = source_of()
    send(broker, range(200))
    until(lambda: 199 in take(source))
    assert source.needs_save


def test_an_outage_stops_the_clock_is_a_gap_and_repeats_no_row(broker, source_of):
    source = source_of()
    send(broker, range(30))
    until(lambda: 29 in take(source) and source.clock())
    before = time.time()
    broker.stop()
    until(lambda: names(source) == ["outage"])
    assert source.clock() is None
    back = time.time()
    send(broker.start(), [30])
    until(lambda: 30 in take(source) and source.clock())
    assert source.numbers == list(range(31)) and not names(source)
    assert before - 2 < source.gap.start < back < source.gap.end + 0.5


def test_a_broker_that_freezes_is_not_taken_for_silent_sensors(broker, source_of):
    source = source_of()
    until(source.clock)
    broker.signal(signal.SIGSTOP)
    frozen = time.time()
    try:
        until(lambda: source.clock() is None)
    finally:
        broker.signal(signal.SIGCONT)
    until(source.clock)
    assert source.gap.start < frozen + 0.1 and source.gap.end > source.gap.start + 0.5


def test_the_clock_follows_devices_that_are_all_ahead_and_not_one_stray_row(broker, source_of):
    source = source_of()
    send(broker, [0], time=time.time() + 7_200)
    until(lambda: take(source))
    assert until(source.clock) < time.time()
    send(broker, range(1, 21), time=time.time() + 7_200)
    until(lambda: 20 in take(source))
    assert until(source.clock) > time.time() + 7_100


def test_it_is_a_problem_while_no_message_comes_or_each_is_rejected(broker, source_of, monkeypatch):
    monkeypatch.setattr(mqtt, "FIRST_MESSAGE_SECONDS", 0)
    source = source_of()
    until(lambda: names(source) == ["no_messages"])
    publish(broker, [("a", "<temp>5</temp>")])
    until(lambda: names(source) == ["rejected_messages"])
    assert "on 'a', as it is neither" in source.problems.current[0].text
    publish(broker, [("a", '{"n": 1}'), ("a/LWT", "Online")])
    until(lambda: take(source) and source.n_skipped == 2)
    assert not names(source)
    publish(broker, [("a", "<temp>5</temp>")] * 10)
    until(lambda: names(source) == ["rejected_messages"])


def forward(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def test_a_broker_without_mqtt_5_is_read_and_a_save_is_asked_for_when_it_stalls(
    broker, source_of, cleanup
):
    listener = socket.create_server(("127.0.0.1", 0))
    cleanup(listener.close)

    def refuse_version_5_and_forward():
        with listener.accept()[0] as link:
            assert link.recv(1_000)[8] == 5
            link.sendall(b"\x20\2\0\1")
        with listener.accept()[0] as link, socket.create_connection(broker_address) as onward:
            threading.Thread(target=forward, args=[link, onward], daemon=True).start()
            forward(onward, link)

    broker_address = "127.0.0.1", broker.port
    threading.Thread(target=refuse_version_5_and_forward, daemon=True).start()
    source = source_of(url=f"mqtt://127.0.0.1:{listener.getsockname()[1]}")
    send(broker, range(30))
    until(lambda: take(source) and source.needs_save)
    source.acknowledge(source.record())
    until(lambda: 29 in take(source))
    assert source.numbers == list(range(30))


@pytest.mark.parametrize("lull, is_narrow", [(0.01, True), (3, False)])
def test_nothing_is_held_for_a_broker_that_waits_for_each_save(lull, is_narrow):
    """Bursts of 32 come at once after each save, or at their own pace."""
    held, now = receipts.Receipts(holds=True), 0.0
    for burst in range(4):
        for id in range(1, 33):
            held.hold(32 * burst + id, now)
        at_once = held.release(0, now)
        held.release(held.n_received, now + 2)
        now += 2 + lull
    assert len(at_once) == 32 * is_narrow and held.is_window_narrow == is_narrow
