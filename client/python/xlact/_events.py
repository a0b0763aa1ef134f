"""Events of the job's own, and the barrier."""

from __future__ import annotations

import ctypes
import enum
from typing import Any

from . import _frameworks, _library, _scopes, _structs
from ._library import encode

_INT_MAX = 2**31 - 1


class WarningKind(enum.IntEnum):
    """The kinds of remark: XLA's, and from 1000 xlact's own."""

    NONE = 0
    INACCURATE_OPERATION = 1
    SLOW_OPERATION = 2
    UNIMPLEMENTED_OPERATION = 3
    SLOW_IMAGE_RESIZE_DIMENSIONS = 4
    MEGAMORPHIC_FUNCTION = 5
    UNREADABLE_MESSAGE = 1000
    RECOMPILE_STORM = 1001
    GRAPH_BREAK = 1002
    RECOMPILE_LIMIT = 1003


def broadcast(
    library: _library.Library, function: Any, event: ctypes.Structure, inner_scope: bytes = b""
) -> None:
    mark = library.push(b"::".join(filter(None, (_scopes.unpushed_text(), inner_scope))))
    try:
        function(ctypes.byref(event), ctypes.sizeof(event))
    finally:
        library.pop(mark)


def broadcast_compilation(
    name: str,
    compile_time_us: int,
    *,
    compile_count: int = 1,
    cumulative_compile_time_us: int | None = None,
    used_persistent_cache: bool = False,
    cluster_name: str = "",
    site: str = "",
) -> None:
    """Records a compilation that has just ended. The cumulative time defaults to its own."""
    if cumulative_compile_time_us is None:
        cumulative_compile_time_us = compile_time_us
    event = _structs.Compilation(
        name=encode(name),
        compile_count=compile_count,
        compile_time_us=compile_time_us,
        cumulative_compile_time_us=cumulative_compile_time_us,
        used_persistent_cache=used_persistent_cache,
        cluster_name=encode(cluster_name),
        site=encode(site),
    )
    if library := _library.load():
        broadcast(library, library.compilation, event)


def broadcast_remark(
    warning: int, debug_information: str, *, name: str = "", site: str = ""
) -> None:
    """Records a remark. `warning` is an `xlact.WarningKind`; other numbers are kept as they are."""
    event = _structs.Remark(warning, encode(debug_information), encode(name), encode(site))
    if library := _library.load():
        broadcast(library, library.remark, event)


def flush(timeout: float = 1.0) -> bool:
    """Waits at most `timeout` seconds, and says whether all events so far are committed."""
    library = _library.load()
    if library is None:
        return _frameworks.DISABLED
    return bool(library.flush(int(max(0, min(timeout * 1000, _INT_MAX)))) == 0)
