from abc import abstractmethod
from typing import Any

from .._jobs import define_versions
from ..abstracts.workflow import Workflow
from ..exceptions import ExternalError
from ..traits.zenatonable import Zenatonable


class Version(Workflow, Zenatonable):
    """A workflow by its versions. A new instance takes the last, which is given the constructor's arguments."""

    _arguments: tuple[tuple[Any, ...], dict[str, Any]] = ((), {})

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._arguments = args, kwargs

    @classmethod
    def _define(cls) -> None:
        if not getattr(cls.versions, "__isabstractmethod__", False):
            define_versions(cls)

    @abstractmethod
    def versions(self) -> list[type[Workflow]]:
        """Oldest first."""

    def handle(self) -> Any:
        return self.current_implementation().handle()

    def current(self) -> type[Workflow]:
        return self._checked_versions()[-1]

    def initial(self) -> type[Workflow]:
        return self._checked_versions()[0]

    def current_implementation(self) -> Workflow:
        args, kwargs = self._arguments
        return self.current()(*args, **kwargs)

    def _checked_versions(self) -> list[type[Workflow]]:
        listed = self.versions()
        if isinstance(listed, list) and listed and all(map(_is_version, listed)):
            return listed
        raise ExternalError(f"versions() of {type(self).__name__} must give a list of at least one Workflow class")


def _is_version(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, Workflow) and not issubclass(kind, Version)
