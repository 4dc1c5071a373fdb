"""`river-sonar backtest`: what `watch` would have paged."""

import contextlib
import datetime as dt
import json
import os
import time
from argparse import Namespace

from ..lengths import seconds_in
from ..report import ReportCollector
from ..run import history
from ..run.backtest import Backtest
from ..run.checkpoints import Checkpoints
from ..run.messages import CommandError, count
from ..run.state_file import StateFile
from ..sources.prometheus import PrometheusSource
from ..state.journal import Body
from ..times import seconds_of, zone_of
from .console import progress, say, warn, write
from .report_file import check_report_path, write_report
from .setup import Setup
from .signals import Signals, Stopped


def main(arguments: Namespace) -> None:
    if not arguments.prometheus:
        raise CommandError("backtest needs --prometheus URL. For history in a file, use detect.")
    if arguments.start is None:
        raise CommandError("backtest needs --from, with a time or how long ago: --from 30d.")
    check_report_path(arguments.report, arguments.state)
    with contextlib.ExitStack() as stack:
        _backtest(arguments, stack)


def _backtest(arguments: Namespace, stack: contextlib.ExitStack) -> None:
    file, setup = None, Setup.of(arguments, None)
    if arguments.state and os.path.exists(arguments.state):
        warn(f"{arguments.state} exists, and is left as it is. To keep this run, name another.")
    elif arguments.state:
        file = stack.enter_context(StateFile(arguments.state))
    run = setup.new_run()
    zone, now = zone_of(run.settings.timezone) or dt.UTC, time.time()
    start, end = (
        seconds_of(text, zone) if (ago := seconds_in(text)) is None else now - ago
        for text in (arguments.start, arguments.until or "0s")
    )
    source = setup.source(None, (start, end))
    assert isinstance(source, PrometheusSource)
    report = None
    if arguments.report:
        report = ReportCollector(title="Backtest", rates=run.settings.counter, zone=zone)
    backtest = Backtest(run, source, _show, say, report)

    def finish() -> None:
        for line in backtest.summary():
            say(line)
        if report:
            write_report(report, arguments.report)
        if file and run.n_rows:
            if last := source.clock():
                history.retire_stopped(run, last, source.step)
                history.abandon_stopped(run, last)
            position = {"watch": {"keys": setup.keys, "prometheus": source.record()}}
            Checkpoints(file, run, lambda: position, publish=lambda events: None).save()
            say(f"State saved in {file.path}. watch goes on from it.")

    signals = stack.enter_context(Signals())
    stack.callback(backtest.windows.close)
    try:
        while (window := signals.wait_for(lambda: next(backtest.windows, None))) is not None:
            backtest.judge(window)
            progress.show(source.share_taken, count(backtest.n_pages, "page"))
    except Stopped:
        finish()
        raise
    finish()


def _show(events: list[Body]) -> None:
    write("".join(json.dumps(event) + "\n" for event in events))
