"""Checking and reloading a config file, and the files in `examples`, on real servers."""

import json
import re
import signal
from pathlib import Path
from string import Template
from urllib.parse import quote

import numpy as np
import pytest

from benchmarks.live.servers import free_port, get, until
from river_sonar.cli.arguments import build_parser
from river_sonar.sources.source import batch_of
from river_sonar.times import seconds_of
from tests.live.running import ROOT, WARM_ROWS, Pump

EXAMPLES = ROOT / "examples"
STEP = 0.05


def noise(salt):
    """The same whenever it is asked for."""
    return f"(sin(vector(time() % 10000 * {salt})) * 43758.5453) % 1"


def reload(watching, text, words="Reloaded"):
    n_before = watching.err.count(words)
    Path("c.toml").write_text(text)
    watching.process.send_signal(signal.SIGHUP)
    watching.until(lambda: watching.err.count(words) > n_before)


def test_a_reload_changes_readings_and_destinations_and_a_bad_one_changes_nothing(
    start, prometheus, receiver, cli
):
    top = f"""prometheus = "{prometheus.start().url}"
        step = "{STEP}s"
        backfill = "{WARM_ROWS * STEP}s"
        state = "s"
        listen = 0
    """
    temp = f"[readings.temp]\nquery = '{noise(12.9898)}'\n"
    Path("c.toml").write_text(f"{top}{temp}[readings.old]\nquery = '{noise(7.1)}'\nlog = true")
    watching = start("watch", "--config=c.toml")
    began = watching.says("rows of history").split("history since ")[1].split(".\n")[0]
    watching.until(lambda: watching.metric("expected_high", reading="old"))

    for bad in ["budgett = 1\n" + top + temp, top + temp.replace("sin(", "sin((")]:
        reload(watching, bad, "was not reloaded")
        assert watching.metric("problems", problem="bad_config") == 1
    assert "The nearest is 'budget'" in watching.err and "parse error" in watching.err
    assert "c.toml: readings.temp.query: Prometheus at" in watching.err
    watching.has_judged(watching.metric("rows_total") + 3)

    new = f"[readings.new]\nquery = '{noise(3.3)}'\nlog = true\n"
    top += f"webhook = ['{receiver.url}']\n"
    reload(watching, top + temp + new)
    assert not watching.metric("problems") and not watching.metric("expected_high", reading="old")
    watching.has_judged(watching.metric("rows_total") + 40)
    assert "learned anew" not in watching.err
    temp = temp.replace("% 1'", "% 1 + 100'")
    reload(watching, top + temp + new, "The query of temp has changed")
    watching.until(lambda: (watching.metric("expected_low", reading="temp") or 0) > 90)
    assert not watching.events(event="opened", severity="critical")
    reload(watching, f"{top}{temp}limit = '..50'\n{new}")
    page = watching.raises(event="opened", kind="limit")
    until(lambda: page in receiver.bodies)
    watching.stop()
    assert not watching.events(kind="missing") and not watching.events(kind="silent")
    (status,) = cli("status", "s", "--json").objects
    seconds = seconds_of(status["last_time"]) - seconds_of(began)
    assert status["rows"] == round(seconds / STEP) + 1


@pytest.mark.parametrize(
    "query, is_kept",
    [
        ('rate(cpu{ mode = "idle", instance!~"test.*" }[5m])  # not the test machines', True),
        ('rate(cpu{mode="user"}[5m])', False),
        ('rate(cpu{mode="idle"}[1m])', False),
        ('100 * rate(cpu{mode="idle"}[5m])', False),
    ],
)
def test_a_reading_is_forgotten_only_if_its_query_measures_something_else(query, is_kept):
    from river_sonar.cli.setup import Setup  # which needs the extra live

    def setup(text, saved, *options):
        source = ["--prometheus=http://localhost", "--key=instance", "--query=load"]
        arguments = build_parser().parse_args(["watch", *source, f"--query=cpu={text}", *options])
        return Setup.of(arguments, saved)

    run = setup('rate(cpu{mode="idle"}[5m])', None, "--limit=cpu=..9").new_run()
    list(run.judge(batch_of(("cpu", "load"), np.ones((1, 2)), np.array([1.7e9]), [("a",)])))
    later = setup(query, run)
    assert later.removed == (set() if is_kept else {"cpu"}) and "cpu" in later.settings.limit


def test_the_node_exporter_example_and_the_dashboard_work(
    start, cli, prometheus, node_exporter, alertmanager, receiver
):
    port = free_port()
    prometheus.targets = [f"127.0.0.1:{port}", f"127.0.0.1:{node_exporter.start().port}"]
    command = ["watch", "--config", EXAMPLES / "node-exporter.toml", "--listen", port]
    command += ["--prometheus", prometheus.start().url, "--alertmanager", alertmanager.url]

    def ask(query):
        reply = get(f"{prometheus.url}/api/v1/query?query={quote(query)}")
        return json.loads(reply)["data"]["result"]

    until(lambda: ask("rate(node_cpu_seconds_total[5m])"))
    assert re.search("Alertmanager .* cannot be reached", cli(*command, "--check", status=2).err)
    route = (EXAMPLES / "alertmanager.yml").read_text()
    Path("key").write_text("key")
    route = route.replace("/etc/prometheus/pagerduty-key", str(Path("key").resolve()))
    alertmanager.config = f"global:\n  pagerduty_url: {receiver.url}\n{route}"
    alertmanager.start()
    assert "servers answer" in cli(*command, "--check").err
    assert "is empty" in cli(*command, "--check", "--query=typo", status=2).err
    assert not alertmanager.firing() and not list(Path().glob("nodes.state*"))

    watching = start(
        *command, "--step=10ms", "--backfill=1s", "--for=0", "--limit=memory_percent=..0"
    )
    until(lambda: "memory_percent" in str(receiver.bodies) and "its limit" in str(receiver.bodies))
    until(lambda: len(ask("river_sonar_expected_low")) == 4, lambda: watching.err)
    assert not watching.metric("problems")
    dashboard = json.loads((EXAMPLES / "grafana-dashboard.json").read_text())
    variables = {one["name"]: one["query"] for one in dashboard["templating"]["list"]}
    for name, query in variables.items():
        query = Template(query).substitute(variables)
        if found := re.fullmatch(r"label_values\((.+), (.+)\)", query):
            variables[name] = ask(found[1])[0]["metric"][found[2]]
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert all(len(ask(Template(query).substitute(variables))) == 1 for query in queries)


def test_the_plant_example_pages_and_its_ranges_have_a_limit(start, cli, broker, receiver):
    text = (EXAMPLES / "mqtt-plant.toml").read_text()
    Path("c.toml").write_text(text)
    command = ["watch", "--config=c.toml", "--mqtt", broker.url, "--listen=0"]
    assert "cannot be reached" in cli(*command, "--check", status=2).err
    broker.start()
    cli(*command, "--check")
    watching = start(*command, RIVER_SONAR_WEBHOOK_URL=receiver.url)
    watching.says("Watching")
    pump = Pump(broker)
    pump.send(WARM_ROWS)
    watching.has_judged(WARM_ROWS)
    low, value, high = (
        watching.metric(name, topic_2="p1", reading="temp")
        for name in ("expected_low", "reading", "expected_high")
    )
    assert 55 < low < value < high < 67 and not watching.metric("ranges_left_out")

    # The broker keeps what comes while the subscription changes.
    changed = "max_ranges = 1\n" + text.replace('"plant/+"', '"plant/+", "yard/+"')
    Path("c.toml").write_text(changed)
    watching.process.send_signal(signal.SIGHUP)
    pump.send(50)
    pump.send(30, temp=80)
    watching.says("Reloaded")
    until(lambda: [body for body in receiver.bodies if body["features"][0]["name"] == "temp"])
    watching.has_judged(pump.n_rows)
    assert watching.metric("rows_total") == pump.n_rows
    assert watching.metric("ranges_left_out") == 1 and "reached --max-ranges 1" in watching.err
    watching.stop()
