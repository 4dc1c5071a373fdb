"""Run what is not yet cached, then report on everything that is."""

from __future__ import annotations

import argparse
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks.common import DOCS, ROOT, cores, fill_figures
from benchmarks.quality import report
from benchmarks.quality.data import files
from benchmarks.quality.runs import CONTENDERS, GROUPS, Job

SEEDS = {"ours": 2, "budgets": 2, "feedback": 2}  # the other groups have one
ON_TABLES = ("ours", "detector", "peers")


def plan(data: Path, cache: Path) -> list[Job]:
    return [
        Job(contender, path, seed, cache)
        for group, contenders in GROUPS.items()
        for seed in range(1, 1 + SEEDS.get(group, 1))
        for contender in contenders
        for path in files(data, "streams") + files(data, "tables") * (group in ON_TABLES)
    ]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    add, names = parser.add_argument, [*GROUPS, *CONTENDERS]
    add("--data", type=Path, required=True, metavar="FOLDER", help="holds streams/ and tables/")
    add("--out", type=Path, default=ROOT / ".benchmarks" / "quality", metavar="FOLDER")
    add("--only", nargs="*", choices=names, default=GROUPS, help="with no names, only report")
    add("--jobs", type=int, default=cores(), help="processes")
    add("--docs", action="store_true", help="fill the marked tables of docs/quality.md")
    options = parser.parse_args(argv)
    jobs = plan(options.data, options.out)
    if not jobs:
        parser.error(f"{options.data} has no tables/*.csv.gz or streams/*.csv.gz")

    chosen = {member for name in options.only for member in GROUPS.get(name, [name])}
    waiting = [job for job in jobs if job.contender in chosen and not job.file().exists()]
    if options.jobs == 1:
        for job in tqdm(waiting, unit="job"):
            job.run()
    else:
        with ProcessPoolExecutor(options.jobs, None, threadpool_limits, (1,)) as pool:
            list(tqdm(pool.map(Job.run, waiting), total=len(waiting), unit="job"))

    found, page = report.collect(jobs), DOCS / "quality.md"
    options.out.mkdir(parents=True, exist_ok=True)
    found.to_csv(options.out / "files.csv", index=False)
    report.by_family(found[found.kind == "streams"]).to_csv(options.out / "families.csv")
    for name, markdown in report.tables(found).items():
        print(f"## {name}\n\n{markdown}\n")
        if options.docs and f"<!-- figures:{name} -->" in page.read_text("utf-8"):
            fill_figures(page, name, markdown)


if __name__ == "__main__":
    main()
