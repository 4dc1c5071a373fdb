"""From cached answers to tables and a plot."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.common import machine, markdown_table
from benchmarks.quality.data import files
from benchmarks.quality.peers import PEERS
from benchmarks.quality.runs import Answers, Job
from benchmarks.quality.variants import ABLATIONS, OURS
from river_sonar.evaluate.incidents import IncidentTally
from river_sonar.filters.result import MonitorResult

SECTIONS = ("tables-clean", "tables-unlabelled", "streams-clean", "streams-unlabelled")
PLAIN = ", no hold-out"
RANDOM = "random alarms, as many as sonarc's"
ROW_MEASURES = {"ROC AUC": ".3f", "AP": ".3f", "Recall": ".3f", "Type I": ".4f", "µs a row": ".1f"}
INCIDENT_MEASURES = {
    "caught_share": ("Caught", ".0%"),
    "mean_delay": ("Delay, rows", ".0f"),
    "false_per_10k": ("False in 10,000 rows", ".1f"),
    "false_per_day": ("False a day", ".2f"),
    "open_share": ("Open on normal rows", ".1%"),
}
_FORMATS = ROW_MEASURES | {name: spec for name, (_, spec) in INCIDENT_MEASURES.items()}


class Record(NamedTuple):
    contender: str
    section: str
    name: str
    tuning: bool
    seed: int
    measures: dict[str, float]


def row_measures(labels: np.ndarray, answers: Answers) -> dict[str, float]:
    cost = {"µs a row": 1e6 * float(answers["seconds"]) / len(labels)}
    if labels.all() or not labels.any():
        return cost
    # River's MinMaxScaler can hand on NaN, which never alarms.
    scores = np.nan_to_num(answers["scores"], nan=np.nanmin(answers["scores"]))
    return cost | {
        "ROC AUC": roc_auc_score(labels, scores),
        "AP": average_precision_score(labels, scores),
        "Recall": answers["alarms"][labels].mean(),
        "Type I": answers["alarms"][~labels].mean(),
    }


def collect(jobs: Iterable[Job]) -> list[Record]:
    records = []
    for job in jobs:
        if not job.file().exists():
            continue
        kind = job.path.parent.name
        section = f"{kind}-{'clean' if job.clean else 'unlabelled'}"
        tuning = files(job.path.parents[1], kind).index(job.path) % 2 == 0
        where = (section, job.path.name.removesuffix(".csv.gz"), tuning, job.seed)
        stages = {"held": "", "plain": PLAIN} if job.contender in PEERS else {"held": ""}
        for stage, suffix in stages.items():
            answers = job.read(stage)
            measures = row_measures(job.data.labels, answers)
            if section == "streams-unlabelled" and job.contender not in ABLATIONS:
                real, random = _incident_measures(job, answers)
                measures |= real
                if job.contender == "sonarc":
                    records.append(Record(RANDOM, *where, random))
            records.append(Record(job.contender + suffix, *where, measures))
    return records


def _incident_measures(job: Job, answers: Answers) -> list[dict[str, float]]:
    unread = answers["scores"]  # the tally reads neither p-values nor thresholds
    alarms, restarts, extreme = answers["alarms"], answers["restarts"], answers["extreme"]
    result = MonitorResult(unread, unread, alarms, restarts, unread, extreme, {}, {})
    tally = IncidentTally(seed=job.seed)
    tally.update(job.data.labels, result, times=job.data.seconds())
    both = tally.counts(), tally.random_counts()
    return [{name: getattr(counts, name) for name in INCIDENT_MEASURES} for counts in both]


def _select(records: list[Record], **wanted: object) -> list[Record]:
    return [r for r in records if all(getattr(r, k) == v for k, v in wanted.items())]


def mean(records: list[Record], measure: str) -> float:
    """Over each set's seeds, then over the sets where the measure is defined."""
    by_set: dict[tuple[str, str], list[float]] = {}
    for record in records:
        if not math.isnan(value := record.measures.get(measure, math.nan)):
            by_set.setdefault((record.section, record.name), []).append(value)
    return float(np.mean([np.mean(v) for v in by_set.values()])) if by_set else math.nan


def _cell(records: list[Record], *measures: str) -> str:
    values = [(mean(records, measure), _FORMATS[measure]) for measure in measures]
    return " / ".join("-" if math.isnan(v) else format(v, spec) for v, spec in values)


def _means(records: list[Record], contenders: Sequence[str], headings: dict[str, str]) -> str:
    rows = []
    for contender in contenders:
        if own := _select(records, contender=contender):
            counts = len({r.name for r in own}), len({r.seed for r in own})
            rows.append([contender, *(_cell(own, measure) for measure in headings), *counts])
    return markdown_table(["Contender", *headings.values(), "Sets", "Seeds"], rows)


def _by_set(records: list[Record], contenders: Sequence[str], *measures: str) -> str:
    present = [c for c in contenders if _select(records, contender=c)]
    groups = {name: _select(records, name=name) for name in sorted({r.name for r in records})}
    rows = [
        [name, *(_cell(_select(group, contender=c), *measures) for c in present)]
        for name, group in (groups | {"mean": records}).items()
    ]
    return markdown_table([" / ".join(measures), *present], rows)


def _ablations(records: list[Record]) -> str:
    first_seed = _select(records, seed=1)
    rows = [
        [contender]
        + [_cell(_select(own, section=section), "ROC AUC", "AP") for section in SECTIONS]
        + [_cell(_select(own, section=SECTIONS[-1]), "Recall", "Type I")]
        for contender in ("sonarc", "sonar", *ABLATIONS)
        if (own := _select(first_seed, contender=contender))
    ]
    return markdown_table(["ROC AUC / AP, one seed", *SECTIONS, "streams: recall / Type I"], rows)


def tables(records: list[Record]) -> dict[str, str]:
    """Markdown, by the name of its marker in the docs."""
    everyone = [*OURS, *(peer + suffix for peer in PEERS for suffix in ("", PLAIN))]
    main = ["sonarc", *PEERS]
    made = {"machine": machine()}
    for section in SECTIONS:
        own = _select(records, section=section)
        made[section] = _means(own, everyone, {m: m for m in ROW_MEASURES})
        made[f"{section}-ranking"] = _by_set(own, main, "ROC AUC", "AP")
        made[f"{section}-alarms"] = _by_set(own, main, "Recall", "Type I")
    streams = _select(records, section="streams-unlabelled")
    headings = {name: heading for name, (heading, _) in INCIDENT_MEASURES.items()}
    made["cost"] = _by_set(_unlabelled(records), main, "µs a row")
    made["incidents"] = _means(streams, [*OURS, *PEERS, RANDOM], headings)
    measures = ("ROC AUC", "AP", "Recall", "Type I")
    made["restarts"] = _by_set(streams, ["sonarc", "sonar"], *measures)
    made["context"] = _by_set(streams, ["sonarc", "sonarc-context"], *measures)
    made["ablations"] = _ablations(records)
    made["ablations-tuning"] = _ablations(_select(records, tuning=True))
    made["ablations-other"] = _ablations(_select(records, tuning=False))
    return made


def _unlabelled(records: list[Record]) -> list[Record]:
    return [record for record in records if record.section.endswith("unlabelled")]


def plot(records: list[Record], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, kind in zip(figure.subplots(1, 2), ("tables", "streams"), strict=True):
        points = [
            (mean(own, "AP"), mean(own, "µs a row"), contender)
            for contender in ("sonarc", *PEERS)
            if (own := _select(records, contender=contender, section=f"{kind}-unlabelled"))
        ]
        # Labels take turns on the right and the left, so that near points' do not collide.
        for rank, (quality, cost, contender) in enumerate(sorted(points, reverse=True)):
            axes.scatter(cost, quality, color="tab:red" if contender in OURS else "tab:gray")
            side, shift = ("right", -6) if rank % 2 else ("left", 6)
            axes.annotate(
                contender, (cost, quality), (shift, -3), textcoords="offset points", ha=side
            )
        axes.set(title=f"{kind.capitalize()}, no labels", xscale="log", ylabel="Average precision")
        axes.set_xlabel("µs a row (sonarc by batch, the others by row)")
        axes.margins(0.3, 0.1)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=120)
