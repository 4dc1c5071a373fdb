"""Time each contender on rows with a daily cycle, and on plain noise."""

from __future__ import annotations

import argparse
import sys

from threadpoolctl import threadpool_limits

from benchmarks.common import DOCS, fill_figures, machine
from benchmarks.speed.sections import FULL, QUICK, SECTIONS


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(SECTIONS), default=list(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="small sizes, and rough figures")
    parser.add_argument("--docs", action="store_true", help="fill the tables of docs/speed.md")
    options = parser.parse_args(argv)
    if options.quick and options.docs:
        parser.error("--quick gives no figures fit for --docs")
    page = DOCS / "speed.md"

    def show(name: str, markdown: str) -> None:
        print(f"## {name}\n\n{markdown}\n", flush=True)
        if options.docs:
            fill_figures(page, name, markdown)

    show("machine", machine())
    for name in options.only:
        print(f"Measuring {name}...", file=sys.stderr)
        with threadpool_limits(1):
            show(name, SECTIONS[name](QUICK if options.quick else FULL))


if __name__ == "__main__":
    main()
