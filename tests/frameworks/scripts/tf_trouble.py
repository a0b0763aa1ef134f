"""What must neither upset the recorder nor be put down to the wrong cause."""

import traceback

import tensorflow as tf

compiled = tf.function(jit_compile=True)
ones = tf.ones(4)


class Hostile:
    """TensorFlow itself hashes and compares its arguments, so calls are counted, not refused."""

    calls = 0

    def __init__(self, number):
        self.number, self.ballast, self.secret = number, [self] * 100_000, tf.constant("SECRET")

    def __repr__(self):
        Hostile.calls += 1
        raise RuntimeError("no repr")

    def __eq__(self, other):
        Hostile.calls += 1
        return self.number == other.number

    def __hash__(self):
        Hostile.calls += 1
        return self.number


@tf.function(jit_compile=True, autograph=False)
def with_hostile(x, hostile, table):
    return x * hostile.number


hostiles = Hostile(1), Hostile(2)
for hostile in hostiles:
    with_hostile(ones, hostile, {hostiles[0]: "x" * 1_000_000})
print("calls of the user's methods:", Hostile.calls)


@compiled
def with_composites(rows, x):
    return x * tf.reduce_sum(rows.flat_values)


with_composites(tf.ragged.constant([[1.0], [2.0, 3.0]]), ones)
with_composites(tf.ragged.constant([[1.0], [2.0, 3.0]]), tf.ones(5))


@compiled
def fails_to_lower(x):
    return tf.strings.as_string(x) + "SECRET"


@tf.function(jit_compile=True, input_signature=[tf.TensorSpec([None])])
def fails_to_build(x):
    return tf.signal.fft(tf.cast(tf.boolean_mask(x, x > 0), tf.complex64))


@compiled
def fails_to_trace(x):
    raise KeyError("while tracing")


for function in (fails_to_lower, fails_to_build, fails_to_trace):
    try:
        function(ones)
    except (tf.errors.OpError, KeyError):
        print("xlact/" in traceback.format_exc(), traceback.format_exc().count("File "))


@tf.function
def helper(x, step):
    return x + step


@tf.function
def never_compiled(x, step):
    return helper(x, step)


@compiled
def with_a_last_batch(x):
    return -x


for step in range(12):
    never_compiled(ones, step)
    with_a_last_batch(tf.ones(1 if step % 4 == 3 else 4))


class Saved(tf.Module):
    @tf.function(jit_compile=True, input_signature=[tf.TensorSpec([None])])
    def encode(self, x):
        return x + 1

    @tf.function(jit_compile=True, input_signature=[tf.TensorSpec([None])])
    def decode(self, x):
        return x - 1


tf.saved_model.save(Saved(), "saved")
loaded = tf.saved_model.load("saved")
print(loaded.decode(loaded.encode(ones)).numpy(), loaded.encode(tf.ones(2)).numpy())

with tf.device("/device:XLA_CPU:0"):
    for x in (ones, tf.ones(5)):
        tf.tanh(x)
