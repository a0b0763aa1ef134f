# Auto-clusters that are compiled again, with and without a retrace. AsString splits a graph.
# expect: {"name": "in_two_parts", "causes": ["first", "first", "shape", "shape"], "detail": "x"}
# expect: {"name": "by_open_shape", "causes": ["first", "shape"], "detail": "batch['Tokens']"}
# expect: {"name": "by_flag", "causes": ["first", "value"], "detail": "noisy"}
# expect: {"name": "by_data", "causes": ["first", "shape"], "detail": "<stringtonumber:0>"}
import os

os.environ["TF_XLA_FLAGS"] = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
import tensorflow as tf


def squash(x):
    return tf.tanh(x * x + 1.0) * tf.sigmoid(x) - x


def outside_xla(x):
    return tf.strings.to_number(tf.strings.as_string(x))


@tf.function
def in_two_parts(x):
    return squash(outside_xla(squash(x))[1:])


in_two_parts(tf.ones(4))
in_two_parts(tf.ones(5))


@tf.function(input_signature=[{"Tokens": tf.TensorSpec([None]), "scale": tf.TensorSpec([])}])
def by_open_shape(batch):
    return squash(batch["Tokens"]) * batch["scale"]


for length in (3, 4, 4):
    by_open_shape({"Tokens": tf.ones(length), "scale": tf.constant(2.0)})


@tf.function
def by_flag(x, noisy):
    return squash(x + outside_xla(x) if noisy else x)


by_flag(tf.ones(4), False)
by_flag(tf.ones(4), True)


@tf.function
def by_data(text):
    return squash(tf.strings.to_number(tf.compat.v1.string_split([text]).values))


for text in ("1 2", "1 2 3", "1 2 3"):
    by_data(tf.constant(text))
