"""A service and its page in this process, on rows that the test hands over a minute at a time."""

import threading

import numpy as np
from werkzeug.serving import make_server

from river_sonar.live import web
from river_sonar.live.access import Access
from river_sonar.live.page import LivePage
from river_sonar.live.traces import Traces
from river_sonar.run.rows import plain_batch
from river_sonar.run.run import Run
from river_sonar.run.service import Service
from river_sonar.run.settings import Settings
from river_sonar.state.journal import Journal
from tests.run.test_service import Handed

START = 1_741_910_400.0  # 2025-03-14 00:00 UTC
NAMES, USUAL, NOISE = ("flow", "temp"), (120.0, 61.0), (4.0, 0.5)


class Plant:
    def __init__(self, keys, run=None, token=None, **settings):
        self.keys, self.n_minutes = list(keys), 0
        self.run = run or Run.new(Settings(**settings), time="time", keyed=self.keys != [None])
        self.source, self.traces = Handed(), Traces(self.run)
        self.source.lag = 0.0
        self.service = Service(self.run, self.source, Journal(), print, viewer=self.traces)
        self._rng, self._server = np.random.default_rng(0), None
        self.let_in(token)

    def let_in(self, token):
        self.page = LivePage(self.service, self.traces)
        self.app = web.application(self.page, Access(None, "", token), ["key"])

    def go(self, n_minutes, temp=None, dead=()):
        """`temp` has the level of some keys' temperatures, or one for each minute."""
        keys = [key for key in self.keys if key not in dead]
        values = self._rng.normal(USUAL, NOISE, (n_minutes, len(keys), len(NAMES)))
        for key, level in (temp or {}).items():
            values[:, keys.index(key), 1] += level - USUAL[1]
        seconds = START + 60.0 * np.arange(self.n_minutes, self.n_minutes + n_minutes)
        self.n_minutes += n_minutes
        self.source.now = seconds[-1]
        self.source.batch = plain_batch(
            NAMES,
            values.reshape(-1, len(NAMES)),
            seconds=np.repeat(seconds, len(keys)),
            times=[f"{second:.0f}" for second in np.repeat(seconds, len(keys))],
            keys=[(key,) for key in keys] * n_minutes if self.run.is_fleet else None,
        )
        self.source.step = 60.0
        self.service.step()
        return self

    def open(self, key):
        """The id of the key's latest open incident."""
        return [e.id for e in self.run.open_incidents if key in (e.key, *e.keys)][-1]

    def get(self, path):
        self.page._census(anew=True)
        return self.app.test_client().get(path)

    def post(self, path, **form):
        return self.app.test_client().post(path, data=form, headers={"X-River-Sonar": "test"})

    def serve(self):
        self._server = make_server("127.0.0.1", 0, lambda *call: self.app(*call), threaded=True)
        self._server.RequestHandlerClass.log = lambda *ignored: None
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return f"http://127.0.0.1:{self._server.server_port}"

    def close(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
