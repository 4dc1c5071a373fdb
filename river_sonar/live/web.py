"""What `--listen` serves: the page and its buttons, `/metrics` and `/healthz`."""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlencode

import flask
import jinja2
import prometheus_client
from flask.typing import ResponseReturnValue
from waitress.server import create_server

from ..destinations.labels import key_parts
from ..report.card import reading_name
from ..report.page import templates
from ..run.messages import CommandError
from .access import Access
from .census import Search, key_name
from .metrics import Metrics
from .page import PAGE_SIZES, Asked, LivePage, PageData, Scope

MOST_REQUEST_BYTES = 16 * 2**10
IDLE_SECONDS = 20
_MOST_UNFOLDED = 40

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
        application(page, access, keys),
        sockets=[access.listener],
        threads=8,
        channel_timeout=IDLE_SECONDS,
        cleanup_interval=IDLE_SECONDS // 4,
        max_request_header_size=MOST_REQUEST_BYTES,
        max_request_body_size=MOST_REQUEST_BYTES,
        ident="river-sonar",
    )
    threading.Thread(target=server.run, daemon=True).start()


def application(page: LivePage, access: Access, keys: Sequence[str]) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.before_request(access.refusal)
    registry = prometheus_client.CollectorRegistry()
    registry.register(Metrics(page, keys))
    environment = _templates()
    style = "".join(environment.get_template(name).render() for name in ("style.css", "page.css"))
    script = environment.get_template("page.js").render()

    def show(
        template: str, root: str, view: PageData, is_found: bool = True
    ) -> ResponseReturnValue:
        html = environment.get_template(template).render(view, root=root, here=_here)
        return html.encode(errors="replace"), 200 if is_found else 404

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def overview() -> ResponseReturnValue:
        return show("overview.html", ".", page.overview(_asked()))

    @app.get("/key")
    def key() -> ResponseReturnValue:
        view = page.key(flask.request.args.getlist("name"), _asked())
        return show("key.html", ".", view, view["key"] is not None)

    @app.get("/incidents/<id>")
    def incident(id: str) -> ResponseReturnValue:
        view = page.incident(id, _asked())
        return show("incident.html", "..", view, view["card"] is not None)

    @app.post("/incidents/<id>/<any(accept, dismiss, undo):command>")
    def answer(id: str, command: str) -> ResponseReturnValue:
        return _reply(lambda: page.answer(command, id, flask.request.args.get("seen")))

    @app.post("/mutes")
    def plan() -> ResponseReturnValue:
        given = flask.request.values
        # A scope that is misspelt or empty would silence every key.
        for name in set(given) - {"for", "from", "seen", "name"}:
            if name not in Scope._fields or not given[name].strip():
                return {"message": f"The field {name!r:.40} is unknown or empty."}, 400
        scope = Scope(given.get("q", ""), given.get("incident", ""), given.getlist("name"))
        length, start = given.get("for", ""), given.get("from", "")
        return _reply(lambda: page.plan(length, start, scope, given.get("seen")))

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


def _templates() -> jinja2.Environment:
    """The report's, with the page's own laid over them."""
    shared = templates()
    assert shared.loader is not None
    own = shared.overlay(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(__package__), shared.loader])
    )
    own.filters = shared.filters | {
        "query": _query,
        "key_name": key_name,
        "key_parts": key_parts,
        "reading_name": reading_name,
    }
    return own


def _asked() -> Asked:
    given = flask.request.args
    numbers = {name: given.get(name, 1, type=int) for name in PAGE_SIZES}
    return Asked(Search(given.get("q", "")), numbers, given.getlist("unfolded")[:_MOST_UNFOLDED])


def _query(fields: dict[str, Any]) -> str:
    return urlencode(fields, doseq=True, errors="replace")


def _here(**changes: Any) -> str:
    """The address of this view, with other values for some of its fields."""
    return "?" + _query(flask.request.args.to_dict(flat=False) | {"unfolded": []} | changes)


def _reply(act: Callable[[], tuple[str, str | None]]) -> ResponseReturnValue:
    try:
        message, undo = act()
    except CommandError as error:
        return {"message": str(error)}, 409
    return {"message": message, "undo": undo}
