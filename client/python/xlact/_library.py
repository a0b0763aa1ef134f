"""libxlact, through ctypes. Importing this module loads nothing; `load()` does."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from . import _frameworks, _imports, _layout, _program, _structs

_WORKER_FLUSH_MS = 100
_CONNECT_MS = 100
_DAEMON_START_S = 1


def encode(text: str) -> bytes:
    """Any str as a C string: a NUL or a lone surrogate is written as its escape."""
    return text.encode(errors="backslashreplace").replace(b"\0", b"\\x00")


def declare(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    function = library[name]
    function.restype, function.argtypes = result, arguments
    return function


class Library:
    def __init__(self, path: str) -> None:
        # What may wait gives up the GIL. The rest keeps it, since getting it back can take 5 ms.
        waits, quick = ctypes.CDLL(path), ctypes.PyDLL(path)
        sized = (c_int, c_void_p, c_size_t)
        self.push = declare(quick, "xlact_annotation_push", c_size_t, c_char_p)
        self.pop = declare(quick, "xlact_annotation_pop", None, c_size_t)
        self.flush = declare(waits, "xlact_flush", c_int, c_int)
        self.compilation = declare(waits, "xlact_broadcast_compilation_sized", *sized)
        self.start = declare(waits, "xlact_broadcast_compilation_start_sized", *sized)
        self.trace = declare(waits, "xlact_note_trace_sized", *sized)
        self.remark = declare(waits, "xlact_broadcast_remark_sized", *sized)
        self.pass_ = declare(waits, "xlact_broadcast_pass_sized", *sized)
        self.hook = declare(waits, "xlact_broadcast_hook_sized", *sized)
        self.run_id = declare(quick, "xlact_run_id", c_char_p)
        self._describe = declare(waits, "xlact_describe_process_sized", *sized)
        self.framework = self.rank = ""

    def describe(self, framework: str = "", version: str = "", rank: str = "") -> None:
        """Labels this process's events, and connects. An empty field stays as it is."""
        self.framework = framework or self.framework
        self.rank = rank or self.rank
        fields = (_program.name(), framework, version, rank)
        process = _structs.Process(*(encode(field) or None for field in fields))
        self._describe(ctypes.byref(process), ctypes.sizeof(process))

    def flush_when_workers_end(self, multiprocessing_util: str) -> None:
        """A forked worker leaves through os._exit, which would lose a merged remark's count."""
        util = sys.modules[multiprocessing_util]

        def arm(library: Library) -> None:
            util.Finalize(None, library.flush, (_WORKER_FLUSH_MS,), exitpriority=-sys.maxsize)

        util.register_after_fork(self, arm)
        if util.process.parent_process() is not None:
            arm(self)


def _find_or_start_daemon(library: Library) -> None:
    """Any command starts one. The library keeps looking for a daemon that is slow to start."""
    if library.flush(_CONNECT_MS) == 0:
        return
    from . import _command  # few jobs need subprocess

    if complaint := _command.ask("sync", timeout_s=_DAEMON_START_S):
        _frameworks.say(complaint)
    else:
        library.flush(_CONNECT_MS)


@functools.cache
def load() -> Library | None:
    """The library, or None if xlact is disabled or broken, which one line then says."""
    if _frameworks.DISABLED:
        return None
    try:
        library = Library(_layout.LIBRARY)
    except (OSError, AttributeError) as error:
        _frameworks.say(f"cannot load libxlact ({error}); the job runs unrecorded")
        return None
    library.describe()
    if _frameworks.starts_daemon and not os.environ.get("XLACT_SOCKET"):
        _find_or_start_daemon(library)
    _imports.when_imported("multiprocessing.util", library.flush_when_workers_end)
    return library
