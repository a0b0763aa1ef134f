"""What a compilation was for and how it went, as adapters gather it. <xlact.h> gives the rules."""

from __future__ import annotations

import ctypes
import enum
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import _structs
from ._library import encode


class Cause(enum.IntEnum):
    FIRST = 1
    SHAPE = 2
    DTYPE = 3
    VALUE = 4
    STRUCTURE = 5
    PLACEMENT = 6
    CONFIG = 7
    NEW_FUNCTION = 8
    GUARD = 9
    UNKNOWN = 10


def _array(kind: Any, items: Sequence[Any]) -> tuple[Any, int]:
    return (kind * len(items))(*items), len(items)


def _pairs(pairs: Mapping[str, str]) -> tuple[Any, int]:
    return _array(_structs.Pair, [(encode(name), encode(value)) for name, value in pairs.items()])


class Argument(NamedTuple):
    path: str
    dtype: str = ""
    shape: Sequence[int] = ()
    value: str = ""
    placement: str = ""

    def struct(self) -> _structs.Argument:
        return _structs.Argument(
            encode(self.path),
            encode(self.dtype),
            *_array(ctypes.c_int64, self.shape),
            encode(self.value),
            encode(self.placement),
        )


class Guard(NamedTuple):
    path: str
    cause: Cause
    text: str
    number: int

    def struct(self) -> _structs.Guard:
        return _structs.Guard(encode(self.path), self.cause, encode(self.text), self.number)


class Signature(NamedTuple):
    definition: str = ""
    object: int = 0
    arguments: Sequence[Argument] = ()
    structures: Mapping[str, str] = {}
    settings: Mapping[str, str] = {}
    number: int = 0
    failed_guards: Sequence[Guard] = ()

    def struct(self) -> _structs.Signature:
        return _structs.Signature(
            encode(self.definition),
            self.object,
            *_array(_structs.Argument, [argument.struct() for argument in self.arguments]),
            *_pairs(self.structures),
            *_pairs(self.settings),
            self.number,
            *_array(_structs.Guard, [guard.struct() for guard in self.failed_guards]),
        )


class Outcome(NamedTuple):
    error: str = ""
    phases_us: Mapping[str, int] = {}
    cache_key: Mapping[str, str] = {}
    not_cached: str = ""

    def struct(self) -> _structs.Outcome:
        phases = [(encode(name), duration_us) for name, duration_us in self.phases_us.items()]
        return _structs.Outcome(
            encode(self.error),
            *_array(_structs.Phase, phases),
            *_pairs(self.cache_key),
            encode(self.not_cached),
        )
