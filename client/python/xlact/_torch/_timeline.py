"""Divides a compilation's time among phases, by the nested spans that PyTorch itself times."""

from __future__ import annotations

import collections
import dataclasses
import time
from typing import NamedTuple

# The spans that begin a phase. Any other belongs to the phase around it.
_PHASES = {
    "backend_compile": "backend",
    "create_aot_dispatcher_function": "aot_autograd",
    "AOTAutogradCache.inductor_load": "cache",
    "CacheBase.get_system.triton_key": "cache",
    "inductor_codecache_torch_key": "cache",
    "_recursive_pre_grad_passes": "inductor",
    "_recursive_joint_graph_passes": "inductor",
    "compile_fx.<locals>.fw_compiler_base": "inductor",
    "compile_fx.<locals>.bw_compiler": "inductor",
    "inductor_compile": "inductor",
    "GraphLowering.codegen": "codegen",
    "PyCodeCache.load_by_key_path": "kernels",
    "async_compile.wait": "kernels",
    "build_guards": "guards",
}


def _now_us() -> int:
    return time.monotonic_ns() // 1000


@dataclasses.dataclass
class _Span:
    name: str
    phase: str
    start_us: int = dataclasses.field(default_factory=_now_us)
    nested_us: int = 0


class Pass(NamedTuple):
    name: str
    phase: str
    duration_us: int
    nested_us: int


class Timeline:
    def __init__(self, phase: str) -> None:
        self._open = [_Span("", phase)]
        self.phases_us: collections.Counter[str] = collections.Counter()

    def enter(self, name: str) -> None:
        self._open.append(_Span(name, _PHASES.get(name, self._open[-1].phase)))

    def leave(self, name: str) -> list[Pass]:
        """Ends the innermost span of that name, and any that PyTorch has left open inside it."""
        ended: list[Pass] = []
        while any(span.name == name for span in self._open):
            span = self._open.pop()
            duration_us = _now_us() - span.start_us
            self.phases_us[span.phase] += duration_us - span.nested_us
            if self._open:
                self._open[-1].nested_us += duration_us
            ended.append(Pass(span.name, span.phase, duration_us, span.nested_us))
            if span.name == name:
                break
        return ended

    def finish(self) -> int:
        """Returns the whole time, which the phases add up to."""
        return self.leave("")[-1].duration_us
