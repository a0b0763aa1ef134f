"""Stock TensorFlow under `xlact run`, judged by TensorFlow's own log."""

import re

import pytest
from expectations import assert_expected
from jobs import HERE, ORACLE_ENVIRONMENT, PYTHON, annotations, logged_counts, stored_counts

WORKLOADS = sorted((HERE / "workloads").glob("tf_*.py"))
STORMS = {"tf_remarks": ["ragged"], "tf_varying_shapes": ["attend"]}


def as_case(workload):
    marks = [pytest.mark.unsanitized] * (workload.stem == "tf_retracing")
    return pytest.param(workload, id=workload.stem, marks=marks)


@pytest.mark.parametrize("workload", [as_case(workload) for workload in WORKLOADS])
def test_the_counts_equal_tensorflows_own_log_and_the_causes_are_as_expected(
    jobs, daemon, workload
):
    logged = logged_counts(jobs.recorded(workload, **ORACLE_ENVIRONMENT).stderr)
    events = daemon.events()
    print(workload.name, logged)
    assert logged["clustering"] > 0 and logged["compilation"] > 0
    assert stored_counts(events) == logged
    assert not any("error" in event for event in events)
    assert len(daemon.events("--kind", "compilation_start")) == logged["compilation"]
    assert {(e["program"], e["framework"]) for e in events} == {(workload.name, "tensorflow")}

    compilations = [event for event in events if event["kind"] == "compilation"]
    assert_expected(workload, compilations)
    assert "unknown" not in {event["cause"] for event in compilations}
    starts = daemon.counts("name", "--kind", "compilation_start")
    assert starts == daemon.counts("name", "--kind", "compilation")

    storms = [event for event in events if event.get("warning") == "RECOMPILE_STORM"]
    assert [storm["name"] for storm in storms] == STORMS.get(workload.stem, [])
    assert all("shape of `x`" in storm["debug_information"] for storm in storms)


def test_tail_prints_the_remarks_while_the_job_still_runs(jobs, daemon):
    tail = daemon.tail("--kind", "remark")
    scripts = HERE / "scripts/paused.py", HERE / "workloads/tf_remarks.py"
    with (jobs.directory / "log").open("w") as log:
        job = daemon.start(*jobs.xlact_run, PYTHON, *scripts, env=jobs.env, stderr=log)
    assert {(event["warning"], event["name"]) for event in (tail.event() for _ in range(5))} == {
        ("RECOMPILE_STORM", "ragged"),
        ("INACCURATE_OPERATION", "Svd"),
        ("SLOW_OPERATION", "MatrixInverse"),
        ("UNIMPLEMENTED_OPERATION", "cluster_2"),
        ("MEGAMORPHIC_FUNCTION", "cluster_3"),
    }
    assert job.poll() is None
    job.finish()


def without_chance(stderr):
    """TensorFlow logs times, threads and addresses, and ends some lines with a space at random."""
    varying = r"^([IWEF]\d{4} [\d:. ]+|[\d:. -]+: )|0x[0-9a-f]+| +$"
    return re.sub(varying, "", stderr, flags=re.MULTILINE)


@pytest.mark.unsanitized
def test_the_jobs_output_and_status_are_its_own_with_the_daemon_present_or_absent(jobs, daemon):
    def outcome(run, **variables):
        done = run(HERE / "scripts/tf_noisy.py", status=1, **variables)
        return done.stdout, without_chance(done.stderr)

    alone = outcome(jobs.alone)
    assert alone[0].startswith("[1.0, 2.23") and "InvalidArgumentError" in alone[1]
    assert outcome(jobs.attached, XLACT_SOCKET=jobs.directory / "absent") == alone
    assert outcome(jobs.recorded) == alone
    assert len(daemon.events("--name", "norm")) == 2


def test_scopes_reach_the_compilations_that_they_cause(jobs, daemon):
    stderr = jobs.recorded(HERE / "scripts/tf_annotated.py").stderr
    assert "AutoGraph" not in stderr
    compilations = {event["name"]: event for event in daemon.events("--kind", "compilation")}
    clusters = [event for event in compilations.values() if "cluster_" in event["cluster_name"]]
    del compilations[clusters[0]["name"]]

    assert [event["annotation"] for event in clusters] == ["train::step"]
    assert compilations.pop("outlasted_the_early_call")["annotation"] in ("late", "unknown")
    assert {name: event.get("annotation") for name, event in compilations.items()} == {
        "began_before_any_scope": "unknown",
        "on_a_thread_without_a_scope": None,
        "on_a_thread_with_its_own": "own",
        "after_the_scope": None,
        "agreeing": "a",
        "disagreeing": "unknown",
        "beside_one_with_a_scope": "unknown",
        "on_the_main_thread": None,
        "last": "a",
        "in_a_dataset": "data",
        "in_task_p": "p",
        "in_task_q": "q",
        "annotated_inside": "call",
        "in_a_session": "session",
    }
    assert clusters[0]["tid"] != clusters[0]["pid"], "it was not compiled on a pool thread"
    passes = daemon.events("--kind", "pass")
    assert {p.get("annotation") for p in passes if "cluster_" in p["module"]} == {"train::step"}
    clusterings = daemon.events("--kind", "clustering")
    assert [event.get("annotation") for event in clusterings if "Lgamma" in str(event)] == ["p"]


def test_a_decorated_tf_function_is_still_one(jobs, daemon):
    done = jobs.recorded(HERE / "scripts/tf_decorated.py")
    assert done.stdout == "2.0 2.0 3.0\n(1,)\n2.0 2.0\n" and "AutoGraph" not in done.stderr
    assert annotations(daemon.events("--kind", "compilation"))[:2] == [
        ("scale_specialized_for_cpu", "outer::method"),
        ("double", "function"),
    ]


def test_a_scope_adds_no_frame_to_a_traceback(jobs):
    job = """
        import traceback, tensorflow as tf, xlact
        tf.debugging.disable_traceback_filtering()
        with xlact.annotate("step"):
            try:
                tf.function(lambda x: tf.debugging.check_numerics(x / 0.0, "x"))(tf.ones(1))
            except tf.errors.InvalidArgumentError as error:
                print(traceback.extract_tb(error.__traceback__)[-1].name)
    """
    assert jobs.recorded(jobs.write(job)).stdout == "quick_execute\n"
