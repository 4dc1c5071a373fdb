"""What a run says about itself on standard error."""

import math

import numpy as np

from ..incidents import Event
from ..readers import Batch, Table
from ..run.rows import Answers
from ..run.watcher import Watcher
from .console import count, listed, progress, say, warn

# A frozen model draws a warning if it alarms on most of this many rows in a row.
_FROZEN_ROWS = 200
_MOST_INCIDENTS = 10


def describe_incident(event: Event) -> str:
    names = (str(feature.name) for feature in event.features)
    about = ", ".join([event.kind, *([] if event.key is None else [str(event.key)]), *names])
    return f"{event.id} ({about}, opened at row {event.row})"


class Narrator:
    def __init__(self, table: Table, watcher: Watcher) -> None:
        self._table = table
        self._watcher = watcher
        self._first_row = watcher.n_rows
        self._backwards_before = watcher.tracker.n_backwards
        self._is_warm = watcher.n_ready > 0
        self._n_broken = self._n_alarms = self._n_incidents = self._n_dropped = 0
        self._is_frozen = self._has_warned = False
        self._frozen_alarms = np.zeros(0, bool)

    def start(self) -> None:
        layout, settings = self._table.layout, self._watcher.settings
        say(f"Readings: {listed(layout.readings) or 'none yet'}")
        roles = {
            "Time": [layout.time] if layout.time else [],
            "Categories": layout.categories,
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
        for event in self._watcher.tracker.open_incidents[:_MOST_INCIDENTS]:
            say(f"Still open: {describe_incident(event)}")
        if n_mutes := len(self._watcher.mutes):
            say(f"{count(n_mutes, 'mute')} in force. river-sonar status lists them.")

    def note_broken(self, batch: Batch) -> None:
        self._n_broken += len(batch.broken)
        for line, why in batch.broken:
            say(f"{self._table.name}, line {line}: skipped, as {why}.")

    def note(self, answers: Answers) -> None:
        result = answers.result
        self._n_alarms += int(np.count_nonzero(result.alarms))
        self._n_incidents += sum(event.event == "opened" for event in answers.events)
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
        watcher = self._watcher
        if len(self._frozen_alarms) >= _FROZEN_ROWS // 4:
            self._check_frozen(self._frozen_alarms[np.newaxis])
        self._check_warm_up()
        if backwards := watcher.tracker.n_backwards - self._backwards_before:
            hint = "" if watcher.is_fleet else " If it mixes devices, pass --key COL."
            warn(f"The time ran backwards at {count(backwards, 'row')} of the input.{hint}")
        if self._n_dropped:
            say(f"Dropped {count(self._n_dropped, 'idle key')} to stay within --max-keys.")
        keys = f" of {count(watcher.n_keys, 'key')}" if watcher.is_fleet else ""
        share = f" ({self._n_alarms / self._n_rows:.2%})" if self._n_rows else ""
        say(
            f"Read {count(self._n_rows, 'row')}{keys}, skipped {self._n_broken:,} broken: "
            f"{count(self._n_alarms, 'alarm')}{share}, {count(self._n_incidents, 'new incident')}, "
            f"{len(watcher.tracker.open_incidents):,} still open."
        )

    @property
    def _n_rows(self) -> int:
        return self._watcher.n_rows - self._first_row

    def _check_warm_up(self) -> None:
        watcher, alpha = self._watcher, self._watcher.settings.alpha
        cold = watcher.n_keys - watcher.n_ready
        if cold:
            whose = f" for {count(cold, 'key')}" if watcher.is_fleet else ""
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
