"""What an experiment is given, and what it hands back."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, SupportsFloat, TypeVar

import numpy as np

T = TypeVar("T")


class MissingData(Exception):
    """An experiment's data is not on this machine. The message says where to get it."""


class Report(NamedTuple):
    """An experiment's tables, in Markdown."""

    summary: str  # for the docs
    details: str


@dataclass
class Run:
    pool: Executor
    plots: Path
    data: Path
    draws: int = 20
    shrink: int = 1  # streams are this many times shorter than the paper's
    on_submit: Callable[[Future[Any]], None] | None = None

    def submit(self, task: Callable[..., T], *args: Any, **kwargs: Any) -> Future[T]:
        future = self.pool.submit(task, *args, **kwargs)
        if self.on_submit:
            self.on_submit(future)
        return future

    def each_draw(self, task: Callable[..., T], *args: Any, **kwargs: Any) -> list[Future[T]]:
        """The task once for each seed. The stream is the same in every draw, as in the paper."""
        return [self.submit(task, *args, seed=seed, **kwargs) for seed in range(self.draws)]


def use_one_thread() -> None:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)


def gather(futures: dict[str, list[Future[T]]]) -> dict[str, list[T]]:
    return {name: [future.result() for future in draws] for name, draws in futures.items()}


def mean(values: Iterable[SupportsFloat], digits: int) -> str:
    return f"{np.mean([float(value) for value in values]):.{digits}f}"


def spread(values: Iterable[SupportsFloat], digits: int = 4) -> str:
    """Mean ± standard deviation between draws, over those draws that have a value."""
    known = [value for value in map(float, values) if not np.isnan(value)]
    if not known:
        return "–"
    mean = f"{np.mean(known):.{digits}f}"
    return f"{mean} ± {np.std(known, ddof=1):.{digits}f}" if len(known) > 1 else mean
