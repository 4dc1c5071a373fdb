"""A monitor for each key of a Spark DataFrame, batch or streaming. Needs the `spark` extra."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import state
from .filters.false_alarm import FalseAlarmFilter
from .filters.result import reasons_of
from .inputs import Matrix
from .monitor import Monitor

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.streaming.state import GroupState

__all__ = ["detect"]

_RESULTS = {
    "score": "double",
    "p_value": "double",
    "alarm": "int",
    "restart": "int",
    "reason": "string",
}
_INTEGERS = ("byte", "short", "integer", "long")
_FLOATS = ("float", "double")
_READINGS = (*_INTEGERS, *_FLOATS, "decimal", "boolean")
_INSTANTS = ("timestamp", "timestamp_ntz", "date")
_LOSSLESS_JSON = {
    "timeZone": "UTC",
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
    "mode": "FAILFAST",
}


def detect(
    rows: DataFrame,
    model: Monitor | FalseAlarmFilter,
    *,
    key: str | Sequence[str],
    time: str,
    features: Sequence[str] | None = None,
) -> DataFrame:
    """Monitor each key's rows in order of time, with a clone of `model` for each key.

    In a streaming query the monitors live in Spark's state store and checkpoints. Write it in
    `append` mode. Rows are put in order within each micro-batch, so a late row is scored and
    learned when it arrives. Rows with equal times are taken in order of their readings. A row with
    no time is scored last and not learned. A null key is a key, and a null reading is not observed.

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
        The columns of readings. By default, all other numeric and boolean columns. A `Monitor`'s
        `categories` are columns of any type.

    Returns
    -------
    Every row, with `score`, `p_value`, `alarm` (0 or 1), `restart` (0 or 1) and `reason` added.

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
    keys = [key] if isinstance(key, str) else list(key)
    layout = _Layout(rows, keys, time, features, list(getattr(model, "categories", ())))
    worker = _Worker(model.clone(), layout)

    packed = layout.pack(rows)
    grouped = packed.groupBy(*(f"key{i}" for i in range(len(keys))))
    carried = [(name, kind) for name, kind in packed.dtypes if name.startswith("carried")]
    schema = ", ".join(f"{name} {kind}" for name, kind in [*carried, *_RESULTS.items()])
    if rows.isStreaming:
        state.to_bytes(worker.blank)  # refuses a foreign part now, not in a running query
        answered = grouped.applyInPandasWithState(
            worker.resume, schema, "monitor binary", "append", "NoTimeout"
        )
    else:
        answered = grouped.applyInPandas(lambda frame: worker.run_once(frame), schema)
    return layout.unpack(answered)


class _Layout:
    """Which columns are what, and how a row gets through pandas unchanged.

    pandas rounds a long that sits beside a null, and confuses the repeated hour when clocks go
    back. So only floats and text pass as they are, and the rest as JSON that Python never opens.
    """

    def __init__(
        self,
        rows: DataFrame,
        keys: list[str],
        time: str,
        features: Sequence[str] | None,
        categories: list[str],
    ) -> None:
        self.names = rows.columns
        self.types = [field.dataType for field in rows.schema]
        self.kinds = [data_type.typeName() for data_type in self.types]
        if taken := [name for name in self.names if name.lower() in _RESULTS]:
            raise ValueError(f"column {taken[0]!r} has the name of a result column. Rename it")
        if not keys:
            raise ValueError("key must name at least one column")
        self.keys = [self._find("key", name) for name in keys]
        self.time = self._find("time", time, (*_INSTANTS, *_INTEGERS, *_FLOATS, "decimal"))
        self.ticks_per_second = 10**6 if self.kinds[self.time] in _INSTANTS else 1
        self.is_wall_clock = self.kinds[self.time] in ("timestamp_ntz", "date")
        self.categories = {name: self._find("category", name) for name in categories}
        if features is None:
            others = zip(self.names, self.kinds, strict=True)
            features = [n for n, kind in others if kind in _READINGS and n not in (*keys, time)]
        # Sorted, so that the order of rows with equal times does not depend on that of columns.
        named = {features} if isinstance(features, str) else set(features)
        self.features = sorted(named - set(categories))
        if not (self.features or categories):
            raise ValueError(
                f"none of the columns {self.names} holds readings. Cast them to double"
            )
        self.readings = [self._find("feature", name, _READINGS) for name in self.features]

    def _find(self, role: str, name: str, allowed: Sequence[str] | None = None) -> int:
        if self.names.count(name) != 1:
            raise ValueError(f"the {role} {name!r} must be exactly one of the columns {self.names}")
        position = self.names.index(name)
        if allowed and self.kinds[position] not in allowed:
            raise ValueError(
                f"the {role} {name!r} has type {self.kinds[position]}. "
                f"Cast it to one of: {', '.join(allowed)}"
            )
        return position

    def pack(self, rows: DataFrame) -> DataFrame:
        from pyspark.sql import functions as sql

        # By position, since a name may hold a dot or a backtick.
        rows = rows.toDF(*(f"c{i}" for i in range(len(self.names))))
        columns = [rows[name] for name in rows.columns]
        direct, boxed = [], []
        for i, (column, kind) in enumerate(zip(columns, self.kinds, strict=True)):
            if kind in (*_FLOATS, "string"):
                direct.append(column.alias(f"carried{i}"))
            if kind in _FLOATS:  # pandas turns NaN into null, so the JSON notes where a NaN was
                boxed.append(sql.when(sql.isnan(column), column).alias(f"c{i}"))
            elif kind != "string":
                boxed.append(column)
        ticks = self._ticks(columns[self.time])
        return rows.select(
            *(columns[at].alias(f"key{i}") for i, at in enumerate(self.keys)),
            *(columns[at].cast("double").alias(f"x{i}") for i, at in enumerate(self.readings)),
            *(
                sql.coalesce(columns[at].cast("string"), sql.lit("")).alias(f"label{i}")
                for i, at in enumerate(self.categories.values())
            ),
            sql.coalesce(ticks, sql.lit(0)).alias("ticks"),
            ticks.isNull().alias("untimed"),
            *direct,
            sql.to_json(sql.struct(*boxed), _LOSSLESS_JSON).alias("carried"),
        )

    def unpack(self, answered: DataFrame) -> DataFrame:
        from pyspark.sql import functions as sql
        from pyspark.sql.types import StructField, StructType

        schema = StructType([StructField(f"c{i}", type_) for i, type_ in enumerate(self.types)])
        opened = answered.withColumn("carried", sql.from_json("carried", schema, _LOSSLESS_JSON))
        columns = []
        for i, (name, kind) in enumerate(zip(self.names, self.kinds, strict=True)):
            column = opened[f"carried{i}"] if kind == "string" else opened["carried"][f"c{i}"]
            if kind in _FLOATS:
                column = sql.coalesce(opened[f"carried{i}"], column)
            columns.append(column.alias(name))
        return opened.select(*columns, *_RESULTS)

    def _ticks(self, time: Column) -> Column:
        """The time as a number, or null."""
        from pyspark.sql import functions as sql

        kind = self.kinds[self.time]
        if kind in _INTEGERS:
            return time.cast("long")
        if kind == "date":
            return sql.unix_date(time).cast("long") * (86_400 * 10**6)
        if kind == "timestamp_ntz":  # a plain cast would use the session's zone, which skips hours
            time = sql.concat(time.cast("string"), sql.lit("Z")).cast("timestamp")
        if kind in _INSTANTS:
            return sql.unix_micros(time)
        return sql.when(~sql.isnan(time.cast("double")), time.cast("double"))


class _Worker:
    """What runs on an executor, on the rows of one key."""

    def __init__(self, blank: Monitor | FalseAlarmFilter, layout: _Layout) -> None:
        self.blank = blank
        self.features, self.categories = layout.features, list(layout.categories)
        self.ticks_per_second, self.is_wall_clock = layout.ticks_per_second, layout.is_wall_clock

    def run_once(self, frame: Any) -> Any:
        return self._answer(copy.deepcopy(self.blank), frame)

    def resume(self, key: Any, chunks: Iterable[Any], stored: GroupState) -> Iterator[Any]:
        import pandas as pd

        monitor = state.from_bytes(stored.get[0]) if stored.exists else copy.deepcopy(self.blank)
        # Spark cuts a key's rows into chunks with no regard to time.
        answers = self._answer(monitor, pd.concat(list(chunks), ignore_index=True))
        stored.update((state.to_bytes(monitor),))
        yield answers

    def _answer(self, monitor: Monitor | FalseAlarmFilter, frame: Any) -> Any:
        import pandas as pd

        names: list[Hashable] = [*self.features]
        values = frame[[f"x{i}" for i in range(len(names))]].to_numpy(float)
        labels = [frame[f"label{i}"].to_numpy(object) for i in range(len(self.categories))]
        ticks, untimed = frame["ticks"].to_numpy(), frame["untimed"].to_numpy(bool)
        order = np.lexsort((ticks, untimed))
        if (np.diff(ticks[order]) == 0).any():
            order = np.lexsort((*labels, *values.T[::-1], ticks, untimed))
        values, seconds = (
            values[order],
            np.where(untimed, np.nan, ticks / self.ticks_per_second)[order],
        )

        given: dict[str, Any] = {"learn": ~untimed[order]}
        if isinstance(monitor, Monitor):
            given["categories"] = {
                name: cells[order].tolist()
                for name, cells in zip(self.categories, labels, strict=True)
            }
            if monitor.time is not None:
                given |= {"times": seconds, "offsets": 0.0 if self.is_wall_clock else None}
        else:
            given["times"] = seconds
            clock = getattr(monitor.context, "time", None)
            if clock is not None and clock not in names:
                names, values = [*names, clock], np.column_stack([values, seconds])
        result = monitor.monitor_many(Matrix(names, values), **given)

        reasons = np.full(len(values), "", object)
        for row, reason in reasons_of(result, names, values).items():
            reasons[row] = reason
        flags = [flag.astype(np.int32) for flag in (result.alarms, result.restarts)]
        results = dict(
            zip(_RESULTS, [result.scores, result.p_values, *flags, reasons], strict=True)
        )
        carried = {name: frame[name].array.take(order) for name in frame if "carried" in name}
        return pd.DataFrame(carried | results)
