"""Sources and destinations, built from their options."""

import ssl
from argparse import Namespace

from ..destinations.alertmanager import Alertmanager
from ..destinations.destination import Destination
from ..destinations.stdout import StandardOutput
from ..destinations.webhook import Webhook
from ..records import Fields
from ..run.messages import CommandError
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
from .console import say

# The first of each is required.
_OPTIONS = {
    "prometheus": ("query", "step", "backfill", "delay"),
    "mqtt": ("topic", "time", "ignore", "missing", "category"),
}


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


def source_options(arguments: Namespace) -> list[object]:
    names = [*_OPTIONS, *sum(_OPTIONS.values(), ()), "ca_file", "client_cert", "client_key"]
    names += ["limit"] if arguments.prometheus else []
    return [getattr(arguments, name) for name in (*names, "timezone", "peers", "planned")]


def reading_names(arguments: Namespace) -> tuple[str, ...]:
    """Empty for MQTT, whose readings are not known before they come."""
    return tuple(Query.of(option).name for option in arguments.query or ())


def source_of(
    arguments: Namespace,
    keys: list[str],
    settings: Settings,
    saved: Fields | None,
    span: tuple[float, float] | None,
    at_work: set[Key],
) -> Source:
    """`saved` is the source's last `record`, and `span` the times of a backtest."""
    tls = _tls(arguments)
    problems = Problems(say)
    if arguments.prometheus:
        queries = [Query.of(option) for option in arguments.query]
        planned = None
        if name := settings.planned:
            query = Query(name, dict(queries).get(name, Query.of(name).text))
            planned = PlannedQuery(query, keys, at_work)
            if not (queries := [other for other in queries if other != query]):
                raise CommandError(f"--planned takes {name!r}, so no --query is left to watch.")
        return PrometheusSource(
            Endpoint.of("Prometheus", arguments.prometheus, "http", tls),
            queries,
            keys,
            problems,
            step=arguments.step,
            backfill=arguments.backfill,
            delay=arguments.delay,
            saved=saved,
            planned=planned,
            span=span,
            limits=settings.limit,
        )
    parser = MessageParser(
        keys,
        problems,
        time=arguments.time,
        zone=zone_of(settings.timezone),
        ignore=arguments.ignore or (),
        categories=settings.text_columns(keys),
        missing=arguments.missing or (),
        planned=settings.planned,
        saved=saved,
    )
    endpoint = Endpoint.of("MQTT", arguments.mqtt, "mqtt", tls)
    inbox = Inbox(arguments.state) if arguments.state else None
    return MqttSource(endpoint, arguments.topic, parser, problems, inbox=inbox, saved=saved)


def destinations_of(
    arguments: Namespace, keys: list[str], page: str | None
) -> dict[str, Destination]:
    """Named by kind and place: a URL may be a secret, and a mended one must get what waited."""
    tls = _tls(arguments)
    found: dict[str, Destination] = {"stdout": StandardOutput()}
    for place, url in enumerate(arguments.alertmanager or [], start=1):
        endpoint = Endpoint.of("Alertmanager", url, "http", tls)
        found[f"alertmanager-{place}"] = Alertmanager(
            endpoint, keys, page, holds=bool(arguments.state)
        )
    webhooks = [*(secret("WEBHOOK_URL") or "").split(), *(arguments.webhook or [])]
    for place, url in enumerate(webhooks, start=1):
        found[f"webhook-{place}"] = Webhook(Endpoint.of("Webhook", url, "http", tls))
    return found


def _tls(arguments: Namespace) -> ssl.SSLContext:
    return tls_context(arguments.ca_file, arguments.client_cert, arguments.client_key)
