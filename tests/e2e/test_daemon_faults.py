"""The daemon is killed, frozen or away: the job goes on, and every event is accounted for."""

import random
import signal
import time

import pytest

from harness import eventually, numbers


def test_twenty_kills_under_load_leave_every_event_stored_once_and_in_order(daemon):
    rng = random.Random(3)
    jobs = [
        daemon.start("job", f"name=job{i}", "pace_us=20", "emit=2000000000", "flush=60000", "sent")
        for i in range(3)
    ]
    eventually(lambda: daemon.status()["producers"] == 3)
    for _ in range(20):
        time.sleep(rng.uniform(0, 0.3))
        daemon.kill()
        daemon.launch()

    for job in jobs:
        job.send_signal(signal.SIGUSR1)
    for i, job in enumerate(jobs):
        flushed, sent = map(int, job.finish().split())
        assert flushed == 0 and sent > 1000
        daemon.assert_numbered_once(sent, f"name = 'job{i}'")
    assert daemon.sql("PRAGMA integrity_check") == [("ok",)]
    status = daemon.status()
    assert (status["dropped"], status["incomplete"]) == (0, 0)


def test_a_frozen_daemon_leaves_stored_plus_dropped_equal_to_sent(daemon):
    job = daemon.start("job", "emit=10", "wait", "emit=600000", "wait", "flush=60000", "emit=10")
    assert job.line() == "waiting"
    with daemon.frozen():
        job.go_on()
        assert job.line() == "waiting"
    job.finish()

    dropped = sum(loss["dropped"] for loss in daemon.events("--kind", "loss"))
    stored = daemon.counts("kind")["compilation"]
    assert stored + dropped == 600020 and stored > 100000
    assert daemon.status()["dropped"] == dropped > 0
    assert f"{dropped:,} dropped" in daemon.xlact("status").stdout
    assert numbers(daemon.events("-n", "10")) == list(range(600011, 600021))


@pytest.mark.unsanitized
def test_a_frozen_daemon_delays_a_job_once_and_does_not_hold_up_its_exit(daemon):
    with daemon.frozen():
        job = daemon.start("job", "emit=600000", "asleep", "wait")
        assert 0.05 < float(job.line()) < 0.2
        assert job.line() == "waiting"
        began = time.monotonic()
        job.finish()
        assert time.monotonic() - began < 1
    assert daemon.counts("kind")["compilation"] + daemon.status()["dropped"] == 600000


@pytest.mark.parametrize("command", ["query", "status", "sync", "vacuum", "passes", "run true"])
def test_a_job_that_ends_while_the_daemon_is_down_is_delivered_by_any_command(daemon, command):
    job = daemon.start("job", "emit=5", "flush=30000", "wait", "emit=995", "name=r", "remark=9")
    assert [job.line(), job.line()] == ["0", "waiting"]
    daemon.kill()
    job.finish()
    assert len(daemon.spooled()) == 1

    daemon.launch().xlact(*command.split())
    assert daemon.sql("SELECT count(*) FROM compilations") == [(1000,)]
    assert daemon.sql("SELECT sum(count) FROM remarks") == [(9,)]
    assert daemon.sql("SELECT pid, state FROM processes WHERE program = 'job'") == [
        (job.pid, "complete")
    ]
    assert daemon.spooled() == []


def test_a_spool_delivered_twice_is_stored_once(daemon):
    daemon.stop()
    daemon.job("emit=100")
    (path,) = daemon.spooled()
    content = path.read_bytes()
    daemon.launch().xlact("sync")
    path.write_bytes(content)
    daemon.assert_numbered_once(100)
    assert daemon.spooled() == []


def test_a_spool_goes_only_to_the_daemon_that_it_was_meant_for(daemon):
    daemon.stop()
    daemon.job("emit=1")
    assert daemon.machine.daemon(name="other").events() == []
    assert len(daemon.launch().events()) == 1


def test_a_damaged_spool_gives_what_it_can_and_is_kept(daemon):
    daemon.stop()
    daemon.job("emit=100")
    (path,) = daemon.spooled()
    path.write_bytes(path.read_bytes()[:-100])
    assert "spooled events are damaged" in daemon.launch().xlact("sync").stderr
    assert 90 < len(daemon.events()) < 100
    assert [path.suffix for path in daemon.spooled()] == [".bad"]
    assert daemon.status()["incomplete"] == 1


def test_a_job_that_dies_with_the_daemon_is_marked_incomplete(daemon):
    job = daemon.start("job", "emit=5", "flush=30000", "wait", "emit=5", "kill")
    assert [job.line(), job.line()] == ["0", "waiting"]
    daemon.kill()
    job.finish(-9)
    assert numbers(daemon.launch().events()) == [1, 2, 3, 4, 5]
    assert "1 process incomplete" in daemon.xlact("status").stdout


def test_a_listener_that_stops_reading_slows_nobody_and_misses_nothing(daemon):
    stopped, lively = daemon.tail(), daemon.tail("--name", "last")
    stopped.send_signal(signal.SIGSTOP)
    assert daemon.job("emit=100000", "name=last", "emit=1", "flush=60000") == ["0"]
    assert lively.event()["compile_count"] == 100001
    assert daemon.status()["held_bytes"] < 200000

    stopped.send_signal(signal.SIGCONT)
    assert numbers(stopped.event() for _ in range(100001)) == list(range(1, 100002))


def test_tail_carries_on_across_restarts_with_no_gap_or_repeat(daemon):
    tail = daemon.tail()
    job = daemon.start("job", "pace_us=200", "emit=2000000000", "flush=60000", "sent")
    seen = []
    for stop in (daemon.kill, daemon.stop) * 3:
        seen += [tail.event() for _ in range(500)]
        stop()
        daemon.launch()
    job.send_signal(signal.SIGUSR1)
    sent = int(job.finish().split()[1])
    seen += [tail.event() for _ in range(sent - len(seen))]
    assert numbers(seen) == list(range(1, sent + 1))
    daemon.job("name=end", "emit=1")
    assert tail.event()["name"] == "end"


def test_a_tail_that_has_shown_nothing_yet_misses_nothing_in_a_restart(daemon):
    daemon.job("name=before", "emit=1", "flush=30000")
    tail = daemon.tail("-n", "0")
    tail.send_signal(signal.SIGSTOP)
    daemon.kill()
    daemon.launch().job("emit=30", "flush=30000")
    tail.send_signal(signal.SIGCONT)
    assert numbers(tail.event() for _ in range(30)) == list(range(1, 31))
