"""Real servers, such as Prometheus, Alertmanager and Mosquitto, each on a free port of 127.0.0.1.

The tests of `watch` start them from here too.
"""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

Found = TypeVar("Found")


def program(*names: str) -> str:
    """The path of the first that is installed, or an empty one. Debian has mosquitto in sbin."""
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), "")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def until(find: Callable[[], Found], what: Callable[[], str] = str, seconds: float = 40) -> Found:
    """The first true result of `find`. The limit is long, since only a failing test reaches it."""
    deadline = time.monotonic() + seconds
    while not (found := find()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain {what()}")
        time.sleep(0.05)
    return found


def get(url: str) -> str:
    with urllib.request.urlopen(url, timeout=10) as reply:
        return str(reply.read(), "utf-8")


class Server:
    """Can be stopped and started again, on the same port and with the same data."""

    programs: tuple[str, ...] = ()
    scheme = "http"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"{self.scheme}://127.0.0.1:{self.port}"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> Self:
        log = self.folder / "log"
        with log.open("ab") as stream:
            command = [program(*self.programs), *self.arguments()]
            self._process = subprocess.Popen(command, stdout=stream, stderr=stream, cwd=self.folder)
        until(self._is_ready, lambda: f"{command[0]}: {log.read_text()}")
        return self

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait(30)
            self._process = None

    def signal(self, number: int) -> None:
        assert self._process
        self._process.send_signal(number)

    def arguments(self) -> list[str]:
        raise NotImplementedError

    def probe(self) -> None:
        get(f"{self.url}/-/ready")

    def _is_ready(self) -> bool:
        if self._process and self._process.poll() is not None:
            raise RuntimeError((self.folder / "log").read_text())
        try:
            self.probe()
        except OSError:
            return False
        return True

    def _config(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return name


class Prometheus(Server):
    programs = ("prometheus",)
    targets: Sequence[str] = ()
    flags: Sequence[str] = ()

    def load(self, series: Mapping[str, tuple[Iterable[int], Iterable[float]]]) -> None:
        """Before the start, store history: a dict of `metric{label="x"}` to times and values."""
        with (self.folder / "history").open("w") as stream:
            for name, (times, values) in series.items():
                stream.writelines(
                    f"{name} {v:.6g} {t}\n" for t, v in zip(times, values, strict=True)
                )
            stream.write("# EOF\n")
        command = [program("promtool"), "tsdb", "create-blocks-from", "--max-block-duration=9999h"]
        command += ["openmetrics", "history", "data"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        (self.folder / "history").unlink()

    def arguments(self) -> list[str]:
        job = {"job_name": "tests", "static_configs": [{"targets": list(self.targets)}]}
        config = {"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}
        return [
            f"--config.file={self._config('config.yml', json.dumps(config))}",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{self.port}",
            *self.flags,
        ]


class VictoriaMetrics(Server):
    programs = ("victoria-metrics",)

    def arguments(self) -> list[str]:
        return ["-storageDataPath=data", f"-httpListenAddr=127.0.0.1:{self.port}"]

    def probe(self) -> None:
        get(f"{self.url}/health")


class Alertmanager(Server):
    programs = ("prometheus-alertmanager", "alertmanager")
    config = json.dumps({"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]})

    def arguments(self) -> list[str]:
        return [
            f"--config.file={self._config('config.yml', self.config)}",
            "--storage.path=data",
            f"--web.listen-address=127.0.0.1:{self.port}",
            "--cluster.listen-address=",
        ]

    def firing(self, **labels: str) -> list[dict[str, Any]]:
        alerts = json.loads(get(f"{self.url}/api/v2/alerts"))
        return [alert for alert in alerts if labels.items() <= alert["labels"].items()]


class NodeExporter(Server):
    programs = ("prometheus-node-exporter", "node_exporter")

    def arguments(self) -> list[str]:
        collectors = [f"--collector.{name}" for name in ("cpu", "meminfo", "filesystem", "netdev")]
        return [
            f"--web.listen-address=127.0.0.1:{self.port}",
            "--collector.disable-defaults",
            *collectors,
            "--collector.filesystem.fs-types-exclude=^$",  # a container's root is an overlay
        ]

    def probe(self) -> None:
        get(self.url)


class Mosquitto(Server):
    programs = ("mosquitto",)
    scheme = "mqtt"
    settings = "allow_anonymous true"

    def arguments(self) -> list[str]:
        # Started by root, it would become a user who cannot enter the folder.
        lines = [f"listener {self.port} 127.0.0.1", "user root", "persistence true", self.settings]
        return ["-c", self._config("mosquitto.conf", "\n".join(lines) + "\n")]

    def probe(self) -> None:
        socket.create_connection(("127.0.0.1", self.port), timeout=5).close()
