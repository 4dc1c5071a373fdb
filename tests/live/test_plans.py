"""Planned work and limits in `watch`, on real servers."""

import json
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks.live.servers import Prometheus, program, until
from tests.live.running import Pump, publish

STEP, N_STEPS = 300, 1_000
TIMES = (int(time.time()) // STEP + np.arange(-N_STEPS + 1, 20)) * STEP


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    """Three hosts. All run hot in a deploy, and two go down for work, of which b stays down."""
    if not program("prometheus"):
        pytest.skip("needs Debian's package prometheus")
    temps = np.random.default_rng(0).normal(61, 0.5, (3, len(TIMES)))
    temps[:, 600:620] += 35
    temps[0, 800:900] = temps[1, 800:] = np.nan
    series = {f'temp{{host="{host}"}}': row for host, row in zip("abc", temps, strict=True)}
    steps = np.arange(len(TIMES))
    series["work"] = np.where((steps >= 600) & (steps < 620), 1, np.nan)
    for host in ("a", "b", "unwatched"):
        series[f'work{{host="{host}"}}'] = 1.0 * ((steps >= 800) & (steps < 900))
    server = Prometheus(tmp_path_factory.mktemp("prometheus"))
    server.load({n: (TIMES[~np.isnan(row)] - 1, row[~np.isnan(row)]) for n, row in series.items()})
    yield ["--prometheus", server.start().url, "--step=5m", "--query=temp", "--key=host"]
    server.stop()


@pytest.mark.parametrize("planned", [["--planned=work"], ["--query=w=work > 0", "--planned=w"]])
def test_a_query_says_when_work_is_planned(cli, options, planned, monkeypatch):
    monkeypatch.setattr("river_sonar.sources.prometheus.WINDOW_POINTS", 450)
    command = ["backtest", *options, "--from=4d", "--limit=temp=..90"]
    assert {"limit", "silent"} <= {event["kind"] for event in cli(*command).objects}
    result = cli(*command, *planned)
    (page,) = result.objects
    assert (page["key"], page["kind"]) == ("b", "silent") and "of 3 keys" in result.err


def test_work_that_ends_while_watch_is_stopped_is_over(cli, start, options):
    command = [*options, "--planned=work", "--state=s"]
    cli("backtest", *command, "--from=4d", "--until", TIMES[850])
    assert len(cli("status", "s", "--json").objects[0]["mutes"]) == 2
    watching = start("watch", *command)
    watching.says("rows of history")
    watching.stop()
    (status,) = cli("status", "s", "--json").objects
    assert not status["mutes"] and [key["key"] for key in status["keys"]] == ["a", "c"]


def test_mqtt_and_a_webhook_are_enough_for_all_of_it(cli, start, broker, receiver):
    config = f"""mqtt = "{broker.start().url}"
        topic = "plant/+"
        key = "topic:2"
        webhook = "{receiver.url}"
        state = "s"
        listen = 0
        planned = "service"
        holidays = "DE"
        readings.temp.limit = "..90"
    """
    Path("c.toml").write_text(config)
    pump = Pump(broker)

    def send(n_rows, temp, service=None):
        """Returns the events of limits that these rows raise. The flag comes in its own message."""
        before, n_judged = len(watching.events(kind="limit")), watching.metric("rows_total")
        if service is not None:
            flag = {"time": pump.time, "service": service}
            publish(broker, [("plant/p1", json.dumps(flag))])
        pump.send(n_rows, temp)
        watching.has_judged(n_judged + n_rows + (service is not None))
        n_open = watching.metric("open_incidents", kind="limit")
        until(lambda: len(watching.events(kind="limit")) % 2 == n_open)
        return watching.events(kind="limit")[before:]

    watching = start("watch", "--config=c.toml")
    watching.says("Watching")
    assert not send(60, 61) and not send(20, 96, service=True)
    watching.stop()
    watching = start("watch", "--config=c.toml")
    assert not send(20, 96)
    (page,) = send(5, 96, service=False)
    until(lambda: page in receiver.bodies)
    assert [event["event"] for event in send(60, 61)] == ["recovered"]

    assert "Muted: p1: planned work" in cli("mute", "s", "--for=30m", "--key=p1").err
    assert not send(29, 96) and send(2, 96)

    Path("c.toml").write_text(config.replace('limit = "..90"', "ignore = true"))
    watching.process.send_signal(signal.SIGHUP)
    watching.raises(event="retired", kind="limit")
    assert not send(60, 96) and not watching.events(kind="missing")
    watching.stop()
