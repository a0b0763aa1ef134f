"""Tells the C hooks which calls into TensorFlow are in progress, for the sake of their scopes."""

from __future__ import annotations

import ctypes
import functools
import itertools
import sys
from collections.abc import Callable
from ctypes import c_char_p, c_int
from types import FrameType
from typing import Any

from .. import _imports, _scopes
from .._library import declare

# Where Python enters TensorFlow's runtime. Graphs run on pool threads. A single op sends its events
# from the calling thread, so it is followed only for scopes that are not on that thread's stack.
_EAGER = "tensorflow.python.pywrap_tfe"
_SESSION = "tensorflow.python.client.pywrap_tf_session"
_DATA = "tensorflow.python.ops.gen_dataset_ops"
_GRAPH_ENTRIES = (
    (_EAGER, "TFE_Py_Execute"),
    (_EAGER, "TFE_Py_ExecuteCancelable"),
    (_SESSION, "TF_SessionRun_wrapper"),
    (_SESSION, "TF_SessionRunCallable"),
    (_DATA, "make_iterator"),
    (_DATA, "iterator_get_next"),
    (_DATA, "iterator_get_next_as_optional"),
)
_OP_ENTRIES = ((_EAGER, "TFE_Py_FastPathExecute"),)


def _calls_graphs(frame: FrameType) -> bool:
    in_tensorflow = str(frame.f_globals.get("__name__")).startswith("tensorflow.")
    return in_tensorflow and any(name in frame.f_code.co_names for _, name in _GRAPH_ENTRIES)


class Calls:
    """Lists each call into the runtime with the listener, for as long as it lasts."""

    def __init__(self, path: str) -> None:
        listener = ctypes.PyDLL(path)
        self._begin = declare(listener, "xlact_tensorflow_call_begin", None, c_int, c_char_p)
        self._assume = declare(listener, "xlact_tensorflow_call_assume", None, c_int)
        self._end = declare(listener, "xlact_tensorflow_call_end", None, c_int)
        self._tickets = itertools.count()
        self._unseen: dict[int, tuple[int, FrameType]] = {}

    def follow_graphs(self) -> None:
        self._wrap_all(_GRAPH_ENTRIES)
        # What these threads are compiling must not be put down to the first scope.
        for thread, innermost in sys._current_frames().items():
            if frame := next(filter(_calls_graphs, _scopes.outwards(innermost)), None):
                ticket = next(self._tickets)
                self._assume(ticket)
                self._unseen[thread] = ticket, frame

    def follow_ops(self) -> None:
        self._wrap_all(_OP_ENTRIES)

    def _end_unseen_calls_that_returned(self) -> None:
        frames = sys._current_frames()
        for thread, (ticket, frame) in list(self._unseen.items()):
            if frame not in _scopes.outwards(frames.get(thread)):
                self._unseen.pop(thread, None)
                self._end(ticket)

    def _wrap_all(self, entries: tuple[tuple[str, str], ...]) -> None:
        for module_name, name in entries:
            module = sys.modules.get(module_name)
            if function := getattr(module, name, None):
                setattr(module, name, self._wrap(function))

    def _wrap(self, function: Callable[..., Any]) -> Callable[..., Any]:
        begin, end, tickets, unseen = self._begin, self._end, self._tickets, self._unseen

        @functools.wraps(function)
        def listed(*args: Any, **kwargs: Any) -> Any:
            if unseen:
                self._end_unseen_calls_that_returned()
            ticket = next(tickets)
            try:
                begin(ticket, _scopes.unpushed_text())
                return function(*args, **kwargs)
            except BaseException as error:
                _imports.hide_own_frame(error)
                raise
            finally:
                end(ticket)

        return listed
