"""Searches, which go over HTTP."""

from __future__ import annotations

import json
import math
import re
import secrets
import ssl
import time
from contextlib import closing
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from enum import Enum
from string import Formatter
from typing import Any
from urllib.parse import urlencode, urlsplit
from uuid import UUID

from ..connection import Settings
from ..connection.connection import LONGEST_PAUSE, SHORT_PATIENCE
from ..connection.socket import refusal
from ..connection.trust import UntrustedError, tls_context, untrusted
from ..errors import InvalidArgumentError, PawlError, RefusedError, UnavailableError
from ..jobs.context import parse_time
from ..jobs.options import timestamp_of
from ..values import decode_listing
from .handle import Status
from .schedules import from_answer

SILENCE_SECONDS = 300
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?""", re.DOTALL)


@dataclass(frozen=True)
class Found(Status):
    """An instance as a search found it. An input or a result of over 64 KiB is `{"$pawl": "omitted", "bytes": N}`."""

    input: Any
    result: Any
    attributes: dict[str, Any]
    started_at: datetime
    finished_at: datetime | None


def read_found(item: dict[str, Any]) -> Found:
    started_at, finished_at = parse_time(item["startedAt"]), item["finishedAt"] and parse_time(item["finishedAt"])
    found: Found = from_answer(Found, item, started_at=started_at, finished_at=finished_at)
    return found


def _literal(value: object) -> str:
    if isinstance(value, Enum):
        return _literal(value.value)
    if isinstance(value, list | tuple | set | frozenset):
        return f"({', '.join(map(_literal, value))})"
    if isinstance(value, datetime):
        moment = datetime.fromtimestamp(timestamp_of(value, "A time in a filter"), timezone.utc)
        return moment.isoformat(timespec="milliseconds")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{round(value.total_seconds() * 1000)}ms"
    if value is None or isinstance(value, str | int | UUID) or (isinstance(value, float) and math.isfinite(value)):
        return json.dumps(value, ensure_ascii=False, default=str)
    raise InvalidArgumentError(
        f"A filter takes strings, finite numbers, booleans, times, durations, None and lists of them, not {value!r}"
    )


def search_filter(template: str, /, *values: object, **named: object) -> str:
    """Puts values into a filter so that none can change its meaning: `search_filter("key in {}", keys)`."""
    for quoted in _QUOTED.findall(template):
        if any(field is not None for _, field, _, _ in Formatter().parse(quoted)):
            raise InvalidArgumentError(f"A filter's placeholder takes no quotes, but there is one in {quoted}")
    literals = {name: f" {_literal(value)} " for name, value in named.items()}
    return template.format(*(f" {_literal(value)} " for value in values), **literals)


def _get_from(url: str, settings: Settings, target: str) -> Any:
    from http.client import HTTPConnection, HTTPException, HTTPSConnection

    parts = urlsplit(url)
    headers = {name: value.encode() for name, value in settings.headers.items()}
    connection = (
        HTTPSConnection(parts.netloc, timeout=SHORT_PATIENCE, context=tls_context(settings.ca_file))
        if parts.scheme == "https"
        else HTTPConnection(parts.netloc, timeout=SHORT_PATIENCE)
    )
    try:
        with closing(connection):
            connection.request("GET", parts.path + target, headers=headers)
            connection.sock.settimeout(SILENCE_SECONDS)
            response = connection.getresponse()
            body = response.read()
    except ssl.SSLCertVerificationError as cause:
        raise untrusted(url, cause) from None
    except (OSError, HTTPException) as cause:
        raise UnavailableError(f"No answer from {url} ({cause})") from None
    if response.status != 200:
        raise refusal(url, response.status, body, settings.token, response.getheader("Retry-After", ""))
    answer = decode_listing(body.decode())
    if missing := answer.get("missing"):
        raise PawlError(f"The partitions {missing['partitions']} cannot be reached")
    return answer


def get(settings: Settings, path: str, query: dict[str, Any]) -> Any:
    """Takes the addresses in turn until one gives a whole answer or a refusal."""
    if not isinstance(query["q"], str):
        raise InvalidArgumentError("A search needs a filter, as a string")
    deadline = time.monotonic() + (SHORT_PATIENCE if settings.timeout is None else settings.timeout)
    first = secrets.randbelow(len(settings.urls))
    while True:
        failures: list[PawlError] = []
        for url in settings.urls[first:] + settings.urls[:first]:
            try:
                return _get_from(url, settings, f"{path}?{urlencode(query, errors='surrogatepass')}")
            except (RefusedError, InvalidArgumentError):
                raise
            except PawlError as error:
                failures.append(error)
        wait = max(failure.retry_after for failure in failures)
        if time.monotonic() + wait >= deadline or all(isinstance(failure, UntrustedError) for failure in failures):
            raise failures[-1]
        time.sleep(max(wait, LONGEST_PAUSE))
