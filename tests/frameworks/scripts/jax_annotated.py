"""Compiles under each kind of scope, and in each kind of nesting."""

import threading
import time

import jax
import jax.numpy as jnp
import numpy as np
import xlact

x = np.ones(4, "float32")


def compile_as(name):
    def function(v):
        return v

    function.__name__ = name
    jax.jit(function)(x)


@jax.profiler.annotate_function
def evaluate():
    compile_as("decorated")


with xlact.annotate("job"), jax.profiler.StepTraceAnnotation("train", step_num=812):
    compile_as("stepped")
    with jax.profiler.TraceAnnotation("forward"), jax.named_scope("encoder"):
        compile_as("nested")
        thread = threading.Thread(target=compile_as, args=("elsewhere",))
        thread.start()
        thread.join()
evaluate()
with jax.profiler.StepTraceAnnotation("train", step_num=jax.device_put(np.int32(3))):
    compile_as("array_step")
try:
    with jax.profiler.TraceAnnotation("left"):
        raise KeyError
except KeyError:
    compile_as("in_handler")


@jax.jit
def inner(v):
    time.sleep(0.05)
    return v


@jax.jit
def at_trace_time(v):
    time.sleep(0.05)
    return v + 1


@jax.jit
def outer(v):
    with jax.ensure_compile_time_eval():
        constant = at_trace_time(x)
    return inner(v) + constant


@jax.jit
def staged(v):
    time.sleep(0.05)
    return v


@jax.jit
def broken(v):
    return jax.ffi.ffi_call("absent", v)(v)


start_s = time.time()
outer(x)
print(round((time.time() - start_s) * 1e6))

lowered = staged.lower(x)
jnp.zeros(3, jnp.float16)
lowered.compile()

try:
    broken(x)
except jax.errors.JaxRuntimeError:
    compile_as("after_failure")
