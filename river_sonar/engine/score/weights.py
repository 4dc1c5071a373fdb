"""The weights that ship with the package, and those that a saved model brings."""

from __future__ import annotations

import functools
import os
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from ...records import Fields
from .network import N_WEIGHTS, Network

PATH = Path(os.environ.get("W") or Path(__file__).with_name("weights.npy"))

# The keys of a fleet share one copy.
_in_use: WeakValueDictionary[bytes, Network] = WeakValueDictionary()


@functools.cache
def fitted_network() -> Network:
    return _shared(np.load(PATH))


def network_of(fields: Fields) -> Network:
    return _shared(fields.array("weights", N_WEIGHTS, dtype=np.float32))


def _shared(weights: np.ndarray) -> Network:
    content = weights.tobytes()
    network = _in_use.get(content) or Network(np.frombuffer(content, np.float32))
    return _in_use.setdefault(content, network)
