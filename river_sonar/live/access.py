"""Where the page listens, and who may use it."""

import hmac
import ipaddress
import socket
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

import flask

from ..servers.problems import LiveError
from ..servers.proxies import is_loopback
from ..servers.secrets import secret_token

# Only a script of this page can send it: a form cannot, and another site's script is not let.
BUTTON_HEADER = "X-River-Sonar"


@dataclass(frozen=True, repr=False)
class Access:
    listener: socket.socket
    url: str  # as people reach the page
    token: str | None

    @classmethod
    def open(cls, where: tuple[str, int], public_url: str | None) -> Self:
        host, port = where
        token = secret_token("TOKEN")
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            family, *_, address = min(found, key=lambda one: one[0] != socket.AF_INET)
            if not token and not is_loopback(str(address[0])):
                raise LiveError(
                    f"--listen {host} can be reached from other machines, so it needs a token. "
                    "Set RIVER_SONAR_TOKEN or RIVER_SONAR_TOKEN_FILE, or listen on 127.0.0.1."
                )
            if not token and public_url and not is_loopback(urlsplit(public_url).hostname):
                raise LiveError(
                    "--public-url opens the page to other machines, so it needs a token. Set "
                    "RIVER_SONAR_TOKEN or RIVER_SONAR_TOKEN_FILE."
                )
            listener = socket.create_server(address, family=family)
        except (OSError, UnicodeError) as error:
            raise LiveError(f"--listen {host}:{port} cannot be used: {error}.") from None
        host, port = listener.getsockname()[:2]
        if ipaddress.ip_address(host).is_unspecified:
            host = socket.gethostname()
        own_url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        return cls(listener, (public_url or own_url).rstrip("/"), token)

    def refusal(self) -> flask.Response | None:
        """The answer to the current request, if it is not allowed."""
        request = flask.request
        if self.token:
            if not hmac.compare_digest(_offered_token(request).encode(), self.token.encode()):
                # The page's script says so itself. A browser's dialog would leave it waiting.
                is_script = request.headers.get(BUTTON_HEADER) == "page"
                asking = {} if is_script else {"WWW-Authenticate": 'Basic realm="river-sonar"'}
                return _plain("Give the token as the password, or as a bearer token.", 401, asking)
        elif not is_loopback(urlsplit(f"//{request.host}").hostname):
            # A site can point its own name at 127.0.0.1, and is then the page's own origin.
            return _plain("Without a token, use localhost or 127.0.0.1 as the host.", 403)
        if request.method == "POST":
            is_foreign = request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin"
            if is_foreign or BUTTON_HEADER not in request.headers:
                return _plain("Only the page's own buttons may ask for this.", 403)
        return None


def _offered_token(request: flask.Request) -> str:
    scheme, _, rest = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer":  # Flask would take one with = inside for parameters
        return rest.strip()
    return (request.authorization and request.authorization.password) or ""


def _plain(text: str, status: int, headers: dict[str, str] | None = None) -> flask.Response:
    return flask.Response(text + "\n", status, headers, mimetype="text/plain")
