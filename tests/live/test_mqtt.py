"""The MQTT source by itself, on a real broker."""

import errno
import json
import signal
import time
from types import SimpleNamespace

import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

from benchmarks.live.servers import until  # noqa: E402
from river_sonar.migrations.format2 import convert_mqtt_position  # noqa: E402
from river_sonar.records import Fields  # noqa: E402
from river_sonar.servers.endpoints import Endpoint  # noqa: E402
from river_sonar.servers.problems import Problems  # noqa: E402
from river_sonar.servers.tls import tls_context  # noqa: E402
from river_sonar.sources import broker as broker_module  # noqa: E402
from river_sonar.sources import clocks, mqtt, receipts  # noqa: E402
from river_sonar.sources.inbox import Inbox, Message  # noqa: E402
from river_sonar.sources.messages import MessageParser  # noqa: E402
from river_sonar.sources.mqtt import MqttSource  # noqa: E402
from tests.live.running import OldBroker, publish  # noqa: E402


@pytest.fixture
def inbox(tmp_path):
    return tmp_path / "state.inbox"


@pytest.fixture
def disk(monkeypatch):
    """Set `is_full`, and each write of an inbox fails."""
    disk, add = SimpleNamespace(is_full=False), Inbox.add

    def add_if_there_is_room(*arguments):
        if disk.is_full:
            raise OSError(errno.ENOSPC, "No space left on device")
        add(*arguments)

    monkeypatch.setattr(Inbox, "add", add_if_there_is_room)
    monkeypatch.setattr(receipts, "RETRY_SECONDS", 0.05)
    return disk


@pytest.fixture
def source_of(broker, cleanup, monkeypatch, inbox):
    monkeypatch.setattr(clocks, "GRACE_SECONDS", 0.6)
    monkeypatch.setattr(broker_module, "PING_SECONDS", 0.05)

    def source_of(record=None, url=broker.url):
        saved = record and Fields(record, "saved")
        problems = Problems(print)
        endpoint = Endpoint.of("MQTT", url, "mqtt", tls_context())
        parser = MessageParser(["topic"], problems)
        source = MqttSource(
            endpoint, ["#"], parser, problems, inbox=Inbox(inbox.with_suffix("")), saved=saved
        )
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


@pytest.mark.parametrize("is_full", [False, True])
def test_the_inbox_or_else_the_broker_keeps_what_is_not_saved(broker, source_of, disk, is_full):
    first, disk.is_full = source_of(), is_full
    send(broker, range(50))
    until(lambda: 49 in take(first))
    saved = first.record()
    send(broker, range(50, 360))
    until(lambda: 359 in take(first))
    first.acknowledge(saved)
    first.close()
    for _ in range(2):
        later = source_of(saved)
        until(lambda later=later: 359 in take(later))
        assert later.numbers == list(range(50, 360))
        later.close()


def test_messages_that_were_saved_and_not_acknowledged_are_not_judged_twice(
    broker, source_of, disk
):
    first, disk.is_full = source_of(), True
    send(broker, range(50))
    until(lambda: 49 in take(first))
    first.close()
    send(broker, [50])
    second = source_of(first.record())
    assert until(lambda: take(second)) == [50]


@pytest.mark.parametrize("is_old", [False, True])
def test_a_queue_is_spread_over_the_time_away(broker, source_of, cleanup, monkeypatch, is_old):
    monkeypatch.setattr(mqtt, "LULL_SECONDS", 1.0)  # a busy machine makes lulls of its own
    monkeypatch.setattr(broker_module, "LULL_SECONDS", 1.0)
    url = OldBroker(broker, cleanup).url if is_old else broker.url
    (first := source_of(url=url)).close()
    send(broker, range(60))
    an_hour_ago = time.time() - 3_600
    later = source_of(first.record() | {"pace": {"last": an_hour_ago, "spacing": 60, "n": 99}}, url)
    batch = until(lambda: later.take(0.01))
    assert (batch.seconds - an_hour_ago).tolist() == pytest.approx(range(60, 3_660, 60), abs=30)


def test_a_position_of_format_2_goes_on_in_its_session(broker, source_of):
    (first := source_of()).close()
    old = {name: first.record()[name] for name in ("client_id", "topics", "names", "last_time")}
    send(broker, range(5))
    later = source_of(convert_mqtt_position(old))
    until(lambda: take(later) == list(range(5)))


def test_an_inbox_drops_what_is_saved_and_passes_over_a_write_that_was_cut_off(inbox):
    messages = [Message(number, "a", b"1", 0.0, number, False) for number in range(4)]
    before, after = Inbox(inbox.with_suffix("")), Inbox(inbox.with_suffix(""))
    for message in messages[:3]:
        before.add([message], 0)
    inbox.write_bytes(inbox.read_bytes()[:-1])
    assert after.read() == messages[:2]
    after.add(messages[2:], 1)
    after.remove_if_saved(3)
    assert after.read() == messages[1:]
    after.remove_if_saved(4)
    assert not inbox.exists()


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


def test_a_backlog_that_a_full_disk_held_up_is_spread_over_that_time(
    broker, source_of, cleanup, disk
):
    source, disk.is_full = source_of(url=OldBroker(broker, cleanup).url), True
    for number in range(40):
        send(broker, [number])
        time.sleep(0.02)
    until(lambda: names(source) == ["outage"])
    disk.is_full, times = False, []
    while len(times) < 20:
        batch = until(lambda: source.take(0.01))
        times += batch.seconds.tolist()
    assert times[-1] - times[0] > 0.2


def test_a_broker_that_waits_while_the_disk_is_full_is_an_outage_and_loses_nothing(
    broker, source_of, cleanup, disk
):
    source, disk.is_full = source_of(url=OldBroker(broker, cleanup).url), True
    send(broker, range(300))
    until(lambda: names(source) == ["outage"])
    assert "No space left" in source.problems.outage.text and source.clock() is None
    assert take(source) == list(range(20))
    disk.is_full = False
    until(lambda: 299 in take(source) and not names(source))
    assert source.numbers == list(range(300))
