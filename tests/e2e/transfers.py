"""Runs that have every kind of event, for the tests of `sql`, `export` and `import`."""

import json

import wire
from harness import json_lines
from wire import field

ALL_KINDS = "kind!="
START_S = 1798898400
HOSTILE = "=</script>'; DROP TABLE event; --\x1b[2J\"\\\r\n\u202e\U0001f600"
COMPILATION_START = 15


def compilation(name, end_s, length_s, phases=(), count=1):
    change = field(1, 2) + field(2, name) + field(3, "axis 1") + field(4, "17") + field(5, "23")
    explanation = field(1, 2) + field(2, "shape changed") + field(3, change) + field(4, "f32[23]")
    for phase, duration_s in phases:
        explanation += field(7, field(1, phase) + field(2, round(duration_s * 1e6)))
    details = field(1, name) + field(2, "train.py:41") + field(6, explanation)
    body = field(1, f"cluster_{name}") + field(2, count) + field(3, round(length_s * 1e6))
    return wire.event(wire.COMPILATION, body, START_S + end_s, field(2, details))


def start(name, time_s):
    return wire.event(COMPILATION_START, b"", START_S + time_s, wire.details(name))


def a_pass(name, end_s, length_s):
    body = field(1, "main") + field(2, "module") + field(3, round(length_s * 1e6)) + field(5, 1)
    return wire.event(wire.PASS, body, START_S + end_s, wire.details(name))


def remark(text, time_s, warning=2):
    return wire.event(wire.REMARK, field(1, warning) + field(2, text), START_S + time_s)


def record_everything(daemon, identity=1, run="all"):
    """Fourteen events, one of them a loss."""
    cluster = field(1, HOSTILE) + field(2, 3) + field(3, field(1, "Add") + field(2, 3))
    summary = (
        field(1, 1) + field(2, 3) + field(3, cluster) + field(4, field(1, "Svd") + field(2, 1))
    )
    wire.record(
        daemon,
        wire.scope("train::step 1"),
        start("attend", 0),
        a_pass("dce", 1.5, 0.25),
        compilation("attend", 2, 2, [("trace", 0.5), ("compile", 1.25)]),
        start("attend", 2),
        compilation("attend", 3, 1, count=2),
        compilation(HOSTILE, 4, 0.5),
        remark("x" * 20000, 4),
        remark(b"bad \xff and \0", 5, warning=4242),
        wire.chunk(12),
        wire.event(wire.CLUSTERING, field(1, 2) + field(3, summary), START_S + 6),
        wire.event(wire.REGISTRY, field(3, field(1, "Add" * 500)), START_S + 6),
        wire.event(wire.JIT_LEVEL, field(1, -1) + field(3, 2), START_S + 6),
        wire.event(wire.HOOK, b"", START_S + 6, field(2, field(1, "passes") + field(4, "gone"))),
        wire.event(99, b"", START_S + 7),
        identity=identity,
        run=run,
    )


def read(client, command, *arguments, **options):
    return json_lines(client.xlact(command, "-o", "json", *arguments, **options).stdout)


def without_ids(events):
    return [{key: value for key, value in event.items() if key != "id"} for event in events]


def stored(client, *stores):
    flags = [word for store in stores for word in ("--db", store)]
    return without_ids(read(client, "query", ALL_KINDS, *flags))


def as_lines(events):
    return "".join(f"{json.dumps(event)}\n" for event in events)


def names_in(directory):
    return sorted(path.name for path in directory.iterdir())
