"""The test kit: the real engine on a virtual clock. See docs/testing.md."""

from ..check import saved
from ..check.saved import Replayed, replay
from ..client import blocking, handle, session
from ..errors import ReplayError
from . import clock, kit
from .clock import StalledError, StuckError
from .kit import AsyncKit, Kit
from .steps import Incident, Step

__all__ = ["AsyncKit", "Incident", "Kit", "ReplayError", "Replayed", "StalledError", "Step", "StuckError", "replay"]

# pytest then shows the test's own line beside an incident, and not the way that the call took.
for _module in blocking, clock, handle, kit, saved, session:
    vars(_module)["__tracebackhide__"] = True
