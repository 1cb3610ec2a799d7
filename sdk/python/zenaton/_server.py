"""Calls to the server from outside a workflow, with Zenaton's errors."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import pawl
from pawl.client import default_client
from pawl.connection import Settings

from .exceptions import ExternalError, InternalError, InvalidArgumentError


@functools.cache
def _client_for(settings: Settings) -> pawl.Client:
    urls = ",".join(settings.urls)
    namespace = None if settings.follows_token else settings.namespace
    return pawl.Client(
        urls, namespace=namespace, token=settings.token, timeout=settings.timeout, ca_file=settings.ca_file
    )


@contextmanager
def calling() -> Iterator[pawl.Client]:
    """A server that cannot be reached gives a ConnectionError, which Pawl's own error is."""
    try:
        yield _client_for(default_client().settings)
    except pawl.UnavailableError:
        raise
    except pawl.InvalidArgumentError as error:
        raise InvalidArgumentError(str(error)) from error
    except pawl.PawlError as error:
        raise (InternalError if (error.status or 0) >= 500 else ExternalError)(str(error)) from error
