"""Runs across hosts with known times, as events to import. Times are seconds into the run."""

import datetime
import itertools
import json

START = datetime.datetime(2027, 1, 2, tzinfo=datetime.timezone.utc)

_producers = itertools.count(1)
_stores = itertools.count(1)


class Rank:
    """One process, which lasts 100 s. Its host's clock is `skew` seconds ahead."""

    def __init__(self, rank, host=None, run="job", skew=0.0, framework="jax", **facts):
        self.facts = {"run": run, "host": host or f"n{rank}", "rank": rank, "pid": 7}
        self.facts |= {"program": "train.py", "framework": framework, **facts}
        self.facts["producer"] = f"{next(_producers) * 0x9E3779B97F4A7C15 % 2**64:016x}"
        self.skew = skew
        self.events = []
        self.add("hook", 0, name="listener")

    def add(self, kind, at, **facts):
        time = START + datetime.timedelta(seconds=at + self.skew)
        event = {"kind": kind, "time": time.isoformat(), "seq": len(self.events) + 1}
        self.events.append({**self.facts, **event, **facts})
        return self

    def compiled(self, name, start, seconds, size=8, cause="first", **facts):
        facts = {"definition": "model.py:1", "site": "train.py:9", "cause": cause, **facts}
        facts |= {"name": name, "signature": f"x: float32[{size}]"}
        if cause == "shape":
            change = {"what": "x", "where": "axis 0", "before": "8", "after": str(size)}
            facts["changes"] = [{"cause": "shape", **change}]
            facts["detail"] = f"shape of `x` changed on axis 0: 8 -> {size}"
        return self.add(
            "compilation", start + seconds, compile_time_us=round(seconds * 1e6), **facts
        )

    def recompiled(self, name, times, start=30, each=1):
        for i in range(times):
            self.compiled(name, start + i * each, each, size=9 + i, cause="shape")
        return self

    def whole(self):
        last = Rank(None, skew=self.skew).add("hook", 100, name="listener").events[-1]
        return [*self.events, {**last, **self.facts, "seq": len(self.events) + 1}]


class Store:
    """A file of these ranks' events: one after the other, or interleaved by `random`."""

    def __init__(self, client, ranks, random=None):
        self.client = client
        self.path = client.machine.directory / f"crew{next(_stores)}.db"
        streams = [rank.whole() for rank in ranks]
        turns = [i for i, stream in enumerate(streams) for _ in stream]
        if random:
            random.shuffle(turns)
        readers = [iter(stream) for stream in streams]
        lines = "".join(json.dumps(next(readers[i])) + "\n" for i in turns)
        client.xlact("import", "-", "--db", self.path, stdin=lines)

    def text(self, command, *arguments, **options):
        return self.client.xlact(command, "--db", self.path, *arguments, **options).stdout

    def study(self, *arguments):
        return json.loads(self.text("report", "-o", "json", *arguments))
