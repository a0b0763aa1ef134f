"""Sets its flags after importing TensorFlow, and then runs graphs at several levels, each twice."""

import os

import tensorflow as tf

os.environ["TF_XLA_FLAGS"] = "--tf_xla_auto_jit=single-gpu(2)"

for options in [{}, {"global_jit_level": 1}, {"global_jit_level": 1, "cpu_global_jit": True}] * 2:
    config = tf.compat.v1.ConfigProto(graph_options={"optimizer_options": options})
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
        x = tf.compat.v1.placeholder(tf.float32, (2,))
        session.run(tf.tanh(x * x + 1.0) * tf.sigmoid(x) - x, {x: [1, 2]})
