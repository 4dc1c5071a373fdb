"""Each scenario stands for a kind of stream, so it runs on several seeds and in varied forms.

SEEDS=1-20 pytest tests/monitor             twenty seeds, each in the usual form
VARIED=1-20 pytest tests/monitor            twenty other periods, sizes, units and widths
EXAMPLES=300 pytest tests/monitor/test_promises.py
"""

import os

import pytest

from .streams import Case


def _seeds(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1) if text else ()


def _cases():
    usual, varied = os.environ.get("SEEDS", ""), os.environ.get("VARIED", "")
    if not (usual or varied):
        usual, varied = "1", "2"
    return [
        *(pytest.param((seed, False), id=f"seed{seed}") for seed in _seeds(usual)),
        *(pytest.param((seed, True), id=f"varied{seed}") for seed in _seeds(varied)),
    ]


@pytest.fixture(params=_cases())
def case(request):
    return Case(*request.param, request.node.originalname)


@pytest.fixture
def rng(case):
    return case.rng
