"""Hosts that share a home. Namespaces stand in for nodes, and the end of one for the scheduler."""

import contextlib
import os
import select
import shutil
import signal
import sqlite3
import sys
import time
from pathlib import Path

import pytest

import examples
from harness import TIMEOUT_S, Client, eventually, json_lines, numbers

pytestmark = pytest.mark.root
DAY_S = 86400

# When the first process of a pid namespace ends, the kernel kills the rest, as a scheduler does.
NAMESPACES = ["unshare", "--uts", "--pid", "--mount-proc", "--kill-child"]
ENTER = 'hostname "$0" && "$@"; exit $?'

# What NFS does when it is mounted with nolock, and Lustre with localflock.
LOCAL_LOCKS = """
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>
int fcntl(int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    struct flock *lock = va_arg(rest, void *);
    if (command == F_OFD_GETLK)
        lock->l_type = F_UNLCK;
    return command == F_OFD_GETLK ? 0 : syscall(SYS_fcntl, fd, command, lock);
}
"""

SLURM_CONF = """
ClusterName=lab
SlurmctldHost=login(127.0.0.1)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SchedulerParameters=batch_sched_delay=0
StateSaveLocation={0}
SlurmdSpoolDir={0}/%n
SlurmctldPidFile={0}/controller.pid
SlurmdPidFile={0}/%n.pid
NodeName=n1 NodeAddr=127.0.0.1 Port=17001
NodeName=n2 NodeAddr=127.0.0.1 Port=17002
PartitionName=all Nodes=n1,n2 Default=YES
"""

# Slurm resolves no address on a host that has only 127.0.0.1.
START_SLURM = """
ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname login
slurmctld -D 2>controller.log &
for node in n1 n2; do
    unshare --uts --mount sh -ec 'hostname $0; mount -t tmpfs none "$XDG_RUNTIME_DIR"
        exec slurmd -D -N $0' $node 2>$node.log &
done
until [ "$(sinfo -h -t idle -o %D)" = 2 ]; do sleep 0.1; done
"""


class Node(Client):
    """Each command is one batch job."""

    def __init__(self, machine, name, job_id, **variables):
        runtime = machine.directory / f"run-{name}"
        runtime.mkdir(mode=0o700, exist_ok=True)
        super().__init__(machine, XDG_RUNTIME_DIR=runtime, SLURM_JOB_ID=job_id, **variables)
        self.name = name

    def start(self, *command, **options):
        return super().start(*NAMESPACES, "sh", "-c", ENTER, self.name, *command, **options)

    def record(self, *steps, flags=()):
        self.xlact("run", *flags, "job", *steps)
        return self

    def begin(self, *steps):
        """A job that has come to its first wait."""
        run = self.start("xlact", "run", "job", *steps)
        while run.line() != "waiting":
            pass
        return run

    @property
    def store(self):
        (path,) = self.state.glob(f"{self.name}-*.db")
        return path

    @property
    def files(self):
        return sorted(
            [*self.state.glob(f"{self.name}-*"), *self.state.glob(f"spool/{self.name}-*/*")]
        )

    def was_last_used(self, days_ago):
        for path in self.files:
            os.utime(path, (time.time() - days_ago * DAY_S,) * 2, follow_symlinks=False)
        return self


def processes_of(batch_job):
    """Those below the first of its namespace."""

    def children(pid):
        with open(f"/proc/{pid}/task/{pid}/children") as file:
            return [int(word) for word in file.read().split()]

    found = children(children(batch_job.pid)[0])
    for pid in found:
        found += children(pid)
    return found


def kill(batch_job):
    handles = [os.pidfd_open(pid) for pid in processes_of(batch_job)]
    batch_job.kill()
    batch_job.communicate(timeout=TIMEOUT_S)
    for handle in handles:
        assert select.select([handle], [], [], TIMEOUT_S)[0]
        os.close(handle)


def read(person, *arguments, **options):
    done = person.xlact(*arguments, "-o", "json", **options)
    assert done.stderr == ""
    return json_lines(done.stdout)


def test_a_job_whose_daemon_was_killed_is_read_on_the_login_node(machine, person):
    node = Node(machine, "node1", 41).record("name=attend", "emit=7")
    before = {path: path.read_bytes() for path in node.files if path.is_file()}

    (run,) = read(person, "runs")
    assert (run["run"], run["host"], run["compilations"]) == ("41", "node1", 7)
    assert (run["state"], run["exit_status"]) == ("complete", 0)
    assert read(person, "report")[0]["run"]["compilations"] == 7
    assert "attend" in person.xlact("why").stdout
    assert numbers(read(person, "query")) == list(range(1, 8))
    person.xlact("check", "--max-compilations", "7")
    person.xlact("check", "--max-compilations", "6", status=1)
    assert read(person, "sql", "SELECT count(*) AS n FROM compilations") == [{"n": 7}]
    assert "1 other host " in person.xlact("doctor").stdout
    assert "no run '42'" in person.xlact("report", "--run", "42", status=1).stderr
    assert before == {path: path.read_bytes() for path in node.files if path.is_file()}
    assert machine.daemon().events() == []


def test_a_run_is_one_across_its_nodes_and_the_last_is_the_last_anywhere(machine, person):
    person.xlact("run", "--name", "base", "job", "emit=1")
    for rank in range(3):
        Node(machine, f"n{rank}", 50, SLURM_PROCID=rank).record("emit=2", flags=["--name", "base"])
    assert {event["run"] for event in read(person, "query", "--run", "last")} == {"50"}
    Node(machine, "n1", 51).record("emit=4", flags=["--name", "50"])

    assert [run["compilations"] for run in read(person, "runs")] == [4, 6, 1]
    assert person.counts("host", "--run", "50") == {"n0": 2, "n1": 2, "n2": 2}
    assert person.counts("run", "--run", "base") == {"50": 6}
    assert person.counts("run", "--run", "last") == {"51": 4}
    assert person.counts("rank", "--run", "50", "host!=n0") == {1: 2, 2: 2}
    assert "50" in person.xlact("diff", "50", "51").stdout
    person.xlact("export", "--run", "50", "out.db")
    assert len(read(person, "query", "--db", "out.db")) == 6

    person.xlact("run", "job", "emit=5")
    assert person.counts("host", "--run", "last") == {os.uname().nodename: 5}


def test_events_come_in_the_order_of_time_from_either_end(machine, person):
    steps = ["wait", "emit=700", "flush=60000"] * 2 + ["wait"]
    jobs = [Node(machine, name, 60).begin(*steps) for name in ("a", "b")]
    jobs.insert(1, person.start("xlact", "run", "job", *steps))
    assert jobs[1].line() == "waiting"
    for job in jobs * 2:
        job.go_on()
        assert (job.line(), job.line()) == ("0", "waiting")

    events = read(person, "query")
    hosts = ["a", os.uname().nodename, "b"]
    expected = [(h, n + 1) for half in (0, 700) for h in hosts for n in range(half, half + 700)]
    assert [(event["host"], event["compile_count"]) for event in events] == expected
    assert read(person, "query", "-r") == events[::-1]
    for count in (0, 3, 1500):
        assert read(person, "query", "-n", count) == events[len(events) - count :]
        assert read(person, "query", "-r", "-n", count) == events[::-1][:count]
    assert read(person, "query", "--since", events[2800]["time"])[-1400:] == events[2800:]

    # A cursor is a place in one store, which is this host's.
    for found in (1400, 0):
        assert len(read(person, "query", "--cursor-file", "cursor")) == found


def test_a_running_job_is_followed_and_a_killed_one_is_incomplete(machine, person):
    job = Node(machine, "a", 70).begin("emit=12", "flush=60000", "wait", "emit=2", "wait")
    assert read(person, "runs")[0]["state"] == "running"
    tail = person.start("xlact", "tail", "-o", "json", "--run", "70")
    assert numbers(tail.event() for _ in range(10)) == list(range(3, 13))
    job.go_on()
    assert numbers([tail.event(), tail.event()]) == [13, 14]
    Node(machine, "b", 70).record("emit=1")
    assert tail.event()["host"] == "b"

    kill(job)
    (run,) = read(person, "runs")
    assert (run["state"], run["compilations"]) == ("incomplete", 15)
    assert read(person, "runs") == [run]


def test_a_job_that_is_still_in_the_queue_is_waited_for(machine, person):
    Node(machine, "a", 88).record("emit=1")
    tail = person.start("xlact", "tail", "-o", "json", "--run", "89")
    assert numbers(person.events()) == [1]
    Node(machine, "b", 89, SLURM_CLUSTER_NAME="lab").record("emit=3")
    assert numbers(tail.event() for _ in range(3)) == [1, 2, 3]


@pytest.mark.unsanitized
def test_a_writer_is_known_to_be_alive_where_locks_do_not_cross_hosts(machine, person):
    (machine.directory / "locks.c").write_text(LOCAL_LOCKS)
    person.run("cc", "-shared", "-fPIC", "-o", "locks.so", "locks.c")
    env = {"LD_PRELOAD": machine.directory / "locks.so"}
    node = Node(machine, "a", 71)
    node.begin("emit=1", "flush=60000", "wait")
    eventually(lambda: read(person, "runs", env=env)[0]["state"] == "running")
    direct = ["query", "--db", node.store]
    eventually(lambda: "on another host" in person.xlact(*direct, env=env, status=None).stderr)


def test_a_store_is_read_whole_while_its_log_keeps_starting_over(machine, person):
    (person.home / ".config/xlact").mkdir(parents=True)
    (person.home / ".config/xlact/xlactd.conf").write_text("max-size = 12M")
    job = Node(machine, "a", 72).begin(
        "distinct=8000", "flush=60000", "wait", *["distinct=1", "flush=60000"] * 300, "wait"
    )

    # The pipe holds the readers up in the middle, while every page that they know is rewritten.
    readers = [person.start("xlact", "query", "-o", "json", *more) for more in ([], ["-r"])]
    firsts = [reader.event() for reader in readers]
    job.go_on()
    while job.line() != "waiting":
        pass
    forward, backward = (
        numbers([first, *json_lines(reader.finish())])
        for first, reader in zip(firsts, readers, strict=True)
    )
    assert forward == list(range(1, len(forward) + 1)) and len(forward) >= 8000
    assert backward == list(range(8000, 0, -1))


@pytest.mark.parametrize("checkpoint", ["PASSIVE", "TRUNCATE"])
def test_what_changes_under_a_reader_is_never_mixed_with_what_it_had_read(
    machine, person, checkpoint
):
    node = Node(machine, "a", 73).record("name=old", "distinct=8000")
    with contextlib.closing(sqlite3.connect(node.store, isolation_level=None)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        db.execute("UPDATE process SET flags = 'so that the log has begun'")
        reader = person.start("xlact", "query", "-o", "json")
        first = reader.event()
        db.execute("BEGIN")
        db.execute("UPDATE subject SET name = 'new'")
        db.execute("UPDATE process SET program = 'new'")
        db.execute("COMMIT")
        db.execute(f"PRAGMA wal_checkpoint({checkpoint})")
        events = [first, *json_lines(reader.finish())]
    assert numbers(events) == list(range(1, 8001))
    assert {(e["name"][:3], e["program"]) for e in events} == {("old", "job"), ("new", "new")}


def test_a_log_that_ends_in_a_torn_commit_is_read_up_to_it(machine, person):
    node = Node(machine, "a", 74).record("emit=3")
    with contextlib.closing(sqlite3.connect(node.store, isolation_level=None)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        db.execute("UPDATE process SET program = 'committed'")
        db.execute("DELETE FROM event")
        log, stored = (node.state / f"{node.store.name}-wal").read_bytes(), node.store.read_bytes()
    node.store.write_bytes(stored)
    (node.state / f"{node.store.name}-wal").write_bytes(log[:-100])
    assert [event["program"] for event in read(person, "query")] == ["committed"] * 3


def test_the_last_events_after_a_schedulers_sigterm_are_stored(machine, person):
    script = "trap '' TERM; exec job emit=1 flush=60000 wait emit=2 flush=60000 wait"
    node = Node(machine, "a", 75)
    job = node.start("xlact", "run", "sh", "-c", script)
    assert (job.line(), job.line()) == ("0", "waiting")
    for pid in processes_of(job):
        os.kill(pid, signal.SIGTERM)
    (log,) = node.state.glob("a-*.log")
    eventually(lambda: "once its jobs have ended" in log.read_text())
    job.go_on()
    assert (job.line(), job.line()) == ("0", "waiting")
    job.go_on()
    assert "daemon was away" not in job.line(job.stderr)
    job.finish()
    assert read(person, "runs")[0]["state"] == "complete" and numbers(person.events()) == [1, 2, 3]


def test_two_jobs_on_a_node_share_a_daemon_though_each_has_a_private_tmp(machine, person):
    def begin(job_id, *steps):
        node = Node(machine, "a", job_id)
        script = 'mount -t tmpfs none "$TMPDIR" && exec xlact run job "$@"'
        env = {"TMPDIR": node.env["XDG_RUNTIME_DIR"], "XDG_RUNTIME_DIR": None}
        job = node.start("unshare", "--mount", "sh", "-c", script, "sh", *steps, env=env)
        assert (job.line(), job.line()) == ("0", "waiting")
        return job

    first = begin(84, "emit=1", "flush=60000", "wait")
    second = begin(85, "emit=2", "flush=60000", "wait", "emit=1", "flush=60000", "wait")
    assert person.counts("run") == {"84": 1, "85": 2}

    # The daemon dies with the job that started it.
    kill(first)
    second.go_on()
    assert (second.line(), second.line()) == ("0", "waiting")
    second.go_on()
    assert "3 compilations" in second.line(second.stderr)
    second.finish()
    assert person.counts("run") == {"84": 1, "85": 3} and not person.spooled()


def test_a_job_is_recorded_where_the_home_cannot_hold_a_socket(machine, person):
    state = {"XDG_STATE_HOME": person.home / ("long" * 25)}
    Node(machine, "a", 86, **state).record("emit=2")
    assert numbers(read(person, "query", env=state)) == [1, 2]
    assert (machine.directory / "run-a/xlact/xlact.sock").exists()


def test_a_spool_counts_once_before_and_after_its_host_delivers_it(machine, person):
    node = Node(machine, "a", 76)
    script = """xlact status -o json; exec job emit=2 flush=60000 wait emit=3"""
    job = node.start("sh", "-c", script)
    job.event()
    assert (job.line(), job.line()) == ("0", "waiting")
    tail = person.start("xlact", "tail", "-o", "json", "--run", "76")
    assert numbers([tail.event(), tail.event()]) == [1, 2]
    (daemon,) = (p for p in processes_of(job) if Path(f"/proc/{p}/comm").read_text() == "xlactd\n")
    os.kill(daemon, signal.SIGKILL)
    eventually(lambda: not Path(f"/proc/{daemon}/fd/0").exists())
    job.go_on()
    job.finish()
    (spooled,) = node.spooled()
    (spooled.parent / "torn.frames").write_bytes(spooled.read_bytes()[:9])

    def history():
        events = [(e["host"], e["seq"], e["compile_count"]) for e in read(person, "query")]
        (run,) = read(person, "runs")
        return events, run["state"], run["processes"]

    assert history() == ([("a", n, n) for n in range(1, 6)], "complete", 1)
    assert spooled.exists() and numbers(tail.event() for _ in range(3)) == [3, 4, 5]
    node.xlact("sync")
    assert not spooled.exists() and history()[0] == [("a", n, n) for n in range(1, 6)]
    node.record("name=next", "emit=1")
    assert tail.event()["name"] == "next"


def test_a_damaged_store_is_named_and_the_others_are_read(machine, person):
    Node(machine, "good", 77).record("emit=2")
    (person.state / "bad-0123abcd.db").write_bytes(b"not a database" * 999)
    (person.state / "new-0123abcd.db").touch()
    for name in ("bad", "new"):
        (person.state / f"{name}-0123abcd.log").touch()
    done = person.xlact("runs", "-o", "json")
    assert json_lines(done.stdout)[0]["compilations"] == 2
    assert done.stderr.count("\n") == 1 and "bad-0123abcd.db" in done.stderr
    assert "may lack" in person.xlact("check", "--max-compilations", "9", status=1).stderr


def prune(person, settings):
    """A personal daemon does it at its first rest."""
    (person.home / "x.conf").write_text(settings)
    person.run("xlactd", "--personal", "--config", person.home / "x.conf", "--idle-exit", "1001ms")


def clone(node, name):
    for suffix in ("", "-wal", ".lock"):
        shutil.copy(f"{node.store}{suffix}", node.state / f"{name}-0123abcd.db{suffix}")
    return Node(node.machine, name, 0)


@pytest.mark.unsanitized
def test_there_may_be_more_stores_than_descriptors_allow(machine, person):
    node = Node(machine, "a", 78).record("emit=40")
    for i in range(299):
        clone(node, f"n{i}")
    limited = ["prlimit", "--nofile=450", "xlact", "query", "-o", "csv", "--run", "last"]
    assert person.run(*limited, "-r").stdout.count("\n") == 1 + 300 * 40
    assert ",12000," in person.run(*limited, "--count-by", "run").stdout


@pytest.mark.unsanitized
def test_the_wait_for_signs_of_life_is_one_for_all_hosts(machine, person):
    node = Node(machine, "a", 87)
    kill(node.begin("emit=1", "flush=60000", "wait"))
    for i in range(3):
        clone(node, f"n{i}").was_last_used(days_ago=-0.01)
    trace = machine.directory / "trace"
    person.xlact("sync")
    done = person.run("strace", "-o", trace, "-e", "trace=/nanosleep", "xlact", "runs")

    # It looks ten times a second, for three seconds.
    assert "incomplete" in done.stdout and trace.read_text().count("nanosleep") <= 31


@pytest.mark.parametrize(
    ("settings", "kept"),
    [("", "abcd"), ("max-size = 1M", "ab"), ("max-size = 4M", "abc"), ("max-age = 2d", "a")],
)
def test_what_other_hosts_left_is_kept_within_the_limits(machine, person, settings, kept):
    first = Node(machine, "a", 79).record("emit=1")
    nodes = [first, *(clone(first, name) for name in "bcd")]
    for node, days_ago in zip(nodes, (0, 6, 8, 30), strict=True):
        os.truncate(f"{node.store}-wal", 1400 << 10)
        spool = node.state / f"spool/{node.store.stem}-{'0' * 16}"
        spool.mkdir(parents=True)
        (spool / "0.partial").touch()
        node.was_last_used(days_ago)
    prune(person, settings)
    assert "".join(node.name for node in nodes if node.files) == kept


def test_lost_settings_do_not_cost_what_they_allowed_other_hosts(machine, person):
    first = Node(machine, "a", 82).record("emit=1")
    second = clone(first, "b").was_last_used(days_ago=9)
    os.truncate(f"{first.store}-wal", 2 << 30)
    for settings, is_kept in [("max-size = 5G", True), ("", True), ("max-size = 1G", False)]:
        prune(person, settings)
        assert bool(second.files) == is_kept, settings


def test_an_idle_daemon_applies_a_new_limit_to_other_hosts(machine, person):
    first = Node(machine, "a", 83).record("emit=1").was_last_used(days_ago=3)
    second = clone(first, "b").was_last_used(days_ago=9)
    (person.home / "x.conf").write_text("max-age = 5d")
    daemon = person.start("xlactd", "--personal", "--config", person.home / "x.conf")
    while "that b left" not in daemon.line(daemon.stderr):
        pass
    assert first.files and not second.files
    (person.home / "x.conf").write_text("max-age = 2d")
    daemon.send_signal(signal.SIGHUP)
    while "that a left" not in daemon.line(daemon.stderr):
        pass
    assert not first.files


def test_the_nodes_of_a_job_take_turns_to_look_at_all_the_others(machine, person):
    first = Node(machine, "a", 90).record("emit=1")
    for hours_ago, is_kept in [(0.1, True), (1.1, False)]:
        (person.state / "pruned").write_text("\n")
        os.utime(person.state / "pruned", (time.time() - hours_ago * 3600,) * 2)
        first.was_last_used(days_ago=3)
        prune(Node(machine, "b", 91), "max-age = 2d")
        assert bool(first.files) == is_kept
    assert (person.state / "pruned").stat().st_mtime > time.time() - 3600


def test_an_export_beside_the_stores_is_neither_read_nor_removed(machine, person):
    Node(machine, "a", 81).record("emit=2")
    export = person.state / "baseline-20260104.db"
    person.xlact("export", export)
    assert numbers(read(person, "query")) == [1, 2]
    machine.stop_personal_daemons()
    os.utime(export, (0, 0))
    prune(person, "max-age = 30d")
    assert export.exists()


@pytest.mark.unsanitized
def test_the_pages_commands_work_under_slurm(machine, person):
    (person.home / "slurm.conf").write_text(SLURM_CONF.format(person.home))
    (machine.directory / "train.py").write_text("import os; os.execlp('job', 'job', 'emit=5')")
    script = START_SLURM + examples.block("docs/clusters.md", "sbatch").script
    env = {
        "SLURM_CONF": person.home / "slurm.conf",
        "PATH": f"{Path(sys.executable).parent}:{person.env['PATH']}:/usr/sbin",
    }
    output = person.run(*NAMESPACES, "--net", "sh", "-ec", script, env=env).stdout
    assert "10 compilations" in output and "on 2 hosts" in output
    assert person.counts("host", "--run", "1") == {"n1": 5, "n2": 5}


def test_a_login_node_that_has_the_service_reads_the_home_too(machine, person):
    system = machine.daemon()
    system.job("emit=1")
    Node(machine, "a", 80).record("emit=2")
    script = f"""mount -t tmpfs none /run; mkdir /run/xlact
        ln -s {system.socket} /run/xlact/xlact.sock
        xlact query -o json; xlact query -o json --run last"""
    found = json_lines(person.run("unshare", "--mount", "sh", "-ec", script).stdout)
    assert numbers(found) == [1, 1, 2, 1, 2] and len(list(person.state.glob("*.db"))) == 1
