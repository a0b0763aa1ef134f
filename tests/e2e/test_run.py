"""`xlact run`, and the personal daemon that it starts."""

import os
import pty
import re
import shutil
import signal
import stat
import sys
import time
from pathlib import Path

import pytest

from harness import Client, eventually, numbers

NOISY = ["sh", "-c", "cat; echo oops >&2; job emit=3; exit 7"]


def test_the_jobs_streams_and_status_are_its_own(daemon):
    done = daemon.xlact("run", "--", *NOISY, stdin="in\n", status=7)
    own, summary = done.stderr.splitlines()
    assert (done.stdout, own) == ("in\n", "oops")
    assert re.match(r"xlact: 3 compilations took 3\.0 ms .*step compiled 3 times", summary)


def test_the_job_runs_with_the_daemon_absent_and_its_events_come_later(daemon):
    daemon.stop()
    done = daemon.xlact("run", "--name", "late", "--", *NOISY, stdin="in\n", status=7)
    own, summary = done.stderr.splitlines()
    assert (done.stdout, own) == ("in\n", "oops")
    assert "not stored yet" in summary and str(daemon.socket) in summary
    assert numbers(daemon.launch().events("--run", "late")) == [1, 2, 3]


def test_the_job_runs_with_the_daemon_frozen(daemon):
    with daemon.frozen():
        assert "has not answered" in daemon.xlact("run", "--", *NOISY, status=7).stderr
    assert numbers(daemon.events()) == [1, 2, 3]


def test_every_event_can_be_read_from_the_file_when_it_returns(daemon):
    daemon.xlact("run", "--", "sh", "-c", "job emit=50000 _exit & job emit=50000 _exit; wait")
    assert daemon.sql("SELECT count(*), count(DISTINCT run) FROM events") == [(100000, 1)]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_reaches_the_job_and_comes_back_as_the_status(daemon, number):
    run = daemon.start("xlact", "run", "--", "job", "emit=2", "wait")
    assert run.line() == "waiting"
    run.send_signal(number)
    assert run.wait(60) == -number
    assert numbers(daemon.events()) == [1, 2]


COUNTS_SIGNALS = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN + 1])
print("ready", flush=True)
signal.sigwaitinfo([signal.SIGRTMIN + 1])
raise SystemExit(2 if signal.sigtimedwait([signal.SIGRTMIN + 1], 0.3) else 1)
"""


def signal_each_process(pid, number):
    for each in (pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())):
        os.kill(each, number)


@pytest.mark.parametrize("send", [os.kill, os.killpg, signal_each_process])
def test_a_signal_reaches_the_job_once_however_it_is_sent(daemon, send):
    command = ["xlact", "run", sys.executable, "-c", COUNTS_SIGNALS]
    run = daemon.start(*command, start_new_session=True)
    assert run.line() == "ready"
    send(run.pid, signal.SIGRTMIN + 1)
    assert run.wait(60) == 1


def test_a_signal_for_the_children_does_not_swallow_a_later_one(daemon):
    script = "trap 'echo got' USR1; echo ready; while :; do sleep 0.05; done"
    run = daemon.start("xlact", "run", "sh", "-c", script)
    assert run.line() == "ready"
    for child in Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split():
        os.kill(int(child), signal.SIGUSR1)
    assert run.line() == "got"
    time.sleep(1)
    run.send_signal(signal.SIGUSR1)
    assert run.line() == "got"
    run.terminate()
    run.finish(-signal.SIGTERM)


def test_it_ends_with_the_job_under_a_stream_of_signals(daemon):
    run = daemon.start("xlact", "run", "job", "wait")
    assert run.line() == "waiting"
    eventually(lambda: run.terminate() or run.poll() is not None)
    assert run.returncode == -signal.SIGTERM


def test_the_job_stops_and_goes_on_with_it(daemon):
    def states():
        pids = (run.pid, job_pid)
        return [Path(f"/proc/{pid}/stat").read_text().split()[2] == "T" for pid in pids]

    run = daemon.start("xlact", "run", "sh", "-c", "echo $$; read _", preexec_fn=os.setpgrp)
    job_pid = int(run.line())
    for number, stopped in ((signal.SIGTSTP, True), (signal.SIGCONT, False)):
        run.send_signal(number)
        eventually(lambda stopped=stopped: states() == [stopped] * 2)
    run.go_on()
    run.finish()


def test_control_c_reaches_the_job_once(daemon):
    script = """if True:
        import signal, sys
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        print("ready", flush=True)
        signal.sigwaitinfo([signal.SIGINT])
        sys.exit(6 if signal.sigtimedwait([signal.SIGINT], 0.3) else 5)"""
    keyboard, terminal = pty.openpty()
    command = ["setsid", "--ctty", "xlact", "run", "--", sys.executable, "-c", script]
    run = daemon.start(*command, stdin=terminal)
    assert run.line() == "ready"
    os.write(keyboard, b"\x03")
    assert run.wait(60) == 5
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize(("command", "status"), [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_run_has_the_shells_status(daemon, command, status):
    assert f"cannot run '{command}'" in daemon.xlact("run", command, status=status).stderr


def test_it_says_when_nothing_attached(daemon):
    assert "nothing attached" in daemon.xlact("run", "true").stderr
    assert daemon.xlact("run", "-q", "true").stderr == ""


def test_a_run_is_found_by_id_by_name_and_as_the_last(daemon):
    daemon.xlact("run", "--name", "first", "job", "name=a", "emit=1", env={"SLURM_JOB_ID": 77})
    daemon.xlact("run", "job", "name=b", "emit=1", env={"SLURM_JOB_ID": 77, "XLACT_RUN": "mine"})
    daemon.xlact("run", "job", "name=c", "emit=1")
    for run, name in {"77": "a", "first": "a", "mine": "b", "last": "c"}.items():
        assert daemon.counts("name", "--run", run) == {name: 1}
    assert "no run 'other'" in daemon.xlact("query", "--run", "other", status=1).stderr


def test_with_no_daemon_a_personal_one_starts_and_keeps_its_history(person):
    person.xlact("run", "job", "emit=2")
    (store,) = person.state.glob("*.db")
    assert person.status()["store"] == str(store)
    for path in (person.state, store, person.home / "run/xlact"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0

    person.job("emit=1")
    person.machine.stop_personal_daemons()
    assert numbers(person.events()) == [1, 2, 1]


def test_commands_that_start_together_share_one_personal_daemon(person):
    runs = [person.start("xlact", "run", "job", "emit=5") for _ in range(8)]
    for run in runs:
        run.finish()
    assert list(person.counts("run").values()) == [5] * 8


def test_another_runtime_directory_finds_the_same_personal_daemon(person):
    pid = person.status()["pid"]
    cron = Client(person.machine, TMPDIR=person.home)
    del cron.env["XDG_RUNTIME_DIR"]
    cron.job("emit=1")
    assert cron.status()["pid"] == pid and numbers(person.events()) == [1]


def test_a_daemon_leaves_when_idle_but_not_under_a_quiet_job(machine):
    daemon = machine.daemon()
    job = daemon.start("job", "emit=1", "wait", "emit=1")
    assert job.line() == "waiting"
    daemon.stop()
    daemon.flags = ("--idle-exit", "2s")
    daemon.launch()
    eventually(lambda: daemon.status()["producers"] == 1)
    with pytest.raises(Exception, match="timed out"):
        daemon.process.wait(3)
    job.finish()
    assert daemon.process.wait(60) == 0
    assert daemon.sql("SELECT count(*) FROM events") == [(2,)]


def test_the_installed_tree_works_wherever_it_is_put(machine, person):
    moved = machine.directory / "a place"
    person.run("cp", "-a", machine.prefix, moved)
    script = "import xlact; print(xlact.__file__)"
    done = person.run(moved / "bin/xlact", "run", sys.executable, "-c", script)
    assert done.stdout.startswith(str(moved))
    assert os.readlink(f"/proc/{person.status()['pid']}/exe") == str(moved / "bin/xlactd")


def test_names_tell_apart_the_runs_of_one_scheduler_job(daemon):
    def run(*arguments):
        return daemon.xlact("run", *arguments, env={"SLURM_JOB_ID": 77}).stderr

    run("--name", "baseline", "job", "name=a", "emit=2")
    tail = daemon.tail("--run", "baseline", "-n", "0")
    daemon.stop()
    daemon.launch()
    assert "1 compilation took" in run("--name", "tuned", "job", "name=b", "emit=1")
    assert "nothing attached" in run("true")
    assert daemon.counts("name", "--run", "baseline") == {"a": 2}
    assert daemon.counts("name", "--run", "77") == {"a": 2, "b": 1}
    run("--name", "baseline", "job", "name=c", "emit=1")
    assert tail.event()["name"] == "c"


def test_ranks_that_each_compile_once_are_not_called_a_recompilation(daemon):
    ranks = "for rank in 1 2 3 4; do job emit=$0; done"
    assert "times" not in daemon.xlact("run", "sh", "-c", ranks, 1).stderr
    assert "step compiled 5 times" in daemon.xlact("run", "sh", "-c", ranks, 5).stderr


def test_a_quiet_run_speaks_of_a_loss(daemon):
    assert "1 event LOST" in daemon.xlact("run", "-q", "job", "cluster=70000").stderr


def test_a_personal_daemon_that_dies_under_a_run_is_started_again(person):
    run = person.start("xlact", "run", "job", "wait", "emit=100", "kill")
    assert run.line() == "waiting"
    person.machine.stop_personal_daemons()
    eventually((person.home / "run/xlact/xlact.sock").exists)
    run.go_on()
    assert "100 compilations" in (summary := run.line(run.stderr)) and "was away" in summary


def test_a_run_outlives_the_runtime_directory_as_after_a_logout(person):
    script = "job emit=2 wait emit=1 && job emit=1 kill"
    run = person.start("xlact", "run", "sh", "-c", script, env={"TMPDIR": person.home})
    assert run.line() == "waiting"
    pid = person.status()["pid"]
    shutil.rmtree(person.home / "run")
    assert person.status()["pid"] == pid
    run.finish(137)
    assert numbers(person.events()) == [1, 2, 3, 1]


@pytest.mark.unsanitized
def test_a_personal_daemon_does_not_keep_its_first_callers_limits(person):
    person.run("prlimit", "--fsize=200000:", "taskset", "-c", "0", "xlact", "sync")
    assert "100,000 compilations" in person.xlact("run", "job", "emit=100000").stderr
    assert os.sched_getaffinity(person.status()["pid"]) >= os.sched_getaffinity(0)


def test_a_job_follows_its_personal_daemon_to_another_socket(person):
    person.xlact("sync")
    job = person.start("job", "emit=2", "flush=30000", "wait", "emit=1", "flush=30000", "kill")
    assert [job.line(), job.line()] == ["0", "waiting"]
    person.machine.stop_personal_daemons()
    elsewhere = Client(person.machine, XDG_RUNTIME_DIR=person.home)
    elsewhere.xlact("sync")
    assert job.finish(-9) == "0\n" and numbers(elsewhere.events()) == [1, 2, 3]
