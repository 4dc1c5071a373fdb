"""`river-sonar evaluate`: compare alarms and incidents with labels."""

import json
from argparse import Namespace
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

from ..arrays import Flags
from ..evaluate.incidents import IncidentCounts, IncidentTally
from ..evaluate.tally import ErrorTally
from ..run.messages import CommandError, count
from ..run.rows import Answers, group_by_key
from ..run.run import Run
from ..run.settings import Settings
from .console import warn, write
from .narrator import Narrator
from .reading import batches_of, open_input
from .signals import Signals

_ROW_FIGURES = (
    ("n_rows", "Rows", ","),
    ("n_anomalies", "Anomalous rows", ","),
    ("alpha", "Alarm rate asked for", ".2%"),
    ("type1", "Type I error (normal rows that alarmed)", ".2%"),
    ("type2", "Type II error (anomalous rows that did not)", ".2%"),
    ("roc_auc", "ROC AUC", ".3f"),
    ("average_precision", "Average precision", ".3f"),
)
_INCIDENT_FIGURES = (
    ("labelled", "Labelled incidents", ","),
    ("caught_share", "Caught", ".0%"),
    ("mean_delay", "Mean delay, in rows", ",.1f"),
    ("false_per_10k", "False incidents for each 10,000 normal rows", ",.1f"),
    ("false_per_day", "False incidents for each day", ",.1f"),
    ("open_share", "Normal rows with an incident open", ".1%"),
)


def main(arguments: Namespace) -> None:
    settings = Settings.of(vars(arguments) | {"group": False})  # each key has its own labels
    with Signals() as signals, open_input(arguments, settings, signals) as table:
        layout = table.layout
        settings = settings.fitted_to(layout, table.name, warn)
        run = Run.new(settings, time=layout.time, keyed=bool(layout.keys))
        narrator, tallies = Narrator(table, run), _Tallies()
        narrator.start()
        for batch in batches_of(table, signals):
            assert batch.labels is not None and batch.labelled is not None
            narrator.note_broken(batch)
            first_row = run.n_rows
            skip = batch.labels if arguments.learn_on == "normal" else None
            for answers in run.judge(batch, unlearned=skip):
                piece = slice(answers.first_row - first_row, run.n_rows - first_row)
                tallies.update(answers, batch.labels[piece], batch.labelled[piece])
                narrator.note(answers)
        narrator.finish()

    figures = tallies.figures()
    figures |= {"alpha": settings.alpha, "learn_on": arguments.learn_on}
    if not figures["n_rows"]:
        raise CommandError(f"No row has a label in column {arguments.label!r}. Check --label.")
    if unlabelled := run.n_rows - figures["n_rows"]:
        warn(f"The figures leave out {count(unlabelled, 'row')} with no label.")
    if figures["n_anomalies"] in (0, figures["n_rows"]):
        kind = "anomalous" if figures["n_anomalies"] else "normal"
        warn(f"Every row is labelled {kind}, so some figures have no meaning.")
    write(json.dumps(figures) + "\n" if arguments.json else _as_text(figures))


class _Tallies:
    """Errors over all labelled rows, and incidents for each key."""

    def __init__(self) -> None:
        self._errors = ErrorTally()
        self._by_key: dict[Hashable, IncidentTally] = {}
        self._n_started = 0
        self._incidents = self._random = IncidentCounts()

    def update(self, answers: Answers, labels: Flags, labelled: Flags) -> None:
        result = answers.result
        self._errors.update(labels[labelled], result.scores[labelled], result.alarms[labelled])
        events = defaultdict(list)
        for event in answers.events:
            events[event.key].append(event)
        for key, own in group_by_key(answers.keys, len(answers)).items():
            if key not in self._by_key:
                self._by_key[key] = IncidentTally(seed=self._n_started)
                self._n_started += 1
            kept = own[labelled[own]]
            rows = answers.first_row + kept
            times = None if answers.seconds is None else answers.seconds[kept]
            self._by_key[key].update(labels[kept], events[key], rows=rows, times=times)
        for key in self._by_key.keys() & answers.dropped_keys:
            self._close(key)

    def figures(self) -> dict[str, Any]:
        for key in list(self._by_key):
            self._close(key)
        return {
            **self._errors.report().to_dict(),
            "incidents": self._incidents.to_dict(),
            "random_incidents": self._random.to_dict(),
        }

    def _close(self, key: Hashable) -> None:
        tally = self._by_key.pop(key)
        self._incidents += tally.counts()
        self._random += tally.random_counts()


def _as_text(figures: dict[str, Any]) -> str:
    def cell(value: float | None, style: str) -> str:
        return f"{'-' if value is None else format(value, style):>15}"

    lines = [f"{title:<44}{cell(figures[name], style)}" for name, title, style in _ROW_FIGURES]
    lines += ["", f"{'':<44}{'Monitor':>15}{'By chance':>15}"]
    for name, title, style in _INCIDENT_FIGURES:
        cells = (cell(figures[whose][name], style) for whose in ("incidents", "random_incidents"))
        lines.append(f"{title:<44}{''.join(cells)}")
    return "\n".join(lines) + "\n"
