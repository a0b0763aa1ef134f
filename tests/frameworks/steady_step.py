"""Measures a steady TensorFlow step alone and under `xlact run`, and prints one line of JSON.

Usage: python steady_step.py XLACT [--rounds N]

`xlact run` finds its daemon as usual. turns.py says how the jobs are compared.
"""

import contextlib
import json
import sys
import time

import turns

TURNS = 150
STEPS_A_TURN = 25


def serve(annotated):
    """The job: a small training step, so that any cost per call weighs heavily."""
    import tensorflow as tf

    weights = tf.Variable(tf.ones((64, 64)) / 64)
    batch = tf.ones((32, 64))

    @tf.function(jit_compile=True)
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(tf.tanh(x @ weights)))
        weights.assign_sub(1e-6 * tape.gradient(loss, weights))
        return loss

    with __import__("xlact").annotate("train") if annotated else contextlib.nullcontext():
        for _ in sys.stdin:
            start_ns = time.perf_counter_ns()
            for _ in range(STEPS_A_TURN):
                step(batch)
            print((time.perf_counter_ns() - start_ns) / STEPS_A_TURN / 1000, flush=True)


def main():
    options = turns.parse_options(__doc__)
    if options.serve:
        serve(options.serve == "annotated")
        return

    job = [sys.executable, __file__, options.xlact, "--serve"]
    commands = {
        "alone": [*job, "plain"],
        "xlact": [options.xlact, "run", "--", *job, "plain"],
        "annotated": [options.xlact, "run", "--", *job, "annotated"],
    }
    times_us = turns.measure(commands, options.rounds, TURNS)
    ratios = {
        "ratio": turns.ratio(times_us["xlact"], times_us["alone"]),
        "annotated_ratio": turns.ratio(times_us["annotated"], times_us["alone"]),
    }
    print(json.dumps(turns.medians(times_us) | ratios))


if __name__ == "__main__":
    main()
