"""The persistent cache: what a compilation's key is made of, and why it was not written there."""

from __future__ import annotations

import functools
import hashlib
import os
import threading
import zlib
from typing import Any

from .._imports import hide_own_frame
from .._library import encode
from ._stack import private

_HIT = "/jax/compilation_cache/cache_hits"
_CONSULTED = "/jax/compilation_cache/compile_requests_use_cache"
_WRITING = "/jax/compilation_cache/cache_misses"

_PART_NAMES = {
    "jax_lib version": "jaxlib version",
    "compile_options": "compile options",
    "accelerator_config": "devices",
    "custom_hook": "custom hook",
}


class _Visit(threading.local):
    """What the thread's present compilation has done with the cache."""

    def __init__(self) -> None:
        self.begin()

    def begin(self) -> None:
        self.events: set[str] = set()
        self.parts: dict[str, int] = {}
        self.offered = False
        self.write_error = ""


visit = _Visit()


def note_event(event: str, **_: object) -> None:
    if event in (_HIT, _CONSULTED, _WRITING):
        visit.events.add(event)


def was_hit() -> bool:
    return _HIT in visit.events


def _option(name: str) -> Any:
    return getattr(private("config").config, name)


def _is_on() -> bool:
    return bool(_option("jax_compilation_cache_dir") and _option("jax_enable_compilation_cache"))


class _KeyHash:
    """JAX's hash of all the parts, beside a digest of those bytes that the present part gave it."""

    def __init__(self, *data: Any) -> None:
        self._whole = hashlib.sha256(*data)
        self.part = 0

    def update(self, data: bytes) -> None:
        self._whole.update(data)
        self.part = zlib.crc32(data, self.part)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._whole, name)


class _Hashlib:
    sha256 = _KeyHash

    def __getattr__(self, name: str) -> Any:
        return getattr(hashlib, name)


class Keys:
    """Asking JAX for a part's own hash would serialize the computation again, and log twice."""

    def __init__(self) -> None:
        module = private("cache_key")
        log = module._log_cache_key_hash
        if module.hashlib is not hashlib:
            raise TypeError("another tool has replaced the hash")

        @functools.wraps(log)
        def end_part(*args: Any, **kwargs: Any) -> Any:
            if len(args) > 1 and type(args[0]) is _KeyHash:
                visit.parts[args[1]], args[0].part = args[0].part, 0
            return log(*args, **kwargs)

        module.hashlib, module._log_cache_key_hash = _Hashlib(), end_part

    def parts(self) -> dict[str, str]:
        if _CONSULTED not in visit.events or not _is_on():
            return {}
        if not visit.parts:
            raise LookupError("the key was made without its parts being seen")
        # The option can change after JAX has opened a directory, and then has no effect.
        opened = getattr(private("compilation_cache")._cache, "_path", None)
        directory = str(opened or _option("jax_compilation_cache_dir"))
        if "://" not in directory:
            directory = os.path.realpath(directory)
        digests = {**visit.parts, "cache directory": zlib.crc32(encode(directory))}
        return {_PART_NAMES.get(name, name): f"{digest:08x}" for name, digest in digests.items()}


class Writes:
    def __init__(self) -> None:
        module = private("compilation_cache")
        put = module.put_executable_and_time

        @functools.wraps(put)
        def offer(*args: Any, **kwargs: Any) -> Any:
            visit.offered = True
            try:
                return put(*args, **kwargs)
            except BaseException as error:
                # Its message has the entry's name, and so would differ for each.
                visit.write_error = getattr(error, "strerror", None) or type(error).__name__
                hide_own_frame(error)
                raise

        module.put_executable_and_time = offer

    def obstacle(self, has_host_callbacks: bool) -> str:
        """Why a compilation that succeeded is not in the cache, in the order of JAX's own tests."""
        if was_hit() or not _is_on():
            return ""
        if _CONSULTED not in visit.events:
            return "the backend has no cache, or jax_enable_compilation_cache was off at first"
        if visit.write_error:
            return f"jax_compilation_cache_dir could not be written ({visit.write_error})"
        if _WRITING in visit.events:
            return ""
        if private("distributed").global_state.process_id != 0:
            return "only process 0 writes to jax_compilation_cache_dir"
        if has_host_callbacks:
            return "it has a host callback, such as jax.debug.print"
        if not visit.offered:
            name = "jax_persistent_cache_min_compile_time_secs"
            return f"it compiled in less than {name} ({_option(name):g} s)"
        if private("compilation_cache")._cache is None:
            return "jax_compilation_cache_dir was set after the first compilation, or is unusable"
        name = "jax_persistent_cache_min_entry_size_bytes"
        return f"it is smaller than {name} ({_option(name)})"
