"""A server's address, and the secrets that go with it."""

import base64
import re
import ssl
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote, urlsplit

from .problems import LiveError
from .secrets import secret, secret_headers, secret_token
from .tls import tls_advice

_PORTS = {"http": 80, "https": 443, "mqtt": 1883, "mqtts": 8883}


def host_prefix(name: str, host: str) -> str:
    """How the variables begin that hold secrets for this host alone."""
    return re.sub(r"[^A-Z0-9]", "_", f"{name}_{host}".upper())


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
    headers: dict[str, str]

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
        own = host_prefix(name, parts.hostname)

        def variable(kind: str) -> str:
            return f"{own}_{kind}" if secret(f"{own}_{kind}") else f"{prefix}_{kind}"

        password = secret(variable("PASSWORD"))
        if password and not parts.username:
            raise LiveError(
                f"RIVER_SONAR_{variable('PASSWORD')} needs a user: "
                f"{option} {scheme}://USER@HOST:PORT."
            )
        return cls(
            name=name,
            url=parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl(),
            host=parts.hostname,
            port=port,
            tls=None if parts.scheme == scheme else tls,
            user=unquote(parts.username) if parts.username else None,
            password=password,
            token=secret_token(variable("TOKEN")),
            headers=secret_headers(variable("HEADERS")),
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
        for value in self.headers.values():  # a tenant's name may be a part of other words
            text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "***", text)
        return text

    def unreachable(self, error: Exception, route: str = "") -> str:
        why = self.without_secrets(str(error)).rstrip(".") or type(error).__name__
        return f"{self} cannot be reached{route}: {why}. {tls_advice(why)}".rstrip()
