import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from river import preprocessing

from river_sonar import SONARC, FalseAlarmFilter, Fleet, Monitor, state
from river_sonar.cli import main
from river_sonar.context import Context
from river_sonar.spark import detect

SCHEMA = "id long, pump string, time timestamp, flow double, temp double"
# The rows span the hour that Berlin's clocks repeat.
START = 1_761_436_000


def monitor(**options):
    return FalseAlarmFilter(SONARC(seed=1), alpha=0.02, patience=60, **options)


def readings(n_rows=2100):
    rng = np.random.default_rng(0)
    rows = []
    for i in range(n_rows):
        pump = ("a", "b", None)[i % 3]
        flow = rng.normal(20 + 50 * (i % 3) + 40 * (pump == "a" and i > 1350))
        temp = None if i % 41 == 0 else rng.normal(60)
        rows.append({"id": i, "pump": pump, "time": START + 5 * i, "flow": flow, "temp": temp})
    return rows


def drop_file(folder, name, rows):
    """Write the rows in a random order."""
    folder.mkdir(exist_ok=True)
    shuffled = (rows[i] for i in np.random.default_rng(1).permutation(len(rows)))
    (folder / name).write_text("\n".join(map(json.dumps, shuffled)))


def assert_same_as_fleet(found, rows, model, fields=("flow", "temp")):
    expected = Fleet(model).monitor_many(
        [row["pump"] for row in rows], [{name: row[name] for name in fields} for row in rows]
    )
    assert sorted(row.id for row in found) == sorted(row["id"] for row in rows)
    by_id = {row.id: row for row in found}
    found = [by_id[row["id"]] for row in rows]
    assert expected.alarms.any()
    np.testing.assert_allclose([row.score for row in found], expected.scores, atol=1e-4)
    np.testing.assert_allclose([row.p_value for row in found], expected.p_values, atol=1e-4)
    assert [row.alarm for row in found] == expected.alarms.tolist()
    assert [row.restart for row in found] == expected.restarts.tolist()
    assert [bool(row.reason) for row in found] == expected.alarms.tolist()
    return found


def run(rows, model):
    return detect(rows, model, key="pump", time="time", features=["flow", "temp"])


def test_a_batch_has_the_result_of_a_fleet(spark, tmp_path):
    rows = readings()
    drop_file(tmp_path / "in", "all.json", rows)
    found = run(spark.read.schema(SCHEMA).json(str(tmp_path / "in")), monitor()).collect()
    found = assert_same_as_fleet(found, rows, monitor())
    assert any(row.restart for row in found)
    assert re.match(r"flow\D+\d.*usual", found[1353].reason)


def test_a_context_is_given_the_time(spark, tmp_path):
    rows = [row | {"time": START + 600 * row["id"]} for row in readings(900)]
    drop_file(tmp_path / "in", "all.json", rows)
    model = monitor(context=Context(time="time"))
    found = run(spark.read.schema(SCHEMA).json(str(tmp_path / "in")), model).collect()
    assert_same_as_fleet(found, rows, model, ("flow", "temp", "time"))


def test_a_filter_takes_a_new_alpha_at_a_restart(spark, tmp_path):
    rows, found = readings(), []
    for number, (part, alpha) in enumerate([(rows[:600], 0.02), (rows[600:1350], 0.3)]):
        drop_file(tmp_path / "in", f"{number}.json", part)
        source = spark.readStream.schema(SCHEMA).json(str(tmp_path / "in"))
        (
            run(source, FalseAlarmFilter(SONARC(seed=1), alpha=alpha))
            .writeStream.foreachBatch(lambda frame, _: found.extend(frame.collect()))
            .option("checkpointLocation", str(tmp_path / "checkpoint"))
            .trigger(availableNow=True)
            .start()
            .awaitTermination()
        )
    assert np.mean([row.alarm for row in found if row.id >= 600]) > 0.15


def test_a_restarted_query_loses_no_row_and_has_the_result_of_a_fleet(spark, tmp_path):
    def run_until_idle():
        source = spark.readStream.schema(SCHEMA).json(str(tmp_path / "in"))
        query = (
            run(source.withWatermark("time", "1 second"), monitor())
            .writeStream.option("checkpointLocation", str(tmp_path / "checkpoint"))
            .trigger(availableNow=True)
            .start(str(tmp_path / "out"), format="parquet", outputMode="append")
        )
        query.awaitTermination()

    rows = readings()
    late = rows.pop(300)
    # The stop falls inside a run of alarms that is being held out.
    first, second = rows[:1400], [late, *rows[1400:]]
    drop_file(tmp_path / "in", "first.json", first)
    run_until_idle()
    drop_file(tmp_path / "in", "second.json", second)
    run_until_idle()
    found = spark.read.parquet(str(tmp_path / "out")).collect()
    assert_same_as_fleet(found, first + second, monitor())

    stored = spark.read.format("statestore").load(str(tmp_path / "checkpoint")).collect()
    monitors = [state.from_bytes(row.value.groupState.monitor) for row in stored]
    assert [model.is_ready for model in monitors] == [True] * 3


@pytest.mark.parametrize("is_stream", [False, True])
def test_a_table_with_ids_and_equal_times_has_the_scores_of_the_command(
    spark, tmp_path, capsys, is_stream
):
    rng, path = np.random.default_rng(3), tmp_path / "in" / "rows.csv"
    lines = [
        f"{i},{'ab'[i % 2]},{START + i // 10},{rng.integers(10**6)},{rng.integers(2)},"
        f"{rng.normal(20):.4f},{rng.integers(900, 1100)}"
        for i in range(900)
    ]
    path.parent.mkdir()
    path.write_text("\n".join(["index,pump,time,batch_id,label,flow,rpm", *lines, ""]))
    assert main(["detect", str(path), "--key", "pump"]) == 0
    expected = [float(row["score"]) for row in csv.DictReader(capsys.readouterr().out.splitlines())]

    schema = "index int, pump string, time long, batch_id long, label int, flow double, rpm int"
    rows = (spark.readStream if is_stream else spark.read).csv(
        str(path.parent), schema, header=True
    )
    with pytest.warns(UserWarning, match="is left out") as caught:
        found = detect(rows, Monitor(time="time", seed=1), key="pump", time="time")
    named = [re.findall("column '(.+)' is left out", str(one.message)) for one in caught]
    assert sum(named, []) == ["index", "batch_id", "label"]
    if is_stream:
        query = found.writeStream.format("memory").queryName("ties").trigger(availableNow=True)
        query.option("checkpointLocation", str(tmp_path / "kept")).start().awaitTermination()
        found = spark.table("ties")
    assert max(expected) > 0
    np.testing.assert_allclose([row.score for row in sorted(found.collect())], expected, atol=1e-4)


def test_every_column_comes_back_unchanged(spark):
    rows = spark.range(12).selectExpr(
        "id % 2 as site",
        "if(id % 3 = 0, null, 'x') as `mode.name`",
        f"timestamp_micros({START}000001 + id * 900000000) as time",
        "if(id = 2, null, 9007199254740993 + id) as serial",
        "case id when 1 then double('nan') when 2 then null when 3 then double('inf') "
        "else id / 7 end as `flow ``a```",
        "float(id / 3) as single",
        "if(id = 4, null, id > 5) as running",
        "cast(id / 3 as decimal(30, 20)) as exact",
        "timestamp_ntz'2025-03-30 02:30:00.000001' as wall",
        "date'2025-01-31' as day",
        "x'00ff' as raw",
        "array(9007199254740993, null) as list",
        "named_struct('a', id, 'b', map('k', 'é')) as nested",
    )
    found = detect(rows, monitor(), key=["site", "mode.name"], time="time")
    assert found.columns == [*rows.columns, "score", "p_value", "alarm", "restart", "reason"]
    assert found.dtypes[: len(rows.columns)] == rows.dtypes

    def exactly(frame):
        return sorted(map(repr, frame.selectExpr("unix_micros(time)", "*").collect()))

    assert exactly(found.drop(*found.columns[-5:])) == exactly(rows)


@pytest.mark.parametrize(
    "time",
    [
        "9007199254740993 + tick",
        "if(tick is null, double('nan'), tick / 4)",
        "date_add(date'2025-01-01', int(tick))",
        "timestamp_ntz'2025-03-30 01:00:00' + make_dt_interval(0, 0, int(tick))",
    ],
)
def test_equal_times_keep_their_order_and_rows_without_one_are_not_learned(spark, time):
    flows = np.random.default_rng(2).normal(size=320).tolist()
    timed = [(i // 2, flow) for i, flow in enumerate(flows[:300])]
    untimed = [(None, flow) for flow in flows[300:]]
    latest_first = untimed + sorted(timed, key=lambda row: -row[0])
    values = ", ".join(f"({tick}, {flow}D)" for tick, flow in latest_first)
    rows = spark.sql(
        f"select 1 as pump, {time} as time, flow "
        f"from values {values.replace('None', 'null')} as t(tick, flow)"
    )
    found = {
        row.flow: row.score for row in detect(rows, monitor(), key="pump", time="time").collect()
    }

    alone = monitor()
    expected = alone.monitor_many([{"flow": flow} for _, flow in timed]).scores.tolist()
    expected += [alone.score_one({"flow": flow}) for _, flow in untimed]
    np.testing.assert_allclose([found[flow] for _, flow in timed + untimed], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ("1 pump, 1 time, 1 flow", {"key": "site"}, "the key 'site' must be exactly one"),
        ("1 pump, 1 time, 1 flow", {"key": []}, "at least one column"),
        ("1 pump, 'noon' time, 1 flow", {}, "the time 'time' has type string"),
        ("1 pump, 1 time, '1' flow", {}, "none of the columns"),
        ("1 pump, 1 time, '1' flow", {"features": ["flow"]}, "'flow' has type string"),
        ("1 pump, 1 time, 1 flow, 2 flow", {}, "'flow' must be exactly one"),
        ("1 pump, 1 time, 1 Alarm", {}, "'Alarm' has the name of a result column"),
    ],
)
def test_a_wrong_column_is_refused_before_the_job_starts(spark, columns, options, message):
    with pytest.raises(ValueError, match=message):
        detect(
            spark.sql(f"select {columns}"), monitor(), **{"key": "pump", "time": "time"} | options
        )


def test_a_model_that_cannot_do_the_job_is_refused_before_it_starts(spark, tmp_path):
    source = spark.readStream.schema(SCHEMA).json(str(tmp_path))
    with pytest.raises(TypeError, match="must be a FalseAlarmFilter"):
        run(source, SONARC())
    with pytest.raises(state.StateError, match="RobustScaler"):
        run(source, FalseAlarmFilter(preprocessing.RobustScaler() | SONARC()))


def test_other_data_frames_are_pointed_to_fleet():
    with pytest.raises(TypeError, match="use Fleet"):
        run(np.zeros((3, 2)), monitor())


def test_the_documented_example_finds_the_faulty_pump(spark):
    page = (Path(__file__).parents[2] / "docs" / "spark.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(from pyspark.*?)```", page, re.DOTALL)[1]
    names = {}
    exec(example, names)
    assert names["alarms"].first().pump == 2


def test_a_monitor_gets_its_times_and_categories(spark):
    rows = [row | {"mode": "purge" if row["id"] == 1801 else "run"} for row in readings()]
    model = Monitor(time="time", timezone="Asia/Tokyo", categories=["mode"], seed=1)
    schema = "id long, pump string, time long, flow double, temp double, mode string"
    found = run(spark.createDataFrame(rows, schema), model).collect()
    found = assert_same_as_fleet(found, rows, model, ("flow", "temp", "time", "mode"))
    assert "mode 'purge'" in found[1801].reason


@pytest.mark.parametrize("value", ["array(map(1, 'a'))", "named_struct('a', 1, 'a', 2)"])
def test_a_column_that_would_not_come_back_whole_is_refused_by_name(spark, value):
    rows = spark.range(2).selectExpr("1 as pump", "id as time", "0.5 as flow", f"{value} as extra")
    with pytest.raises(TypeError, match="column 'extra'"):
        detect(rows, Monitor(), key="pump", time="time", features=["flow"])
