"""Prometheus's range queries, as arrays."""

import re
from typing import NamedTuple, Self

import msgspec
import numpy as np

from ..readers.results import Floats
from ..servers.endpoints import Endpoint
from ..servers.http import Client, TooMuch
from ..servers.problems import LiveError, Problems

REPLY_SECONDS = 30.0
MOST_REPLY_BYTES = 64 * 2**20
# Series times steps. Many brief series make a small reply, and large arrays.
MOST_POINTS = 4_000_000
# Prometheus repeats the last sample of a series that stops, for this long.
LOOKBACK_MS = 300_000

_NAMED = re.compile(r"\s*([^\W\d][\w.-]*)\s*=(?![=~])(.+)", re.DOTALL)
_SELECTOR = re.compile(r"\s*[\w:]*\s*(\{[^{}]*\})?\s*")
_decode_numbers = msgspec.json.Decoder(list[float], strict=False).decode  # "NaN" and "Inf" too


class BadQuery(LiveError):
    """Prometheus cannot parse the query."""


class Unanswerable(TooMuch):
    """The query fails on the data of these steps, or would load too much of it."""


_REFUSALS = {400: BadQuery, 422: Unanswerable, 503: TooMuch}  # the last is its own timeout


class Query(NamedTuple):
    name: str
    text: str

    @classmethod
    def of(cls, option: str) -> Self:
        """From `NAME=PROMQL`, or from a query that is its own name."""
        named = _NAMED.fullmatch(option)
        return cls(named[1], named[2].strip()) if named else cls(option.strip(), option.strip())


class Series(NamedTuple):
    labels: dict[str, str]
    values: Floats  # one for each step, and NaN where there is none


class _Series(msgspec.Struct):
    metric: dict[str, str]
    values: msgspec.Raw = msgspec.Raw(b"[]")  # native histograms come without any


class _Data(msgspec.Struct):
    result: list[_Series] = []


class _Answer(msgspec.Struct):
    status: str
    data: _Data | None = None
    error: str = ""
    warnings: list[str] = []


class Prometheus:
    """Times are whole milliseconds, as they are in the server."""

    def __init__(self, endpoint: Endpoint, step: int, problems: Problems) -> None:
        self.endpoint = endpoint
        self._client = Client(endpoint, REPLY_SECONDS, MOST_REPLY_BYTES)
        self._step = step
        self._problems = problems

    def readings(self, query: str, start: int, n_steps: int) -> list[Series]:
        """As `ask`, without the repeats of a sample that is more than two steps old.

        Those would look like a stuck sensor. Only a plain selector's samples tell their age.
        """
        step = self._step
        if 2 * step >= LOOKBACK_MS or not _SELECTOR.fullmatch(query):
            return self.ask(query, start, n_steps)
        found = self.ask(query, start - step, n_steps + 1)
        repeats = [values[1:] == values[:-1] for _, values in found]
        found = [Series(labels, values[1:]) for labels, values in found]
        if any(repeat.any() for repeat in repeats):
            stamped = self.ask(f"timestamp({query})", start, n_steps)
            stamps = {_identity(labels): values for labels, values in stamped}
            oldest = (start + step * (np.arange(n_steps) - 2)) / 1000
            for (labels, values), repeat in zip(found, repeats, strict=True):
                values[repeat & (stamps.get(_identity(labels), oldest) < oldest)] = np.nan
        return found

    def ask(self, query: str, start: int, n_steps: int) -> list[Series]:
        end = start + (n_steps - 1) * self._step
        times = {"start": start, "end": end, "step": self._step}
        form = {"query": query} | {name: f"{ms / 1000:.3f}" for name, ms in times.items()}
        status, body = self._client.post("/api/v1/query_range", data=form)
        try:
            answer = msgspec.json.decode(body, type=_Answer)
            if answer.status == "success" and answer.data is not None:
                for warning in answer.warnings:
                    self._problems.warn_once(f"{self.endpoint} says: {self._quoted(warning)}.")
                if len(answer.data.result) * n_steps > MOST_POINTS:
                    raise TooMuch(f"{query!r} gives too many series.")
                return [self._on_steps(series, start, n_steps) for series in answer.data.result]
        except (msgspec.DecodeError, ValueError, RecursionError):
            if status != 200:
                raise LiveError(self._client.refusal(status)) from None
            raise LiveError(
                f"{self.endpoint} did not answer as Prometheus does. Check the URL."
            ) from None
        if status not in _REFUSALS:
            raise LiveError(self._client.refusal(status))
        kind = _REFUSALS[status]
        raise kind(f"{self.endpoint} refused the query {query!r}: {self._quoted(answer.error)}.")

    def _on_steps(self, series: _Series, start: int, n_steps: int) -> Series:
        # [[1741942800,"0.5"],...] decodes several times faster as one flat list.
        flat = bytes(series.values).translate(None, b"[]").replace(b'"+', b'"')
        numbers = _decode_numbers(b"[%b]" % flat)
        times, found = np.fromiter(numbers, np.float64, len(numbers)).reshape(-1, 2).T
        steps = np.rint((times * 1000 - start) / self._step)
        is_asked = (steps >= 0) & (steps < n_steps)
        values = np.full(n_steps, np.nan)
        values[steps[is_asked].astype(np.intp)] = found[is_asked]
        return Series(series.metric, values)

    def _quoted(self, words: str) -> str:
        return self.endpoint.without_secrets(words)[:300].rstrip(".")


def _identity(labels: dict[str, str]) -> frozenset[tuple[str, str]]:
    """What stays of a series' labels in a function's result."""
    return frozenset(pair for pair in labels.items() if pair[0] != "__name__")
