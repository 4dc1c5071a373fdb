import datetime as dt
import math
import random
import uuid
from array import array
from collections import deque
from decimal import Decimal
from fractions import Fraction

import lz4.block
import numpy as np
import pytest
from msgpack import ExtType, packb

from river_sonar import SONAR, FalseAlarmFilter, Fleet, RandomFourierFeatures
from river_sonar.state import StateError
from river_sonar.state.codec import decode, encode

PLAIN = [
    *(None, True, -3, 2**70, -(2**70), 0.1, -0.0, math.nan, -math.inf, "é\ud800", b"\0"),
    *(array("d", [1.5]), [1, [2]], (1, (2,)), {2: 1, (1, "a"): [], None: 0}, deque([1], 3)),
    *(np.float32(1.5), np.str_(""), np.bool_(True), np.datetime64("2025-01-01"), np.array(3)),
    *(np.zeros((0, 3)), np.arange(6)[::2], np.array(["a", "bc"]), np.arange(3, dtype=">i2")),
    *(dt.datetime(2025, 1, 2, 3, tzinfo=dt.UTC), dt.date(2025, 1, 2), dt.time(3), dt.timedelta(-1)),
    *(Decimal("1.50"), Fraction(-1, 3), uuid.UUID(int=7), np.float64(0.5)),
]


@pytest.mark.parametrize("value", PLAIN, ids=lambda value: type(value).__name__)
def test_plain_data_comes_back_the_same(value):
    assert repr(decode(encode(value))) == repr(value)


def test_arrays_keep_their_layout_and_their_write_flag():
    frozen, columns = np.arange(3.0), np.arange(6.0).reshape(2, 3).T
    frozen.flags.writeable = False
    first, second = decode(encode([frozen, columns]))
    assert not first.flags.writeable
    assert second.flags.writeable and second.flags.fnc and (second == columns).all()


def test_what_was_shared_is_still_shared():
    fleet = Fleet(FalseAlarmFilter(SONAR(kernel="rbf", seed=1)))
    fleet.monitor_many(["a", "b"], [{"x": 1.0}] * 2)
    loaded = decode(encode(fleet))
    a, b = (loaded[key].anomaly_detector.__getstate__()["_record"]["map"] for key in loaded)
    assert a is not b and a["frequencies"] is b["frequencies"]
    monitor, detector = decode(encode([fleet["a"], fleet["a"].anomaly_detector]))
    assert monitor.anomaly_detector is detector


def test_cells_of_a_data_frame_keep_their_meaning():
    pd = pytest.importorskip("pandas")
    stored = encode([pd.NA, pd.NaT, pd.Timestamp("2025-01-02")])
    assert decode(stored) == [None, None, dt.datetime(2025, 1, 2)]


def test_what_could_not_be_loaded_is_not_saved():
    loop, vain = [], SONAR()
    loop.append(loop)
    vain.itself = vain
    for value in (loop, vain, np.array([print]), {1, 2}):
        with pytest.raises(StateError, match="cannot save"):
            encode(value)


def nested(depth):
    value = []
    for _ in range(depth):
        value = [ExtType(4, packb(value))]
    return value


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([{}, ExtType(0, b"collections.Counter")], "unknown class"),
        (ExtType(3, packb(["|O8", [1], "C", True, bytes(8)])), "unknown dtype"),
        (ExtType(3, packb(["<f8", [10**12], "C", True, b""])), "does not fit"),
        (ExtType(1, packb(0)), "IndexError"),
        (nested(500), "too deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_forged_bytes_are_refused(value, message):
    with pytest.raises(StateError, match=message):
        decode(lz4.block.compress(packb(value)))


@pytest.mark.filterwarnings("ignore")
def test_mangled_bytes_load_or_raise_state_error():
    fleet = Fleet(FalseAlarmFilter(RandomFourierFeatures(n_components=2) | SONAR(seed=1)))
    fleet.learn_one("a", {"x": 1.0})
    whole, rng, n_refused = lz4.block.decompress(encode([PLAIN, fleet])), random.Random(0), 0
    for _ in range(1500):
        mangled = bytearray(whole)
        mangled[rng.choice([at for at in rng.sample(range(len(whole)), 99) if whole[at]])] ^= 0x41
        try:
            decode(lz4.block.compress(mangled))
        except StateError:
            n_refused += 1
    assert 0 < n_refused < 1500
