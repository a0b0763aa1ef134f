"""Prints the XLA kernels as TensorFlow's executor knows them, which is not how xlact reads them."""

import json

import tensorflow as tf
from tensorflow.core.framework import types_pb2
from tensorflow.python.framework import kernels


def type_names(constraint):
    numbers = constraint.allowed_values.list.type
    return sorted({types_pb2.DataType.Name(n).removeprefix("DT_").lower() for n in numbers})


tf.constant(1.0) + 1
listed = [
    [
        kernel.op,
        kernel.device_type,
        kernel.label,
        {c.name: type_names(c) for c in kernel.constraint},
    ]
    for kernel in kernels.get_all_registered_kernels().kernel
    if kernel.device_type.endswith("_JIT")
]
print(json.dumps(listed))
