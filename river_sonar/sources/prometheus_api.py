"""Prometheus's query API, which VictoriaMetrics, Thanos and Mimir have too, as arrays."""

import re
import time
from typing import NamedTuple

import msgspec
import numpy as np

from ..arrays import FloatArray
from ..servers.endpoints import Endpoint
from ..servers.http import HttpClient, TooMuch
from ..servers.problems import LiveError, Problems
from .promql import Query

REPLY_SECONDS, LAG_REPLY_SECONDS = 30.0, 2.0
MOST_REPLY_BYTES = 64 * 2**20
# Series times steps. Many brief series make a small reply, and large arrays.
MOST_POINTS = 4_000_000
# Prometheus repeats the last sample of a series that stops, for this long.
LOOKBACK_MS = 300_000
# An expression may join series that are scraped only once a minute.
_SLOWEST_PART_MS = 90_000
# VictoriaMetrics hides the newest samples only from steps shorter than this.
_UNHIDDEN_STEP_MS = 60_000

# The engine's remarks on a query have a prefix. Those of a store that failed are free text.
_REMARK = re.compile(r"PromQL (info|warning)|annotations omitted")
_FAILURE = re.compile(
    r"partial|incomplete|truncat|error|fail|unavailable|unreachable|refused|timeout|timed out"
    r"|deadline|store|remote.read",
    re.IGNORECASE,
)
_decode_numbers = msgspec.json.Decoder(list[float], strict=False).decode  # "NaN" and "Inf" too


class BadQuery(TooMuch):
    """The server cannot parse the query. Mimir answers the same to a range over its limit."""


class Unanswerable(TooMuch):
    """The query fails on the data of these steps, or would load too much of it."""


_REFUSALS = {400: BadQuery, 413: TooMuch, 422: Unanswerable, 503: TooMuch, 504: TooMuch}


class TimeSeries(NamedTuple):
    labels: dict[str, str]
    values: FloatArray  # one for each step, and NaN where there is none


class QueryResult(NamedTuple):
    series: list[TimeSeries]
    n_histograms: int = 0  # series that hold only native histograms
    partial: str = ""  # why data may be lacking

    @property
    def is_empty(self) -> bool:
        return not (self.series or self.n_histograms or self.partial)


class _JsonSeries(msgspec.Struct):
    metric: dict[str, str]
    values: msgspec.Raw = msgspec.Raw(b"[]")
    histograms: msgspec.Raw = msgspec.Raw()
    value: tuple[float, str] | None = None  # of an instant query


class _Data(msgspec.Struct):
    result: list[_JsonSeries] | None = None


class _JsonAnswer(msgspec.Struct, rename="camel"):
    status: str
    data: _Data | None = None
    error: str = ""
    warnings: list[str] | None = None
    is_partial: bool = False


class PrometheusApi:
    """Times are whole milliseconds, as they are in the server."""

    def __init__(self, endpoint: Endpoint, step: int, problems: Problems) -> None:
        self.endpoint = endpoint
        self._client = HttpClient(endpoint, REPLY_SECONDS, MOST_REPLY_BYTES)
        self._step = step
        self._problems = problems
        self._last_whole: dict[str, tuple[int, list[str]]] = {}  # a query's series and warnings

    def lag(self) -> float:
        """Seconds by which the server's present is behind ours: 30 on VictoriaMetrics."""
        found, _ = self._post("query", {"query": "vector(time())"}, timeout=LAG_REPLY_SECONDS)
        try:
            return time.time() - float(found[0].value[1]) if found and found[0].value else 0.0
        except ValueError:
            return 0.0

    def newest(self, query: Query, now: int) -> QueryResult:
        return self.ask(query.text, now, 1, max(self._step, _UNHIDDEN_STEP_MS))

    def readings(self, query: Query, start: int, n_steps: int) -> QueryResult:
        """As `ask`, without the repeats of a sample that is more than two steps old.

        Those would look like a stuck sensor.
        """
        step = self._step
        age = 2 * step if query.is_selector else max(2 * step, _SLOWEST_PART_MS)
        if age >= LOOKBACK_MS or not (of_fresh := query.of_fresh_samples(age)):
            return self.ask(query.text, start, n_steps)
        result = self.ask(query.text, start - step, n_steps + 1)
        repeats = [values[1:] == values[:-1] for _, values in result.series]
        series = [TimeSeries(labels, values[1:]) for labels, values in result.series]
        if not any(repeat.any() for repeat in repeats):
            return result._replace(series=series)
        # timestamp() would tell the same, in 40 times as long.
        try:
            recent = self.ask(of_fresh, start, n_steps)
        except (BadQuery, Unanswerable):  # the query may be in a dialect of PromQL
            if query.is_selector:
                raise
            return result._replace(series=series)
        fresh = {frozenset(labels.items()): values for labels, values in recent.series}
        for (labels, values), repeat in zip(series, repeats, strict=True):
            without_old = fresh.get(frozenset(labels.items()), np.nan)
            is_fallback = (without_old == 0) & (values != 0)  # as in `x or vector(0)`
            values[repeat & (np.isnan(without_old) | is_fallback)] = np.nan
        return result._replace(series=series, partial=result.partial or recent.partial)

    def ask(self, query: str, start: int, n_steps: int, step: int = 0) -> QueryResult:
        step = step or self._step
        times = {"start": start, "end": start + (n_steps - 1) * step, "step": step}
        form = {"query": query} | {name: f"{ms / 1000:.3f}" for name, ms in times.items()}
        found, body = self._post("query_range", form)
        if len(found) * n_steps > MOST_POINTS:
            raise TooMuch(f"{query!r} gives too many series.")
        numeric = [one for one in found if len(one.values) > 2 or not len(one.histograms)]
        try:
            series = [_on_steps(one, start, n_steps, step) for one in numeric]
        except (msgspec.DecodeError, ValueError):
            raise self._not_prometheus() from None
        return QueryResult(series, len(found) - len(numeric), self._partial(query, found, body))

    def _post(
        self, path: str, form: dict[str, str], **options: float
    ) -> tuple[list[_JsonSeries], _JsonAnswer]:
        status, text = self._client.post(f"/api/v1/{path}", data=form, **options)
        try:
            body = msgspec.json.decode(text, type=_JsonAnswer)
        except (msgspec.DecodeError, ValueError, RecursionError):
            if status == 200:
                raise self._not_prometheus() from None
            raise (TooMuch if status in _REFUSALS else LiveError)(
                self._client.refusal(status)
            ) from None
        if body.status == "success" and body.data is not None:
            return body.data.result or [], body
        if status not in _REFUSALS:
            raise LiveError(self._client.refusal(status))
        raise _REFUSALS[status](
            f"{self.endpoint} refused the query {form['query']!r}: {self._quoted(body.error)}."
        )

    def _partial(self, query: str, found: list[_JsonSeries], body: _JsonAnswer) -> str:
        """A warning that is not understood counts if series went missing when it came."""
        n_before, harmless = self._last_whole.get(query, (0, []))
        for warning in body.warnings or ():
            is_suspect = len(found) < n_before and warning not in harmless
            if not _REMARK.search(warning) and (is_suspect or _FAILURE.search(warning)):
                return self._quoted(warning)
            self._problems.warn_once(f"{self.endpoint} says: {self._quoted(warning)}.")
        if body.is_partial:
            return "some of its storage nodes did not answer"
        self._last_whole[query] = len(found), body.warnings or []
        return ""

    def _not_prometheus(self) -> LiveError:
        return LiveError(f"{self.endpoint} did not answer as Prometheus does. Check the URL.")

    def _quoted(self, words: str) -> str:
        return " ".join(self.endpoint.without_secrets(words).split())[:300].rstrip(".")


def _on_steps(series: _JsonSeries, start: int, n_steps: int, step: int) -> TimeSeries:
    # [[1741942800,"0.5"],...] decodes several times faster as one flat list.
    flat = bytes(series.values).translate(None, b"[]").replace(b'"+', b'"')
    numbers = _decode_numbers(b"[%b]" % flat)
    times, found = np.fromiter(numbers, np.float64, len(numbers)).reshape(-1, 2).T
    steps = np.rint((times * 1000 - start) / step)
    is_asked = (steps >= 0) & (steps < n_steps)
    values = np.full(n_steps, np.nan)
    values[steps[is_asked].astype(np.intp)] = found[is_asked]
    return TimeSeries(series.metric, values)
