"""The docs' fragments of C, Python and data, each in the least that makes it whole."""

import re
import shlex
import textwrap

import pytest
from scene import reader_on

from examples import ROOT, block
from harness import json_lines

pytestmark = pytest.mark.unsanitized


def test_a_signature_gives_a_cause_and_a_listener_hears_of_it(daemon):
    broadcast = block("docs/c.md", "xlact_argument").text
    listener, registration = block("docs/c.md", "xlact_register_listener").text.rsplit("\n\n", 1)
    (daemon.machine.directory / "job.c").write_text(f"""
        #include <stdio.h>
        #include <xlact.h>
        {listener}
        static void compile(int64_t batch, int64_t length, bool causal) {{ {broadcast} }}
        int main(void)
        {{
            static _Atomic int64_t total;
            {registration}
            compile(4, 17, true);
            compile(4, 18, true);
            compile(4, 18, false);
            printf("%d", (int)total);
        }}""")
    assert daemon.run(daemon.machine.compile("job.c")).stdout == str(3 * 8200)
    causes = [event["cause"] for event in daemon.events("--kind", "compilation")]
    assert causes == ["first", "shape", "value"]


def test_the_registrations_are_those_of_the_example_compiler():
    """Which docs/compilers.md has its reader build and run."""
    source = "".join((ROOT / "examples/ops.c").read_text().split())
    for statement in block("docs/compilers.md", "XLACT_REGISTER_OP").text.split(";"):
        assert "".join(statement.split()) in source


def test_a_notebook_attaches_annotates_and_keeps_to_a_budget(machine):
    reader = reader_on(machine)
    budget = block("docs/python.md", "xlact.expect").text
    cells = [
        block("docs/python.md", "xlact.attach").text,
        "import jax, numpy",
        "train_step = jax.jit(lambda batch: batch + 1)",
        "batches = [numpy.ones(2), numpy.ones(3)]",
        block("docs/python.md", "xlact.annotate").text,
        "next_batch = numpy.zeros(3)",
        budget,
        "next_batch = numpy.zeros(4)",
        f"try:\n{textwrap.indent(budget, '    ')}except AssertionError:\n    print('over')",
    ]
    (machine.directory / "notebook.py").write_text("\n".join(cells))
    done = reader.run(
        "python", "notebook.py", env={"PYTHONPATH": machine.prefix / "lib/xlact/python"}
    )
    assert done.stdout == "over\n"
    annotations = [event.get("annotation") for event in reader.events("--kind", "compilation")]
    assert annotations == ["train::step 0", "train::step 1", None]


def test_an_event_written_by_hand_is_imported(person):
    person.xlact("import", "-", "--db=a.db", stdin=block("docs/transfer.md", '"kind"').text)
    (event,) = json_lines(person.xlact("query", "--db=a.db", "-o", "json").stdout)
    assert (event["name"], event["compile_time_us"], event["run"]) == ("attend", 8200, "imported")


def test_systemd_and_xlact_take_the_drop_in_for_metrics(person):
    prefix, directory = person.machine.prefix, person.machine.directory
    drop_in = block("docs/metrics.md", "[Service]").text.replace("/usr/bin", f"{prefix}/bin")
    unit = directory / "xlact-metrics.service"
    unit.write_text((prefix / "lib/systemd/system" / unit.name).read_text() + drop_in)
    assert person.run("systemd-analyze", "verify", "--recursive-errors=no", unit).stderr == ""
    # The options before --help are read, and nothing is served.
    person.run(*shlex.split(re.search("ExecStart=(.+)", drop_in)[1]), "--help")
