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
    network = Network(np.load(PATH))
    return _in_use.setdefault(network.weights.tobytes(), network)


def network_of(fields: Fields) -> Network:
    content = fields.array("weights", N_WEIGHTS, dtype=np.int16).tobytes()
    if not (network := _in_use.get(content)):
        if not np.isfinite(weights := np.frombuffer(content, np.float16)).all():
            fields.refuse("weights", "finite")
        network = _in_use[content] = Network(weights)
    return network
