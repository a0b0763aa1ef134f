"""What torch.compile's work is recorded as, on a real PyTorch."""

import json
import re
import signal

import pytest
from expectations import WORKLOADS, assert_expected, workloads_with_expectations
from jobs import HERE

from harness import json_lines

pytestmark = pytest.mark.unsanitized

SCRIPTS = HERE / "scripts"
ON_INDUCTOR = WORKLOADS / "torch_shape_change.py"

# Makes dynamo log a line for each frame that it compiles.
ORACLE = {"TORCH_LOGS": "+torch._dynamo.convert_frame"}


@pytest.fixture
def jobs(torch_jobs):
    torch_jobs.env.update(
        TORCHINDUCTOR_CACHE_DIR=str(torch_jobs.directory / "inductor"),
        TMPDIR=str(torch_jobs.directory),
        TORCHINDUCTOR_COMPILE_THREADS="1",
        TORCHINDUCTOR_CPP_CACHE_PRECOMPILE_HEADERS="0",
        HF_HUB_OFFLINE="1",
    )
    return torch_jobs


def compilations(daemon, *filters):
    return daemon.events("--run", "last", "--kind", "compilation", *filters)


def causes(daemon, name):
    return [event["cause"] for event in compilations(daemon, f"name={name}")]


def line_of(script, comment):
    lines = script.read_text().splitlines()
    return f"{script}:{next(i for i, line in enumerate(lines, 1) if f'# {comment}' in line)}"


def assert_as_logged(daemon, job):
    """Each frame that dynamo logs has a compilation, and each compilation a start."""
    logged = re.findall(r"\[(\d+/\d+)\] torchdynamo start compiling", job.stderr)
    events = compilations(daemon)
    ids = [event["cluster_name"] for event in events]
    assert logged
    assert [compile_id for compile_id in ids if "backward" not in compile_id] == logged
    starts = daemon.events("--run", "last", "--kind", "compilation_start")
    assert [start["name"] for start in starts] == [event["name"] for event in events]
    assert "xlact: " not in job.stderr


@pytest.mark.parametrize(
    "workload",
    [path for path in workloads_with_expectations("torch") if path != ON_INDUCTOR],
    ids=lambda path: path.stem,
)
def test_a_workload_has_the_causes_that_it_expects(jobs, daemon, workload):
    assert_as_logged(daemon, jobs.recorded(workload, **ORACLE))
    assert_expected(workload, compilations(daemon))


def test_inductor_has_phases_and_passes_and_later_runs_hit_or_miss_its_cache(jobs, daemon):
    assert_as_logged(daemon, jobs.recorded(ON_INDUCTOR, **ORACLE))
    cold = compilations(daemon)
    assert_expected(ON_INDUCTOR, cold)
    passes = daemon.events("--kind", "pass")
    for event in cold:
        assert not event["used_persistent_cache"]
        assert event["framework"] == "torch"
        phases = event["phases"]
        assert {"dynamo", "aot_autograd", "inductor", "codegen", "kernels"} <= phases.keys()
        assert sum(phases.values()) == event["compile_time_us"]
        own_us = [
            it["duration_us"] - it.get("nested_us", 0)
            for it in passes
            if (it["module"], it["pipeline"]) == (event["cluster_name"], "inductor")
        ]
        assert sum(own_us) == phases["inductor"]
    first, second = (event["cache_key"] for event in cold)
    assert first["graph"] != second["graph"]
    assert first["torch version"] == second["torch version"]

    jobs.recorded(ON_INDUCTOR)
    assert [event["used_persistent_cache"] for event in compilations(daemon)] == [True, True]

    script = jobs.write(f"""
        import runpy, torch._inductor.config

        torch._inductor.config.size_asserts = False
        runpy.run_path("{ON_INDUCTOR}")

        @torch.compile(options={{"post_grad_custom_post_pass": lambda graph: None}})
        def customized(x):
            return x @ x

        customized(torch.ones(2, 2))
    """)
    jobs.recorded(script)
    first, _, customized = compilations(daemon)
    changed = dict(first["cache_key"].items() - cold[0]["cache_key"].items())
    assert (first["used_persistent_cache"], list(changed)) == (False, ["inductor config"])
    assert "custom pass" in customized["not_cached"]


def test_breaks_limits_and_failures_are_recorded_with_their_lines(jobs, daemon):
    script = SCRIPTS / "torch_breaks.py"
    assert_as_logged(daemon, jobs.recorded(script, **ORACLE))

    breaks = daemon.events("--kind", "remark", "warning=GRAPH_BREAK")
    assert {(remark["name"], remark["site"]) for remark in breaks} == {
        ("branches", line_of(script, "branches breaks")),
        ("calls_a_helper", line_of(script, "helper breaks")),
        ("helper", line_of(script, "helper breaks")),
        ("loops", line_of(script, "loops breaks")),
    }
    assert breaks[0]["debug_information"].startswith("Data-dependent branching: ")
    line = line_of(script, "branches breaks").rpartition(":")[2]
    assert [(it["name"], it["cause"]) for it in compilations(daemon, "--annotation", "train")] == [
        ("branches", "first"),
        (f"branches (after line {line})", "first"),
        (f"branches (after line {line}, #2)", "first"),
    ]

    assert causes(daemon, "limited") == ["first", "shape"]
    (limit,) = daemon.events("--kind", "remark", "warning=RECOMPILE_LIMIT")
    assert (limit["name"], limit["site"]) == ("limited", line_of(script, "limited is refused"))
    assert "recompile_limit (2)" in limit["debug_information"]
    assert "`x`: size mismatch at index 0. expected 3, actual 4" in limit["debug_information"]

    before, failed, after = compilations(daemon, "name=fails")
    assert "five is too many" in failed["error"]
    assert "error" not in {**before, **after}
    assert after["detail"].endswith("4 -> 6")


def test_a_backward_is_a_function_of_its_own(jobs, daemon):
    script = SCRIPTS / "torch_training.py"
    assert_as_logged(daemon, jobs.recorded(script, **ORACLE))
    assert causes(daemon, "loss") == ["first", "config", "shape"]
    assert [(it["cause"], it["site"]) for it in compilations(daemon, "name=loss (backward)")] == [
        (cause, line_of(script, "loss goes backward")) for cause in ("first", "shape")
    ]
    assert causes(daemon, "step (backward)") == ["first"]
    assert causes(daemon, "layer") == causes(daemon, "layer (backward)") == ["first", "guard"]
    assert not [it for it in compilations(daemon) if str(jobs.package_path) in it["definition"]]
    assert [(it["name"], it["error"]) for it in compilations(daemon) if "error" in it] == [
        ("one_way (backward)", "ValueError: no way back")
    ]


def test_none_of_the_jobs_code_is_run_and_no_tensor_is_read_or_kept(jobs, daemon):
    script = SCRIPTS / "torch_hostile.py"
    job = jobs.recorded(script)
    assert job.stdout == jobs.alone(script).stdout
    assert job.stdout.endswith("freed\n")
    assert "xlact: " not in job.stderr
    assert causes(daemon, "scales") == ["first", "value", "guard", "value"]
    assert causes(daemon, "labels") == ["first", "value"]
    assert causes(daemon, "spied_on") == ["first", "shape"]
    assert "cannot take tensor(...)" in compilations(daemon, "name=tells")[0]["error"]
    _, reread = compilations(daemon, "name=reads_the_environment")
    assert reread["detail"] == "value of `os.environ['TOKEN']` changed"
    stored = json.dumps(daemon.events())
    assert "987654321" not in stored
    assert "a" * 500 not in stored


def test_logging_and_the_profiler_are_as_without_xlact_and_do_not_detach_it(jobs, daemon):
    def messages(job):
        return re.findall(r"\[__\w+\] .*", job.stderr), job.stderr.count("\n")

    script = SCRIPTS / "torch_observed.py"
    alone, job = jobs.alone(script), jobs.recorded(script)
    assert job.stdout == alone.stdout
    assert messages(job) == messages(alone)
    assert "Recompiling function step" in job.stderr
    assert "Torch-Compiled Region" in job.stdout
    assert causes(daemon, "step") == ["first", "shape", "unknown", "shape"]
    assert "reset()" in compilations(daemon, "cause=unknown")[0]["detail"]


def test_a_job_that_attaches_late_and_is_killed_leaves_its_unfinished_start(jobs, daemon):
    script = jobs.write("""
        import os, signal, torch

        def backend(graph, inputs):
            if len(inputs[0]) == 4:
                os.kill(os.getpid(), signal.SIGKILL)
            return graph.forward

        @torch.compile(backend=backend, dynamic=False)
        def step(x):
            return x + 1

        step(torch.ones(2))
        import xlact; xlact.attach()
        step(torch.ones(3))
        step(torch.ones(4))
    """)
    trace = jobs.directory / "trace"
    jobs.alone(script, status=-signal.SIGKILL, PYTHONPATH=jobs.package_path, TORCH_TRACE=trace)
    starts = daemon.events("--kind", "compilation_start")
    assert [(it["name"], it["site"]) for it in starts] == [
        ("step", "job.py:15"),
        ("step", "job.py:16"),
    ]
    (event,) = daemon.events("--kind", "compilation")
    assert (event["cause"], event["changes"][0]["what"]) == ("shape", "x")
    assert "".join(path.read_text() for path in trace.iterdir()).count('"dynamo_start"') == 3


def test_a_name_that_has_moved_costs_one_feature_and_is_reported_once(jobs, daemon):
    script = jobs.write("""
        import sys, torch

        assert "xlact._torch" in sys.modules and "xlact._torch._recorder" not in sys.modules
        import torch._dynamo

        # One function is gone, and another's parameters have new names.
        spans = torch._dynamo.utils.ChromiumEventLogger
        del spans.log_instant_event
        manager = torch._dynamo.guards.CheckFunctionManager
        build = manager.__init__
        manager.__init__ = lambda *renamed, **keywords: build(*renamed, **keywords)

        @torch.compile(backend="eager", dynamic=False)
        def step(x):
            return x + 1

        print([step(torch.ones(length)).sum().item() for length in (2, 3, 4)])
    """)
    job = jobs.recorded(script)
    assert job.stdout == "[4.0, 6.0, 8.0]\n"
    said = re.findall(r"^xlact: the hook '(\w+)' is not supported", job.stderr, re.MULTILINE)
    assert said == ["cache", "inputs"]
    assert [it["name"] for it in daemon.events("--kind", "hook") if "error" in it] == said
    assert causes(daemon, "step") == ["first", "shape", "shape"]


def test_why_finds_a_real_models_culprit_and_its_padding_keeps_the_promise(jobs, daemon):
    script = SCRIPTS / "torch_gpt2.py"
    assert_as_logged(daemon, jobs.recorded(script, **ORACLE))
    worst = json_lines(daemon.xlact("why", "--run", "last", "-o", "json").stdout)[0]
    assert (worst["name"], worst["compilations"]) == ("GPT2Model.forward", 6)
    cause = worst["causes"][0]
    assert (cause["cause"], cause["where"], cause["count"]) == ("shape", "axis 1", 5)
    assert cause["what"] in ("input_ids", "attention_mask")

    (axis,) = worst["padding"]["axes"]
    assert set(axis["arguments"]) == {"input_ids", "attention_mask"}
    jobs.recorded(script, *map(str, axis["buckets"]))
    assert len(causes(daemon, "GPT2Model.forward")) == worst["padding"]["compilations"] < 6
