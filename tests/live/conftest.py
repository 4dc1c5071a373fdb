import contextlib
import itertools

import pytest

from benchmarks.live import servers
from tests.cli.conftest import cli  # noqa: F401


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack.callback


def _server(kind, folder, cleanup):
    if not servers.program(*kind.programs):
        pytest.skip(f"needs Debian's package {kind.programs[0]}")
    server = kind(folder / kind.__name__)
    cleanup(server.stop)
    return server


@pytest.fixture
def prometheus(tmp_path, cleanup):
    """Like the next four, not yet started."""
    return _server(servers.Prometheus, tmp_path, cleanup)


@pytest.fixture
def victoria_metrics(tmp_path, cleanup):
    return _server(servers.VictoriaMetrics, tmp_path, cleanup)


@pytest.fixture
def alertmanager(tmp_path, cleanup):
    return _server(servers.Alertmanager, tmp_path, cleanup)


@pytest.fixture
def node_exporter(tmp_path, cleanup):
    return _server(servers.NodeExporter, tmp_path, cleanup)


@pytest.fixture
def broker(tmp_path, cleanup):
    return _server(servers.Mosquitto, tmp_path, cleanup)


@pytest.fixture
def receiver(cleanup):
    from tests.live.running import Receiver

    receiver = Receiver()
    cleanup(receiver.close)
    return receiver


@pytest.fixture
def start(tmp_path, monkeypatch, cleanup):
    """Starts a command in the test's folder. Keywords are environment variables."""
    from tests.live.running import Command

    monkeypatch.chdir(tmp_path)
    numbers = itertools.count()

    def start(*arguments, **variables):
        command = Command(tmp_path / f"command{next(numbers)}", arguments, variables)
        cleanup(command.kill)
        return command

    return start
