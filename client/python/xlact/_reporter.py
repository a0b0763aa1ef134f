"""An adapter's way to libxlact, and the guard that keeps its trouble from the job."""

from __future__ import annotations

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from . import _frameworks, _ranks, _structs
from ._events import broadcast
from ._library import Library, encode
from ._signatures import Cause, Outcome, Signature

_Result = TypeVar("_Result")


class Reporter:
    """Its events carry the caller's scopes, and inside those `annotation`. Any thread."""

    def __init__(self, library: Library, framework: str, version: str) -> None:
        self._library = library
        self._framework = framework
        self._version = version
        self._failures: dict[str, BaseException] = {}
        if not library.framework:
            library.describe(framework, version)

    def _send(self, function: Any, event: ctypes.Structure, annotation: str = "") -> None:
        broadcast(self._library, function, event, encode(annotation))

    def _follow_rank(self) -> None:
        with self.feature("rank"):
            if (rank := _ranks.find()) and rank != self._library.rank:
                self._library.describe(rank=rank)

    def start(self, name: str, *, site: str = "", annotation: str = "") -> None:
        self._follow_rank()
        self._send(self._library.start, _structs.Start(encode(name), encode(site)), annotation)

    def compilation(
        self,
        name: str,
        compile_time_us: int,
        signature: Signature,
        outcome: Outcome,
        *,
        cluster_name: str = "",
        site: str = "",
        annotation: str = "",
        eager: bool = False,
        used_persistent_cache: bool = False,
        unknown: str = "",
    ) -> None:
        """`unknown` says why the signature cannot tell the cause, if it cannot."""
        # Of the frameworks that a process imports, the one that compiles names it.
        if self._library.framework != self._framework:
            self._library.describe(self._framework, self._version)
        self._follow_rank()
        event = _structs.Compilation(
            name=encode(name),
            compile_time_us=compile_time_us,
            used_persistent_cache=used_persistent_cache,
            eager=eager,
            cause=Cause.UNKNOWN if unknown else 0,
            detail=encode(unknown) or None,
            cluster_name=encode(cluster_name),
            site=encode(site),
            signature=ctypes.pointer(signature.struct()),
            outcome=ctypes.pointer(outcome.struct()),
        )
        self._send(self._library.compilation, event, annotation)

    def trace(self, name: str, duration_us: int, signature: Signature, *, site: str = "") -> None:
        """Of a function that is not compiled. It shows only in a storm."""
        event = _structs.Compilation(
            name=encode(name),
            compile_time_us=duration_us,
            site=encode(site),
            signature=ctypes.pointer(signature.struct()),
        )
        self._send(self._library.trace, event)

    def remark(
        self, warning: int, text: str, *, name: str = "", site: str = "", annotation: str = ""
    ) -> None:
        event = _structs.Remark(warning, encode(text), encode(name), encode(site))
        self._send(self._library.remark, event, annotation)

    def pass_(
        self, name: str, pipeline: str, module: str, duration_us: int, nested_us: int
    ) -> None:
        event = _structs.Pass(
            encode(name), encode(pipeline), encode(module), duration_us, nested_us
        )
        self._send(self._library.pass_, event)

    def attached(self, feature: str) -> None:
        """Tells `xlact doctor` that the feature works, unless it has failed."""
        if feature not in self._failures:
            self._send(self._library.hook, _structs.Hook(encode(feature), None))

    @contextlib.contextmanager
    def feature(self, feature: str) -> Iterator[None]:
        """An exception ends the block and goes no further. A feature's first one is reported."""
        try:
            yield
        except (RecursionError, MemoryError):
            pass  # the job is at a limit of its own, and there is no room to say anything
        except Exception as error:
            # The exception itself would keep the job's frames, and their tensors, alive.
            token = Exception()
            if self._failures.setdefault(feature, token) is token:
                with contextlib.suppress(Exception):
                    self._report(feature, error)

    def guarded(
        self, feature: str, function: Callable[..., _Result]
    ) -> Callable[..., _Result | None]:
        """For a callback that the framework calls. It returns None if it fails."""

        @functools.wraps(function)
        def within_feature(*args: Any, **kwargs: Any) -> _Result | None:
            with self.feature(feature):
                return function(*args, **kwargs)
            return None

        return within_feature

    def _report(self, feature: str, error: Exception) -> None:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        words = f"not supported on {self._framework} {self._version} ({cause})"
        self._send(self._library.hook, _structs.Hook(encode(feature), encode(words)))
        _frameworks.say(f"the hook '{feature}' is {words}; all else is recorded")
