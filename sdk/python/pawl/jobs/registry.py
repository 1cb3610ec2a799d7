"""The jobs that this process has defined, by name. An agent serves them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .job import Task, Workflow

tasks: dict[str, Task[..., Any]] = {}
workflows: dict[str, Workflow[..., Any]] = {}
