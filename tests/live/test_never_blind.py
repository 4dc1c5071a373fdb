"""`watch` says so when it cannot save or cannot see, on real servers."""

import json
import time
import urllib.error

import numpy as np
import pytest

from benchmarks.live.servers import get, until
from tests.live.running import WARM_ROWS, Pump, publish

resource = pytest.importorskip("resource", reason="needs limits on a process")


def problem(watching, name):
    """Its text, once the page, /healthz and /metrics all have it."""
    watching.until(lambda: watching.metric("problems", problem=name))
    with pytest.raises(urllib.error.HTTPError, match="503") as refusal:
        get(f"{watching.url}/healthz")
    health = json.load(refusal.value)
    assert name in health["names"] and not health["ok"]
    assert get(watching.url).count('<p class="problem">') == len(health["problems"])
    return " ".join(health["problems"])


def set_room(watching, n_bytes):
    """No file may be written beyond this size, which leaves room only for the command's output."""
    resource.prlimit(watching.process.pid, resource.RLIMIT_FSIZE, (n_bytes, -1))


def test_a_full_disk_loses_no_message_and_holds_up_no_page(start, broker, receiver, cli):
    def saved_rows():
        return cli("status", "s", "--json").objects[0]["rows"]

    options = ["watch", "--mqtt", broker.start().url, "--topic", "plant/#", "--state", "s"]
    options += ["--listen", 0, "--webhook", receiver.url]
    pump, first = Pump(broker), start(*options)
    first.says("Watching")
    pump.send(WARM_ROWS)
    first.has_judged(WARM_ROWS)
    cli("accept", "s")  # which saves
    set_room(first, 8000)
    pump.send(100, temp=96)
    opened = first.raises_fault()
    until(lambda: opened in receiver.bodies)
    assert "cannot be saved" in problem(first, "cannot_save") and "delete" not in first.err
    first.stop()
    assert saved_rows() == WARM_ROWS

    pump.send(200)
    second = start(*options)
    set_room(second, 8000)
    ended = second.raises(event="recovered", id=opened["id"])
    until(lambda: ended in receiver.bodies)
    problem(second, "cannot_save")
    set_room(second, -1)
    second.says("can be saved again")
    assert json.loads(get(f"{second.url}/healthz"))["ok"]
    second.has_judged(300)
    second.stop()
    assert saved_rows() == pump.n_rows


def test_rejected_messages_and_skipped_keys_are_named(start, broker):
    options = ["--topic", "plant/#", "--key", "topic:2", "--max-keys", 1, "--listen", 0]
    watching = start("watch", "--mqtt", broker.start().url, *options)
    watching.says("Watching")
    publish(broker, [("plant/a", "on")] * 30)
    problem(watching, "rejected_messages")
    publish(broker, [("plant/a", '{"x": 1}'), ("plant/b", '{"x": 1}')])
    assert "--max-keys 1" in problem(watching, "max_keys")


def test_a_host_that_died_in_the_backfill_is_no_page_and_an_empty_query_is_named(start, prometheus):
    times = int(time.time()) // 60 * 60 + 15 * np.arange(-4_000, 20)
    live, dead = np.random.default_rng(0).normal(1500, 10, (2, len(times))).cumsum(axis=1) / 100
    series = {
        'work{instance="live"}': (times, live),
        'work{instance="dead"}': (times[:3_001], dead[:3_001]),
    }
    prometheus.load(series)
    options = ["--query", "work=rate(work[5m])", "--query", "absent", "--key", "instance"]
    options += ["--backfill", "16h", "--listen", 0]
    watching = start("watch", "--prometheus", prometheus.start().url, *options)
    watching.says("1 series had ended")
    assert "'absent'" in problem(watching, "empty_query")
    assert watching.metric("keys") == 1
    watching.stop()
    assert not watching.events(key="dead")
