"""MQTT messages that waited at the broker, so that the publisher's own speed does not count."""

import json
import threading
import time
from pathlib import Path

import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from .servers import Mosquitto, until
from .watching import Watching, watch

N_ROUNDS = 3
N_KEYS = 20
N_READINGS = 8


def rates(folder: Path, n_messages: int) -> dict[str, float]:
    """Messages a second, for a client that only counts them and for `watch`: the best round."""
    rounds = [_round(folder / f"rates-{number}", n_messages) for number in range(N_ROUNDS)]
    return {name: max(rate[name] for rate in rounds) for name in rounds[0]}


def _round(folder: Path, n_messages: int) -> dict[str, float]:
    broker = _broker(folder)
    try:
        with watch(*_options(broker)) as watching:
            watching.wait_for("Watching")
        _receive(broker, 0)
        _publish(broker, range(n_messages))
        bare = _receive(broker, n_messages)
        with watch(*_options(broker)) as watching:
            watching.wait_for("Resuming")
            start = time.perf_counter()
            _wait_for_rows(watching, n_messages)
            return {"bare": n_messages / bare, "watch": n_messages / (time.perf_counter() - start)}
    finally:
        broker.stop()


def memory(folder: Path, n_messages: int) -> list[float]:
    """Megabytes after this many messages, and after ten times as many."""
    broker = _broker(folder / "memory")
    try:
        with watch(*_options(broker)) as watching:
            watching.wait_for("Watching")
            sizes = []
            for done in range(0, 10 * n_messages, n_messages):
                _publish(broker, range(done, done + n_messages))
                _wait_for_rows(watching, done + n_messages)
                sizes.append(watching.megabytes())
            return [sizes[0], sizes[-1]]
    finally:
        broker.stop()


def _broker(folder: Path) -> Mosquitto:
    broker = Mosquitto(folder)
    broker.settings += "\nmax_queued_messages 0\nset_tcp_nodelay true"
    return broker.start()


def _options(broker: Mosquitto) -> list[object]:
    return ["--mqtt", broker.url, "--topic=plant/+", "--key=topic", "--state", broker.folder / "s"]


def _wait_for_rows(watching: Watching, n_rows: int) -> None:
    until(lambda: watching.n_rows() >= n_rows, seconds=600)


def _publish(broker: Mosquitto, numbers: range) -> None:
    values = np.random.default_rng(numbers[0]).normal(50, 1, (len(numbers), N_READINGS)).round(3)
    client = Client(CallbackAPIVersion.VERSION2)
    client.max_inflight_messages_set(0)
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    for number, row in zip(numbers, values.tolist(), strict=True):
        message = {f"reading_{i}": value for i, value in enumerate(row)}
        message["time"] = 1_741_910_400 + 60 * (number // N_KEYS)
        sent = client.publish(f"plant/{number % N_KEYS}", json.dumps(message), qos=1)
        if number % 1_000 == 0 or number == numbers[-1]:
            sent.wait_for_publish()
    client.disconnect()
    client.loop_stop()


def _receive(broker: Mosquitto, n_messages: int) -> float:
    """The seconds for this many messages. With none, it only opens the session."""
    done, n_left = threading.Event(), n_messages

    def count(*ignored: object) -> None:
        nonlocal n_left
        n_left -= 1
        if n_left <= 0:
            done.set()

    client = Client(CallbackAPIVersion.VERSION2, "bare", clean_session=False)
    client.on_message = count
    start = time.perf_counter()
    client.connect("127.0.0.1", broker.port)
    if not n_messages:
        client.on_subscribe = count
        client.subscribe("plant/+", qos=1)
    client.loop_start()
    done.wait()
    taken = time.perf_counter() - start
    client.disconnect()
    client.loop_stop()
    return taken
