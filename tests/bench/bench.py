"""Runs xlact beside its peers, and prints the ratios. Usage: bench.py PREFIX [EVENTS]

TensorFlow must be installed in the environment that runs it.
"""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent
ROUNDS = 5
BURST = 100_000  # fits a producer's buffer
PACED = 3000
PEERS = {"lttng": "LTTng", "journald": "journald", "tensorflow": "TensorFlow"}

# The title, its unit with the unit's scale, and whether more is better.
MEASURES = {
    "burst_ns": (f"Caller's time per event, in a burst of {BURST:,}", "ns", 1, False),
    "annotation_ns": ("Annotation push and pop", "ns", 1, False),
    "annotation_off_ns": ("The same, when off", "ns", 1, False),
    "stored_per_s": ("Stored and readable, a second", "k", 1e-3, True),
    "record_and_count_s": ("Record them all, then count by name", "ms", 1e3, False),
    "bytes_per_event": ("Stored, for each event", "B", 1, False),
    "delay_p50_s": ("Broadcast to a listener, at 1,000 a second: median", "ms", 1e3, False),
    "delay_p99_s": ("The same: p99", "ms", 1e3, False),
    "last_100_s": ("The last 100", "ms", 1e3, False),
    "count_by_name_s": ("Count by name", "ms", 1e3, False),
    "substring_s": ("Find a substring", "ms", 1e3, False),
    "peak_bytes": ("The daemons' resident memory: at its peak", "MB", 1e-6, False),
    "resting_bytes": ("The same: at rest", "MB", 1e-6, False),
}


def measure(contestant, events):
    def run(*arguments):
        lines = subprocess.check_output(
            [HERE / f"{contestant}.sh", *map(str, arguments)], text=True
        )
        return {name: float(value) for name, value in map(str.split, lines.splitlines())}

    figures = run("store", events) | run("follow", PACED)
    figures["burst_ns"] = run("store", BURST)["emit_ns"]
    figures["record_and_count_s"] = events / figures["stored_per_s"] + figures["count_by_name_s"]
    return figures


def play_round(events):
    figures = {name: measure(name, events) for name in ("xlact", "lttng", "journald")}
    package = Path(importlib.util.find_spec("tensorflow").origin).parent
    command = ["bench_annotate", package / "libtensorflow_framework.so.2"]
    on_ns, off_ns, peer_ns = map(float, subprocess.check_output(command).split())
    figures["xlact"] |= {"annotation_ns": on_ns, "annotation_off_ns": off_ns}
    return figures | {"tensorflow": {"annotation_ns": peer_ns}}


def say(number):
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"


def main(prefix, events=1_000_000):
    prefix = Path(prefix).resolve()
    os.environ["PATH"] = f"{prefix}/bin:{prefix}/libexec/xlact-tests:{os.environ['PATH']}"
    os.environ["PKG_CONFIG_PATH"] = f"{prefix}/lib/pkgconfig"
    rounds = [play_round(int(events)) for _ in range(ROUNDS)]

    print(f"{int(events):,} events; the median of {ROUNDS} rounds. Above 1 x, xlact is better.\n")
    print("| Measure | xlact |", " | ".join(PEERS.values()), "|")
    print("|---|--:|" + "--:|" * len(PEERS))
    for key, (title, unit, scale, more_is_better) in MEASURES.items():
        figures = {
            name: median(each[name][key] for each in rounds) * scale
            for name in rounds[0]
            if key in rounds[0][name]
        }
        ours = figures.pop("xlact")
        cells = {
            name: f"{say(peer)} {unit} ({say(ours / peer if more_is_better else peer / ours)} x)"
            for name, peer in figures.items()
        }
        print(
            "|", " | ".join([title, f"{say(ours)} {unit}", *(cells.get(p, "") for p in PEERS)]), "|"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
