"""Why stock TensorFlow compiled again, in the cases that no workload's `# expect:` line covers."""

import signal

import pytest
from jobs import HERE, ORACLE_ENVIRONMENT, logged_counts, stored_counts

from harness import json_lines

SCRIPTS = HERE / "scripts"


def compilations(daemon, name):
    return daemon.events("--kind", "compilation", "--run", "last", "--name", name)


def causes(daemon, name):
    return [event["cause"] for event in compilations(daemon, name)]


def test_awkward_functions_are_explained_and_the_job_sees_no_difference(jobs, daemon):
    script, devices = SCRIPTS / "tf_trouble.py", {"TF_XLA_FLAGS": "--tf_xla_enable_xla_devices"}
    done = jobs.recorded(script, **devices, **ORACLE_ENVIRONMENT)
    assert done.stdout == jobs.alone(script, **devices).stdout
    assert "xlact:" not in done.stderr
    assert stored_counts(daemon.events()) == logged_counts(done.stderr)
    assert b"SECRET" not in daemon.stored_bytes()

    _, hostile = compilations(daemon, "with_hostile")
    assert hostile["detail"].startswith("value of `hostile` changed: Hostile(number=1")
    assert len(hostile["signature"]) < 1000
    _, composite = compilations(daemon, "with_composites")
    assert composite["detail"] == "shape of `x` changed on axis 0: 4 -> 5"
    assert set(composite["phases"]) == {"trace", "lowering", "backend"}
    assert causes(daemon, "restored_function_body") == ["first", "first", "shape"]
    ops = compilations(daemon, "Tanh")
    assert [(op["eager"], op["cause"]) for op in ops] == [(True, "first"), (True, "shape")]

    for name, words in (("fails_to_lower", "AsString"), ("fails_to_build", "dynamic dimension")):
        (failed,) = compilations(daemon, name)
        assert words in failed["error"] and script.name in failed["site"]
        assert len(daemon.events("--kind", "compilation_start", "--name", name)) == 1
    assert daemon.events("--name", "fails_to_trace") == []

    (storm,) = daemon.events("warning=RECOMPILE_STORM")
    assert daemon.events("--name", "never_compiled") == [storm]
    assert storm["debug_information"].startswith("10 traces took")
    assert "value of `step` changed: 8 -> 9" in storm["debug_information"]


@pytest.mark.unsanitized
def test_why_finds_a_keras_models_culprit_and_its_padding_keeps_the_promise(jobs, daemon):
    script = SCRIPTS / "tf_keras_ragged.py"
    logged = logged_counts(jobs.recorded(script, **ORACLE_ENVIRONMENT).stderr)
    assert stored_counts(daemon.events()) == logged
    # Training, validation and prediction come from the same lines of Keras.
    steps = compilations(daemon, "one_step_on_data")
    assert [step["cause"] for step in steps].count("first") == 3

    worst = json_lines(daemon.xlact("why", "--run", "last", "-o", "json").stdout)[0]
    assert worst["definition"].endswith("(train_step)") and script.name in worst["site"]
    cause = worst["causes"][0]
    assert (cause["cause"], cause["where"], cause["count"]) == ("shape", "axis 1", 7)
    (axis,) = worst["padding"]["axes"]
    assert axis["arguments"] == [cause["what"]] == ["data[0]"]

    jobs.recorded(script, *map(str, axis["buckets"]))
    definitions = [step["definition"] for step in compilations(daemon, "one_step_on_data")]
    promised = worst["padding"]["compilations"]
    assert definitions.count(worst["definition"]) == promised < worst["compilations"]


@pytest.mark.unsanitized
def test_a_moved_name_costs_its_feature_and_a_killed_job_keeps_its_start(jobs, daemon):
    done = jobs.alone(
        SCRIPTS / "tf_moved_names.py", status=-signal.SIGXFSZ, PYTHONPATH=jobs.package_path
    )
    said = [line.split("'")[1] for line in done.stderr.splitlines() if line.startswith("xlact:")]
    assert said == ["trace_time", "arguments", "traces"]
    assert said == [hook["name"] for hook in daemon.events("--kind", "hook") if "error" in hook]

    assert causes(daemon, "untimed") == ["first", "shape"]
    assert "trace" not in compilations(daemon, "untimed")[0]["phases"]
    assert causes(daemon, "unread") == causes(daemon, "unseen") == ["unknown", "unknown"]

    assert compilations(daemon, "fatal") == []
    (start,) = daemon.events("--kind", "compilation_start", "--name", "fatal")
    assert "tf_moved_names.py" in start["site"]


@pytest.mark.unsanitized
def test_the_remarks_of_a_megamorphic_cluster_are_merged(jobs, daemon):
    job = """
        import tensorflow as tf

        @tf.function(input_signature=[tf.TensorSpec([None])])
        def ragged(x):
            return tf.tanh(x * x + 1.0) * tf.sigmoid(x) - x

        for length in [*range(1, 12)] * 2 + [20] * 500:
            ragged(tf.ones(length))
    """
    flags = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
    jobs.recorded(jobs.write(job), TF_XLA_FLAGS=flags)
    remarks = daemon.events("warning=MEGAMORPHIC_FUNCTION")
    assert sum(remark["count"] for remark in remarks) == 500 > len(remarks)
