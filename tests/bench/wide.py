"""Times every way in and out on inputs that nothing was tuned to, and prints tables.

Usage: python wide.py PREFIX [--cpu] [sizes] [shapes] [crowds] [starts]

A figure is the median of 5, or of as many as begin within a third of a second. With --cpu it is the
CPU time of the command and the daemon together, for a machine that is not idle.
"""

import contextlib
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).parent.parent))

from harness import Machine, eventually, memory_mb

BY_CPU = "--cpu" in sys.argv
SHOWN_MB = 40  # a child's peak starts from this script's own size, so a small one means nothing
MILLION = 1_000_000
SHAPE_EVENTS = 100_000
FLUSH = "flush=60000"

# Each is asked of the whole store, unless it names a run or reads the last by default.
QUESTIONS = {
    "The last 10": "query -n 10",
    "One old event, by name": "query --name needle",
    "An annotation that none has": "query --annotation absent",
    "A pattern that none has": "query --grep absent",
    "Count by name": "query --count-by name",
    "`runs`": "runs",
    "A run as JSON": "query --run last -o json",
    "`report`": "report",
    "`report --html`": "report --html -",
    "`why`": "why",
    "`diff`": "diff last last",
    "`check`": "check --max-compilations 10000000",
    "`clusters`": "clusters",
    "`sql` on a run": "sql --run last 'SELECT name, count(*) FROM events GROUP BY 1'",
    "`export` of a run": "export --run last out.db",
}

PYTHON_JOB = """
import sys, xlact
for i in range(int(sys.argv[1])):
    {}
assert xlact.flush(60)
"""
BROADCAST = "xlact.broadcast_compilation({}, 1000)"
IN_STEP = 'with xlact.annotate(f"step {i}"): '


class Cost(NamedTuple):
    seconds: float
    peak_mb: float = 0

    def __str__(self):
        return say_time(self.seconds) + (f", {self.peak_mb:.0f} MB" * (self.peak_mb > SHOWN_MB))


def say_time(seconds):
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{1000 * seconds:.{seconds < 0.01:d}f} ms"


def print_table(corner, columns):
    """`columns` maps each heading to its cells, by row."""
    rows = dict.fromkeys(row for cells in columns.values() for row in cells)
    print("|", " | ".join([corner, *columns]), "|\n|---|" + "--:|" * len(columns))
    for row in rows:
        print("|", " | ".join([row, *(str(cells.get(row, "")) for cells in columns.values())]), "|")
    print(flush=True)


@contextlib.contextmanager
def new_daemon(max_size="10G"):
    with tempfile.TemporaryDirectory() as directory:
        machine = Machine(Path(sys.argv[1]).resolve(), Path(directory))
        try:
            yield machine.daemon("--max-size", max_size)
        finally:
            machine.shut_down()


def daemon_cpu_s(daemon):
    tasks = Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in tasks) / 1e9


def once(daemon, *command):
    (daemon.machine.directory / "out.db").unlink(missing_ok=True)
    with tempfile.TemporaryFile() as errors:
        served_s, began = daemon_cpu_s(daemon), time.perf_counter()
        process = daemon.start(*command, stdin=None, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = status
        errors.seek(0)
        assert status == 0, (command, errors.read())
    if BY_CPU:
        seconds = usage.ru_utime + usage.ru_stime + daemon_cpu_s(daemon) - served_s
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6)


def measure(daemon, *command, rounds=5):
    costs, deadline = [], time.monotonic() + 1 / 3
    while len(costs) < rounds and time.monotonic() < deadline:
        costs.append(once(daemon, *command))
    return statistics.median_low(costs)


def ask(daemon, *options, rounds=5):
    return {
        question: measure(daemon, "xlact", *shlex.split(words), *options, rounds=rounds)
        for question, words in QUESTIONS.items()
    }


def record(daemon, count, *command):
    """One run, which must lose none of its `count` events."""
    before = daemon.status()
    cost = once(daemon, "xlact", "run", "-q", "--", *command)
    after = daemon.status()
    stored = after["events"] + after["evicted"] - before["events"] - before["evicted"]
    assert stored >= count and not after["dropped"], after
    return cost


def plant_needle(daemon):
    record(daemon, 1, "job", "name=needle", "emit=1")


def record_signatures(daemon, count):
    calls = "seq $0 | sed 's/.*/attend tokens:i32:8,& w:f32:64/' | jit"
    return record(daemon, count, "sh", "-c", calls, count)


def sizes():
    """Runs of the million compilations of workload.h, and then a usual one of 200 signatures."""
    columns = {}
    with new_daemon() as daemon:
        plant_needle(daemon)
        for heading, runs in {"1 event": 0, "1 million": 1, "10 million": 9}.items():
            for _ in range(runs):
                record(daemon, MILLION, "bench_emit", MILLION)
            columns[heading] = ask(daemon)
            columns[f"{heading}, `--db`"] = ask(daemon, "--db", daemon.db)
        record_signatures(daemon, 200)
        usual = ask(daemon)
        columns["Then a usual run"] = dict(list(usual.items())[list(usual).index("`runs`") + 1 :])
    print_table("In a store of", columns)


def job(*steps, python=None):
    """A shape of `job`, whose steps take the count, and the same as a line of Python."""

    def in_c(daemon, count):
        return record(daemon, count, "job", *(step.format(count) for step in steps), FLUSH)

    return in_c, python


def record_summaries(daemon, count):
    """As many clusters as the other shapes have events, in summaries of 5,000 or so."""
    steps = [f"cluster={5000 + i}" for i in range(count // 5000)]
    return record(daemon, len(steps), "job", *steps, FLUSH)


def record_in_two(daemon, count):
    return record(daemon, count, "sh", "-c", "bench_emit $0 && bench_emit $0", count // 2)


SHAPES = {
    "Distinct names": job("firsts={}", python=BROADCAST.format('f"f{i}"')),
    "1,000-byte name": job("name=" + "n" * 1000, "emit={}", python=BROADCAST.format('"n" * 1000')),
    "A scope each": job("steps={}", python=IN_STEP + BROADCAST.format('"f"')),
    "The same, 30 deep": job(*(f"push=layer_{i}" for i in range(29)), "steps={}"),
    "A signature each": (record_signatures, None),
    "Large summaries": (record_summaries, None),
    "Two processes": (record_in_two, None),
}


def worst_ratio(costs, others):
    question = max(costs, key=lambda each: costs[each].seconds / others[each].seconds)
    return f"{costs[question].seconds / others[question].seconds:.1f} x"


def shape(in_c, python):
    with new_daemon() as daemon:
        plant_needle(daemon)
        in_c(daemon, SHAPE_EVENTS // 10)
        tenth = ask(daemon, rounds=3)
    with new_daemon() as daemon:
        plant_needle(daemon)
        in_c_cost = in_c(daemon, SHAPE_EVENTS)
        served, direct = ask(daemon, rounds=3), ask(daemon, "--db", daemon.db, rounds=3)
        daemon_mb = memory_mb(daemon.process.pid, "VmHWM")
        script = python and (sys.executable, "-c", PYTHON_JOB.format(python), SHAPE_EVENTS)
        return {
            "Record from C": say_time(in_c_cost.seconds),
            "Record from Python": record(daemon, SHAPE_EVENTS, *script) if script else "",
            **served,
            "Worst of `--db` to the daemon": worst_ratio(direct, served),
            "Worst to a tenth of the input": worst_ratio(served, tenth),
            "The daemon's peak": f"{daemon_mb:.0f} MB",
        }


def shapes():
    print_table(f"A run of {SHAPE_EVENTS:,}", {name: shape(*how) for name, how in SHAPES.items()})


def crowd(producers=1, listeners=0, max_size="10G", count=MILLION):
    """The time until all is stored, and every listener has printed the event that follows it."""
    with new_daemon(max_size) as daemon:
        if max_size != "10G":
            record(daemon, 2 * MILLION, "bench_emit", 2 * MILLION)
            assert daemon.status()["evicted"]
        follow = "xlact tail -n 0 -o json | { grep -q needle && echo; }"
        tails = [daemon.start("sh", "-c", follow) for _ in range(listeners)]
        eventually(lambda: daemon.status()["listeners"] == listeners)
        jobs = "for i in $(seq $0); do bench_emit $1 & done; wait; job name=needle emit=1"
        began, served_s = time.perf_counter(), daemon_cpu_s(daemon)
        record(daemon, count, "sh", "-c", jobs, producers, count // producers)
        for tail in tails:
            tail.line()
        return {
            "Events": f"{count:,}",
            "Stored and heard in": say_time(time.perf_counter() - began),
            "The daemon's CPU time": say_time(daemon_cpu_s(daemon) - served_s),
            "Its peak": f"{memory_mb(daemon.process.pid, 'VmHWM'):.0f} MB",
        }


def crowds():
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))
    columns = {
        "1 producer": crowd(),
        "8": crowd(producers=8),
        "1,000": crowd(producers=1000),
        "1 listener": crowd(listeners=1),
        "100": crowd(listeners=100, count=MILLION // 20),
        "A full store": crowd(max_size="32M"),
    }
    print_table("With", columns)


def starts():
    commands = {
        "`true`": "true",
        "`xlact --version`": "xlact --version",
        "`xlact run -- true`": "xlact run -q -- true",
        "`status`": "xlact status",
        "`top --once`": "xlact top --once --name needle",
        "`metrics`": "xlact metrics",
        **{each: f"xlact {QUESTIONS[each]}" for each in list(QUESTIONS)[:2]},
    }
    with new_daemon() as daemon:
        plant_needle(daemon)

        def measure_all():
            return {what: measure(daemon, *words.split()) for what, words in commands.items()}

        rows = {"At rest": measure_all()}
        flood = daemon.start("job", f"emit={1000 * MILLION}")
        eventually(lambda: daemon.status()["events"] > MILLION)
        rows["In a flood"] = measure_all()
        assert flood.poll() is None
    print_table("", {what: {row: rows[row][what] for row in rows} for what in commands})


def main():
    tables = {table.__name__: table for table in (sizes, shapes, crowds, starts)}
    for name in [word for word in sys.argv[2:] if word != "--cpu"] or tables:
        tables[name]()


if __name__ == "__main__":
    main()
