import pytest

from river_sonar.cli import main
from tests.cli.running import Run, Trickle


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
