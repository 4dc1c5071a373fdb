import os
from pathlib import Path

import pytest

from river_sonar.cli import main
from tests.cli.running import Run, Trickle


@pytest.fixture(autouse=True)
def child_processes_run_this_checkout(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).resolve().parents[2]), prepend=os.pathsep)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty folder. `pipe` arrives a line at a time."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, pipe=None, status=0):
        if pipe is not None:
            monkeypatch.setattr("sys.stdin", Trickle(pipe))
        returned = main(list(map(str, arguments)))
        result = Run(*capsys.readouterr())
        assert returned == status, result.err
        return result

    return run
