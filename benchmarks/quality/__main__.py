"""Run what is not yet cached, then report on everything that is."""

from __future__ import annotations

import argparse
from pathlib import Path

from tqdm import tqdm

from benchmarks.common import DOCS, ROOT, cores, fill_figures, mapping
from benchmarks.fit.fitting import N_GENERATED
from benchmarks.quality import report, unseen
from benchmarks.quality.data import family_of, files
from benchmarks.quality.monitors import SHIPPED, fit_without_each_family
from benchmarks.quality.runs import CONTENDERS, GROUPS, Job, cache_folder

ON_TABLES = {f"{SHIPPED}@4", "FalseAlarmFilter", *GROUPS["detector"], *GROUPS["peers"]}


def plan(data: Path, cache: Path) -> list[Job]:
    return [
        Job(contender, path, 1, cache)
        for contender in CONTENDERS
        for path in files(data, "streams") + files(data, "tables") * (contender in ON_TABLES)
    ]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    add, names = parser.add_argument, [*GROUPS, *CONTENDERS]
    add("--data", type=Path, required=True, metavar="FOLDER", help="holds streams/ and tables/")
    add("--out", type=Path, default=ROOT / ".benchmarks" / "quality", metavar="FOLDER")
    add("--only", nargs="*", choices=names, default=GROUPS, help="with no names, only report")
    add("--jobs", type=int, default=cores(), help="processes")
    add("--generated", type=int, default=N_GENERATED, metavar="N", help="streams for the fit")
    add("--docs", action="store_true", help="fill the marked tables of docs/quality.md")
    options = parser.parse_args(argv)
    jobs = plan(options.data, options.out)
    if not jobs:
        parser.error(f"{options.data} has no tables/*.csv.gz or streams/*.csv.gz")

    chosen = {member for name in options.only for member in GROUPS.get(name, [name])}
    waiting = [job for job in jobs if job.contender in chosen and not job.file().exists()]
    fits = sorted({job.contender.partition("@")[0] for job in waiting})
    streams, folder = files(options.data, "streams"), cache_folder(options.out)
    with mapping(options.jobs) as mapper:
        fit_without_each_family(fits, streams, folder, mapper, options.generated)
        list(tqdm(mapper(Job.run, waiting), total=len(waiting), unit="job"))
        families = sorted({family_of(path) for path in streams})
        generated = unseen.caught_at_equal_false(families, folder, mapper, options.generated // 3)

    found, page = report.collect(jobs), DOCS / "quality.md"
    options.out.mkdir(parents=True, exist_ok=True)
    found.to_csv(options.out / "files.csv", index=False)
    report.by_family(found[found.kind == "streams"]).to_csv(options.out / "families.csv")
    for name, markdown in report.tables(found, generated).items():
        print(f"## {name}\n\n{markdown}\n")
        if options.docs and f"<!-- figures:{name} -->" in page.read_text("utf-8"):
            fill_figures(page, name, markdown)


if __name__ == "__main__":
    main()
