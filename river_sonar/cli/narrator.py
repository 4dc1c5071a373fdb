"""What a run says about itself on standard error."""

import math

import numpy as np

from ..incidents import Event
from ..readers import Batch, Table
from ..run.messages import count, describe_incident, listed
from ..run.rows import Answers
from ..run.run import Run
from .console import progress, say, warn

# A frozen model draws a warning if it alarms on most of this many rows in a row.
_FROZEN_ROWS = 200
_MOST_INCIDENTS = 10
_MOST_BROKEN = 5


class Narrator:
    def __init__(self, table: Table, run: Run) -> None:
        self._table = table
        self._run = run
        self._first_row = run.n_rows
        self._backwards_before = run.model.tracker.n_backwards
        self._is_warm = run.n_ready > 0
        self._n_broken = self._n_alarms = self._n_incidents = self._n_dropped = 0
        self._is_frozen = self._has_warned = False
        self._frozen_alarms = np.zeros(0, bool)

    def start(self) -> None:
        layout, settings = self._table.layout, self._run.settings
        readings = (name for name in layout.readings if name != settings.planned)
        say(f"Readings: {listed(readings) or 'none yet'}")
        roles = {
            "Time": [layout.time] if layout.time else [],
            "Categories": layout.categories,
            "Planned work": [settings.planned] if settings.planned else [],
            "A model for each": layout.keys,
            "Label": [layout.label] if layout.label else [],
            f"As rates per {'second' if layout.time else 'row'}": settings.counter,
            "On a logarithmic scale": settings.log,
            "Left out": [f"{name} ({why})" for name, why in layout.left_out.items()],
        }
        for role, names in roles.items():
            if names:
                say(f"{role}: {listed(names)}")
        for warning in layout.warnings:
            warn(warning)

    def note_resume(self, state_path: str) -> None:
        name, skipped = self._table.name, self._table.lines_skipped
        if skipped:
            what = f"skipping the {count(skipped, 'line')} of {name} already read, for the new rows"
        else:
            what = f"{name} does not start with the lines already read, so all its rows are new"
        say(f"Resuming from {state_path} at row {self._first_row}: {what}.")
        for event in self._run.open_incidents[:_MOST_INCIDENTS]:
            say(f"Still open: {describe_incident(event)}")
        if n_mutes := len(self._run.mutes):
            say(f"{count(n_mutes, 'mute')} in force. river-sonar status lists them.")

    def note_broken(self, batch: Batch) -> None:
        for line, why in batch.broken[: max(0, _MOST_BROKEN - self._n_broken)]:
            say(f"{self._table.name}, line {line}: skipped, as {why}.")
        if self._n_broken <= _MOST_BROKEN < self._n_broken + len(batch.broken):
            say("Further broken lines are only counted.")
        self._n_broken += len(batch.broken)

    def note_events(self, events: list[Event]) -> None:
        self._n_incidents += sum(event.event == "opened" for event in events)

    def note(self, answers: Answers) -> None:
        result = answers.result
        self._n_alarms += int(np.count_nonzero(result.alarms))
        self.note_events(answers.events)
        self._n_dropped += len(answers.dropped_keys)
        if not self._is_warm and (ready := np.isfinite(result.thresholds)).any():
            self._is_warm = True
            first = int(ready.argmax())
            whose = "" if answers.keys is None else f" for the first key, {answers.keys[first]}"
            say(f"Warm-up ended at row {answers.first_row + first}{whose}. Alarms are on.")
        if answers.frozen.any():
            self._note_frozen(answers)
        if size := self._table.bytes_total:
            note = f"{count(self._n_rows, 'row')}, {count(self._n_alarms, 'alarm')}"
            progress.show(self._table.bytes_read / size, note)

    def finish(self) -> None:
        run = self._run
        if len(self._frozen_alarms) >= _FROZEN_ROWS // 4:
            self._check_frozen(self._frozen_alarms[np.newaxis])
        self._check_warm_up()
        if backwards := run.model.tracker.n_backwards - self._backwards_before:
            warn(
                f"The time ran backwards at {count(backwards, 'row')} of the input. "
                "Rows are learned in the order in which they come, so sort them unless a clock "
                "was set back."
            )
        if self._n_dropped:
            why = "replaced, or idle at --max-keys" if run.settings.drop_idle else "replaced"
            say(f"Dropped {count(self._n_dropped, 'idle key')} ({why}).")
        keys = f" of {count(len(run.monitors), 'key')}" if run.is_fleet else ""
        share = f" ({self._n_alarms / self._n_rows:.2%})" if self._n_rows else ""
        say(
            f"Read {count(self._n_rows, 'row')}{keys}, skipped {self._n_broken:,} broken: "
            f"{count(self._n_alarms, 'alarm')}{share}, {count(self._n_incidents, 'new incident')}, "
            f"{len(run.open_incidents):,} still open."
        )

    @property
    def _n_rows(self) -> int:
        return self._run.n_rows - self._first_row

    def _check_warm_up(self) -> None:
        run, alpha = self._run, self._run.settings.alpha
        cold = len(run.monitors) - run.n_ready
        if cold:
            whose = f" for {count(cold, 'key')}" if run.is_fleet else ""
            warn(
                f"The warm-up never ended{whose}, so no alarm could be raised{whose and ' there'}. "
                f"At --alpha {alpha:g} it takes {math.ceil(1 / alpha):,} learned rows."
            )

    def _note_frozen(self, answers: Answers) -> None:
        if not self._is_frozen:
            self._is_frozen = True
            say(f"The model is frozen from row {answers.first_row + int(answers.frozen.argmax())}.")
        alarms = np.concatenate([self._frozen_alarms, answers.result.alarms[answers.frozen]])
        whole = len(alarms) - len(alarms) % _FROZEN_ROWS
        self._check_frozen(alarms[:whole].reshape(-1, _FROZEN_ROWS))
        self._frozen_alarms = alarms[whole:]

    def _check_frozen(self, stretches: np.ndarray) -> None:
        if not self._has_warned and (stretches.mean(axis=1) > 0.5).any():
            self._has_warned = True
            warn(
                "The frozen model alarms on most rows. Unless this is a lasting fault, normal has "
                "moved: let it learn again, or start again from a newer good period."
            )
