"""Format 1's `--state` files, in which the command line kept policy that is now the models' own."""

from __future__ import annotations

import datetime as dt
import math
from typing import Any

from ...lengths import seconds_in


def convert_command(saved: dict[str, Any]) -> None:
    """Give the opened model its patience by the clock, and a fleet its order of idle keys."""
    model, watcher = saved["model"], saved["watcher"]
    held_since, keys = watcher.pop("held_since"), watcher.pop("keys")
    filters = [(model, held_since.get(None, math.nan))]
    record = record_of(model)
    if "models" in record:
        models = record["models"]
        edit(model, models={key: models[key] for key in keys if key in models} | models)
        filters = [(own, held_since.get(key, math.nan)) for key, own in models.items()]
        filters += [(record["model"], math.nan), (record["new_model"], math.nan)]
    if seconds := seconds_in(saved["settings"]["patience"]):
        for own, since in filters:
            policy = record_of(own)["policy"] | {"held_since": since}
            edit(own, patience=dt.timedelta(seconds=seconds), policy=policy)


def record_of(model: Any) -> dict[str, Any]:
    return dict(model.__getstate__()["_record"])


def edit(model: Any, **fields: Any) -> None:
    state = model.__getstate__()
    model.__setstate__(state | {"_record": state["_record"] | fields})
