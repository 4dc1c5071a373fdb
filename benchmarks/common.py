"""What the benchmarks share: Markdown tables, the machine's description and the docs' figures."""

from __future__ import annotations

import os
import platform
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
_CLOSING = "<!-- /figures -->"

Mapper = Callable[..., Iterator[Any]]


def markdown_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1
) -> str:
    """A table that lines up in a terminal too. Columns after `text_columns` align right."""
    cells = [[str(cell).replace("|", r"\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    rule = ["-" * w if j < text_columns else "-" * (w - 1) + ":" for j, w in enumerate(widths)]

    def line(row: list[str]) -> str:
        padded = (
            cell.ljust(width) if j < text_columns else cell.rjust(width)
            for j, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, [cells[0], rule, *cells[1:]]))


def fill_figures(page: Path, name: str, markdown: str) -> None:
    """Rewrite what lies between `<!-- figures:NAME -->` and the next `<!-- /figures -->`."""
    opening = f"<!-- figures:{name} -->"
    before, opened, rest = page.read_text(encoding="utf-8").partition(opening)
    old, closed, after = rest.partition(_CLOSING)
    if not (opened and closed) or "<!-- figures:" in old:
        raise ValueError(f"{page} needs {opening} followed by {_CLOSING}")
    page.write_text(f"{before}{opening}\n{markdown.strip()}\n{_CLOSING}{after}", encoding="utf-8")


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    """The time of the quickest run."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


@contextmanager
def mapping(n_jobs: int) -> Iterator[Mapper]:
    """`map` over so many processes, each on one thread, so that results do not depend on cores."""
    with threadpool_limits(1):
        if n_jobs == 1:
            yield map
            return
        with ProcessPoolExecutor(n_jobs, None, threadpool_limits, (1,)) as pool:
            yield pool.map


def machine() -> str:
    """The hardware and versions that a figure was measured on."""
    return (
        f"{_processor()}, {cores()} cores, Python {platform.python_version()}, "
        f"NumPy {version('numpy')}, River {version('river')}"
    )


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    for line in details.read_text().splitlines() if details.exists() else ():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
