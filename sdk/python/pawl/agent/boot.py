"""Loads the boot file, and says what it has loaded."""

import hashlib
import importlib
import sys
import sysconfig
import traceback
from collections.abc import Collection
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any

from ..errors import InvalidArgumentError
from ..jobs import registry
from ..jobs.job import Task, Workflow

_PACKAGE = Path(__file__).resolve().parents[1]
LABEL_LENGTH = 8


def load(boot: Path) -> None:
    """Imports it under the name by which its neighbours would, so that it does not run twice."""
    root, parts = boot.parent, [boot.stem]
    while root.name.isidentifier() and (root / "__init__.py").is_file():
        root, parts = root.parent, [root.name, *parts]
    if len(parts) > 1:
        # For boot files that import their neighbours as a script does.
        sys.path.append(str(boot.parent))
    sys.path[:0] = [path for path in dict.fromkeys([str(root), str(Path.cwd())]) if path != sys.path[0]]
    name = ".".join(parts).removesuffix(".__init__")
    if parts[0] in sys.modules or parts[0] in sys.stdlib_module_names or "." in boot.stem:
        name = "__boot__"
    if name != "__boot__" and len(parts) > 1 and boot.suffix == ".py":
        importlib.import_module(name)
        return
    loader = SourceFileLoader(name, str(boot))
    spec = spec_from_loader(name, loader)
    assert spec
    sys.modules[name] = module = module_from_spec(spec)
    # Cached bytecode would miss an edit that keeps the size within the same second.
    exec(loader.source_to_code(boot.read_bytes(), str(boot)), vars(module))  # noqa: S102


def describe_crash(error: BaseException) -> str:
    """Its traceback from the first of the user's frames on."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(("pawl.agent", "importlib")):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def select_jobs(
    boot: str, only: Collection[str] | None, excepted: Collection[str] | None
) -> tuple[dict[str, Workflow[..., Any]], dict[str, Task[..., Any]]]:
    for name in (*(only or ()), *(excepted or ())):
        if name not in registry.tasks and name not in registry.workflows:
            raise InvalidArgumentError(f'{boot} defines no workflow or task named "{name}"')
    served = set(only or (*registry.tasks, *registry.workflows)).difference(excepted or ())
    if not served:
        raise InvalidArgumentError(f"{boot} leaves nothing to serve. It must import your workflows and tasks")
    workflows = {name: job for name, job in registry.workflows.items() if name in served}
    return workflows, {name: job for name, job in registry.tasks.items() if name in served}


def hash_loaded_code(boot: Path) -> str:
    """A short hash of the user's source files that have been loaded. Their paths, order and line ends do not count."""
    not_the_users = (sysconfig.get_path("stdlib") + "/", f"{_PACKAGE}/", f"{_PACKAGE.with_name('zenaton')}/")
    files = {boot}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__") if name != "__main__" else None
        if isinstance(file, str) and not file.startswith(not_the_users) and "-packages/" not in file:
            files.add(Path(file).resolve())
    hashes = []
    for path in files:
        with suppress(OSError):
            hashes.append(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest())
    return hashlib.sha256(b"".join(sorted(hashes))).hexdigest()[:LABEL_LENGTH]
