"""Stock JAX under `xlact run`, judged by JAX's own log."""

import collections
import re

import pytest
from expectations import assert_expected, workloads_with_expectations

pytestmark = pytest.mark.unsanitized


def logged_names(stderr):
    return re.findall(r"Finished XLA compilation of (?:\w+\()?(.*?)\)? in ", stderr)


def record(jobs, daemon, *arguments):
    """The job's compilations, once they are known to be those in JAX's log."""
    done = jobs.recorded(*arguments, JAX_LOG_COMPILES=1)
    assert "xlact:" not in done.stderr
    compilations = daemon.events("--run", "last", "--kind", "compilation")
    assert len(compilations) == len(logged_names(done.stderr)) > 0
    return compilations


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
