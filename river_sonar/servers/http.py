"""One request to a server, within a limit of time and of size."""

import time
from typing import Any, NamedTuple

import httpx

from .endpoints import Endpoint
from .problems import LiveError

CONNECT_SECONDS = 5.0


class TooMuch(LiveError):
    """The reply was too large or too slow. A smaller question may succeed."""


class Reply(NamedTuple):
    status: int
    body: bytes


class Client:
    """Follows no redirect, so that a secret goes only to the server that it is for."""

    def __init__(self, endpoint: Endpoint, seconds: float, most_bytes: int) -> None:
        self.endpoint = endpoint
        self._seconds = seconds
        self._most_bytes = most_bytes
        headers = {"User-Agent": "river-sonar", "Accept-Encoding": "identity"}
        if endpoint.authorization:
            headers["Authorization"] = endpoint.authorization
        timeout = httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))
        self._client = httpx.Client(headers=headers, timeout=timeout, verify=endpoint.tls or True)

    def post(self, path: str, **content: Any) -> Reply:
        """`path` goes below the endpoint's own, and `content` is as for `httpx.post`."""
        deadline = time.monotonic() + self._seconds
        late = TooMuch(f"{self.endpoint} did not answer within {self._seconds:g} seconds.")
        pieces, size = [], 0
        try:
            url = httpx.URL(self.endpoint.url)
            if path:
                url = url.copy_with(path=url.path.rstrip("/") + path)
            with self._client.stream("POST", url, **content) as response:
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
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            why = self.endpoint.without_secrets(str(error)).rstrip(".") or type(error).__name__
            raise LiveError(f"{self.endpoint} cannot be reached: {why}.") from None
        return Reply(response.status_code, b"".join(pieces))

    def refusal(self, status: int) -> str:
        prefix = f"RIVER_SONAR_{self.endpoint.name.upper()}"
        advice = ""
        if status in (401, 403):
            advice = f" Check {prefix}_TOKEN, or the user and {prefix}_PASSWORD."
        elif status in (404, 405) or status // 100 == 3:
            advice = " Check the URL."
        phrase = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
        return f"{self.endpoint} answered {phrase}.{advice}"
