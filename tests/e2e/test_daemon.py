"""xlactd's life: starting, stopping, and running under systemd."""

import signal
import socket
import subprocess
import time

import wire
from harness import TIMEOUT_S, Daemon, eventually, numbers


def test_sigterm_stores_all_that_was_received(daemon):
    with daemon.frozen():
        job = daemon.start("job", "emit=100000", "wait")
        assert job.line() == "waiting"
        frames = [wire.producer(), wire.chunk(1), *[wire.compilation("raw")] * 1000]
        with wire.Connection(daemon, b"".join(frames)):
            daemon.stop()
    assert daemon.sql("SELECT name, count(*) FROM events GROUP BY 1") == [
        ("raw", 1000),
        ("step", 100000),
    ]
    assert not daemon.socket.exists()


def test_a_socket_and_a_store_have_one_daemon_each(daemon):
    other = daemon.machine.directory / "other"
    same_socket = daemon.run("xlactd", "--socket", daemon.socket, "--db", other, status=75)
    assert "already listening" in same_socket.stderr
    same_store = daemon.run("xlactd", "--socket", other, "--db", daemon.db, status=75)
    assert "already using the store" in same_store.stderr
    daemon.job("emit=1")
    assert len(daemon.events()) == 1


def test_a_file_in_the_sockets_place_is_left_alone(machine):
    daemon = Daemon(machine)
    daemon.socket.write_text("precious")
    assert "not a socket" in daemon.run(*daemon.command, status=1).stderr
    assert daemon.socket.read_text() == "precious"


def test_it_runs_under_socket_activation_with_readiness_and_a_watchdog(machine):
    daemon = Daemon(machine)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(machine.directory / "notify"))
        manager.settimeout(TIMEOUT_S)
        passed = [f"NOTIFY_SOCKET={manager.getsockname()}", "WATCHDOG_USEC=300000"]
        passed += ["ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"]
        daemon.launch("systemd-socket-activate", "-l", daemon.socket, *(f"-E{v}" for v in passed))
        assert [manager.recv(64) for _ in range(4)] == [b"READY=1", *[b"WATCHDOG=1"] * 3]

        daemon.job("emit=3")
        assert numbers(daemon.events()) == [1, 2, 3]
        daemon.process.send_signal(signal.SIGTERM)
        assert b"STOPPING=1" in iter(lambda: manager.recv(64), None)
    daemon.stop()
    assert daemon.socket.is_socket()


def test_the_units_verify_and_are_hardened(person):
    units = person.machine.prefix / "lib/systemd"
    for scope in ("system", "user"):
        files = [units / scope / f"xlactd.{kind}" for kind in ("socket", "service")]
        options = [f"--{scope}", "--recursive-errors=no", "--man=no"]
        assert person.run("systemd-analyze", "verify", *options, *files).stderr == ""
    rating = ["security", "--offline=true", "--threshold=10", units / "system/xlactd.service"]
    person.run("systemd-analyze", *rating)


def test_sysusers_makes_the_account(machine):
    (machine.directory / "etc").mkdir()
    conf = machine.prefix / "lib/sysusers.d/xlact.conf"
    command = ["systemd-sysusers", "--dry-run", f"--root={machine.directory}", conf]
    assert "Creating user 'xlact'" in subprocess.getoutput(" ".join(map(str, command)))


def test_a_daemon_at_rest_does_not_wake(daemon):
    def switches():
        with open(f"/proc/{daemon.process.pid}/status") as status:
            return [line for line in status if "ctxt_switches" in line]

    def sleeps_for_two_seconds():
        before = switches()
        time.sleep(2)
        return switches() == before

    daemon.tail()
    job = daemon.start("job", "emit=1000", "flush=30000", "wait")
    assert job.line() == "0"
    eventually(sleeps_for_two_seconds, 20)
