"""The configuration that is part of JAX's cache key, where it is not as it was at first."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._values import shorten
from ._placements import spell
from ._stack import private

# These follow from the transformations, which a signature names itself.
_IMPLIED = frozenset(("axis_env_state", "check_vma"))
_PLAIN_NAMES = {
    "mesh_context_manager": "with mesh",
    "abstract_mesh_context_manager": "abstract mesh",
    "compute_on_context_manager": "compute_on",
    "xla_metadata_context_manager": "xla_metadata",
}


def _trace_context() -> Iterator[tuple[str, object]]:
    config = private("config")
    if hasattr(config, "trace_context_names"):
        names = config.trace_context_names()
    else:
        # The function is `return (enable_x64.value, ...)`, so its code lists the options.
        used = [name for name in config.trace_context.__code__.co_names if name != "value"]
        names = [getattr(getattr(config, name), "_name", name) for name in used]
    values = config.trace_context()
    if len(names) != len(values):
        raise ValueError("the trace context does not match its names")
    yield from zip(names, values)
    yield "mesh", config.device_context.value


def _spell(name: str, value: Any) -> str:
    if name == "xla_metadata_context_manager":
        value = getattr(value, "val", None) or None
    if type(value) is tuple:
        return shorten(", ".join(map(spell, value))) or "None"
    return spell(value)


class Settings:
    def __init__(self) -> None:
        self._defaults: dict[tuple[str, int], str] = {}
        self.changed()

    def changed(self) -> dict[str, str]:
        """For the calling thread. An option added by a later import starts as it is first seen."""
        found = {}
        seen: dict[str, int] = {}
        for name, value in _trace_context():
            if name in _IMPLIED:
                continue
            # Each jax.make_user_context() has the same name.
            repeats = seen[name] = seen.get(name, -1) + 1
            words = _spell(name, value)
            if self._defaults.setdefault((name, repeats), words) != words:
                found[f"{name} {repeats}" if repeats else _PLAIN_NAMES.get(name, name)] = words
        return found


def of_jit(info: Any) -> dict[str, str]:
    """The options of jax.jit, but for `in_shardings`, which are the arguments' placements."""
    outputs, unspecified = info.out_shardings_leaves, private("sharding_impls").UNSPECIFIED
    specified = any(leaf is not None and leaf is not unspecified for leaf in outputs)
    options = {
        "donate_argnums": info.donate_argnums or info.donate_argnames,
        "out_shardings": tuple(outputs) if specified else None,
        "keep_unused": info.keep_unused,
        "device": info.device,
        "backend": info.backend,
    }
    return {name: _spell(name, value) for name, value in options.items() if value}
