"""A trace's arguments, read from the types that TensorFlow has keyed it by."""

from __future__ import annotations

import operator
import re
import sys
from typing import Any, NamedTuple

from .. import _values
from .._signatures import Argument

_ARGUMENTS_MAX = 20000
_ADDRESS = re.compile(r" at 0x[0-9a-f]+>$")


class Input(NamedTuple):
    """A `struct trace_input`."""

    node: str
    path: str
    argument: int
    is_open: bool


def _sizes(shape: Any) -> list[int]:
    return [] if shape.rank is None else [-1 if size is None else size for size in shape.as_list()]


def _describe(value: Any) -> str:
    tf = sys.modules["tensorflow"]
    if type(value) is tf.DType:
        return f"tf.{value.name}"
    if type(value) is tf.TensorShape:
        return f"TensorShape({_values.describe(value._dims)})"
    # A new object often gets the address of the last one, which is dead by then.
    text = _values.describe(value)
    number = _ADDRESS.search(text) and _values.serial(value)
    return _ADDRESS.sub(f" #{number}>", text) if number else text


class Arguments:
    def __init__(self, function: Any) -> None:
        self.leaves: list[Argument] = []
        self.structures: dict[str, str] = {}
        self.is_hollow = False
        self.tensors: list[int] = []  # for each of the graph's first inputs, its leaf
        self._aliases: dict[int, str] = {}
        self._types = sys.modules["tensorflow.core.function.trace_type.default_types"]
        self._tf = sys.modules["tensorflow"]
        # TensorFlow passes those that are keyword-only last, by name.
        parameters = function.function_type.parameters.values()
        for parameter in sorted(parameters, key=lambda p: p.name * (p.kind is p.KEYWORD_ONLY)):
            self._add(parameter.name, parameter.type_constraint)
        self.is_hollow |= len(self.tensors) != function._num_positional_args

    def _members(self, kind: Any) -> tuple[str, list[tuple[str, Any]]] | None:
        """A container's structure, and its members in the order of their tensors."""
        types = self._types
        if type(kind) in (types.List, types.Tuple):
            items = (kind.components_tuple if type(kind) is types.List else kind).components
            structure = f"{type(kind).__name__.lower()} of {len(items)}"
            return structure, [(f"[{i}]", item) for i, item in enumerate(items)]
        if type(kind) is types.Dict:
            pairs = sorted(kind.mapping.items(), key=operator.itemgetter(0))
            return "dict", [(f"[{_describe(key)}]", item) for key, item in pairs]
        if type(kind) in (types.NamedTuple, types.Attrs):
            named = kind.named_attributes if type(kind) is types.Attrs else kind
            fields = zip(named.attribute_names, named.attributes.components)
            return named.type_name, [(f".{name}", item) for name, item in fields]
        return None

    def _add(self, path: str, kind: Any) -> None:
        if len(self.leaves) > _ARGUMENTS_MAX:
            self.is_hollow = True
        elif container := self._members(kind):
            self.structures[path], members = container
            for step, member in members:
                self._add(path + step, member)
        elif type(kind) is self._types.Literal:
            is_nan = kind.value is getattr(self._types, "NanMarker", self)
            self.leaves.append(Argument(path, value="nan" if is_nan else _describe(kind.value)))
        elif type(kind) is self._types.Weakref:
            self.leaves.append(Argument(path, value=_describe(kind._ref())))
        elif isinstance(kind, self._tf.TensorSpec) or type(kind).__name__ == "VariableSpec":
            self._add_tensor(path, kind)
        else:
            self._add_composite(path, kind)

    def _add_tensor(self, path: str, spec: Any) -> None:
        """A variable that is passed twice is one input."""
        (tensor,) = spec.flatten()
        alias = tensor._alias_id()
        value = "" if getattr(spec, "trainable", True) else "not trainable"
        if alias in self._aliases:
            value = f"the same as {self._aliases[alias]}"
        else:
            self.tensors.append(len(self.leaves))
            if alias is not None:
                self._aliases[alias] = path
        if spec is not tensor:
            self.structures[path] = "Variable"
        self.leaves.append(Argument(path, spec.dtype.name, _sizes(spec.shape), value))

    def _add_composite(self, path: str, kind: Any) -> None:
        """A ragged tensor, an iterator, or a type that the user has taught TensorFlow."""
        tf = self._tf
        if not isinstance(kind, tf.TypeSpec):
            self.leaves.append(Argument(path, value=_describe(kind)))
        else:
            self.structures[path] = _values.type_name(type(kind)).removesuffix("Spec")
        if type(kind) in (tf.RaggedTensorSpec, tf.SparseTensorSpec):
            self.leaves.append(Argument(path, kind.dtype.name, _sizes(kind.shape)))
        elif type(kind) in (tf.data.DatasetSpec, tf.data.IteratorSpec):
            for i, spec in enumerate(tf.nest.flatten(kind._element_spec)):
                if type(spec) is tf.TensorSpec:
                    element = Argument(f"{path}.element[{i}]", spec.dtype.name, _sizes(spec.shape))
                    self.leaves.append(element)
        elif isinstance(kind, tf.experimental.ExtensionTypeSpec):
            for name, field in vars(kind).items():
                if not name.startswith("_") and not isinstance(field, tf.TypeSpec):
                    self.leaves.append(Argument(f"{path}.{name}", value=_describe(field)))
        for i, spec in enumerate(kind.flatten()):
            self._add_tensor(f"{path}.component[{i}]", spec)


def inputs_of(graph: Any, tensors: list[int]) -> list[Input]:
    """`tensors` are the leaves of the first inputs. The others are captured, or a gradient's."""
    # `graph.variables` raises if one has been deleted, and `handle` under tf.distribute.
    alive = (reference() for reference in graph._weak_variables)
    handles = {id(vars(each).get("_handle")): each for each in alive if each is not None}
    variables = {id(inner): handles.get(id(outer)) for outer, inner in graph.captures}
    inputs = []
    taken = set()
    for i, tensor in enumerate(graph.inputs):
        variable = variables.get(id(tensor))
        source = tensor if variable is None else variable
        # This is how TensorFlow names a function's inputs, unless two come out alike.
        node = re.sub("[^a-z0-9]", "_", tensor.op.name.lower()).lstrip("_0123456789")
        inputs.append(
            Input(
                "" if node in taken else node,
                f"<{source.name.removesuffix(':0')}>",
                tensors[i] if i < len(tensors) else -1,
                not source.shape.is_fully_defined(),
            )
        )
        taken.add(node)
    return inputs
