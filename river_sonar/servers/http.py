"""One request to a server, within a limit of time and of size."""

import email.utils
import time
from typing import Any, NamedTuple

import httpx
from socksio import SOCKSError

from .endpoints import Endpoint
from .problems import LiveError
from .proxies import proxy_for

CONNECT_SECONDS = 5.0
# A server that asks for a longer pause is tried again after this one.
LONGEST_PAUSE_SECONDS = 600.0


class TooMuch(LiveError):
    """The reply was too large or too slow. A smaller question may succeed."""


class Busy(LiveError):
    """The server is there, and asks to be left alone for a while."""


class Reply(NamedTuple):
    status: int
    body: bytes


class HttpClient:
    """Follows no redirect, so that a secret goes only to the server that it is for."""

    def __init__(self, endpoint: Endpoint, seconds: float, most_bytes: int) -> None:
        self.endpoint = endpoint
        self._seconds = seconds
        self._most_bytes = most_bytes
        self._busy_status, self._busy_until = 0, 0.0
        headers = httpx.Headers({"User-Agent": "river-sonar", "Accept-Encoding": "identity"})
        if endpoint.authorization:
            headers["Authorization"] = endpoint.authorization
        headers.update(endpoint.headers)
        scheme = "https" if endpoint.tls else "http"
        self._proxy = proxy_for(scheme, endpoint.host, endpoint.port)
        try:
            self._client = httpx.Client(
                headers=headers,
                timeout=httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS)),
                verify=endpoint.tls or True,
                proxy=self._proxy,
                trust_env=False,
            )
        except (ValueError, httpx.InvalidURL):
            raise LiveError(
                f"The proxy in {scheme}_proxy or all_proxy must be an http://, https:// or "
                f"socks5:// URL. To reach {endpoint} without it, add its host to no_proxy."
            ) from None

    def post(self, path: str, **content: Any) -> Reply:
        """`path` goes below the endpoint's own, and `content` is as for `httpx.post`."""
        if time.monotonic() < self._busy_until:
            raise Busy(self.refusal(self._busy_status))
        deadline = time.monotonic() + self._seconds
        late = TooMuch(f"{self.endpoint} did not answer within {self._seconds:g} seconds.")
        pieces, size = [], 0
        try:
            url = httpx.URL(self.endpoint.url)
            if path:
                url = url.copy_with(path=url.path.rstrip("/") + path)
            with self._client.stream("POST", url, **content) as response:
                self._raise_if_busy(response)
                for piece in response.iter_bytes():
                    pieces.append(piece)
                    size += len(piece)
                    if size > self._most_bytes:
                        most = f"{self._most_bytes / 2**20:g} MiB"
                        raise TooMuch(f"{self.endpoint} sent a reply of more than {most}.")
                    if time.monotonic() > deadline:
                        raise late
        except httpx.ReadTimeout:
            raise late from None
        except (httpx.HTTPError, httpx.InvalidURL, SOCKSError, UnicodeError) as error:
            route = " through the proxy" if self._proxy else ""
            raise LiveError(self.endpoint.unreachable(error, route)) from None
        return Reply(response.status_code, b"".join(pieces))

    def refusal(self, status: int) -> str:
        prefix = f"RIVER_SONAR_{self.endpoint.name.upper()}"
        advice = ""
        if status in (401, 403):
            advice = (
                f" Check {prefix}_TOKEN, or the user and {prefix}_PASSWORD. If it has tenants, "
                f"set {prefix}_HEADERS to 'X-Scope-OrgID: TENANT'."
            )
        elif status in (404, 405) or status // 100 == 3:
            advice = " Check the URL."
        phrase = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
        return f"{self.endpoint}{', or the proxy,' * bool(self._proxy)} answered {phrase}.{advice}"

    def _raise_if_busy(self, response: httpx.Response) -> None:
        status, pause = response.status_code, _seconds_until(response.headers.get("Retry-After"))
        if status == 429 or (status >= 500 and pause > 0):
            self._busy_status = status
            self._busy_until = time.monotonic() + min(pause, LONGEST_PAUSE_SECONDS)
            raise Busy(self.refusal(status))


def _seconds_until(retry_after: str | None) -> float:
    """The header holds seconds or a date."""
    if retry_after and retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        return email.utils.parsedate_to_datetime(retry_after or "").timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0.0
