"""`xlact.annotate`: a named scope, as a context manager or a decorator."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any, TypeVar, cast

from . import _library, _scopes

_Function = TypeVar("_Function", bound=Callable[..., Any])


class annotate:
    """Names the events that the code inside it causes. Nested scopes are joined by `::`.

    One object may be entered again while it is open, and by many threads and tasks at once.
    """

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f'annotate takes a name, as in annotate("step"), not {name!r}')
        self._name = _library.encode(name)

    def __enter__(self) -> None:
        if library := _library.load():
            _scopes.open_scope(library, self, self._name, sys._getframe(1))

    def __exit__(self, *exception: object) -> None:
        if library := _library.load():
            _scopes.close_scope(library, self, sys._getframe(1))

    def __call__(self, function: _Function) -> _Function:
        if hasattr(type(function), "get_concrete_function"):
            return _annotate_in_place(self, function)
        if inspect.isasyncgenfunction(function):
            wrap = _around_async_generator
        elif inspect.iscoroutinefunction(function):
            wrap = _around_coroutine
        elif inspect.isgeneratorfunction(function):
            wrap = _around_generator
        else:
            wrap = _around_function
        return cast(_Function, functools.wraps(function)(wrap(self, function)))


def _annotate_in_place(scope: annotate, function: _Function) -> _Function:
    """A `tf.function` must stay one: it binds as a method, and a SavedModel keeps nothing else."""
    kind = type(function)
    members = {"__call__": _around_function(scope, kind.__call__), "__module__": kind.__module__}
    function.__class__ = type(kind.__name__, (kind,), members)
    return function


def _around_function(scope: annotate, function: Callable[..., Any]) -> Callable[..., Any]:
    def annotated(*args: Any, **kwargs: Any) -> Any:
        with scope:
            return function(*args, **kwargs)

    return annotated


def _around_coroutine(scope: annotate, function: Callable[..., Any]) -> Callable[..., Any]:
    async def annotated(*args: Any, **kwargs: Any) -> Any:
        with scope:
            return await function(*args, **kwargs)

    return annotated


def _around_generator(scope: annotate, function: Callable[..., Any]) -> Callable[..., Any]:
    def annotated(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with scope:
            return (yield from function(*args, **kwargs))

    return annotated


def _around_async_generator(scope: annotate, function: Callable[..., Any]) -> Callable[..., Any]:
    """Spells out the `yield from` that async generators lack."""

    async def annotated(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*args, **kwargs)
        step = generator.asend(None)
        while True:
            try:
                with scope:
                    item = await step
            except StopAsyncIteration:
                return
            try:
                step = generator.asend((yield item))
            except GeneratorExit:
                with scope:
                    await generator.aclose()
                raise
            except BaseException as error:
                step = generator.athrow(error)

    return annotated
