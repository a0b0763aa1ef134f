"""A post-import hook, which imports nothing itself."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_waiting: "dict[str, Callable[[str], None]]" = {}


def hide_own_frame(error: BaseException) -> None:
    """Before a bare `raise`: the traceback then reads as it does without the wrapper."""
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next


class _Loader:
    """Stands in for a module's loader until the module runs, and leaves no trace in it."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: "ModuleType") -> None:
        if self._spec.loader is self:  # type: ignore[comparison-overlap]
            self._spec.loader = module.__loader__ = self._loader
        try:
            self._loader.exec_module(module)
        except BaseException as error:
            hide_own_frame(error)
            raise
        name = self._spec.name
        if name in sys.modules and (callback := _waiting.pop(name, None)):
            callback(name)


class _Finder:
    """Asks the finders behind it. It stays in sys.meta_path, which other threads may be reading."""

    def __init__(self) -> None:
        self._asking: set[str] = set()

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        # Another hook of this kind may ask all the finders in turn, and so this one again.
        if name not in _waiting or name in self._asking:
            return None
        self._asking.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        finally:
            self._asking.discard(name)
        # A directory that merely has the name is a namespace package, with no origin.
        if spec and spec.origin and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec)  # type: ignore[assignment]
        return spec


_finder = _Finder()


def when_imported(name: str, callback: "Callable[[str], None]") -> None:
    """Calls `callback(name)` once: now if the module is there, else when its import succeeds."""
    if sys.modules.get(name) is not None:
        callback(name)
        return
    _waiting[name] = callback
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
