"""Attaches the C hooks to TensorFlow, and gives them the facts that only Python has."""

from __future__ import annotations

import ctypes
import os
from ctypes import c_char_p, c_int, c_void_p
from types import ModuleType

from .. import _frameworks, _layout, _library, _scopes
from .._library import declare
from .._reporter import Reporter
from .calls import Calls
from .traces import Traces

_SELF_CHECK_TIMEOUT_S = 10.0


def _self_check_timeout_ms() -> int:
    try:
        seconds = float(os.environ.get("XLACT_SELF_CHECK_TIMEOUT", ""))
    except ValueError:
        seconds = _SELF_CHECK_TIMEOUT_S
    return int(1000 * (min(seconds, 86400) if seconds > 0 else _SELF_CHECK_TIMEOUT_S))


def attach(tensorflow: ModuleType) -> None:
    library = _library.load()
    if library is None:
        return
    version = str(getattr(tensorflow, "__version__", ""))
    library.describe("tensorflow", version)

    path = _layout.TENSORFLOW_LISTENER
    register = declare(ctypes.CDLL(path), "xlact_tensorflow_attach", c_char_p, c_void_p, c_int)
    failure = register(ctypes.pythonapi.PyGILState_GetThisThreadState, _self_check_timeout_ms())
    if failure:
        _frameworks.say(
            f"this TensorFlow build ({version or 'no version'}) is not supported: "
            f"{failure.decode(errors='replace')}. The job runs; "
            "its compilations and remarks go unrecorded."
        )
        return
    calls = Calls(path)
    _scopes.any_scope.then(calls.follow_graphs)
    _scopes.suspendable_scope.then(calls.follow_ops)
    if hasattr(tensorflow, "function"):
        Traces(Reporter(library, "tensorflow", version), path).follow()
