"""`watch` from end to end, on a real Prometheus."""

import datetime as dt
import time

import numpy as np

from benchmarks.live.servers import free_port, get, until
from tests.live.running import WARM_ROWS

STEP = 0.25


def seconds(text):
    return dt.datetime.fromisoformat(text).timestamp()


def test_history_pages_only_for_what_is_still_wrong(start, prometheus, receiver):
    times = int(time.time()) // 60 * 60 + 60 * np.arange(-2_000, 5)
    rng = np.random.default_rng(0)
    past, present, ended = rng.normal(61, 0.5, (3, len(times)))
    past[1_500:1_520] = present[-25:] = 96
    prometheus.load(
        {
            'temp{instance="past"}': (times, past),
            'temp{instance="present"}': (times, present),
            'temp{instance="ended"}': (times[:1_000], ended[:1_000]),
        }
    )
    source = ["--prometheus", prometheus.start().url, "--query", "temp", "--key", "instance"]
    watching = start("watch", *source, "--backfill", "2d", "--webhook", receiver.url, "--listen", 0)
    watching.raises(event="opened", key="present")
    assert watching.metric("keys_ready") == 2
    assert watching.metric("score", key_instance="present") > watching.metric(
        "score", key_instance="past"
    )
    assert ">recovered, wrong for " in get(watching.url)  # the past is on the page
    watching.stop()
    assert [(event["event"], event["key"]) for event in receiver.bodies] == [("opened", "present")]


def test_no_step_is_lost_or_learned_twice_across_an_outage_and_a_kill(
    start, prometheus, alertmanager, receiver, cli
):
    # Noise that is the same whenever it is asked for, and a fault for as long as a target says so.
    noise = "(sin(vector(time() % 10000 * 12.9898)) * 43758.5453) % 1"
    receiver.reply = lambda _: (200, b"fault 0\n")
    prometheus.targets = [receiver.url.removeprefix("http://")]
    options = ["watch", "--prometheus", prometheus.start().url, "--state", "s", "--listen", 0]
    options += ["--query", f"temp={noise} + 100 * (sum(fault) or vector(0))"]
    options += ["--step", f"{STEP}s", "--backfill", f"{WARM_ROWS * STEP}s", "--delay", "1s"]
    options += ["--alertmanager", alertmanager.start().url]
    first = start(*options)
    began = seconds(first.says("history since ").split("history since ")[1].split(".\n")[0])
    first.says("rows of history")

    prometheus.stop()
    outage = first.raises(event="opened", kind="silent")
    assert "cannot be reached" in outage["summary"] and first.metric("lag_seconds") > 25 * STEP
    prometheus.start()
    assert first.raises(event="recovered", id=outage["id"])["time"] > outage["time"]

    receiver.reply = lambda _: (200, b"fault 1\n")
    opened = first.raises_fault()
    until(lambda: alertmanager.firing(incident=opened["id"]))
    first.kill()
    receiver.reply = lambda _: (200, b"fault 0\n")
    second = start(*options)
    second.raises(event="recovered", id=opened["id"])
    until(lambda: not alertmanager.firing(incident=opened["id"]))
    second.stop()
    assert len(first.events(kind="silent") + second.events(kind="silent", event="opened")) == 2

    (status,) = cli("status", "s", "--json").objects
    assert status["rows"] == round((seconds(status["last_time"]) - began) / STEP) + 1


def test_prometheus_can_scrape_the_metrics(start, prometheus):
    port = free_port()
    prometheus.targets = [f"127.0.0.1:{port}"]
    source = ["--prometheus", prometheus.start().url, "--query", "vector(time() % 7)"]
    start("watch", *source, "--listen", port).says("Watching")
    until(lambda: '"value"' in get(f"{prometheus.url}/api/v1/query?query=river_sonar_rows_total"))
