"""`river-sonar status`: what a state knows."""

import datetime as dt
import json
import time
from argparse import Namespace
from typing import Any

from ..destinations.labels import key_text
from ..lengths import duration
from ..run import requests
from ..run.messages import CommandError, count
from ..run.state_file import StateFile
from ..times import written_zone, zone_of
from ..times.epochs import is_date
from .console import warn, write

_MOST_RECENT = 20


def main(arguments: Namespace) -> None:
    status = _status(arguments.state)
    lines = [json.dumps(status)] if arguments.json else _lines(status)
    write("".join(f"{line}\n" for line in lines))


def _status(state: str) -> dict[str, Any]:
    file, deadline = StateFile(state), time.monotonic() + requests.ANSWER_SECONDS / 2
    while is_running := file.has_writer:
        try:
            return {"running": True, **requests.ask(file, "status", None)}
        except CommandError as error:
            if not isinstance(error, requests.NotTaken) or time.monotonic() > deadline:
                warn(f"{error} This is its last checkpoint.")
                break
    return {"running": is_running, **file.read_existing().status()}


def _lines(status: dict[str, Any]) -> list[str]:
    keys, recent, zone = status["keys"], status["recent"][::-1], _zone(status)
    latest = f", the latest at {status['last_time']}" if status["last_time"] else ""
    lines = [
        f"{'Running' if status['running'] else 'Stopped'}: {count(status['rows'], 'row')}{latest}."
    ]

    lines += ["", f"Open incidents: {len(status['open']) or 'none'}"]
    lines += [_incident(event, event["severity"], zone, []) for event in reversed(status["open"])]
    more = f", the newest {_MOST_RECENT} of them here" if len(recent) > _MOST_RECENT else ""
    lines += ["", f"Recent incidents: {len(recent) or 'none'}{more}"]
    for past in recent[:_MOST_RECENT]:
        ended = past["ended"]
        outcome = "dismissed" if past["dismissed"] else ended["event"]
        notes = [f"{duration(ended['wrong_seconds'])} in all"] if ended["wrong_seconds"] else []
        notes += ["accepted by time"] * (ended["by"] == "time")
        lines.append(_incident(past["opened"], outcome, zone, notes))

    lines += ["", f"Mutes: {len(status['mutes']) or 'none'}"]
    lines += [_mute(mute, zone) for mute in status["mutes"]]

    if [key["key"] for key in keys] == [None]:
        return [*lines, "", f"Warm-up: {'over' if keys[0]['ready'] else 'not over yet'}"]
    lines += ["", f"Keys: {len(keys):,}, of which {sum(key['ready'] for key in keys):,} ready"]
    for key in keys:
        name = key_text(key["key"])
        name = name if name.isprintable() else repr(name)
        state = "ready" if key["ready"] else "warming up"
        lines.append(f"  {state:<10} {count(key['rows'], 'row'):>15}  {name}")
    return lines


def _zone(status: dict[str, Any]) -> dt.tzinfo:
    """That of `--timezone`, or else the latest row's own."""
    return zone_of(status["timezone"]) or written_zone(status["last_time"]) or dt.UTC


def _incident(opened: dict[str, Any], state: str, zone: dt.tzinfo, notes: list[str]) -> str:
    when = _date(opened["time"], zone) or f"row {opened['row']:,}"
    if since := _date(opened["since"], zone):
        notes = [f"since {since}", *notes]
    summary = opened["summary"] + f" [{', '.join(notes)}]" * bool(notes)
    return f"  {opened['id']}  {when}  {opened['kind']:<8}  {state:<10}  {summary}"


def _mute(mute: dict[str, Any], zone: dt.tzinfo) -> str:
    if mute["reason"] == "planned":
        return f"  {mute['id']}  {mute['summary']}"
    expires = _date(mute["expires"], zone)
    return f"  {mute['id']}  {mute['summary']}" + (expires and f" [expires {expires} if unused]")


def _date(seconds: float | None, zone: dt.tzinfo) -> str:
    """Empty for a time that is none, or that counts from some other start than 1970."""
    if seconds is None or not is_date(seconds):
        return ""
    return f"{dt.datetime.fromtimestamp(seconds, zone):%Y-%m-%d %H:%M:%S %Z}"
