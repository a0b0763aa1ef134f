"""Hands each trace to the C hooks, which join it with the compilations that follow from it.

Nothing here runs when a function is merely called, and no frame of xlact's is on the stack while
the user's code is traced, where it would show in tracebacks and in the graph's debug information.
"""

from __future__ import annotations

import ctypes
import functools
import sys
import time
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from types import CodeType, FrameType
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from .. import _imports, _sites, _structs, _values
from .._library import declare, encode
from .._reporter import Reporter
from .._scopes import outwards
from .._signatures import Signature
from .arguments import Arguments, inputs_of
from .functions import Identity, identify

_PACKAGE = "tensorflow.python.eager.polymorphic_function."


class _InputStruct(ctypes.Structure):
    _fields_ = (("node", c_char_p), ("path", c_char_p), ("argument", c_int32), ("is_open", c_bool))


class _TraceStruct(ctypes.Structure):
    _fields_ = (
        ("function", c_char_p),
        ("name", c_char_p),
        ("site", c_char_p),
        ("duration_us", c_int64),
        ("is_hollow", c_bool),
        ("signature", _structs.Signature),
        ("inputs", POINTER(_InputStruct)),
        ("n_inputs", c_size_t),
    )


class _Start(NamedTuple):
    time_ns: int
    site: str


class _Trace(NamedTuple):
    name: str
    signature: Signature
    tensors: list[int]
    is_hollow: bool

    def in_role(self, role: str) -> _Trace:
        """Each is compiled apart, and so is followed apart."""
        definition = f"{self.signature.definition} ({role})"
        return self._replace(signature=self.signature._replace(definition=definition))


def _module(name: str) -> Any:
    return sys.modules[_PACKAGE + name]


def _call_after(module: str, name: str, note: Callable[..., None]) -> None:
    """`note` gets the caller's frame, the function's result and its arguments."""
    function = getattr(_module(module), name)

    @functools.wraps(function)
    def noted(*args: Any, **kwargs: Any) -> Any:
        try:
            result = function(*args, **kwargs)
        except BaseException as error:
            _imports.hide_own_frame(error)
            raise
        note(sys._getframe(1), result, *args, **kwargs)
        return result

    setattr(_module(module), name, noted)


def _settings() -> dict[str, str]:
    context = _module("function_context").make_function_context().context
    return {"tf.distribute": "cross-replica"} if context.in_cross_replica_context else {}


class Traces:
    def __init__(self, reporter: Reporter, path: str) -> None:
        hooks = ctypes.PyDLL(path)
        self._add = declare(hooks, "xlact_tensorflow_trace", None, c_void_p)
        self._set_following = declare(hooks, "xlact_tensorflow_follow_traces", None, c_bool)
        self._reporter = reporter
        self._tracer: CodeType | None = None
        # By graph, and by the lock that each tf.function has of its own.
        self._starts: WeakKeyDictionary[Any, _Start] = WeakKeyDictionary()
        self._traces: WeakKeyDictionary[Any, _Trace] = WeakKeyDictionary()
        self._identities: WeakKeyDictionary[Any, Identity] = WeakKeyDictionary()

    def follow(self) -> None:
        self._set_following(True)
        self._needed("traces", self._listen)()
        self._needed("gradients", self._follow_gradients)()
        self._reporter.guarded("trace_time", self._follow_starts)()
        for feature in ("traces", "arguments", "gradients", "trace_time"):
            self._reporter.attached(feature)

    def _needed(self, feature: str, function: Callable[..., None]) -> Callable[..., None]:
        """Guards `function`. Once it has failed, a function without a trace proves nothing."""

        def guarded(*args: Any, **kwargs: Any) -> None:
            with self._reporter.feature(feature):
                return function(*args, **kwargs)
            self._set_following(False)

        return guarded

    def _listen(self) -> None:
        self._tracer = _module("tracing_compilation")._create_concrete_function.__code__
        callbacks = _module("transform").CONCRETE_FUNCTION_CALLBACKS
        callbacks.append(self._needed("traces", self._add_trace))

    def _follow_gradients(self) -> None:
        note = self._needed("gradients", self._add_gradient)
        _call_after("concrete_function", "_create_forward_backward_with_graph", note)

    def _follow_starts(self) -> None:
        note = self._reporter.guarded("trace_time", self._note_start)
        _call_after("function_type_utils", "to_arg_names", note)

    def _site(self, graph: Any) -> str:
        """tf.distribute traces on threads of its own, within a graph that the user's line began."""
        site = _sites.call_site()
        while not site and graph.building_function:
            graph = graph.outer_graph
            site = self._starts.get(graph, _Start(0, "")).site
        return site

    def _note_start(self, caller: FrameType, *_: Any) -> None:
        """The names of the arguments are the last thing that TensorFlow needs before it traces."""
        if caller.f_code is self._tracer:
            graph = caller.f_locals["func_graph"]
            self._starts[graph] = _Start(time.perf_counter_ns(), self._site(graph))

    def _read(self, function: Any, identity: Identity, owner: object) -> _Trace:
        bare = Signature(identity.definition, _values.serial(owner))
        with self._reporter.feature("arguments"):
            arguments = Arguments(function)
            signature = bare._replace(
                arguments=arguments.leaves, structures=arguments.structures, settings=_settings()
            )
            return _Trace(identity.name, signature, arguments.tensors, arguments.is_hollow)
        return _Trace(identity.name, bare, [], is_hollow=True)

    def _add_trace(self, function: Any) -> None:
        graph, now_ns = function.graph, time.perf_counter_ns()
        start_ns, site = self._starts.get(graph) or (now_ns, self._site(graph))
        duration_us = (now_ns - start_ns) // 1000
        tracer = next(frame for frame in outwards(sys._getframe(1)) if frame.f_code is self._tracer)
        options = tracer.f_locals["tracing_options"]
        owner = options.lock or graph
        if owner not in self._identities:
            self._identities[owner] = identify(options.python_function, options.name, site)
        identity = self._identities[owner]
        trace = self._traces[graph] = self._read(function, identity, owner)
        self._hand_over(function.name, graph, trace, site, duration_us)

        # A function that others call as they are traced is expected to see many shapes.
        is_nested = graph.outer_graph.building_function
        is_compiled = (options.attributes or {}).get("_XlaMustCompile")
        if not (is_nested or is_compiled or identity.is_tensorflows or trace.is_hollow):
            signature = trace.in_role("traced").signature
            self._reporter.trace(trace.name, duration_us, signature, site=site)

    def _add_gradient(
        self, _: FrameType, functions: Any, attrs: Any, forward_graph: Any, backwards_graph: Any
    ) -> None:
        if trace := self._traces.get(forward_graph):
            forward, backward = functions
            site = self._site(forward_graph)
            gradient = self._traces[backwards_graph] = trace.in_role("gradient")._replace(
                tensors=[]
            )
            self._hand_over(forward.name, forward_graph, trace.in_role("forward"), site)
            self._hand_over(backward.name, backwards_graph, gradient, site)

    def _hand_over(
        self, function: bytes, graph: Any, trace: _Trace, site: str, duration_us: int = 0
    ) -> None:
        inputs = [
            _InputStruct(encode(node), encode(path), argument, is_open)
            for node, path, argument, is_open in inputs_of(graph, trace.tensors)
        ]
        struct = _TraceStruct(
            function,
            encode(trace.name),
            encode(site),
            duration_us,
            trace.is_hollow,
            trace.signature.struct(),
            (_InputStruct * len(inputs))(*inputs),
            len(inputs),
        )
        self._add(ctypes.byref(struct))
