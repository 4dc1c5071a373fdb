"""What `--listen` serves: the page and its buttons, `/metrics` and `/healthz`."""

import logging
import threading
from collections.abc import Sequence
from importlib import resources

import flask
import prometheus_client
from flask.typing import ResponseReturnValue
from waitress.server import create_server

from .. import report
from ..run.messages import CommandError
from .access import Access
from .metrics import Metrics
from .page import LivePage

MOST_REQUEST_BYTES = 16 * 2**10
IDLE_SECONDS = 20

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def serve(page: LivePage, access: Access, keys: Sequence[str]) -> None:
    """Serve from threads that end with the process."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # requests do wait for a batch
    server = create_server(
        _application(page, access, keys),
        sockets=[access.listener],
        threads=8,
        channel_timeout=IDLE_SECONDS,
        cleanup_interval=IDLE_SECONDS // 4,
        max_request_header_size=MOST_REQUEST_BYTES,
        max_request_body_size=MOST_REQUEST_BYTES,
        ident="river-sonar",
    )
    threading.Thread(target=server.run, daemon=True).start()


def _application(page: LivePage, access: Access, keys: Sequence[str]) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None, template_folder=".")
    app.before_request(access.refusal)
    registry = prometheus_client.CollectorRegistry()
    registry.register(Metrics(page, keys))
    own, drawn = resources.files(__package__), resources.files(report)
    style = (drawn / "templates" / "style.css").read_bytes() + (own / "page.css").read_bytes()
    script = (own / "page.js").read_bytes()

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def overview() -> ResponseReturnValue:
        return flask.render_template("page.html", root=".", **page.overview())

    @app.get("/incidents/<id>")
    def incident(id: str) -> ResponseReturnValue:
        view = page.one_incident(id)
        return flask.render_template("page.html", root="..", **view), 200 if view["card"] else 404

    @app.post("/incidents/<id>/<any(accept, dismiss, undo):command>")
    def answer(id: str, command: str) -> ResponseReturnValue:
        try:
            return {"message": page.service.answer(command, id)}
        except CommandError as error:
            return {"message": str(error)}, 409

    @app.get("/metrics")
    def metrics() -> ResponseReturnValue:
        text = prometheus_client.generate_latest(registry)
        return text, {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}

    @app.get("/healthz")
    def health() -> ResponseReturnValue:
        is_ok, problems = not page.service.problems, page.problems
        names, texts = sorted({one.name for one in problems}), [one.text for one in problems]
        return {"ok": is_ok, "problems": texts, "names": names}, 200 if is_ok else 503

    @app.get("/page.css")
    def css() -> ResponseReturnValue:
        return flask.Response(style, mimetype="text/css")

    @app.get("/page.js")
    def js() -> ResponseReturnValue:
        return flask.Response(script, mimetype="text/javascript")

    return app
