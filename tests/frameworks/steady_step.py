"""Measures a framework's steady step alone and under `xlact run`, and prints one line of JSON.

Usage: python steady_step.py XLACT [--framework jax|torch] [--rounds N]

A machine drifts by more than 1% between runs, so the jobs stay alive side by side on one CPU and
take short turns. A ratio is the median over all turns. Each round starts fresh processes, because
one process can be luckier than another in its memory layout. `xlact run` finds its daemon as usual.
"""

import argparse
import contextlib
import functools
import json
import os
import random
import statistics
import subprocess
import sys
import time

TURNS = 150
STEPS_A_TURN = 25


def tensorflow_step():
    import tensorflow as tf

    weights = tf.Variable(tf.ones((64, 64)) / 64)
    batch = tf.ones((32, 64))

    @tf.function(jit_compile=True)
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(tf.tanh(x @ weights)))
        weights.assign_sub(1e-6 * tape.gradient(loss, weights))
        return loss

    return functools.partial(step, batch)


def jax_step():
    import jax
    import jax.numpy as jnp

    weights = jnp.ones((64, 64)) / 64
    batch = jnp.ones((32, 64))

    @jax.jit
    def step(w, x):
        return w - 1e-6 * jax.grad(lambda w: jnp.mean(jnp.square(jnp.tanh(x @ w))))(w)

    return lambda: step(weights, batch).block_until_ready()


def torch_step():
    import torch

    weights = torch.full((64, 64), 1 / 64, requires_grad=True)
    batch = torch.ones(32, 64)

    @torch.compile(backend="aot_eager")
    def loss(x):
        return torch.tanh(x @ weights).square().mean()

    return lambda: loss(batch).backward()


STEPS = {"tensorflow": tensorflow_step, "jax": jax_step, "torch": torch_step}


def serve(framework, annotated):
    """The job: a small training step, so that any cost per call weighs heavily."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    step = STEPS[framework]()
    with __import__("xlact").annotate("train") if annotated else contextlib.nullcontext():
        for _ in sys.stdin:
            start_ns = time.perf_counter_ns()
            for _ in range(STEPS_A_TURN):
                step()
            print((time.perf_counter_ns() - start_ns) / STEPS_A_TURN / 1000, flush=True)


def take_turn(job):
    print(file=job.stdin, flush=True)
    answer = job.stdout.readline()
    if not answer:
        sys.exit(f"steady_step: this job ended early: {' '.join(job.args)}")
    return float(answer)


def measure_round(xlact, framework, steps_us):
    job = [sys.executable, __file__, xlact, "--framework", framework, "--serve"]
    commands = {
        "alone": [*job, "plain"],
        "xlact": [xlact, "run", "--", *job, "plain"],
        "annotated": [xlact, "run", "--", *job, "annotated"],
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with contextlib.ExitStack() as stack:
        jobs = {
            name: stack.enter_context(subprocess.Popen(command, text=True, **pipes))
            for name, command in commands.items()
        }
        for warming in [*jobs.values()] * 10:
            take_turn(warming)
        for _ in range(TURNS):
            for name in random.sample(list(jobs), len(jobs)):
                steps_us.setdefault(name, []).append(take_turn(jobs[name]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("xlact", help="the path of the xlact command")
    parser.add_argument("--framework", choices=STEPS, default="tensorflow")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--serve", choices=["plain", "annotated"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.framework, options.serve == "annotated")
        return

    steps_us = {}
    for _ in range(options.rounds):
        measure_round(options.xlact, options.framework, steps_us)
    result = {"framework": options.framework}
    result |= {f"{name}_us": round(statistics.median(us), 2) for name, us in steps_us.items()}
    for key, name in (("ratio", "xlact"), ("annotated_ratio", "annotated")):
        ratios = [us / alone for us, alone in zip(steps_us[name], steps_us["alone"])]
        result[key] = round(statistics.median(ratios), 4)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
