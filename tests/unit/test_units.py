"""Runs the cmocka programs."""

import re


def test_every_program_passes(daemon, subtests):
    programs = sorted(daemon.machine.prefix.glob("libexec/xlact-tests/unit_*"))
    assert programs
    for program in programs:
        with subtests.test(program.name):
            assert re.search(r"PASSED +\] [1-9]", daemon.run(program).stderr)


def test_a_failing_listener_hides_no_event_and_all_are_flushed_at_exit(daemon):
    assert daemon.run("unit_listeners").stdout.endswith("flushed at exit\n")
    assert daemon.counts("name", "name!=") == {"echo": 9, "vetoed": 1}
