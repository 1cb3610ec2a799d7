"""Fits a value that was read to a type hint. Each hint is compiled once into a function."""

import collections
import dataclasses
import sys
import types
import typing
from collections import abc
from collections.abc import Callable
from enum import Enum
from functools import cache, lru_cache
from typing import Any, get_args, get_origin

from . import models
from .decimals import TOO_ALIKE
from .forms import Misfit
from .scalars import Fitter, Memo, WrongType, choice_fitter, enum_fitter, name_of, scalar_fitter, wrong

# A generic's type variables, with the fitters of its arguments.
Scope = tuple[tuple[object, Fitter], ...]

_WRAPPERS = ("Annotated", "Required", "NotRequired", "ReadOnly", "Final")


def keep(value: Any, memo: Memo) -> Any:
    return value


def fitter(hint: Any, scope: Scope = ()) -> Fitter:
    if isinstance(hint, typing.TypeVar):
        return dict(scope).get(hint) or fitter(hint.__bound__ or Any)
    try:
        hash(hint)
    except TypeError:
        return _compile(hint, scope)
    # Unions that differ in order are equal, hence the text.
    return _compile_once(hint, scope, "" if type(hint) is type else repr(hint))


@lru_cache(4096)
def _compile_once(hint: Any, scope: Scope, spelling: str) -> Fitter:
    return _compile(hint, scope)


def resolve(hint: Any, module_names: dict[str, Any], local_names: dict[str, Any]) -> Any:
    """Evaluates the strings in a hint."""
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    try:
        return typing.get_type_hints(holder, module_names, local_names)["hint"]
    except (NameError, AttributeError, TypeError, SyntaxError) as error:
        raise Misfit(f"has a type hint that cannot be resolved: {error}. Define it in the module") from None


def _compile(hint: Any, scope: Scope) -> Fitter:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint is None:
        return fitter(type(None))
    if origin is Any or origin is object:
        return keep
    if origin is typing.Union or origin is types.UnionType:
        return _union(hint, scope)
    if origin is typing.Literal:
        return choice_fitter(arguments, name_of(hint))
    if arguments and getattr(origin, "__name__", None) in _WRAPPERS:
        return fitter(arguments[0], scope)
    if hasattr(origin, "__supertype__"):
        return fitter(origin.__supertype__)
    if hasattr(origin, "__value__"):
        inner = _bind(origin, arguments, scope)
        aliased = cache(lambda: fitter(resolve(origin.__value__, _module_names(origin), {}), inner))
        return lambda value, memo: aliased()(value, memo)
    if not isinstance(origin, type):
        return keep
    if models.is_validated(origin):
        return _remembering(_model(origin))
    if issubclass(origin, Enum):
        return enum_fitter(origin)
    if dataclasses.is_dataclass(origin):
        return _remembering(_dataclass(origin, _members(origin, arguments, scope)))
    if hasattr(origin, "__required_keys__"):
        return _remembering(_typed_dict(origin, _members(origin, arguments, scope)))
    if issubclass(origin, tuple) and hasattr(origin, "_fields"):
        return _remembering(_named_tuple(origin, _members(origin, arguments, scope)))
    inside = [fitter(argument, scope) for argument in arguments if argument not in (..., ())]
    if origin is tuple and hint not in (tuple, typing.Tuple) and ... not in arguments:  # noqa: UP006
        return _remembering(_fixed_tuple(inside))
    if issubclass(origin, abc.Mapping):
        return _remembering(_mapping(origin, *(*inside, keep, keep)[:2]))
    if issubclass(origin, list | tuple | collections.deque | abc.Set) or origin in _SEQUENCES:
        return _remembering(_collection(origin, inside[0] if inside else keep))
    return keep if getattr(origin, "_is_protocol", False) else scalar_fitter(origin)


_SEQUENCES = (abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable)


def fit_member(fit: Fitter, value: Any, memo: Memo, step: object) -> Any:
    try:
        return fit(value, memo)
    except Misfit as misfit:
        raise misfit.within(step) from None


# It is given the value, the memo, and the key under which to put its result early if members may refer to that.
Builder = Callable[[Any, Memo, tuple[int, object]], Any]


def _remembering(build: Builder) -> Fitter:
    def fit(value: Any, memo: Memo) -> Any:
        key = (id(value), build)
        if key not in memo:
            memo[key] = Misfit("contains itself, which its type cannot")
            try:
                memo[key] = build(value, memo, key)
            except Misfit as misfit:
                memo[key] = misfit
        if isinstance(result := memo[key], Misfit):
            raise result.with_traceback(None)
        return result

    return fit


def _field_names(record: Any) -> set[str]:
    if dataclasses.is_dataclass(record):
        return {field.name for field in dataclasses.fields(record)}
    return {field.alias or name for name, field in type(record).model_fields.items()}


def _is_record(kind: Any) -> bool:
    kind = get_origin(kind) or kind
    return isinstance(kind, type) and (dataclasses.is_dataclass(kind) or models.is_model(kind))


def _union(hint: Any, scope: Scope) -> Fitter:
    options = [(fitter(option, scope), _is_record(option)) for option in get_args(hint)]
    exact = {option for option in get_args(hint) if type(option) is type}

    def fit(value: Any, memo: Memo) -> Any:
        if type(value) in exact:
            return value
        records: list[Any] = []
        misfits = []
        for option, is_record in options:
            if records and not is_record:
                continue
            try:
                result = option(value, memo)
            except Misfit as misfit:
                misfits.append(misfit)
                continue
            if not is_record:
                return result
            records.append(result)
        if records:
            return _best_record(records, value)
        if near := [misfit for misfit in misfits if not isinstance(misfit, WrongType)]:
            raise max(near, key=lambda misfit: len(misfit.path))
        raise wrong(value, name_of(hint))

    return fit


def _best_record(records: list[Any], value: Any) -> Any:
    """The one whose fields are nearest to the value's. A guess between equals could change the value's class."""
    if len(records) == 1:
        return records[0]
    keys = set(value) if isinstance(value, dict) else set()
    distances = [(len(keys - names), len(names - keys)) for names in map(_field_names, records)]
    best = [record for record, distance in zip(records, distances, strict=True) if distance == min(distances)]
    if len(best) > 1:
        names = " and ".join(type(record).__name__ for record in best)
        raise Misfit(f"fits {names} alike. Give them a Literal field that tells them apart")
    return best[0]


def _collection(kind: type, fit: Fitter) -> Builder:
    is_set = issubclass(kind, abc.Set)
    make: Any = kind if kind.__module__ != abc.__name__ else set if is_set else list
    takes_sets = is_set or kind in (abc.Collection, abc.Iterable)

    def build(value: Any, memo: Memo, key: tuple[int, object]) -> Any:
        if not isinstance(value, list | tuple) and not (takes_sets and isinstance(value, set | frozenset)):
            raise wrong(value, kind.__name__)
        members: list[Any] = []
        if make is list:
            memo[key] = members
        try:
            for member in value:
                members.append(fit(member, memo))
        except Misfit as misfit:
            raise misfit.within(len(members)) from None
        try:
            result = members if make is list else make(members)
        except TypeError as error:
            raise Misfit(f"cannot be a {kind.__name__}: {error}") from None
        if len(result) < len(members):
            raise Misfit("has a member twice, which a set would drop")
        return result

    return build


def _fixed_tuple(fits: list[Fitter]) -> Builder:
    def build(value: Any, memo: Memo, key: object) -> Any:
        if not isinstance(value, list | tuple):
            raise wrong(value, "tuple")
        if len(value) != len(fits):
            raise Misfit(f"has {len(value)} members, not {len(fits)}")
        return tuple([fit_member(fit, value[index], memo, index) for index, fit in enumerate(fits)])

    return build


def _fit_key(fit: Fitter, key: Any, memo: Memo) -> Any:
    try:
        return fit(key, memo)
    except Misfit as misfit:
        # The keys of a JSON object are strings, even where they stand for integers.
        if type(key) is str and len(key) < 100 and key.removeprefix("-").isdecimal() and str(int(key)) == key:
            return _fit_key(fit, int(key), Memo())
        raise Misfit(f"has a key that {misfit.problem}") from None


def _mapping(kind: type, fit_key: Fitter, fit: Fitter) -> Builder:
    def build(value: Any, memo: Memo, key: tuple[int, object]) -> Any:
        if not isinstance(value, dict):
            raise wrong(value, kind.__name__)
        result = memo[key] = kind() if issubclass(kind, dict) else {}
        for name, member in value.items():
            result[_fit_key(fit_key, name, memo)] = fit_member(fit, member, memo, name)
        if len(result) < len(value):
            raise Misfit("has two keys that stand for the same")
        return result

    return build


def _module_names(owner: object) -> dict[str, Any]:
    return getattr(sys.modules.get(owner.__module__), "__dict__", {})


def _bind(generic: object, arguments: tuple[Any, ...], scope: Scope) -> Scope:
    variables = getattr(generic, "__parameters__", ())
    return tuple((variable, fitter(argument, scope)) for variable, argument in zip(variables, arguments, strict=False))


def _annotations(kind: type, scope: Scope) -> dict[str, tuple[Any, type, Scope]]:
    """The hints of a class's fields, each with the class that declares it and the type variables that hold there."""
    found: dict[str, tuple[Any, type, Scope]] = {}
    bases = {get_origin(base): get_args(base) for base in vars(kind).get("__orig_bases__", ())}
    for base in reversed(kind.__bases__):
        found |= _annotations(base, _bind(base, bases.get(base, ()), scope))
    return found | {name: (hint, kind, scope) for name, hint in own_annotations(kind).items()}


def own_annotations(owner: Any) -> dict[str, Any]:
    if sys.version_info >= (3, 14):
        import annotationlib

        return annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF)
    return dict(vars(owner).get("__annotations__", {}) if isinstance(owner, type) else owner.__annotations__)


Members = Callable[[str], Fitter]


def _members(kind: type, arguments: tuple[Any, ...], scope: Scope) -> Members:
    """A field's fitter is made at its first use, since a class may refer to itself."""
    annotations = _annotations(kind, _bind(kind, arguments, scope))

    @cache
    def member(name: str) -> Fitter:
        hint, owner, inner = annotations.get(name, (Any, kind, ()))
        nested = {key: value for key, value in vars(owner).items() if isinstance(value, type)}
        variables = {variable.__name__: variable for variable in getattr(owner, "__type_params__", ())}
        try:
            return fitter(resolve(hint, _module_names(owner), {owner.__name__: owner, **nested, **variables}), inner)
        except Misfit as misfit:
            raise misfit.within(name) from None

    return member


def _check_fields(kind: type, value: Any, required: abc.Iterable[str], known: abc.Container[str] | None) -> None:
    if not isinstance(value, dict):
        raise wrong(value, kind.__name__)
    for name in required:
        if name not in value:
            raise Misfit(f"is missing, and {kind.__name__} needs it", (name,))
    for name in value if known is not None else ():
        if name not in known:  # type: ignore[operator]
            raise Misfit(f"is not a field of {kind.__name__}", (name,))


def _dataclass(kind: Any, member: Members) -> Builder:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    missing = dataclasses.MISSING
    required = [n for n, f in fields.items() if f.init and f.default is missing and f.default_factory is missing]
    after = getattr(kind, "__post_init__", None)
    # One that takes InitVars cannot run again, as those are not kept.
    if after and after.__code__.co_argcount > 1:
        after = None

    def build(value: Any, memo: Memo, key: tuple[int, object]) -> Any:
        _check_fields(kind, value, required, fields)
        result = memo[key] = object.__new__(kind)
        stored = {name: fit_member(member(name), part, memo, name) for name, part in value.items()}
        for name, field in fields.items():
            if name in stored:
                object.__setattr__(result, name, stored[name])
            elif field.default_factory is not missing:
                object.__setattr__(result, name, field.default_factory())
            elif field.default is not missing:
                object.__setattr__(result, name, field.default)
        if after:
            try:
                after(result)
            except Exception as error:
                raise Misfit(f"is refused by {kind.__name__}: {error}") from error
            # It has had its say once already, where the value was made.
            for name, part in stored.items():
                object.__setattr__(result, name, part)
        return result

    return build


def _typed_dict(kind: Any, member: Members) -> Builder:
    hints = own_annotations(kind)
    # `__required_keys__` does not see NotRequired in a hint that is a string.
    required = sorted(name for name in kind.__required_keys__ if "NotRequired[" not in repr(hints[name]))

    def build(value: Any, memo: Memo, key: tuple[int, object]) -> Any:
        _check_fields(kind, value, required, None)
        result: dict[str, Any] = {}
        memo[key] = result
        for name, part in value.items():
            result[name] = fit_member(member(name), part, memo, name) if name in hints else part
        return result

    return build


def _named_tuple(kind: Any, member: Members) -> Builder:
    required = [name for name in kind._fields if name not in kind._field_defaults]

    def build(value: Any, memo: Memo, key: object) -> Any:
        if isinstance(value, list | tuple):
            if len(value) > len(kind._fields):
                raise Misfit(f"has {len(value)} members, not {len(kind._fields)}")
            value = dict(zip(kind._fields, value, strict=False))
        _check_fields(kind, value, required, kind._fields)
        return kind(**{name: fit_member(member(name), part, memo, name) for name, part in value.items()})

    return build


def _model(kind: Any) -> Builder:
    def prepare(name: str, part: Any, memo: Memo) -> Any:
        for own_name, field in models.fields_of(kind).items():
            if name in (own_name, field.alias):
                try:
                    return fitter(field.annotation)(part, memo)
                except Misfit as misfit:
                    if misfit.problem == TOO_ALIKE:
                        raise misfit.within(name) from None
                    break
        return part

    def build(value: Any, memo: Memo, key: object) -> Any:
        exact = value
        if isinstance(value, dict) and memo.digits.rounded:
            # The model cannot know the digits that a float has lost.
            lost = memo.digits.are_lost_in
            exact = {name: prepare(name, part, memo) if lost(part) else part for name, part in value.items()}
        try:
            return models.validate(kind, exact)
        except Misfit as misfit:
            if not isinstance(value, dict):
                raise (misfit if misfit.path else WrongType(misfit.problem)) from None
        # A strict model takes no list for a tuple and no string for an enum, and JSON has nothing else.
        return models.validate(kind, {name: prepare(name, part, memo) for name, part in value.items()})

    return build
