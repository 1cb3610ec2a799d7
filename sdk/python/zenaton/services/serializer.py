from typing import Any

from pawl.values import decode, encode

from .. import _objects
from .._jobs import defined_classes


class Serializer:
    """Gives Pawl's JSON. It reads the classes that the modules of this program's jobs hold."""

    def __init__(self, boot: object = None, name: object = None) -> None:
        """Zenaton's arguments say where to import classes from. Nothing is imported here."""

    def encode(self, data: object) -> str:
        return encode(_objects.store(data, "the value"), "the value")

    def decode(self, json_string: str) -> Any:
        return _objects.restore(decode(json_string, "the value"), "the value", defined_classes())
