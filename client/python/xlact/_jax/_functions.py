"""The user's function inside the callable that JAX was given. None of the user's code runs."""

from __future__ import annotations

import functools
import os
import weakref
from collections.abc import Iterator
from inspect import getattr_static
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from .. import _sites, _values
from ._stack import is_jax_file

_LAYERS_MAX = 64
_SEARCHED_ITEMS = 8
_FLAX = f"{os.sep}flax{os.sep}"


class Function(NamedTuple):
    name: str
    definition: str = ""
    object: int = 0
    eager: bool = False
    transformations: tuple[str, ...] = ()  # those applied before jax.jit, the outermost first


def _free_variables(function: FunctionType) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())
    return {name: cell.cell_contents for name, cell in cells}


def _lifted(layer: object) -> object:
    """The method that Linen's `nn.jit` calls through a function of its own, if this is that."""
    if type(layer) is not FunctionType or layer.__code__.co_name != "core_fn":
        return None
    variables = _free_variables(layer) if _FLAX in layer.__code__.co_filename else {}
    return variables.get("class_fn") or variables.get("fn")


def _unmarked(layer: object) -> object:
    """What a wrapper with no `__wrapped__` calls: a decorator of the user's, or checkify's."""
    if type(layer) is not FunctionType:
        return None
    if is_jax_file(layer.__code__.co_filename):
        return _free_variables(layer).get("f") if layer.__code__.co_name == "checked_fun" else None
    if layer.__name__ == "grad_wrapper" and _FLAX in layer.__code__.co_filename:
        return _free_variables(layer).get("f")
    return _values.decorated(layer)


def _layers(layer: Any) -> Iterator[Any]:
    """The callable, then what each layer calls."""
    for _ in range(_LAYERS_MAX):
        yield layer
        kind = type(layer)
        if kind is MethodType:
            layer = layer.__func__
        elif issubclass(kind, functools.partial):
            layer = vars(functools.partial)["func"].__get__(layer)
        elif (wrapped := getattr_static(layer, "__wrapped__", None)) is not None:
            layer = wrapped
        elif (method := _lifted(layer)) is not None:
            layer = method
        elif (inner := _unmarked(layer)) is not None:
            layer = inner
        elif type(call := getattr_static(kind, "__call__", None)) is FunctionType:
            layer = call
        else:
            return


def _python_functions(given: object) -> list[FunctionType]:
    return [layer for layer in _layers(given) if type(layer) is FunctionType]


def closure(given: object) -> dict[str, Any]:
    """That of its innermost function, which is one of JAX's."""
    return _free_variables(_python_functions(given)[-1])


def _name(given: object) -> str:
    for layer in _layers(given):
        if type(method := _lifted(layer)) is FunctionType:
            return method.__qualname__.rpartition("<locals>.")[2].removesuffix(".__call__")
    # The layers around such a wrapper have taken its name too.
    wrappers = {it.__code__.co_name for it in _python_functions(given) if _unmarked(it) is not None}
    for layer in _layers(given):
        kind = type(layer)
        name = layer.__name__ if kind is FunctionType else getattr_static(layer, "__name__", None)
        if type(name) is str and name.startswith("<unnamed"):  # JAX's wrapper of a callable object
            continue
        if type(name) is str and name in wrappers:
            continue
        if type(name) is str:
            return name
        if kind is not MethodType and not issubclass(kind, functools.partial):
            return _values.type_name(kind)
    return _values.type_name(type(given))


def _definition(given: object, code: CodeType) -> str:
    """Every Flax model has the same `apply` and `init`, so its `__call__` tells it from others."""
    if _FLAX in code.co_filename:
        for layer in _layers(given):
            if type(layer) is MethodType and (calls := _python_functions(layer.__self__)):
                return _sites.definition(calls[-1].__code__)
    return _sites.definition(code)


def _transformations(wrappers: list[FunctionType]) -> Iterator[str]:
    """JAX's wrapper for `grad` is `grad.<locals>.grad_f`, inside one that filters tracebacks."""
    for wrapper in wrappers:
        code = wrapper.__code__
        if code.co_name == "grad_wrapper" and _FLAX in code.co_filename:
            yield "grad"
        if not is_jax_file(code.co_filename) or code.co_name == "checked_fun":
            continue
        if code.co_filename.endswith("traceback_util.py"):
            filtered = _free_variables(wrapper).get("fun")
            if type(filtered) is not FunctionType or not is_jax_file(filtered.__code__.co_filename):
                continue
            code = filtered.__code__
        name = getattr(code, "co_qualname", code.co_name).partition(".")[0].lstrip("_")
        yield "named_call" if name == "ExtendNameStackContextManager" else name


_live_methods: weakref.WeakValueDictionary[tuple[int, int], MethodType]
_live_methods = weakref.WeakValueDictionary()


def _serial(given: object) -> int:
    """Each `model.apply` is a new object, which shares code with an equal one that is alive."""
    if type(given) is MethodType:
        given = _live_methods.setdefault((id(given.__self__), id(given.__func__)), given)
    return _values.serial(given)


@functools.lru_cache(maxsize=1 << 16)
def _first_object(function: Function) -> list[int]:
    return []


def identify(given: object, *companions: object, under: str = "") -> Function:
    """`under` takes jit's place, and compiles `companions` too, as a loop does its condition."""
    function = Function(_name(given), transformations=(under,) if under else ())
    if layers := _python_functions(given):
        function = function._replace(
            definition=_definition(given, layers[-1].__code__),
            eager=is_jax_file(layers[-1].__code__.co_filename),
            transformations=(*function.transformations, *_transformations(layers[:-1])),
        )
    # jit(f) and jit(grad(f)) differ by a transformation, and neither is f made again. So the first
    # object of each is number 0, and only later ones are new.
    number = hash(tuple(map(_serial, (given, *companions))))
    first = _first_object(function)
    if not first:
        first.append(number)
    return function._replace(object=0 if number == first[0] else number % 2**64)


def _functions_within(value: Any, depth: int = 4) -> Iterator[FunctionType]:
    if type(value) is FunctionType:
        yield value
    elif type(value) is tuple and depth:
        for item in value[:_SEARCHED_ITEMS]:
            yield from _functions_within(item, depth - 1)


def identify_jitted(given: object, args: tuple[object, ...]) -> Function:
    """Equinox jits a stand-in that takes the function's name, and the function as an argument."""
    if type(given) is FunctionType and given.__name__ != given.__code__.co_name:
        for function in _functions_within(args):
            if function.__qualname__ == given.__qualname__:
                return identify(function, given)
    return identify(given)


def from_source(name: str, source: str) -> Function:
    """For a jaxpr whose function was never seen. `source` is JAX's "step at train.py:41"."""
    path, _, line = source.partition(" at ")[2].rpartition(":")
    if not line.isdigit():
        return Function(name)
    return Function(name, _sites.spell(path, int(line)), eager=is_jax_file(path))
