"""Which servers' certificates are accepted."""

import codecs
import re
import ssl
from pathlib import Path

from ..errors import InvalidArgumentError, PawlError, UnavailableError

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----", re.ASCII)
_UNKNOWN_AUTHORITY = (2, 18, 19, 20, 21)  # OpenSSL's codes.
# The last good one of each file, so that one which is being replaced stops nothing.
_contexts: dict[str, ssl.SSLContext] = {}


class UntrustedError(UnavailableError):
    """A server whose certificate cannot be verified."""

    code = "certificate"


def tls_context(ca_file: str | None) -> ssl.SSLContext:
    """It always verifies. The file replaces the system's authorities."""
    if ca_file is None:
        return ssl.create_default_context()
    try:
        data = Path(ca_file).read_bytes()
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        if not (certificates := _CERTIFICATE.findall(data.decode("utf-16" if is_wide else "latin-1"))):
            raise ValueError("it has no certificate in PEM format")
        _contexts[ca_file] = ssl.create_default_context(cadata="\n".join(certificates))
    except (OSError, ValueError) as error:
        if ca_file not in _contexts:
            reason = getattr(error, "strerror", None) or error
            raise InvalidArgumentError(f"Cannot use {ca_file} (PAWL_CA_FILE): {reason}") from None
    return _contexts[ca_file]


def check_authorities(ca_file: str) -> None:
    if ca_file not in _contexts:
        tls_context(ca_file)


def untrusted(url: str, error: ssl.SSLCertVerificationError) -> PawlError:
    advice = ". Name its authority in PAWL_CA_FILE" if error.verify_code in _UNKNOWN_AUTHORITY else ""
    return UntrustedError(f"The certificate of {url} is not trusted: {error.verify_message}{advice}")
