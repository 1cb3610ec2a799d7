"""A report in words."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..agent.output import count
from ..workflow.failure import excerpt

SHOWN_PROBLEMS = 20
SHOWN_BUILDS = 5
SHOWN_OF_A_STEP = 200

_CAUSES = {
    "changed": "began on other code, and the workflow has no versions",
    "edited": "of version {version}, whose code has changed",
    "removed": "of version {version}, which is not in the list",
    "unmatched": "began before there were versions, and none of them fits",
}
_REASONS = {"undefined": "the boot file does not define", "excluded": "--only or --except leaves out"}


def _row(label: str, text: str) -> str:
    return f"  {label:12} {text}"


def _instances(group: dict[str, Any]) -> str:
    return count(group["count"], "instance")


def _build(named: dict[str, Any]) -> str:
    return f"build {named['build']}" if named.get("build") else "a build with no label"


def _place(where: dict[str, Any]) -> str:
    if where["file"] is None:
        return "an unknown place"
    path = Path(where["file"])
    return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{where['line']}"


def _step(text: str | None, other: str | None) -> str:
    return "no further step" if text is None else excerpt(text, other or "", SHOWN_OF_A_STEP)


def _problem(problem: dict[str, Any]) -> Iterator[str]:
    yield f"{problem['workflow']}: {_instances(problem)} {_CAUSES[problem['cause']].format_map(problem)}."
    for each in problem["differences"]:
        of_version = f" of {each['version']}" if problem["cause"] == "unmatched" else ""
        yield f"  Step {each['step']}{of_version}, at {_place(each)}"
        if each["kind"] == "WorkflowError":
            yield _row("  raises", each["message"])
        else:
            yield _row("  recorded", _step(each["recorded"], each["asked"]))
            yield _row("  new code", _step(each["asked"], each["recorded"]))
    if earlier := problem["builds"][:-SHOWN_BUILDS]:
        yield _row("Recorded by", count(len(earlier), "earlier build"))
    for seen in problem["builds"][-SHOWN_BUILDS:]:
        first, last = (re.sub(r"\.\d+Z", "Z", seen[time]) for time in ("firstAt", "lastAt"))
        period = first if first == last else f"{first} to {last}"
        yield _row("Recorded by", f"{_build(seen)} ({seen['count']:,}), {period}")
    yield _row("For example", problem["sample"])


def _fix(fix: dict[str, Any]) -> Iterator[str]:
    yield f"To fix {fix['workflow']}, define it with these versions, and check again:"
    yield f"  pawl.versions({json.dumps(fix['workflow'], ensure_ascii=False)}, ["
    for version in fix["versions"]:
        sources = {"listed": "as it is", "local": "the new code", "build": f"the code as it was in {_build(version)}"}
        last = "; new instances take the last" if version is fix["versions"][-1] else ""
        name = json.dumps(version["name"], ensure_ascii=False)
        yield f"      pawl.workflow(name={name})(…),  # {sources[version['code']]}{last}"
    yield "  ])"


def _conclusion(report: dict[str, Any]) -> Iterator[str]:
    for each in report["warnings"]:
        yield (
            f"Warning: the next turn of {_instances(each)} of {each['workflow']} raises at {_place(each)}: "
            f"{each['message']} (for example {each['sample']})"
        )
    for each in report["skipped"]:
        yield f"Not checked: {_instances(each)} of {each['workflow']}, which {_REASONS[each['reason']]}."
    if report["finished"]:
        yield f"{count(report['finished'], 'instance')} finished during the check."
    for each in report["unneeded"]:
        yield f"No open instance of {each['workflow']} needs {' or '.join(each['versions'])}."
    fit, misfit, namespace = report["fit"], report["misfit"], report["namespace"]
    if fit + misfit:
        verdict = f"{misfit:,} would not go on with this code" if misfit else "all fit this code"
        yield f"Checked {count(fit + misfit, 'open instance')} in namespace {namespace}: {verdict}."
    else:
        yield f"Namespace {namespace} has no open instance to check."


def in_words(report: dict[str, Any]) -> str:
    paragraphs = ["\n".join(map(_printable, _problem(each))) for each in report["problems"][:SHOWN_PROBLEMS]]
    if hidden := report["problems"][SHOWN_PROBLEMS:]:
        paragraphs.append(f"--json lists {count(len(hidden), 'more cause')}.")
    paragraphs += ("\n".join(map(_printable, lines)) for lines in [*map(_fix, report["fixes"]), _conclusion(report)])
    return "\n\n".join(paragraphs)


def _printable(line: str) -> str:
    return re.sub("[\0-\x1f\x7f-\x9f]", " ", line)
