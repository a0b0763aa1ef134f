"""Runs xlact beside LTTng-UST and journald, and prints the ratios. Usage: bench.py PREFIX [N]"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median, quantiles

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from harness import Machine, memory_mb  # noqa: E402

ROUNDS = 5
BURST = 100_000  # fits a producer's buffer
CONTESTANTS = ("xlact", "lttng", "journald")

# The title, the unit's scale, and whether more is better.
MEASURES = {
    "burst_ns": (f"Caller's time per event, burst of {BURST:,} (ns)", 1, False),
    "stored_per_s": ("Stored and readable (thousands a second)", 1e-3, True),
    "record_and_count_s": ("Record all, then count by name (ms)", 1e3, False),
    "bytes_per_event": ("Bytes per stored event", 1, False),
    "last_100_s": ("Last 100 (ms)", 1e3, False),
    "count_by_name_s": ("Count by name (ms)", 1e3, False),
}


def measure(contestant, events, env):
    def run(count):
        return json.loads(subprocess.check_output([HERE / f"{contestant}.sh", str(count)], env=env))

    figures = run(events)
    figures["burst_ns"] = run(BURST)["emit_ns"]
    figures["record_and_count_s"] = events / figures["stored_per_s"] + figures["count_by_name_s"]
    return figures


def compare(machine, events):
    env = {**machine.env, "PKG_CONFIG_PATH": f"{machine.prefix}/lib/pkgconfig"}
    rounds = [{name: measure(name, events, env) for name in CONTESTANTS} for _ in range(ROUNDS)]
    print(f"\n{events:,} events; the median of {ROUNDS} rounds. Above 1 x, xlact is better.\n")
    print(f"{'':48}{'xlact':>9}{'LTTng':>9}{'journald':>10}{'to LTTng':>11}{'to journald':>13}")
    for key, (title, scale, more_is_better) in MEASURES.items():
        ours, *peers = (median(each[name][key] for each in rounds) * scale for name in CONTESTANTS)
        ratios = [ours / peer if more_is_better else peer / ours for peer in peers]
        print(f"{title:48}{ours:9.1f}{peers[0]:9.1f}{peers[1]:10.1f}", end="")
        print(f"{ratios[0]:9.2f} x{ratios[1]:11.2f} x")


def tail_delays_ms(daemon, count):
    tail = daemon.tail("-n", "0")
    daemon.start("job", "pace_us=1000", f"emit={count}")
    for _ in range(count):
        line, now = tail.line(), time.time()
        sent = datetime.fromisoformat(json.loads(line)["time"].replace("Z", "+00:00"))
        yield (now - sent.timestamp()) * 1000


def measure_alone(machine, events):
    daemon = machine.daemon()
    on_ns, off_ns = daemon.run("bench_annotate").stdout.split()
    delays = quantiles(tail_delays_ms(daemon, 5000), n=100)
    daemon.job(f"emit={events}", f"distinct={events // 10}", "flush=60000")
    time.sleep(2)
    peak_mb, rest_mb = (memory_mb(daemon.process.pid, key) for key in ("VmHWM", "VmRSS"))
    print("\nxlact alone:\n")
    print(f"Annotation push and pop: {on_ns} ns, and {off_ns} ns when off")
    print(
        f"Broadcast to tail at 1,000 a second: median {delays[49]:.2f} ms, p99 {delays[98]:.2f} ms"
    )
    print(f"The daemon's resident memory: {peak_mb:.1f} MB at its peak, {rest_mb:.1f} MB at rest")


def main(prefix, events=1_000_000):
    machine = Machine(Path(prefix).resolve(), Path(tempfile.mkdtemp()))
    try:
        compare(machine, int(events))
        measure_alone(machine, int(events))
    finally:
        machine.shut_down()
        shutil.rmtree(machine.directory)


if __name__ == "__main__":
    main(*sys.argv[1:])
