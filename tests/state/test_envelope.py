"""Bytes that hold one value: today's, and the files of formats 1 and 2."""

import datetime as dt
import hashlib
import json
import pickle
import random
from decimal import Decimal

import numpy as np
import pytest

from river_sonar.migrations import old_file
from river_sonar.state import StateError, from_bytes, to_bytes
from river_sonar.state.envelope import MAGIC
from tests.state.stored import FIXTURES


def old(tree, data=b"", version=2):
    body = old_file.HEADER.pack(MAGIC, version, len(tree), len(data)) + tree + data
    return body + hashlib.sha256(body).digest()


@pytest.mark.parametrize("data", [to_bytes({"a": np.arange(4.0)}), old(b'["bytes",2]', b"ab")])
def test_every_truncation_and_every_changed_byte_is_found(data):
    assert from_bytes(data)
    for at in range(len(data)):
        with pytest.raises(StateError, match="truncated|empty"):
            from_bytes(data[:at])
        with pytest.raises(StateError):
            from_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])


def test_an_old_file_gives_back_the_values_that_json_has_no_form_for():
    kinds = [["int", "0x10"], ["decimal", "1.50"], ["timedelta", "5"], ["numpy", "<i2"]]
    values = from_bytes(old(json.dumps(["tuple", kinds]).encode(), b"\7\0"))
    assert repr(values) == repr((16, Decimal("1.50"), dt.timedelta(microseconds=5), np.int16(7)))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"time,flow\n", "not a river-sonar state file"),
        (pickle.dumps(1), "looks like a pickle"),
        (old(b"1", version=999), "version 999, which is newer"),
        (old(b"1") + b"x", "corrupt"),
        (to_bytes(1) + b"x", "corrupt"),
        (old(b"1", b"x"), "nothing refers to"),
        (old_file.HEADER.pack(MAGIC, 1, 1, 2**60), "truncated"),
        (old(b'["object","collections.Counter",{}]'), "unknown class"),
        (old(b'["ndarray","|O8",[1],"C",true]', bytes(8)), "unknown dtype"),
        (old(b'["ndarray","<f8",[1000000000000],"C",true]'), "larger than the data"),
        (old(b'["list",[["ref",0]]]'), "malformed"),
        (old(b'["list",[' * 5000 + b"]]" * 5000), "corrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_for_what_it_is(data, message):
    with pytest.raises(StateError, match=message):
        from_bytes(data)


def test_a_mangled_tree_with_a_good_checksum_loads_or_raises_state_error():
    whole = (FIXTURES / "format2" / "monitor.sonar").read_bytes()
    n_tree = old_file.HEADER.unpack_from(whole)[2]
    body = whole[old_file.HEADER.size : -32]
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
            from_bytes(old(json.dumps(tree).encode(), body[n_tree:]))
        except StateError:
            n_refused += 1
        node[at] = kept
    assert 0 < n_refused < 1500
