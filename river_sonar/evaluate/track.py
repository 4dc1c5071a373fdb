"""A River track for anomaly detection."""

from __future__ import annotations

import datetime as dt
import os
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from river.evaluate import Track
from river.metrics.base import Metric

from ..metrics import TypeIError, TypeIIError
from .progressive import LearnOn, check_protocol, iter_progressive_errors
from .suite import RIVER_SETS, Absent, LabelledFile, built_in, files_in, river_set


class AnomalyTrack(Track):
    """Compare anomaly detectors and filters on labelled streams.

    Parameters
    ----------
    datasets
        Labelled streams. Each is a River dataset, a list of rows, or one of the names `"Shuttle"`,
        `"CreditCard"`, `"HTTP"`, `"SMTP"` and `"BETH"` (of which only the numbers are read). Left
        out, it is all five with `download=True`, and otherwise none if there is a `folder`. With
        neither it is Shuttle, or a synthetic stream before River 0.26, which has no Shuttle.
    learn_on
        `"all"` or `"normal"`, as for `progressive_errors`.
    download
        Whether to fetch the named sets that are not yet in River's data folder: 1.1 GB for all.
    folder
        Each file in or under it is one more stream, read as the command line reads it. Its rows
        hold only the readings, and a row with no label is left out.
    label
        The files' label column.

    Attributes
    ----------
    skipped
        For each stream that is absent or cannot be read, the reason. Each is also a warning.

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

    datasets: list[Any]

    def __init__(
        self,
        *,
        datasets: Iterable[Any] | None = None,
        learn_on: LearnOn = "all",
        download: bool = False,
        folder: str | os.PathLike[str] | None = None,
        label: str = "label",
    ) -> None:
        check_protocol(learn_on)
        super().__init__("Anomaly detection", [], TypeIError() + TypeIIError())
        self.learn_on = learn_on
        self.skipped: dict[str, str] = {}
        if datasets is None:
            datasets = RIVER_SETS if download else [built_in()] if folder is None else []
        for dataset in [datasets] if isinstance(datasets, str) else datasets:
            if isinstance(dataset, str):
                with self._skipping(dataset):
                    self.datasets.append(river_set(dataset, download))
            else:
                self.datasets.append(dataset)
        if folder is not None:
            root = Path(folder).expanduser()
            with self._skipping(str(folder)):
                for name in files_in(root):
                    with self._skipping(name):
                        self.datasets.append(LabelledFile(root, name, label))

    @contextmanager
    def _skipping(self, name: str) -> Iterator[None]:
        try:
            yield
        except Absent as reason:
            self.skipped[name] = str(reason)
            warnings.warn(f"Skipped {name}: {reason}", stacklevel=4)

    def run(self, model: Any, dataset: Any, n_checkpoints: int = 10) -> Iterator[Any]:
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
                _Measured("TypeIError", report.type1, rises=False),
                _Measured("TypeIIError", report.type2, rises=False),
                _Measured("ROCAUC", report.roc_auc, rises=True),
                _Measured("AveragePrecision", report.average_precision, rises=True),
            ]
            yield {
                **{figure.name: figure for figure in figures},
                "Step": report.n_rows,
                "Time": dt.timedelta(seconds=time.perf_counter() - start),
                "Memory": model._raw_memory_usage,
            }


class _Measured(Metric):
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
