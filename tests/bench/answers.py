"""Times `report`, `why` and `diff` in a store of 10 million events, and prints a table.

Usage: python answers.py PREFIX

The store has ten runs of the million compilations of workload.h, between two usual runs, each of
200 compilations with signatures. A figure is the median of 5, through a daemon.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 5
QUESTIONS = {
    "a usual run": ("early", "late"),
    "a run of a million": ("big4", "big5"),
}


def main():
    prefix = Path(sys.argv[1]).resolve()
    programs = prefix / "libexec/xlact-tests"
    with tempfile.TemporaryDirectory() as directory:
        env = {**os.environ, "XLACT_SOCKET": f"{directory}/socket"}

        def xlact(*arguments, check=True, **options):
            began = time.perf_counter()
            command = [prefix / "bin/xlact", *arguments]
            done = subprocess.run(command, env=env, capture_output=True, check=check, **options)
            return None if done.returncode else time.perf_counter() - began

        def usual_run(name):
            calls = "".join(f"attend tokens:i32:8,{n} w:f32:64\n" for n in range(17, 217))
            xlact("run", "--name", name, programs / "jit", input=calls.encode())

        serve = [prefix / "bin/xlactd", "--socket", env["XLACT_SOCKET"], "--db", f"{directory}/db"]
        with subprocess.Popen(serve, stderr=subprocess.DEVNULL) as daemon:
            try:
                while not xlact("sync", check=False):
                    assert daemon.poll() is None
                usual_run("early")
                for i in range(10):
                    xlact("run", "--name", f"big{i}", programs / "bench_emit", "1000000")
                usual_run("late")

                print("| On | `report` | `why` | `diff` of two |\n|---|--:|--:|--:|")
                for what, (a, b) in QUESTIONS.items():
                    commands = ("report", "--run", a), ("why", "--run", a), ("diff", a, b)
                    times = [statistics.median(xlact(*c) for _ in range(ROUNDS)) for c in commands]
                    print("|", " | ".join([what, *(f"{1000 * t:.0f} ms" for t in times)]), "|")
            finally:
                daemon.terminate()


if __name__ == "__main__":
    main()
