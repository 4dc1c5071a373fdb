"""The report's HTML. It has no script, and its policy forbids any, as well as any request."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from importlib import resources

import numpy as np

from ..incidents import Event
from ..incidents.events import KINDS, Kind
from ..lengths import duration
from .charts import incident_charts, key_strip, overview
from .chunk import ROW, TIME
from .excerpt import Excerpt
from .findings import Findings
from .text import moment, plural, text, zone
from .timeline import MAX_KEYS

MAX_LISTED_KEYS = 200
# The rest of the keys, and of the incidents, start folded.
UNFOLDED_KEYS = 12
UNFOLDED_INCIDENTS = 3
LONGEST_STORY = 400

POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def render_page(title: str, findings: Findings) -> str:
    style = resources.files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    if findings.timeline.n_rows:
        sections = [part(findings) for part in (_summary, _open, _overview, _ended, _keys)]
    else:
        sections = ['<p class="note">No rows were scored.</p>']
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{text(title)}</title><style>{style}</style></head>\n"
        f'<body><main><p class="brand">river-sonar</p><h1>{text(title)}</h1>\n'
        f"{''.join(sections)}</main></body></html>\n"
    )


def _summary(findings: Findings) -> str:
    timeline = findings.timeline
    alarms = int(timeline.alarms.sum())
    tiles = [
        f"{len(findings.still_open):,} open at the end",
        plural(findings.by_kind.total(), "incident"),
        plural(timeline.n_rows, "row"),
        f"{plural(alarms, 'alarm')} ({alarms / timeline.n_rows:.2%})",
        plural(int(timeline.restarts.sum()), "restart"),
    ]
    if findings.has_keys:
        more = " and more" if findings.has_unlisted_keys else ""
        tiles.insert(2, plural(len(findings.slots), "key") + more)
    start, end = moment(np.fmin.reduce(timeline.earliest)), moment(np.fmax.reduce(timeline.latest))
    clock = f" {zone(findings.offsets)}" if ":" in end else ""
    period = f'<p class="note">{start} to {end}{clock}</p>' if start else ""
    cells = "".join("<div><b>{}</b> <span>{}</span></div>".format(*t.split(" ", 1)) for t in tiles)
    return f'{period}<div class="tiles">{cells}</div>\n'


def _overview(findings: Findings) -> str:
    width = findings.timeline.width
    legend = [("series", "score")]
    if width > 1:
        legend = [("series", f"mean score of {width:,} rows"), ("range", "lowest to highest")]
    legend += [("threshold", "threshold"), ("restart", "restart"), ("anomaly", "anomaly open")]
    entries = "".join(f'<span><i class="{style}"></i>{name}</span>' for style, name in legend)
    heading = "Score, all keys together" if findings.has_keys else "Score"
    return (
        f'<section id="overview"><h2>{heading}</h2><div class="card"><p class="legend">{entries}'
        f'</p><div class="wide">{overview(findings.timeline)}</div></div></section>\n'
    )


def _keys(findings: Findings) -> str:
    if not findings.has_keys:
        return ""
    timeline, slots = findings.timeline, findings.slots
    alarms, rows = timeline.key_alarms.sum(axis=1), timeline.key_rows.sum(axis=1)
    n_open = Counter(event.key for event in findings.still_open.values())
    drawn = {excerpt.opened.key: id for id, excerpt in findings.excerpts.items()}

    def kinds(key: Hashable) -> Counter[Kind]:
        return findings.by_key.get(key) or Counter()

    def line(key: Hashable) -> str:
        slot = slots[key]
        name = f'<a href="#i{text(drawn[key])}">{text(key)}</a>' if key in drawn else text(key)
        cells = [name, _badges(kinds(key)) or "none", f"{n_open[key]:,}"]
        cells += [f"{alarms[slot]:,}", f"{rows[slot]:,}", key_strip(timeline, slot)]
        return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>\n"

    def table(keys: list[Hashable]) -> str:
        names = "Key", "Incidents", "Open", "Alarms", "Rows", "Alarms over the run"
        head = "".join(f"<th>{name}</th>" for name in names)
        body = "".join(map(line, keys))
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"

    listed = heapq.nlargest(
        MAX_LISTED_KEYS,
        slots,
        key=lambda key: (n_open[key], kinds(key).total(), alarms[slots[key]]),
    )
    tables = table(listed[:UNFOLDED_KEYS])
    if rest := listed[UNFOLDED_KEYS:]:
        tables += (
            f"<details><summary>{plural(len(rest), 'more key')}</summary>{table(rest)}</details>"
        )
    note = f"{len(findings.by_key):,} of {plural(len(slots), 'key')} had an incident."
    if len(listed) < len(slots):
        note += f" The {len(listed)} with most, open ones first, are listed."
    if findings.has_unlisted_keys:
        note += f" Keys after the first {MAX_KEYS:,} count only in the totals."
    return (
        f'<section id="keys"><h2>Keys</h2><p class="note">{note}</p>'
        f'<div class="card wide">{tables}</div></section>\n'
    )


def _open(findings: Findings) -> str:
    if not findings.still_open:
        return ""
    kinds = Counter(event.kind for event in findings.still_open.values())
    excerpts = [excerpt for excerpt in findings.excerpts.values() if not excerpt.closed]
    return _incidents("open", "Open", kinds, excerpts, [])


def _ended(findings: Findings) -> str:
    kinds = findings.by_kind - Counter(event.kind for event in findings.still_open.values())
    excerpts = [excerpt for excerpt in findings.excerpts.values() if excerpt.closed]
    notes = [] if findings.by_kind else ["No incident opened."]
    if findings.n_opened_earlier:
        notes.append(f"{plural(findings.n_opened_earlier, 'incident')} of an earlier run ended.")
    heading = "Ended" if kinds else "Incidents"
    return _incidents("incidents", heading, kinds, excerpts, notes) if kinds or notes else ""


def _incidents(
    anchor: str, heading: str, kinds: Counter[Kind], excerpts: list[Excerpt], notes: list[str]
) -> str:
    if kinds.total() > len(excerpts):
        notes.append(
            f"The latest {len(excerpts)} of {kinds.total():,} are drawn. "
            "<code>detect --incidents</code> lists them all."
        )
    if excerpts:
        notes.append("Newest first. The green band is what was expected, and the fault is shaded.")
    newest_first = sorted(excerpts, key=lambda excerpt: -excerpt.opened.row)
    cards = "".join(
        _incident(excerpt, unfolded=index < UNFOLDED_INCIDENTS)
        for index, excerpt in enumerate(newest_first)
    )
    return (
        f'<section id="{anchor}"><h2>{heading}</h2>'
        f'<p class="note">{_badges(kinds)} {" ".join(notes)}</p>{cards}</section>\n'
    )


def _incident(excerpt: Excerpt, unfolded: bool) -> str:
    opened, closed = excerpt.opened, excerpt.closed
    key = "" if opened.key is None else f'<span class="key">{text(opened.key)}</span> '
    severity = '<span class="badge critical">critical</span> ' * (opened.severity == "critical")
    when = moment(opened.time) or f"row {opened.row:,}"
    if opened.since is not None:
        when = f"since {moment(opened.since)}"
    elif (opened.wrong_rows or 0) > 1:
        when += f", after {opened.lasted}"
    story = f"Opened at {_place(opened)}."
    if closed is None:
        so_far = _so_far(excerpt)
        state = f'<span class="state open">still open{so_far and f" after {so_far}"}</span>'
    else:
        ending = "dismissed" if closed.dismissed else closed.outcome
        fault = "wrong" if opened.kind == "anomaly" else opened.kind
        lasted = closed.lasted and f", {fault} for {closed.lasted}"
        state = f'<span class="state">{ending}{lasted}</span>'
        story += f" {ending.capitalize()} at {_place(closed)}."
    # The anchor is inside the fold, so that a link to it unfolds the incident.
    return (
        f'<details class="card incident"{" open" if unfolded else ""}><summary>'
        f'<span class="badge {opened.kind}">{opened.kind}</span> {severity}'
        f'<span class="subject">{key}{text(_subject(excerpt), LONGEST_STORY)}</span> '
        f'<span class="when">{when}</span> {state}</summary>'
        f'<p class="note" id="i{text(opened.id)}">{story} Id <code>{text(opened.id)}</code></p>'
        f"{incident_charts(excerpt)}</details>\n"
    )


def _subject(excerpt: Excerpt) -> str:
    """The page's own words, brought up to date."""
    opened, closed = excerpt.opened, excerpt.closed
    if opened.kind == "silent" and not closed and opened.time and opened.wrong_seconds:
        return f"no rows since {moment(opened.time - opened.wrong_seconds)}"
    if opened.kind == "silent" and closed:
        return replace(opened, wrong_seconds=closed.wrong_seconds).story
    return replace(opened, wrong_rows=None, wrong_seconds=None).story


def _so_far(excerpt: Excerpt) -> str:
    """From the first wrong row to the key's latest."""
    opened = excerpt.opened
    later = excerpt.table[excerpt.table[:, ROW] > opened.row]
    if not len(later):
        return ""
    start = opened.time if opened.since is None else opened.since
    if start is not None and later[-1, TIME] > start:
        return duration(later[-1, TIME] - start)
    return plural((opened.wrong_rows or 0) + len(later) + excerpt.n_left_out, "row")


def _place(event: Event) -> str:
    return (
        f"row {event.row:,}" if event.time is None else f"{moment(event.time)} (row {event.row:,})"
    )


def _badges(kinds: Counter[Kind]) -> str:
    return " ".join(
        f'<span class="badge {kind}">{kinds[kind]:,} {kind}</span>'
        for kind in reversed(KINDS)
        if kinds[kind]
    )
