"""`river-sonar detect`: answer each row of a file or a pipe."""

import contextlib
import os
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from ..incidents import Event
from ..readers import Batch, Table
from ..records import Record
from ..report import ReportCollector
from ..run.handover import Inbox
from ..run.settings import Settings
from ..run.state_file import StateFile
from ..run.watcher import Watcher
from . import unfinished
from .console import CommandError, count, say, write
from .narrator import Narrator
from .output import EventFormat, RowFormat
from .reading import batches_of, open_input
from .signals import Signals, Stopped


def run(arguments: Namespace) -> None:
    _check(arguments)
    with contextlib.ExitStack() as stack:
        state_file = stack.enter_context(StateFile(arguments.state)) if arguments.state else None
        saved = state_file.read() if state_file else None
        if arguments.no_learn and not saved:
            raise CommandError(
                "--no-learn needs a model that has learned. Pass the --state file of an earlier "
                "run, or use --learn-until to learn from the opening rows."
            )
        settings = Settings.of(arguments, saved["settings"] if saved else None)
        signals = stack.enter_context(Signals())
        inbox = stack.enter_context(Inbox(arguments.state)) if state_file else None
        watcher = Watcher.from_data(saved, settings) if saved else None
        if state_file and inbox and saved and watcher:
            signals.while_waiting(_before_any_row(arguments, watcher, state_file, inbox, saved))
        bookmark = saved["bookmark"] if saved else None
        table = stack.enter_context(open_input(arguments, settings, signals, bookmark))
        layout = table.layout
        settings = settings.fitted_to(layout, table.name)
        if watcher is None:
            watcher = Watcher.new(settings, time=layout.time, keyed=bool(layout.keys))
        elif settings != watcher.settings:
            watcher.follow(settings)
        _Detection(arguments, table, watcher, state_file, inbox, saved or {}).run(signals)


def _check(arguments: Namespace) -> None:
    if arguments.incidents and (arguments.alarms_only or arguments.format == "csv"):
        other = "--alarms-only" if arguments.alarms_only else "--format csv"
        raise CommandError(f"--incidents writes JSON events in place of rows. Leave out {other}.")
    if report := arguments.report:
        path = os.path.realpath(report)
        if path in map(os.path.realpath, filter(None, [arguments.file, arguments.state])):
            raise CommandError(f"--report would overwrite {report}. Name another file.")
        target = path if os.path.exists(path) else os.path.dirname(path)
        if os.path.isdir(path) or not os.access(target, os.W_OK):
            raise CommandError(f"The report cannot be written as {report}. Check the path.")


def _before_any_row(
    arguments: Namespace, watcher: Watcher, state_file: StateFile, inbox: Inbox, saved: Record
) -> Callable[[], None]:
    """The chore of taking requests, as a quiet pipe may take hours to send its first line."""

    def publish(events: list[Event]) -> None:
        format = EventFormat.resumed(watcher, saved["bookmark"]) if arguments.incidents else None
        _write_feedback(events, format)
        state_file.write(saved | watcher.to_data())

    return lambda: inbox.serve(watcher, publish)


def _write_feedback(events: list[Event], format: RowFormat | EventFormat | None) -> None:
    """The events of an `accept` or a `dismiss` that another process asked for."""
    if isinstance(format, EventFormat):
        write(format.between_rows(events))
    else:
        for event in events:
            say(f"Incident {event.id} ended: {event.summary}.")


class _Detection:
    """One run. A checkpoint only ever holds rows whose answers have been written."""

    def __init__(
        self,
        arguments: Namespace,
        table: Table,
        watcher: Watcher,
        state_file: StateFile | None,
        inbox: Inbox | None,
        saved: dict[str, Any],
    ) -> None:
        self._arguments = arguments
        self._table = table
        self._watcher = watcher
        self._state_file = state_file
        self._inbox = inbox
        self._bookmark = saved.get("bookmark")
        self._waiting_line = saved.get("waiting_line")
        self._last_batch: Batch | None = None
        self._is_saved = True
        self._is_mid_batch = False
        self._narrator = Narrator(table, watcher)
        self._format: RowFormat | EventFormat = (
            EventFormat(watcher, lambda: table.time_format)
            if arguments.incidents
            else RowFormat(table.layout, arguments.format == "jsonl", arguments.alarms_only)
        )
        self._report = None
        if arguments.report:
            title = "Anomaly report" if arguments.file == "-" else os.path.basename(table.name)
            self._report = ReportCollector(title=title)
            self._report.add_events(watcher.tracker.open_incidents)

    def run(self, signals: Signals) -> None:
        self._narrator.start()
        if self._bookmark:
            self._narrator.note_resume(self._arguments.state)
        write(self._format.header)
        if self._state_file:
            signals.while_waiting(self._between_batches)
        try:
            if self._waiting_line and not self._table.lines_skipped:
                say("The earlier input's last line had been left waiting, so it comes first.")
                self._answer(unfinished.restore(self._waiting_line))
            for batch in batches_of(self._table, signals):
                self._take(batch)
                self._between_batches()
        except Stopped:
            self._finish()
            raise
        except CommandError:
            self._checkpoint()
            raise
        self._finish()

    def _take(self, batch: Batch) -> None:
        # The next run must know this input again, to tell if the waiting line is still in it.
        can_wait = self._state_file and (self._last_batch is not None or self._table.lines_skipped)
        if can_wait and unfinished.must_wait(batch, self._arguments.file, self._waiting_line):
            say(
                f"{self._table.name}, line {batch.lines[-1]}: this line has no line end and may "
                "still be being written, so it is left for the next run."
            )
            self._waiting_line, self._is_saved = unfinished.keep(batch), False
            return
        self._narrator.note_broken(batch)
        self._answer(batch)
        self._last_batch = batch

    def _answer(self, batch: Batch) -> None:
        freeze, expected = self._arguments.no_learn, self._report is not None
        for answers in self._watcher.watch(batch, freeze=freeze, expected=expected):
            self._is_mid_batch = True
            write(self._format.lines(answers))
            self._narrator.note(answers)
            if self._report:
                self._report.update(
                    answers.names,
                    answers.values,
                    answers.result,
                    answers.events,
                    times=answers.seconds,
                    rows=range(answers.first_row, answers.first_row + len(answers)),
                    keys=answers.keys,
                    offsets=answers.offsets,
                )
        self._waiting_line = None
        self._is_mid_batch = self._is_saved = False

    def _between_batches(self) -> None:
        if self._inbox:
            self._inbox.serve(self._watcher, self._publish)
        if self._state_file and self._state_file.is_due:
            self._checkpoint()

    def _publish(self, events: list[Event]) -> None:
        _write_feedback(events, self._format)
        if self._report:
            self._report.add_events(events)
        self._is_saved = False
        self._checkpoint()

    def _checkpoint(self) -> None:
        if self._state_file is None or self._is_saved or self._is_mid_batch:
            return
        if self._last_batch is not None:
            self._bookmark = self._table.bookmark(self._last_batch)
        position = {"bookmark": self._bookmark, "waiting_line": self._waiting_line}
        self._state_file.write(self._watcher.to_data() | position)
        self._is_saved = True

    def _finish(self) -> None:
        if self._bookmark:
            self._is_saved = False  # an option may have been adjusted, though no row came
        self._checkpoint()
        self._narrator.finish()
        if self._state_file and self._bookmark:
            rows = count(self._watcher.n_rows, "row")
            say(f"State saved in {self._state_file.path}, after {rows}.")
        if self._report:
            try:
                self._report.write(self._arguments.report)
            except OSError as error:
                raise CommandError(f"The report cannot be written: {error}.") from None
            say(f"Report written to {self._arguments.report}.")
