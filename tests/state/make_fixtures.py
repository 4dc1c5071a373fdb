"""`python -m tests.state.make_fixtures FOLDER` stores one of everything, and how each goes on.

Run it with the release whose format is to be kept, and with the spark extra.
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
from tests.spark import checkpoint
from tests.state import stored


def detect(source, state_path, *options):
    command = [sys.executable, "-m", "river_sonar", "detect", source, "--state", state_path]
    return subprocess.run([*command, *options], capture_output=True, text=True, check=True).stdout


def main(folder, scratch):
    folder.mkdir(parents=True, exist_ok=True)
    savable, picklable = stored.savable(), stored.only_picklable()
    state.write(savable, folder / "models.sonar")
    state.save(savable["monitor"], folder / "monitor.sonar")
    (folder / "models.pickle").write_bytes(pickle.dumps(savable))
    (folder / "mixed.pickle").write_bytes(pickle.dumps(picklable))
    rows = stored.stream()[stored.N_BEFORE :]
    expected = {"models": stored.advance(savable, rows), "mixed": stored.advance(picklable, rows)}

    source = scratch / "rows.csv"
    for name, options in stored.COMMANDS.items():
        source.write_text(stored.csv_text(stored.N_BEFORE))
        detect(source, folder / f"{name}.state", *options)
        source.write_text(stored.csv_text(None))
        expected[name] = [
            detect(source, shutil.copy(folder / f"{name}.state", scratch), *output)
            for output in ([], ["--incidents"])
        ]
    (folder / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))

    spark = checkpoint.local_session(scratch / "warehouse")
    checkpoint.run_query(spark, scratch, "before", checkpoint.BEFORE)
    shutil.make_archive(folder / "spark", "zip", scratch / "checkpoint")
    spark.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))
