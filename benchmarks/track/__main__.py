"""Run our detectors and River's on AnomalyTrack, and write the table that River's benchmarks do.

The table has a line for each model, data set and checkpoint. Its times are since the run began.
"""

from __future__ import annotations

import argparse
import csv
import json
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from river.metrics.base import Metric

from river_sonar.evaluate import AnomalyTrack
from river_sonar.evaluate.suite import RIVER_SETS

from ..common import ROOT, markdown_table
from .models import SLOW, contenders

CHECKPOINTS = 50
METRICS = ("TypeIError", "TypeIIError", "ROCAUC", "AveragePrecision")
COLUMNS = ("step", "track", "model", "dataset", *METRICS, "Memory in Mb", "Time in s")

Line = dict[str, Any]


def main(argv: Sequence[str] | None = None) -> None:
    models = contenders()
    options = _parse(argv, list(models))
    chosen = options.model or [name for name in models if name not in SLOW]
    models = {name: models[name] for name in chosen}
    track = _track(options)
    if not track.datasets:
        sys.exit("There is no data set to run.")

    options.output.mkdir(parents=True, exist_ok=True)
    details = {
        "Dataset": {_name(dataset): repr(dataset) for dataset in track},
        "Model": {name: repr(model) for name, model in models.items()},
    }
    (options.output / "details.json").write_text(json.dumps({track.name: details}, indent=2))
    path = options.output / "anomaly_detection.csv"
    last_lines = []
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, COLUMNS)
        table.writeheader()
        for lines in _runs(track, models):
            table.writerows(lines)
            file.flush()
            last_lines.append(lines[-1])
    figures = COLUMNS[COLUMNS.index(METRICS[0]) :]
    rows = [[e["dataset"], e["model"], *(f"{e[name]:.3f}" for name in figures)] for e in last_lines]
    print(markdown_table(["dataset", "model", *figures], rows, text_columns=2))
    print(f"Every checkpoint is in {path}", file=sys.stderr)


def _track(options: argparse.Namespace) -> AnomalyTrack:
    only_files = options.folder and not options.download
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        track = AnomalyTrack(
            datasets=options.dataset or (() if only_files else RIVER_SETS),
            learn_on=options.learn_on,
            download=options.download,
            folder=options.folder,
            label=options.label,
        )
    for note in notes:
        print(note.message, file=sys.stderr)
    return track


def _runs(track: AnomalyTrack, models: dict[str, Any]) -> Iterator[list[Line]]:
    for dataset in track:
        for name, model in models.items():
            print(f"{name} on {_name(dataset)}", file=sys.stderr)
            about = {"track": track.name, "model": name, "dataset": _name(dataset)}
            try:
                yield [about | _figures(each) for each in track.run(model, dataset, CHECKPOINTS)]
            except (ArithmeticError, LookupError, TypeError, ValueError) as error:
                # Not every detector can take missing or infinite readings.
                print(f"Skipped {name} on {_name(dataset)}: {error!r}", file=sys.stderr)


def _figures(checkpoint: dict[str, Any]) -> Line:
    return {
        "step": checkpoint["Step"],
        **{name: value.get() for name, value in checkpoint.items() if isinstance(value, Metric)},
        "Memory in Mb": checkpoint["Memory"] / 2**20,
        "Time in s": checkpoint["Time"].total_seconds(),
    }


def _name(dataset: Any) -> str:
    return str(getattr(dataset, "name", type(dataset).__name__))


def _parse(argv: Sequence[str] | None, models: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.track", description=__doc__)
    add = parser.add_argument
    add("--download", action="store_true", help="fetch River's sets that are absent (1.1 GB)")
    add("--dataset", choices=RIVER_SETS, action="append", help="repeatable; default: all")
    add("--folder", type=Path, help="labelled files; given alone, they replace River's sets")
    add("--label", default="label", help="the files' label column")
    add("--model", choices=models, action="append", help=f"repeatable; default: all but {SLOW[0]}")
    add("--learn-on", choices=("all", "normal"), default="all", help="which rows are learned")
    add("--output", type=Path, default=ROOT / ".benchmarks" / "track", help="a folder")
    return parser.parse_args(argv)


if __name__ == "__main__":
    main()
