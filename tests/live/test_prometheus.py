import json
import time
from urllib.parse import parse_qs

import numpy as np
import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

from benchmarks.live import servers  # noqa: E402
from benchmarks.live.servers import until  # noqa: E402
from river_sonar.records import Fields  # noqa: E402
from river_sonar.servers.endpoints import Endpoint, tls_context  # noqa: E402
from river_sonar.servers.problems import LiveError  # noqa: E402
from river_sonar.sources import prometheus as source_module  # noqa: E402
from river_sonar.sources import promql  # noqa: E402
from river_sonar.sources.prometheus import PrometheusSource  # noqa: E402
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
    server.load(
        {
            'clock{host="a"}': (times, counts),
            'clock{host="b \\"<é>"}': (times, -counts),
            'stops{host="a"}': (times[:11_900], counts[:11_900]),
            'steady{host="a"}': (times, 0 * counts),
        }
    )
    yield server.start()
    server.stop()


@pytest.fixture
def source_of(cleanup):
    def source_of(server, *queries, keys=("host",), said=None, **options):
        endpoint = Endpoint.of("Prometheus", server.url, "http", tls_context(None))
        say = (said if said is not None else []).append
        queries = [Query.of(query) for query in queries]
        source = PrometheusSource(endpoint, queries, keys, say, **{"step": 1} | options)
        cleanup(source.stop)
        source.start()
        return source

    return source_of


def history(source):
    batches = []
    until(lambda: batches.append(source.take(0.1)) or not source.is_in_history)
    return [batch for batch in batches if batch is not None]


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


def test_a_sample_that_prometheus_only_repeats_is_no_reading(stored, source_of):
    (batch,) = history(source_of(stored, "stops", "steady", backfill=2_000))
    stops, steady = batch.values.T
    assert batch.seconds[~np.isnan(stops)].max() - stored.origin == 11_899 + 2
    assert (steady == 0).all()


def test_values_that_are_no_numbers_are_read(stored, source_of):
    queries = ["steady / 0", "(steady + 1) / 0", "(steady - 1) / 0", "steady + 1e-300"]
    (batch,) = history(source_of(stored, *queries, backfill=5))
    np.testing.assert_equal(batch.values[0], [np.nan, np.inf, -np.inf, 1e-300])


def test_a_step_on_which_a_query_fails_holds_up_no_other(stored, source_of):
    clashing = "clock{host='a'} + on() group_left() (clock == 11500 or clock == -11500)"
    said = []
    batches = history(source_of(stored, "steady", clashing, backfill=1_000, said=said))
    assert sum(map(len, batches)) == 1_000
    assert "many-to-many" in "".join(said)


def test_a_reply_over_the_limit_is_asked_for_in_parts(stored, source_of, monkeypatch):
    monkeypatch.setattr(promql, "MOST_REPLY_BYTES", 20_000)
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


def test_one_empty_answer_among_others_is_named(stored, source_of):
    said = []
    source_of(stored, "clock", "clok", said=said)
    assert "'clok' is empty" in said[0]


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


def test_a_server_that_hangs_times_out_and_the_clock_goes_on(receiver, source_of, monkeypatch):
    monkeypatch.setattr(promql, "REPLY_SECONDS", 0.2)
    monkeypatch.setattr(source_module, "LAST_RETRY_SECONDS", 0.1)

    def answer(body):
        values = [[float(parse_qs(body.decode())["start"][0]), "1"]]
        data = {"result": [{"metric": {}, "values": values}]}
        return 200, json.dumps({"status": "success", "data": data}).encode()

    receiver.reply = answer
    source = source_of(receiver, "sum(x)", keys=[])
    receiver.reply = lambda body: time.sleep(2) or answer(body)
    assert "did not answer within 0.2 seconds" in until(lambda: source.problems.outage).text
    stalled = source.record()["next"] / 1000
    until(lambda: source.clock() > stalled + 1)


@pytest.mark.parametrize(
    "option, name",
    [("load=node_load1", "load"), ('up{job="a"}', 'up{job="a"}'), ("up == 1", "up == 1")],
)
def test_a_query_may_have_a_name(option, name):
    assert Query.of(option).name == name
