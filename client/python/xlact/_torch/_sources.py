"""Follows dynamo's expressions, such as `L['self']._modules['fc'].bias`, to a path and a value.

It reads dictionaries and slots itself, so none of the user's code runs.
"""

from __future__ import annotations

import ast
import inspect
import itertools
import types
from collections import namedtuple
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ._functions import Naming
from ._hooks import torch

MISSING = object()

_ATTRIBUTE_TABLES = ("._modules", "._parameters", "._buffers", ".__dict__")
_CONVERSIONS = ("___from_numpy", "___as_tensor")
_NATIVE_GETTERS = (
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    type(vars(namedtuple("_", "field"))["field"]),
)


class Found(NamedTuple):
    path: str  # as the user would write it
    value: Any  # or MISSING
    in_module: bool = False


def is_a(value: object, *kinds: type) -> bool:
    """As `isinstance`, which would ask the object for its `__class__`."""
    return any(type.__subclasscheck__(kind, type(value)) for kind in kinds)


def _attribute(owner: object, name: str) -> Any:
    member = inspect.getattr_static(owner, name, MISSING)
    if not is_a(member, *_NATIVE_GETTERS) or is_a(owner, type):
        return member
    try:
        return member.__get__(owner)
    except (AttributeError, ValueError):
        return MISSING


def _item(container: Any, key: int | str) -> Any:
    if is_a(container, dict):
        return dict.get(container, key, MISSING)
    for kind in (list, tuple):
        if is_a(container, kind) and isinstance(key, int) and 0 <= key < kind.__len__(container):
            return kind.__getitem__(container, key)
    return MISSING


def _call_of(node: ast.AST, *functions: str) -> list[ast.expr]:
    """Its arguments, if it is one."""
    return node.args if isinstance(node, ast.Call) and ast.unparse(node.func) in functions else []


def _parse(text: str) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return ast.Constant(None)


class Scope:
    """A frame's variables, before it has run."""

    def __init__(self, variables: Mapping[str, Any], globals_: Mapping[str, Any], naming: Naming):
        self.variables = variables
        self._globals = globals_
        self._naming = naming
        self.seen: dict[str, Found] = {}  # by path

    def find(self, source: str) -> Found | None:
        with torch._C.DisableTorchFunction():
            found = self._find(_parse(source))
        return found and self.seen.setdefault(found.path, found)

    def mentions(self, expression: str) -> list[Found]:
        with torch._C.DisableTorchFunction():
            found = {it.path: it for it in self._mentions(_parse(expression))}
        self.seen.update(found)
        return list(found.values())

    def _mentions(self, node: ast.AST) -> Iterator[Found]:
        if found := self._find(node):
            yield found
            return
        parts = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Call):
            parts[:1] = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        for part in parts:
            yield from self._mentions(part)

    def _find(self, node: ast.AST) -> Found | None:
        if isinstance(node, ast.Name):
            return self._variable("L", node.id) if node.id in self.variables else None
        if isinstance(node, ast.Attribute):
            if not (owner := self._find(node.value)) or node.attr == "__code__":
                return owner
            in_module = owner.in_module or is_a(owner.value, torch.nn.Module)
            return Found(f"{owner.path}.{node.attr}", _attribute(owner.value, node.attr), in_module)
        if isinstance(node, ast.Subscript):
            return self._subscript(node.value, node.slice)
        if arguments := _call_of(node, "dict.__getitem__"):
            return self._subscript(*arguments)
        if arguments := _call_of(node, *_CONVERSIONS):
            return self._find(arguments[0])
        return None

    def _variable(self, table: str, name: str) -> Found:
        if table == "L":
            return Found(self._naming.aliases.get(name, name), self.variables.get(name, MISSING))
        path = name.removeprefix("__import_").replace("_dot_", ".")
        return Found(path, _item(self._globals, name))

    def _key(self, node: ast.expr) -> int | str | None:
        key = None
        if isinstance(node, ast.Constant):
            key = node.value
        elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
            # Where the order of keys matters, one is spelled `list(dict.keys(L['batch']))[1]`.
            listed = [it for keys in _call_of(node.value, "list") for it in self._mentions(keys)]
            place = node.slice.value
            if listed and is_a(listed[0].value, dict) and isinstance(place, int):
                key = next(itertools.islice(dict.keys(listed[0].value), place, None), None)
        return key if type(key) is int or type(key) is str else None

    def _subscript(self, node: ast.expr, index: ast.expr) -> Found | None:
        if (key := self._key(index)) is None:
            return None
        if isinstance(node, ast.Name) and node.id in ("L", "G") and node.id not in self.variables:
            return self._variable(node.id, str(key))
        if not (container := self._find(node)):
            return None
        path = f"{container.path}[{key!r}]"
        if container.path == self._naming.keywords:
            path = str(key)
        elif container.path.endswith(_ATTRIBUTE_TABLES):
            owner = container.path.rpartition(".")[0]
            path = f"{owner}[{key}]" if str(key).isdigit() else f"{owner}.{key}"
        path = self._naming.aliases.get(path, path)
        return Found(path, _item(container.value, key), container.in_module)
