"""The adapter for JAX. It runs while JAX traces, lowers or compiles, and never on a cached call."""

from __future__ import annotations

from types import ModuleType

from .. import _library
from .._reporter import Reporter
from ._compilations import Compilations


def attach(jax: ModuleType) -> None:
    if library := _library.load():
        Compilations(Reporter(library, "jax", str(getattr(jax, "__version__", "")))).listen()
