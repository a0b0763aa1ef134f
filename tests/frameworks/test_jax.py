"""Stock JAX under `xlact run`, judged by JAX's own log."""

import collections
import signal

import pytest
from expectations import WORKLOADS, assert_expected, workloads_with_expectations
from jobs import HERE, annotations

from harness import eventually, json_lines

pytestmark = pytest.mark.unsanitized


SCRIPTS = HERE / "scripts"
HOOKS = {
    *("compilations", "starts", "signatures", "settings", "named_scopes", "profiler_scopes"),
    *("cache_hits", "cache_key", "cache_writes"),
}


def record(jobs, daemon, *arguments, **variables):
    """The job's compilations, once they are known to be those in JAX's log."""
    done = jobs.recorded(*arguments, JAX_LOG_COMPILES=1, **variables)
    assert "xlact:" not in done.stderr
    compilations = daemon.events("--run", "last", "--kind", "compilation")
    assert len(compilations) == done.stderr.count("Finished XLA compilation of ") > 0
    return compilations


def by_name(events):
    return {event["name"]: event for event in events}


def why(daemon):
    return json_lines(daemon.xlact("why", "--run", "last", "-o", "json").stdout)


def hook_errors(daemon):
    return {event["name"]: event.get("error") for event in daemon.events("--kind", "hook")}


@pytest.mark.parametrize("workload", workloads_with_expectations("jax"), ids=lambda path: path.stem)
def test_a_workload_compiles_as_often_as_jax_logs_and_for_its_causes(jax_jobs, daemon, workload):
    compilations = record(jax_jobs, daemon, workload)
    assert_expected(workload, compilations)

    starts = daemon.events("--kind", "compilation_start")
    began, ended = (
        collections.Counter((event["pid"], event["name"], event.get("site")) for event in events)
        for events in (starts, compilations)
    )
    assert began == ended
    for event in compilations:
        assert (event["program"], event["framework"]) == (workload.name, "jax")
        assert event.get("eager", False) != event["definition"].startswith(str(workload)), event
        assert "cache_key" not in event and "not_cached" not in event
    assert hook_errors(daemon) == dict.fromkeys(HOOKS)


def test_why_leads_with_a_flax_models_culprit_and_its_padding_keeps_its_promise(jax_jobs, daemon):
    script = SCRIPTS / "jax_flax_ragged.py"
    record(jax_jobs, daemon, script)
    culprit = why(daemon)[0]
    assert (culprit["name"], culprit["compilations"]) == ("train_step", 4)
    (cause,) = culprit["causes"]
    assert (cause["cause"], cause["where"], cause["count"]) == ("shape", "axis 1", 3)
    (axis,) = culprit["padding"]["axes"]
    assert (axis["arguments"], axis["axis"]) == (["batch['labels']", "batch['tokens']"], 1)

    padded = record(jax_jobs, daemon, script, *map(str, axis["buckets"]))
    count = [event["name"] for event in padded].count("train_step")
    assert count == culprit["padding"]["compilations"] < 4


def test_a_compilation_has_its_scopes_its_own_phases_and_its_error(jax_jobs, daemon):
    script = SCRIPTS / "jax_annotated.py"
    outer_call_us = int(jax_jobs.recorded(script).stdout)
    compilations = daemon.events("--kind", "compilation")
    assert annotations(compilations[:6]) == [
        ("stepped", "job::train 812"),
        ("nested", "job::train 812::forward::encoder"),
        ("elsewhere", ""),
        ("decorated", "evaluate"),
        ("array_step", "train"),
        ("in_handler", ""),
    ]
    assert annotations(daemon.events("--kind", "compilation_start")) == annotations(compilations)

    events = by_name(compilations)
    for event in compilations:
        assert list(event["phases"]) == ["trace", "lowering", "backend"]
        assert sum(event["phases"].values()) == event["compile_time_us"]
    # These sleep while they are traced, and `inner` is a part of `outer`.
    for name in ("outer", "staged"):
        assert events[name]["phases"]["trace"] >= 50_000 and events[name]["phases"]["lowering"] > 0
    assert "inner" not in events
    names = [event["name"] for event in compilations]
    during_call = compilations[names.index("in_handler") + 1 : names.index("outer") + 1]
    assert len(during_call) > 1
    assert sum(event["compile_time_us"] for event in during_call) <= outer_call_us

    lines = script.read_text().splitlines()
    assert events["outer"]["site"] == f"{script}:{lines.index('outer(x)') + 1}"
    assert events["outer"]["definition"] == f"{script}:{lines.index('def outer(v):')}"
    assert events["outer"]["cluster_name"] == "jit_outer"
    assert events["broadcast_in_dim"]["eager"]
    assert "float16" in events["broadcast_in_dim"]["signature"]
    assert [event["name"] for event in compilations if "error" in event] == ["broken"]
    assert "absent" in events["broken"]["error"]


def test_a_job_notices_nothing(jax_jobs, daemon):
    script = SCRIPTS / "jax_guest.py"
    alone, recorded = jax_jobs.alone(script), jax_jobs.recorded(script)
    assert recorded.stdout == alone.stdout and "xlact:" not in recorded.stderr
    for line in ("backends False", "array is freed True", "function is freed True"):
        assert line in alone.stdout
    assert "profile [True, True, True]" in alone.stdout and "cache_key DEBUG" in alone.stdout

    hostile = daemon.events("--name", "hostile")
    assert [event["cause"] for event in hostile] == ["first", "value", "structure"]
    assert [event["changes"][0]["what"] for event in hostile[1:]] == ["option", "box"]
    assert b"1234.5" not in daemon.stored_bytes()
    _, configured = daemon.events("--name", "configured")
    assert "Options(...) -> Options(setting_19=1, password=#" in configured["detail"]
    assert b"hunter2" not in daemon.stored_bytes()
    # It compiles after the job has cleared the listeners.
    for kind in ("compilation_start", "compilation"):
        assert len(daemon.events("--name", "logged", "--kind", kind)) == 1


def test_the_persistent_cache_hits_and_a_changed_flag_is_why_it_misses(jax_jobs, daemon):
    def step(**variables):
        (event,) = record(
            jax_jobs, daemon, WORKLOADS / "jax_persistent_cache.py", "kept", **variables
        )
        assert "not_cached" not in event
        return event["used_persistent_cache"], event["cache_key"]

    hit, key = step()
    assert not hit
    assert {"computation", "jaxlib version", "compile options", "cache directory"} < set(key)
    assert step() == (True, key)

    hit, flagged = step(XLA_FLAGS="--xla_cpu_enable_fast_math=true")
    # XLA copies its flags into the options.
    changed = {part for part in key if key[part] != flagged[part]} - {"compile options"}
    assert (hit, changed) == (False, {"XLA flags"})
    (miss,) = why(daemon)[0]["cache_misses"]
    assert "XLA flags" in miss["reason"]


def test_an_entry_that_is_not_written_says_why(jax_jobs, daemon):
    events = record(jax_jobs, daemon, SCRIPTS / "jax_uncached.py", "kept")
    assert {event["name"]: event.get("not_cached") for event in events} == {
        "quick": "it compiled in less than jax_persistent_cache_min_compile_time_secs (3600 s)",
        "written": None,
        "callback": "it has a host callback, such as jax.debug.print",
        "small": "it is smaller than jax_persistent_cache_min_entry_size_bytes (1073741824)",
        "follower": "only process 0 writes to jax_compilation_cache_dir",
        "unwritable": "jax_compilation_cache_dir could not be written (No such file or directory)",
    }


def test_children_of_every_kind_are_in_the_run(jax_jobs, daemon):
    events = record(jax_jobs, daemon, SCRIPTS / "jax_children.py")
    assert [event["name"] for event in events] == ["fork", "spawn", "subprocess", "parent"]
    assert len({event["pid"] for event in events}) == 4


def test_a_job_killed_while_it_compiles_leaves_the_start(jax_jobs, daemon):
    job = jax_jobs.write("""
        import os, jax
        def doomed(x):
            return x
        # JAX calls its listeners in order, so this one comes straight after xlact's.
        jax.monitoring.register_scalar_listener(
            lambda event, *_, **__: "backend" in event and os.kill(os.getpid(), 9)
        )
        jax.jit(doomed)(1.0)
    """)
    jax_jobs.attached(job, status=-signal.SIGKILL)
    (start,) = eventually(lambda: daemon.events("--kind", "compilation_start"))
    assert (start["name"], start["site"]) == ("doomed", "job.py:9")
    assert daemon.events("--kind", "compilation") == []


MOVED = """
    import sys, types, jax, numpy

    def move(module, name):
        # The name is gone for those who look it up from outside, and JAX still works.
        copy = sys.modules[module] = types.SimpleNamespace(**vars(sys.modules[module]))
        delattr(copy, name)

    def step(x):
        return x

    jax.config.update("jax_compilation_cache_dir", "kept")
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 3600)
    jax.jit(step)(numpy.ones(1))
    {moves}
    import xlact
    with jax.named_scope("train"):
        for length in (2, 3):
            jax.jit(step)(numpy.ones(length))
    assert xlact.flush(30)
"""


def attach_late(jobs, daemon, moves):
    """To a JAX that lacks some names. Returns the hooks that failed, and the compilations."""
    calls = "; ".join(f"move({module!r}, {name!r})" for module, name in moves.items())
    job = jobs.write(MOVED.format(moves=calls))
    complaints = jobs.alone(job, PYTHONPATH=jobs.package_path).stderr.splitlines()
    failed = {hook for hook, error in hook_errors(daemon).items() if error}
    assert sorted(line.split("'")[1] for line in complaints) == sorted(failed), complaints
    return failed, daemon.events("--kind", "compilation")


def test_names_that_moved_cost_their_own_features_and_are_reported_once(jax_jobs, daemon):
    moves = {
        "jax.monitoring": "register_scalar_listener",
        "jax._src.config": "trace_context",
        "jax._src.profiler": "TraceAnnotation",
        "jax._src.source_info_util": "current_name_stack",
        "jax._src.cache_key": "_log_cache_key_hash",
        "jax._src.distributed": "global_state",  # which is not missed until something compiles
    }
    failed, events = attach_late(jax_jobs, daemon, moves)
    assert HOOKS - failed == {"compilations", "signatures", "cache_hits"}
    assert [(event["name"], event["cause"]) for event in events] == [
        ("step", "first"),
        ("step", "shape"),
    ]


def test_without_signatures_the_cause_is_unknown_and_the_rest_is_there(jax_jobs, daemon):
    failed, events = attach_late(jax_jobs, daemon, {"jax._src.pjit": "_pjit_call_impl_python"})
    assert failed == {"signatures"}
    assert annotations(events) == [("step", "train")] * 2
    for event in events:
        assert event["cause"] == "unknown" and event["site"].startswith("job.py:")
        assert event["phases"]["lowering"] > 0 and event["cache_key"] and event["not_cached"]
