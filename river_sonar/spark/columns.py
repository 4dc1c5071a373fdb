"""The Spark side: from a user's columns to those that a worker takes, and back."""

import math
import warnings
from collections.abc import Collection, Hashable, Sequence

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, DataType, MapType, StringType, StructField, StructType

from ..readers.columns.lookalikes import judge_numbers
from ..readers.options import OPENING_ROWS
from ..times.column import TimeFormat
from ..times.epochs import end_of_present

RESULTS = {
    "score": "double",
    "p_value": "double",
    "alarm": "int",
    "restart": "int",
    "reason": "string",
}
_FEATURE = "name string, value double, category string, low double, high double, note string"
_EVENT = {
    **dict.fromkeys(["event", "id", "kind", "severity", "summary", "name", "by"], "string"),
    **dict.fromkeys(["time", "since", "wrong_seconds", "seconds_left"], "double"),
    **dict.fromkeys(["row", "wrong_rows"], "long"),
    "dismissed": "boolean",
    "features": f"array<struct<{_FEATURE}>>",
}
_WATERMARK = "spark.watermarkDelayMs"  # in a column's metadata
_INTEGERS = ("byte", "short", "integer", "long")
_FLOATS = ("float", "double")
_READINGS = (*_INTEGERS, *_FLOATS, "decimal", "boolean")
_INSTANTS = ("timestamp", "timestamp_ntz", "date")
_FLAGS, _COUNTS = [0.0, 1.0], [2.0, 3.0]  # stand for values that cannot be looked at
_LOSSLESS_JSON = {
    "timeZone": "UTC",
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
    "mode": "FAILFAST",
}


def _clock_of(ticks: pa.Array) -> pa.Array:
    """In seconds. A time that cannot be right is null, and moves no clock."""
    seconds = TimeFormat("number").read_numbers(ticks.to_numpy(zero_copy_only=False))[0]
    return pa.array(seconds, mask=~((seconds >= 0) & (seconds <= end_of_present())))


class SparkColumns:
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
        wanted: Collection[Hashable],
    ) -> None:
        """Columns that are `wanted` are readings whatever they look like."""
        self.names = rows.columns
        self.has_watermark = any(_WATERMARK in field.metadata for field in rows.schema)
        self.types = [field.dataType for field in rows.schema]
        self.kinds = [data_type.typeName() for data_type in self.types]
        if not keys:
            raise ValueError("key must name at least one column")
        self.keys = [self._find("key", name) for name in keys]
        self.time = self._find("time", time, (*_INSTANTS, *_INTEGERS, *_FLOATS, "decimal"))
        self.is_wall_clock = self.kinds[self.time] in ("timestamp_ntz", "date")
        self.categories = {name: self._find("category", name) for name in categories}
        if features is None:
            taken = (*keys, time, *categories)
            free = [at for at, name in enumerate(self.names) if name not in taken]
            numeric = [at for at in free if self.kinds[at] in _READINGS]
            doubtful = [at for at in numeric if self.names[at] not in wanted]
            left_out = self._lookalikes(rows, doubtful)
            features = [self.names[at] for at in numeric if at not in left_out]
        named = {features} if isinstance(features, str) else set(features)
        self.features = sorted(named - set(categories))
        if not (self.features or categories):
            raise ValueError(
                f"none of the columns {self.names} holds readings. Cast them to double"
            )
        self.readings = [self._find("feature", name, _READINGS) for name in self.features]

    def _lookalikes(self, rows: DataFrame, places: list[int]) -> set[int]:
        """Those that the command line leaves out of a file: identifiers, labels, row numbers.

        A stream has no first rows to look at, so there its types and names decide.
        """

        def verdict(at: int, *samples: Sequence[float]) -> str:
            judged = (judge_numbers(self.names[at], one, self.names) for one in samples if one)
            return next((column.why for column in judged if column), "")

        # What only floats under plain names could hold is not worth a job.
        is_whole = {at: self.kinds[at] in (*_INTEGERS, "boolean") for at in places}
        places = [at for at in places if is_whole[at] or verdict(at, _FLAGS, _COUNTS)]
        if rows.isStreaming or not places:
            verdicts = {
                at: verdict(at, _FLAGS, _COUNTS * (self.kinds[at] != "boolean"))
                for at in places
                if is_whole[at]
            }
        else:
            first = rows.toDF(*(f"c{i}" for i in range(len(self.names))))
            cells = first.select(*(first[at].cast("double") for at in places)).take(OPENING_ROWS)
            verdicts = {
                at: verdict(at, [x for x in column if x is not None and math.isfinite(x)])
                for at, column in zip(places, zip(*cells, strict=True), strict=False)
            }
        for at, why in verdicts.items():
            if why:
                message = f"the column {self.names[at]!r} is left out ({why}). Pass features"
                warnings.warn(f"{message} to choose the readings yourself", stacklevel=4)
        return {at for at, why in verdicts.items() if why}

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

    def pack_rows(self, rows: DataFrame) -> DataFrame:
        """With all that `unpack_rows` needs to give each row back."""
        if taken := [name for name in self.names if name.lower() in RESULTS]:
            raise ValueError(f"column {taken[0]!r} has the name of a result column. Rename it")
        for name, type_ in zip(self.names, self.types, strict=True):
            if not _survives_json(type_):
                raise TypeError(
                    f"column {name!r} of type {type_.simpleString()} cannot be carried through: "
                    "a map's keys must be text, and a struct's names must differ. Cast or drop it"
                )
        columns = self._columns()
        direct, boxed = [], []
        for i, (column, kind) in enumerate(zip(columns, self.kinds, strict=True)):
            if kind in (*_FLOATS, "string"):
                direct.append(column.alias(f"carried{i}"))
            if kind in _FLOATS:  # pandas turns NaN into null, so the JSON notes where a NaN was
                boxed.append(sql.when(sql.isnan(column), column).alias(f"c{i}"))
            elif kind != "string":
                boxed.append(column)
        carried = sql.to_json(sql.struct(*boxed), _LOSSLESS_JSON).alias("carried")
        return self._pack(rows, *direct, carried)

    def pack_for_events(self, rows: DataFrame) -> DataFrame:
        """With each row's key as JSON, and the clock by which a key that has stopped is missed."""
        columns = self._columns()
        key = sql.to_json(sql.struct(*(columns[at] for at in self.keys)), _LOSSLESS_JSON)
        clock_of = sql.udf(_clock_of, "double")  # by its annotations, a vectorised one
        seconds = clock_of(self._ticks(columns[self.time]).cast("double"))
        packed = self._pack(rows, key.alias("carried"), seconds.alias("clock"))
        if not rows.isStreaming:
            # It takes two rows to move the clock, as in a `Fleet`.
            latest = packed.select("clock").orderBy(sql.desc("clock")).limit(2)
            return packed.drop("clock").crossJoin(latest.agg(sql.min("clock").alias("clock")))
        if not self.has_watermark:
            packed = packed.withColumn("clock", sql.timestamp_seconds("clock"))
            packed = packed.withWatermark("clock", "0 seconds")
        # Spark drops a row whose marked column is behind the watermark. A null never is.
        blank = sql.lit(None).cast("timestamp").alias("clock", metadata={_WATERMARK: 0})
        return packed.select(*packed.columns[:-1], blank)

    def _columns(self) -> list[Column]:
        """By position, since a name may hold a dot or a backtick."""
        return [sql.col(f"c{i}") for i in range(len(self.names))]

    def _pack(self, rows: DataFrame, *more: Column) -> DataFrame:
        columns = self._columns()
        ticks = self._ticks(columns[self.time])
        return rows.toDF(*(f"c{i}" for i in range(len(columns)))).select(
            *(columns[at].alias(f"key{i}") for i, at in enumerate(self.keys)),
            *(columns[at].cast("double").alias(f"x{i}") for i, at in enumerate(self.readings)),
            *(
                sql.coalesce(columns[at].cast("string"), sql.lit("")).alias(f"label{i}")
                for i, at in enumerate(self.categories.values())
            ),
            sql.coalesce(ticks, sql.lit(0)).alias("ticks"),
            ticks.isNull().alias("untimed"),
            # Spark cannot number a stream's rows, but keeps those of one partition in order.
            (sql.lit(0) if rows.isStreaming else sql.monotonically_increasing_id()).alias("place"),
            *more,
        )

    def unpack_events(self, answered: DataFrame) -> DataFrame:
        schema = StructType([StructField(f"c{at}", self.types[at]) for at in self.keys])
        key = sql.from_json("carried", schema, _LOSSLESS_JSON)
        keys = {self.names[at]: key[f"c{at}"].alias(self.names[at]) for at in self.keys}
        event = sql.from_json("event", ", ".join(f"`{n}` {kind}" for n, kind in _EVENT.items()))
        fields = {name: event[name] for name in _EVENT}
        fields["key"] = sql.struct(*keys.values()) if len(keys) > 1 else key[f"c{self.keys[0]}"]
        for name in ("time", "since") if self.kinds[self.time] in _INSTANTS else ():
            micros = sql.round(fields[name] * 1e6).cast("long")
            fields[name] = sql.timestamp_micros(micros)
            if self.is_wall_clock:  # a plain cast would use the session's zone
                span = micros * sql.expr("interval 1 microsecond")
                fields[name] = sql.expr("timestamp_ntz'1970-01-01 00:00:00'") + span
        own = [column for name, column in keys.items() if name.lower() not in fields]
        return answered.select(*own, *(column.alias(name) for name, column in fields.items()))

    def unpack_rows(self, answered: DataFrame) -> DataFrame:
        schema = StructType([StructField(f"c{i}", type_) for i, type_ in enumerate(self.types)])
        opened = answered.withColumn("carried", sql.from_json("carried", schema, _LOSSLESS_JSON))
        columns = []
        for i, (name, kind) in enumerate(zip(self.names, self.kinds, strict=True)):
            column = opened[f"carried{i}"] if kind == "string" else opened["carried"][f"c{i}"]
            if kind in _FLOATS:
                column = sql.coalesce(opened[f"carried{i}"], column)
            columns.append(column.alias(name))
        return opened.select(*columns, *RESULTS)

    def _ticks(self, time: Column) -> Column:
        """A number as it is, an instant in seconds, or null."""
        kind = self.kinds[self.time]
        if kind in _INTEGERS:
            return time.cast("long")
        if kind == "date":
            return sql.unix_date(time).cast("long") * 86_400
        if kind == "timestamp_ntz":  # a plain cast would use the session's zone, which skips hours
            time = sql.concat(time.cast("string"), sql.lit("Z")).cast("timestamp")
        if kind in _INSTANTS:
            return sql.unix_micros(time) / 1e6
        return sql.when(~sql.isnan(time.cast("double")), time.cast("double"))


def _survives_json(type_: DataType) -> bool:
    if isinstance(type_, StructType):
        is_unique = len(set(type_.names)) == len(type_.names)
        return is_unique and all(_survives_json(field.dataType) for field in type_)
    if isinstance(type_, MapType):
        return isinstance(type_.keyType, StringType) and _survives_json(type_.valueType)
    return not isinstance(type_, ArrayType) or _survives_json(type_.elementType)
