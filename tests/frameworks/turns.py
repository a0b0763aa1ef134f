"""Compares jobs whose times differ by less than a machine drifts between runs.

The jobs stay alive side by side on one CPU and take short turns: each answers a line on its stdin
with a time in microseconds. A ratio is the median over all turns. Each round starts fresh
processes, because one process can be luckier than another in its memory layout.
"""

import argparse
import contextlib
import os
import random
import statistics
import subprocess
import sys

WARMING_TURNS = 10


def parse_options(description):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("xlact", help="the path of the xlact command")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    return options


def take_turn(job):
    print(file=job.stdin, flush=True)
    answer = job.stdout.readline()
    if not answer:
        sys.exit(f"this job ended early: {' '.join(job.args)}")
    return float(answer)


def measure(commands, rounds, turns):
    times_us = {name: [] for name in commands}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    for _ in range(rounds):
        with contextlib.ExitStack() as stack:
            jobs = {
                name: stack.enter_context(subprocess.Popen(command, text=True, **pipes))
                for name, command in commands.items()
            }
            for warming in [*jobs.values()] * WARMING_TURNS:
                take_turn(warming)
            for _ in range(turns):
                for name in random.sample(list(jobs), len(jobs)):
                    times_us[name].append(take_turn(jobs[name]))
    return times_us


def medians(times_us):
    return {f"{name}_us": round(statistics.median(us), 2) for name, us in times_us.items()}


def ratio(times_us, baseline_us):
    return round(statistics.median(us / base for us, base in zip(times_us, baseline_us)), 4)
