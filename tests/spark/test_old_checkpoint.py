import pytest

from river_sonar import Fleet
from tests.spark import checkpoint
from tests.state.stored import FIXTURES


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("format*")), ids=lambda path: path.name)
def test_a_query_goes_on_from_a_released_checkpoint(spark, tmp_path, folder):
    checkpoint.unpack(folder / "spark.zip", tmp_path)
    found = checkpoint.run_query(spark, tmp_path, "after", checkpoint.AFTER)
    unbroken = Fleet(checkpoint.model()).monitor_many(
        [row["pump"] for row in checkpoint.ROWS], [{"temp": row["temp"]} for row in checkpoint.ROWS]
    )
    after = slice(len(checkpoint.BEFORE), None)
    assert [row.score for row in found] == pytest.approx(unbroken.scores[after], abs=1e-4)
    assert [row.alarm for row in found] == unbroken.alarms[after].tolist()
    assert any(row.restart for row in found)
