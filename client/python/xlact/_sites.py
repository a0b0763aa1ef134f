"""Where in the user's own code something is."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable
from types import CodeType, FrameType

from ._frameworks import ADAPTERS
from ._scopes import outwards

_STANDARD_LIBRARY = (os.path.dirname(os.__file__) + os.sep, "<frozen ")
_OWN_PACKAGE = os.path.dirname(__file__) + os.sep
_PACKAGE_DIRECTORIES = frozenset(("site-packages", "dist-packages"))
_FRAMEWORKS = frozenset((*ADAPTERS, "flax", "jaxlib", "keras", "tf_keras", "IPython", "ipykernel"))

# How near a file is to the user.
_PLUMBING, _INSTALLED, _OWN = range(3)


@functools.lru_cache(maxsize=4096)
def _place(path: str) -> tuple[int, str]:
    """With the shortest spelling of the path that its reader will know."""
    parts = path.split(os.sep)
    for i in reversed(range(len(parts) - 1)):
        if parts[i] in _PACKAGE_DIRECTORIES:
            plumbing = parts[i + 1] in _FRAMEWORKS or path.startswith(_OWN_PACKAGE)
            return _PLUMBING if plumbing else _INSTALLED, os.sep.join(parts[i + 1 :])
    if path.startswith((*_STANDARD_LIBRARY, _OWN_PACKAGE)):
        return _PLUMBING, path
    if parts[-1].startswith("__autograph_generated_file"):
        return _PLUMBING, path
    try:
        return _OWN, path.removeprefix(os.path.join(os.getcwd(), ""))
    except OSError:
        return _OWN, path


def spell(path: str, line: int | None) -> str:
    return f"{_place(path)[1]}:{line or 0}"


def definition(code: CodeType) -> str:
    return spell(code.co_filename, code.co_firstlineno)


def _is_launcher(path: str) -> bool:
    """The script that pip writes for a package's command, which only calls that package."""
    return os.path.dirname(path) == os.path.dirname(sys.executable)


def nearest(stack: Iterable[tuple[str, int | None]]) -> str:
    """The first line of the user's; or else of a package that is no framework; or else ""."""
    installed = ""
    for path, line in stack:
        nearness = _place(path)[0]
        if nearness == _OWN and not _is_launcher(path):
            return spell(path, line)
        if nearness == _INSTALLED and not installed:
            installed = spell(path, line)
    return installed


def call_site(frame: FrameType | None = None) -> str:
    callers = outwards(frame or sys._getframe(1))
    return nearest((caller.f_code.co_filename, caller.f_lineno) for caller in callers)
