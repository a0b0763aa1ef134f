"""Compiles in a child of each kind, and then itself: a fork is safe only before JAX's threads."""

import multiprocessing
import subprocess
import sys

import jax
import numpy as np


def work(name):
    def function(x):
        return x

    function.__name__ = name
    jax.jit(function)(np.ones(4, "float32"))


if __name__ == "__main__" and sys.argv[1:]:
    work(sys.argv[1])
elif __name__ == "__main__":
    for method in ("fork", "spawn"):
        child = multiprocessing.get_context(method).Process(target=work, args=(method,))
        child.start()
        child.join()
    subprocess.run([sys.executable, __file__, "subprocess"], check=True)
    work("parent")
