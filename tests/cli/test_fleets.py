"""Groups and peers, through `detect`."""

import json
import subprocess
import sys

import numpy as np
import pytest

from river_sonar import load
from tests.cli.running import save

KEYED = ("--key", "host", "--incidents")


def hosts(n_steps, shift):
    """Twelve hosts in two racks, each rack with a swing of its own."""
    rng, lines = np.random.default_rng(0), ["time,rack,host,cpu\n"]
    swings = rng.normal(0, 10, (n_steps, 2))
    for step in range(n_steps):
        for host in range(12):
            cpu = 50 + swings[step, host % 2] + rng.normal(0, 0.3) + shift(step, host)
            lines.append(f"{1_700_000_000 + 60 * step},r{host % 2},h{host},{cpu:.3f}\n")
    return lines


def deploy(step, host):
    return 900 * (step >= 300)


def test_one_cause_is_one_page_and_one_answer(cli):
    lines = hosts(310, deploy)
    (page,) = cli("detect", save(lines), *KEYED, "--state", "s").objects
    assert (page["key"], len(page["keys"])) == (None, 12)
    assert cli("detect", "-", *KEYED, pipe=lines).objects == [page]
    assert len(cli("detect", "pump.csv", *KEYED, "--no-group").objects) == 12

    (ended,) = cli("dismiss", "s", page["id"]).objects
    assert ended["id"] == page["id"] and len(load("s").mutes) == 12
    cli("undo", "s", page["id"])
    assert not load("s").mutes


def test_a_page_in_the_last_step_is_not_held_back(cli):
    (page,) = cli("detect", save(hosts(310, deploy)), *KEYED).objects
    lines = hosts(310, deploy)[: page["row"] + 4]
    assert [len(event["keys"]) for event in cli("detect", save(lines), *KEYED).objects] == [3]

    command = [sys.executable, "-m", "river_sonar", "detect", "-", *KEYED]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as pipe:
        pipe.stdin.writelines(lines)
        pipe.stdin.flush()
        assert json.loads(pipe.stdout.readline())["time"] == page["time"]


@pytest.mark.parametrize("keys", [[], ["--key", "rack"]])
def test_a_host_that_leaves_its_rack_pages_inside_its_own_range(cli, keys):
    lines = hosts(500, lambda step, host: 6 * (host == 3 and step >= 400))
    options = [*KEYED, *keys, "--state", "s"]
    assert not cli("detect", save(lines[:1201]), *options, "--peers", "Rack").out
    (page,) = cli("detect", save(lines), "--incidents", "--state", "s").objects
    assert page["kind"] == "peer" and "h3" in page["key"]
    cli("detect", "pump.csv", "--no-peers", "--state", "s")
    assert (load("s").peers, load("s").model.categories) == (False, ())
