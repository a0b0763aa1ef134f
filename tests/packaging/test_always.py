"""`python -m xlact always`."""

import os
import signal
from pathlib import Path

import pytest
from installs import SYSTEM_PYTHON, commands

from harness import eventually


def always(user, *state, **options):
    return user.run("python", "-m", "xlact", "always", *state, **options)


def train(user, **variables):
    """Returns what it wrote to stderr."""
    done = user.run("python", "train.py", env=variables)
    assert done.stdout == "trained\n"
    return done.stderr


def has_daemon(user):
    return any(user.home.rglob("xlact.sock"))


@pytest.fixture
def recording(installed):
    always(installed, "on")
    return installed


def test_jobs_are_recorded_while_it_is_on_and_turning_it_off_leaves_no_trace(installed):
    files = sorted(installed.environment.rglob("*"))
    assert always(installed).stdout == "off\n"
    assert "2 compilations" in installed.shell(commands("always on"))
    assert always(installed).stdout.startswith("on, by ")
    assert train(installed) == ""
    assert list(installed.counts("run").values()) == [2, 2]

    for _ in range(2):
        assert installed.shell(commands("always off")) == "off\n"
    train(installed)
    assert installed.counts("name") == {"step": 4}
    assert sorted(installed.environment.rglob("*")) == files


def test_a_python_that_needs_no_daemon_starts_none(recording):
    maps = recording.python("print(open('/proc/self/maps').read())").stdout
    assert "libc.so" in maps and "libxlact" not in maps
    assert train(recording, XLACT_DISABLE=1) == ""
    assert train(recording, XLACT_SOCKET=recording.home / "absent") == ""
    assert not has_daemon(recording)

    recording.assert_records()
    assert recording.counts("name") == {"step": 2}


def test_jobs_that_start_together_are_all_recorded_and_are_left_no_child(recording):
    job = """if True:
        import os, runpy
        runpy.run_path("train.py")
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            print("childless")
    """
    for process in [recording.start("python", "-c", job) for _ in range(4)]:
        assert process.finish() == "trained\nchildless\n"
    assert recording.counts("name") == {"step": 8}

    watched = "import sys; sys.addaudithook(lambda name, _: 'Popen' in name and print(name))"
    assert recording.python(f"{watched}; import tensorflow").stdout == ""


def test_a_job_goes_on_if_no_daemon_can_start_or_the_one_there_is_frozen(recording):
    recording.run("touch", "file")
    (line,) = train(recording, XDG_STATE_HOME=recording.home / "file").splitlines()
    assert "XDG_STATE_HOME" in line

    pid = recording.status()["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        eventually(lambda: ") T " in Path(f"/proc/{pid}/stat").read_text())
        assert train(recording) == ""
    finally:
        os.kill(pid, signal.SIGCONT)
    assert recording.counts("name") == {"step": 2}


def test_a_daemon_that_is_slow_to_start_still_gets_the_events(recording):
    (command,) = recording.environment.glob("lib/python*/site-packages/xlact/_native/bin/xlact")
    real = command.rename(command.with_name("real"))
    command.write_text(f'#!/bin/sh\n[ -e trained ] || read line <gate\nexec {real} "$@"\n')
    command.chmod(0o755)
    recording.run("mkfifo", "gate")
    job = """if True:
        import os, runpy, time, xlact
        runpy.run_path("train.py")
        open("trained", "w").close()
        os.write(os.open("gate", os.O_RDWR), b"\\n")
        while not xlact.flush(30):
            time.sleep(0.01)
    """
    assert "has not answered in 1 s" in recording.python(job).stderr
    assert recording.counts("name") == {"step": 2}


def test_it_outlasts_an_upgrade_and_an_uninstall_breaks_nothing(recording):
    recording.run(*recording.pip, "install", "--no-index", "--force-reinstall", recording.wheel)
    train(recording)
    assert recording.counts("name") == {"step": 2}

    recording.run(*recording.pip, "uninstall", "--yes", "xlact")
    (site,) = recording.environment.glob("lib/python*/site-packages")
    for _ in ("with no directory", "with what another Python's bytecode leaves"):
        assert train(recording) == ""
        assert recording.python("import sys; print('xlact' in sys.modules)").stdout == "False\n"
        (site / "xlact/__pycache__").mkdir(parents=True, exist_ok=True)


def test_it_says_why_it_cannot_be_turned_on(installed):
    (site,) = installed.environment.glob("lib/python*/site-packages")
    assert "invalid choice: 'maybe'" in always(installed, "maybe", status=2).stderr
    borrowed = [SYSTEM_PYTHON, "-m", "xlact", "always", "on"]
    done = installed.run(*borrowed, env={"PYTHONPATH": site}, status=1)
    assert "not among this Python's own packages" in done.stderr

    site.chmod(0o555)
    assert "Permission denied; ask" in always(installed, "on", status=1).stderr
    site.chmod(0o755)
    assert always(installed).stdout == "off\n"
