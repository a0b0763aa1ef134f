"""Prints compiled results, writes to stderr, and fails inside TensorFlow."""

import sys

import tensorflow as tf


@tf.function(jit_compile=True)
def norm(x):
    return tf.sqrt(tf.reduce_sum(x * x))


print([float(norm(tf.range(float(length)))) for length in (2, 3)])
print("halfway", file=sys.stderr)
tf.matmul(tf.ones((2, 3)), tf.ones((2, 3)))
