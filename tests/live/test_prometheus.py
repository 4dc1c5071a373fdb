import email.utils
import json
import re
import struct
import time
from types import SimpleNamespace
from urllib.parse import parse_qsl

import numpy as np
import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

import httpx  # noqa: E402

from benchmarks.live import servers  # noqa: E402
from benchmarks.live.servers import until  # noqa: E402
from river_sonar.records import Fields  # noqa: E402
from river_sonar.servers.endpoints import Endpoint  # noqa: E402
from river_sonar.servers.problems import LiveError, Problems  # noqa: E402
from river_sonar.servers.tls import tls_context  # noqa: E402
from river_sonar.sources import prometheus as source_module  # noqa: E402
from river_sonar.sources import prometheus_api, prometheus_lulls  # noqa: E402
from river_sonar.sources.prometheus import PrometheusSource  # noqa: E402
from river_sonar.sources.prometheus_rows import RowFetcher  # noqa: E402
from river_sonar.sources.promql import Query  # noqa: E402

N_STORED = 12_000  # more than Prometheus gives in one answer


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A server whose `clock` reads the seconds since `origin`, each second, and on for a while."""
    if not servers.program("prometheus"):
        pytest.skip("needs Debian's package prometheus")
    server = servers.Prometheus(tmp_path_factory.mktemp("prometheus"))
    server.origin = origin = int(time.time()) - N_STORED - 100
    counts = np.arange(N_STORED + 700)
    times = origin + counts
    # The server was down for 100 seconds, a while ago.
    scraped = (counts % 5 == 0) & ((counts < 11_500) | (counts >= 11_600))
    server.load(
        {
            'up{host="a"}': (times[scraped], 1 + 0 * counts[scraped]),
            'work_total{host="a"}': (times[scraped], counts[scraped]),
            'clock{host="a"}': (times, counts),
            'clock{host="b \\"<é>"}': (times, -counts),
            'stops{host="a"}': (times[:11_900], counts[:11_900]),
            'steady{host="a"}': (times, 0 * counts),
        }
    )
    yield server.start()
    server.stop()


@pytest.fixture
def source_of(cleanup, monkeypatch):
    monkeypatch.setattr(source_module, "FIRST_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(source_module, "LAST_RETRY_SECONDS", 0.05)

    def source_of(server, *queries, keys=("host",), said=None, **options):
        endpoint = Endpoint.of("Prometheus", server.url, "http", tls_context())
        say = (said if said is not None else []).append
        queries = [Query.of(query) for query in queries]
        source = PrometheusSource(endpoint, queries, keys, Problems(say), **{"step": 1} | options)
        cleanup(source.stop)
        source.start()
        return source

    return source_of


def history(source):
    batches = []
    until(lambda: batches.append(source.take(0.1)) or not source.is_in_history)
    return [batch for batch in batches if batch is not None]


def rows_from(source, until_time):
    batches = []

    def is_there():
        batch = source.take(0.1)
        batches.extend([] if batch is None else [batch])
        return batches and batches[-1].seconds[-1] >= until_time

    until(is_there)
    return [np.concatenate([getattr(b, part) for b in batches]) for part in ("seconds", "values")]


def saved_at(seconds):
    return Fields({"step": 1000, "next": int(seconds) * 1000, "first_live": 0}, "saved")


def problems_of(source):
    source.take(0.05)
    return {problem.name: problem.text for problem in source.problems.current}


@pytest.fixture
def front(stored, receiver):
    """Stands in for Thanos or Mimir. `edit` may change the stored server's answers to ranges."""

    def reply(body):
        form = dict(parse_qsl(body.decode()))
        path = "query_range" if "start" in form else "query"
        answer = client.post(f"{stored.url}/api/v1/{path}", data=form).json()
        refusal = "start" in form and receiver.edit(form, answer)
        return refusal or (200, json.dumps(answer).encode())

    receiver.reply, receiver.edit = reply, lambda form, answer: None
    with httpx.Client(trust_env=False) as client:
        yield receiver


def test_history_comes_in_time_order_with_each_step_once(stored, source_of):
    source = source_of(stored, "clock", "twice=2 * clock", backfill=N_STORED)
    batches = history(source)
    assert len(batches) > 1 and batches[0].names == ("clock", "twice")
    seconds = np.concatenate([batch.seconds for batch in batches]) - stored.origin
    assert (seconds == np.repeat(seconds[0] + np.arange(N_STORED), 2)).all()
    assert [key for batch in batches for key in batch.keys] == [("a",), ('b "<é>',)] * N_STORED
    clock = seconds * np.tile([1, -1], N_STORED)
    assert ([clock, 2 * clock] == np.concatenate([batch.values for batch in batches]).T).all()


def test_a_later_run_goes_on_at_the_next_step_and_ignores_backfill(stored, source_of):
    first = source_of(stored, "clock", backfill=60)
    last = history(first)[-1].seconds[-1]
    second = source_of(stored, "clock", backfill=600, saved=Fields(first.record(), "saved"))
    assert not second.is_in_history
    assert until(lambda: second.take(0.1)).seconds[0] == last + 1
    with pytest.raises(LiveError, match="made with --step 1s"):
        source_of(stored, "clock", step=5, saved=Fields(first.record(), "saved"))


@pytest.mark.parametrize("selector", ["stops", 'stops{host=~"a{1,2}|\\"}"} # note'])
def test_a_sample_that_prometheus_only_repeats_is_no_reading(stored, source_of, selector):
    (batch,) = history(source_of(stored, selector, "steady", backfill=2_000))
    stops, steady = batch.values.T
    assert batch.seconds[~np.isnan(stops)].max() - stored.origin == 11_899 + 2
    assert (steady == 0).all()


def test_values_that_are_no_numbers_are_read(stored, source_of):
    queries = ["steady / 0", "(steady + 1) / 0", "(steady - 1) / 0", "steady + 1e-300"]
    (batch,) = history(source := source_of(stored, *queries, backfill=5))
    assert "'steady / 0' has given no finite number" in source.problems.current[0].text
    np.testing.assert_equal(batch.values[0], [np.nan, np.inf, -np.inf, 1e-300])


def test_a_step_on_which_a_query_fails_holds_up_no_other(stored, source_of):
    clashing = "clock{host='a'} + on() group_left() (clock == 11500 or clock == -11500)"
    said = []
    batches = history(source_of(stored, "steady", clashing, backfill=1_000, said=said))
    assert sum(map(len, batches)) == 1_000
    assert "many-to-many" in "".join(said)


def test_a_reply_over_the_limit_is_asked_for_in_parts(stored, source_of, monkeypatch):
    monkeypatch.setattr(prometheus_api, "MOST_REPLY_BYTES", 20_000)
    batches = history(source_of(stored, "clock", backfill=2_000))
    assert len(batches) > 3 and sum(map(len, batches)) == 4_000


@pytest.mark.parametrize(
    "query, keys, cause",
    [
        ("rate(clock", ["host"], r"refused the query 'rate\(clock': .*parse error"),
        ("clock[5m]", ["host"], "range vector"),
        ("clok", ["host"], "no data for any query"),
        ("clock", [], "several series .* Pass --key host"),
        ("clock", ["pod"], "no label 'pod' for --key. Its labels are: __name__, host"),
    ],
)
def test_a_query_that_cannot_work_is_refused_at_the_start(stored, source_of, query, keys, cause):
    with pytest.raises(LiveError, match=cause):
        source_of(stored, query, keys=keys)


def test_a_query_is_a_problem_for_as_long_as_it_matches_nothing(front, source_of):
    front.edit = lambda form, answer: (
        answer["data"].update(result=[]) if "2" in form["query"] else 0
    )
    source = source_of(front, "clock", "2 * clock")
    assert "'2 * clock' is empty" in problems_of(source)["empty_query"]
    front.edit = lambda form, answer: None
    until(lambda: not problems_of(source))


def test_series_that_are_only_native_histograms_are_a_problem(prometheus, receiver, source_of):
    # Only Protocol Buffers carry them: a histogram `h` with one observation, in its zero bucket.
    histogram = b"\x08\x01\x28\x06\x31" + struct.pack("<d", 0.001) + b"\x38\x01"
    family = b"\x0a\x01h\x18\x04\x22%c\x3a%c%b" % (len(histogram) + 2, len(histogram), histogram)
    kind = "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; "
    headers = {"Content-Type": kind + "encoding=delimited"}
    receiver.reply = lambda _: (200, bytes([len(family)]) + family, headers)
    prometheus.targets = [receiver.url.removeprefix("http://")]
    prometheus.flags = ["--enable-feature=native-histograms"]
    prometheus.start()
    until(lambda: '"histogram"' in servers.get(f"{prometheus.url}/api/v1/query?query=h"))
    source = source_of(prometheus, "h", keys=[])
    assert "histogram_quantile" in until(lambda: problems_of(source).get("native_histograms"))


@pytest.mark.parametrize(
    "query, name",
    [("clock", "series_left_out"), ("steady + on() group_left() clock", "failing_query")],
)
def test_a_restart_goes_on_with_the_queries_that_work(stored, source_of, query, name):
    source = source_of(stored, query, "steady", keys=[], saved=saved_at(time.time() - 3))
    _, values = rows_from(source, 0)
    np.testing.assert_equal(values[0], [np.nan, 0])
    assert list(problems_of(source)) == [name]


def test_steps_that_the_server_did_not_scrape_are_a_gap_and_make_no_rate_dip(stored, source_of):
    source = source_of(stored, "rate(work_total[30s])", saved=saved_at(stored.origin + 11_490))
    seconds, rates = rows_from(source, stored.origin + 11_700)
    assert rates.min() > 0.9
    start, end = np.array(source.gap) - stored.origin
    assert 11_495 <= start <= 11_505 and 11_600 <= end <= 11_630
    assert (np.diff(seconds) > 1).sum() == 1


@pytest.mark.parametrize(
    "mark",
    [
        {"isPartial": True},
        {"warnings": ["receive series from 10.0.0.7:10901: rpc error: code = Unavailable"]},
        {"warnings": ["one shard was skipped"]},
    ],
)
def test_the_steps_of_a_partial_answer_are_asked_for_again(front, source_of, mark):
    source, seconds = source_of(front, "clock + 0", step=0.1), []

    def take():
        batch = source.take(0.05)
        seconds.extend(() if batch is None else batch.seconds)

    until(lambda: take() or seconds)
    front.edit = lambda form, answer: answer["data"]["result"].pop() and answer.update(mark)
    assert "partial answers" in until(lambda: take() or source.problems.outage).text
    assert source.clock() is None
    front.edit, mended = lambda form, answer: None, time.time()
    until(lambda: take() or seconds[-1] > mended)
    steps = np.rint((np.array(seconds) - seconds[0]) * 10)
    assert (steps == np.arange(len(steps)) // 2).all() and not source.problems.current


@pytest.mark.parametrize(
    "warning", ['PromQL info: metric might not be a counter: "errors"', "this API is deprecated"]
)
def test_a_harmless_warning_is_said_once_and_stalls_nothing(front, source_of, warning):
    front.edit, said = lambda form, answer: answer.update(warnings=[warning]), []
    source = source_of(front, "clock", backfill=60, said=said)
    assert sum(map(len, history(source))) == 120 and not source.problems.current
    assert "".join(said).count(warning) == 1


def test_answers_that_stay_partial_are_watched_and_stay_a_problem(front, source_of, monkeypatch):
    monkeypatch.setattr(source_module, "PARTIAL_SECONDS", 0.2)
    front.edit = lambda form, answer: answer.update(isPartial=True)
    source = source_of(front, "clock")
    rows_from(source, 0)
    assert list(problems_of(source)) == ["partial_answers"]


@pytest.mark.parametrize("is_json", [True, False])
def test_a_range_over_the_server_s_limit_is_asked_for_in_parts(front, source_of, is_json):
    why = "the total query time range exceeds the limit"
    refusal = 400, (json.dumps({"status": "error", "error": why}) if is_json else why).encode()
    front.edit = lambda form, _: float(form["end"]) - float(form["start"]) > 300 and refusal
    assert sum(map(len, history(source_of(front, "clock", backfill=1_000)))) == 2_000


@pytest.mark.parametrize("status, is_date", [(429, False), (503, True)])
def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(front, source_of, status, is_date):
    free_at, asked_at = int(time.time()) + 2, []

    def edit(form, answer):
        asked_at.append(time.time())
        date = email.utils.formatdate(free_at, usegmt=True)
        return len(asked_at) == 1 and (status, b"", {"Retry-After": date if is_date else "2"})

    front.edit = edit
    rows_from(source_of(front, "clock"), 0)
    assert asked_at[1] >= free_at - 0.01


def test_a_tenant_is_sent_and_not_repeated(front, source_of, monkeypatch):
    monkeypatch.setenv("RIVER_SONAR_PROMETHEUS_HEADERS", "X-Scope-OrgID: hush\nX-Other: b")
    front.edit = lambda *_: (400, b'{"status": "error", "error": "bad query of hush"}')
    with pytest.raises(LiveError, match=r"bad query of \*\*\*"):
        source_of(front, "clock")
    assert {headers["X-Scope-OrgID"] for headers in front.headers} == {"hush"}


def test_victoria_metrics_gives_each_live_step_its_own_sample(victoria_metrics, source_of):
    url, now = victoria_metrics.start().url, int(time.time())
    lines = "".join(f"clock {second} {second}000\n" for second in range(now - 99, now + 99))
    httpx.post(f"{url}/api/v1/import/prometheus", content=lines, trust_env=False)
    query = f"{url}/api/v1/query?query=clock&nocache=1"
    until(lambda: servers.get(f"{url}/internal/force_flush") or '"value"' in servers.get(query))
    source = source_of(victoria_metrics, "clock", keys=[])
    seconds, values = rows_from(source, source.record()["next"] / 1000 + 2)
    assert (np.diff(seconds) == 1).all() and (values[:, 0] == seconds).all()
    assert seconds[-1] < time.time() - 29 and not source.problems.current


def test_an_empty_history_is_refused_too(stored, source_of):
    with pytest.raises(LiveError, match="no data for any query"):
        history(source_of(stored, "clok", backfill=60))


@pytest.mark.parametrize(
    "status, body, cause",
    [
        (200, b"<html>Sign in</html>", "did not answer as Prometheus does"),
        (401, b"", "401 Unauthorized. Check RIVER_SONAR_PROMETHEUS_TOKEN"),
        (404, b"", "404 Not Found. Check the URL"),
    ],
)
def test_another_kind_of_server_is_named(receiver, source_of, status, body, cause):
    receiver.reply = lambda _: (status, body)
    with pytest.raises(LiveError, match=cause):
        source_of(receiver, "clock")


def test_a_server_that_hangs_is_an_outage_which_stops_the_clock(front, source_of, monkeypatch):
    monkeypatch.setattr(prometheus_api, "REPLY_SECONDS", 0.5)
    source = source_of(front, "clock")
    front.edit = lambda *_: time.sleep(2)
    assert "did not answer within 0.5" in until(lambda: problems_of(source).get("outage"))
    assert source.clock() is None


@pytest.mark.parametrize(
    "option, name",
    [("load=node_load1", "load"), ('up{job="a"}', 'up{job="a"}'), ("up == 1", "up == 1")],
)
def test_a_query_may_have_a_name(option, name):
    assert Query.of(option).name == name


@pytest.mark.parametrize(
    ("query", "fresh"),
    [
        ('1 - a{b="}c"} / job:d:sum', '1 - <a{b="}c"}> / <job:d:sum>'),
        ("sum by (a) (b) > bool 1e3 # c", "sum by (a) (<b>) > bool 1e3 # c"),
        ("a * on (b) group_left c or rate(d [5m])", "<a> * on (b) group_left <c> or rate(d [5m])"),
        ('max_over_time((order + {a="b"})[1h:5m])', 'max_over_time((<order> + <{a="b"}>)[1h:5m])'),
        ('rate(a{b="c"}[5m]) + vector(Inf)', None),
        ("a - a offset 1d", "<a> - last_over_time(a[9ms] offset 1d)"),
        ("a / a @ 9 offset 1d / a offset 1d @ 9", "<a> / a @ 9 offset 1d / a offset 1d @ 9"),
        ("max_over_time(a[1h:] offset 1d) + b", "max_over_time(a[1h:] offset 1d) + <b>"),
        ("(absent(sum(a) + b) or c)", "(absent(sum(a) + b) or <c>)"),
        ('a{b="@end()"} @ end()', '<a{b="@end()"}>'),
    ],
)
def test_an_expression_can_be_made_blind_to_old_samples(stored, query, fresh):
    fresh = fresh and re.sub(r"<(\S+)>", r"last_over_time(\1[9ms])", fresh)
    assert Query.of(query).of_fresh_samples(9) == fresh
    assert httpx.post(f"{stored.url}/api/v1/query", data={"query": fresh or query}).is_success


@pytest.mark.parametrize(
    "query",
    [
        "2 * stops",
        "2 * stops offset 20s",
        "2 * stops @ end()",
        "2 * stops + steady @ {origin}",
        '2 * stops or absent(stops{{host="a"}})',
        "2 * sum by (host) (stops) or 0 * steady",
    ],
)
def test_an_expression_does_not_repeat_a_series_that_stopped(stored, source_of, query):
    steady = ["max by (host) (steady) + 1", 'absent(none{host="a"})', "1 + steady offset 1m"]
    after_outage = saved_at(stored.origin + 11_850)
    source = source_of(stored, query.format(origin=stored.origin), *steady, saved=after_outage)
    _, values = rows_from(source, stored.origin + 12_050)
    assert (values[:, 0] == 2 * 11_899).sum() == pytest.approx(90, abs=1)
    assert (values[:, 1:] == 1).all()


def test_a_long_range_is_withheld_from_the_first_step_after_a_long_outage(prometheus, monkeypatch):
    back = int(time.time()) // 60 * 60 - 3_600 + 5
    times = np.r_[back - 20_000 : back - 7_200 : 5, back : back + 3_000 : 5]
    prometheus.load({"up": (times, 1 + 0 * times), "work": (times, times - times[0])})
    endpoint = Endpoint.of("Prometheus", prometheus.start().url, "http", tls_context())
    problems, queries = Problems(print), [Query.of("rate(work[30m])")]
    api = prometheus_api.PrometheusApi(endpoint, 15_000, problems)
    fetcher, values = RowFetcher(api, queries, (), 15_000, problems), []
    for now in range(back - 65, back + 2_400, 15):
        with monkeypatch.context() as clock:  # as live, when no later minute can be read
            clock.setattr(prometheus_lulls, "time", SimpleNamespace(time=lambda now=now: now))
            batch = fetcher.fetch(1000 * now, 1, is_present=True).batch
        values += [] if batch is None else [batch.values.item()]
    assert len(values) == 160 and np.isnan(values[:120]).all()
    assert np.nanmin(values) == pytest.approx(1) == values[-20]
