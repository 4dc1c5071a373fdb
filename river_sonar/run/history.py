"""Series that ended in a backfill. They are no news, and no row will ever end their incidents."""

from collections.abc import Hashable

from ..incidents import Event
from ..incidents.incident import Incident
from ..readers import Batch
from .run import Run

_ROOM_STEPS = 20  # of a crowded history, between two looks for series that have ended
_YOUNG_ROWS = 30  # a key with fewer may not know its spacing yet, and so never be silent
_MISSED = 2.5  # of its usual spacings without a row, after which a series has stopped


def crowded_pieces(run: Run, batch: Batch) -> list[slice]:
    """Where to stop and make room, if the batch could reach the key limit."""
    keys = {key if len(key) > 1 else key[0] for key in set(batch.keys or ())}
    if len(keys.union(run.monitors)) <= run.settings.max_keys:
        return []
    size = _ROOM_STEPS * run.settings.max_keys
    return [slice(start, start + size) for start in range(0, len(batch), size)]


def retire_stopped(run: Run, now: float, step: float) -> list[Event]:
    """Free the places of the keys that have stopped. If all have, they may well return."""
    silent = {one.opened.key for one in _own_incidents(run) if one.kind == "silent" and one.fields}
    trackers = {key: monitor.tracker for key, monitor in run.monitors.items()}
    stopped = [
        key
        for key, own in trackers.items()
        if key in silent
        or (own.n_rows <= _YOUNG_ROWS and own.health.cadence.last + _YOUNG_ROWS * step < now)
    ]
    return run.retire(stopped) if 0 < len(stopped) < len(trackers) else []


def abandon_stopped(run: Run, now: float) -> list[Event]:
    """End the incidents of the keys and the readings that have stopped, however lately."""
    incidents = _own_incidents(run)
    # Each is a key and a reading, or None for all its readings.
    stopped: set[tuple[Hashable, Hashable]] = {
        (key, None)
        for key, monitor in run.monitors.items()
        if (cadence := monitor.tracker.health.cadence).last + _MISSED * cadence.spacing() < now
    }
    for one in incidents:
        if one.kind == "missing":
            stopped.update((one.opened.key, name) for name in one.fields)
    gone = [
        one.id
        for one in incidents
        if one.kind in ("silent", "missing")
        or (one.opened.key, None) in stopped
        or (one.fields and all((one.opened.key, name) in stopped for name in one.fields))
    ]
    return run.abandon(gone)


def _own_incidents(run: Run) -> list[Incident]:
    """Each key's open incidents, whether or not they are in a group."""
    return [one for one in run.model.tracker.incidents if not one.ended]
