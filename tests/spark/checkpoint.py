"""A local session, and the streaming query whose checkpoints are kept as fixtures."""

import json
import os
import re
import shutil
import sys
import time

from river_sonar import SONARC, FalseAlarmFilter
from river_sonar.spark import detect
from tests.state import stored

ROWS = [
    {"pump": "ab"[i % 2], "time": i, "temp": temp}
    for i, temp in enumerate(stored.stream()[:, 2].tolist())
]
BEFORE, AFTER = ROWS[: stored.N_BEFORE], ROWS[stored.N_BEFORE :]


def model():
    return FalseAlarmFilter(SONARC(seed=1), patience=30)


def local_session(warehouse):
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    return (
        SparkSession.builder.master("local[2]")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.adaptive.coalescePartitions.enabled", "false")
        .config("spark.sql.warehouse.dir", str(warehouse))
        # A zone whose clocks change, and chunks much shorter than a key's rows.
        .config("spark.sql.session.timeZone", "Europe/Berlin")
        .config("spark.sql.execution.arrow.maxRecordsPerBatch", "100")
        .getOrCreate()
    )


def unpack(archive, folder):
    """Lay out a stored checkpoint, as if its query had run in this folder."""
    shutil.unpack_archive(archive, folder / "checkpoint")
    _add_file(folder, "before", BEFORE)
    log = folder / "checkpoint" / "sources" / "0" / "0"
    text = re.sub(r"file:[^\"]*/source/", f"{folder.as_uri()}/source/", log.read_text())
    # Spark forgets a file that it read over a week before the newest, and would read it again.
    log.write_text(re.sub(r'(?<="timestamp":)\d+', str(int(1000 * time.time())), text))
    log.with_name(".0.crc").unlink()


def _add_file(folder, name, rows):
    source = folder / "source"
    source.mkdir(exist_ok=True)
    (source / f"{name}.json").write_text("\n".join(map(json.dumps, rows)))
    return source


def run_query(spark, folder, name, rows):
    """Add a file of rows, run the query on from its checkpoint, and return the answers in order."""
    source = _add_file(folder, name, rows)
    readings = spark.readStream.schema("pump string, time long, temp double").json(str(source))
    found = []
    (
        detect(readings, model(), key="pump", time="time")
        .writeStream.foreachBatch(lambda frame, _: found.extend(frame.collect()))
        .option("checkpointLocation", str(folder / "checkpoint"))
        .trigger(availableNow=True)
        .start()
        .awaitTermination()
    )
    return sorted(found, key=lambda row: row.time)
