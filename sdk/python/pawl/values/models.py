"""pydantic's models. pydantic is optional, so this only uses it once the program has imported it."""

import dataclasses
import inspect
import sys
from decimal import Decimal
from functools import cache, partial
from typing import Any

from .forms import Misfit


def is_validated(kind: type) -> bool:
    """A model, or one of pydantic's dataclasses."""
    return hasattr(kind, "__pydantic_validator__")


def is_model(kind: type) -> bool:
    return hasattr(kind, "model_validate") and is_validated(kind)


def fields_of(kind: Any) -> dict[str, Any]:
    fields: dict[str, Any] = kind.model_fields if is_model(kind) else getattr(kind, "__pydantic_fields__", {})
    return fields


@cache
def _options(kind: Any) -> dict[str, bool]:
    return {"by_name": True} if "by_name" in inspect.signature(kind.model_validate).parameters else {}


def validate(kind: Any, value: object) -> Any:
    try:
        if is_model(kind):
            return kind.model_validate(value, **_options(kind))
        return kind.__pydantic_validator__.validate_python(value)
    except sys.modules["pydantic_core"].ValidationError as error:
        first = error.errors()[0]
        raise Misfit(f"does not fit {kind.__name__}: {first['msg']}", first["loc"]) from None


def dump(model: Any) -> Any:
    """The model's fields, by alias if it can read those. It is refused unless they give the same model again."""
    write = model.model_dump if is_model(type(model)) else partial(model.__pydantic_serializer__.to_python, model)
    for by_alias in (True, False):
        try:
            fields = write(by_alias=by_alias, round_trip=True, warnings=False)
            _compare(model, validate(type(model), fields))
        except ValueError as error:
            raise Misfit(f"is a model that pydantic cannot dump: {error}") from None
        except Misfit as misfit:
            failure = misfit
        else:
            return fields
    raise failure


def as_json(value: object) -> Any:
    """For the types that only pydantic knows, such as its URLs. Gives NotImplemented for any other."""
    try:
        return sys.modules["pydantic_core"].to_jsonable_python(value)
    except ValueError:
        return NotImplemented


def _state(value: Any) -> dict[Any, Any] | None:
    if is_model(type(value)):
        fields = {name: vars(value).get(name) for name in type(value).model_fields}
        return {**fields, **(value.__pydantic_extra__ or {}), **(value.__pydantic_private__ or {})}
    if is_validated(type(value)):
        return {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return value if isinstance(value, dict) else None


def _compare(given: Any, back: Any) -> None:
    if given is back or given == back:
        return
    state, state_back = _state(given), _state(back)
    if state is None and repr(given) == repr(back) and type(given) in (float, Decimal):  # NaN
        return
    if state is None or state_back is None:
        raise Misfit("would come back changed: it is private or excluded, or a validator or serializer alters it")
    # Under a hint of Any, a model comes back as its fields, like any value that has no hint.
    if is_validated(type(given)) and is_validated(type(back)) and type(given) is not type(back):
        raise Misfit(f"would come back as {type(back).__name__}, not {type(given).__name__}")
    for key in state | state_back:
        try:
            _compare(state.get(key), state_back.get(key))
        except Misfit as misfit:
            raise misfit.within(key) from None
