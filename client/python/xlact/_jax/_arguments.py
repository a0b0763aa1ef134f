"""A call's arguments: its arrays, its static values, and how its containers nest.

Trees are read from the treedef that JAX has made. Flattening them again would run the user's code,
and so would `str(treedef)`.
"""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .._signatures import Argument
from .._values import dataclass_fields, describe, shorten, type_name
from ._placements import is_sharding, spell

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class Parameters(NamedTuple):
    """What the treedef of a call leaves out."""

    dynamic: Sequence[str]  # the names of its positional children
    keywords: Sequence[str]
    static: Sequence[Argument]


def _positional_names(signature: inspect.Signature | None) -> Iterator[str]:
    rest = "args"
    for parameter in signature.parameters.values() if signature else ():
        if parameter.kind in _POSITIONAL:
            yield parameter.name
        elif parameter.kind is inspect.Parameter.VAR_POSITIONAL:
            rest = parameter.name
    yield from (f"{rest}[{i}]" for i in itertools.count())


def static(values: Mapping[str, object]) -> list[Argument]:
    return [Argument(name, value=spell(value)) for name, value in values.items()]


def parameters(
    signature: inspect.Signature | None,
    args: Sequence[object],
    kwargs: Mapping[str, object],
    static_numbers: Collection[int],
    static_names: Collection[str] = (),
) -> Parameters:
    dynamic, values = [], {}
    for (i, value), name in zip(enumerate(args), _positional_names(signature)):
        if i in static_numbers or i - len(args) in static_numbers:
            values[name] = value
        else:
            dynamic.append(name)
    values.update((name, kwargs[name]) for name in static_names if name in kwargs)
    return Parameters(dynamic, sorted(kwargs), static(values))


def _top_level(names: Parameters, tree: Any) -> list[tuple[str, Any]]:
    positional, by_keyword = tree.children()
    return [
        *zip(names.dynamic, positional.children()),
        *zip(by_keyword.node_data()[1], by_keyword.children()),
    ]


def _nesting(tree: Any) -> str:
    if (node := tree.node_data()) is None:
        return "*"
    kind, extra = node
    children = [_nesting(child) for child in tree.children()]
    if kind is type(None):
        return "None"
    if kind is dict:
        items = (f"{describe(key)}: {child}" for key, child in zip(extra, children))
        return f"{{{', '.join(items)}}}"
    if kind is list:
        return f"[{', '.join(children)}]"
    name = "" if kind is tuple else type_name(kind)
    return f"{name}{'' if extra is None else f'[{describe(extra)}]'}({', '.join(children)})"


def _static_fields(kind: type, extra: Any) -> dict[str, object]:
    """By name, of a dataclass that marks them as JAX or Flax does; else none."""
    names = [
        name
        for name, field in dataclass_fields(kind).items()
        if field.metadata.get("static") is True or field.metadata.get("pytree_node") is False
    ]
    return dict(zip(names, extra)) if type(extra) is tuple and len(extra) == len(names) else {}


def _is_none(tree: Any) -> bool:
    return tree.node_data() is not None and tree.node_data()[0] is type(None)


def nones(names: Parameters, tree: Any) -> list[Argument]:
    """None is a container to JAX, but to the user it stands in an array's place."""
    return static({name: None for name, child in _top_level(names, tree) if _is_none(child)})


def structures(names: Parameters, tree: Any) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, child in _top_level(names, tree):
        if child.node_data() is None or _is_none(child):
            continue
        # A train state's are too long to share a line, and a new optimizer among them is common.
        if fields := _static_fields(*child.node_data()):
            found.update((f"{name}.{field}", spell(value)) for field, value in fields.items())
            children = ", ".join(map(_nesting, child.children()))
            found[name] = shorten(f"{type_name(child.node_data()[0])}({children})")
        else:
            found[name] = shorten(_nesting(child))
    if names.keywords:  # JAX compiles f(x) and f(x=x) apart
        found["keyword arguments"] = shorten(", ".join(names.keywords))
    return found


def _leaf_paths(path: str, tree: Any) -> Iterator[str]:
    if (node := tree.node_data()) is None:
        yield path
        return
    for key, child in zip(node[1] if node[0] is dict else itertools.count(), tree.children()):
        yield from _leaf_paths(f"{path}[{describe(key)}]", child)


def leaf_paths(names: Parameters, tree: Any) -> list[str]:
    """For where JAX has none of its own, which also know the fields of a custom node."""
    return [path for name, child in _top_level(names, tree) for path in _leaf_paths(name, child)]


def _array(path: str, aval: Any, placement: str) -> Argument:
    dtype = str(getattr(aval, "dtype", type_name(type(aval))))
    shape = [size if isinstance(size, int) else -1 for size in getattr(aval, "shape", ())]
    weak = "weak " * getattr(aval, "weak_type", False)
    return Argument(path, weak + dtype, shape, placement=placement)


def _sharding(demanded: object, value: object) -> object:
    """An array that is not committed goes where the computation does, as NumPy's do."""
    if is_sharding(demanded):
        return demanded
    committed = getattr(value, "committed", True)
    return getattr(value, "sharding", None) if committed else None


def arrays(
    paths: Sequence[str],
    avals: Sequence[Any],
    shardings: Sequence[object] = (),
    values: Sequence[object] = (),
) -> list[Argument]:
    """One for each path, from the first operands."""
    used = list(map(_sharding, shardings, values))
    # A model's thousands of arrays share a few shardings.
    distinct = {id(sharding): sharding for sharding in used if sharding is not None}
    words = {key: spell(sharding) for key, sharding in distinct.items()}
    placements = itertools.chain((words.get(id(s), "") for s in used), itertools.repeat(""))
    return list(map(_array, paths, avals, placements))
