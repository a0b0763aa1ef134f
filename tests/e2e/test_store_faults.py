"""A full disk, writes that fail, and stores that are damaged, newer or on another host."""

import contextlib
import json
import os
import resource
import sqlite3
import subprocess
import time

import pytest

from harness import Daemon, eventually, numbers


@pytest.fixture
def small_disk(machine):
    path = machine.directory / "disk"
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32M", "tmpfs", path], check=True)
    yield path
    subprocess.run(["umount", "--lazy", path], check=True)


@contextlib.contextmanager
def filled(disk):
    with contextlib.suppress(OSError):
        (disk / "filler").write_bytes(bytes(32 << 20))
    yield
    (disk / "filler").unlink()


@contextlib.contextmanager
def failing_writes(daemon):
    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
    yield
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)


def check_outage(daemon, outage, cause):
    daemon.job("name=before", "emit=10")
    tail = daemon.tail("--name", "step", "compile_count=100000")
    with outage:
        job = daemon.start("job", "emit=100000", "wait", "flush=60000")
        assert job.line() == "waiting"
        eventually(lambda: daemon.status(None)["problem"])
        assert cause in daemon.xlact("status", status=1).stdout
        assert cause in daemon.xlact("sync", status=1).stderr
        assert cause in daemon.xlact("doctor", status=1).stdout
        assert cause in tail.line(tail.stderr)
        assert len(daemon.xlact("query", "--name", "before").stdout.splitlines()) == 10
        daemon.job("name=ended meanwhile", "emit=7")
        daemon.job("name=killed meanwhile", "emit=5", "kill", status=-9)

    assert job.finish() == "0\n"
    assert tail.event()["seq"] == 100000 and "again" in tail.line(tail.stderr)
    daemon.assert_numbered_once(100000, "name = 'step'")
    assert daemon.counts("name", "name!=step") == {
        "before": 10,
        "ended meanwhile": 7,
        "killed meanwhile": 5,
    }
    assert daemon.status()["dropped"] == 0 and daemon.sql("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.root
def test_events_wait_out_a_full_disk(machine, small_disk):
    check_outage(machine.daemon(db=small_disk / "db"), filled(small_disk), "disk is full")


def test_events_wait_out_failing_writes(daemon):
    check_outage(daemon, failing_writes(daemon), "cannot write to the store")


@pytest.mark.root
def test_a_daemon_can_start_on_a_full_disk_and_answer_queries(machine, small_disk):
    daemon = machine.daemon(db=small_disk / "db")
    daemon.job("emit=10")
    daemon.stop()
    with filled(small_disk):
        assert len(daemon.launch().xlact("query").stdout.splitlines()) == 10


def test_another_writers_lock_is_waited_out(daemon):
    @contextlib.contextmanager
    def locked():
        with contextlib.closing(sqlite3.connect(daemon.db, timeout=60)) as db:
            db.execute("BEGIN IMMEDIATE")
            yield

    check_outage(daemon, locked(), "locked")


def set_aside(daemon):
    (path,) = daemon.db.parent.glob("*.damaged-*[0-9]")
    assert daemon.status()["set_aside"] == str(path) and str(path) in daemon.log
    return path


@pytest.mark.parametrize("start", [0, 100], ids=["header", "schema"])
def test_a_store_that_is_damaged_at_the_start_is_set_aside(daemon, start):
    daemon.job("emit=10")
    daemon.stop()
    damaged = bytearray(daemon.db.read_bytes())
    damaged[start:4096] = b"\xa5" * (4096 - start)
    daemon.db.write_bytes(damaged)

    daemon.launch().job("emit=2")
    assert numbers(daemon.events()) == [1, 2]
    assert set_aside(daemon).read_bytes() == damaged


@pytest.mark.parametrize("offset", [0, 2048, 4000])
def test_damage_found_later_sets_the_store_aside_under_a_running_job(daemon, offset):
    daemon.job("emit=100000")
    daemon.stop()
    with daemon.db.open("r+b") as file:
        file.seek(daemon.db.stat().st_size // 8192 * 4096 + offset)
        file.write(b"\xa5" * 65536)
    job = daemon.launch().start("job", "emit=1", "flush=30000", "wait", "emit=2")
    assert job.line() == "0"

    assert "malformed" in daemon.xlact("query", "-o", "csv", status=1).stderr
    eventually(lambda: daemon.status(None)["set_aside"])
    job.finish()
    assert numbers(daemon.events()) == [2, 3]
    assert b"\xa5" * 65536 in set_aside(daemon).read_bytes()


@pytest.mark.parametrize("journal", ["checkpointed", "in the log"])
def test_a_store_of_a_newer_format_is_refused_untouched(daemon, journal):
    daemon.job("emit=10")
    daemon.stop()
    ending = "" if journal == "checkpointed" else ".dbconfig no_ckpt_on_close on"
    daemon.run("sqlite3", daemon.db, "PRAGMA user_version = 2", ending)
    files = [path for path in daemon.db.parent.glob("d.db*") if path.suffix in (".db", ".db-wal")]
    before = [path.read_bytes() for path in files]

    assert "format 2, which is newer" in daemon.run(*daemon.command, status=1).stderr
    assert "format 2, which is newer" in daemon.xlact("query", "--db", daemon.db, status=1).stderr
    assert [path.read_bytes() for path in files] == before


def test_someone_elses_database_is_refused_untouched(machine):
    daemon = Daemon(machine)
    daemon.run("sqlite3", daemon.db, "CREATE TABLE thesis (text)")
    before = daemon.db.read_bytes()
    assert "not an xlact store" in daemon.run(*daemon.command, status=1).stderr
    assert daemon.db.read_bytes() == before


def on_host(name, *command):
    return ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', name, *command]


@pytest.mark.root
def test_two_hosts_that_share_a_home_have_a_store_each(person):
    def start(host, *command):
        (person.home / host).mkdir(mode=0o700, exist_ok=True)
        return person.start(*on_host(host, *command), env={"XDG_RUNTIME_DIR": person.home / host})

    hosts = ("left", "right")
    for run in [start(host, "xlact", "run", "job", "emit=100000") for host in hosts]:
        run.finish()
    for host in hosts:
        assert json.loads(start(host, "xlact", "status", "-o", "json").finish())["events"] == 100000

    stores = sorted(person.state.glob("*.db"))
    assert [store.name.split("-")[0] for store in stores] == list(hosts)
    for store in stores:
        assert person.run("sqlite3", store, "PRAGMA integrity_check").stdout == "ok\n"


@pytest.mark.root
def test_a_store_in_use_is_neither_written_nor_read_from_another_host(daemon):
    writer = on_host("far", "xlactd", "--socket", f"{daemon.socket}2", "--db", daemon.db)
    assert f"on {os.uname().nodename}" in daemon.run(*writer, status=75).stderr
    reader = on_host("far", "xlact", "query", "--db", daemon.db)
    assert "on another host" in daemon.run(*reader, status=1).stderr


@pytest.mark.root
def test_vacuum_frees_a_store_that_has_filled_its_own_disk(machine, small_disk):
    subprocess.run(["mount", "-o", "remount,size=8M", small_disk], check=True)
    daemon = machine.daemon(db=small_disk / "db")
    job = daemon.start("job", "emit=200000", "wait", "flush=60000")
    assert job.line() == "waiting"

    def is_stuck():
        """Emptying the log wins the daemon some room, a few times over."""
        before = daemon.status(None)
        time.sleep(1)
        after = daemon.status(None)
        return before["problem"] and after["problem"] and before["events"] == after["events"]

    eventually(is_stuck)
    assert "xlact vacuum --max-size" in daemon.xlact("doctor", status=1).stdout

    daemon.xlact("vacuum", "--max-size", "1M")
    assert job.finish() == "0\n"
    eventually(lambda: not daemon.status(None)["problem"])
    status = daemon.status()
    assert status["evicted"] > 0 and status["events"] + status["evicted"] == 200000


@pytest.mark.parametrize("command", ["rm d.db*", "rm d.db", "mv d.db kept.db"])
def test_a_store_that_is_deleted_or_moved_is_made_again(daemon, command):
    job = daemon.start("job", "emit=2", "flush=30000", "wait", "emit=2")
    assert job.line() == "0"
    daemon.run("sh", "-c", command)
    job.finish()
    daemon.stop()
    assert daemon.sql("SELECT compile_count, program FROM events") == [(3, "job"), (4, "job")]
    assert "deleted or moved" in daemon.log
    if "kept" in command:
        assert numbers(daemon.launch().events("--db", "kept.db")) == [1, 2]


def test_a_store_that_is_swapped_for_another_is_not_written_to(daemon):
    daemon.run("sh", "-c", "echo precious > other; mv other d.db")
    daemon.job("emit=1")
    assert "restart xlactd" in daemon.xlact("status", status=1).stdout
    daemon.stop(1)
    assert daemon.db.read_text() == "precious\n"


def test_a_store_that_is_moved_from_under_an_idle_daemon_is_left_whole(daemon):
    daemon.job("emit=3", "flush=30000")
    daemon.xlact("sync")
    daemon.run("mv", "d.db", "kept.db")
    daemon.stop()
    assert numbers(daemon.launch().events("--db", "kept.db")) == [1, 2, 3]
