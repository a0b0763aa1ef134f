"""Which of the user's functions a frame stands for."""

from __future__ import annotations

import functools
import inspect
import re
import types
from collections.abc import Mapping
from typing import Any, NamedTuple

from .. import _sites, _values
from ._hooks import torch

_RESUMED = re.compile(r"torch_dynamo_resume_in_.*_at_(\d+)")
_WRAPPER_NAME = re.compile("inner|wrap|decorat")
_PASSES_ALL_ON = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_WRAPPERS_MAX = 16


class Function(NamedTuple):
    name: str
    definition: str
    object: int


class Naming(NamedTuple):
    function: Function
    aliases: Mapping[str, str] = {}  # the user's names for a wrapper's variables, as for "args[0]"
    keywords: str = ""  # the dictionary in which a wrapper has its keyword arguments


def plain_naming(code: types.CodeType) -> Naming:
    return Naming(Function(code.co_name, _sites.definition(code), _values.serial(code)))


def _code_of(target: Any, is_callee: bool) -> tuple[types.CodeType, object] | None:
    """What a call of `target` runs beneath any decorators, and the object that it is bound to."""
    owner = None
    if type(target) is functools.partial:
        target = target.func
    if issubclass(type(target), torch.nn.Module):
        owner, target = target, inspect.getattr_static(type(target), "forward")
    elif type(target) is types.MethodType:
        owner, target = target.__self__, target.__func__
    elif is_callee:
        call = inspect.getattr_static(type(target), "__call__", None)
        owner, target = (target, call) if type(call) is types.FunctionType else (None, target)
    code = None
    for _ in range(_WRAPPERS_MAX):
        if type(target) is types.FunctionType:
            code, target = target.__code__, target.__dict__.get("__wrapped__")
    return (code, owner) if code else None


def _name(code: types.CodeType, owner: object) -> str:
    if owner is not None:
        return f"{_values.type_name(type(owner))}.{code.co_name}"
    qualified: str = getattr(code, "co_qualname", code.co_name)
    return qualified.rpartition("<locals>.")[2]


def _wrapper_naming(wrapper: types.CodeType, variables: Mapping[str, Any]) -> Naming | None:
    """One wrapper's code serves many functions, such as all of PyTorch's own modules."""
    if ~wrapper.co_flags & _PASSES_ALL_ON or not _WRAPPER_NAME.search(wrapper.co_name):
        return None
    held = {name: variables.get(name) for name in wrapper.co_freevars}
    # Any object may be callable, so one counts only if the wrapper holds nothing else.
    called = {name: it for name in held if (it := _code_of(held[name], len(held) == 1))}
    if len(held) == 1 and type(builtin := next(iter(held.values()))) is types.BuiltinFunctionType:
        plain = plain_naming(wrapper).function
        return Naming(plain._replace(name=builtin.__name__))
    if len(called) != 1:
        return None
    variable, (code, owner) = called.popitem()
    args, kwargs = wrapper.co_varnames[wrapper.co_argcount + wrapper.co_kwonlyargcount :][:2]
    parameters = code.co_varnames[wrapper.co_argcount + (owner is not None) : code.co_argcount]
    if type(target := held[variable]) is functools.partial:
        parameters, target = parameters[len(target.args) :], None
    aliases = {f"{args}[{i}]": parameter for i, parameter in enumerate(parameters)}
    if owner is None:
        owner = variables.get("self")
    elif owner is target:
        aliases[variable] = "self"

    # After a graph break the function is compiled as a frame of its own too, which is no recompile.
    definition = f"{_sites.definition(code)} via {_sites.definition(wrapper)}"
    return Naming(Function(_name(code, owner), definition, _values.serial(code)), aliases, kwargs)


def naming(code: types.CodeType, variables: Mapping[str, Any]) -> Naming:
    resumed = _RESUMED.fullmatch(code.co_name)
    resumptions = torch._dynamo.resume_execution.ContinueExecutionCache
    written = resumptions.generated_code_metadata[code].code if resumed else code
    found = _wrapper_naming(written, variables)
    if not found:
        owner = variables.get("self") if written.co_varnames[:1] == ("self",) else None
        found = Naming(plain_naming(written).function._replace(name=_name(written, owner)))
    if not resumed:
        return found

    # Both arms of a branch resume at its line, each with code of its own.
    siblings = [
        it for it in resumptions.cache.get(written, {}).values() if it.co_name == code.co_name
    ]
    place = next((i for i, sibling in enumerate(siblings, 1) if sibling is code), 1)
    name = f"{found.function.name} (after line {resumed[1]}{f', #{place}' * (place > 1)})"
    return found._replace(function=found.function._replace(name=name))
