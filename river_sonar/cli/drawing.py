"""Hands a run's rows and events to the report, which draws them."""

import datetime as dt
import os

import numpy as np

from ..incidents import Event
from ..report import ReportCollector
from ..run.messages import CommandError
from ..run.rows import Answers
from ..times import Clock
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


class Drawing:
    """With a `zone`, all rows are drawn on its clock, and otherwise each on its own."""

    def __init__(self, report: ReportCollector, zone: dt.tzinfo | None = None) -> None:
        self.report, self._zone = report, zone

    def write(self, path: str) -> None:
        try:
            is_new = self.report.write(path)
        except OSError as error:
            raise CommandError(f"The report cannot be written: {error}.") from None
        say(f"Report written to {path}." if is_new else f"No new rows, so {path} is kept.")

    def add_events(self, events: list[Event]) -> None:
        self.report.add_events(events)

    def add_rows(self, answers: Answers) -> None:
        offsets = answers.offsets
        if self._zone and answers.seconds is not None:
            offsets = Clock(self._zone).read_all(answers.seconds)[1] - answers.seconds
        self.report.update(
            answers.names,
            answers.values,
            answers.result,
            answers.events,
            times=answers.seconds,
            rows=np.arange(answers.first_row, answers.first_row + len(answers)),
            keys=answers.keys,
            offsets=offsets,
        )
