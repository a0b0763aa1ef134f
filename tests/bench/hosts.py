"""Times `report` on one run of many simulated hosts, and prints a table.

Usage: python hosts.py PREFIX

Each host has one rank, which compiles 100 functions; one rank recompiles 30 times more. A figure is
the median of 3, with `--db`.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "e2e"))

from crews import Rank

ROUNDS = 3


def fill(xlact, store, hosts):
    command = [xlact, "import", "-", "--db", store]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as importer:
        for i in range(hosts):
            rank = Rank(i, skew=i % 30 / 10)
            for function in range(100):
                rank.compiled(f"f{function}", function / 5, 0.1 + (i + function) % 7 / 1000)
            events = rank.recompiled("f0", 30 if i == 1 else 0).whole()
            importer.stdin.write("".join(json.dumps(each) + "\n" for each in events).encode())
    assert importer.returncode == 0


def report(xlact, store):
    process = subprocess.Popen([xlact, "report", "--db", store], stdout=subprocess.PIPE)
    text = process.stdout.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0 and "rank 1 on n1 is a straggler" in text
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, text.count("\n")


def main():
    xlact = Path(sys.argv[1]).resolve() / "bin/xlact"
    print("| Hosts | Compilations | CPU time of `report` | Its memory | Its lines |")
    print("|--:|--:|--:|--:|--:|")
    for hosts in (1000, 10000):
        with tempfile.TemporaryDirectory() as directory:
            fill(xlact, f"{directory}/db", hosts)
            rounds = [report(xlact, f"{directory}/db") for _ in range(ROUNDS)]
        seconds, size, lines = map(statistics.median, zip(*rounds))
        cells = [f"{hosts:,}", f"{100 * hosts + 30:,}", f"{seconds:.2f} s", f"{size / 1e6:.0f} MB"]
        print("|", " | ".join([*cells, str(lines)]), "|")


if __name__ == "__main__":
    main()
