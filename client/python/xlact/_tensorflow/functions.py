"""Which of the user's functions a trace is of. None of the user's code runs."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import _sites, _values

_LAYERS_MAX = 16
_FRAMEWORKS = ("tensorflow", "keras", "tf_keras")
_NAMELESS = "function"  # TensorFlow's name for a partial, a layer or any other callable object


class Identity(NamedTuple):
    name: str
    definition: str
    is_tensorflows: bool  # and so not for the user to mend


def _package(function: types.FunctionType) -> str:
    return str(function.__globals__.get("__name__")).partition(".")[0]


def _users_decorated(function: Any) -> types.FunctionType | None:
    inner = _values.decorated(function)
    return inner if inner and _package(function) not in _FRAMEWORKS else None


def _layers(function: Any) -> Iterator[Any]:
    """The callable, then what is inside each decorator, partial and bound method."""
    for _ in range(_LAYERS_MAX):
        yield function
        if type(function) is functools.partial:
            function = function.func
        elif type(function) is types.MethodType:
            function = function.__func__
        elif decorator := inspect.getattr_static(function, "_tf_decorator", None):
            function = decorator.decorated_target
        elif type(function) is types.FunctionType and "__wrapped__" in vars(function):
            function = vars(function)["__wrapped__"]
        elif inner := _users_decorated(function):
            function = inner
        else:
            break


def _unwrapped(function: Any) -> Any:
    return list(_layers(function))[-1]


def _function_of(target: Any) -> types.FunctionType | None:
    """A Keras layer's own code is its `call`."""
    target = _unwrapped(target)
    if type(target) is types.FunctionType:
        return target
    for name in ("call", "__call__"):
        method = _unwrapped(inspect.getattr_static(type(target), name, None))
        if type(method) is types.FunctionType:
            return method
    return None


def _purpose(function: types.FunctionType) -> str:
    """What a framework made this closure for: Keras's `train_step`, or a saved function."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    if "saved_function" in cells:
        return str(next(iter(cells["saved_function"].cell_contents.concrete_functions), ""))
    if "step_function" in cells and (step := _function_of(cells["step_function"].cell_contents)):
        return step.__name__
    return function.__qualname__.partition(".<locals>")[0].rpartition(".")[2]


def identify(target: Any, name: str, site: str) -> Identity:
    """One line of a framework serves every model, so such a function goes by the user's line."""
    function = _function_of(target)
    if function is None:
        return Identity(name, site, False)
    if name == _NAMELESS:
        inner = _unwrapped(target)
        name = function.__name__ if inner is function else _values.type_name(type(inner))
    elif any(_users_decorated(it) and name == it.__code__.co_name for it in _layers(target)):
        name = function.__name__
    definition = _sites.definition(function.__code__)
    package = _package(function)
    if site and package in _FRAMEWORKS:
        definition = f"{site} ({_purpose(function)})"
    return Identity(name, definition, package == "tensorflow")
