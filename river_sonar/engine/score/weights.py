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
    return Network(np.load(PATH))


def network_of(fields: Fields) -> Network:
    content = fields.value("weights", bytes)
    if content == fitted_network().weights.tobytes():  # quicker than its hash
        return fitted_network()
    if not (network := _in_use.get(content)):
        weights = np.frombuffer(content, np.float16)
        if len(weights) != N_WEIGHTS or not np.isfinite(weights).all():
            fields.refuse("weights", f"{N_WEIGHTS} finite numbers")
        network = _in_use[content] = Network(weights)
    return network
