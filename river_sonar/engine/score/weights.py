"""The weights that ship with the package, and those that a saved model brings."""

from __future__ import annotations

import functools
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from ...records import Fields
from .network import N_WEIGHTS, Network

PATH = Path(__file__).with_name("weights.npy")

# The keys of a fleet share one copy.
_in_use: WeakValueDictionary[bytes, Network] = WeakValueDictionary()


@functools.cache
def fitted_network() -> Network:
    return _shared(np.load(PATH))


def network_of(fields: Fields) -> Network:
    weights = fields.array("weights", N_WEIGHTS, dtype=np.int16).view(np.float16)
    if not np.isfinite(weights).all():
        fields.refuse("weights", "finite")
    return _shared(weights)


def _shared(weights: np.ndarray) -> Network:
    content = weights.tobytes()
    network = _in_use.get(content) or Network(np.frombuffer(content, np.float16))
    return _in_use.setdefault(content, network)
