import sys


class Event:
    """Subclass it. An event's name is its class's, and its data its attributes."""

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        if cls.__module__ != __name__:
            _classes[cls.__name__] = cls


_classes: dict[str, type[Event]] = {}


def event_class(name: str, workflow: type) -> type[Event]:
    """The one that the workflow's module holds, or else any of that name. An event that has no class gets an empty one."""
    held = getattr(sys.modules.get(workflow.__module__), "__dict__", {}).get(name)
    if isinstance(held, type) and issubclass(held, Event):
        return held
    return _classes.get(name) or type(name, (Event,), {"__module__": __name__})
