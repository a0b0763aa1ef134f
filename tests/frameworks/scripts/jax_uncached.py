"""Meets each obstacle to the persistent cache in the directory argv[1], a function for each."""

import shutil
import sys

import jax
import numpy as np
from jax._src import distributed


def compile_as(name, body=lambda x: x):
    def function(x):
        return body(x)

    function.__name__ = name
    jax.jit(function)(np.ones(4, "float32"))


def printing(x):
    jax.debug.print("{}", x)
    return x


jax.config.update("jax_compilation_cache_dir", sys.argv[1])
jax.config.update("jax_persistent_cache_min_compile_time_secs", 3600)
compile_as("quick")
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
compile_as("written")
compile_as("callback", printing)

jax.config.update("jax_persistent_cache_min_entry_size_bytes", 1 << 30)
compile_as("small")
jax.config.update("jax_persistent_cache_min_entry_size_bytes", 0)

distributed.global_state.process_id = 1
compile_as("follower")
distributed.global_state.process_id = 0

shutil.rmtree(sys.argv[1])
compile_as("unwritable")
