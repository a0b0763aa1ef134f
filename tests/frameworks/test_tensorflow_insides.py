"""Stock TensorFlow's passes, registry, JIT level and reasons, and what a missing hook costs."""

import json
import operator
import re

from jobs import HERE, HOOKS, PYTHON, hook_errors

from harness import json_lines

REMARKS = HERE / "workloads/tf_remarks.py"
LOG_PASSES = {"TF_CPP_MIN_LOG_LEVEL": 0, "TF_CPP_VMODULE": "hlo_pass_pipeline=1"}
NO_KERNEL = "unsupported op: No registered '{}' OpKernel for XLA_CPU_JIT devices"


def logged_passes(stderr):
    """Each pass in the order of their ends, with the passes that are directly inside it."""
    ended, frames = [], [{"inside": []}]
    for line in re.findall(r"hlo_pass_pipeline\.cc:\d+\] (.*)", stderr):
        if found := re.fullmatch(r"Running HLO pass pipeline on module (\S+): (.*)", line):
            frames[-1]["runs"] = found.groups()
        elif found := re.fullmatch(r"  HLO pass (.*)", line):
            module, pipeline = frames[-1]["runs"]
            frames.append({"name": found[1], "pipeline": pipeline, "module": module, "inside": []})
        elif re.match(r"HLO pass: .* time: ", line):
            ended.append(frames.pop())
            frames[-1]["inside"].append(ended[-1])
    return ended


def assert_agree(passes, logged):
    identify = operator.itemgetter("name", "pipeline", "module")
    assert list(map(identify, passes)) == list(map(identify, logged))
    for stored, frame in zip(passes, logged):
        frame["duration_us"] = stored["duration_us"]
    nested_us = [sum(inner["duration_us"] for inner in frame["inside"]) for frame in logged]
    assert [stored["nested_us"] for stored in passes] == nested_us
    assert any(nested_us)


def test_the_passes_agree_with_tensorflows_own_log(jobs, daemon):
    done = jobs.recorded(HERE / "workloads/tf_varying_shapes.py", **LOG_PASSES)
    passes, logged = daemon.events("--kind", "pass"), logged_passes(done.stderr)
    print(len(passes), "passes;", len(logged), "logged")
    assert_agree(passes, logged)
    assert {stored["changed"] for stored in passes} == {False, True}

    total = json_lines(daemon.xlact("passes", "-o", "json").stdout)[0]
    assert (total["runs"], total["compilations"]) == (len(logged), 26)
    assert 0 < total["own_us"] < total["compile_time_us"]


def test_passes_that_failed_do_not_upset_those_of_a_later_compilation(jobs, daemon):
    job = """
        import tensorflow as tf

        @tf.function(jit_compile=True, input_signature=[tf.TensorSpec((None,))])
        def fails(x):
            return tf.signal.fft(tf.cast(tf.boolean_mask(x, x > 0), tf.complex64))

        @tf.function(jit_compile=True)
        def works(x):
            return tf.tanh(x * x + 1.0)

        for length in range(4, 74):
            try:
                fails(tf.ones(length))
            except tf.errors.OpError as error:
                print("dynamic dimension" in error.message)
        works(tf.ones(4))
    """
    done = jobs.recorded(jobs.write(job), **LOG_PASSES)
    assert done.stdout == "True\n" * 70
    both = daemon.events("--kind", "pass"), logged_passes(done.stderr)
    assert_agree(*([each for each in passes if "works" in each["module"]] for passes in both))


def test_a_pass_names_its_dump(jobs, daemon):
    dumps = jobs.directory / "dumps"
    flags = f"--xla_dump_to={dumps} --xla_dump_hlo_pass_re=algsimp"
    jobs.recorded(HERE / "scripts/tf_noisy.py", status=1, XLA_FLAGS=flags)
    named = {p["dump"] for p in daemon.events("--kind", "pass", "--name", "algsimp")}
    assert named and named <= {str(path) for path in dumps.iterdir()}


def test_the_registry_holds_the_kernels_that_tensorflow_runs(jobs, daemon):
    def in_order(kernels):
        return sorted(json.dumps(kernel, sort_keys=True) for kernel in kernels)

    for _ in range(2):
        kernels = json.loads(jobs.recorded(HERE / "scripts/tf_kernels.py").stdout)
    first, second = (event["registry"] for event in daemon.events("--kind", "registry"))
    assert first == second

    listed = json_lines(daemon.xlact("ops", "-o", "json").stdout)
    print(len(listed), "ops")
    assert [op["name"] for op in listed] == sorted({kernel[0] for kernel in kernels})
    assert in_order(kernels) == in_order(
        [
            op["name"],
            kernel["backend"],
            kernel["label"],
            {c["attribute"]: sorted(c["types"]) for c in kernel["constraints"]},
        ]
        for op in listed
        for kernel in op["kernels"]
    )

    ops = {op["name"]: op for op in listed}
    assert ops["Reshape"]["constant_inputs"] == ["shape"]
    assert ops["StridedSlice"]["constant_inputs"] == ["begin", "end", "strides"]
    assert [ops[name]["is_metadata_op"] for name in ("Shape", "Reshape")] == [True, False]
    assert [ops[n]["kernels"][0]["compilation_only"] for n in ("Shape", "Tanh")] == [True, False]
    assert re.search("constant.*: shape", daemon.xlact("ops", "Reshape").stdout)

    (backend,) = (each for each in first["backends"] if each["name"] == "XLA_CPU_JIT")
    assert {"float", "int32", "bfloat16"} < set(backend["types"])
    assert not {"string", "resource", "variant"} & set(backend["types"])


def test_a_compilation_device_has_its_policy_and_switches(jobs, daemon):
    job = "import tensorflow as tf; tf.constant(1.0) + 1"
    jobs.recorded("-c", job, TF_XLA_FLAGS="--tf_xla_enable_xla_devices")
    (event,) = daemon.events("--kind", "registry")
    devices = {device.pop("name"): device for device in event["registry"]["devices"]}
    assert devices["CPU"] == {
        "backend": "XLA_CPU_JIT",
        "autoclustering": "IF_EXPLICITLY_REQUESTED",
        "switches": [],
    }
    assert devices["XLA_CPU"]["autoclustering"] == "ALWAYS"
    switches = devices["XLA_CPU"]["switches"]
    assert len(switches) == 8 and "cluster_stack_ops" not in switches


def test_each_jit_level_is_recorded_once_and_late_flags_still_count(jobs, daemon):
    jobs.recorded(HERE / "scripts/tf_jit_levels.py")
    keys = ("global_jit_level", "single_gpu_jit_level", "general_jit_level", "cpu_needs_opt_in")
    assert [tuple(map(event.get, keys)) for event in daemon.events("--kind", "jit_level")] == [
        ("DEFAULT", "ON_2", "OFF", True),
        ("ON_1", "ON_2", "ON_1", True),
        ("ON_1", "ON_2", "ON_1", False),
    ]
    clustered = [bool(event["clusters"]) for event in daemon.events("--kind", "clustering")]
    assert clustered == [False, False, True] * 2


def test_a_forked_child_sends_its_own_hooks_registry_and_level(jobs, daemon):
    job = """
        import os, tensorflow as tf, xlact
        if os.fork():
            os.wait()
        tf.constant(1.0) + 1
        tf.constant(1.0) * 2
        assert xlact.flush(30)
    """
    jobs.recorded(jobs.write(job))
    for filters in (["kind=hook", f"name={HOOKS[-1]}"], ["kind=registry"], ["kind=jit_level"]):
        assert list(daemon.counts("pid", *filters).values()) == [1, 1]


def left_out(daemon):
    rows = json_lines(daemon.xlact("clusters", "-o", "json").stdout)
    return {r["name"]: (r["source"], r["reason"]) for r in rows if r["row"] == "left_out"}


def test_clusters_names_the_ops_that_were_left_out_and_why(jobs, daemon):
    jobs.recorded(REMARKS)
    assert hook_errors(daemon) == dict.fromkeys(HOOKS)
    reasons = left_out(daemon)
    assert reasons["Svd"] == ("compiler", "operation with numerical accuracy issues")
    assert reasons["MatrixInverse"] == ("compiler", "slow operation")
    assert reasons["MaxPool"][0] == "remark"


def test_a_reason_goes_with_its_own_graph_and_shows_no_constant(jobs, daemon):
    jobs.recorded(HERE / "scripts/tf_left_out.py")
    found = {}
    for event in daemon.events("--kind", "clustering"):
        unclustered = {entry["op"]: entry["count"] for entry in event["unclustered_op_histogram"]}
        for entry in event.get("exclusions", ()):
            assert entry["count"] <= unclustered[entry["op"]]
            if "annotation" in event and not entry["op"].startswith("_"):
                found[event["annotation"], entry["op"]] = entry["count"], entry["reason"]

    wrong_attributes = " (OpKernel was found, but attributes didn't match)"
    assert found == {
        ("no_kernel", "AsString"): (2, NO_KERNEL.format("AsString")),
        ("wrong_type", "AsString"): (1, NO_KERNEL.format("AsString")),
        ("wrong_type", "ConcatV2"): (1, NO_KERNEL.format("ConcatV2") + wrong_attributes),
        ("wrong_type", "Const"): (
            1,
            "unsupported op: Const op with type DT_STRING is not supported by XLA.",
        ),
        ("random", "RandomUniform"): (1, "stateful random op"),
        ("in_a_loop", "StatelessWhile"): (1, "it calls AsString: " + NO_KERNEL.format("AsString")),
    }


def features(daemon):
    clusterings = daemon.events("--kind", "clustering")
    present = {
        "listener": clusterings,
        "passes": daemon.events("--kind", "pass", "-n", "1"),
        "registry": daemon.events("--kind", "registry"),
        "jit_level": daemon.events("--kind", "jit_level"),
        "reasons": any("exclusions" in event for event in clusterings),
        "attempts": daemon.events("--kind", "compilation_start"),
        "owners": daemon.events("--kind", "compilation", "--name", "ragged"),
    }
    return {hook for hook, events in present.items() if events}


def test_a_hook_that_another_tool_holds_costs_only_its_feature_and_doctor_says_so(jobs, daemon):
    tool = jobs.directory / "libtool.so"
    jobs.compile(tool, HERE / "scripts/other_tool.c")
    command = ["xlact", "doctor", "--", PYTHON, REMARKS]
    preloaded = f"{jobs.env.get('LD_PRELOAD', '')} {tool}"
    report = jobs.execute(command, LD_PRELOAD=preloaded)

    assert "the other tool saw a pass" in report.stdout + report.stderr
    assert re.search("passes is missing: .*another library has replaced", report.stdout)
    assert all(f"{hook} attached" in report.stdout for hook in set(HOOKS) - {"passes"})
    assert features(daemon) == set(HOOKS) - {"passes"}


def test_without_the_reasons_and_the_registry_clusters_still_has_the_remarks(jobs, daemon):
    jobs.recorded(REMARKS, XLACT_TENSORFLOW_SKIP="registry,reasons")
    assert features(daemon) == set(HOOKS) - {"registry", "reasons"}
    assert left_out(daemon)["Svd"][0] == "remark"


def test_without_the_listener_and_the_level_the_passes_and_the_registry_arrive(jobs, daemon):
    jobs.recorded(REMARKS, XLACT_TENSORFLOW_SKIP="listener, jit_level")
    assert features(daemon) == {"passes", "registry"}
    assert "listener" in hook_errors(daemon)["reasons"]
