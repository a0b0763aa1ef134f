"""Runs the cmocka programs, each against a daemon of its own."""

import re

import pytest

from harness import ROOT

NAMES = [
    name
    for path in sorted(ROOT.glob("tests/*/CMakeLists.txt"))
    for name in re.findall(r"add_unit_test\((\w+)", path.read_text())
]


@pytest.mark.parametrize("name", NAMES)
def test_the_program_passes(daemon, name):
    done = daemon.run(f"unit_{name}")
    assert re.search(r"PASSED +\] [1-9]", done.stderr)


def test_no_program_is_left_out(prefix):
    installed = prefix.glob("libexec/xlact-tests/unit_*")
    assert sorted(path.name for path in installed) == sorted(f"unit_{name}" for name in NAMES)


def test_a_failing_listener_hides_no_event_and_all_are_flushed_at_exit(daemon):
    assert daemon.run("unit_listeners").stdout.endswith("flushed at exit\n")
    assert daemon.counts("name", "name!=") == {"echo": 9, "vetoed": 1}
