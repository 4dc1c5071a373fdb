"""The parts of a live service, built from its options and its saved state."""

import ssl
from argparse import Namespace
from dataclasses import dataclass, replace
from typing import Self

from ..destinations.alertmanager import Alertmanager
from ..destinations.destination import Destination
from ..destinations.labels import key_parts
from ..destinations.stdout import StandardOutput
from ..destinations.webhook import Webhook, webhook_endpoints
from ..readers import Layout
from ..readers.names import field_of
from ..readers.options import contradiction
from ..records import Fields, Record
from ..run.messages import CommandError
from ..run.rows import UNNAMED_TIME
from ..run.run import Run
from ..run.settings import Settings
from ..servers.endpoints import Endpoint
from ..servers.problems import Problems
from ..servers.secrets import secret
from ..servers.tls import tls_context
from ..sources.inbox import Inbox
from ..sources.messages import MessageParser
from ..sources.mqtt import MqttSource
from ..sources.prometheus import PrometheusSource
from ..sources.prometheus_planned import PlannedQuery
from ..sources.promql import Query
from ..sources.source import Key, Source
from ..times import zone_of
from .console import say, warn

# The first of each is required.
_OPTIONS = {
    "prometheus": ("query", "step", "backfill", "delay"),
    "mqtt": ("topic", "time", "ignore", "missing", "category"),
}


@dataclass(frozen=True)
class Setup:
    """Options that fit each other and the saved run. Making one changes nothing."""

    arguments: Namespace
    kind: str  # of the source
    keys: list[str]
    settings: Settings
    removed: set[str]  # readings that the saved run has, and that are gone or have another query
    at_work: set[Key]  # the saved run's keys for which planned work is under way

    @classmethod
    def of(cls, arguments: Namespace, saved: Run | None) -> Self:
        kind, keys = source_kind(arguments), _keys(arguments, saved)
        # MQTT's readings are not known before they come.
        queries = list(map(Query.of, arguments.query or ()))
        names, ignored = tuple(query.name for query in queries), set(arguments.ignore or ())
        known = saved.readings if saved else set()
        removed = {n for n in known if (n not in names if names else ignored & {n, field_of(n)})}
        removed |= known & {arguments.planned}
        before = saved.settings.without(removed) if saved else None
        settings = Settings.of(vars(arguments), before, learned=known - removed)
        measures = {query.name: query.measure(keys) for query in queries}
        settings = replace(settings, key=tuple(keys), measures=measures)
        for name, measure in saved.settings.measures.items() if saved else ():
            if name in known and measures.get(name, measure) != measure:
                removed.add(name)
        if settings.peers and not keys:
            raise CommandError("--peers compares keys. Pass --key LABEL too.")
        if names:
            names += (settings.planned,) * bool(settings.planned)  # which may be a query itself
            layout = Layout("prometheus", names, UNNAMED_TIME, tuple(keys), None, {}, ())
            settings = settings.fitted_to(layout, "Prometheus", warn)
        if saved and saved.n_rows and saved.last_time is None:
            raise CommandError(
                f"{arguments.state} was learned from rows without times, and live rows have them. "
                "Start again with a new state file."
            )
        at_work = {tuple(key_parts(key)) for key in saved.keys_at_work} if saved else set()
        return cls(arguments, kind, keys, settings, removed, at_work)

    def new_run(self) -> Run:
        return Run.new(self.settings, time=UNNAMED_TIME, keyed=bool(self.keys))

    def source(self, position: Record | None, span: tuple[float, float] | None = None) -> Source:
        """`position` is a source's last `record`, and `span` the times of a backtest."""
        saved = None if position is None else Fields(position, self.kind)
        return self._mqtt(saved) if self.kind == "mqtt" else self._prometheus(saved, span)

    @property
    def source_options(self) -> list[object]:
        """When any of these changes, the source must be built again."""
        names = [self.kind, *_OPTIONS[self.kind], "ca_file", "client_cert", "client_key"]
        names += ["timezone", "peers", "planned"] + [
            "limit" if self.kind == "prometheus" else "counter"
        ]
        return [getattr(self.arguments, name) for name in names]

    def destinations(self, page: str | None) -> dict[str, Destination]:
        """Named by kind and place, since a URL may be a secret."""
        arguments, tls = self.arguments, self._tls()
        found: dict[str, Destination] = {"stdout": StandardOutput()}
        for place, url in enumerate(arguments.alertmanager or [], start=1):
            endpoint = Endpoint.of("Alertmanager", url, "http", tls)
            found[f"alertmanager-{place}"] = Alertmanager(
                endpoint, self.keys, page, holds=bool(arguments.state)
            )
        webhooks = [*(secret("WEBHOOK_URL") or "").split(), *(arguments.webhook or [])]
        for place, endpoint in enumerate(webhook_endpoints(webhooks, tls), start=1):
            found[f"webhook-{place}"] = Webhook(endpoint)
        return found

    def _prometheus(self, saved: Fields | None, span: tuple[float, float] | None) -> Source:
        arguments, planned = self.arguments, None
        queries = [Query.of(option) for option in arguments.query]
        if name := self.settings.planned:
            query = Query(name, dict(queries).get(name, Query.of(name).text))
            planned = PlannedQuery(query, self.keys, self.at_work)
            if not (queries := [other for other in queries if other != query]):
                raise CommandError(f"--planned takes {name!r}, so no --query is left to watch.")
        return PrometheusSource(
            Endpoint.of("Prometheus", arguments.prometheus, "http", self._tls()),
            queries,
            self.keys,
            Problems(say),
            step=arguments.step,
            backfill=arguments.backfill,
            delay=arguments.delay,
            saved=saved,
            planned=planned,
            span=span,
            limits=self.settings.limit,
        )

    def _mqtt(self, saved: Fields | None) -> Source:
        arguments, settings, problems = self.arguments, self.settings, Problems(say)
        parser = MessageParser(
            self.keys,
            problems,
            time=arguments.time,
            zone=zone_of(settings.timezone),
            ignore=arguments.ignore or (),
            categories=settings.text_columns(self.keys),
            missing=arguments.missing or (),
            planned=settings.planned,
        )
        endpoint = Endpoint.of("MQTT", arguments.mqtt, "mqtt", self._tls())
        inbox = Inbox(arguments.state) if arguments.state else None
        return MqttSource(endpoint, arguments.topic, parser, problems, inbox=inbox, saved=saved)

    def _tls(self) -> ssl.SSLContext:
        arguments = self.arguments
        return tls_context(arguments.ca_file, arguments.client_cert, arguments.client_key)


def source_kind(arguments: Namespace) -> str:
    """The name of the chosen source, once the options are found to fit it."""
    chosen = [kind for kind in _OPTIONS if getattr(arguments, kind)]
    if len(chosen) != 1:
        raise CommandError("watch needs one source: --prometheus URL or --mqtt URL.")
    for kind, options in _OPTIONS.items():
        given = [option for option in options if getattr(arguments, option) is not None]
        if kind in chosen and options[0] not in given:
            raise CommandError(f"--{kind} needs at least one --{options[0]}.")
        if kind not in chosen and given:
            raise CommandError(f"--{given[0]} applies only to --{kind}.")
    if arguments.step == 0:
        raise CommandError("--step must be longer than 0.")
    return chosen[0]


def _keys(arguments: Namespace, saved: Run | None) -> list[str]:
    own = Fields(saved.position.get("watch", {}) if saved else {}, "watch")
    before = own.value("keys", list) if own else None
    if before is not None and arguments.key not in (None, before):
        raise CommandError(contradiction("--key", arguments.key, before))
    keys = arguments.key or before or []
    if saved and saved.is_fleet != bool(keys):
        raise CommandError(
            f"{arguments.state} was made {'with' if saved.is_fleet else 'without'} --key. "
            "Do the same here, or start again with a new state file."
        )
    return keys
