"""`river-sonar demo`: the default monitor beside River's own detector, on real data."""

import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

from river import anomaly, datasets, preprocessing

from .. import Monitor
from ..evaluate import progressive_errors
from ..evaluate.progressive import LearnOn
from .arguments import DEFAULT_ALPHA, DEFAULT_SEED
from .console import CommandError, progress, write

Labelled = tuple[dict[str, float], int]

_PROTOCOLS: dict[LearnOn, str] = {
    "all": "Unlabelled: every row is offered for learning",
    "normal": "Clean: labelled anomalies are scored but not learned",
}
_LINE = "  {:<16}{:>10}{:>9}{:>9}{:>9}{:>10}\n"
_ROWS_PER_UPDATE = 1000


def run(arguments: Namespace) -> None:
    if not hasattr(datasets, "Shuttle"):
        raise CommandError(
            f"The demo's Shuttle data ships with River 0.26 and later, and this is River "
            f"{version('river')}. Run: pip install --upgrade river"
        )
    rows = list(datasets.Shuttle())
    write(
        f"Shuttle: {len(rows):,} rows of {len(rows[0][0])} sensor readings, of which "
        f"{sum(label for _, label in rows):,} are anomalous.\n"
        "Each row is scored and then learned, one at a time.\n"
    )
    for learn_on, title in _PROTOCOLS.items():
        write(f"\n{title}\n")
        write(_LINE.format("", "Asked for", "Type I", "Type II", "ROC AUC", "Rows/s"))
        for name, model in _models().items():
            started = time.perf_counter()
            report = progressive_errors(_with_progress(rows, name), model, learn_on)
            speed = len(rows) / (time.perf_counter() - started)
            progress.clear()
            shares = (f"{share:.2%}" for share in (DEFAULT_ALPHA, report.type1, report.type2))
            write(_LINE.format(name, *shares, f"{report.roc_auc:.3f}", f"{speed:,.0f}"))
    write(
        "\nType I is the share of normal rows that alarmed, and Type II the share of anomalous\n"
        "rows that did not. HalfSpaceTrees has River's MinMaxScaler and QuantileFilter.\n"
    )


def _models() -> dict[str, Any]:
    trees = anomaly.QuantileFilter(
        anomaly.HalfSpaceTrees(seed=DEFAULT_SEED),
        q=1 - DEFAULT_ALPHA,
        protect_anomaly_detector=False,
    )
    return {
        "Monitor": Monitor(alpha=DEFAULT_ALPHA, seed=DEFAULT_SEED),
        "HalfSpaceTrees": preprocessing.MinMaxScaler() | trees,
    }


def _with_progress(rows: Sequence[Labelled], name: str) -> Iterator[Labelled]:
    for start in range(0, len(rows), _ROWS_PER_UPDATE):
        progress.show(start / len(rows), name)
        yield from rows[start : start + _ROWS_PER_UPDATE]
