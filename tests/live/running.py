"""`watch` in a process of its own, and the parties that it talks to."""

import contextlib
import http.server
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from benchmarks.live.servers import get, until

for package in ("flask", "httpx", "msgspec", "paho", "prometheus_client", "waitress"):
    pytest.importorskip(package, reason="needs the extra live")

from paho.mqtt.client import CallbackAPIVersion, Client  # noqa: E402
from prometheus_client.parser import text_string_to_metric_families  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
WARM_ROWS = 900


def environment(**more):
    own = {name: text for name, text in os.environ.items() if not name.startswith("RIVER_SONAR_")}
    return own | {"PYTHONPATH": str(ROOT)} | more


class Command:
    """A running command, whose output is kept in files."""

    def __init__(self, folder, arguments, variables):
        self._out, self._err = Path(f"{folder}.out"), Path(f"{folder}.err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "river_sonar", *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
                env=environment(**variables),
            )

    @property
    def err(self):
        return self._err.read_text()

    @property
    def url(self):
        return self.says("The page is at ").split("The page is at ")[1].split()[0].rstrip("/")

    def events(self, **fields):
        events = map(json.loads, self._out.read_text().split("\n")[:-1])
        return [event for event in events if fields.items() <= event.items()]

    def until(self, find):
        def alive_and_found():
            has_ended = self.process.poll() is not None
            found = find()
            assert found or not has_ended, self.err
            return found

        return until(alive_and_found, lambda: f"this command:\n{self.err}{self.events()}")

    def says(self, words):
        self.until(lambda: words in self.err)
        return self.err

    def raises(self, **fields):
        return self.until(lambda: self.events(**fields))[0]

    def raises_fault(self, **fields):
        """The opening of an incident in which `temp` is far too high. Others may open by chance."""

        def is_fault(event):
            return any(f["name"] == "temp" and (f["value"] or 0) > 90 for f in event["features"])

        return self.until(lambda: [*filter(is_fault, self.events(event="opened", **fields))])[0]

    def metric(self, name, **labels):
        return sum(
            sample.value
            for family in text_string_to_metric_families(get(f"{self.url}/metrics"))
            for sample in family.samples
            if sample.name == f"river_sonar_{name}" and labels.items() <= sample.labels.items()
        )

    def has_judged(self, n_rows):
        self.until(lambda: self.metric("rows_total") >= n_rows)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 143, self.err
        assert "Traceback" not in self.err

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()


def certificate(folder):
    """The paths of a new self-signed certificate for 127.0.0.1, and of its key."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return str(folder / "cert"), str(folder / "key")


class Receiver:
    """An HTTP server that keeps what it is sent. `reply` gives status, body and perhaps headers."""

    def __init__(self, tls=None):
        self.bodies, self.headers, self.paths = [], [], []
        self.reply = lambda body: (200, b"")
        receiver = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, text, *headers = receiver.reply(body)
                receiver.headers.append(self.headers)
                receiver.paths.append(self.path)
                if status == 200 and self.headers["Content-Type"] == "application/json":
                    receiver.bodies.append(json.loads(body))
                self.send_response(status)
                self.send_header("Content-Length", str(len(text)))
                kind = {"Content-Type": "text/html" if text[:1] == b"<" else "text/plain"}
                for name, value in (kind | dict(*headers)).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text)

            do_GET = do_POST

            def log_message(self, *ignored):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *ignored: None  # a client that hung up
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class OldBroker:
    """Refuses MQTT 5, and passes the rest on. Mosquitto then sends only 20 messages ahead."""

    def __init__(self, broker, cleanup):
        self._listener, self._port = socket.create_server(("127.0.0.1", 0)), broker.port
        self.url = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"
        cleanup(self._listener.close)
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                with self._listener.accept()[0] as link:
                    if (hello := link.recv(1_000))[8] == 5:
                        link.sendall(b"\x20\2\0\1")
                        continue
                    with socket.create_connection(("127.0.0.1", self._port)) as onward:
                        onward.sendall(hello)
                        threading.Thread(target=_forward, args=[onward, link], daemon=True).start()
                        _forward(link, onward)


def _forward(source, target):
    with contextlib.suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(2**16):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def publish(broker, messages, retain=False, ca_file=None):
    """Send (topic, payload) pairs, and return when the broker has them all."""
    client = Client(CallbackAPIVersion.VERSION2)
    if ca_file:
        client.tls_set(ca_file)
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    for sent in [client.publish(*message, qos=1, retain=retain) for message in messages]:
        sent.wait_for_publish(30)
    client.disconnect()
    client.loop_stop()


class Pump:
    """Publishes JSON objects that are a minute apart by their own times."""

    def __init__(self, broker, name="p1", seed=0):
        self.name, self.n_rows = name, 0
        self._broker, self._topic = broker, f"plant/{name}"
        self._rng = np.random.default_rng(seed)

    @property
    def time(self):
        """Of the next row."""
        return 1_741_910_400 + 60 * self.n_rows

    def send(self, n_rows, temp=61.0):
        rows = [
            {
                "time": self.time + 60 * row,
                "flow": self._rng.normal(120, 4),
                "temp": self._rng.normal(temp, 0.5),
            }
            for row in range(n_rows)
        ]
        self.n_rows += n_rows
        publish(self._broker, [(self._topic, json.dumps(row)) for row in rows])
