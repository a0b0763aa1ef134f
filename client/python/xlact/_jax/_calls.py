"""Which call of which function a compilation is for, read from JAX's frames."""

from __future__ import annotations

import collections
import functools
import inspect
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._signatures import Argument, Signature
from .._values import describe
from . import _arguments, _functions, _settings
from ._arguments import Parameters
from ._functions import Function
from ._stack import Stack, Variables, private

# Where a call of a jitted function enters Python, and where its jaxpr meets its operands.
_ENTRIES = ("cache_miss", "_python_pjit_helper")
_EXECUTION = "_pjit_call_impl_python"
_LOWERING = "_resolve_and_lower"

_FORWARD, _BACKWARD = "forward pass", "backward pass"
_TRACES = {
    "BatchTrace": "vmap",
    "JVPTrace": "jvp",
    "LinearizeTrace": _FORWARD,
    "JaxprTrace": _FORWARD,
}

# Control flow outside jit is a single op that holds the user's functions. These are the parameters
# that take them, and for each op the groups of its operands, with the parameter that counts each.
_BODIES = {
    "scan": ("f",),
    "map": ("f",),
    "fori_loop": ("body_fun",),
    "while_loop": ("body_fun", "cond_fun"),
    "cond": ("true_fun", "false_fun"),
    "_cond": ("true_fun", "false_fun"),
    "switch": ("branches",),
}
_CONTROL_FLOW = {
    "scan": (("closure", "num_consts"), ("carry", "num_carry"), ("xs", "")),
    "while": (("condition's closure", "cond_nconsts"), ("closure", "body_nconsts"), ("carry", "")),
    "cond": (("operands", ""),),
}

_ORIGINS_MAX = 1024
_FORWARD_MAX = 16


class Call(NamedTuple):
    """Words and numbers only, so that it may be kept."""

    function: Function
    arguments: Sequence[Argument] = ()
    structures: Mapping[str, str] = {}
    settings: Mapping[str, str] = {}
    transformations: tuple[str, ...] = ()  # those applied after jax.jit, the outermost first

    def signature(self) -> Signature:
        function, settings = self.function, dict(self.settings)
        if steps := self.transformations + function.transformations:
            settings["transformation"] = ", ".join(steps)
        return Signature(
            function.definition, function.object, self.arguments, self.structures, settings
        )


class _Callee(NamedTuple):
    """The part of a call that is known before its trace."""

    function: Function
    parameters: Parameters
    settings: Mapping[str, str]

    def call(self, tree: Any, arrays: list[Argument]) -> Call:
        structures = _arguments.structures(self.parameters, tree)
        values = [*self.parameters.static, *_arguments.nones(self.parameters, tree)]
        return Call(self.function, [*arrays, *values], structures, self.settings)


class _Origin:
    """What is known of a function, for a jaxpr of its that compiles when the call is over."""

    def __init__(self) -> None:
        self.function: Function | None = None
        self.forward_passes: collections.deque[Call] = collections.deque(maxlen=_FORWARD_MAX)
        self.last_differentiated: Call | None = None


@functools.lru_cache(maxsize=_ORIGINS_MAX)
def _origin(source: str) -> _Origin:
    return _Origin()


def _open(jaxpr: Any) -> Any:
    return getattr(jaxpr, "jaxpr", jaxpr)


def _source(jaxpr: Any) -> str:
    """JAX's "step at train.py:41", which a jaxpr hands on to those derived from it."""
    return str(_open(jaxpr).debug_info.func_src_info)


def _transformations(stack: Stack) -> tuple[str, ...]:
    found: list[str] = []
    for frame in stack.frames:
        name = frame.f_code.co_name
        if name.startswith("backward_pass"):
            return (*found, _BACKWARD)
        if name == "process_primitive":
            step = _TRACES.get(type(frame.f_locals["self"]).__name__)
            found += [step] if step else []
    return tuple(found)


def _jitted(function: object, info: Any, variables: Variables) -> _Callee:
    parameters = _arguments.parameters(
        info.fun_signature,
        variables["args"],
        variables["kwargs"],
        info.static_argnums,
        info.static_argnames,
    )
    identity = _functions.identify_jitted(function, variables["args"])
    return _Callee(identity, parameters, _settings.of_jit(info))


def _staged_callee(variables: Variables) -> _Callee:
    return _jitted(variables["jit_func"]._fun, variables["jit_func"]._jit_info, variables)


def _operands(paths: Sequence[str], operands: Variables, skipped: int = 0) -> list[Argument]:
    columns = operands["jaxpr"].in_avals, operands["in_shardings"], operands["args"]
    return _arguments.arrays(paths, *(column[skipped:] for column in columns))


def _numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name}[{i}]" for i in range(count)]


def _pmapped(
    variables: Variables, function: Any, static: Sequence[int], tree: Any, avals: Sequence[Any]
) -> Call:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        signature = None
    parameters = _arguments.parameters(signature, variables["args"], variables["kwargs"], static)
    arrays = _arguments.arrays(_arguments.leaf_paths(parameters, tree), avals)
    return _Callee(_functions.identify(function, under="pmap"), parameters, {}).call(tree, arrays)


def _pmap_by_itself(stack: Stack) -> Call:
    """Before JAX 0.8, pmap has a compiler of its own."""
    entry = stack.variables("cache_miss")
    function, _, _, static, *_ = entry["prepare_pmap_fn"].args
    avals = stack.variables("parallel_callable")["avals"]
    return _pmapped(entry, function, static, entry["p"].in_tree, avals)


def _pmap_by_jit(pmap: Variables, jitted: object, operands: Variables) -> Call:
    made = _functions.closure(pmap["infer_params"])
    tree, avals = _functions.closure(jitted)["in_tree"], operands["jaxpr"].in_avals
    return _pmapped(pmap, made["wrapped_fun"].f, made["static_broadcasted_tuple"], tree, avals)


def _bodies(stack: Stack) -> list[object]:
    """The functions given to the outermost call of control flow, since fori_loop calls scan."""
    for frame in reversed(stack.frames):
        names = _BODIES.get(frame.f_code.co_name, ())
        if names and "control_flow" in frame.f_code.co_filename:
            given: list[Any] = [frame.f_locals.get(name) for name in names]
            if all(body is not None for body in given):
                return list(given[0]) if names == ("branches",) else given
    return []


def _control_flow_paths(op: str, options: Variables, count: int) -> list[str]:
    paths: list[str] = []
    for group, counter in _CONTROL_FLOW[op]:
        paths += _numbered(group, options.get(counter, 0) if counter else count - len(paths))
    return paths


def _derived(name: str, source: str, arguments: list[Argument], steps: tuple[str, ...]) -> Call:
    """A jaxpr that runs with no call of its function in progress."""
    origin = _origin(source)
    if _BACKWARD in steps:
        # Its operands are residuals, which mean nothing to the user, so it takes the arguments of
        # its forward pass. Backward passes run in the reverse order of those.
        if origin.forward_passes:
            origin.last_differentiated = origin.forward_passes.pop()
        if origin.last_differentiated:
            return origin.last_differentiated._replace(transformations=steps)
    function = origin.function or _functions.from_source(name, source)
    # Several programs can come from one function, and their operands are not to be compared.
    part = f"{sum(bool(argument.dtype) for argument in arguments)}-operand part"
    return Call(function, arguments, transformations=(*steps, part))


def _remembered(source: str, call: Call) -> Call:
    origin = _origin(source)
    origin.function = call.function
    if _FORWARD in call.transformations:
        origin.forward_passes.append(call)
    return call


def _single_op(callers: Stack, jitted: object, operands: Variables) -> Call:
    op, count = operands["name"], len(operands["args"])
    options = _functions.closure(jitted)["params"]
    values = _arguments.static(
        {name: options[name] for name in options if "jaxpr" not in name and name != "branches"}
    )
    if op not in _CONTROL_FLOW:
        # JAX makes a function for each set of an op's options, so those are what changes.
        function = _functions.identify(jitted)._replace(object=0)
        return Call(function, _operands(_numbered("operands", count), operands) + values)

    arguments = _operands(_control_flow_paths(op, options, count), operands) + values
    body = options.get("jaxpr") or options.get("body_jaxpr") or options["branches"][-1]
    source, steps = _source(body), _transformations(callers)
    if _BACKWARD in steps or not (bodies := _bodies(callers)):
        return _derived(source.partition(" at ")[0], source, arguments, steps)
    function = _functions.identify(*bodies, under=op)
    return _remembered(source, Call(function, arguments, transformations=steps))


def _executed(stack: Stack, operands: Variables) -> Call:
    entry, callers = stack.variables(*_ENTRIES), stack.outside(*_ENTRIES)
    steps, source = _transformations(stack.inside(*_ENTRIES)), _source(operands["jaxpr"])
    if "p" not in entry or entry["p"].params["name"] != operands["name"] or _BACKWARD in steps:
        paths = _numbered("operands", len(operands["args"]))
        return _derived(operands["name"], source, _operands(paths, operands), steps)

    function, inferred = entry["fun"], entry["p"]
    if inspect.getattr_static(function, "_apply_primitive", False):
        return _single_op(callers, function, operands)
    if "infer_params" in (pmap := callers.variables("wrapped")):
        call = _pmap_by_jit(pmap, function, operands)
    else:
        # The operands have the axes that vmap adds, which the function's own arguments lack.
        arrays = _operands(inferred.arg_names, operands, len(inferred.consts))
        call = _jitted(function, entry["jit_info"], entry).call(inferred.in_tree, arrays)
    if call.function.eager and callers.variables("_shard_map_impl"):
        # Outside jit, it compiles each op of its function by itself, as a function with no name.
        call = call._replace(function=call.function._replace(name="shard_map"))
    return _remembered(source, call._replace(transformations=steps))


class Calls:
    def __init__(self) -> None:
        for name in (_EXECUTION, _LOWERING, "jit_trace", "jit_lower"):
            getattr(private("pjit"), name)
        self._traced: weakref.WeakKeyDictionary[Any, _Callee] = weakref.WeakKeyDictionary()

    def note_trace(self, stack: Stack) -> None:
        """`f.trace(x)` has returned, and its arguments are gone, by the time of `.lower()`."""
        if variables := stack.inside(*_ENTRIES).variables("jit_trace"):
            self._traced[_open(stack.innermost["jaxpr"])] = _staged_callee(variables)

    def lowered_ahead_of_time(self, stack: Stack) -> Call | None:
        stack = stack.inside(_EXECUTION, "parallel_callable")
        operands, traced = stack.variables(_LOWERING), stack.variables("lower").get("self")
        if not operands or traced is None:
            return None
        if "infer_params" in (pmap := stack.outside("lower").variables("lower")):
            return _pmap_by_jit(pmap, pmap["jitted_f"], operands)
        jaxpr = _open(operands["jaxpr"])
        variables = stack.variables("jit_lower")
        callee = _staged_callee(variables) if variables else self._traced.get(jaxpr)
        if callee is None:
            return None
        tree = getattr(traced, "_in_tree", None) or traced.in_tree
        paths = jaxpr.debug_info.arg_names or _arguments.leaf_paths(callee.parameters, tree)
        return callee.call(tree, _operands(paths, operands))

    def in_progress(self, stack: Stack) -> Call | None:
        """None for `lowered.compile()`, which is no call."""
        if stack.inside(_EXECUTION).variables("parallel_callable"):
            return _pmap_by_itself(stack)
        operands = stack.variables(_EXECUTION)
        return _executed(stack, operands) if operands else None


def compiler_options(stack: Stack) -> dict[str, str]:
    options = stack.innermost.get("compiler_options")
    return {"compiler_options": describe(options)} if options else {}
