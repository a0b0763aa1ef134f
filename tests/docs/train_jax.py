# The train.py of the docs: its sequences grow, so `attend` compiles at every step.
import argparse

import jax
import numpy
import xlact


@jax.jit
def attend(tokens):
    return tokens * tokens


parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=12)
with xlact.annotate("train"):
    for step in range(parser.parse_args().steps):
        with xlact.annotate(f"step {step}"):
            attend(numpy.ones((4, 17 + step * step), numpy.float32))
