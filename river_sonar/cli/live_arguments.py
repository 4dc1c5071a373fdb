"""The commands for a monitor that keeps running, and for trying one on history."""

from argparse import ArgumentParser
from typing import Any

from . import values

MOST_RANGES = 10_000

_WATCH = """Learn from Prometheus or MQTT as the readings come, and send each incident's
events to standard output, Alertmanager and webhooks. Needs the extra "live"."""

_WATCH_NOTES = """Secrets come from the environment: RIVER_SONAR_TOKEN guards --listen, and each
server has its own, such as RIVER_SONAR_MQTT_PASSWORD (with mqtt://USER@HOST)
or RIVER_SONAR_PROMETHEUS_TOKEN. Add _FILE to a name to read a file.

examples:
  river-sonar watch --prometheus http://localhost:9090 --query node_load1 \\
    --key instance --backfill 14d --alertmanager http://localhost:9093 \\
    --state nodes.state --listen 9464
  river-sonar watch --mqtt mqtt://localhost --topic 'plant/+/+' --key topic:2"""

_BACKTEST = """Run watch's set-up over stored history, page nobody, and exit. Writes the events
that watch would have raised, and ends with a summary. Needs the extra "live"."""

_RUNNING = "\nIf watch or detect is running on the state, that process writes the events."

_ACCEPT = 'Take open incidents as the new normal, with an "accepted" event for each.' + _RUNNING

_DISMISS = (
    "Say that an open or recent incident was a false page. This makes a mute: the same\n"
    "thing again stays quiet, and a larger or longer one still pages." + _RUNNING
)

_UNDO = (
    "Take back a mute that status lists: a dismiss, an accept, planned work, or a\n"
    "pause that was learned as routine. What is still wrong pages at the next row." + _RUNNING
)

_MUTE = """Say that work is planned. Nothing pages or is learned in that time, and what is
still wrong afterwards pages. It works on a stopped state and on a running one."""

_STATUS = "List a state's keys, their warm-up, its open and recent incidents, and its mutes."


def add_commands(commands: Any) -> None:
    watch = commands.add_parser(
        "watch",
        help="watch Prometheus or MQTT, and page through Alertmanager",
        usage="%(prog)s (--prometheus URL --query PROMQL | --mqtt URL --topic FILTER) [options]",
        description=_WATCH,
        epilog=_WATCH_NOTES,
    )
    watch.add_argument("--check", action="store_true", help="try the options and servers, and exit")
    backtest = commands.add_parser(
        "backtest",
        help="see what watch would have paged, in Prometheus's history",
        usage="%(prog)s --from 30d --prometheus URL --query PROMQL [options]",
        description=_BACKTEST,
    )
    add = backtest.add_argument_group("the backtest").add_argument
    moment: dict[str, Any] = {"type": values.time_or_length, "metavar": "TIME"}
    add("--from", dest="start", **moment, help="a time, or how long ago, such as 30d")
    add("--until", **moment, help="the same (default: now)")
    add("--report", metavar="FILE.html", help="at the end, also draw the run as one web page")
    for parser in (watch, backtest):
        _add_sources(parser)
        _add_destinations(parser)
        _add_page_and_state(parser)
        _add_readings(parser)

    def on_state(name: str, about: str, description: str) -> Any:
        parser = commands.add_parser(name, help=about, description=description)
        parser.add_argument("state", metavar="STATE", help="the --state of detect or watch")
        return parser.add_argument

    add = on_state("status", "show what a state knows", _STATUS)
    add("--json", action="store_true", help="write it as one JSON object")
    add = on_state("accept", "take an open incident as the new normal", _ACCEPT)
    add("id", metavar="ID", nargs="?", help="the incident's id (default: all)")
    add = on_state("dismiss", "say that a page was false", _DISMISS)
    add("id", metavar="ID", help="the incident's id")
    add = on_state("mute", "neither page nor learn during planned work", _MUTE)
    add("--for", dest="length", required=True, type=values.length, help="how long, such as 2h")
    add("--from", dest="start", type=values.time, metavar="TIME", help="its start (default: now)")
    add("--key", action="append", help="only this key, as status names it; can be repeated")
    add = on_state("undo", "take back a mute, or an accept", _UNDO)
    add("id", metavar="ID", help="the mute's id, which is that of the incident it came from")


def _add_sources(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("from Prometheus").add_argument
    add("--prometheus", metavar="URL", help="the server, such as http://localhost:9090")
    add("--query", action="append", metavar="[NAME=]PROMQL", help="a reading; can be repeated")
    length: dict[str, Any] = {"type": values.length, "metavar": "LENGTH"}
    add("--step", **length, help="the time between rows (default: 1m)")
    add("--backfill", **length, help="on the first start, learn this much history, such as 14d")
    add("--delay", **length, help="ask for each step this late (default: a step, at most 10s)")

    add = parser.add_argument_group("from MQTT").add_argument
    add("--mqtt", metavar="URL", help="the broker: mqtt://HOST:PORT, or mqtts:// for TLS")
    add("--topic", action="append", metavar="FILTER", help="such as plant/#; can be repeated")
    add("--time", metavar="FIELD", help="the field with the time (default: time, timestamp or ts)")
    add("--ignore", action="append", metavar="NAME", help="leave this field or topic out")
    add("--category", action="append", metavar="FIELD", help="this field holds codes or text")
    add(
        "--missing",
        action="append",
        type=values.code,
        metavar="CODE",
        help="a code for no reading, or none",
    )

    add = parser.add_argument_group("TLS, for every server").add_argument
    add("--ca-file", metavar="FILE", help="also trust the certificate authorities in this file")
    add("--client-cert", metavar="FILE", help="show this certificate to servers that ask for one")
    add("--client-key", metavar="FILE", help="its private key, if that is in a file of its own")


def _add_destinations(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("where pages go").add_argument
    repeated: dict[str, Any] = {"action": "append", "metavar": "URL"}
    add("--alertmanager", **repeated, help="send alerts here; repeat it for each of a cluster")
    add("--webhook", **repeated, help="POST each event's JSON here; can be repeated")


def _add_page_and_state(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the page and the state").add_argument
    add(
        "--listen",
        type=values.address,
        metavar="[HOST:]PORT",
        help="serve the page, /metrics and /healthz (default host: 127.0.0.1)",
    )
    add(
        "--public-url",
        type=values.page_url,
        metavar="URL",
        help="the page's address in alerts' links",
    )
    add(
        "--max-ranges",
        type=values.whole_number,
        metavar="N",
        help=f"the most ranges in /metrics, one for each key and reading (default: {MOST_RANGES})",
    )
    add("--state", metavar="FILE", help="go on from this file, and keep what is learned in it")


def _add_readings(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("readings", "All but --timezone can be repeated.").add_argument
    add(
        "--timezone",
        type=values.zone,
        metavar="ZONE",
        help="such as Europe/Berlin: their wall clock",
    )
    add(
        "--key",
        action="append",
        metavar="LABEL",
        help="keep a model for each value of this label. For MQTT: a JSON field, topic, or "
        "topic:N for the topic's Nth level",
    )
    reading: dict[str, Any] = {"action": "append", "metavar": "NAME"}
    add("--log", **reading, help="learn the logarithm of this heavy-tailed reading")
    add("--counter", **reading, help="watch the rate of this running total")
