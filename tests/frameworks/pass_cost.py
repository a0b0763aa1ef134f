"""Measures what recording passes adds to TensorFlow's compile time, and prints one line of JSON.

Usage: python pass_cost.py PREFIX [--compilations N]

Whole compilations vary by more than 1% from process to process. So this takes the CPU time inside
the two calls that the hook wraps, and that of libxlact's sender, with the hook on and off. `share`
is the difference over the CPU time of the compilations. The function is about the cheapest that
XLA compiles, so the share is about the largest.
"""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


def sender_seconds():
    (task,) = (
        task
        for task in Path("/proc/self/task").iterdir()
        if (task / "comm").read_text().startswith("xlact")
    )
    return int((task / "schedstat").read_text().split()[0]) / 1e9


def serve(options):
    import tensorflow as tf

    stopwatch = ctypes.CDLL(options.serve)
    stopwatch.stopwatch_seconds.restype = ctypes.c_double
    assert stopwatch.stopwatch_prepare() == 0
    sys.path.insert(0, f"{options.prefix}/lib/xlact/python")
    import xlact

    @tf.function(jit_compile=True, input_signature=[tf.TensorSpec((None,))])
    def squash(x):
        return tf.tanh(x * x + 1.0)

    first, *others = (tf.ones(length) for length in range(8, 9 + options.compilations))
    squash(first)
    assert xlact.flush(30) and stopwatch.stopwatch_start() == 0
    start_s, sender_start_s = time.process_time(), sender_seconds()
    for x in others:
        squash(x)
    assert xlact.flush(30)
    seconds = {
        "compilation": time.process_time() - start_s,
        "calls": stopwatch.stopwatch_seconds(),
        "sender": sender_seconds() - sender_start_s,
    }
    print(json.dumps({key: s / len(others) * 1e6 for key, s in seconds.items()}))


def measure(options, stopwatch, skip):
    command = [f"{options.prefix}/bin/xlact", "run", "--", sys.executable, "-E", *sys.argv]
    environment = {**os.environ, "XLACT_TENSORFLOW_SKIP": skip}
    done = subprocess.run(
        [*command, "--serve", stopwatch], env=environment, capture_output=True, text=True
    )
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prefix", help="where xlact is installed")
    parser.add_argument("--compilations", type=int, default=300)
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options)
        return

    with tempfile.TemporaryDirectory() as directory:
        stopwatch = f"{directory}/stopwatch.so"
        sources = [HERE / "pass_stopwatch.c", ROOT / "client/tensorflow/got.c"]
        flags = ["-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}"]
        subprocess.run(["cc", *flags, *sources, "-o", stopwatch], check=True)
        off, on = measure(options, stopwatch, "passes"), measure(options, stopwatch, "")

    hook_us, sender_us = (on[key] - off[key] for key in ("calls", "sender"))
    result = {
        "compilation_us": round(on["compilation"]),
        "hook_us": round(hook_us),
        "sender_us": round(sender_us),
        "share": round((hook_us + sender_us) / on["compilation"], 4),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
