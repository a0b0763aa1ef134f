"""The names that a job gives its phases in JAX's own ways."""

from __future__ import annotations

import sys
import threading
from typing import Any

from .._imports import hide_own_frame
from .._scopes import outwards
from .._values import describe
from ._stack import is_jax_file, private


class NamedScopes:
    def __init__(self) -> None:
        self._source = private("source_info_util")
        self.names()

    def names(self) -> list[str]:
        entries = self._source.current_name_stack().stack
        scope = self._source.Scope
        return [entry.name for entry in entries if type(entry) is scope and type(entry.name) is str]


class _Thread(threading.local):
    def __init__(self) -> None:
        self.open: dict[int, tuple[object, object]] = {}


def _label(name: object, step: object) -> str:
    label = name if type(name) is str else describe(name)
    # A step that is an array is left out, since to read it is to wait for the device.
    number = describe(step)
    return f"{label} {number}" if number.isdigit() else label


class ProfilerScopes:
    """TraceAnnotation keeps nothing that can be read back, so its methods are wrapped.

    A loop may open one every step: the wrappers only note it, and the words are made when needed.
    """

    def __init__(self) -> None:
        profiler = private("profiler")
        annotation = profiler.TraceAnnotation
        (base,) = annotation.__bases__
        construct, enter, leave = annotation.__init__, annotation.__enter__, annotation.__exit__
        self._decorator_code = profiler.annotate_function(_label).__code__
        self._thread = thread = _Thread()

        def __init__(self: Any, /, *args: object, **kwargs: object) -> None:
            try:
                construct(self, *args, **kwargs)
            except BaseException as error:
                hide_own_frame(error)
                raise
            self._xlact_label = args[0] if args else "", kwargs.get("step_num")

        def __enter__(self: Any) -> Any:
            scopes = self._xlact_scopes = thread.open
            scopes[id(self)] = self._xlact_label
            return enter(self)

        def __exit__(self: Any, kind: object, error: object, traceback: object) -> Any:
            self._xlact_scopes.pop(id(self), None)
            return leave(self, kind, error, traceback)

        # For one that was made, or entered, before this.
        annotation._xlact_label, annotation._xlact_scopes = ("", None), {}
        annotation.__init__ = __init__
        annotation.__enter__ = __enter__
        annotation.__exit__ = __exit__
        # JAX annotates its own dispatch through this name. That is neither shown nor slowed.
        profiler.TraceAnnotation = base

    def _decorated(self) -> list[str]:
        """The user's functions under `annotate_function` that are running, the outermost first."""
        names = []
        callee = sys._getframe()
        for frame in outwards(callee):
            if frame.f_code is self._decorator_code and not is_jax_file(callee.f_code.co_filename):
                names.append(_label(frame.f_locals["name"], None))
            callee = frame
        return names[::-1]

    def names(self) -> list[str]:
        return [_label(*label) for label in list(self._thread.open.values())] + self._decorated()
