"""Sums up instances as they are examined. Its memory grows with the causes, and not with the instances."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timezone
from operator import itemgetter
from typing import Any

from ..jobs import registry
from ..workflow.execution import Execution
from ..workflow.failure import Failure
from ..workflow.history import RecordedTurn
from ..workflow.replay import Replay
from .course import Course
from .repair import Release, propose
from .trial import difference_of, locate

# Names that are made from data could give each instance a cause of its own. Past this, they share one.
MAX_GROUPS = 200

Group = dict[str, Any]


def _listed_versions(workflow: str) -> list[str]:
    return [version.name for version in registry.workflows[workflow].versions if version.name != workflow]


def _signature(difference: Group) -> str:
    """One change shows at different steps in different instances, and one exception with different messages."""
    change = re.sub(r"at step \d+", "", difference["message"]) if difference["kind"] == "ModifiedDecider" else ""
    return f"{difference['file']}:{difference['line']} {change}"


def _build_of(turn: RecordedTurn | None) -> str | None:
    return turn.agent[2] if turn and turn.agent else None


def _note_build(builds: dict[str | None, Group], turn: RecordedTurn) -> None:
    time = datetime.fromtimestamp(turn.clock / 1000, timezone.utc).isoformat(timespec="milliseconds")[:-6] + "Z"
    seen = builds.setdefault(_build_of(turn), {"build": _build_of(turn), "count": 0, "firstAt": time, "lastAt": time})
    seen.update(count=seen["count"] + 1, firstAt=min(seen["firstAt"], time), lastAt=max(seen["lastAt"], time))


def _largest_first(groups: dict[str, Group]) -> list[Group]:
    return sorted(groups.values(), key=itemgetter("count"), reverse=True)


class Findings:
    def __init__(self) -> None:
        self.fit = self.misfit = self.finished = 0
        self._problems: dict[str, Group] = {}
        self._warnings: dict[str, Group] = {}
        self._skipped: dict[str, Group] = {}
        self._needed_versions: set[str] = set()
        self._releases: dict[str, dict[str, dict[str | None, Release]]] = defaultdict(lambda: defaultdict(dict))

    def skip(self, workflow: str, version: str | None) -> None:
        reason = "excluded" if workflow in registry.workflows else "undefined"
        self._skipped.setdefault(workflow, {"workflow": workflow, "reason": reason, "count": 0})["count"] += 1
        self._needed_versions.add(version or workflow)

    def add_fit(self, execution: Execution, next_failure: Failure | None) -> None:
        self.fit += 1
        self._needed_versions.add(execution.name)
        if next_failure:
            workflow, where = execution.workflow.name, locate(next_failure, execution)
            warning = {"workflow": workflow, "count": 0, "sample": execution.id, **where}
            self._warnings.setdefault(f"{workflow}\n{where['file']}:{where['line']}", warning)["count"] += 1

    def add_misfit(self, id: str, workflow: str, version: str | None, replayed: Replay | None, course: Course) -> None:
        """There is no replay if the code lacks the instance's version."""
        self.misfit += 1
        self._needed_versions.add(version or workflow)
        if not replayed or version != workflow:
            cause = "edited" if replayed else "removed"
        else:
            cause = "unmatched" if _listed_versions(workflow) else "changed"
        differences = [difference_of(each.execution) for each in replayed.misfits] if replayed else []
        subject = f"{workflow}\n{version}\n"
        key = subject + "\n".join(map(_signature, differences))
        if len(self._problems) >= MAX_GROUPS and key not in self._problems:
            key = subject
        problem: Group = {"cause": cause, "workflow": workflow, "version": version, "count": 0, "sample": id}
        problem = self._problems.setdefault(key, problem | {"differences": differences, "builds": {}})
        problem["count"] += 1
        if turn := (replayed and replayed.turn) or course.last_turn:
            _note_build(problem["builds"], turn)
        # The build that took a history's last turn has replayed all of it, so its code is sure to fit.
        build, clock = _build_of(course.last_turn), course.last_turn.clock if course.last_turn else 0
        release = self._releases[workflow][version or workflow].setdefault(build, Release(build))
        release.add(f"{key}\n{course.path}", clock)

    def report(self, namespace: str, checked: Iterable[str]) -> Group:
        """What `--json` prints."""
        unneeded = {
            workflow: [name for name in _listed_versions(workflow)[:-1] if name not in self._needed_versions]
            for workflow in checked
        }
        return {
            "namespace": namespace,
            "fit": self.fit,
            "misfit": self.misfit,
            "finished": self.finished,
            "problems": [
                problem | {"builds": sorted(problem["builds"].values(), key=itemgetter("firstAt"))}
                for problem in _largest_first(self._problems)
            ],
            "fixes": [
                {"workflow": name, "versions": propose(name, _listed_versions(name), needs, registry.workflows)}
                for name, needs in self._releases.items()
            ],
            "warnings": _largest_first(self._warnings),
            "skipped": _largest_first(self._skipped),
            "unneeded": [{"workflow": name, "versions": versions} for name, versions in unneeded.items() if versions],
        }
