"""Compiles under scopes in many ways. The name of each function tells which."""

import asyncio
import os
import threading

os.environ["TF_XLA_FLAGS"] = "--tf_xla_cpu_global_jit"
os.environ["TF_NUM_INTEROP_THREADS"] = "4"

import tensorflow as tf
import xlact

x = tf.ones(4)


def squash(x):
    return tf.tanh(x * x + 1.0) * tf.sigmoid(x) - x


def jit(name):
    """A function that XLA compiles on its first call, under this name."""

    def function(x):
        return squash(x)

    function.__name__ = name
    return tf.function(function, jit_compile=True)


class HeldCall:
    """A thread that is inside a graph until `finish`, and then compiles on a pool thread."""

    def __init__(self, name, scope=None):
        self.inside, self.go = threading.Event(), threading.Event()
        compiled = jit(name)

        @tf.function
        def graph(x):
            return compiled(tf.numpy_function(self.wait, [x], x.dtype))

        self.thread = threading.Thread(target=scope(graph) if scope else graph, args=(x,))
        self.thread.start()
        self.inside.wait()

    def wait(self, value):
        self.inside.set()
        self.go.wait()
        return value

    def finish(self):
        self.go.set()
        self.thread.join()


# This call begins before the first scope does, and so before calls are followed.
early = HeldCall("began_before_any_scope")
late = HeldCall("outlasted_the_early_call", xlact.annotate("late"))
early.finish()
late.finish()

with xlact.annotate("train"):
    with xlact.annotate("step"):
        tf.config.optimizer.set_jit("autoclustering")
        tf.function(squash)(x)
        tf.config.optimizer.set_jit(False)
    HeldCall("on_a_thread_without_a_scope").finish()
    HeldCall("on_a_thread_with_its_own", xlact.annotate("own")).finish()
jit("after_the_scope")(x)

first, second = HeldCall("agreeing", xlact.annotate("a")), HeldCall("last", xlact.annotate("a"))
first.finish()
HeldCall("disagreeing", xlact.annotate("b")).finish()
HeldCall("beside_one_with_a_scope").finish()
jit("on_the_main_thread")(x)
second.finish()

with xlact.annotate("data"):
    next(iter(tf.data.Dataset.from_tensors(x).map(jit("in_a_dataset"))))


async def task(name):
    with xlact.annotate(name):
        await asyncio.sleep(0)
        jit(f"in_task_{name}")(x)
        if name == "p":
            tf.math.lgamma(x)


async def tasks():
    await asyncio.gather(task("p"), task("q"))


asyncio.run(tasks())


@tf.function(jit_compile=True)
@xlact.annotate("tracing")
def annotated_inside(x):
    with xlact.annotate("body"):
        return squash(x)


with xlact.annotate("call"):
    annotated_inside(x)

with tf.Graph().as_default(), tf.compat.v1.Session() as session, xlact.annotate("session"):
    fed = tf.compat.v1.placeholder(tf.float32, (4,))
    session.run(jit("in_a_session")(fed), {fed: [1, 2, 3, 4]})
