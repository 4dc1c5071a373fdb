"""The options of sources and destinations. Unlike `servers`, this needs no extra."""

from argparse import ArgumentParser
from typing import Any

from . import values


def add_sources(parser: ArgumentParser) -> None:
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
        type=code,
        metavar="CODE",
        help="a code for no reading, or none",
    )

    add = parser.add_argument_group("TLS, for every server").add_argument
    add("--ca-file", metavar="FILE", help="also trust the certificate authorities in this file")
    add("--client-cert", metavar="FILE", help="show this certificate to servers that ask for one")
    add("--client-key", metavar="FILE", help="its private key, if that is in a file of its own")


def code(text: str) -> float | str:
    return text if text == "none" else float(text)


def add_destinations(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("where pages go").add_argument
    repeated: dict[str, Any] = {"action": "append", "metavar": "URL"}
    add("--alertmanager", **repeated, help="send alerts here; repeat it for each of a cluster")
    add("--webhook", **repeated, help="POST each event's JSON here; can be repeated")
