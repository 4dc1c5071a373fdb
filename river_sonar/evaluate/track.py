"""A River track for anomaly detection."""

from __future__ import annotations

import datetime as dt
import random
import time
from collections.abc import Iterable, Iterator
from typing import Any

import river.datasets
from river.evaluate import Track
from river.metrics.base import Metric

from ..metrics import TypeIError, TypeIIError
from .progressive import LearnOn, check_protocol, iter_progressive_errors


class AnomalyTrack(Track):
    """Compare anomaly detectors and filters on labelled streams.

    Parameters
    ----------
    datasets
        Labelled streams, each a River dataset or a list of pairs. The default needs no download:
        it is River's Shuttle, or a synthetic stream before River 0.26, which has no Shuttle.
    learn_on
        `"all"` or `"normal"`, as for `progressive_errors`.

    Examples
    --------
    >>> from river import anomaly
    >>> from river_sonar import evaluate

    >>> rows = [({"x": 0.9 if i % 100 == 99 else 0.2}, i % 100 == 99) for i in range(2000)]
    >>> track = evaluate.AnomalyTrack(datasets=[rows])
    >>> for dataset in track:
    ...     for checkpoint in track.run(anomaly.HalfSpaceTrees(seed=1), dataset, n_checkpoints=2):
    ...         print(checkpoint["Step"], checkpoint["ROCAUC"].get() > 0.8)
    1000 True
    2000 True
    """

    def __init__(self, *, datasets: Iterable[Any] | None = None, learn_on: LearnOn = "all") -> None:
        check_protocol(learn_on)
        if datasets is None:
            datasets = [getattr(river.datasets, "Shuttle", TwoModes)()]
        super().__init__("Anomaly detection", list(datasets), TypeIError() + TypeIIError())
        self.learn_on = learn_on

    def run(self, model: Any, dataset: Any, n_checkpoints: int = 10) -> Iterator[dict[str, Any]]:
        """Run a clone of `model`, and yield checkpoints in the form of River's other tracks.

        Each has `Step`, `Time` and `Memory`, and the metrics `TypeIError`, `TypeIIError`, `ROCAUC`
        and `AveragePrecision`, whose `get()` gives the value at that step.
        """
        if n_checkpoints < 1:
            raise ValueError(f"n_checkpoints must be at least 1, got {n_checkpoints!r}.")
        n_rows = len(dataset) if isinstance(dataset, list) else getattr(dataset, "n_samples", None)
        if n_rows is None:
            raise ValueError(
                "A track needs a list or a dataset with n_samples, to place its checkpoints. "
                "Use iter_progressive_errors for a stream of unknown length."
            )
        model = model.clone()
        step = max(1, -(-n_rows // n_checkpoints))
        start = time.perf_counter()
        for report in iter_progressive_errors(dataset, model, self.learn_on, step=step):
            figures = [
                Figure("TypeIError", report.type1, rises=False),
                Figure("TypeIIError", report.type2, rises=False),
                Figure("ROCAUC", report.roc_auc, rises=True),
                Figure("AveragePrecision", report.average_precision, rises=True),
            ]
            yield {
                **{figure.name: figure for figure in figures},
                "Step": report.n_rows,
                "Time": dt.timedelta(seconds=time.perf_counter() - start),
                "Memory": model._raw_memory_usage,
            }


class Figure(Metric):
    """A metric's value at one checkpoint. Code that reads River's tracks expects `Metric`s."""

    def __init__(self, name: str, value: float, rises: bool) -> None:
        self.name = name
        self.value = value
        self.rises = rises

    def get(self) -> float:
        return self.value

    def update(self, y_true: Any, y_pred: Any) -> None:
        raise TypeError(f"This {self.name} is the record of a checkpoint, and cannot change.")

    revert = update

    @property
    def bigger_is_better(self) -> bool:
        return self.rises

    def works_with(self, model: Any) -> bool:
        return False

    def __repr__(self) -> str:
        return f"{self.name}: {self.value:.2%}"


class TwoModes(river.datasets.base.SyntheticDataset):
    """Rows from two tight clusters in the unit square, and 2% of anomalies from anywhere in it."""

    def __init__(self) -> None:
        super().__init__(task=river.datasets.base.BINARY_CLF, n_features=2, n_samples=10_000)

    def __iter__(self) -> Iterator[tuple[dict[str, float], bool]]:
        rng = random.Random(0)
        for _ in range(self.n_samples):
            if rng.random() < 0.02:
                yield {"x": rng.random(), "y": rng.random()}, True
            else:
                centre = rng.choice((0.25, 0.75))
                yield {"x": rng.gauss(centre, 0.03), "y": rng.gauss(1 - centre, 0.03)}, False
