"""Runs with known times, told to a daemon over the wire. Times are seconds into the run."""

import itertools
import time

import wire
from wire import field, fixed64

CAUSES = "none first shape dtype value structure placement config new_function guard unknown"
WARNINGS = {
    "SLOW_OPERATION": 2,
    "RECOMPILE_STORM": 1001,
    "GRAPH_BREAK": 1002,
    "RECOMPILE_LIMIT": 1003,
}

_producers = itertools.count(1000)
_starts = itertools.count(int(time.time()) - 10**6, 1000)


class Run:
    """Each begins 1,000 s after the one before."""

    def __init__(self, daemon, run, name="", program="train.py", version="1.0", flags=""):
        self.daemon = daemon
        self.run = run
        self.start_s = next(_starts)
        self.description = field(3, name)
        self.member = field(1, program) + field(4, "jax") + field(5, version) + field(6, flags)

    def process(self, *frames, until=100, whole=True, more=None, status=None):
        ending = fixed64(1, round((self.start_s + until) * 1e6) * 1000)
        ending += b"" if status is None else field(2, status + 1)
        hello = wire.producer(
            next(_producers),
            self.run,
            fixed64(3, self.start_s * 10**9),
            self.description + (more or self.member),
        )
        goodbye = wire.frame(field(10, ending)) if whole else b""
        wire.deliver(self.daemon, b"".join([hello, wire.chunk(1), *frames, goodbye]))
        return self

    def launcher(self, until=100, status=0):
        return self.process(until=until, more=field(8, "python"), status=status)

    def event(self, kind, body, at, name, site="", under="", details=b""):
        more = field(2, field(1, name) + field(2, site) + details)
        return wire.scope(under) + wire.event(kind, body, self.start_s + at, more)

    def compiled(self, name, start, end, cause="first", line=1, under="", **facts):
        explanation = field(1, CAUSES.split().index(cause)) + field(5, f"model.py:{line}")
        explanation += field(4, facts.get("signature", "")) + field(6, facts.get("eager", False))
        explanation += field(9, facts.get("not_cached", ""))
        for part, digest in facts.get("key", {}).items():
            explanation += field(8, field(1, part) + field(2, digest))
        body = field(3, round((end - start) * 1e6)) + field(5, facts.get("hit", False))
        details = field(4, facts.get("error", "")) + field(6, explanation)
        return self.event(wire.COMPILATION, body, end, name, f"train.py:{line}", under, details)

    def recompiled(self, name, times, start=10, each=1, cause="shape", **options):
        return b"".join(
            self.compiled(
                name, start + i * each, start + (i + 1) * each, cause if i else "first", **options
            )
            for i in range(times)
        )

    def started(self, name, at):
        return self.event(wire.START, b"", at, name, "train.py:9")

    def remarked(self, warning, name, at=50, line=5, text="the reason"):
        body = field(1, WARNINGS[warning]) + field(2, text)
        return self.event(wire.REMARK, body, at, name, f"train.py:{line}")
