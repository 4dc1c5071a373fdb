"""The answers to several queries, as a row for each key and step."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Flags, FloatArray
from ..engine.faults import WITHHELD
from ..readers import Batch
from ..servers.http import TooMuch
from ..servers.problems import LiveError, Problems
from .prometheus_absences import LONGEST_SPOILED_RANGE_SECONDS, Absences, Times
from .prometheus_api import PrometheusApi, QueryResult, TimeSeries, Unanswerable
from .prometheus_lulls import Lulls
from .prometheus_planned import PlannedQuery
from .promql import Query
from .source import Gap, Key, batch_of, rows_of

LimitsByName = Mapping[str, tuple[float | None, float | None]]

# What is usual for a key is a sample of each half hour of a week.
_USUAL_STEP, _USUAL_STEPS, _FEWEST_USUAL = 1_800_000, 336, 12


class Steps(NamedTuple):
    """What was fetched for some steps in a row."""

    batch: Batch | None
    end: int  # the first step after them
    gap: Gap | None
    partial: str  # why data may be lacking

    def cut_at_empty_steps(self, start: int, step: int) -> Iterator["Steps"]:
        """A step with no row comes by itself, so that a silence is seen when it would be live."""
        batch, taken = self.batch, 0
        seconds = np.zeros(0) if batch is None or batch.seconds is None else batch.seconds
        steps = np.arange(start, self.end, step)
        ends = np.searchsorted(seconds, (steps + step / 2) / 1000)
        is_last = np.diff(ends, prepend=0) == 0
        is_last |= np.append(is_last[1:], True)
        for last, end in zip(steps[is_last].tolist(), ends[is_last].tolist(), strict=True):
            rows = batch if end > taken else None
            if rows and end - taken < len(rows):
                rows = rows_of(rows, slice(taken, end))
            yield self._replace(batch=rows, end=last + step)
            taken = end


class RowFetcher:
    """Times are milliseconds. What keeps a query from giving readings becomes a problem."""

    def __init__(
        self,
        api: PrometheusApi,
        queries: Sequence[Query],
        key_labels: Sequence[str],
        step: int,
        problems: Problems,
        planned: PlannedQuery | None = None,
        limits: LimitsByName | None = None,
    ) -> None:
        self.n_series = 0  # in the widest of the last answers
        self.n_skipped = 0
        self._api = api
        self._queries = queries
        self._names = tuple(
            query.name for query in [*queries, *([planned.query] if planned else [])]
        )
        if len(set(self._names)) < len(self._names):
            raise LiveError("Two queries have the same name. Give each its own: NAME=PROMQL.")
        self._key_labels = key_labels
        self._planned, self._limits = planned, limits or {}
        self._step = step
        self._problems = problems
        self.absences = Absences(api, queries, step)
        reaches = {query: 1000 * max(query.fragile_spans)[0] for query in queries}
        self._far_reaching = {
            query
            for query, reach in reaches.items()
            if reach > 1000 * min(query.range_seconds, LONGEST_SPOILED_RANGE_SECONDS)
        }
        self._lulls = Lulls(api, max(reaches.values()))
        self._usual: dict[Query, tuple[int, dict[Key, tuple[float, float]]]] = {}  # and its end
        self._numeric: set[Query] = set()  # the queries that have given a number

    def try_queries(self, now: int, *, must_fit_keys: bool) -> bool:
        """Find what is wrong while someone is there to mend it. Says if any data may exist."""
        may_have_data = False
        if self._planned:
            self._api.newest(self._planned.query, now)
        for query in self._queries:
            result = self._api.newest(query, now)
            misfits = self._by_key(query, result.series)[1]
            if misfits and must_fit_keys:
                raise LiveError(misfits[0])
            self._note_problems(query, result, misfits, is_present=True)
            self.n_series = max(self.n_series, len(result.series))
            may_have_data |= not result.is_empty
        return may_have_data

    def fetch_stored(self, start: int, n_steps: int, *, is_present: bool) -> Steps:
        """As `fetch`, for steps that nobody watched. It may give fewer than were asked for.

        A time in which the server scraped nothing becomes an absence, as it would have live.
        """
        under_way = self.absences.current
        steps = self.fetch(start, n_steps, is_present=is_present)
        times = start + np.arange(n_steps) * self._step
        is_empty = np.ones(n_steps, bool)
        if (batch := steps.batch) is not None and batch.seconds is not None:
            has_number = ~np.isnan(batch.values).all(axis=1)
            is_empty = ~np.isin(times / 1000, np.unique(batch.seconds[has_number]))
        if not (is_empty.any() and self.absences.find(times, is_empty, under_way)):
            return steps
        n_until_over = int(np.searchsorted(times, self.absences.latest)) + 1
        return self.fetch(start, min(n_steps, n_until_over), is_present=is_present)

    def fetch(self, start: int, n_steps: int, *, is_present: bool) -> Steps:
        columns: list[dict[Key, FloatArray]] = []
        n_series, partial = 0, ""
        times, is_spoiled = start + np.arange(n_steps) * self._step, np.zeros(n_steps, bool)
        withheld: dict[tuple[int, Key], Flags] = {}
        if self._far_reaching:
            self._lulls.read_for(times)
            is_spoiled |= self._lulls.touch(times, times)
        for query in self._queries:
            if (result := self._ask(query, start, n_steps)) is None:
                columns.append({})
                continue
            spoiled = self.absences.spoiled(query, times)
            column, misfits = self._by_key(query, result.series)
            self._note_problems(query, result, misfits, is_present)
            if spoiled.any():
                column = {key: np.where(spoiled, np.nan, values) for key, values in column.items()}
                is_spoiled |= spoiled
            if query in self._far_reaching:
                for key, flags in self._withhold(query, column, times).items():
                    withheld[len(columns), key] = flags
            columns.append(column)
            self.n_skipped += len(misfits)
            n_series, partial = max(n_series, len(result.series)), partial or result.partial
        self.n_series = n_series or self.n_series

        end, planned = start + n_steps * self._step, self._planned
        keys = sorted(set(planned.carried(start) if planned else ()).union(*columns))
        places = {key: place for place, key in enumerate(keys)}
        table = np.full((len(self._names), len(keys), n_steps), np.nan)
        for readings, column in zip(table, columns, strict=False):
            for key, values in column.items():
                readings[places[key]] = values
        has_row = ~np.isnan(table).all(axis=0)
        for (reading, key), flags in withheld.items():
            table[reading, places[key], flags] = WITHHELD
            has_row[places[key]] |= flags
        if planned:
            work = self._ask(planned.query, start, n_steps) or QueryResult([])
            table[-1], has_row = planned.flags(work.series, keys, has_row, start, end)
            partial = partial or work.partial
        steps, owners = np.nonzero(has_row.T)
        batch = None
        if len(steps):
            row_keys = [keys[owner] for owner in owners.tolist()] if self._key_labels else None
            batch = batch_of(self._names, table.T[steps, owners], times[steps] / 1000, row_keys)
        gap = self.absences.gap(times, is_spoiled | ~has_row.any(axis=0))
        return Steps(batch, end, gap, partial)

    def _withhold(
        self, query: Query, column: dict[Key, FloatArray], times: Times
    ) -> dict[Key, Flags]:
        """The steps at which a lull makes each key's value wrong. Blanks those within a lull.

        A key whose series has stopped keeps what the server gives for it, so it still pages.
        So does one whose last few minutes are far from all that it did before.
        """
        lulls, present = self._lulls, query.of_the_present
        is_wrong = lulls.spoil(query, times)
        if (is_unscraped := lulls.touch(times, times) | (times > lulls.silent_since)).any():
            is_wrong |= lulls.touch(times, times)
        elif not is_wrong.any():
            return {}
        self._problems.warn_once(
            f"{self._api.endpoint} has missed some scrapes. {query.name!r} is wrong at some steps, "
            "and is judged there only if its last few minutes are far from the usual."
        )
        result = self._ask(present, int(times[0]), len(times))
        recent = self._by_key(query, result.series if result else [])[0]
        is_far = self._far_from_usual(query, recent, times, is_wrong & ~lulls.spoil(present, times))
        share = np.ones(len(times))
        if query.is_tally:
            far, near = max(query.fragile_spans)
            share = lulls.share_scraped(times - int(1000 * far), times - int(1000 * near))
        withheld, nothing = {}, np.full(len(times), np.nan)
        for key in {*column, *recent}:
            values, lately = column.get(key, nothing), recent.get(key, nothing)
            column[key] = np.where(is_unscraped & np.isnan(lately), np.nan, values)
            is_doubtful = ~np.isnan(lately) & ~self._is_surely_past_limit(query, values, lately)
            withheld[key] = is_wrong & is_doubtful
            if key in is_far:
                estimate = lately if query.is_level else values / share
                column[key] = np.where(is_far[key], estimate, column[key])
                withheld[key] &= ~is_far[key]
        return withheld

    def _far_from_usual(
        self, query: Query, recent: dict[Key, FloatArray], times: Times, is_asked: Flags
    ) -> dict[Key, Flags]:
        """The steps at which a key's last few minutes are a plain fault, whatever the lull hid."""
        # The usual ends before the query's reach, so that a fault since the lull is no part of it.
        ends = (times - int(1000 * max(query.fragile_spans)[0])) // _USUAL_STEP * _USUAL_STEP
        is_far = {key: np.zeros(len(times), bool) for key in recent}
        for end in np.unique(ends[is_asked]).tolist():
            if self._usual.get(query, (None,))[0] != end:
                self._usual[query] = end, self._usual_ranges(query.of_the_present, end)
            is_served = is_asked & (ends == end)
            for key, (low, high) in self._usual[query][1].items():
                if key in recent:
                    is_far[key] |= is_served & ((recent[key] < low) | (recent[key] > high))
        return is_far

    def _usual_ranges(self, query: Query, end: int) -> dict[Key, tuple[float, float]]:
        """Each key's range in the week before, three times as wide. Earlier lulls are trimmed."""
        start = max(0, end - (_USUAL_STEPS - 1) * _USUAL_STEP)
        try:
            found = self._api.ask(query.text, start, _USUAL_STEPS, _USUAL_STEP).series
        except TooMuch:
            return {}
        ranges = {}
        for key, values in self._by_key(query, found)[0].items():
            if len(known := values[np.isfinite(values)]) >= _FEWEST_USUAL:
                low, high = np.quantile(known, [0.05, 0.95]).tolist()
                ranges[key] = 2 * low - high, 2 * high - low
        return ranges

    def _is_surely_past_limit(self, query: Query, values: FloatArray, lately: FloatArray) -> Flags:
        """Lost samples make a total too low. For the rest, the last few minutes must agree."""
        low, high = self._limits.get(query.name, (None, None))
        is_past = np.zeros(len(values), bool)
        if high is not None:
            is_past |= (values if query.is_total else np.minimum(values, lately)) > high
        if low is not None and not query.is_total:
            is_past |= np.maximum(values, lately) < low
        return is_past

    def _ask(self, query: Query, start: int, n_steps: int) -> QueryResult | None:
        try:
            result = self._api.readings(query, start, n_steps)
        except Unanswerable as error:
            if n_steps > 1:
                raise
            # It would fail on this step for ever, and hold up every later one.
            self._problems.report("failing_query", f"{error} It is left out.", query.name)
            self.n_skipped += 1
            return None
        self._problems.clear("failing_query", about=query.name)
        return result

    def _note_problems(
        self, query: Query, result: QueryResult, misfits: list[str], is_present: bool
    ) -> None:
        texts = {
            "series_left_out": misfits[0] if misfits else "",
            "native_histograms": (
                f"{query.text!r} gives native histograms, which are no readings. Ask for a number, "
                "as histogram_quantile(0.95, rate(NAME[5m])) does."
            )
            * bool(result.n_histograms),
        }
        if query not in self._numeric and any(np.isfinite(v).any() for _, v in result.series):
            self._numeric.add(query)
        if is_present and not (result.is_empty and self.absences.current):
            texts["empty_query"] = ""
            if result.is_empty:
                texts["empty_query"] = f"The answer to {query.text!r} is empty: no series matches."
            elif result.series and query not in self._numeric:
                texts["empty_query"] = f"{query.text!r} has given no finite number so far."
        for name, text in texts.items():
            if text:
                self._problems.report(name, text, query.name)
            else:
                self._problems.clear(name, about=query.name)

    def _by_key(
        self, query: Query, found: list[TimeSeries]
    ) -> tuple[dict[Key, FloatArray], list[str]]:
        """Each key's values, and why some are left out. Series that take turns are joined."""
        groups: dict[Key, list[TimeSeries]] = {}
        misfits = []
        for series in found:
            if lacking := [label for label in self._key_labels if label not in series.labels]:
                misfits.append(
                    f"A series of {query.text!r} has no label {lacking[0]!r} for --key. Its labels "
                    f"are: {', '.join(series.labels) or 'none'}. Change the query or the key."
                )
            else:
                key = tuple(series.labels[label] for label in self._key_labels)
                groups.setdefault(key, []).append(series)
        column = {}
        for key, group in groups.items():
            column[key] = group[0].values
            if len(group) > 1:
                stack = np.array([series.values for series in group])
                clash = (~np.isnan(stack)).sum(axis=0) > 1
                column[key] = np.where(clash, np.nan, np.fmax.reduce(stack))
                if clash.any():
                    misfits.append(_several(query, group))
        return column, misfits


def _several(query: Query, group: list[TimeSeries]) -> str:
    first, second = group[0].labels, group[1].labels
    label = min((name for name, _ in first.items() ^ second.items()), default="LABEL")
    return (
        f"{query.text!r} gives several series for one model, which differ in {label!r}. "
        f"Pass --key {label}, or join them in the query with sum or max."
    )
