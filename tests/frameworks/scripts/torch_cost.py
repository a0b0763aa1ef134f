"""The adapter's share of a script's compile time: `xlact run -- python torch_cost.py SCRIPT`."""

import contextlib
import runpy
import sys
import time

import torch._dynamo
from xlact._reporter import Reporter

feature = Reporter.feature
depth = own_s = 0


@contextlib.contextmanager
def timed_feature(reporter, name):
    """All of the adapter's work is done inside a feature."""
    global depth, own_s
    start_s = time.perf_counter()
    depth += 1
    with feature(reporter, name):
        yield
    depth -= 1
    if not depth:
        own_s += time.perf_counter() - start_s


Reporter.feature = timed_feature
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
times_s = torch._dynamo.utils.compilation_time_metrics["_compile.compile_inner"]
print(
    f"{own_s / len(times_s) * 1000:.1f} ms for each of {len(times_s)} compilations, "
    f"{own_s / sum(times_s):.1%} of their time"
)
