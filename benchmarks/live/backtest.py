"""python -m benchmarks.live.backtest [--docs]: a backtest, beside only fetching its answers."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ..common import DOCS, fill_figures, machine, markdown_table
from . import history
from .servers import Prometheus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keys", type=int, default=1_000)
    parser.add_argument("--keep", type=Path, help="a folder for the history, good for three hours")
    parser.add_argument("--docs", action="store_true", help="write the table into the docs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(table := figures(arguments.keep or Path(folder), arguments.keys))
    if arguments.docs:
        fill_figures(DOCS / "backtest.md", "backtest", table)


def figures(folder: Path, n_keys: int) -> str:
    with history.served(folder, n_keys) as server:
        half_seconds, half_memory = _backtest(server, n_keys, history.N_STEPS // 2)
        fetch = history.fetch_seconds(server, n_keys)  # second, so that the server is warm
        seconds, memory = _backtest(server, n_keys, history.N_STEPS)
    rows = [
        ["Fetch a week", f"{fetch:.1f} s", "1.00", ""],
        ["Backtest a week", f"{seconds:.1f} s", f"{seconds / fetch:.2f}", f"{memory:,.0f} MB"],
        ["Backtest half of it", f"{half_seconds:.1f} s", "", f"{half_memory:,.0f} MB"],
    ]
    header = [f"{n_keys:,} keys of 8 readings, at 5m", "Time", "Ratio", "Peak memory"]
    return f"{markdown_table(header, rows)}\n\n{machine()}."


def _backtest(server: Prometheus, n_keys: int, n_steps: int) -> tuple[float, float]:
    """Its seconds, from the program's start, and its larger process's peak in MB, on Linux."""
    first = history.first_step()
    span = [f"--from={first}", f"--until={first + (n_steps - 1) * history.STEP}"]
    command = [sys.executable, "-m", "river_sonar", "backtest", *span, *history.options(server)]
    began = time.perf_counter()
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        said = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status or f"Judged {n_keys * n_steps:,} rows" not in said:
        raise RuntimeError(said)
    return time.perf_counter() - began, usage.ru_maxrss / 1000


if __name__ == "__main__":
    main()
