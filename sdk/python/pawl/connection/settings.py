"""Where calls go, and in whose name."""

import functools
import os
import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from ..errors import InvalidArgumentError
from ..limits import check_name
from .trust import check_authorities

_configured: dict[str, Any] = {}


@dataclass(frozen=True)
class Settings:
    urls: tuple[str, ...]
    namespace: str
    token: str | None = field(default=None, repr=False)
    timeout: float | None = None
    ca_file: str | None = None
    follows_token: bool = False  # No namespace was named, so the server takes the token's own if it has only one.

    @property
    def headers(self) -> dict[str, str]:
        """The headers that say who asks."""
        space = {} if self.follows_token else {"Pawl-Namespace": self.namespace}
        return space | ({"Authorization": f"Bearer {self.token}"} if self.token else {})


def configure(
    *,
    url: str | None = None,
    namespace: str | None = None,
    token: str | None = None,
    timeout: float | timedelta | None = None,
    ca_file: str | os.PathLike[str] | None = None,
) -> None:
    """Replaces PAWL_URL, PAWL_NAMESPACE, PAWL_TOKEN, PAWL_TIMEOUT or PAWL_CA_FILE for the default and later clients."""
    given = {"url": url, "namespace": namespace, "token": token, "timeout": timeout, "ca_file": ca_file}
    _configured.update({name: value for name, value in given.items() if value is not None})


def use_zenaton_token(token: str) -> None:
    """One of Pawl's own goes before it."""
    _configured["zenaton_token"] = token


def zenaton_namespace(app_id: str | None, app_env: str | None) -> str | None:
    """The namespace that keeps one Zenaton application's environment apart."""
    return f"{app_id}.{app_env}" if app_id and app_env else None


@functools.lru_cache
def _check_url(text: str) -> str:
    url = text.strip().rstrip("/")
    if "@" in url:
        raise InvalidArgumentError("The server's address (PAWL_URL) takes no user or password. Use PAWL_TOKEN")
    try:
        parts = urlsplit(url)
        if re.fullmatch(r"https?://[^\s?#]+", url) and (parts.hostname or "").encode("idna") and parts.port != 0:
            return url
    except ValueError:
        pass
    raise InvalidArgumentError(f'The server\'s address (PAWL_URL) must be like http://127.0.0.1:7295, not "{text}"')


def _check_timeout(given: float | timedelta | str | None) -> float | None:
    if isinstance(given, timedelta):
        given = given.total_seconds()
    try:
        if given is None or given == "":
            return None
        if float(given) >= 0:
            return float(given)
    except (TypeError, ValueError):
        pass
    raise InvalidArgumentError("The timeout (PAWL_TIMEOUT) must be a number of seconds")


def resolve_settings(
    url: str | None = None,
    namespace: str | None = None,
    token: str | None = None,
    timeout: float | timedelta | None = None,
    ca_file: str | os.PathLike[str] | None = None,
) -> Settings:
    """What is not given comes from `configure`, and then from the environment."""
    env, configured = os.environ.get, _configured.get
    namespace = namespace or configured("namespace") or zenaton_namespace(env("ZENATON_APP_ID"), env("ZENATON_APP_ENV"))
    url = url or configured("url") or env("PAWL_URL") or "http://127.0.0.1:7295"
    if not isinstance(url, str):
        raise InvalidArgumentError("The server's address (PAWL_URL) must be a string, with commas between several")
    token = token or configured("token") or env("PAWL_TOKEN")
    token = token or configured("zenaton_token") or env("ZENATON_API_TOKEN") or ""
    if not (isinstance(token, str) and (token := token.strip()).isascii() and token.isprintable()):
        raise InvalidArgumentError("The token (PAWL_TOKEN) must be printable ASCII")
    urls = tuple(map(_check_url, url.split(",")))
    ca_file = ca_file or configured("ca_file") or env("PAWL_CA_FILE")
    authorities = os.path.abspath(ca_file) if ca_file and any(each.startswith("https:") for each in urls) else None
    if authorities:
        check_authorities(authorities)
    return Settings(
        urls,
        check_name(namespace or env("PAWL_NAMESPACE") or "default", "The namespace"),
        token or None,
        _check_timeout(configured("timeout", env("PAWL_TIMEOUT")) if timeout is None else timeout),
        authorities,
        bool(token) and not (namespace or env("PAWL_NAMESPACE")),
    )
