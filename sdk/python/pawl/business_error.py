"""Expected failures, and their stored form."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, cast


class BusinessError(Exception):
    """An expected failure, such as a declined card.

    A task that raises one is not retried: the workflow receives it. A workflow that lets one out ends as `failed`.
    """

    code: str | int | None = None
    data: Any = None

    def __init__(self, message: str = "", *, code: str | int | None = None, data: Any = None) -> None:
        super().__init__(message)
        if code is not None:
            self.code = code
        if data is not None:
            self.data = data

    @property
    def name(self) -> str:
        """The name of the class that was raised, even if this program has no such class."""
        return str(vars(self).get("name", type(self).__name__))

    @name.setter
    def name(self, name: str) -> None:
        vars(self)["name"] = name

    @property
    def message(self) -> str:
        return str(vars(self).get("message", self))

    @message.setter
    def message(self, message: str) -> None:
        vars(self)["message"] = message


class StoredError(Exception):
    """Any other exception that was stored in a value. `fields` has its `name`, its `message` and what else it had."""

    def __init__(self, fields: dict[str, Any]) -> None:
        super().__init__(fields)
        self.fields = fields

    @property
    def name(self) -> str:
        return str(self.fields.get("name", "Error"))

    def __str__(self) -> str:
        return str(self.fields.get("message", ""))


_OWN_MEMBERS = ("name", "message", "code", "data")


def store_error(error: BusinessError) -> dict[str, Any]:
    stored: dict[str, Any] = {"name": error.name, "message": error.message}
    lineage = [kind.__name__ for kind in type(error).__mro__ if issubclass(kind, BusinessError)][:-1]
    optional = {
        "code": error.code,
        "data": error.data,
        "cause": error.__cause__,
        "classes": vars(error).get("_classes", lineage) or None,
        "fields": {key: value for key, value in vars(error).items() if _is_field(key)} or None,
    }
    return stored | {key: value for key, value in optional.items() if value is not None}


def restore_error(stored: Any) -> BusinessError:
    """Gives the most specific of the error's classes that this program has defined. Its `__init__` does not run."""
    if not isinstance(stored, dict):
        stored = {}
    classes = stored.get("classes")
    names = [name for name in classes if isinstance(name, str)] if isinstance(classes, list) else []
    kind = _class_for([*names, stored.get("name")])
    error = Exception.__new__(kind)
    error.args = (stored.get("message") or "",)
    if isinstance(fields := stored.get("fields"), dict):
        vars(error).update((key, value) for key, value in fields.items() if _is_field(key))
    vars(error).update((key, stored[key]) for key in _OWN_MEMBERS if stored.get(key) is not None)
    if names:
        vars(error)["_classes"] = names
    if (cause := stored.get("cause")) is not None:
        error.__cause__ = cause if isinstance(cause, BaseException) else StoredError({"message": cause})
    return error


def _is_field(key: object) -> bool:
    return isinstance(key, str) and key not in _OWN_MEMBERS and not key.startswith("_")


def _descendants(kind: type[BusinessError]) -> Iterator[type[BusinessError]]:
    for child in kind.__subclasses__():
        if child.__module__ != __name__:
            yield child
            yield from _descendants(child)


def _class_for(names: list[Any]) -> type[BusinessError]:
    defined = dict.fromkeys(_descendants(BusinessError))
    for name in names:
        if namesakes := [kind for kind in defined if kind.__name__ == name]:
            return namesakes[0] if len(namesakes) == 1 else _all_of(tuple[Any, ...](namesakes))
    return BusinessError


@lru_cache(256)
def _all_of(namesakes: tuple[Any, ...]) -> type[BusinessError]:
    """Classes are matched by name, so an `except` for any class of that name must catch the error."""
    try:
        return type(namesakes[0].__name__, namesakes[::-1], {"__module__": __name__})
    except TypeError:
        return cast(type[BusinessError], namesakes[-1])
