"""The open scopes, and which of them cover the code that is running.

libxlact's stack belongs to a thread, and only a scope that stays with its thread until it closes
can go there. One held by a coroutine or a generator is suspended without notice, so it is kept
here, and pushed for the length of each call that can cause an event: see `unpushed_text`.
"""

from __future__ import annotations

import contextlib
import contextvars
import os
import threading
from collections.abc import Callable, Iterator
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE, CO_GENERATOR
from sys import _getframe
from types import FrameType

from ._library import Library

_GENERATOR = CO_GENERATOR | CO_ASYNC_GENERATOR
_CONTEXT_METHODS = frozenset(("__enter__", "__exit__", "__aenter__", "__aexit__"))
_CONTEXTLIB = vars(contextlib)


class _Scope:
    __slots__ = ("name", "owner")

    def __init__(self, owner: object, name: bytes) -> None:
        self.owner = owner
        self.name = name


class _Level:
    """One push on libxlact's stack, with all the scopes that the stack names up to there."""

    __slots__ = ("mark", "scopes")

    def __init__(self, mark: int, scopes: tuple[_Scope, ...]) -> None:
        self.mark = mark
        self.scopes = scopes


class _Thread(threading.local):
    def __init__(self) -> None:
        self.levels: list[_Level] = []


class _Demand:
    """Tells the adapters when a kind of scope is first used, so that they do no work until then."""

    def __init__(self) -> None:
        self.arisen = False
        self._waiting: list[Callable[[], None]] = []
        self._new_lock()
        os.register_at_fork(after_in_child=self._new_lock)

    def _new_lock(self) -> None:
        self._lock = threading.RLock()

    def then(self, callback: Callable[[], None]) -> None:
        with self._lock:
            self._waiting.append(callback)
            if self.arisen:
                self.arise()

    def arise(self) -> None:
        with self._lock:
            while self._waiting:
                self._waiting.pop()()
            self.arisen = True


any_scope = _Demand()
suspendable_scope = _Demand()

_thread = _Thread()
_in_context: contextvars.ContextVar[tuple[_Scope, ...]] = contextvars.ContextVar(
    "xlact.scopes", default=()
)
# A generator shares its consumer's context, so its scopes go by the id of its frame. The frame
# itself would keep alive a generator that is only reachable from its own variables.
_in_generators: dict[int, tuple[_Scope, ...]] = {}


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _holder(frame: FrameType) -> FrameType:
    """The frame whose `with` statement this is, past the context managers that are built on it."""
    while (caller := frame.f_back) and (
        frame.f_code.co_name in _CONTEXT_METHODS
        or frame.f_globals is _CONTEXTLIB
        or (frame.f_code.co_flags & _GENERATOR and caller.f_globals is _CONTEXTLIB)
    ):
        frame = caller
    return frame


def _unpushed() -> tuple[_Scope, ...]:
    scopes = _in_context.get()
    if _in_generators:
        running = [_in_generators.get(id(frame), ()) for frame in outwards(_getframe(1))]
        scopes = sum(reversed(running), scopes)
    if not scopes or not (levels := _thread.levels):
        return scopes
    pushed = levels[-1].scopes
    return () if scopes == pushed else tuple(scope for scope in scopes if scope not in pushed)


def _join(scopes: tuple[_Scope, ...]) -> bytes:
    return b"::".join([scope.name for scope in scopes if scope.name])


def unpushed_text() -> bytes:
    """The names of the scopes that cover the caller and are not on its thread's stack."""
    scopes = _unpushed()
    return _join(scopes) if scopes else b""


def open_scope(library: Library, owner: object, name: bytes, frame: FrameType) -> None:
    scope = _Scope(owner, name)
    holder = _holder(frame)
    flags = holder.f_code.co_flags
    if not any_scope.arisen:
        any_scope.arise()
    if flags & (_GENERATOR | CO_COROUTINE) and not suspendable_scope.arisen:
        suspendable_scope.arise()

    if flags & _GENERATOR:
        _in_generators[id(holder)] = (*_in_generators.get(id(holder), ()), scope)
        return
    if not flags & CO_COROUTINE:
        levels = _thread.levels
        added = (*_unpushed(), scope)
        pushed = levels[-1].scopes + added if levels else added
        levels.append(_Level(library.push(_join(added)), pushed))
    _in_context.set((*_in_context.get(), scope))


def _split(scopes: tuple[_Scope, ...], owner: object) -> tuple[_Scope | None, tuple[_Scope, ...]]:
    """The owner's innermost scope, and the others."""
    for i in reversed(range(len(scopes))):
        if scopes[i].owner is owner:
            return scopes[i], scopes[:i] + scopes[i + 1 :]
    return None, scopes


def _close_in_generator(owner: object, key: int) -> bool:
    scope, others = _split(_in_generators.get(key, ()), owner)
    if scope and others:
        _in_generators[key] = others
    elif scope:
        _in_generators.pop(key, None)
    return scope is not None


def _close_in_context(library: Library, owner: object) -> bool:
    scope, others = _split(_in_context.get(), owner)
    if scope is None:
        return False
    _in_context.set(others)
    # Closed out of order, it takes later scopes off the stack with it. They count as unpushed.
    levels = _thread.levels
    while levels and scope in levels[-1].scopes:
        library.pop(levels.pop().mark)
    return True


def close_scope(library: Library, owner: object, frame: FrameType) -> None:
    if _in_generators and _close_in_generator(owner, id(_holder(frame))):
        return
    if not _close_in_context(library, owner):
        # An ExitStack can carry a scope out of the generator that opened it.
        any(_close_in_generator(owner, key) for key in list(_in_generators))
