"""Many clients at once, and a soak. XLACT_SOAK_S sets its length."""

import os
import random
import signal
import time
from pathlib import Path
from statistics import median

import pytest

from harness import SANITIZERS, eventually, json_lines, memory_mb, numbers

SOAK_S = float(os.environ.get("XLACT_SOAK_S", 15))


@pytest.mark.unsanitized
def test_1000_producers_and_100_listeners_at_once(daemon):
    outputs = [daemon.machine.directory / f"tail{i}" for i in range(100)]
    for path in outputs:
        with path.open("wb") as output:
            daemon.start("xlact", "tail", "-o", "json", stdout=output)
    eventually(lambda: daemon.status()["listeners"] == 100)
    jobs = [daemon.start("job", "emit=1", "wait", "emit=19") for _ in range(1000)]
    eventually(lambda: daemon.status()["producers"] == 1000)
    for job in jobs:
        job.go_on()
    for job in jobs:
        job.finish()

    assert list(daemon.counts("producer").values()) == [20] * 1000
    everything = daemon.xlact("query", "-o", "json").stdout.encode()
    for path in outputs:
        eventually(lambda path=path: path.stat().st_size >= len(everything))
        assert path.read_bytes() == everything
    status = daemon.status()
    assert (status["dropped"], status["incomplete"], status["refused_connections"]) == (0, 0, 0)
    peak_mb = memory_mb(daemon.process.pid, "VmHWM")
    print(f"peak {peak_mb:.1f} MB")
    assert peak_mb < 64


def churn(daemon, rng):
    """One round of short lives. Returns how many events they sent."""
    listener = daemon.start("xlact", "tail", "-n", rng.randrange(5000))
    steps = [(rng.choice(["emit", "distinct"]), rng.randrange(1, 4000)) for _ in range(6)]
    endings = [rng.choice(["pop", "kill", "_exit", "exec"]) for _ in steps]
    jobs = [
        daemon.start("job", f"name=f{rng.random()}", f"{step}={count}", "cluster=40", ending)
        for (step, count), ending in zip(steps, endings)
    ]
    daemon.xlact("query", "--count-by", rng.choice(["name", "run", "annotation"]), "-n", "1")
    for job, ending in zip(jobs, endings):
        job.finish(-9 if ending == "kill" else 0)
    with listener:
        listener.kill()
    return sum(count + 1 for _, count in steps)


def test_a_soak_with_churn_under_retention_loses_nothing_and_does_not_grow(machine):
    rng = random.Random(4)
    daemon = machine.daemon("--max-size", "16M")
    with (machine.directory / "heard").open("w+") as heard:
        daemon.tail("--name", "steady", stdout=heard)
        steady = daemon.start("job", "name=steady", "pace_us=5000", "emit=2000000000", "sent")
        sent, samples, end = 0, [], time.monotonic() + SOAK_S
        while time.monotonic() < end or len(samples) < 40:
            sent += churn(daemon, rng)
            samples.append(memory_mb(daemon.process.pid))
            assert daemon.size_bytes <= 16 << 20
        steady.send_signal(signal.SIGUSR1)
        beats = int(steady.finish())
        eventually(lambda: Path(heard.name).read_text().count("\n") >= beats)
    assert numbers(json_lines(Path(heard.name).read_text())) == list(range(1, beats + 1))

    daemon.xlact("sync")
    status = daemon.status()
    assert status["evicted"] > 0 and status["events"] + status["evicted"] == sent + beats
    assert (status["dropped"], status["incomplete"], status["producers"]) == (0, 0, 0)
    assert daemon.sql("PRAGMA integrity_check") == [("ok",)]
    assert len(os.listdir(f"/proc/{daemon.process.pid}/fd")) < 20

    quarter = len(samples) // 4
    early, late = median(samples[quarter : 2 * quarter]), median(samples[-quarter:])
    peak_mb = memory_mb(daemon.process.pid, "VmHWM")
    print(
        f"{sent + beats} events, {6 * len(samples)} jobs; {early:.1f}, {late:.1f}, {peak_mb:.1f} MB"
    )
    if not SANITIZERS:
        assert late < early + 2 and peak_mb < 64
        eventually(lambda: memory_mb(daemon.process.pid) < 10, 20)
