"""Servers' addresses, and the secrets that go with them."""

import base64
import os
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from .problems import LiveError

_PORTS = {"http": 80, "https": 443, "mqtt": 1883, "mqtts": 8883}


def secret(name: str) -> str | None:
    """The variable `RIVER_SONAR_<name>`, or the text of the file that `..._FILE` names."""
    variable = f"RIVER_SONAR_{name}"
    if not (path := os.environ.get(f"{variable}_FILE")):
        return os.environ.get(variable, "").strip() or None
    try:
        text = Path(path).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "It is not UTF-8"
        raise LiveError(f"The file that {variable}_FILE names cannot be read: {why}.") from None
    if not text:
        raise LiveError(f"The file that {variable}_FILE names is empty.")
    return text


def token(name: str) -> str | None:
    """A secret that travels in a header as it is."""
    text = secret(name)
    if text and not (text.isascii() and text.isprintable()):
        raise LiveError(f"RIVER_SONAR_{name} must be one line of ASCII characters.")
    return text


def tls_context(ca_file: str | None) -> ssl.SSLContext:
    """Checks certificates and host names against the system's authorities and these."""
    context = ssl.create_default_context()
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            raise LiveError(f"--ca-file {ca_file} cannot be used: {error.strerror}.") from None
    return context


@dataclass(frozen=True, repr=False)
class Endpoint:
    """A server. As text it is only a name and a host, since a webhook's path is its password."""

    name: str
    url: str
    host: str
    port: int
    tls: ssl.SSLContext | None
    user: str | None
    password: str | None
    token: str | None

    @classmethod
    def of(cls, name: str, url: str, scheme: str, tls: ssl.SSLContext) -> Self:
        """`name` also names the option and the variables. `scheme` may come with an s for TLS."""
        option, prefix = f"--{name.lower()}", name.upper()
        try:
            parts = urlsplit(url)
            port = parts.port or _PORTS.get(parts.scheme, 0)
            is_url = parts.scheme in (scheme, f"{scheme}s") and url.isprintable()
        except ValueError:
            is_url = False
        if not is_url or not parts.hostname:
            raise LiveError(f"{option} must be {scheme}://HOST:PORT, or {scheme}s:// for TLS.")
        if parts.password is not None:
            raise LiveError(
                f"{option} holds a password, which any user of this machine could read. Leave "
                f"only the user's name in it, and set RIVER_SONAR_{prefix}_PASSWORD."
            )
        password = secret(f"{prefix}_PASSWORD")
        if password and not parts.username:
            raise LiveError(
                f"RIVER_SONAR_{prefix}_PASSWORD needs a user: {option} {scheme}://USER@HOST:PORT."
            )
        return cls(
            name=name,
            url=parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(),
            host=parts.hostname,
            port=port,
            tls=None if parts.scheme == scheme else tls,
            user=unquote(parts.username) if parts.username else None,
            password=password,
            token=token(f"{prefix}_TOKEN"),
        )

    def __str__(self) -> str:
        return f"{self.name} at {self.host}:{self.port}"

    @property
    def authorization(self) -> str | None:
        if self.user:
            pair = f"{self.user}:{self.password or ''}"
            return f"Basic {base64.b64encode(pair.encode()).decode()}"
        return self.token and f"Bearer {self.token}"

    def without_secrets(self, text: str) -> str:
        """For a server's own words, which may quote the request."""
        for hidden in filter(None, [self.authorization, self.password, self.token]):
            text = text.replace(hidden, "***")
        return text
