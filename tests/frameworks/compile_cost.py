"""Measures what recording passes adds to a compilation, and prints one line of JSON.

Usage: python compile_cost.py XLACT [--rounds N]

A time is the CPU time of the whole job, libxlact's sender included, for one compilation. `noise`
compares two jobs that are the same. `xlact run` finds its daemon as usual.
"""

import json
import sys
import time

import turns

TURNS = 60


def serve():
    """The job: a small function, so that any cost per pass weighs heavily."""
    import tensorflow as tf

    @tf.function(jit_compile=True, input_signature=[tf.TensorSpec((None, 16))])
    def attend(x):
        scores = tf.matmul(x, x, transpose_b=True) / 4.0
        return tf.reduce_mean(tf.nn.softmax(scores) @ x, axis=0)

    for length, _ in enumerate(sys.stdin, 8):
        x = tf.ones((length, 16))
        start_ns = time.process_time_ns()
        attend(x)
        print((time.process_time_ns() - start_ns) / 1000, flush=True)


def main():
    options = turns.parse_options(__doc__)
    if options.serve:
        serve()
        return

    job = [options.xlact, "run", "--", sys.executable, __file__, options.xlact, "--serve", "plain"]
    without = ["env", "XLACT_TENSORFLOW_SKIP=passes", *job]
    times_us = turns.measure(
        {"without": without, "twin": without, "with_passes": job}, options.rounds, TURNS
    )
    ratios = {
        "ratio": turns.ratio(times_us["with_passes"], times_us["without"]),
        "noise": turns.ratio(times_us["twin"], times_us["without"]),
    }
    print(json.dumps(turns.medians(times_us) | ratios))


if __name__ == "__main__":
    main()
