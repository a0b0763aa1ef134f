"""What a frame is compiled for: the inputs that its guards pin down, and PyTorch's settings."""

from __future__ import annotations

import enum
import itertools
import re
import sys
from collections.abc import Iterable
from typing import Any

from .. import _values
from .._signatures import Argument
from ._hooks import torch
from ._sources import MISSING, Found, Scope, is_a

_PINNING_GUARDS = frozenset(
    (
        "BOOL_MATCH",
        "CONSTANT_MATCH",
        "DICT_KEYS_MATCH",
        "EQUALS_MATCH",
        "ID_MATCH",
        "NONE_MATCH",
        "SEQUENCE_LENGTH",
        "TENSOR_MATCH",
    )
)
_PINNED_SYMBOL = re.compile(r"(L\[[^ ()]*) == -?\d+")
_WITHHELD = re.compile(r"\benvironb?\b|^___stack\d+\[")
_SOURCES_MAX = 512
_INPUTS_MAX = 128
_MODULE_STATE_MAX = 16
_KEYS_MAX = 64


def is_array(value: object) -> bool:
    """Dynamo takes a NumPy scalar for a tensor too."""
    numpy = sys.modules.get("numpy")
    kinds = (numpy.ndarray, numpy.number, numpy.bool_) if numpy else ()
    return is_a(value, torch.Tensor, *kinds)


def is_container(value: object) -> bool:
    return is_a(value, list, tuple, dict)


def is_constant(value: object) -> bool:
    kinds = (int, float, complex, str, bytes, range, enum.Enum, torch.dtype, torch.device)
    return value is None or (is_a(value, *kinds) and not is_array(value))


def is_withheld(path: str) -> bool:
    """The environment; and what is in the result of a graph break, as `tolist()` makes one."""
    return bool(_WITHHELD.search(path))


def pinned_sources(guards: Iterable[Any]) -> list[str]:
    """A number that dynamo has made symbolic has a guard on its type alone, and is left out."""
    sources = set()
    for guard in guards:
        kind = guard.create_fn_name()
        if kind in _PINNING_GUARDS and not guard.name.startswith("G['__"):
            sources.add(guard.name)
        elif kind == "SHAPE_ENV":
            tests = map(_PINNED_SYMBOL.fullmatch, guard.code_list or ())
            sources.update(test[1] for test in tests if test)
    return sorted(sources, key=lambda source: (len(source), source))[:_SOURCES_MAX]


def _word(value: object) -> str:
    return str(value).removeprefix("torch.")


def _array(path: str, value: Any) -> Argument:
    if not is_a(value, torch.Tensor):
        value = sys.modules["numpy"].asarray(value)
        return Argument(path, value.dtype.name, value.shape)
    tensor = torch._C.TensorBase
    with torch._C.DisableTorchFunction():
        sizes = () if tensor.is_nested.__get__(value) else tensor.size(value)
        shape = [size if type(size) is int else -1 for size in sizes]
        dtype, device = tensor.dtype.__get__(value), tensor.device.__get__(value)
    return Argument(path, _word(dtype), shape, placement=str(device))


def _traits(value: Any, shape: Iterable[int]) -> str:
    """What else a tensor's guard tests, where it is not as usual."""
    if not is_a(value, torch.Tensor):
        return ""
    tensor = torch._C.TensorBase
    with torch._C.DisableTorchFunction():
        is_dense = tensor.layout.__get__(value) is torch.strided and not tensor.is_nested.__get__(
            value
        )
        traits = {
            _values.type_name(type(value)): type(value) is not torch.Tensor,
            "requires_grad": tensor.requires_grad.__get__(value),
            # To ask this of symbolic sizes would add a guard.
            "not contiguous": is_dense and -1 not in shape and not tensor.is_contiguous(value),
        }
    return " ".join(name for name, holds in traits.items() if holds)


def _nesting(value: Any) -> str:
    name = _values.type_name(type(value))
    if is_a(value, dict):
        return f"{name} of {_values.describe(list(itertools.islice(dict.keys(value), _KEYS_MAX)))}"
    return f"{name} of {list.__len__(value) if is_a(value, list) else tuple.__len__(value)}"


def _chosen(scope: Scope, sources: Iterable[str]) -> list[Found]:
    """A model has thousands of parameters and attributes, which would bury what it was given."""
    order = {f"L[{name!r}]": place for place, name in enumerate(scope.variables)}
    inputs, state = [], []
    for source in sources:
        found = scope.find(source)
        if (
            not found
            or found.value is MISSING
            or ("._" if found.in_module else ".__") in found.path
        ):
            continue
        if found.in_module:
            state.append(found)
        else:
            inputs.append((order.get(source[: source.find("]") + 1], len(order)), found))
    inputs.sort(key=lambda entry: entry[0])
    return [found for _, found in inputs[:_INPUTS_MAX]] + state[:_MODULE_STATE_MAX]


def inputs(
    scope: Scope, sources: Iterable[str] | None, blamed: Iterable[str]
) -> tuple[list[Argument], dict[str, str]]:
    """Arguments and structures. Without `sources`, as after a failure, the frame's own arrays."""
    if sources is None:
        sources = [f"L[{name!r}]" for name, value in scope.variables.items() if is_array(value)]
    arguments, structures = {}, {}
    for path, value, _ in (*_chosen(scope, sources), *filter(None, map(scope.seen.get, blamed))):
        if is_array(value):
            arguments[path] = _array(path, value)
            # Of earlier compilations that are equally close, one that differs in these too is
            # not the one to blame. A path in angle brackets counts only in such a tie.
            if traits := _traits(value, arguments[path].shape):
                structures[f"<{path}>"] = traits
        elif is_withheld(path):
            continue
        elif is_a(value, torch.dtype, torch.device):
            arguments[path] = Argument(path, value=_word(value))
        elif is_constant(value):
            arguments[path] = Argument(path, value=_values.describe(value))
        elif is_container(value):
            structures[path] = _nesting(value)
    return list(arguments.values()), structures


def settings() -> dict[str, str]:
    """Under the names that dynamo's guards give them. Most are left out while they are off."""
    devices = [device for device in ("cpu", "cuda", "xpu") if torch.is_autocast_enabled(device)]
    modes = torch.overrides._get_current_function_mode_stack()
    dtype = torch.get_default_dtype()
    found = {
        "grad_mode": torch.is_grad_enabled() or "False",
        "inference_mode": torch.is_inference_mode_enabled(),
        "autocast": " ".join(f"{it}:{_word(torch.get_autocast_dtype(it))}" for it in devices),
        "default_dtype": dtype is not torch.float32 and dtype,
        "deterministic_algorithms": torch.are_deterministic_algorithms_enabled(),
        "num_threads": torch.get_num_threads(),
        "torch_function_modes": " ".join(_values.type_name(type(mode)) for mode in modes),
    }
    return {name: _word(value) for name, value in found.items() if value}
