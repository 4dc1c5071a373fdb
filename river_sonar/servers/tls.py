"""Certificates: the servers', which are always checked, and our own."""

import ssl

from .problems import LiveError
from .secrets import secret

_UNKNOWN_AUTHORITY = "If its authority is your own, pass that certificate as --ca-file."
# By a phrase of OpenSSL's message, in lower case and with spaces.
_ADVICE = {
    "mismatch": "The host in the URL must be one that its certificate names.",
    "self signed": _UNKNOWN_AUTHORITY,
    "issuer": _UNKNOWN_AUTHORITY,
    "certificate verify failed": "Renew its certificate, or pass its authority as --ca-file.",
    "alert": "If it asks for a client certificate, check --client-cert and --client-key.",
    "wrong version": "It may not speak TLS on this port.",
}


def tls_context(
    ca_file: str | None = None, client_cert: str | None = None, client_key: str | None = None
) -> ssl.SSLContext:
    """Checks certificates and host names against the system's authorities and `ca_file`."""
    context = ssl.create_default_context()
    # Python 3.13 turned this on. It refuses the authorities that Mosquitto's manual makes.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if ca_file:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            raise LiveError(f"--ca-file {ca_file} cannot be used: {error.strerror}.") from None
    if client_cert:
        # With no password at all, OpenSSL would ask for one on the terminal.
        password = secret("CLIENT_KEY_PASSWORD") or ""
        try:
            context.load_cert_chain(client_cert, client_key, password)
        except OSError as error:
            raise LiveError(
                f"--client-cert {client_cert} cannot be used: {error.strerror}. It must be a PEM "
                "file, with its key in the same file or in --client-key. For an encrypted key, set "
                "RIVER_SONAR_CLIENT_KEY_PASSWORD."
            ) from None
    elif client_key:
        raise LiveError("--client-key needs --client-cert.")
    return context


def tls_advice(failure: str) -> str:
    """What to do about a failed connection, if TLS was the cause."""
    words = failure.lower().replace("-", " ") if "SSL" in failure else ""
    return next((advice for phrase, advice in _ADVICE.items() if phrase in words), "")
