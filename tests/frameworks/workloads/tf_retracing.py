# The ways in which a jit_compile=True function comes to be compiled again, one to a function.
# expect: {"name": "by_rank", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "by_dtype", "causes": ["first", "dtype"], "detail": "y"}
# expect: {"name": "by_python_number", "causes": ["first", "value", "value"], "detail": "steps"}
# expect: {"name": "by_flag", "causes": ["first", "value"], "detail": "training"}
# expect: {"name": "by_new_object", "causes": ["first", "value", "value"], "detail": "config"}
# expect: {"name": "by_dtype_object", "causes": ["first", "value"], "detail": "dtype"}
# expect: {"name": "by_static_field", "causes": ["first", "value"], "detail": "image.scale"}
# expect: {"name": "Callable", "causes": ["first", "shape"]}
# expect: {"name": "replicated", "causes": ["first", "placement"], "detail": "x"}
# expect: {"name": "by_leaf", "causes": ["first", "shape"], "detail": "batch['ids']"}
# expect: {"name": "by_field", "causes": ["first", "shape"], "detail": "pair.right"}
# expect: {"name": "by_length", "causes": ["first", "structure"], "detail": "xs[2]"}
# expect: {"name": "by_none", "causes": ["first", "structure"], "detail": "mask"}
# expect: {"name": "by_aliasing", "causes": ["first", "value"], "detail": "b"}
# expect: {"name": "by_open_shape", "causes": ["first", "shape", "shape"], "detail": "tokens"}
# expect: {"name": "by_relaxed_shape", "causes": ["first", "shape", "shape"], "detail": "x"}
# expect: {"name": "by_constant", "causes": ["first", "value"], "detail": "count"}
# expect: {"name": "by_constant_vector", "causes": ["first", "value"], "detail": "sizes"}
# expect: {"name": "by_variable", "causes": ["first", "shape"], "detail": "<history>"}
# expect: {"name": "by_device", "causes": ["first", "placement"], "detail": "x"}
# expect: {"name": "by_strategy", "causes": ["first", "config"], "detail": "tf.distribute"}
# expect: {"name": "made_in_a_loop", "causes": ["first", "new_function", "new_function"]}
# expect: {"name": "method", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "nested", "causes": ["first", "shape"], "detail": "x"}
# expect: {"name": "differentiated", "causes": ["first", "first", "first", "shape", "shape"], "detail": "x"}
# expect: {"name": "steady", "causes": ["first"]}
# expect: {"name": "doubled", "causes": ["first"]}
# expect: {"name": "tripled", "causes": ["first"]}
import collections

import numpy as np
import tensorflow as tf

(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
compiled = tf.function(jit_compile=True)
ones = tf.ones(4)
scale = tf.Variable(2.0)


@compiled
def by_rank(x):
    return -x


by_rank(ones)
by_rank(np.ones((4, 1), "float32"))


@compiled
def by_dtype(x, y):
    return -x, -y


by_dtype(ones, ones)
by_dtype(ones, tf.ones(4, tf.int32))


@compiled
def by_python_number(x, steps):
    return x * steps


for steps in (10, 20, 10, 30):
    by_python_number(ones, steps)


@compiled
def by_flag(x, *, training=False):
    return x * scale if training else x


by_flag(ones)
by_flag(ones, training=True)


class Config:
    factor = 2.0


@compiled
def by_new_object(config, x):
    return x * config.factor


for _ in range(3):
    by_new_object(Config(), ones)


@compiled
def by_dtype_object(x, dtype):
    return tf.cast(x, dtype)


by_dtype_object(ones, tf.int32)
by_dtype_object(ones, tf.int64)


class Image(tf.experimental.ExtensionType):
    pixels: tf.Tensor
    scale: int


@compiled
def by_static_field(image):
    return image.pixels * image.scale


by_static_field(Image(ones, 2))
by_static_field(Image(ones, 3))


class Callable:
    def __call__(self, x):
        return -x


layer = compiled(Callable())
layer(ones)
layer(tf.ones(5))


@compiled
def replicated(x):
    return -x


strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
tf.function(lambda x: strategy.run(lambda: replicated(x)))(ones)


@compiled
def by_leaf(batch):
    return -batch["weights"], -batch["ids"]


by_leaf({"weights": ones, "ids": tf.range(5)})
by_leaf({"ids": tf.range(6), "weights": ones})

Pair = collections.namedtuple("Pair", "left right")


@compiled
def by_field(pair):
    return pair.left * pair.right


by_field(Pair(ones, ones))
by_field(Pair(ones, tf.ones(1)))


@compiled
def by_length(xs):
    return tf.add_n(xs)


by_length([ones] * 2)
by_length([ones] * 3)


@compiled
def by_none(x, mask=None):
    return x if mask is None else x * mask


by_none(ones)
by_none(ones, ones)


@compiled
def by_aliasing(a, b, x):
    return a * b * x


by_aliasing(scale, tf.Variable(3.0), ones)
by_aliasing(scale, scale, ones)


@tf.function(jit_compile=True, input_signature=[tf.TensorSpec([4]), tf.TensorSpec([None])])
def by_open_shape(x, tokens):
    return x * tf.reduce_sum(tokens)


@tf.function(jit_compile=True, reduce_retracing=True)
def by_relaxed_shape(x):
    return -x


for length in (3, 0, 5, 3):
    by_open_shape(ones, tf.ones(length))
    by_relaxed_shape(tf.ones(length))


@compiled
def by_constant(x, count):
    return tf.tile(x, [count])


by_constant(ones, tf.constant(2))
by_constant(ones, tf.constant(3))


@compiled
def by_constant_vector(x, sizes):
    return tf.reshape(x, sizes)


by_constant_vector(ones, tf.constant([1, 1, 1, 1, 4]))
by_constant_vector(ones, tf.constant([1, 1, 1, 2, 2]))

history = tf.Variable([1.0], shape=[None], name="history")


@compiled
def by_variable(x):
    return x * tf.reduce_sum(history)


by_variable(ones)
history.assign([1.0, 2.0])
by_variable(ones)


@compiled
def by_device(x):
    return -x


for device in ("CPU:0", "CPU:1"):
    with tf.device(device):
        by_device(ones)


@compiled
def by_strategy(x):
    return -x


by_strategy(ones)
with tf.distribute.OneDeviceStrategy("CPU:0").scope():
    by_strategy(ones)


def made_in_a_loop(x):
    return -x


for _ in range(3):
    tf.function(made_in_a_loop, jit_compile=True)(ones)


class Model(tf.Module):
    bias = None

    @compiled
    def method(self, x):
        if self.bias is None:
            self.bias = tf.Variable(1.0)
        return x + self.bias


model = Model()
for length in (4, 4, 5):
    model.method(tf.ones(length))


@compiled
def nested(unused, x):
    return x * scale


@tf.function(input_signature=[tf.TensorSpec([None])])
def outer(values):
    return nested(tf.constant(1.0), values[1:])


outer(tf.ones(3))
outer(tf.ones(4))


@compiled
def differentiated(x):
    return tf.tanh(x * scale)


differentiated(ones)
for x in (ones, ones, tf.ones(5)):
    with tf.GradientTape() as tape:
        y = differentiated(x)
    tape.gradient(y, scale)


@compiled
def steady(x, rate, variable):
    return x * rate * variable


for step in range(12):
    steady(ones * step, tf.constant(0.1 * step), tf.Variable(1.0))


def unmarked(function):
    def wrapper(*args):
        return function(*args)

    return wrapper


@tf.function(jit_compile=True)
@unmarked
def doubled(x):
    return x * 2


@tf.function(jit_compile=True)
@unmarked
def tripled(x):
    return x * 3


doubled(ones)
tripled(ones)
