"""Graphs whose ops stay outside clusters for known reasons. Each runs in a scope of its name."""

import concurrent.futures
import os

os.environ["TF_XLA_FLAGS"] = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"

import tensorflow as tf
import xlact


def no_kernel(x):
    return tf.strings.as_string(x), tf.strings.as_string(x + 1)


def wrong_type(x):
    return tf.concat([tf.strings.as_string(x), tf.constant(["hunter2"])], axis=0)


def random(x):
    return x + tf.random.uniform(x.shape)


def in_a_loop(x):
    def body(x):
        return [tf.strings.to_number(tf.strings.as_string(x + 1))]

    # Unless it is kept whole, a loop is taken apart before it is clustered.
    loop = tf.while_loop(lambda x: x[0] < 3, body, [x])[0].op
    loop = loop.inputs[0].op if loop.type == "Identity" else loop
    loop._set_attr("_lower_using_switch_merge", tf.compat.v1.AttrValue(b=False))
    return loop.outputs[-1]


def nothing(x):
    return tf.tanh(x * x + 1.0) * tf.sigmoid(x) - x


def run(function):
    with xlact.annotate(function.__name__):
        function(x)


x = tf.ones(2)
graphs = [
    tf.function(f, autograph=False) for f in (no_kernel, wrong_type, random, in_a_loop, nothing)
]
for graph in graphs:
    graph.get_concrete_function(x)
with concurrent.futures.ThreadPoolExecutor(len(graphs)) as pool:
    list(pool.map(run, graphs))
