"""A static value in words, which differ when the value does.

None of the user's code runs: no `__repr__`, `__eq__`, `__hash__`, property or metaclass. The work
is bounded, whatever the value holds, and an array gives its type alone.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import itertools
import re
import sys
import types
import weakref
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

_PARTS_MAX = 2000
_DEPTH_MAX = 8
_SHOWN_CHARACTERS = 120
_DIGESTED_CHARACTERS = 1 << 16
_WRAPPER_NAME = re.compile("inner|wrap|decorat")
_TAKES_VARARGS = 0x04  # inspect.CO_VARARGS

# Their fields are out of reach, or fill with use, and their `repr` runs nothing of the user's.
_SELF_DESCRIBING = (
    ("datetime", "date"),
    ("datetime", "timedelta"),
    ("decimal", "Decimal"),
    ("fractions", "Fraction"),
    ("pathlib", "PosixPath"),
    ("pathlib", "PurePosixPath"),
)


def _definitions(kind: type, name: str) -> Iterator[Any]:
    for base in type.__dict__["__mro__"].__get__(kind):
        members = type.__dict__["__dict__"].__get__(base)
        if name in members:
            yield members[name]


def _class_attribute(kind: type, name: str) -> Any:
    """As the class or its nearest base defines it, unbound."""
    return next(_definitions(kind, name), None)


def type_name(kind: type) -> str:
    return str(type.__dict__["__name__"].__get__(kind))


def _attributes(value: object) -> dict[Any, Any]:
    kind = type(value)
    found: dict[Any, Any] = {}
    getter = _class_attribute(kind, "__dict__")
    if type(getter) is types.GetSetDescriptorType:
        found.update(itertools.islice(dict.items(getter.__get__(value)), _PARTS_MAX))
    slots = (it for it in _definitions(kind, "__slots__") if type(it) is tuple or type(it) is list)
    for name in itertools.chain.from_iterable(slots):
        member = _class_attribute(kind, name)
        if type(member) is types.MemberDescriptorType:
            try:
                found[name] = member.__get__(value)
            except AttributeError:
                continue
    return found


def _names_in_equality(kind: type) -> set[str] | None:
    """Those that `__eq__` mentions, and the methods that it calls. None if it is not Python's."""
    if type(_class_attribute(kind, "__eq__")) is not types.FunctionType:
        return None
    names: set[str] = set()
    waiting = list(_definitions(kind, "__eq__"))
    while waiting:
        member = waiting.pop()
        if type(member) is property:
            waiting.append(member.fget)
        elif type(member) is functools.cached_property:
            waiting.append(member.func)
        elif type(member) is types.FunctionType:
            waiting.append(member.__code__)
        elif type(member) is types.CodeType:
            new = set(member.co_names) - names
            names |= new
            waiting += [*member.co_consts, *(_class_attribute(kind, name) for name in new)]
    return names


def _compared(value: object, names: set[str] | None) -> dict[str, Any] | None:
    """The fields that make it equal to another; None if it is equal only to itself.

    A counter, a cache or a `field(compare=False)` changes without any compilation.
    """
    kind = type(value)
    if _class_attribute(kind, "__eq__") is object.__dict__["__eq__"]:
        return None
    if names is not None and not names:
        return None
    fields = {
        name: field
        for name, field in _attributes(value).items()
        if type(name) is str and type(_class_attribute(kind, name)) is not functools.cached_property
    }
    if names is None or names & {"__dict__", "vars", "getattr"}:
        return fields
    return {name: field for name, field in fields.items() if name in names} or fields


def dataclass_fields(kind: type) -> dict[str, Any]:
    """Its `dataclasses.Field`s by name; none if it is no dataclass."""
    fields = _class_attribute(kind, "__dataclass_fields__")
    exact = getattr(sys.modules.get("dataclasses"), "Field", None)
    items = fields.items() if type(fields) is dict else ()
    return {name: field for name, field in items if type(field) is exact}


def _digest(text: str) -> str:
    return f"#{zlib.crc32(text.encode(errors='backslashreplace')):08x}"


def shorten(text: str) -> str:
    if len(text) <= _SHOWN_CHARACTERS:
        return text
    ends = f"{len(text)}{text[:_DIGESTED_CHARACTERS]}{text[-_DIGESTED_CHARACTERS:]}"
    return f"{text[: _SHOWN_CHARACTERS - 13]}... {_digest(ends)}"


def _is_default(value: object, field: Any) -> bool:
    default, kind = field.default, type(value)
    is_plain = kind is type(default) and (kind is int or kind is float or kind is str)
    return value is default or (is_plain and value == default)


class _Speller:
    def __init__(self) -> None:
        self._parts_left = _PARTS_MAX
        self._equalities: dict[int, set[str] | None] = {}  # by the id of a class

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
        for home, name in _SELF_DESCRIBING:
            if kind is getattr(sys.modules.get(home), name, None):
                return shorten(repr(value))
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
        if kind is slice:
            return f"slice({', '.join(self._each((value.start, value.stop, value.step), depth))})"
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
        if id(kind) not in self._equalities:
            self._equalities[id(kind)] = _names_in_equality(kind)
        # Objects that are equal only to themselves are told apart by where they are.
        if (fields := _compared(value, self._equalities[id(kind)])) is None:
            return f"<{name} at {id(value):#x}>"
        return f"{name}({self._members(fields, dataclass_fields(kind), depth)})"

    def _members(self, fields: Mapping[str, Any], declared: Mapping[str, Any], depth: int) -> str:
        texts = dict(zip(fields, self._each(fields.values(), depth)))
        # What does not fit is cut off, so the room goes to the fields that the user has set.
        is_long = sum(len(name) + len(text) + 3 for name, text in texts.items()) > _SHOWN_CHARACTERS
        words, has_defaults = [], False
        for name, text in texts.items():
            field = declared.get(name)
            if is_long and field and _is_default(fields[name], field):
                has_defaults = True
            else:
                # A dataclass keeps a password out of logs with `repr=False`.
                words.append(f"{name}={_digest(text) if field and field.repr is False else text}")
        return ", ".join(words + ["..."] * has_defaults)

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


def decorated(function: object) -> types.FunctionType | None:
    """The function inside a decorator's `wrapper(*args)` that `functools.wraps` has not marked."""
    if type(function) is not types.FunctionType:
        return None
    code = function.__code__
    if not (code.co_flags & _TAKES_VARARGS and _WRAPPER_NAME.search(code.co_name)):
        return None
    held = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):  # it is empty
            held.append(cell.cell_contents)
    functions = [it for it in held if type(it) is types.FunctionType and it is not function]
    return functions[0] if len(functions) == 1 else None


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
