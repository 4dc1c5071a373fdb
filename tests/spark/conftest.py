"""One local Spark session, on loopback, for all the tests here."""

import os
import shutil

import pytest

from tests.spark.checkpoint import local_session


@pytest.fixture(scope="package")
def spark(tmp_path_factory):
    for module in ("pyspark", "pandas", "pyarrow"):
        pytest.importorskip(module, reason=f"needs {module}, from the spark extra")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java")
    session = local_session(tmp_path_factory.mktemp("warehouse"))
    yield session
    session.stop()
