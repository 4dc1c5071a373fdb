"""The file of `--report`."""

import os

from ..report import ReportCollector
from ..run.messages import CommandError
from .console import say


def check_report_path(report: str | None, *others: str | None) -> None:
    """Refuse, before the run, a report that could not be written or would replace one of these."""
    if report:
        path = os.path.realpath(report)
        if path in map(os.path.realpath, filter(None, others)):
            raise CommandError(f"--report would overwrite {report}. Name another file.")
        target = path if os.path.exists(path) else os.path.dirname(path)
        if os.path.isdir(path) or not os.access(target, os.W_OK):
            raise CommandError(f"The report cannot be written as {report}. Check the path.")


def write_report(report: ReportCollector, path: str) -> None:
    try:
        is_new = report.write(path)
    except OSError as error:
        raise CommandError(f"The report cannot be written: {error}.") from None
    say(f"Report written to {path}." if is_new else f"No new rows, so {path} is kept.")
