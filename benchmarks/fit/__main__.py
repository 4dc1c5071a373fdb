"""Fit the weights that `Monitor` ships with, from a folder of labelled streams."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from benchmarks.common import cores, mapping
from benchmarks.fit.fitting import N_GENERATED, fit, gather
from benchmarks.quality.data import files
from river_sonar.engine.score.weights import PATH


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fit", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="FOLDER", help="holds streams/")
    add("--out", type=Path, default=PATH, metavar="FILE", help="by default, the package's own")
    add("--seed", type=int, default=1)
    add("--generated", type=int, default=N_GENERATED, metavar="N", help="streams to generate")
    add("--jobs", type=int, default=cores(), help="processes")
    options = parser.parse_args(argv)
    if not (paths := files(options.data, "streams")):
        parser.error(f"{options.data} has no streams/*.csv.gz")
    with mapping(options.jobs) as mapper:
        lessons = gather(paths, options.seed, mapper, options.generated)
    np.save(options.out, fit(lessons, options.seed))
    print(f"Fitted on {len(lessons.bags):,} bags of rows, and wrote {options.out}")


if __name__ == "__main__":
    main()
