"""Secrets, which come from the environment, since any user can read a command line."""

import os
import re
from pathlib import Path

from .problems import LiveError

_HEADER = re.compile(r"\s*([\w-]+)\s*:\s*([!-~][ -~]*?)\s*", re.ASCII)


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


def secret_token(name: str) -> str | None:
    """A secret that travels in a header as it is."""
    text = secret(name)
    if text and not (text.isascii() and text.isprintable()):
        raise LiveError(f"RIVER_SONAR_{name} must be one line of ASCII characters.")
    return text


def secret_headers(name: str) -> dict[str, str]:
    """A secret with an HTTP header on each line."""
    headers = {}
    for line in filter(str.strip, (secret(name) or "").splitlines()):
        if not (header := _HEADER.fullmatch(line)):
            raise LiveError(
                f"Each line of RIVER_SONAR_{name} must be a header in ASCII, such as "
                "X-Scope-OrgID: team-a."
            )
        headers[header[1]] = header[2]
    return headers
