"""`incidents=True` gives the events of one process."""

from operator import attrgetter

import numpy as np
import pytest

from river_sonar import SONARC, FalseAlarmFilter, Fleet, Monitor
from river_sonar.spark import detect
from tests.spark.test_detect import START, drop_file

SCHEMA = "pump string, time timestamp, flow double, temp double, mode string"


def monitor():
    return Monitor(time="time", categories=["mode"], name="plant", seed=1)


def troubled_rows():
    """One pump runs hot and trips, one sticks and pauses, and one stops for good."""
    rng, rows = np.random.default_rng(0), []
    for step in range(900):
        for pump in "abc":
            flow, temp = rng.normal([20, 60]).tolist()
            temp += 40 * (pump == "a" and 480 <= step < 560)
            flow = 20.0 if pump == "b" and 400 <= step < 600 else flow
            mode = "trip" if pump == "a" and 700 <= step < 720 else "run"
            if not (pump == "b" and 700 <= step < 800) and not (pump == "c" and step >= 650):
                time = START + 60 * step
                rows.append({"pump": pump, "time": time, "flow": flow, "temp": temp, "mode": mode})
    return rows


def assert_events_of_a_fleet(found, rows):
    def told(event, time, since):
        """A fleet may need the next step's rows to notice a silence."""
        is_noticed = (event.kind, event.event) == ("silent", "opened")
        when = [(time - since) // 60 in (21, 22)] if is_noticed else [time, event.summary]
        return [event.id, event.event, event.key, event.kind, event.severity, since, *when]

    readings = [{name: row[name] for name in row if name != "pump"} for row in rows]
    events = Fleet(monitor()).monitor_many([row["pump"] for row in rows], readings).events
    assert {"anomaly", "stuck", "silent"} <= {event.kind for event in events}
    assert sorted(told(e, e.time.timestamp(), e.since.timestamp()) for e in found) == sorted(
        told(event, event.time, event.since) for event in events
    )
    assert all(event.pump == event.key for event in found)
    features = [event.features[0] for event in found if event.features]
    assert any(one.category == "trip" for one in features)
    assert any(one.name == "temp" and one.value > 90 > one.high for one in features)


def incidents(rows):
    return detect(rows, monitor(), key="pump", time="time", incidents=True)


def test_a_batch_has_the_events_of_a_fleet(spark, tmp_path):
    rows = troubled_rows()
    drop_file(tmp_path / "in", "all.json", rows)
    found = incidents(spark.read.schema(SCHEMA).json(str(tmp_path / "in"))).collect()
    assert_events_of_a_fleet(found, rows)


def test_a_clock_of_milliseconds_finds_a_key_that_has_stopped(spark):
    rows = spark.range(400).selectExpr(
        "if(id % 2 = 0 or id > 200, 'alive', 'dead') as pump",
        f"if(id = 399, 4e12, {START * 1000} + 1000 * id) as time",  # a stray date moves no clock
        "sin(id * id) as flow",
    )
    events = incidents(rows.selectExpr("*", "'run' as mode")).where("kind = 'silent'")
    (event,) = events.where("pump = 'dead'").collect()
    assert (event.event, event.since, event.time) == ("opened", START + 199, START + 199 + 2 * 21)


@pytest.mark.parametrize("has_watermark", [False, True])
def test_a_restarted_query_has_the_events_of_a_fleet(spark, tmp_path, has_watermark):
    rows, found = troubled_rows(), []
    late = rows.pop(300)
    parts = rows[:1500], [late, *rows[1500:]]  # the stop falls inside two incidents
    for number, part in enumerate(parts):
        drop_file(tmp_path / "in", f"{number}.json", part)
        source = spark.readStream.schema(SCHEMA).json(str(tmp_path / "in"))
        (
            incidents(source.withWatermark("time", "1 second") if has_watermark else source)
            .writeStream.foreachBatch(lambda frame, _: found.extend(frame.collect()))
            .option("checkpointLocation", str(tmp_path / "checkpoint"))
            .trigger(availableNow=True)
            .start()
            .awaitTermination()
        )
    assert_events_of_a_fleet(found, [*parts[0], *parts[1]])


def test_a_limit_that_is_set_at_a_restart_holds_for_a_known_key(spark, tmp_path):
    found, options = [], {"key": "tank", "time": "time", "incidents": True}
    for number, limits in enumerate([None, {"level": (None, 90)}]):
        rows = [{"tank": "a", "time": START + 60 * number, "level": 95.0}]
        drop_file(tmp_path / "in", f"{number}.json", rows)
        source = spark.readStream.schema("tank string, time double, level double")
        model = Monitor(time="time", limits=limits, seed=1)
        (
            detect(source.json(str(tmp_path / "in")), model, **options)
            .writeStream.foreachBatch(lambda frame, _: found.extend(frame.collect()))
            .option("checkpointLocation", str(tmp_path / "checkpoint"))
            .trigger(availableNow=True)
            .start()
            .awaitTermination()
        )
    assert [(event.event, event.kind, event.row) for event in found] == [("opened", "limit", 1)]


def test_limits_forecasts_and_planned_work_are_those_of_a_fleet(spark):
    rng, rows = np.random.default_rng(0), []
    for step in range(700):
        is_serviced = 200 <= step < 230
        level = 99.0 if is_serviced else 50 + step / 15 + rng.normal(0, 0.1)
        rows.append({"tank": "a", "time": START + 600 * step, "level": level, "work": is_serviced})
    model = Monitor(time="time", limits={"level": (None, 90)}, planned="work", seed=1)
    frame = spark.createDataFrame(rows)
    found = detect(frame, model, key="tank", time="time", features=["level"], incidents=True)

    readings = [{name: row[name] for name in row if name != "tank"} for row in rows]
    events = Fleet(model).monitor_many(["a"] * len(rows), readings).events
    assert {"forecast", "limit"} <= {event.kind for event in events}
    told = attrgetter("id", "event", "kind", "time", "summary", "seconds_left")
    assert [*map(told, found.collect())] == [*map(told, events)]


def test_events_keep_the_types_of_the_key_and_of_a_wall_clock(spark):
    rows = spark.range(400).selectExpr(
        "9007199254740993 as id",
        "date'2025-01-31' as day",
        "timestamp_ntz'2025-03-29 20:00:00' + id * interval 1 minute as time",
        "sin(id * id) + if(id >= 390, 99, 0) as flow",
    )
    events = detect(rows, Monitor(time="time"), key=["id", "day"], time="time", incidents=True)
    (event,) = events.selectExpr("key.id", "string(day)", "string(time)").collect()
    # That hour does not exist in the session's zone.
    assert event[:2] == (9007199254740993, "2025-01-31") and event[2].startswith("2025-03-30 02:3")
    with pytest.raises(TypeError, match="needs a Monitor"):
        detect(rows, FalseAlarmFilter(SONARC()), key="id", time="time", incidents=True)


def test_limits_forecasts_and_planned_work_hold_for_each_key(spark):
    cells = [
        (key, 1.75e9 + 3600 * hour, 20.1 + pace * hour, int(hour in (80, 81)))
        for hour in range(90)
        for key, pace in [("full", 1.0), ("calm", 0.0)]
    ]
    rows = spark.createDataFrame(cells, "host string, time double, disk double, service int")
    model = Monitor(time="time", limits={"disk": (None, 100)}, planned="service")
    events = detect(rows, model, key="host", time="time", incidents=True)
    found = events.where("event = 'opened' and kind != 'anomaly'").orderBy("row").collect()
    assert [(one.host, one.kind) for one in found] == [("full", "forecast"), ("full", "limit")]
    assert found[0].seconds_left == pytest.approx(86_400, rel=0.05) and found[1].row == 82
