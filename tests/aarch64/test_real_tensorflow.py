"""Stock TensorFlow for AArch64, in qemu-user. One job tries all the hooks, since it is slow."""

import subprocess

from frameworks.jobs import (
    HERE,
    HOOKS,
    ORACLE_ENVIRONMENT,
    PYTHON,
    hook_errors,
    logged_counts,
    stored_counts,
)

JOB = """
import platform, runpy, sys
assert platform.machine() == "aarch64"
runpy.run_path(sys.argv[1])

import tensorflow as tf

@tf.function(jit_compile=True)
def attend(tokens):
    return tf.nn.softmax(tokens)

@tf.function
def spell(x):
    return tf.strings.as_string(tf.tanh(x))

attend(tf.ones(3))
attend(tf.ones(5))
spell(tf.ones(3))
"""


def test_every_hook_works_and_the_counts_equal_tensorflows_own_log(daemon):
    env = {
        **daemon.env,
        **ORACLE_ENVIRONMENT,
        "PYTHONPATH": str(daemon.machine.prefix / "lib/xlact/python/xlact/_boot"),
        "XLACT_SELF_CHECK_TIMEOUT": "900",
    }
    command = [PYTHON, "-c", JOB, HERE / "workloads/tf_remarks.py"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=1800)
    assert done.returncode == 0, done.stderr[-4000:]
    assert hook_errors(daemon) == dict.fromkeys(HOOKS)

    events = daemon.events()
    assert stored_counts(events) == logged_counts(done.stderr)
    assert {event["warning"] for event in events if event["kind"] == "remark"} == {
        "INACCURATE_OPERATION",
        "MEGAMORPHIC_FUNCTION",
        "RECOMPILE_STORM",
        "SLOW_OPERATION",
        "UNIMPLEMENTED_OPERATION",
    }
    first, again = daemon.events("--kind", "compilation", "--name", "attend")
    assert (first["cause"], again["cause"]) == ("first", "shape")
    assert "`tokens`" in again["detail"]
    assert "unknown" not in {event.get("cause") for event in events}
    assert "AsString" in {each["op"] for event in events for each in event.get("exclusions", [])}
    assert {"pass", "registry", "jit_level"} <= daemon.counts(
        "kind", "--kind", "pass,registry,jit_level"
    ).keys()
