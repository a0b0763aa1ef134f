"""Hides one private name of TensorFlow's after another from xlact, then dies as it compiles."""

import os
import resource
import signal
import sys

os.environ["XLA_FLAGS"] = "--xla_dump_to=dumps --xla_dump_hlo_module_re=fatal"
import tensorflow as tf
from tensorflow.core.function.polymorphism.function_type import FunctionType
from tensorflow.python.eager.polymorphic_function import function_type_utils
from tensorflow.python.framework.func_graph import FuncGraph


def hide(kind, name):
    """TensorFlow still finds it."""
    moved = getattr(kind, name)

    def get(self):
        if sys._getframe(1).f_globals["__name__"].startswith("xlact"):
            raise AttributeError(name)
        return moved.__get__(self)

    setattr(kind, name, property(get))


def compile_twice(name):
    def negate(x):
        return -x

    negate.__name__ = name
    function = tf.function(negate, jit_compile=True)
    for length in (1, 2):
        assert function(tf.ones(length))[0] == -1


to_arg_names = vars(function_type_utils).pop("to_arg_names")
__import__("xlact")
function_type_utils.to_arg_names = to_arg_names
compile_twice("untimed")


@tf.function(jit_compile=True)
def fatal(x):
    return -x


traced = fatal.get_concrete_function(tf.TensorSpec([]))

hide(FunctionType, "parameters")
compile_twice("unread")
hide(FuncGraph, "captures")
compile_twice("unseen")

# XLA dumps this one function, and the kernel ends a process that writes past its limit.
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
for limit in (resource.RLIMIT_CORE, resource.RLIMIT_FSIZE):
    resource.setrlimit(limit, (0, 0))
traced(tf.constant(1.0))
