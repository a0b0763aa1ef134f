"""Joins the phases that jax.monitoring announces into one event for each backend compilation.

A call traces, lowers and compiles on one thread, each phase straight after the last, and any of
them may hold whole compilations of other functions. `lower()` and `compile()` can be far apart,
and are joined by their module.
"""

from __future__ import annotations

import re
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from .. import _sites, _values
from .._reporter import Reporter
from .._signatures import Outcome
from . import _cache, _calls
from ._annotations import NamedScopes, ProfilerScopes
from ._calls import Call, Calls
from ._functions import Function
from ._monitoring import Listener
from ._settings import Settings
from ._stack import Stack, private

_Part = TypeVar("_Part")

_PHASES = {
    "/jax/core/compile/jaxpr_trace_duration": "trace",
    "/jax/core/compile/jaxpr_to_mlir_module_duration": "lowering",
    "/jax/core/compile/backend_compile_duration": "backend",
}
_ERROR_MAX_CHARACTERS = 1000


class _Subject(NamedTuple):
    """What the backend is compiling."""

    call: Call
    is_known: bool  # beyond its name
    phases_us: dict[str, int]
    module_name: str
    site: str
    annotation: str


class _Lowered(NamedTuple):
    call: Call
    phases_us: dict[str, int]  # emptied by the first compilation


class _Span:
    """A phase in progress; or the thread itself, which holds the outermost phases."""

    def __init__(self, key: tuple[str, float] | None = None) -> None:
        self.key = key
        self.handled_error_id = id(sys.exc_info()[1])
        self.subject: _Subject | None = None
        self.reported_us = 0  # by the compilations inside it
        self._finished: tuple[str, dict[str, int]] = "", {}

    def keep(self, name: str, phases_us: dict[str, int]) -> None:
        self._finished = name, phases_us

    def take(self, name: str) -> dict[str, int]:
        """The phases that have just ended inside it, if they were that function's."""
        (owner, phases_us), self._finished = self._finished, ("", {})
        return phases_us if owner == name else {}


class _Thread(threading.local):
    def __init__(self) -> None:
        self.spans = [_Span()]


def _bare(name: str) -> str:
    """A function is `step` to its trace, and `jit(step)` to the later phases."""
    return re.sub(r"^(?:p?jit|pmap)\((.*)\)$", r"\1", name)


def _module(stack: Stack) -> Any:
    return stack.innermost["computation" if "computation" in stack.innermost else "hlo"]


def _error(span: _Span) -> BaseException | None:
    """A phase's end is announced from `__exit__`, while its exception is the one being handled."""
    error = sys.exc_info()[1]
    return None if id(error) == span.handled_error_id else error


def _words(error: BaseException | None) -> str:
    """An exception is asked for its text only if that runs none of the user's code."""
    if error is None:
        return ""
    kind = type(error)
    is_known = kind.__module__.partition(".")[0] in ("builtins", "jax", "jaxlib")
    is_plain = all(type(it) is str or type(it) is int for it in error.args)
    text = str(error) if is_known and is_plain else ""
    return f"{_values.type_name(kind)}: {text}".removesuffix(": ")[:_ERROR_MAX_CHARACTERS]


class Compilations:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._thread = _Thread()
        self._lowered: weakref.WeakKeyDictionary[Any, _Lowered] = weakref.WeakKeyDictionary()
        self._calls = self._attach("signatures", Calls)
        self._settings = self._attach("settings", Settings)
        self._scopes = {
            "profiler_scopes": self._attach("profiler_scopes", ProfilerScopes),
            "named_scopes": self._attach("named_scopes", NamedScopes),
        }
        self._keys = self._attach("cache_key", _cache.Keys)
        self._writes = self._attach("cache_writes", _cache.Writes)

    def _attach(self, feature: str, make: Callable[[], _Part]) -> _Part | None:
        part = self._reporter.guarded(feature, make)()
        self._reporter.attached(feature)
        return part

    def listen(self) -> None:
        # A start with no end would read as a compilation that hangs.
        if self._listen("compilations", "event_time_span", self._end):
            self._listen("starts", "scalar", self._begin)
            if not self._listen("cache_hits", "event", _cache.note_event):
                self._writes = (
                    None  # it would take every compilation for one that the cache refused
                )

    def _listen(self, feature: str, kind: str, callback: Callable[..., None]) -> bool:
        listener = self._reporter.guarded(feature, callback)
        return bool(self._attach(feature, lambda: Listener(kind, listener)))

    def _begin(self, event: str, start_s: float, fun_name: str = "", **_: object) -> None:
        # Once JAX's exit handler has run, it announces no ends.
        if event not in _PHASES or getattr(private("dispatch"), "_on_exit", False):
            return
        span = _Span((event, start_s))
        if _PHASES[event] == "backend":
            subject = span.subject = self._subject(fun_name)
            name = subject.call.function.name
            self._reporter.start(name, site=subject.site, annotation=subject.annotation)
        self._thread.spans.append(span)

    def _close(self, key: tuple[str, float]) -> _Span:
        spans = self._thread.spans
        for i in reversed(range(len(spans))):
            if spans[i].key == key:
                span = spans[i]
                del spans[i:]
                return span
        return _Span()  # its start went unseen

    def _end(
        self, event: str, start_s: float, end_s: float, fun_name: str = "", **_: object
    ) -> None:
        if not (phase := _PHASES.get(event)):
            return
        span, name = self._close((event, start_s)), _bare(fun_name)
        outer = self._thread.spans[-1]
        own_us = max(0, round((end_s - start_s) * 1e6) - span.reported_us)
        if phase == "backend":
            self._report(span.subject or self._subject(fun_name), own_us, _words(_error(span)))
        elif _error(span) is not None:
            outer.take(name)
        elif phase == "trace":
            outer.keep(name, {phase: own_us})
            self._note_trace()
        else:
            outer.keep(name, {**outer.take(name), phase: own_us})
            self._note_lowering(outer, name)

    def _note_trace(self) -> None:
        if self._calls:
            with self._reporter.feature("signatures"):
                self._calls.note_trace(Stack.of_listener())

    def _note_lowering(self, outer: _Span, name: str) -> None:
        if self._calls:
            with self._reporter.feature("signatures"):
                stack = Stack.of_listener()
                if call := self._calls.lowered_ahead_of_time(stack):
                    module = stack.innermost["lowering_result"].module
                    self._lowered[module] = _Lowered(self._configured(call), outer.take(name))

    def _configured(self, call: Call) -> Call:
        if self._settings:
            with self._reporter.feature("settings"):
                return call._replace(settings={**call.settings, **self._settings.changed()})
        return call

    def _annotation(self) -> str:
        names = []
        for feature, scopes in self._scopes.items():
            with self._reporter.feature(feature):
                names += scopes.names() if scopes else []
        return "::".join(filter(None, names))

    def _subject(self, module_name: str) -> _Subject:
        name = _bare(module_name)
        phases_us = self._thread.spans[-1].take(name)
        call = None
        if self._calls:
            with self._reporter.feature("signatures"):
                stack = Stack.of_listener()
                module = _module(stack)
                module_name = str(module.operation.attributes["sym_name"]).strip('"')
                if lowered := self._lowered.get(module):
                    call = lowered.call
                    phases_us = {**lowered.phases_us, **phases_us}
                    lowered.phases_us.clear()
                if current := self._calls.in_progress(stack):
                    call = self._configured(current)
                    self._lowered[module] = _Lowered(call, {})  # a later lower() finds it cached
                if call:
                    options = _calls.compiler_options(stack)
                    call = call._replace(settings={**call.settings, **options})
        site, annotation = _sites.call_site(), self._annotation()
        return _Subject(
            call or Call(Function(name)), bool(call), phases_us, module_name, site, annotation
        )

    def _outcome(self, phases_us: dict[str, int], error: str) -> Outcome:
        outcome = Outcome(error, phases_us)
        if self._keys:
            with self._reporter.feature("cache_key"):
                outcome = outcome._replace(cache_key=self._keys.parts())
        if self._writes and not error:
            with self._reporter.feature("cache_writes"):
                callbacks = Stack.of_listener().innermost["host_callbacks"]
                outcome = outcome._replace(not_cached=self._writes.obstacle(bool(callbacks)))
        return outcome

    def _report(self, subject: _Subject, backend_us: int, error: str) -> None:
        phases_us = {"trace": 0, "lowering": 0, **subject.phases_us, "backend": backend_us}
        total_us = sum(phases_us.values())
        for span in self._thread.spans:
            span.reported_us += total_us
        self._reporter.compilation(
            subject.call.function.name,
            total_us,
            subject.call.signature(),
            self._outcome(phases_us, error),
            cluster_name=subject.module_name,
            site=subject.site,
            annotation=subject.annotation,
            eager=subject.call.function.eager,
            used_persistent_cache=_cache.was_hit(),
            unknown="" if subject.is_known else "its arguments could not be read",
        )
        _cache.visit.begin()
