"""The connection protocol of docs/protocol.md."""

from .connection import Connection, Credit, Listener, Message, Patience, Reply, ignore
from .settings import Settings, configure, resolve_settings

__all__ = [
    "Connection",
    "Credit",
    "Listener",
    "Message",
    "Patience",
    "Reply",
    "Settings",
    "configure",
    "ignore",
    "resolve_settings",
]
