"""The test kit: the real engine on a virtual clock. See docs/testing.md."""

from ..check.saved import Replayed, replay
from ..errors import ReplayError
from .clock import StalledError, StuckError
from .kit import AsyncKit, Kit
from .steps import Incident, Step

__all__ = ["AsyncKit", "Incident", "Kit", "ReplayError", "Replayed", "StalledError", "Step", "StuckError", "replay"]
