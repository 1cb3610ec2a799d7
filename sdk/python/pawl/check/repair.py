"""Proposes the list of versions that would fit all of a workflow's open instances."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

# A bound on the evidence that is kept for each build.
PATHS = 64


@dataclass
class Release:
    build: str | None
    last_at: int = 0
    paths: set[str] = field(default_factory=set)
    """The different courses that its instances have taken, each as its problem and its steps' names."""

    def add(self, path: str, time: int) -> None:
        self.last_at = max(self.last_at, time)
        if len(self.paths) < PATHS:
            self.paths.add(path)

    def covers(self, other: "Release") -> bool:
        return all(any(own.startswith(path) for own in self.paths) for path in other.paths)


def _builds_to_keep(releases: Iterable[Release]) -> list[str | None]:
    """Oldest first. Most builds change other code, so one stands for all whose instances took only its courses."""
    kept: list[Release] = []
    for release in sorted(releases, key=lambda r: (max(map(len, r.paths)), len(r.paths), r.last_at), reverse=True):
        if not any(other.covers(release) for other in kept):
            kept.append(release)
    return [release.build for release in sorted(kept, key=lambda r: r.last_at)]


def _by_number(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def propose(
    workflow: str, listed: list[str], needs: dict[str, dict[str | None, Release]], defined: Iterable[str]
) -> list[dict[str, Any]]:
    """Whatever is added goes before the last version, so that new instances get the newest code.

    `needs` has the misfits' releases by version. Those from before the versions have the workflow's own name.
    """
    builds = {version: _builds_to_keep(releases.values()) for version, releases in needs.items()}
    taken = {*defined, *needs}

    def first_free(names: Iterator[str]) -> str:
        taken.add(name := next(name for name in names if name not in taken))
        return name

    def numbered() -> str:
        return first_free(f"{workflow}_v{n}" for n in itertools.count(len(listed) + 1))

    def labelled(build: str | None) -> str:
        # A number would suggest that it came after the last version.
        stem = workflow + "_" + re.sub(r"\W+", "_", build or "earlier")
        return first_free(f"{stem}_{n}" if n > 1 else stem for n in itertools.count(1))

    def restored(name: str) -> dict[str, Any]:
        # An instance keeps its version's name, so that name can have only one release's code.
        if name in builds:
            return {"name": name, "code": "build", "build": builds[name][-1]}
        return {"name": name, "code": "listed"}

    unversioned = [
        {"name": labelled(build) if listed else numbered(), "code": "build", "build": build}
        for build in builds.get(workflow, ())
    ]
    removed = sorted(builds.keys() - {workflow, *listed}, key=_by_number)
    versions = [restored(name) for name in listed]
    last = versions.pop() if listed and listed[-1] not in builds else {"name": numbered(), "code": "local"}
    return [*versions, *unversioned, *map(restored, removed), last]
