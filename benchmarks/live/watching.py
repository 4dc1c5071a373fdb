"""`watch` in a process of its own, as a user runs it."""

import contextlib
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from .servers import free_port, get


class Watching:
    def __init__(self, process: subprocess.Popen[str], port: int) -> None:
        self._process = process
        self._port = port

    def wait_for(self, words: str) -> str:
        """The next message that has these words."""
        said = []
        for line in self._process.stderr or ():
            if words in line:
                return line
            said.append(line)
        raise RuntimeError("".join(said))

    def n_rows(self) -> int:
        metrics = get(f"http://127.0.0.1:{self._port}/metrics")
        return int(float(re.findall(r"^river_sonar_rows_total (.+)", metrics, re.MULTILINE)[0]))

    def megabytes(self) -> float:
        """Resident memory, on Linux."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1000


@contextlib.contextmanager
def watch(*options: object) -> Iterator[Watching]:
    port = free_port()
    command = [sys.executable, "-m", "river_sonar", "watch", *map(str, options), f"--listen={port}"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Watching(process, port)
        finally:
            process.terminate()
            process.communicate()
