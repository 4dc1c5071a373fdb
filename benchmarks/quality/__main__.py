"""Run what is not yet cached, then report on everything that is."""

from __future__ import annotations

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.common import DOCS, ROOT, cores, fill_figures
from benchmarks.quality import report
from benchmarks.quality.data import files
from benchmarks.quality.peers import PEERS
from benchmarks.quality.runs import Job, run
from benchmarks.quality.variants import ABLATIONS, OURS

GROUPS = {"ours": [*OURS], "peers": [*PEERS], "ablations": [*ABLATIONS]}
CONTENDERS = [*OURS, *PEERS, *ABLATIONS]
MAX_SEEDS = 3
QUICK_ROWS = 800


def plan(data: Path, cache: Path, quick: bool) -> list[Job]:
    jobs = []
    for kind in "tables", "streams":
        paths = files(data, kind)
        for contender in CONTENDERS:
            if kind == "tables" and contender in OURS and OURS[contender].context:
                continue  # a table's rows have no order
            seeded = contender in OURS or (contender in PEERS and PEERS[contender].seeded)
            jobs += [
                Job(contender, path, clean, seed, QUICK_ROWS if quick else None, cache)
                for seed in range(1, 1 + (MAX_SEEDS if seeded and not quick else 1))
                for path in (paths[6:7] or paths[:1] if quick else paths)
                for clean in (False, True)
            ]
    return jobs


def _urgency(job: Job) -> tuple[int, bool, int]:
    """Whole seeds in turn, so that a run cut short is of use, and the longest jobs first."""
    return job.seed, job.contender not in PEERS, -job.data.readings.size


def _expand(names: list[str]) -> set[str]:
    return {member for name in names for member in GROUPS.get(name, [name])}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    add, names = parser.add_argument, [*GROUPS, *CONTENDERS]
    add("--data", type=Path, default=ROOT.parent / "shared" / "data", metavar="FOLDER")
    add("--cache", type=Path, default=ROOT / ".benchmarks" / "quality", metavar="FOLDER")
    add("--only", nargs="*", choices=names, default=CONTENDERS, help="with no names, only report")
    add("--skip", nargs="+", choices=names, default=[], metavar="NAME")
    add("--seeds", type=int, choices=range(1, MAX_SEEDS + 1), default=MAX_SEEDS)
    add("--jobs", type=int, default=cores(), help="processes")
    add("--quick", action="store_true", help="the opening rows of one table and one stream")
    add("--docs", action="store_true", help="fill the marked tables of docs/quality.md")
    options = parser.parse_args(argv)
    if options.quick and options.docs:
        parser.error("--quick gives no figures fit for --docs")
    jobs = plan(options.data, options.cache, options.quick)
    if not jobs:
        parser.error(f"{options.data} has no tables/*.csv.gz or streams/*.csv.gz. Pass --data")

    chosen = _expand(options.only) - _expand(options.skip)
    wanted = [job for job in jobs if job.contender in chosen and job.seed <= options.seeds]
    waiting = sorted((job for job in wanted if not job.file().exists()), key=_urgency)
    n_failed = 0
    pool = ProcessPoolExecutor(options.jobs, initializer=threadpool_limits, initargs=(1,))
    try:
        futures = {pool.submit(run, job): job for job in waiting}
        for future in tqdm(as_completed(futures), total=len(futures), unit="job"):
            if error := future.exception():
                n_failed += 1
                job = futures[future]
                tqdm.write(f"{job.contender} on {job.path.name}: {error!r}", sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)

    records = report.collect(jobs)
    page = DOCS / "quality.md"
    for name, markdown in report.tables(records).items():
        print(f"## {name}\n\n{markdown}\n")
        if options.docs and f"<!-- figures:{name} -->" in page.read_text("utf-8"):
            fill_figures(page, name, markdown)
    if records:
        report.plot(records, (DOCS / "img" if options.docs else options.cache) / "quality.png")
    if n_failed:
        sys.exit(f"{n_failed} jobs failed, and are missing from the figures")


if __name__ == "__main__":
    main()
