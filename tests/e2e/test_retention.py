"""The store's limits by size and age, and `xlact vacuum`."""

import signal
import time

import pytest

import wire
from harness import eventually, numbers

MIB = 1 << 20


def test_the_default_limit_is_one_gibibyte(daemon):
    assert daemon.status()["max_size_bytes"] == 1 << 30


@pytest.mark.parametrize("limit_mib", [1, 8])
@pytest.mark.parametrize("step", ["emit=500000", "distinct=150000"])
def test_the_files_never_pass_the_limit_and_hold_the_newest_events(machine, limit_mib, step):
    daemon = machine.daemon("--max-size", f"{limit_mib}M")
    job = daemon.start("job", step, "flush=100000")
    largest = 0
    while job.poll() is None:
        largest = max(largest, daemon.size_bytes)
        time.sleep(0.001)
    assert limit_mib * MIB / 4 < largest <= limit_mib * MIB

    sent, status = int(step.split("=")[1]), daemon.status()
    assert status["evicted"] > 0 and status["events"] + status["evicted"] == sent
    assert numbers(daemon.events()) == list(range(status["evicted"] + 1, sent + 1))


def test_names_and_processes_that_nothing_uses_go_too(machine):
    daemon = machine.daemon("--max-size", "1M")
    daemon.job("describe=forgotten.py", "push=forgotten", "name=forgotten", "emit=10")
    daemon.run("exprc", "1 + 2")
    daemon.xlact("sync")
    assert b"forgotten" in daemon.stored_bytes()
    daemon.job("distinct=50000")
    daemon.xlact("vacuum")

    assert b"forgotten" not in daemon.stored_bytes()
    tables = ("event", "subject", "scope", "process", "registry")
    counts = [daemon.sql(f"SELECT count(*) FROM {table}")[0][0] for table in tables]
    assert counts == [daemon.status()["events"]] * 3 + [1, 0]
    assert daemon.sql("SELECT bytes FROM account") == daemon.sql("SELECT sum(bytes) FROM part")


def test_processes_without_events_do_not_fill_the_store(machine):
    daemon = machine.daemon("--max-size", "1M")
    for identity in range(1, 1500):
        wire.record(daemon, identity=identity, run=f"{identity:01000}")
    assert daemon.size_bytes <= MIB and daemon.status()["processes"] < 500


def test_events_leave_by_age_with_no_new_ones_to_push_them(machine):
    daemon = machine.daemon("--max-age", "2s")
    began = time.monotonic()
    daemon.job("emit=10")
    eventually(lambda: daemon.status()["evicted"] == 10)
    assert time.monotonic() - began >= 2 and daemon.events() == []


def test_an_event_dated_in_the_future_ages_too(machine):
    daemon = machine.daemon("--max-age", "1s")
    wire.record(daemon, wire.compilation("f", time_s=time.time() + 1e8))
    eventually(lambda: daemon.status()["evicted"] == 1)


def test_a_lowered_limit_shrinks_the_files(daemon):
    daemon.job("emit=500000", "flush=100000")
    daemon.stop()
    assert daemon.size_bytes > 10 * MIB
    daemon.flags = ("--max-size", "4M")
    daemon.launch()
    eventually(lambda: daemon.size_bytes <= 3.4 * MIB)
    assert numbers(daemon.events("-n", "1")) == [500000]


def test_vacuum_gives_space_back(daemon):
    daemon.job("emit=500000", "flush=100000")
    assert "Removed 0 events" in daemon.xlact("vacuum").stdout
    assert daemon.size_bytes > 10 * MIB
    daemon.xlact("vacuum", "--max-size", "3M")
    assert MIB < daemon.size_bytes <= 3 * MIB
    assert numbers(daemon.events("-n", "1")) == [500000]

    daemon.xlact("vacuum", "--max-age", "1ms")
    assert daemon.size_bytes < MIB / 4
    daemon.job("emit=1")
    assert [event["id"] for event in daemon.events()] == [500001]


def test_a_listener_that_retention_overtakes_is_told(machine):
    daemon = machine.daemon("--max-size", "1M")
    tail = daemon.tail()
    tail.send_signal(signal.SIGSTOP)
    daemon.job("emit=200000", "flush=100000")
    tail.send_signal(signal.SIGCONT)
    seen = list(iter(lambda: tail.event()["seq"], 200000))
    assert seen == sorted(set(seen)) and len(seen) < 100000
    assert "retention removed" in tail.line(tail.stderr)
