"""The streams of a track: River's anomaly sets, and the user's labelled files."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import river.datasets
from river.datasets import base

from ..datasets import Clusters

if TYPE_CHECKING:
    from ..readers import Table

RIVER_SETS = ("Shuttle", "CreditCard", "HTTP", "SMTP", "BETH")

Labelled = tuple[dict[str, float], bool]


class Absent(Exception):
    """A stream that cannot be had. The message says why, and what to do."""


def built_in() -> base.Dataset[Any]:
    if hasattr(river.datasets, "Shuttle"):
        return river.datasets.Shuttle()
    in_unit_square = [[(0.25, 0.75), (0.75, 0.25)]]  # where `HalfSpaceTrees` expects its rows
    return Clusters(centres=in_unit_square, std=0.03, anomaly_rate=0.02, seed=0)


def river_set(name: str, download: bool) -> base.Dataset[Any]:
    if name not in RIVER_SETS:
        raise ValueError(
            f"A data set's name must be one of {', '.join(RIVER_SETS)}, got {name!r}. "
            "Give your own files as a folder."
        )
    if not hasattr(river.datasets, name):
        raise Absent("this release of River does not have it. Upgrade River.")
    dataset: base.Dataset[Any] = _beth() if name == "BETH" else getattr(river.datasets, name)()
    if isinstance(dataset, base.RemoteDataset) and not dataset.is_downloaded:
        if not download:
            raise Absent(
                f"it is not downloaded. Allow the download ({dataset.size / 1e6:,.0f} MB on disk) "
                "with download=True, or --download."
            )
        _fetch(dataset)
    return dataset


def _fetch(dataset: base.RemoteDataset[Any]) -> None:
    try:
        dataset.download()
    except (OSError, HTTPException, zipfile.BadZipFile) as error:
        raise Absent(f"the download from {dataset.url} failed: {error}") from error
    if not dataset.is_downloaded:
        raise Absent(f"what {dataset.url} gave is not the size that River expects.")


def _beth() -> base.Dataset[Any]:
    class BETH(river.datasets.BETH):  # River keeps a download under its class's name
        """River's BETH without its text fields, which no detector here can read."""

        def __iter__(self) -> Iterator[Any]:
            for x, label in super().__iter__():
                yield {name: v for name, v in x.items() if isinstance(v, int | float)}, label

    return BETH()


def files_in(folder: Path) -> list[str]:
    """Paths from the folder, in order. Hidden files and folders are passed over."""
    if not folder.is_dir():
        raise Absent("there is no such folder.")
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    names = [p.as_posix() for p in paths if not any(part.startswith(".") for part in p.parts)]
    if not names:
        raise Absent("the folder has no files.")
    return sorted(names)


class LabelledFile(base.FileDataset):  # type: ignore[type-arg]  # generic from River 0.28
    """A file of labelled rows. It is read through once to count them, and again for each pass."""

    def __init__(self, folder: Path, name: str, label: str) -> None:
        from ..readers import InputError

        super().__init__(name, folder.resolve(), task=base.BINARY_CLF, n_features=0)
        self.name, self.label = name, label
        n_labelled = n_left_out = 0
        try:
            with self._open() as table:
                for batch in table:
                    assert batch.labelled is not None
                    n_labelled += int(batch.labelled.sum())
                    n_left_out += int((~batch.labelled).sum()) + len(batch.broken)
                layout = table.layout
        except InputError as error:
            raise Absent(str(error)) from error
        if not n_labelled:
            raise Absent(f"no row has a label in column {label!r}.")
        self.n_samples, self.n_features = n_labelled, len(layout.readings)
        left_out = [f"Rows left out as broken or unlabelled: {n_left_out:,}."] if n_left_out else []
        for doubt in (*layout.warnings, *left_out):
            warnings.warn(f"{name}: {doubt}", stacklevel=3)

    def _open(self) -> Table:
        # Imported late, since the models and the other measures need none of the readers.
        from ..readers import ReadOptions, open_table

        return open_table(self.path, ReadOptions(label=self.label))

    def __iter__(self) -> Iterator[Labelled]:
        with self._open() as table:
            for batch in table:
                assert batch.labels is not None and batch.labelled is not None
                for row in np.flatnonzero(batch.labelled).tolist():
                    cells = zip(batch.names, batch.values[row].tolist(), strict=True)
                    yield {name: v for name, v in cells if v == v}, bool(batch.labels[row])
