"""python -m benchmarks.live [--docs]. Needs the extra `live`, Prometheus and Mosquitto."""

import argparse
import tempfile
from pathlib import Path

from ..common import DOCS, fill_figures, machine, markdown_table
from . import backfill, flood

PARTS = ("backfill", "rates", "memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="run one part")
    parser.add_argument("--keys", type=int, default=1_000, help="keys in the backfill")
    parser.add_argument("--messages", type=int, default=50_000)
    parser.add_argument("--keep", type=Path, help="a folder for the history, good for three hours")
    parser.add_argument("--docs", action="store_true", help="write the table into the docs")
    arguments = parser.parse_args()
    if arguments.docs and arguments.only:
        parser.error("--docs needs every part")
    parts, n = [arguments.only] if arguments.only else PARTS, arguments.messages

    rows = []

    def add(what: str, ours: float, beside: str, theirs: float, unit: str) -> None:
        shown = [f"{value:,.{0 if value > 99 else 1}f}{unit}" for value in (ours, theirs)]
        rows.append([what, shown[0], f"{beside}: {shown[1]}", f"{ours / theirs:.2f}"])

    with tempfile.TemporaryDirectory() as folder:
        if "backfill" in parts:
            taken = backfill.measure(arguments.keep or Path(folder), arguments.keys)
            what = f"Backfill: {arguments.keys:,} keys, a week at 5m"
            add(what, taken["watch"], "fetch, `json.loads`", taken["plain"], " s")
            add("The same", taken["watch"], "fetch, our decoder", taken["own"], " s")
        if "rates" in parts:
            rate = flood.rates(Path(folder), n)
            add(f"MQTT, {flood.N_KEYS} keys", rate["watch"], "bare paho", rate["bare"], "/s")
        if "memory" in parts:
            early, late = flood.memory(Path(folder), n)
            add(f"Memory, {10 * n:,} messages", late, f"at {n:,}", early, " MB")
    table = markdown_table(["8 readings", "`watch`", "Beside", "Ratio"], rows, text_columns=3)
    print(figures := f"{table}\n\n{machine()}.")
    if arguments.docs:
        fill_figures(DOCS / "monitoring.md", "live", figures)


if __name__ == "__main__":
    main()
