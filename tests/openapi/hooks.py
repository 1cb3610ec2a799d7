"""Keeps generated requests from making the server reach out or wait, and says which failures are none."""

import os
import re

import schemathesis
from schemathesis.core.failures import AcceptedNegativeData, ServerError
from schemathesis.openapi.checks import RejectedPositiveData

# Each field that the server would connect to, and what the test has put there for it.
PINNED = {
    "/v1/webhooks": os.environ["PAWL_TEST_WEBHOOK"],
    "/v1/cluster/shards": os.environ["PAWL_TEST_SHARD"],
}
WAIT_SECONDS = 0.01


def shorten(fields, name):
    """A number that the document rules out stays, to be refused."""
    try:
        if not isinstance(fields[name], bool) and WAIT_SECONDS < float(fields[name]) <= 3600:
            fields[name] = WAIT_SECONDS
    except (KeyError, TypeError, ValueError, OverflowError):
        pass


@schemathesis.hook
def before_call(context, case, kwargs):
    path = case.operation.path
    if path == "/v1/tokens/{id}" and case.path_parameters.get("id") == os.environ["PAWL_TEST_TOKEN_ID"]:
        case.path_parameters = {"id": "another"}
    if path in PINNED and isinstance(case.body, (bytes, str)):
        case.body = "no object"
    if isinstance(case.body, dict):
        if path in PINNED and isinstance(case.body.get("url"), str):
            case.body = {**case.body, "url": PINNED[path]}
        if path.endswith(("/query", "/update")):
            case.body = {"timeout": WAIT_SECONDS, **case.body}
            shorten(case.body, "timeout")
        shorten(case.body, "wait")
    shorten(case.query, "wait")


# What the server says of one value that has the wrong form, which a schema can rule out.
WRONG_FORM = re.compile(
    r"has 0 bytes|has a control character|must be (a number from|an integer|a string|one of|a JSON object)"
    r'|has the unknown field|^the field "\w+" is required'
)


def is_taken_loosely(part):
    """The document says in words that null counts as absent, and that a key may be an integer."""
    if not isinstance(part, dict):
        return False
    return isinstance(part.get("key"), int) or any(one is None or is_taken_loosely(one) for one in part.values())


@schemathesis.hook
def filter_failure(context, failure, case, response):
    if isinstance(failure, RejectedPositiveData):
        # No schema can say that a filter or a cron line parses, that a cursor came from the server, or what is stored.
        # Attributes are left free, so that a generated client takes them as a plain map.
        detail = response.json()["detail"] if response.status_code == 400 else ""
        if case.operation.path == "/v1/jobs" and detail.endswith("is required"):
            return False  # Which fields a job needs depends on its action.
        return WRONG_FORM.search(detail) is not None and not detail.startswith("the attribute ")
    if isinstance(failure, AcceptedNegativeData):
        is_empty = bool(case.operation.body) and response.request.body in (None, b"", b"null", "", "null")
        return not is_empty and not is_taken_loosely(case.body)
    if isinstance(failure, ServerError):
        # The test has no agent to answer a query or an update.
        return not (response.status_code == 504 and case.operation.path.endswith(("/query", "/update")))
    return True
