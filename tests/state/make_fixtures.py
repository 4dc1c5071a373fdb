"""`python -m tests.state.make_fixtures` stores one of everything, in the running code's format.

It also records how each goes on, but for monitors. A Spark checkpoint is made only if the folder
has none, and needs the spark extra.
"""

import gzip
import json
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from river_sonar import state
from river_sonar.records import FORMAT
from tests.spark import checkpoint
from tests.state import groups, monitors, stored


def save_state(path, scratch, n_rows, options):
    source, draft = scratch / "rows.csv", scratch / path.name
    source.write_text(stored.csv_text(n_rows))
    command = [sys.executable, "-m", "river_sonar", "detect", source, "--state", draft]
    subprocess.run([*command, *options], capture_output=True, check=True)
    shutil.copyfile(draft, path)


def main(folder, scratch):
    folder.mkdir(parents=True, exist_ok=True)
    savable, picklable = stored.savable(), stored.only_picklable()
    scored = stored.without_monitors(savable)
    state.write(scored, folder / "models.sonar")
    state.save(savable["monitor"], folder / "monitor.sonar")
    (folder / "models.pickle").write_bytes(pickle.dumps(scored | {"timed": savable["timed"]}))
    (folder / "mixed.pickle").write_bytes(pickle.dumps(picklable))
    rows = stored.stream()[stored.N_BEFORE :]
    expected = {"models": stored.advance(scored, rows), "mixed": stored.advance(picklable, rows)}
    (folder / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))
    trained = state.to_bytes(monitors.trained())
    (folder / "monitors.sonar.gz").write_bytes(gzip.compress(trained, mtime=0))
    together = state.to_bytes(groups.trained())
    (folder / "groups.sonar.gz").write_bytes(gzip.compress(together, mtime=0))

    for name, options in stored.COMMANDS.items():
        save_state(folder / f"{name}.state", scratch, stored.N_BEFORE, options)
    save_state(folder / "young.state", scratch, 10, ["--ignore", "pump"])
    if not (folder / "spark.zip").exists():
        save_checkpoint(folder, scratch)


def save_checkpoint(folder, scratch):
    spark = checkpoint.local_session(scratch / "warehouse")
    checkpoint.run_query(spark, scratch, "before", checkpoint.BEFORE)
    shutil.make_archive(folder / "spark", "zip", scratch / "checkpoint")
    spark.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(stored.FIXTURES / f"format{FORMAT}", Path(temporary))
