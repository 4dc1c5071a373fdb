"""`backtest`, on a real Prometheus."""

import re
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks.live.servers import Prometheus, program, until
from river_sonar.times import seconds_of
from tests.live import running  # noqa: F401

from river_sonar.run import backtest  # isort: skip
from river_sonar.sources import prometheus as source_module  # isort: skip

N_STEPS, STEP = 1_500, 300
END = int(time.time()) // STEP * STEP
N_AHEAD = 20  # so that there is a present, however late these tests run
TIMES = END + STEP * np.arange(-N_STEPS + 1, N_AHEAD + 1)


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    """Five days of six hosts, with faults, a dead host, a lost reading and a time with no rows."""
    if not program("prometheus"):
        pytest.skip("needs Debian's package prometheus")
    temp, load = np.random.default_rng(0).normal(61, 0.5, (2, 6, len(TIMES)))
    temp[0, 700:720] = temp[0, 1_300:1_330] = temp[1:4, 900:930] = 96
    temp[1:4, 900:930] += load[1:4, 900:930]
    load[5, N_STEPS - 15 :] += 40
    temp[4, 1_000:] = load[4, 1_000:] = load[2, 1_100:1_160] = np.nan
    temp[:, 1_200:1_240] = load[:, 1_200:1_240] = np.nan
    server = Prometheus(tmp_path_factory.mktemp("prometheus"))
    server.load(
        {
            f'{name}{{host="h{host}"}}': (TIMES[~np.isnan(row)] - 1, row[~np.isnan(row)])
            for name, table in {"temp": temp, "load": load}.items()
            for host, row in enumerate(table)
        }
    )
    yield ["--prometheus", server.start().url, "--step=5m", "--delay=0s"]
    server.stop()


FLEET = ["--query=temp", "--query=load", "--key=host"]
TOLD = [*FLEET, "--limit=temp=..90", "--for=10m", "--peers", "--holidays=DE"]
TOLD += ['--planned=count(temp{host="h0"} > 90) and count(temp{host="h4"})']
ONE = ['--query=temp=temp{host="h0"}']


@pytest.mark.parametrize(
    "readings", [FLEET, TOLD, ONE], ids=["fleet", "with limits and plans", "one stream"]
)
def test_its_events_are_those_of_a_live_run(cli, options, readings, monkeypatch, receiver):
    first = 500
    monkeypatch.setattr(source_module, "WINDOW_POINTS", 1_000)
    tried = cli("backtest", *options, *readings, "--from", TIMES[first], "--until", END).objects

    # `watch` sees a present that moves on by one step each time that it has caught up.
    Source, now = source_module.PrometheusSource, [int(TIMES[first]) * 1000]
    take, sizes = Source.take, set()

    def take_live(source, wait):
        if source._next > END * 1000:
            signal.raise_signal(signal.SIGTERM)
            return None
        now[0] = source._next
        sizes.add(len(set(batch.times)) if (batch := take(source, wait)) else 0)
        return batch

    monkeypatch.setattr(Source, "_latest", lambda source: now[0])
    monkeypatch.setattr(Source, "take", take_live)
    monkeypatch.setattr(Source, "_seconds_until", lambda source, step: 0.0002)
    cli("watch", *options, *readings, "--webhook", receiver.url, status=143)
    assert sizes == {0, 1} and receiver.bodies == tried
    kinds = {"anomaly", "silent", "limit" if readings is TOLD else "missing"}
    kinds -= {"missing"} if readings is ONE else set()
    assert kinds <= {event["kind"] for event in tried}


def test_the_summary_counts_the_pages_that_each_budget_gives(cli, options, receiver):
    command = ["backtest", *options, *FLEET, "--from=6d", "--until", END]
    result = cli(*command, "--budget=1000", "--report=r.html", "--webhook", receiver.url)
    n_pages = result.out.count('"opened"')
    assert f"sent {n_pages} pages, or {n_pages * 7 * 288 / N_STEPS:.1f} a week" in result.err
    assert "Noisiest keys: h" in result.err and "Noisiest readings: " in result.err
    others = dict(re.findall(r"With --budget (\d+): (\d+) pages", result.err))
    assert others.keys() == {"250", "4000"} and int(others["250"]) < int(others["4000"])
    for budget, pages in others.items():
        assert cli(*command, "--budget", budget).out.count('"opened"') == int(pages)
    assert "h0" in Path("r.html").read_text() and not receiver.paths


def test_a_large_fleets_other_budgets_are_called_estimates(cli, options, monkeypatch):
    monkeypatch.setattr(backtest, "TRIAL_KEYS", 3)
    said = cli("backtest", *options, *FLEET, "--from=6d", "--budget=1/day").err
    assert re.search(r"With --budget 4/day: \d+ pages.*estimated from 3 keys", said)


@pytest.mark.parametrize("end", [TIMES[800], END], ids=["earlier", "now"])
def test_watch_goes_on_from_it_and_pages_only_what_is_still_wrong(cli, start, options, end):
    command = [*options, *FLEET, "--state=s"]
    whole = cli("backtest", *command, "--from=6d", "--until", end, "--state=s")
    saved = Path("s").read_bytes()
    assert "is left as it is" in cli("backtest", *command, "--from=1h").err
    assert Path("s").read_bytes() == saved and whole.objects
    watching = start("watch", *command)
    watching.raises(event="opened", key="h5")
    watching.stop()
    assert len(watching.events()) == 1
    (status,) = cli("status", "s", "--json").objects
    rows = {key["key"]: key["rows"] for key in status["keys"]}
    n_steps = (seconds_of(status["last_time"]) - TIMES[0]) / STEP + 1
    assert rows["h0"] == n_steps - 40 and "h4" not in rows


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ([], "needs --from"),
        (["--from=yesterday"], "neither a length of time"),
        (["--from=1d", "--until=2d"], "No step lies between"),
        (["--from=20d", "--until=19d"], "has no data for any query"),
    ],
)
def test_a_range_that_cannot_be_tried_is_refused(cli, options, more, words):
    assert words in cli("backtest", *options, *FLEET, *more, status=2).err


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "killed"])
def test_a_stopped_backtest_leaves_no_process_and_after_ctrl_c_a_state(cli, start, options, how):
    trying = start("backtest", *options, *FLEET, "--from=5d", "--step=50ms", "--state=s")
    trying.says("Readings: ")
    pid = trying.process.pid
    (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    trying.process.send_signal(how)
    trying.process.wait(30)
    until(lambda: not _is_alive(child))
    assert "Traceback" not in trying.err
    if how == signal.SIGINT:
        (status,) = cli("status", "s", "--json").objects
        assert f"Judged {status['rows']:,} rows" in trying.err


def _is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def test_a_slow_server_is_waited_for_with_or_without_a_fork(cli, options, monkeypatch):
    command = ["backtest", *options, *FLEET, "--query=typo", "--from=3d", "--until", END]
    fetch = source_module.PrometheusSource._fetch
    monkeypatch.setattr(
        source_module.PrometheusSource, "_fetch", lambda *given: time.sleep(0.3) or fetch(*given)
    )
    forked = cli(*command)
    monkeypatch.setattr("river_sonar.run.ahead.can_fork", lambda: False)
    assert cli(*command) == forked and forked.objects and "'typo' is empty" in forked.err


@pytest.mark.parametrize("window_points", [200, 2_500, 500_000])
def test_a_time_when_prometheus_was_down_pages_once_and_for_no_key(
    cli, restarted, monkeypatch, window_points
):
    monkeypatch.setattr(source_module, "WINDOW_POINTS", window_points)
    command = ["backtest", "--prometheus", restarted.url, "--key=host", "--query=rate(work[5m])"]
    result = cli(*command, "--from", END - 60_000, "--until", END)
    found = [(event["event"], event["key"], "keys" in event) for event in result.objects]
    assert found == [("opened", None, False), ("recovered", None, False)] * 2
    assert "Prometheus scraped nothing" in result.out and "sent 2 pages" in result.err
    ends = [END - seconds_of(event["time"]) for event in result.objects[1::2]]
    assert ends == pytest.approx([20_000, 5_000], abs=400)


@pytest.fixture(scope="module")
def restarted(tmp_path_factory, options):
    """It scraped every 15 seconds, but for two hours, and later for 20 minutes."""
    ago = np.arange(61_000, 0, -15)
    work = np.random.default_rng(0).normal(100, 5, (2, len(ago))).cumsum(axis=1)
    is_up = ((ago > 27_200) | (ago <= 20_000)) & ((ago > 6_200) | (ago <= 5_000))
    series = {f'work{{host="h{host}"}}': own for host, own in enumerate(work)}
    server = Prometheus(tmp_path_factory.mktemp("restarted"))
    series["up"] = np.ones(len(ago))
    server.load({name: (END - ago[is_up], own[is_up]) for name, own in series.items()})
    yield server.start()
    server.stop()


@pytest.fixture(scope="module")
def interrupted(tmp_path_factory, options):
    """It was down for 20 minutes, for 90 seconds and for two hours, and hosts died soon after.

    Soon after the first time, one host's `heat` doubled for a while, and another's fell.
    """
    ago = np.arange(150_000, 0, -15)
    is_up = np.ones(len(ago), bool)
    for back, length in (60_000, 1_200), (45_000, 90), (25_000, 7_200):
        is_up &= (ago > back + length) | (ago <= back)
    server, series = Prometheus(tmp_path_factory.mktemp("interrupted")), {}
    for host, death in enumerate([0, 0, 57_300, 24_400] + [0] * 2):
        load, seen = np.random.default_rng(host).normal(10, 1, len(ago)), is_up & (ago > death)
        heat = load * np.where((ago < 59_000) & (ago > 58_000), {0: 2, 1: 0.3}.get(host, 1), 1)
        own = {"up": 1 + 0 * load, "load": load, "work": load.cumsum(), "heat": heat}
        for name, values in (own | {"fuel": heat.cumsum()}).items():
            series[f'{name}{{host="h{host}"}}'] = END - ago[seen], values[seen]
    server.load(series)
    yield server.start()
    server.stop()


@pytest.mark.parametrize(
    ("queries", "window_points"),
    [
        (["rate(work[1h])"], 500_000),
        (["increase(work[1h])", "load"], 300),
        (["load - load offset 3h"], 500_000),
        (["rate(work[5m] offset 3h) - rate(work[5m])", "load"], 500_000),
        (["sum_over_time(load[1h])"], 500_000),
        (["avg_over_time(rate(work[5m])[1h:1m])"], 500_000),
    ],
)
def test_a_query_that_meets_an_outage_later_pages_only_for_the_hosts_that_died(
    cli, interrupted, monkeypatch, queries, window_points
):
    monkeypatch.setattr(source_module, "WINDOW_POINTS", window_points)
    command = ["backtest", "--prometheus", interrupted.url, "--key=host", "--backfill=70000s"]
    command += [f"--query={query}" for query in queries]
    pages = {}
    for event in cli(*command, "--from", END - 62_000, "--until", END).objects:
        if event["event"] == "opened" and "scraped nothing" not in event["summary"]:
            pages.setdefault(event["key"], END - seconds_of(event["time"]))
    assert pages == pytest.approx({"h2": 57_300 - 750, "h3": 24_400 - 750}, abs=900)


@pytest.mark.parametrize(
    "query",
    [
        "sum_over_time(heat[1h])",
        "sum_over_time(heat[3h])",
        "avg_over_time(rate(fuel[5m])[1h:1m])",
    ],
)
def test_a_plain_fault_pages_while_an_outage_is_in_the_range(cli, interrupted, query):
    command = ["backtest", "--prometheus", interrupted.url, "--key=host", "--backfill=70000s"]
    command += [f"--query=x={query}", "--from", END - 59_500, "--until", END - 58_000]
    pages = {}
    for event in cli(*command, "--no-group").objects:
        assert END - seconds_of(event["time"]) < 59_000
        pages.setdefault(event["key"], event["features"][0])
    assert pages.keys() == {"h0", "h1"}
    # A long sum rises slowly, so it may page before it has quite left its range.
    places = {
        key: (one["value"] - one["low"]) / (one["high"] - one["low"]) for key, one in pages.items()
    }
    assert places["h0"] > 0.75 and places["h1"] < 0.25


@pytest.mark.parametrize(
    ("query", "limit", "is_past"),
    [
        ("sum_over_time(load[1h])", "..1000", True),
        ("sum_over_time(load[1h])", "2000..", False),
        ("rate(work[1h])", "0.9..", True),
        ("rate(work[1h])", "0.6..", False),
        ("1 - rate(work[1h])", "..0.4", False),
    ],
)
def test_a_limit_pages_after_an_outage_unless_the_gap_explains_it(
    cli, interrupted, query, limit, is_past
):
    command = ["backtest", "--prometheus", interrupted.url, f"--limit=x={limit}"]
    command += ["--query=x=" + query.replace("[", '{host="h0"}[')]
    events = cli(*command, "--from", END - 57_400, "--until", END - 56_700).objects
    assert [event["kind"] for event in events] == ["limit"] * is_past
