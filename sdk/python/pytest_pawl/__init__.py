"""The pytest plugin. It stands outside `pawl`, so that a run that does not use its fixture imports nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pawl.testing import Kit


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "pawl(**options): the options of the test's pawl_kit, such as its starting time")


@pytest.fixture
def pawl_kit(request: pytest.FixtureRequest) -> Iterator[Kit]:
    """A Pawl engine of the test's own, on a virtual clock. See pawl.testing.Kit."""
    from pawl.testing import Kit

    # The test's own marks override its class's and its module's.
    marks = reversed(list(request.node.iter_markers("pawl")))
    with Kit(**{name: value for mark in marks for name, value in mark.kwargs.items()}) as kit:
        yield kit
