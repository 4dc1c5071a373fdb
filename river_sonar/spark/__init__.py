"""A monitor for each key of a Spark DataFrame, batch or streaming. Needs the `spark` extra."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .. import state
from ..filters.false_alarm import FalseAlarmFilter
from ..monitor import Monitor

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["detect"]


def detect(
    rows: DataFrame,
    model: Monitor | FalseAlarmFilter,
    *,
    key: str | Sequence[str],
    time: str,
    features: Sequence[str] | None = None,
    incidents: bool = False,
) -> DataFrame:
    """Monitor each key's rows in order of time, with a clone of `model` for each key.

    In a streaming query the monitors live in Spark's state store and checkpoints. Write it in
    `append` mode. Rows are put in order within each micro-batch, so a late row is scored and
    learned when it arrives. Rows with equal times keep their order. A row with no time is scored
    last and not learned. A null key is a key, and a null reading is not observed.

    Parameters
    ----------
    rows
        A batch or streaming DataFrame.
    model
        A `Monitor` or a `FalseAlarmFilter`. Its settings are cloned, not what it has learned. For a
        streaming query it must be one that `river_sonar.save` takes.
    key
        The column that names a row's device, or several that do together.
    time
        A column of timestamps, dates or epoch seconds. A `Monitor` or a `Context` that has a
        `time` is given it.
    features
        The columns of readings. By default, all other numeric and boolean columns but those that
        look like identifiers, labels or row numbers. A `Monitor`'s `categories` are columns of any
        type. They and its `planned` column need not be listed.
    incidents
        Whether to return a `Monitor`'s events in place of the rows.

    Returns
    -------
    Every row, with `score`, `p_value`, `alarm` (0 or 1), `restart` (0 or 1) and `reason` added.
    With `incidents`, a row for each event: the key's columns, and the fields of an `Event`.

    Examples
    --------
    >>> from river_sonar import Monitor
    >>> from river_sonar.spark import detect
    >>> def alarms(readings):
    ...     monitor = Monitor(time="time", alpha=0.001)
    ...     return detect(readings, monitor, key="pump", time="time").where("alarm = 1")

    """
    if not hasattr(rows, "isStreaming"):
        raise TypeError(
            f"rows must be a Spark DataFrame, not {type(rows).__name__}. In one process, use Fleet"
        )
    if not isinstance(model, Monitor | FalseAlarmFilter):
        raise TypeError(
            f"model must be a FalseAlarmFilter or a Monitor, not {type(model).__name__}"
        )
    if incidents and not isinstance(model, Monitor):
        raise TypeError("incidents=True needs a Monitor, as a FalseAlarmFilter has no incidents")
    from .columns import RESULTS, SparkColumns  # these need pyspark
    from .workers import EventWorker, RowWorker

    keys = [key] if isinstance(key, str) else list(key)
    if features is not None and isinstance(model, Monitor) and model.planned is not None:
        features = [*([features] if isinstance(features, str) else features), str(model.planned)]
    categories: list[Any] = []
    wanted: list[Any] = []
    if isinstance(model, Monitor):
        by_reading = (model.limits, model.least_change, model.direction, model.log, [model.planned])
        categories = list(model.categories)
        wanted = [name for names in by_reading if names is not None for name in names]
    columns = SparkColumns(rows, keys, time, features, categories, wanted)
    worker = (EventWorker if incidents else RowWorker)(model.clone(), columns)

    packed = columns.pack_for_events(rows) if incidents else columns.pack_rows(rows)
    grouped = packed.groupBy(*(f"key{i}" for i in range(len(keys))))
    carried = [(name, kind) for name, kind in packed.dtypes if name.startswith("carried")]
    added = {"event": "string"} if incidents else RESULTS
    schema = ", ".join(f"{name} {kind}" for name, kind in [*carried, *added.items()])
    if rows.isStreaming:
        state.to_bytes(worker.blank)  # refuses a foreign part now, not in a running query
        answered = grouped.applyInPandasWithState(
            worker.resume, schema, worker.state_schema, "append", worker.timeout
        )
    else:
        answered = grouped.applyInPandas(lambda frame: worker.run_once(frame), schema)
    return columns.unpack_events(answered) if incidents else columns.unpack_rows(answered)
