"""The manual's parsing of Kafka messages, on a frame with a message's binary value."""

import json
import re
from pathlib import Path

MOMENT = 1741946220
MESSAGES = [
    ({"pump": 7, "time": MOMENT}, ("7", MOMENT * 1000)),
    ({"pump": "north-1", "time": MOMENT * 1000 + 250}, ("north-1", MOMENT * 1000 + 250)),
    ({"pump": "007", "time": MOMENT + 0.5}, ("007", MOMENT * 1000 + 500)),
    ({"pump": "a", "time": str(MOMENT * 1000)}, ("a", MOMENT * 1000)),
    ({"pump": "a", "time": "2025-03-14T10:57:00+01:00"}, ("a", MOMENT * 1000)),
    ({"pump": "a", "time": MOMENT * 10**9}, ("a", None)),
    ({"pump": "a", "time": 2025}, ("a", None)),
    ({"pump": "a", "time": "soon"}, ("a", None)),
]


def test_ids_stay_apart_and_times_keep_their_unit(spark):
    page = (Path(__file__).parents[2] / "docs" / "spark.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(def parse.*?)```", page, re.DOTALL)[1], names)
    values = [(json.dumps(fields | {"flow": 120}).encode(),) for fields, _ in MESSAGES]
    rows = names["parse"](spark.createDataFrame([*values, (b"not JSON",)], "value binary"))
    *found, broken = map(tuple, rows.selectExpr("pump", "unix_millis(time)", "flow").collect())
    assert found == [(*expected, 120.0) for _, expected in MESSAGES]
    assert broken == (None, None, None)
