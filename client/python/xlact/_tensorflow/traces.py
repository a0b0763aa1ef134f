"""Hands each trace to the C hooks, which join it with the compilations that follow from it.

Nothing here runs when a function is merely called, and no frame of xlact's is on the stack while
the user's code is traced, where it would show in tracebacks and in the graph's debug information.
"""

from __future__ import annotations

import ctypes
import functools
import sys
import time
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int32, c_int64, c_size_t, c_void_p
from types import FrameType
from typing import Any, NamedTuple

from .. import _imports, _sites, _structs, _values
from .._library import declare, encode
from .._reporter import Reporter
from .._scopes import outwards
from .._signatures import Signature
from .arguments import Arguments, inputs_of
from .functions import identify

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


def _settings() -> dict[str, str]:
    context = _module("function_context").make_function_context().context
    return {"tf.distribute": "cross-replica"} if context.in_cross_replica_context else {}


class Traces:
    def __init__(self, reporter: Reporter, path: str) -> None:
        hooks = ctypes.PyDLL(path)
        self._add = declare(hooks, "xlact_tensorflow_trace", None, c_void_p)
        self._set_following = declare(hooks, "xlact_tensorflow_follow_traces", None, c_bool)
        self._reporter = reporter
        # By graph, and by the lock that each tf.function has of its own.
        self._starts_ns: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self._traces: weakref.WeakKeyDictionary[Any, _Trace] = weakref.WeakKeyDictionary()
        self._identities: weakref.WeakKeyDictionary[Any, tuple[str, bool]]
        self._identities = weakref.WeakKeyDictionary()

    def follow(self) -> None:
        with self._reporter.feature("traces"):
            self._tracer = _module("tracing_compilation")._create_concrete_function.__code__
            _module("transform").CONCRETE_FUNCTION_CALLBACKS.append(self._on_traced)
            self._set_following(True)
            self._after("trace_time", "function_type_utils", "to_arg_names", self._note_start)
            self._after(
                "gradients",
                "concrete_function",
                "_create_forward_backward_with_graph",
                self._add_gradient,
            )
        self._reporter.attached("traces")

    def _after(self, feature: str, module: str, name: str, note: Callable[..., None]) -> None:
        """Has `note` called with the caller's frame, the result and the arguments."""
        with self._reporter.feature(feature):
            function = getattr(_module(module), name)
            guarded = self._reporter.guarded(feature, note)

            @functools.wraps(function)
            def noted(*args: Any, **kwargs: Any) -> Any:
                try:
                    result = function(*args, **kwargs)
                except BaseException as error:
                    _imports.hide_own_frame(error)
                    raise
                guarded(sys._getframe(1), result, *args, **kwargs)
                return result

            setattr(_module(module), name, noted)
        self._reporter.attached(feature)

    def _note_start(self, caller: FrameType, *_: Any) -> None:
        """The names of the arguments are the last thing that TensorFlow needs before it traces."""
        if caller.f_code is self._tracer:
            self._starts_ns[caller.f_locals["func_graph"]] = time.perf_counter_ns()

    def _on_traced(self, function: Any) -> None:
        is_added = False
        with self._reporter.feature("traces"):
            self._add_trace(function)
            is_added = True
        if not is_added:
            self._set_following(False)

    def _add_trace(self, function: Any) -> None:
        now_ns = time.perf_counter_ns()
        duration_us = (now_ns - self._starts_ns.pop(function.graph, now_ns)) // 1000
        tracers = [frame for frame in outwards(sys._getframe(1)) if frame.f_code is self._tracer]
        if not tracers:
            return
        options = tracers[0].f_locals["tracing_options"]
        site = _sites.call_site()
        owner = options.lock or function.graph
        if owner not in self._identities:
            self._identities[owner] = identify(options.python_function, site)
        definition, is_tensorflows = self._identities[owner]

        trace = _Trace(options.name, Signature(definition, _values.serial(owner)), [], True)
        with self._reporter.feature("arguments"):
            arguments = Arguments(function.function_type)
            signature = trace.signature._replace(
                arguments=arguments.leaves, structures=arguments.structures, settings=_settings()
            )
            trace = _Trace(options.name, signature, arguments.tensors, arguments.is_hollow)
        self._hand_over(function.name, function.graph, trace, site, duration_us)
        self._traces[function.graph] = trace

        # A function that others call as they are traced is expected to see many shapes.
        is_compiled = (options.attributes or {}).get("_XlaMustCompile")
        if len(tracers) == 1 and not (is_compiled or is_tensorflows or trace.is_hollow):
            signature = trace.in_role("traced").signature
            self._reporter.trace(trace.name, duration_us, signature, site=site)

    def _add_gradient(
        self, _: FrameType, functions: Any, attrs: Any, forward_graph: Any, backwards_graph: Any
    ) -> None:
        if trace := self._traces.get(forward_graph):
            forward, backward = functions
            site = _sites.call_site()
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
