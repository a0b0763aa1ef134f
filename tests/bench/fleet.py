"""Times `xlact forward` and `--fleet` on one ClickHouse server, and prints tables.

Usage: python fleet.py PREFIX

A run has 1,000 hosts, each with 500 compilations that have a start and a signature. One is imported
and forwarded, and the server copies it into nine more: 10 million events. A time is a median.
"""

import contextlib
import gzip
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random

sys.path[:0] = [str(Path(__file__).parent.parent / folder) for folder in (".", "fleet")]

from clickhouse import Server  # noqa: E402

HOSTS, COMPILATIONS, RUNS = 1000, 500, 10
EVENTS = HOSTS * COMPILATIONS * 2
ROUNDS = int(os.environ.get("ROUNDS", "3"))
XLACT = Path(sys.argv[1]).resolve() / "bin/xlact"


def events_of(rank, start_s):
    generator = Random(rank)
    process = {"producer": f"{generator.getrandbits(64):016x}", "run": "run0", "rank": rank}
    process |= {"host": f"node{rank:04}", "pid": 4242, "program": "train.py", "framework": "jax"}
    now_s = start_s
    for n in range(COMPILATIONS):
        name, length = f"layer_{n % 100}", 128 + 8 * (n // 100)
        took_us = round(generator.gauss(200_000, 10_000) * (4 if rank == 617 else 1))
        common = process | {"name": name, "site": f"model.py:{n % 100}", "annotation": f"step {n}"}
        compilation = {
            "compile_count": n // 100 + 1,
            "compile_time_us": took_us,
            "signature": f"tokens: int32[8,{length}] on gpu:0\nweights: bfloat16[4096,4096]",
            "cause": "shape" if n >= 100 else "first",
            "phases": {"trace": took_us // 5, "compile": took_us - took_us // 5},
        }
        for i, own in enumerate([{"kind": "compilation_start"}, compilation]):
            now_s += took_us / 1e6 if i else 1
            stamp = datetime.fromtimestamp(now_s, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            yield {"kind": "compilation", "seq": 2 * n + i + 1, "time": stamp} | common | own


def xlact(*arguments, **options):
    began = time.perf_counter()
    subprocess.run([XLACT, *arguments], stdout=subprocess.DEVNULL, check=True, **options)
    return time.perf_counter() - began


def cpu_s(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def children_cpu_s():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Sink(BaseHTTPRequestHandler):
    """Takes any OTLP request, and drops it."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")


def as_json(server, database):
    """What a script would do: `xlact query -o json` into JSONEachRow, for the same columns."""
    columns = server.rows("DESCRIBE xlact.events")
    kinds = {name: kind for name, kind, *_ in columns if name not in ("phases", "time_us")}
    kinds |= {"producer": "String", "time": "String"}
    table = ", ".join(f"`{name}` {kind}" for name, kind in kinds.items())
    server.sql(f"CREATE DATABASE {database}")
    server.sql(
        f"CREATE TABLE {database}.events ({table}) ENGINE = ReplacingMergeTree"
        " ORDER BY (run, uid, producer, seq)"
    )
    url = f"{server.url}/?input_format_skip_unknown_fields=1"
    url += f"&query=INSERT+INTO+{database}.events+FORMAT+JSONEachRow"
    pipe = '"$0" query -o json kind!= | curl -fsS -X POST -T - "$1"'
    began = time.perf_counter()
    subprocess.run(["bash", "-o", "pipefail", "-c", pipe, XLACT, url], check=True)
    took_s = time.perf_counter() - began
    assert server.rows(f"SELECT count() FROM {database}.events") == [[EVENTS]]
    server.sql(f"DROP DATABASE {database}")
    return took_s


def measure_forwarding(server):
    with ThreadingHTTPServer(("127.0.0.1", 0), Sink) as sink:
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        xlact("forward", "--once", "--clickhouse", server.url)
        ours, theirs, otlp, own_cpu, server_cpu = [], [], [], [], []
        for i in range(ROUNDS):
            before = children_cpu_s(), cpu_s(server.process)
            ours.append(xlact("forward", "--once", "--clickhouse", f"{server.url}?database=d{i}"))
            assert server.rows(f"SELECT count() FROM d{i}.events") == [[EVENTS]]
            server.sql(f"OPTIMIZE TABLE d{i}.events FINAL")
            own_cpu.append(children_cpu_s() - before[0])
            server_cpu.append(cpu_s(server.process) - before[1])
            server.sql(f"DROP DATABASE d{i}")
            theirs.append(as_json(server, f"j{i}"))
            url = f"http://127.0.0.1:{sink.server_port}/{i}"
            otlp.append(xlact("forward", "--once", "--otlp", url))
        sink.shutdown()

    print("| Forwarding | Events a second |\n|---|--:|")
    for what, times in [
        ("`--clickhouse`", ours),
        ("`xlact query -o json`, through `curl`, into `JSONEachRow`", theirs),
        ("`--otlp`, to a receiver that drops them", otlp),
    ]:
        print(f"| {what} | {EVENTS / statistics.median(times):,.0f} |")
    for who, times in [("The forwarder", own_cpu), ("The server, merges included", server_cpu)]:
        print(f"{who}: {1e6 * statistics.median(times) / EVENTS:.1f} µs of CPU an event")


def measure_small_inserts(server, count=300):
    server.sql("CREATE TABLE xlact.small AS xlact.events")
    batch = "SELECT * FROM xlact.events ORDER BY run, uid, producer, seq LIMIT 20 FORMAT RowBinary"
    curl = ["curl", "-fsS", "--data-binary", batch, server.url]
    rows = subprocess.check_output(curl)
    before = cpu_s(server.process)
    for _ in range(count):
        server.sql("INSERT INTO xlact.small FORMAT RowBinary", rows)
    server.sql("OPTIMIZE TABLE xlact.small FINAL")
    print(f"An insert of 20: {1e3 * (cpu_s(server.process) - before) / count:.1f} ms of its CPU")
    server.sql("DROP TABLE xlact.small")

    curl[3] = batch.replace("LIMIT 20", "LIMIT 20000")
    sent = len(gzip.compress(subprocess.check_output(curl), 1)) / 20000
    server.sql("OPTIMIZE TABLE xlact.events FINAL")
    size = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = 'events'"
    print(f"Bytes an event: {sent:.0f} sent, {server.rows(size)[0][0] / EVENTS:.0f} stored\n")


def multiply(server):
    for table in ("events", "processes"):
        names = [row[0] for row in server.rows(f"DESCRIBE xlact.{table}") if row[0] != "arrived"]
        for run in range(1, RUNS):
            changed = {"run": f"'run{run}'", "producer": f"intHash64(producer + {run})"}
            changed["time_us"] = f"time_us + {run * 3600 * 10**6}"
            columns = ", ".join(changed.get(name, f"`{name}`") for name in names)
            server.sql(
                f"INSERT INTO xlact.{table} SELECT {columns} FROM xlact.{table} WHERE run = 'run0'"
            )
        server.sql(f"OPTIMIZE TABLE xlact.{table} FINAL")
    assert server.rows("SELECT count() FROM xlact.events") == [[RUNS * EVENTS]]


def measure_answers(server):
    print("| Question | `--fleet`, of ten runs | A daemon that has the one run |\n|---|--:|--:|")
    for question in [
        "report --run run0",
        "why layer_7 --run run0",
        "query --run run0 rank=617 -n 100",
        "query --count-by name",
        "query -n 100",
        "runs -n 1",
    ]:
        times = [
            statistics.median(xlact(*question.split(), *source) for _ in range(ROUNDS))
            for source in (["--fleet", server.url], [])
        ]
        print(f"| `{question}` | {times[0]:.2f} s | {times[1]:.2f} s |", flush=True)
    reports = [
        subprocess.check_output([XLACT, "report", "--run", "run0", *source], text=True)
        for source in (["--fleet", server.url], [])
    ]
    assert reports[0] == reports[1]
    assert "node0617" in reports[0]


def main():
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as running:
        directory = Path(name)
        os.environ.update(XLACT_SOCKET=f"{name}/socket", XDG_STATE_HOME=name, no_proxy="*")
        start_s = int(time.time()) - 86400
        with (directory / "run.json").open("w") as file:
            for rank in range(HOSTS):
                file.writelines(f"{json.dumps(event)}\n" for event in events_of(rank, start_s))
        xlact("import", "--db", directory / "db", directory / "run.json")

        serve = [XLACT.with_name("xlactd"), "--socket", f"{name}/socket", "--db", f"{name}/db"]
        daemon = running.enter_context(subprocess.Popen(serve, stderr=subprocess.DEVNULL))
        running.callback(daemon.terminate)
        server = Server(directory / "clickhouse").configure().start()
        running.callback(server.kill)
        while subprocess.run([XLACT, "sync"], capture_output=True).returncode:
            assert daemon.poll() is None

        measure_forwarding(server)
        measure_small_inserts(server)
        multiply(server)
        measure_answers(server)


if __name__ == "__main__":
    main()
