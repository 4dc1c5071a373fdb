"""`river-sonar detect`: answer each row of a file or a pipe."""

import contextlib
import os
from argparse import Namespace

from ..incidents import Event
from ..readers import Batch, InputError, Table
from ..readers.names import fold
from ..records import Record
from ..report import ReportCollector
from ..run.checkpoints import Checkpoints
from ..run.messages import CommandError, count
from ..run.run import Run
from ..run.settings import Settings
from ..run.state_file import StateFile
from . import unfinished
from .console import say, warn, write
from .narrator import Narrator
from .output import EventFormat, RowFormat
from .reading import batches_of, open_input
from .report_file import check_report_path, write_report
from .signals import Signals, Stopped


def main(arguments: Namespace) -> None:
    _check(arguments)
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(StateFile(arguments.state)) if arguments.state else None
        run = file.read() if file else None
        removed = _removed(arguments, run)
        settings = Settings.of(vars(arguments), run.settings.without(removed) if run else None)
        signals = stack.enter_context(Signals())
        detection = _Detection(arguments, file, signals, stack)
        if run:
            detection.keep(run)  # a quiet pipe may take hours to send its first line
        table = stack.enter_context(open_input(arguments, settings, signals, detection.bookmark))
        settings = settings.fitted_to(table.layout, table.name, warn)
        if run is None:
            run = Run.new(settings, time=table.layout.time, keyed=bool(table.layout.keys))
            detection.keep(run)
        ended = run.forget(removed)
        run.follow(settings)
        detection.read(table, ended)


def _removed(arguments: Namespace, run: Run | None) -> set[str]:
    """The saved readings that a config file now ignores, or that now say when work is planned."""
    names = [*(arguments.config and arguments.ignore or ()), arguments.planned or ""]
    if not (run and any(names)):
        return set()
    return {name for name in run.readings if fold(name) in map(fold, names)}


def _check(arguments: Namespace) -> None:
    if arguments.incidents and (arguments.alarms_only or arguments.format == "csv"):
        other = "--alarms-only" if arguments.alarms_only else "--format csv"
        raise CommandError(f"--incidents writes JSON events in place of rows. Leave out {other}.")
    check_report_path(arguments.report, arguments.file, arguments.state)


class _Detection:
    """A checkpoint only ever holds rows whose answers have been written."""

    def __init__(
        self,
        arguments: Namespace,
        file: StateFile | None,
        signals: Signals,
        stack: contextlib.ExitStack,
    ) -> None:
        self.bookmark: Record | None = None
        self._arguments, self._file, self._signals, self._stack = arguments, file, signals, stack
        self._checkpoints: Checkpoints | None = None
        self._format: RowFormat | EventFormat | None = None
        self._report: ReportCollector | None = None
        self._last_batch: Batch | None = None
        self._is_mid_batch = self._is_idle = False

    def keep(self, run: Run) -> None:
        """From now on, save this run and take requests for it."""
        self._run = run
        self.bookmark = run.position.get("bookmark")
        self._waiting_line = run.position.get("waiting_line")
        if self._arguments.incidents:
            self._format = EventFormat.resumed(run)
        if self._file:
            checkpoints = Checkpoints(self._file, run, self._position, self._publish)
            self._checkpoints = self._stack.enter_context(checkpoints)
        self._signals.while_waiting(self._while_waiting)

    def read(self, table: Table, ended: list[Event]) -> None:
        """`ended` has the events of a change in the options."""
        arguments, run = self._arguments, self._run
        self._table, self._narrator = table, Narrator(table, run)
        self._format = (
            EventFormat(run, lambda: table.time_format)
            if arguments.incidents
            else RowFormat(table.layout, arguments.format == "jsonl", arguments.alarms_only)
        )
        if arguments.report:
            title = "Anomaly report" if arguments.file == "-" else os.path.basename(table.name)
            self._report = ReportCollector(title=title, rates=run.settings.counter)
            self._report.add_events(run.open_incidents)
        self._narrator.start()
        if self.bookmark:
            self._narrator.note_resume(arguments.state)
        write(self._format.header)
        self._publish(ended)
        try:
            if self._waiting_line and not table.lines_skipped:
                say("The earlier input's last line had been left waiting, so it comes first.")
                self._answer(unfinished.restore(self._waiting_line))
            for batch in batches_of(table, self._signals):
                self._take(batch)
                if self._checkpoints:
                    self._checkpoints.attend()
        except Stopped:
            self._finish()
            raise
        except (CommandError, InputError):
            if not self._is_mid_batch:
                self._flush()
                if self._checkpoints:
                    self._checkpoints.save()
            raise
        self._finish()

    def _take(self, batch: Batch) -> None:
        # The next run must know this input again, to tell if the waiting line is still in it.
        can_wait = self._file and (self._last_batch is not None or self._table.lines_skipped)
        if can_wait and unfinished.must_wait(batch, self._arguments.file, self._waiting_line):
            say(
                f"{self._table.name}, line {batch.lines[-1]}: this line has no line end and may "
                "still be being written, so it is left for the next run."
            )
            self._waiting_line = unfinished.keep(batch)
        else:
            self._narrator.note_broken(batch)
            self._answer(batch)
            self._last_batch = batch
        self._run.is_changed, self._is_idle = True, False

    def _answer(self, batch: Batch) -> None:
        assert self._format
        freeze, expected = self._arguments.no_learn, self._report is not None
        for answers in self._run.judge(batch, freeze=freeze, expected=expected):
            self._is_mid_batch = True
            write(self._format.lines(answers))
            self._narrator.note(answers)
            if self._report:
                self._report.add_rows(answers)
        self._waiting_line, self._is_mid_batch = None, False

    def _while_waiting(self) -> None:
        if self._is_idle and self._last_batch is not None:
            self._flush()
        self._is_idle = True
        if self._checkpoints:
            self._checkpoints.attend()

    def _flush(self) -> None:
        """No more rows are at hand, so a page waits no longer for the rest of its group."""
        self._is_mid_batch, events = True, self._run.flush()
        if isinstance(self._format, EventFormat):
            write(self._format.between_rows(events))
        self._narrator.note_events(events)
        if self._report:
            self._report.add_events(events)
        self._is_mid_batch = False

    def _position(self) -> Record:
        if self._last_batch is not None:
            self.bookmark = self._table.bookmark(self._last_batch)
        return {"bookmark": self.bookmark, "waiting_line": self._waiting_line}

    def _publish(self, events: list[Event]) -> None:
        """Events that no row raised, such as those of an `accept` from another process."""
        if isinstance(self._format, EventFormat):
            write(self._format.between_rows(events))
        else:
            for event in events:
                say(f"Incident {event.id} ended: {event.summary}.")
        if self._report:
            self._report.add_events(events)

    def _finish(self) -> None:
        self._flush()
        if self._checkpoints:
            self._checkpoints.save()
        self._narrator.finish()
        if self._file and self.bookmark:
            say(f"State saved in {self._file.path}, after {count(self._run.n_rows, 'row')}.")
        if self._report:
            write_report(self._report, self._arguments.report)
