import tensorflow as tf


@tf.function(jit_compile=True)
def attend(tokens):
    return tf.reduce_sum(tf.nn.softmax(tokens))


for length in (17, 18, 19):
    attend(tf.ones((4, length)))
