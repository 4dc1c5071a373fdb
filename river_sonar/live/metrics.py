"""What `/metrics` tells Prometheus."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent import futures

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ..destinations.labels import key_parts, label_names
from ..incidents.events import KINDS
from .page import LivePage

PATIENCE_SECONDS = 0.3

_OF_A_RANGE = {
    "reading": "The latest value that had an expected range.",
    "expected_low": "The low end of that range.",
    "expected_high": "The high end of that range.",
}


class Metrics(Collector):
    def __init__(self, page: LivePage, keys: Sequence[str]) -> None:
        self._page = page
        # Prometheus sets the first two itself, to name the service that it scrapes.
        self._key_labels = label_names(keys, taken=("instance", "job", "reading"))
        self._reader = futures.ThreadPoolExecutor(1)
        self._read: futures.Future[list[Metric]] | None = None
        self._reading: futures.Future[list[Metric]] | None = None

    def collect(self) -> Iterator[Metric]:
        """While a long batch is being judged, the model's figures are those from before it."""
        if self._reading is None or self._reading.done():
            self._read, self._reading = self._reading, self._reader.submit(self._of_the_model)
        reading = self._reading
        futures.wait([reading], PATIENCE_SECONDS)
        yield from (reading if reading.done() else self._read or reading).result()
        yield from self._of_the_servers()

    def _of_the_model(self) -> list[Metric]:
        service = self._page.service
        with service.paused() as run:
            n_open = Counter(event.kind for event in run.open_incidents)
            n_keys, n_ready, n_rows = len(run.monitors), run.n_ready, service.n_rows
            scores = [(key_parts(key), score) for key, score in service.scores.items()]
            n_over = sum(map(len, service.ranges.values())) - (most := service.most_ranges)
            every = (
                ([*key_parts(key), str(name)], by_key[key])
                for key in service.scores
                for name, by_key in service.ranges.items()
                if key in by_key
            )
            ranges = list(itertools.islice(every, most))
        if n_over > 0 and most:
            service.own_problems.warn_once(
                f"/metrics has reached --max-ranges {most}, and leaves the other ranges out."
            )
        labels = [*self._key_labels, "reading"]
        return [
            *(
                _family(name, about, labels, ((parts, numbers[place]) for parts, numbers in ranges))
                for place, (name, about) in enumerate(_OF_A_RANGE.items())
            ),
            _one("ranges_left_out", "Ranges beyond --max-ranges.", max(0, n_over)),
            _family("score", "The latest row's score.", self._key_labels, scores),
            _one("keys", "Keys that have a model.", n_keys),
            _one("keys_ready", "Keys whose warm-up is over.", n_ready),
            _by("kind", "open_incidents", "Incidents open now.", {k: n_open[k] for k in KINDS}),
            _one("rows_total", "Rows judged.", n_rows),
        ]

    def _of_the_servers(self) -> Iterator[Metric]:
        service = self._page.service
        source, journal, senders = service.source, service.journal, service.senders
        opened: dict[str, int] = {kind: service.n_opened[kind] for kind in KINDS}
        yield _by("kind", "incidents_total", "Incidents that paged.", opened)
        skipped = service.n_skipped
        yield _one("skipped_total", "Bad messages or series, and rows beyond --max-keys.", skipped)
        yield _one("source_up", "Whether the source answers.", source.problems.outage is None)
        problems = Counter(problem.name for problem in self._page.problems)
        yield _by("problem", "problems", "What is wrong now, as /healthz describes.", problems)
        yield _one("lag_seconds", "How far the rows are behind the present.", source.lag)
        by_destination = [
            (
                "failed_deliveries_total",
                "Tries that failed.",
                {c.name: c.n_failures for c in senders},
            ),
            ("waiting_events", "Events not yet delivered.", journal.n_waiting()),
            ("dropped_events_total", "Events that will never be delivered.", journal.n_dropped),
        ]
        for name, about, values in by_destination:
            yield _by("destination", name, about, values)


def _one(name: str, about: str, value: float) -> Metric:
    return _family(name, about, [], [([], value)])


def _by(label: str, name: str, about: str, values: Mapping[str, float]) -> Metric:
    return _family(name, about, [label], [([part], value) for part, value in values.items()])


def _family(
    name: str, about: str, labels: list[str], samples: Iterable[tuple[list[str], float]]
) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"river_sonar_{name}", about, labels=labels)
    for parts, value in samples:
        family.add_metric(parts, value)
    return family
