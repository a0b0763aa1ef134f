"""A static value in words, which differ when the value does.

None of the user's code runs: no `__repr__`, `__eq__`, `__hash__`, property or metaclass. The work
is bounded, whatever the value holds, and an array gives its type alone.
"""

from __future__ import annotations

import enum
import functools
import itertools
import sys
import types
import weakref
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

_PARTS_MAX = 2000
_DEPTH_MAX = 8
_SHOWN_CHARACTERS = 120
_DIGESTED_CHARACTERS = 1 << 16


def _class_attribute(kind: type, name: str) -> Any:
    """As the class or its nearest base defines it, unbound."""
    for base in type.__dict__["__mro__"].__get__(kind):
        members = type.__dict__["__dict__"].__get__(base)
        if name in members:
            return members[name]
    return None


def type_name(kind: type) -> str:
    return str(type.__dict__["__name__"].__get__(kind))


def _attributes(value: object) -> dict[Any, Any]:
    kind = type(value)
    found: dict[Any, Any] = {}
    getter = _class_attribute(kind, "__dict__")
    if type(getter) is types.GetSetDescriptorType:
        found.update(itertools.islice(dict.items(getter.__get__(value)), _PARTS_MAX))
    slots = _class_attribute(kind, "__slots__")
    for name in slots if type(slots) is tuple else ():
        member = _class_attribute(kind, name)
        if type(member) is types.MemberDescriptorType:
            try:
                found[name] = member.__get__(value)
            except AttributeError:
                continue
    return found


def _digest(text: str) -> str:
    return f"#{zlib.crc32(text.encode(errors='backslashreplace')):08x}"


def shorten(text: str) -> str:
    if len(text) <= _SHOWN_CHARACTERS:
        return text
    ends = f"{len(text)}{text[:_DIGESTED_CHARACTERS]}{text[-_DIGESTED_CHARACTERS:]}"
    return f"{text[: _SHOWN_CHARACTERS - 13]}... {_digest(ends)}"


class _Speller:
    def __init__(self) -> None:
        self._parts_left = _PARTS_MAX

    def _each(self, values: Iterable[Any], depth: int) -> list[str]:
        taken = itertools.takewhile(lambda _: self._parts_left > 0, values)
        return [self.spell(value, depth + 1) for value in taken]

    def _fields(self, fields: Mapping[Any, Any], depth: int) -> str:
        names = [name for name in fields if type(name) is str]
        values = self._each((fields[name] for name in names), depth)
        return ", ".join(map("=".join, zip(names, values)))

    def _scalar(self, value: Any, kind: type) -> str | None:
        numpy = sys.modules.get("numpy")
        if value is None or value is ... or kind is bool or kind is range:
            return repr(value)
        if issubclass(kind, enum.Enum):
            return f"{type_name(kind)}.{_attributes(value).get('_name_')}"
        if issubclass(kind, int):
            bits = int.bit_length(value)
            return int.__repr__(value) if bits < 256 else f"<int #{int.__hash__(value):x}>"
        if issubclass(kind, str):
            return shorten(repr(shorten(str.__str__(value))))
        if issubclass(kind, bytes):
            return f"<bytes #{zlib.crc32(memoryview(value)[:_DIGESTED_CHARACTERS]):08x}>"
        if issubclass(kind, type):
            return type_name(value)
        for number in (float, complex):
            if issubclass(kind, number):
                return number.__repr__(value)
        if numpy and issubclass(kind, numpy.dtype):  # which Python code cannot subclass
            return str(value)
        module = _class_attribute(kind, "__module__")
        if numpy and type(module) is str and module.startswith(("numpy", "ml_dtypes")):
            return str(value) if issubclass(kind, (numpy.number, numpy.bool_)) else None
        return None

    def _container(self, value: Any, kind: type, depth: int) -> str | None:
        if issubclass(kind, tuple):
            names = _class_attribute(kind, "_fields")
            if type(names) is tuple and all(type(name) is str for name in names):
                fields = dict(zip(names, tuple.__iter__(value)))
                return f"{type_name(kind)}({self._fields(fields, depth)})"
            items = self._each(tuple.__iter__(value), depth)
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        if issubclass(kind, list):
            return f"[{', '.join(self._each(list.__iter__(value), depth))}]"
        if kind is frozenset or kind is set:
            return f"{{{', '.join(sorted(self._each(value, depth)))}}}"
        if issubclass(kind, dict):
            items = self._each(itertools.chain.from_iterable(dict.items(value)), depth)
            return f"{{{', '.join(sorted(map(': '.join, zip(items[::2], items[1::2]))))}}}"
        return None

    def _object(self, value: Any, kind: type, depth: int) -> str:
        name = type_name(kind)
        if kind is types.FunctionType or kind is types.BuiltinFunctionType:
            return f"<function {value.__name__} at {id(value):#x}>"
        if kind is types.MethodType:
            return f"<method {' of '.join(self._each((value.__func__, value.__self__), depth))}>"
        if kind is functools.partial:
            return f"<partial at {id(value):#x}>"
        if _class_attribute(kind, "__array__") or _class_attribute(kind, "__dlpack__"):
            return f"<{name}>"
        # Objects that are equal only to themselves are told apart by where they are.
        if _class_attribute(kind, "__eq__") is object.__dict__["__eq__"]:
            return f"<{name} at {id(value):#x}>"
        return f"{name}({self._fields(_attributes(value), depth)})"

    def spell(self, value: Any, depth: int) -> str:
        self._parts_left -= 1
        kind = type(value)
        if depth > _DEPTH_MAX:
            return "..."
        return (
            self._scalar(value, kind)
            or self._container(value, kind, depth)
            or self._object(value, kind, depth)
        )


def describe(value: object) -> str:
    return shorten(_Speller().spell(value, 0))


_serials: dict[int, tuple[int, object]] = {}
_next_serial = itertools.count(1)


def serial(value: object) -> int:
    """A number that no other object gets, as `id` is not; 0 if it takes no weak reference."""
    key = id(value)
    if key not in _serials:
        try:
            reference = weakref.ref(value, lambda _, pop=_serials.pop: pop(key, None))  # type: ignore[misc]
        except TypeError:
            return 0
        _serials.setdefault(key, (next(_next_serial), reference))
    return _serials[key][0]
