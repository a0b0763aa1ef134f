"""JAX's own frames. Its events give only a name, and the rest is in the variables of their callers.

Reading frames, where a wrapper would add one, leaves tracebacks and HLO metadata as they are.
"""

from __future__ import annotations

import functools
import itertools
import os
import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any

from .._scopes import outwards

Variables = Mapping[str, Any]

_ANNOUNCERS = frozenset(("record_scalar", "record_event_time_span", "__enter__", "__exit__"))


def private(name: str) -> Any:
    """A module that `import jax` has imported."""
    return sys.modules[f"jax._src.{name}"]


@functools.cache
def _directory() -> str:
    return os.path.join(sys.modules["jax"].__path__[0], "")


def is_jax_file(path: str) -> bool:
    return path.startswith(_directory())


def _is_jax_frame(frame: FrameType) -> bool:
    return is_jax_file(frame.f_code.co_filename)


class Stack:
    """A run of frames, the innermost first. It holds the job's tensors, so nothing keeps one."""

    def __init__(self, frames: list[FrameType]) -> None:
        self.frames = frames

    @classmethod
    def of_listener(cls) -> Stack:
        """From the function whose phase is being announced, out to the code that called JAX."""
        frames = itertools.dropwhile(
            lambda frame: not _is_jax_frame(frame) or frame.f_code.co_name in _ANNOUNCERS,
            outwards(sys._getframe(1)),
        )
        return cls(list(itertools.takewhile(_is_jax_frame, frames)))

    def _index(self, names: tuple[str, ...]) -> int:
        found = (i for i, frame in enumerate(self.frames) if frame.f_code.co_name in names)
        return next(found, len(self.frames))

    def inside(self, *names: str) -> Stack:
        """The frames that the innermost function with one of these names has called."""
        return Stack(self.frames[: self._index(names)])

    def outside(self, *names: str) -> Stack:
        return Stack(self.frames[self._index(names) + 1 :])

    def variables(self, *names: str) -> Variables:
        """Those of the innermost function with one of these names; none if there is none."""
        i = self._index(names)
        return self.frames[i].f_locals if i < len(self.frames) else {}

    @property
    def innermost(self) -> Variables:
        return self.frames[0].f_locals
