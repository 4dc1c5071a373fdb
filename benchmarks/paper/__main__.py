"""Run the experiments of the SONAR paper, print their tables and draw their plots."""

from __future__ import annotations

import argparse
import importlib.util
import multiprocessing
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import Any

from ..common import DOCS, ROOT, cores, fill_figures, machine
from . import changes, clusters, cost, real
from .run import MissingData, Report, Run, use_one_thread

# An experiment's name is also that of its plot, and of its figures in docs/paper.md.
EXPERIMENTS: dict[int, Callable[[Run], Report]] = {
    1: clusters.stationary,
    2: clusters.four_phases,
    3: clusters.transfer,
    4: changes.ten_phases,
    5: changes.harmless_shift,
    6: real.skab,
    7: real.iot23,
    8: cost.cost,
}
_NEEDED = ("changepoint_online", "matplotlib", "sklearn", "threadpoolctl", "tqdm")
_QUICK = {"draws": 2, "shrink": 10}


def main(argv: Sequence[str] | None = None) -> None:
    options = _parse(argv)
    plots = DOCS / "img" / "paper" if options.docs else options.output
    options.output.mkdir(parents=True, exist_ok=True)
    sizes: dict[str, Any] = {"draws": options.draws}
    if options.quick:
        sizes = _QUICK
        print("A quick run on a tenth of each stream: its figures are not the paper's.\n")
    use_one_thread()
    # Forking is unsafe once the progress bar has started its thread.
    pool = ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn"), use_one_thread)
    try:
        run = Run(pool, plots, options.data, **sizes)
        for number in sorted(set(options.only or EXPERIMENTS)):
            _report(run, number, options.output, options.docs)
    finally:
        pool.shutdown(cancel_futures=True)
    if options.docs:
        fill_figures(DOCS / "paper.md", "machine", f"Measured on: {machine()}.")
    print(f"Plots are in {plots}, and full tables in {options.output}", file=sys.stderr)


def _report(run: Run, number: int, output: Path, docs: bool) -> None:
    from tqdm import tqdm

    experiment = EXPERIMENTS[number]
    name = experiment.__name__
    try:
        with tqdm(desc=f"{number}. {name}", total=0, unit="run") as bar:

            def follow(future: Future[Any]) -> None:
                bar.total += 1
                future.add_done_callback(lambda _: bar.update())

            run.on_submit = follow
            report = experiment(run)
    except MissingData as reason:
        print(f"Skipped {number}. {name}: {reason}\n", file=sys.stderr)
        return
    print(f"## {number}. {name}\n\n{report.summary}\n", flush=True)
    (output / f"{name}.md").write_text("\n\n".join(report) + "\n", encoding="utf-8")
    if docs:
        fill_figures(DOCS / "paper.md", name, report.summary)


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"must be a positive integer, not {text!r}")
    return int(text)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    names = ", ".join(f"{number} {run.__name__}" for number, run in EXPERIMENTS.items())
    add = parser.add_argument
    add("--only", type=int, choices=EXPERIMENTS, action="append", help=f"repeatable: {names}")
    add("--data", type=Path, default=ROOT.parent / "shared" / "data", help="SKAB's and IoT-23's")
    add("--draws", type=_positive, default=Run.draws, help="of the random features")
    add("--jobs", type=_positive, default=cores(), help="processes")
    add("--output", type=Path, default=ROOT / ".benchmarks" / "paper", help="for plots and tables")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--quick", action="store_true", help="two draws on short streams")
    length.add_argument("--docs", action="store_true", help="rewrite docs/paper.md and its plots")
    options = parser.parse_args(argv)
    if missing := [name for name in _NEEDED if not importlib.util.find_spec(name)]:
        parser.error(f"needs {', '.join(missing)}. Run: pip install -e '.[bench]'")
    return options


if __name__ == "__main__":
    main()
