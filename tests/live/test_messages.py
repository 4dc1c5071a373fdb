import datetime as dt
import json
import math
from zoneinfo import ZoneInfo

import numpy as np
import pytest

pytest.importorskip("tests.live.running", reason="needs the extra live")

from river_sonar.records import Fields  # noqa: E402
from river_sonar.run import counters  # noqa: E402
from river_sonar.run.run import Run  # noqa: E402
from river_sonar.run.settings import Settings  # noqa: E402
from river_sonar.schema import record, restore  # noqa: E402
from river_sonar.servers.problems import Problems  # noqa: E402
from river_sonar.sources import messages  # noqa: E402
from river_sonar.sources.clocks import MessageRate  # noqa: E402
from river_sonar.sources.inbox import Message  # noqa: E402
from river_sonar.sources.messages import BadMessage, MessageParser  # noqa: E402

NOW = 1_741_910_400.0


def restarted(before, new):
    return restore(new, Fields(record(before), "saved")) if before else new


def rows_of(*sent, keys=(), said=None, before=None, **options):
    """Each message is a topic, a payload and perhaps the seconds after NOW at which it arrives."""
    rows = MessageParser(keys, Problems((said if said is not None else []).append), **options)
    rows = restarted(before, rows)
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


def local(seconds, hours):
    """A message as Tasmota writes it, from a device whose clock is these hours ahead of UTC."""
    wall = dt.datetime.fromtimestamp(NOW + seconds + 3_600 * hours, dt.UTC).replace(tzinfo=None)
    return {"Time": wall.isoformat(), "x": 1}


def time_of(parser, topic, message, arrived, **options):
    parser.add(topic, json.dumps(message).encode(), NOW + arrived)
    batch = parser.take(math.inf, **options)
    return batch.seconds[0] - NOW, batch.offsets[0] / 3_600


def test_each_device_s_local_time_is_put_on_our_clock_and_keeps_its_wall_clock():
    hours = [2, -5, 5.75, 0]
    batch = rows_of(*((str(h), local(0, h), 1.5) for h in hours), keys=["topic"])
    assert batch.seconds.tolist() == [NOW] * 4 and (batch.offsets / 3_600).tolist() == hours


def test_a_device_s_zone_outlasts_a_restart_and_a_queue_and_follows_summer_time():
    first = MessageParser(["topic"], Problems(print))
    assert time_of(first, "a", local(0, 2), 0) == (0, 2)
    second = restarted(first, MessageParser(["topic"], Problems(print)))
    assert time_of(second, "a", local(60, 2), 3_660, is_live=False) == (60, 2)
    assert time_of(second, "a", local(3_700, 1), 3_700) == (3_700, 1)


def test_a_replay_of_local_times_is_taken_at_its_word():
    batch = rows_of(*(("a", local(-seconds, 0)) for seconds in (7_200, 3_600, 1_800)))
    assert (batch.seconds - NOW).tolist() == [-7_200, -3_600, -1_800]


def test_numbers_that_wait_for_their_row_are_saved():
    first = MessageParser(["topic:1"], Problems(print))
    first.add("p/temp", b"60", NOW)
    first.add("p/flow", b"nan", NOW)
    second = restarted(first, MessageParser(["topic:1"], Problems(print)))
    batch = second.take(NOW + 1)
    assert (readings(batch), batch.keys) == ([{"temp": 60}], [("p",)])


@pytest.mark.parametrize("word", ["NaN", "nan", "-nan", "Infinity", "-Infinity", "inf", "1e999"])
def test_one_value_that_is_no_number_costs_only_itself(word):
    payload = f'{{"id": "a NaN \\" inf", "bad": {word}, "unit": "\xb0C", "x": 2.5}}\0'
    batch = rows_of(("a", payload.encode("latin-1")), keys=["id"])
    assert (batch.names, batch.keys) == (("bad", "x"), [('a NaN " inf',)])
    assert not np.isfinite(batch.values[0, 0]) and batch.values[0, 1] == 2.5


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_key_is_the_same_in_each_common_encoding(encoding):
    assert rows_of(("a", '{"id": "Köln", "x": 1}'.encode(encoding)), keys=["id"]).keys == [
        ("Köln",)
    ]


def test_an_array_is_a_reading_for_each_place_and_a_long_one_is_named():
    message = {"E": {"Power": [120, None, 45]}, "cells": [{"v": 3}], "wave": [0] * 500, "no": [1]}
    said = []
    batch = rows_of(("a", message), ignore=["no"], said=said)
    assert readings(batch) == [{"E.Power.0": 120, "E.Power.2": 45, "cells.0.v": 3}]
    assert len(said) == 1 and "'wave' is left out" in said[0]


def test_a_category_stays_text():
    batch = rows_of(("a", {"x": 1, "port": 80}), ("a", {"x": 2}), categories=["port"])
    assert (batch.names, batch.categories) == (("x",), {"port": ["80", ""]})


def test_a_code_for_no_reading_is_not_learned():
    assert np.isnan(rows_of(("a", {"x": -9999, "y": 1}), missing=[-9999]).values[0, 0])


def test_a_code_that_nobody_declared_is_found_as_in_a_file_and_outlasts_a_restart():
    def blanked(values, **options):
        parser, found = None, []
        for row, value in enumerate(values):
            if row in (0, 250):
                parser = restarted(parser, MessageParser([], Problems(print), **options))
            parser.add("a", json.dumps({"x": value}).encode(), NOW)
            found += [row] * math.isnan(parser.take(math.inf).values[0, 0])
        return found

    early, late = np.random.default_rng(0).normal(60, 1, (2, 400))
    early[[0, 40, 300]] = late[[200, 201, 300, 350]] = -9999
    assert blanked(early) == [0, 40, 300]
    assert blanked(late) == [300, 350]  # a sensor that begins to send one is a fault
    assert blanked(early, missing=["none"]) == []


def test_a_field_of_several_topics_is_a_reading_for_each_also_after_a_restart():
    said = []
    first = MessageParser([], Problems(said.append))
    for topic, payload in [("a", b'{"x": 1}'), ("b", b'{"x": 2, "y": 3}'), ("c", b'{"x": 4}')]:
        first.add(topic, payload, NOW)
    assert readings(first.take(NOW)) == [{"x": 1}, {"x@b": 2, "y": 3}, {"x@c": 4}]
    assert len(said) == 1 and "--key topic" in said[0]
    later = rows_of(("b", {"x": 5}), ("a", {"x": 6}), before=first)
    assert readings(later) == [{"x@b": 5}, {"x": 6}]


@pytest.mark.parametrize(
    "key, topics, names",
    [
        ("topic:2", ["p/a/temp", "p/a/flow"], ("x", "x@p/flow")),
        ("topic:2", ["north/a", "south/b"], ("x",)),
        ("topic", ["a", "b"], ("x",)),
        ("id", ["gateway/1", "gateway/2"], ("x",)),
    ],
)
def test_a_field_is_told_apart_only_where_the_key_does_not_do_that(key, topics, names):
    assert rows_of(*((topic, {"x": 1, "id": "d"}) for topic in topics), keys=[key]).names == names


@pytest.mark.parametrize(
    "n_queued, first_minute, is_doubted", [(2_000, 1, False), (1_000, 1, True), (3, 1_998, True)]
)
def test_queued_messages_are_dated_by_the_usual_pace(n_queued, first_minute, is_doubted):
    def sent(minute, is_queued):
        return Message(0, "a", b"1", NOW + 60 * minute, 1, False, is_queued)

    said, before = [], MessageRate(print)
    list(before.waits([sent(minute, minute == -50) for minute in range(-50, 1)]))
    after = restarted(before, MessageRate(said.append))
    minutes = [2_000 - wait / 60 for wait in after.waits([sent(2_000, True)] * n_queued)]
    assert minutes == pytest.approx(range(first_minute, first_minute + n_queued))
    assert bool(said) == is_doubted


def test_a_queued_message_keeps_its_own_time_and_without_one_is_marked_as_guessed():
    parser = MessageParser([], Problems(print))
    for message in {"ts": NOW - 50, "x": 1, "kwh": 7}, {"x": 2, "kwh": 8}:
        parser.add("a", json.dumps(message).encode(), NOW, 30)
    batch = parser.take(NOW)
    assert (batch.seconds - NOW).tolist() == [-50, -30]
    np.testing.assert_equal(batch.waits, [np.nan, 30])


@pytest.mark.parametrize("jitter", [0.01, 0.3])
@pytest.mark.parametrize("factor", [1, 0, 20])
def test_a_counter_pages_inside_a_queue_only_for_a_fault(jitter, factor):
    rng, parser = np.random.default_rng(0), MessageParser([], Problems(print))
    gaps, rates = 60 * rng.uniform(1 - jitter, 1 + jitter, 1500), rng.normal(5, 0.1, 1500)
    rates[1100:1140] *= factor
    times, totals = NOW + np.cumsum(gaps), np.cumsum(gaps * rates)
    times[1400:1405] = times[1405] - np.arange(5, 0, -1) / 1000  # a hiccup in the network
    run, pages = Run.new(Settings(counter=("kwh",)), time="time", keyed=False), []
    for rows in range(1000), range(1000, 1300), range(1300, 1500):
        if is_queued := rows[0] == 1000:
            run = restarted(run, Run(Settings(), None))
            run.totals = counters.paces_of(run.totals)
            run.excuse(times[999], times[1299] + 30)
        for row in (row for row in rows if row != 1250):  # that one is lost
            arrived = times[1299] + 30 if is_queued else times[row]
            wait = (times[1299] - times[999]) * (1299 - row) / 300 + 30 if is_queued else None
            parser.add("a", json.dumps({"kwh": totals[row]}).encode(), arrived, wait)
        (answers,) = run.judge(parser.take(math.inf))
        pages += [event.row for event in answers.events if event.event == "opened"]
    assert [1100 <= row < 1110 for row in pages if row >= 1000] == [True] * (factor != 1)


@pytest.mark.parametrize(
    "payload, options, why",
    [
        (b"", {}, "neither"),
        (b"\xff\xfe1", {}, "neither"),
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
