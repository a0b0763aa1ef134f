"""What a job does to itself, or has done to it, costs no event and does no harm."""

import random
import signal
import struct

import pytest

from harness import eventually, numbers


@pytest.mark.parametrize(("ending", "status"), [("kill", -9), ("_exit", 0), ("exec", 0)])
@pytest.mark.parametrize("count", [1, 100000])
def test_a_job_that_ends_without_a_goodbye_keeps_every_event(daemon, ending, status, count):
    daemon.job(f"emit={count}", ending, status=status)
    daemon.assert_numbered_once(count)
    assert daemon.status()["incomplete"] == 0


def test_a_job_killed_before_the_daemon_has_read_a_byte_keeps_every_event(daemon):
    with daemon.frozen():
        daemon.job("emit=100000", "kill", status=-9)
    daemon.assert_numbered_once(100000)


def test_a_job_killed_at_any_moment_of_a_burst_keeps_every_event_that_had_returned(machine):
    rng = random.Random(2)
    for attempt in range(12):
        daemon = machine.daemon(name=f"d{attempt}")
        counter = machine.directory / f"counter{attempt}"
        counter.write_bytes(bytes(4))

        def returned(counter=counter):
            return struct.unpack("i", counter.read_bytes())[0]

        job = daemon.start("job", f"counter={counter}", "emit=2000000000")
        moment = rng.randrange(1, 200000)
        eventually(lambda moment=moment: returned() >= moment)
        job.send_signal(signal.SIGKILL)
        job.wait()

        stored = daemon.counts("kind")["compilation"]
        assert stored in (returned(), returned() + 1)
        daemon.assert_numbered_once(stored)
        daemon.stop()


def test_a_killed_jobs_drops_are_still_counted(daemon):
    with daemon.frozen():
        daemon.job("emit=500000", "kill", status=-9)
    stored, dropped = daemon.counts("kind")["compilation"], daemon.status()["dropped"]
    assert dropped > 0 and stored + dropped == 500000


@pytest.mark.unsanitized
def test_a_host_may_fork_while_other_threads_broadcast(daemon):
    sent = int(daemon.run("host_forks", "threads", 50).stdout)
    assert daemon.counts("name") == {"thread": sent, "child": 50}
    assert len(daemon.counts("producer", "--name", "child")) == 50


@pytest.mark.unsanitized
def test_a_host_may_fork_in_the_middle_of_a_broadcast(daemon):
    sent = int(daemon.run("host_forks", "signal", 50).stdout)
    assert sorted(numbers(daemon.events("--name", "child"))) == list(range(1, 51))
    parent, _ = max(daemon.counts("producer").items(), key=lambda total: total[1])
    daemon.assert_numbered_once(sent, f"producer = '{parent}'")


@pytest.mark.unsanitized
def test_a_host_may_close_and_reuse_every_descriptor(daemon):
    daemon.assert_numbered_once(int(daemon.run("host_closes").stdout))


def test_a_host_may_unload_the_library(daemon):
    sent = int(daemon.run("host_unloads", daemon.machine.prefix / "lib/libxlact.so.0").stdout)
    daemon.assert_numbered_once(sent)


@pytest.mark.unsanitized
@pytest.mark.parametrize("free_kib", ["warm", 0, 16, 2000, 4000, 9000, 12000, 16000, 30000])
def test_a_host_may_run_out_of_memory(daemon, free_kib):
    sent = int(daemon.run("host_starves", free_kib).stdout)
    stored = numbers(daemon.events("--kind", "compilation"))
    assert stored == sorted(set(stored)) and stored[-100:] == list(range(sent - 99, sent + 1))
    assert len(stored) + daemon.status()["dropped"] == sent


@pytest.mark.unsanitized
@pytest.mark.parametrize("limit", ["--fsize=4096", "--nofile=8", "--stack=262144"])
def test_a_host_under_tight_limits_is_recorded(daemon, limit):
    daemon.run("prlimit", limit, "job", "emit=1000")
    daemon.assert_numbered_once(1000)
