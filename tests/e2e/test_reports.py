"""`xlact passes`, `clusters`, `ops` and `doctor`, on events whose sums are known."""

import random
import sys

import pytest

import wire
from harness import json_lines
from wire import field

ON, OFF = 2, -1


def a_pass(name, pipeline, duration_us, nested_us=0, changed=False, error=""):
    body = field(1, pipeline) + field(3, duration_us) + field(4, nested_us) + field(5, int(changed))
    return wire.event(wire.PASS, body, more=field(2, field(1, name) + field(4, error)))


def histogram(number, ops):
    return b"".join(field(number, field(1, op) + field(2, count)) for op, count in ops.items())


def graph(left_out, clusters=(), exclusions=(), level=0):
    summary = field(1, sum(left_out.values())) + histogram(4, left_out)
    summary += field(2, sum(sum(ops.values()) for _, ops in clusters))
    for name, ops in clusters:
        summary += field(3, field(1, name) + field(2, sum(ops.values())) + histogram(3, ops))
    reasons = [field(5, field(1, op) + field(2, why) + field(3, n)) for op, why, n in exclusions]
    return wire.event(
        wire.CLUSTERING, field(1, level) + field(3, summary), more=field(2, b"".join(reasons))
    )


def remark(warning, name):
    return wire.event(wire.REMARK, field(1, warning), more=wire.details(name))


def registry(*names):
    kernel = field(1, "JIT") + field(4, field(1, "T") + field(2, "float") + field(2, "int32"))
    ops = [field(3, field(1, name) + field(3, "shape") + field(4, kernel)) for name in names]
    device = field(2, field(1, "CPU") + field(2, "JIT") + field(3, 1))
    return wire.event(wire.REGISTRY, device + b"".join(ops) + field(3, field(1, "GpuOnly")))


def jit_level(single_gpu, general, cpu_needs_opt_in=False):
    body = field(2, single_gpu) + field(3, general) + field(4, int(cpu_needs_opt_in))
    return wire.event(wire.JIT_LEVEL, body)


def hook(name, error=""):
    return wire.event(wire.HOOK, b"", more=field(2, field(1, name) + field(4, error)))


def report(daemon, command, *arguments, **options):
    return json_lines(daemon.xlact(command, "-o", "json", *arguments, **options).stdout)


def test_passes_counts_a_nested_pipeline_once_and_shows_the_time_outside(daemon):
    once = [
        a_pass("pipeline-start", "main", 0),
        a_pass("dce", "simplify", 100, changed=True),
        a_pass("fold", "simplify", 200),
        a_pass("simplify", "main", 350, nested_us=300, changed=True),
        a_pass("dce", "main", 50, error="broke"),
        wire.compilation("f"),
    ]
    wire.record(daemon, *once, *once)
    wire.record(daemon, wire.compilation("of a process that records no passes"), identity=2)

    total, *rows = report(daemon, "passes")
    assert total == {
        "row": "total",
        "own_us": 800,
        "runs": 8,
        "changed": 4,
        "failed": 2,
        "compilations": 2,
        "compile_time_us": 2000,
        "outside_us": 1200,
    }
    keys = ("pipeline", "name", "own_us", "total_us", "runs", "changed")
    assert [tuple(row.get(key) for key in keys) for row in rows] == [
        ("simplify", None, 600, 600, 4, 2),
        ("main", None, 200, 800, 4, 2),
        ("simplify", "fold", 400, 400, 2, 0),
        ("simplify", "dce", 200, 200, 2, 2),
        ("main", "simplify", 100, 700, 2, 2),
        ("main", "dce", 100, 100, 2, 0),
    ]
    assert report(daemon, "passes", "--db", daemon.db) == [total, *rows]
    assert daemon.xlact("passes", "-n", "1").stdout.splitlines() == [
        "8 passes took 800 us; 2 failed (`xlact query --kind pass error!=`).",
        "2 compilations took 2.0 ms, of which 1.2 ms (60%) was outside any pass.",
        "",
        "     own   total  passes run  changed  pipeline",
        "  600 us  600 us           4        2  simplify",
        "  and 1 more: see -n all",
        "",
        "     own   total  runs  changed  pass  pipeline",
        "  400 us  400 us     2        0  fold  simplify",
        "  and 3 more: see -n all",
    ]
    assert len(daemon.events("--kind", "pass", "error!=")) == 2
    assert "outside_us" not in report(daemon, "passes", "pipeline!=main")[0]


def test_passes_counts_a_pipeline_nested_in_its_namesake_once(daemon):
    wire.record(daemon, a_pass("dce", "fix", 1000), a_pass("fix", "fix", 1010, nested_us=1000))
    _, pipeline, *_ = report(daemon, "passes")
    assert (pipeline["own_us"], pipeline["total_us"]) == (1010, 1010)


def left_out(daemon, *filters):
    rows = [row for row in report(daemon, "clusters", *filters) if row["row"] == "left_out"]
    return sorted((row["name"], row["nodes"], row["source"]) for row in rows)


def test_clusters_gives_each_op_the_best_reason_there_is(daemon):
    ops = {"Where": 3, "Svd": 1, "Print": 2, "GpuOnly": 1, "_Arg": 4}
    exclusions = [("Where", "its shape is dynamic", 2), ("Absent", "not in this graph", 1)]
    wire.record(
        daemon,
        remark(1, "Svd"),
        wire.scope("train"),
        graph(ops, [("cluster_0", {"Add": 7, "Pool": 2})], exclusions),
        wire.scope(""),
        graph({"Fill": 1, "_Arg": 1, "NoOp": 2}),
        registry("Add", "Svd", "Where", "Pool"),
        jit_level(ON, ON),
        remark(3, "cluster_0"),
    )
    wire.record(daemon, remark(2, "Where"), registry("Print"), identity=2)

    total, cluster, *rows = report(daemon, "clusters")
    assert total == {
        "row": "total",
        "graphs": 1,
        "clustered": 9,
        "nodes": 20,
        "single_op_graphs": 1,
    }
    assert (cluster["name"], cluster["remarks"]) == ("cluster_0", ["UNIMPLEMENTED_OPERATION"])
    expected = [
        ("GpuOnly", 1, "registry"),
        ("Print", 2, "registry"),
        ("Svd", 1, "remark"),
        ("Where", 1, "none"),
        ("Where", 2, "compiler"),
        ("_Arg", 4, "op"),
    ]
    assert left_out(daemon) == left_out(daemon, "--annotation", "train") == expected
    (svd,) = [row for row in rows if row["name"] == "Svd"]
    assert (svd["has_kernel"], svd["remarks"]) == (True, ["INACCURATE_OPERATION"])
    assert report(daemon, "clusters", "--all")[0]["nodes"] == 24
    assert left_out(daemon, "svd") == left_out(daemon, "-g", "accurate") == [("Svd", 1, "remark")]
    assert report(daemon, "clusters", "--name", "cluster_0") == [total, cluster]

    lines = daemon.xlact("clusters").stdout.splitlines()
    assert lines[0].startswith("9 of 20 nodes (45%) were clustered, in 1 graph.")
    assert " ".join(lines[6].split()) == "3 the registry has no kernel for it no Print, GpuOnly"
    assert lines[-1].endswith("_Arg")


def test_clusters_knows_a_cluster_that_came_round_again_uncompiled(daemon):
    body = {"Add": 2, "Pool": 1}
    events = [graph({}, [("c", body)]), graph({**body, "_Arg": 1}), graph({"Add": 2})]
    wire.record(daemon, *events, remark(5, "c"))
    assert left_out(daemon) == [
        ("Add", 2, "none"),
        ("Add", 2, "remark"),
        ("Pool", 1, "remark"),
        ("_Arg", 1, "op"),
    ]


def test_clusters_says_when_the_jit_is_off_in_each_of_many_processes(daemon):
    for identity in range(1, 301):
        wire.record(daemon, graph({"Add": 2}), jit_level(OFF, OFF), identity=identity)
    assert left_out(daemon) == [("Add", 600, "jit_level")]


def test_clusters_judges_each_graph_by_its_own_jit_level(daemon):
    graphs = [graph({"Off": 2}, level=OFF), graph({"On": 2}, level=ON), graph({"Either": 2})]
    wire.record(daemon, jit_level(OFF, OFF), jit_level(ON, ON), *graphs)
    assert left_out(daemon) == [("Either", 2, "none"), ("Off", 2, "jit_level"), ("On", 2, "none")]


def test_clusters_shows_the_largest_or_smallest_of_very_many(daemon):
    sizes = random.Random(5).sample(range(1, 5001), 5000)
    wire.record(daemon, graph({}, [(f"c{size}", {"Add": size}) for size in sizes]))
    wire.record(daemon, graph({}, [("c", {"Add": 2500})]), identity=2, run="another")
    for order, names in (([], ["c5000", "c4999"]), (["-r"], ["c1", "c2"])):
        assert [row["name"] for row in report(daemon, "clusters", "-n2", *order)[1:]] == names
    lines = daemon.xlact("clusters").stdout.splitlines()
    assert (
        lines[0].startswith("This adds up 2 runs") and lines[-1] == "  and 4,981 more: see -n all"
    )


def test_ops_answers_from_the_newest_registry_that_matches(daemon):
    wire.record(daemon, registry("Old"), run="old")
    wire.record(daemon, registry("Reshape", "SparseReshape"), identity=2)

    def names(*arguments):
        return [op["name"] for op in report(daemon, "ops", *arguments)]

    assert names() == ["Reshape", "SparseReshape", "GpuOnly"]
    assert names("--run", "old") == names("run=old") == ["Old", "GpuOnly"]
    assert names("reshape") == names("--name", "Reshape") == ["Reshape"]
    assert names("-g", "reshape") == ["Reshape", "SparseReshape"]
    assert daemon.xlact("ops", "Reshape").stdout.splitlines() == [
        "Reshape can be compiled.",
        "Must be constant when it is compiled: shape",
        "",
        "  by JIT, for CPU",
        "    T: float, int32",
    ]
    assert "no backend here has a kernel" in daemon.xlact("ops", "GpuOnly").stdout
    assert daemon.xlact("ops", "shape", status=1).stderr == (
        "xlact: shape cannot be compiled: the registry has no such op; "
        "it has Reshape, SparseReshape\n"
    )


def test_identical_registries_are_stored_once(daemon):
    large = registry(*(f"Op{i}" for i in range(2000)))
    for identity in range(1, 51):
        wire.record(daemon, large, identity=identity)
    wire.record(daemon, registry("Other"), identity=99)
    daemon.xlact("vacuum")
    assert daemon.sql("SELECT count(*) FROM registry") == [(2,)] and daemon.size_bytes < 1 << 20
    sizes = [len(event["registry"]["ops"]) for event in daemon.events("--kind", "registry")]
    assert sizes == [2001] * 50 + [2]


def test_a_report_with_nothing_to_tell_says_so(daemon):
    assert "no passes match" in daemon.xlact("passes").stderr
    assert "no graphs match" in daemon.xlact("clusters").stderr
    assert "no registry matches" in daemon.xlact("ops", status=1).stderr
    assert "leave out kind=" in daemon.xlact("passes", "kind=remark", status=1).stderr


def complaints(client, *arguments, **options):
    rows = report(client, "doctor", *arguments, **options)
    return {row["check"]: (row["state"], row["finding"]) for row in rows if row["state"] != "ok"}


@pytest.mark.parametrize(
    ("level", "advice"),
    [
        (jit_level(ON, ON), None),
        (jit_level(ON, ON, True), "off on this CPU: add --tf_xla_cpu_global_jit"),
        (jit_level(OFF, OFF, True), 'off on this CPU: set TF_XLA_FLAGS="--tf_xla_auto_jit=2 '),
        (jit_level(ON, OFF), "on only for graphs on a single GPU"),
        (jit_level(OFF, OFF), "is off: add --tf_xla_auto_jit=2"),
    ],
    ids=["on", "not for the CPU", "off on a CPU", "single GPU", "off"],
)
def test_doctor_gives_the_consequence_of_the_jit_level(daemon, level, advice):
    wire.record(daemon, level, process=field(4, "tensorflow"))
    found = complaints(daemon)
    assert advice in found["jit level"][1] if advice else found == {}


def test_doctor_tells_a_missing_feature_from_a_fault(daemon):
    wire.record(daemon, hook("listener"), hook("passes", "it was inlined"), run="partly")
    wire.record(daemon, hook("listener", "the self-check crashed"), identity=2)
    assert complaints(daemon, "--run", "partly") == {
        "hook": ("warning", "passes is missing: it was inlined")
    }
    assert complaints(daemon, status=1)["hook"][0] == "FAULT"


def test_doctor_runs_a_command_and_says_whether_anything_attached(daemon):
    assert complaints(daemon, "--", "job", "emit=1", "sent") == {}
    found = complaints(daemon, "--", sys.executable, "-c", "exit(3)", status=1)
    assert "nothing attached" in found["run"][1] and "status 3" in found["command"][1]


def test_doctor_names_each_broken_link_with_its_remedy(daemon):
    assert "try `xlact doctor -- COMMAND`" in complaints(daemon)["run"][1]
    disabled = complaints(daemon, env={"XLACT_DISABLE": 1}, status=1)
    assert "unset it" in disabled["environment"][1]
    daemon.state.chmod(0o777)
    assert "set XDG_STATE_HOME" in complaints(daemon, status=1)["spool"][1]
    daemon.stop()
    assert "start xlactd there" in complaints(daemon, status=1)["daemon"][1]
