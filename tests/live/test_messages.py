import json
import math
from zoneinfo import ZoneInfo

import numpy as np
import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

from river_sonar.servers.problems import Problems  # noqa: E402
from river_sonar.sources import messages  # noqa: E402
from river_sonar.sources.messages import BadMessage, MessageParser  # noqa: E402

NOW = 1_741_910_400.0


def rows_of(*sent, keys=(), said=None, **options):
    """Each message is a topic, a payload and perhaps the seconds after NOW at which it arrives."""
    rows = MessageParser(keys, Problems((said if said is not None else []).append), **options)
    for topic, payload, *delay in sent:
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        rows.add(topic, data, NOW + sum(delay))
    return rows.take(math.inf)


def readings(batch):
    rows = [zip(batch.names, row, strict=True) for row in batch.values.tolist()]
    return [{name: value for name, value in row if not math.isnan(value)} for row in rows]


def test_an_object_is_a_row_of_its_numbers():
    message = {"id": 7, "on": True, "t": "21.5", "air": {"rh": 40}, "fw": "1_5", "x": None, "n": 3}
    batch = rows_of(("a", message), keys=["id"], ignore=["n"])
    assert readings(batch) == [{"on": 1, "t": 21.5, "air.rh": 40}]
    assert (batch.keys, batch.times) == ([("7",)], ["2025-03-14T00:00:00+00:00"])


def test_numbers_of_sensors_with_different_rates_share_rows_and_each_counts_once():
    sent = [("p/a/flow", 1), ("p/b/flow", 2), ("p/a/temp", b"+60."), ("p/a/flow", 3, 0.5)]
    batch = rows_of(*sent, ("p/a/temp", 61, 30), keys=["topic:2"])
    assert sorted(zip(batch.keys, batch.seconds - NOW, readings(batch), strict=True)) == [
        (("a",), 0, {"p/flow": 1, "p/temp": 60}),
        (("a",), 0.5, {"p/flow": 3}),
        (("a",), 30, {"p/temp": 61}),
        (("b",), 0, {"p/flow": 2}),
    ]


def test_a_lone_number_waits_no_longer_than_a_second():
    rows = MessageParser(["topic"], Problems(print))
    rows.add("p/temp", b"60", NOW)
    assert rows.take(NOW + 0.5) is None
    assert readings(rows.take(NOW + 1)) == [{"value": 60}]


@pytest.mark.parametrize(
    "time", [NOW + 60, int(NOW + 60) * 1000, int(NOW + 60) * 10**9, "2025-03-14T01:01:00+01:00"]
)
def test_a_time_field_is_the_time_and_no_reading(time):
    batch = rows_of(("a", {"ts": time, "x": 1}))
    assert batch.seconds.tolist() == [NOW + 60] and batch.names == ("x",)


def test_a_wall_clock_is_the_time_s_own_unless_a_zone_is_given():
    written = ("a", {"time": "2025-03-14T01:00:00+01:00", "x": 1})
    assert rows_of(written).offsets.tolist() == [3_600]
    batch = rows_of(("a", {"time": "2025-03-14T09:00", "x": 1}), zone=ZoneInfo("Asia/Tokyo"))
    assert batch.seconds.tolist() == [NOW] and batch.offsets is None


def test_a_category_stays_text():
    batch = rows_of(("a", {"x": 1, "port": 80}), ("a", {"x": 2}), categories=["port"])
    assert (batch.names, batch.categories) == (("x",), {"port": ["80", ""]})


def test_a_code_for_no_reading_is_not_learned():
    assert np.isnan(rows_of(("a", {"x": -9999, "y": 1}), missing=[-9999]).values[0, 0])


def test_objects_of_several_topics_in_one_model_draw_a_warning():
    said = []
    rows_of(("a", {"x": 1}), ("b", {"x": 2}), ("c", {"x": 2}), said=said)
    assert len(said) == 1 and "--key topic" in said[0]


@pytest.mark.parametrize(
    "payload, options, why",
    [
        (b"", {}, "neither"),
        (b"\xff\xfe", {}, "neither"),
        (b'{"x": 1', {}, "neither"),
        (b"[1, 2]", {}, "neither"),
        (b"1_5", {}, "neither"),
        pytest.param(b'{"a":' * 10_000 + b"1" + b"}" * 10_000, {}, "neither", id="deep"),
        ({"state": "on"}, {}, "no number"),
        ({"x": 1, "pad": " " * messages.MOST_MESSAGE_BYTES}, {}, "larger than 64 KiB"),
        ({f"x{i}": 1 for i in range(1_001)}, {}, "1,000 readings"),
        ({"x": 1}, {"keys": ["id"]}, "nothing for --key id"),
        (1, {"keys": ["topic:3"]}, "nothing for --key topic:3"),
        ({"x": 1, "at": "soon"}, {"time": "at"}, "'at' is no ISO"),
    ],
)
def test_a_bad_message_is_refused_with_the_reason(payload, options, why):
    with pytest.raises(BadMessage, match=why):
        rows_of(("a/b", payload), **options)
