"""The compilations that later ones refer to by their compile id. It holds text, and no objects."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

from .._signatures import Guard, Signature
from ._failures import Failure
from ._functions import Function

_ENTRIES_MAX = 4096

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Compiled(NamedTuple):
    function: Function
    site: str
    signature: Signature
    failed: Sequence[tuple[str, Failure]]


def _put(table: dict[_Key, _Value], key: _Key, value: _Value) -> None:
    table.pop(key, None)
    table[key] = value
    if len(table) > _ENTRIES_MAX:
        table.pop(next(iter(table)), None)


class History:
    def __init__(self) -> None:
        self._by_id: dict[str, Compiled] = {}
        self._functions: dict[Function, None] = {}
        # Dynamo's own numbers start again after a reset.
        self.numbers = itertools.count(1)

    def add(self, compile_id: str, compiled: Compiled) -> None:
        _put(self._by_id, compile_id, compiled)
        _put(self._functions, compiled.function, None)

    def get(self, compile_id: str) -> Compiled | None:
        return self._by_id.get(compile_id)

    def failures_against(self, compile_id: str, function: Function) -> list[tuple[str, Failure]]:
        """Why each later compilation could not use that one's code, with the later one's id."""
        return [
            (later_id, failure._replace(text=failure.text and f"for {later_id}, {failure.text}"))
            for later_id, later in list(self._by_id.items())
            if later.function == function
            for earlier_id, failure in later.failed
            if earlier_id == compile_id
        ]

    def has_compiled(self, function: Function) -> bool:
        return function in self._functions

    def guards(self, function: Function, failed: Iterable[tuple[str, Failure]]) -> list[Guard]:
        """Without those of other functions, whose code hangs on the same wrapper or base class."""
        guards = []
        for compile_id, failure in failed:
            earlier = self.get(compile_id)
            if not earlier or earlier.function == function:
                number = earlier.signature.number if earlier else 0
                guards.append(Guard(failure.path, failure.cause, failure.text, number))
        return guards
