"""Starts instances, and reaches those that there are."""

from .blocking import Client, Handle, Run, Schedule, Update
from .client import AsyncClient, default_client
from .handle import AsyncHandle, AsyncRun, AsyncUpdate, Status
from .schedules import AsyncSchedule, Firing, ScheduleStatus
from .search import Found, search_filter

__all__ = [
    "AsyncClient",
    "AsyncHandle",
    "AsyncRun",
    "AsyncSchedule",
    "AsyncUpdate",
    "Client",
    "Firing",
    "Found",
    "Handle",
    "Run",
    "Schedule",
    "ScheduleStatus",
    "Status",
    "Update",
    "default_client",
    "search_filter",
]
