import datetime as dt
import hashlib
import json
import math
import pickle
import random
import uuid
from array import array
from collections import deque
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from river_sonar import SONAR, FalseAlarmFilter, Fleet, RandomFourierFeatures
from river_sonar.state import StateError, frame, from_bytes, to_bytes

PLAIN = [
    *(None, True, -3, 2**70, 0.1, -0.0, math.nan, -math.inf, "é\ud800", b"\0", bytearray(b"ab")),
    *(array("d", [1.5]), ["ref", 0], (1, (2,)), {2: 1, (1, "a"): [], None: 0}, deque([1], 3)),
    *(np.float32(1.5), np.str_(""), np.bool_(True), np.datetime64("2025-01-01"), np.array(3)),
    *(np.zeros((0, 3)), np.arange(6)[::2], np.array(["a", "bc"]), np.arange(3, dtype=">i2")),
    *(dt.datetime(2025, 1, 2, 3, tzinfo=dt.UTC), dt.date(2025, 1, 2), dt.time(3), dt.timedelta(-1)),
    *(Decimal("1.50"), Fraction(-1, 3), uuid.UUID(int=7)),
]


def framed(tree, data=b"", version=1):
    body = frame.HEADER.pack(frame.MAGIC, version, len(tree), len(data)) + tree + data
    return body + hashlib.sha256(body).digest()


@pytest.mark.parametrize("value", PLAIN, ids=lambda value: type(value).__name__)
def test_plain_data_comes_back_the_same(value):
    assert repr(from_bytes(to_bytes(value))) == repr(value)


def test_arrays_keep_their_layout_and_their_write_flag():
    frozen, columns = np.arange(3.0), np.arange(6.0).reshape(2, 3).T
    frozen.flags.writeable = False
    first, second = from_bytes(to_bytes([frozen, columns]))
    assert not first.flags.writeable
    assert second.flags.writeable and second.flags.fnc and (second == columns).all()


def test_what_was_shared_is_still_shared():
    fleet = Fleet(FalseAlarmFilter(SONAR(kernel="rbf", seed=1)))
    fleet.monitor_many(["a", "b"], [{"x": 1.0}] * 2)
    loaded = from_bytes(to_bytes(fleet))
    a, b = (loaded[key].anomaly_detector.__getstate__()["_record"]["map"] for key in loaded)
    assert a is not b and a["frequencies"] is b["frequencies"]
    monitor, detector = from_bytes(to_bytes([fleet["a"], fleet["a"].anomaly_detector]))
    assert monitor.anomaly_detector is detector


def test_cells_of_a_data_frame_keep_their_meaning():
    pd = pytest.importorskip("pandas")
    stored = to_bytes([pd.NA, pd.NaT, pd.Timestamp("2025-01-02")])
    assert from_bytes(stored) == [None, None, dt.datetime(2025, 1, 2)]


def test_what_could_not_be_loaded_is_not_saved():
    loop = []
    loop.append(loop)
    for value in (loop, np.array([print]), {SONAR(): 1}, {1, 2}):
        with pytest.raises(StateError, match="cannot save"):
            to_bytes(value)


def test_every_truncation_and_every_changed_byte_is_found():
    data = to_bytes({"a": np.arange(4.0)})
    for at in range(len(data)):
        with pytest.raises(StateError, match="truncated|empty"):
            from_bytes(data[:at])
        with pytest.raises(StateError):
            from_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"time,flow\n", "not a river-sonar state file"),
        (pickle.dumps(1), "looks like a pickle"),
        (framed(b"1", version=999), "version 999, which is newer"),
        (framed(b"1") + b"x", "follow its end"),
        (framed(b"1", b"x"), "nothing refers to"),
        (frame.HEADER.pack(frame.MAGIC, 1, 1, frame.MAX_BYTES), "too large"),
        (framed(b'["object","collections.Counter",{}]'), "unknown class"),
        (framed(b'["ndarray","|O8",[1],"C",true]', bytes(8)), "unknown dtype"),
        (framed(b'["ndarray","<f8",[1000000000000],"C",true]'), "larger than the data"),
        (framed(b'["list",[["ref",0]]]'), "malformed"),
        (framed(b'["list",[' * 5000 + b"]]" * 5000), "corrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_for_what_it_is(data, message):
    with pytest.raises(StateError, match=message):
        from_bytes(data)


def test_a_mangled_tree_with_a_good_checksum_loads_or_raises_state_error():
    fleet = Fleet(FalseAlarmFilter(RandomFourierFeatures(n_components=2) | SONAR(seed=1)))
    fleet.learn_one("a", {"x": 1.0})
    whole = to_bytes([PLAIN, fleet])
    n_tree = frame.HEADER.unpack_from(whole)[2]
    body = whole[frame.HEADER.size : -32]
    junk = [None, -1, 2**64, 1e308, "", "ref", "<U9", "pipeline", [], {}, ["ref", 0], [[]]]
    rng = random.Random(0)

    def slots(node):
        for at in node if isinstance(node, dict) else range(len(node)):
            yield node, at
            if isinstance(node[at], list | dict):
                yield from slots(node[at])

    tree = json.loads(body[:n_tree])
    places = list(slots(tree))
    n_refused = 0
    for _ in range(1500):
        node, at = rng.choice(places)
        other, other_at = rng.choice(places)
        kept = node[at]
        node[at] = rng.choice([*junk, json.loads(json.dumps(other[other_at]))])
        try:
            from_bytes(framed(json.dumps(tree).encode(), body[n_tree:]))
        except StateError:
            n_refused += 1
        node[at] = kept
    assert 0 < n_refused < 1500
