"""Hands a run's rows and events to the report, which draws them."""

import datetime as dt

import numpy as np

from ..incidents import Event
from ..report import ReportCollector
from ..run.rows import Answers
from ..times import Clock


class Drawing:
    """With a `zone`, all rows are drawn on its clock, and otherwise each on its own."""

    def __init__(self, report: ReportCollector, zone: dt.tzinfo | None = None) -> None:
        self.report, self._zone = report, zone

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
