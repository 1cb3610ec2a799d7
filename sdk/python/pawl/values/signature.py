"""A function's arguments and result, to and from text."""

import inspect
import sys
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from inspect import Parameter
from typing import Any, Optional, get_args, get_origin

from ..errors import InvalidArgumentError
from .forms import MAX_SAFE_INTEGER, Call, Misfit, deeply
from .hints import fit_member, fitter, resolve
from .reading import parse
from .scalars import Fitter, Memo
from .writing import encode

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_ANY_ARGUMENTS = inspect.signature(lambda *arguments, **keywords: None)


class Signature:
    """Made once for a function, or with None for a job that is defined elsewhere. Hints are resolved at first use."""

    def __init__(self, function: Callable[..., Any] | None) -> None:
        self._function = function
        self._signature = _ANY_ARGUMENTS if function is None else _signature_of(function)
        parameters = self._signature.parameters.values()
        self._positional = [parameter for parameter in parameters if parameter.kind in _POSITIONAL]
        self._fitters: dict[str, Fitter] = {}
        # The numbers of positional arguments that bind with no further check.
        least = sum(parameter.default is Parameter.empty for parameter in self._positional)
        needs_keyword = any(each.kind is each.KEYWORD_ONLY and each.default is each.empty for each in parameters)
        self._counts = range(0) if needs_keyword else range(least, len(self._positional) + 1)

    def encode_input(self, args: Sequence[Any], kwargs: Mapping[str, Any], what: str) -> str | None:
        if kwargs or (len(args) not in self._counts and self._function):
            # However a call spells its arguments, the text is the same.
            bound = self._bind(args, kwargs, "store", what)
            args, kwargs = bound.args, bound.kwargs
            if kwargs:
                return encode(Call(list(args), kwargs), what)
        if len(args) < 2:
            return encode(args[0], what) if args else None
        for argument in args:
            if type(argument) is not int or not -MAX_SAFE_INTEGER <= argument <= MAX_SAFE_INTEGER:
                return encode(Call(list(args)), what)
        return f'{{"$pawl":"call","arguments":[{",".join(map(repr, args))}]}}'

    def decode_input(self, text: str | None, what: str) -> tuple[tuple[Any, ...], dict[str, Any]]:
        try:
            value = parse(text)
            if type(value) is Call:
                args, kwargs = value.arguments or ([] if value.data is None else [value.data]), value.keywords
            elif text is None:
                args, kwargs = [None] if self._counts.start == 1 else [], {}
            else:
                # A model gives its variables to every task, even to one that takes nothing.
                args, kwargs = [value] if self._signature.parameters else [], {}
            if not kwargs and len(args) in self._counts:
                for argument, exact in zip(args, self._exact_types):  # noqa: B905
                    if exact is not None and type(argument) is not exact:
                        break
                else:
                    return tuple(args), kwargs
            return deeply(self._fit_input, args, kwargs, text, what)
        except Misfit as misfit:
            raise misfit.refusal("read", what) from None

    def decode_result(self, text: str | None, what: str) -> Any:
        try:
            value = parse(text)
            if type(value) is self._result_hint or self._result_hint is Any:
                return value
            return deeply(lambda: self._fitter("return")(value, Memo(text)))
        except Misfit as misfit:
            raise misfit.refusal("read", what) from None

    def _bind(self, args: Sequence[Any], kwargs: Mapping[str, Any], verb: str, what: str) -> inspect.BoundArguments:
        try:
            return self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise InvalidArgumentError(f"Cannot {verb} {what}: {error}") from None

    def _fit_input(
        self, args: list[Any], kwargs: dict[str, Any], text: str | None, what: str
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        memo = Memo(text)
        if not kwargs and len(args) in self._counts:
            pairs = zip(self._positional, args, strict=False)
            return tuple([fit_member(self._fitter(each.name), part, memo, each.name) for each, part in pairs]), {}
        bound = self._bind(args, kwargs, "read", what)
        for name, value in bound.arguments.items():
            bound.arguments[name] = fit_member(self._fitter(name), value, memo, name)
        return bound.args, bound.kwargs

    @cached_property
    def _exact_types(self) -> list[object]:
        """For each positional parameter, the type that needs no fitting, or None if none does."""
        hints = [self._hint(parameter.annotation, parameter.name) for parameter in self._positional]
        return [None if hint is Any else hint for hint in hints]

    @cached_property
    def _result_hint(self) -> Any:
        hint = self._hint(self._signature.return_annotation)
        return get_args(hint)[-1] if get_origin(hint) in (Awaitable, Coroutine) else hint

    def _fitter(self, name: str) -> Fitter:
        if name not in self._fitters:
            if name == "return":
                hint = self._result_hint
            else:
                parameter = self._signature.parameters[name]
                hint = self._hint(parameter.annotation, name)
                if parameter.kind is Parameter.VAR_POSITIONAL:
                    hint = tuple[hint, ...]  # type: ignore[valid-type]
                elif parameter.kind is Parameter.VAR_KEYWORD:
                    hint = dict[str, hint]  # type: ignore[valid-type]
                elif parameter.default is None and hint is not Any:
                    hint = Optional[hint]  # noqa: UP045
            self._fitters[name] = fitter(hint)
        return self._fitters[name]

    def _hint(self, annotation: Any, *path: str) -> Any:
        if annotation is Parameter.empty:
            return Any
        if type(annotation) is type:
            return annotation
        function = inspect.unwrap(getattr(self._function, "func", self._function))  # type: ignore[arg-type]
        names = {variable.__name__: variable for variable in getattr(function, "__type_params__", ())}
        with suppress(TypeError, ValueError):
            names |= inspect.getclosurevars(function).nonlocals
        try:
            return resolve(annotation, getattr(function, "__globals__", {}), names)
        except Misfit as misfit:
            raise misfit.within(*path) from None


def _signature_of(function: Callable[..., Any]) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)
