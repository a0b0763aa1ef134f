"""The record-only socket, from real namespaces."""

import os
import socket
import sys
import types
from pathlib import Path

import pytest

import examples
import wire
from harness import Client, Daemon, eventually, json_lines, numbers

ENTER = """
mount -t tmpfs none /run && mkdir /run/xlact && mount --bind -o ro "$0" /run/xlact &&
hostname box && exec "$@"
"""
NAMESPACES = ["unshare", "--mount", "--uts", "--net", "--ipc", "--pid", "--kill-child"]


class Container(Client):
    """It has the socket's directory at /run/xlact, and no variable that names it."""

    def __init__(self, host, uid=None):
        super().__init__(host.machine, uid)
        self.socket = host.machine.directory / "record/xlact.sock"
        own_root = [] if uid is None else ["--map-root-user"]
        self.entry = [*NAMESPACES, *own_root, "--mount-proc", "sh", "-c", ENTER, self.socket.parent]

    def start(self, *command, **options):
        return super().start(*self.entry, *command, **options)


@pytest.fixture
def host(machine):
    return machine.daemon("--record-socket", machine.directory / "record/xlact.sock")


@pytest.mark.root
def test_a_run_in_a_container_is_recorded_and_read_on_the_host(host):
    box = Container(host)
    done = box.xlact("run", "sh", "-c", "job emit=2; job emit=3 _exit; exit 7", status=7)
    (run,) = json_lines(host.xlact("runs", "-o", "json").stdout)
    assert done.stderr == f"xlact: recorded: see `xlact report --run {run['run']}` on the host\n"
    assert host.sql("SELECT compile_count FROM events") == [(1,), (2,), (1,), (2,), (3,)]
    assert host.sql("SELECT DISTINCT state, host FROM processes") == [
        ("complete", socket.gethostname())
    ]
    assert run["exit_status"] == 7 and box.xlact("run", "-q", "job", "emit=1").stderr == ""
    assert not list(box.state.glob("*.db"))


@pytest.mark.root
def test_a_pid_is_the_hosts_and_a_mapped_root_is_its_user(host):
    job = Container(host, 1001).start("job", "emit=1", "flush=60000", "wait")
    assert (job.line(), job.line()) == ("0", "waiting")
    (event,) = host.user(1001).events()
    assert event["uid"] == 1001 and host.user(1002).events() == []
    with open(f"/proc/{event['pid']}/status") as status:
        assert f"NSpid:\t{event['pid']}\t1\n" in status.read()


@pytest.mark.root
def test_a_containers_root_reads_and_removes_nothing(host):
    host.job("name=secret", "emit=4")
    box = Container(host)
    for command in ["query", "tail", "runs", "report", "why", "status", "export", "vacuum"]:
        more = {"export": ["out.db"], "vacuum": ["--max-age", "1us"]}.get(command, [])
        done = box.xlact(command, *more, status=1)
        assert (done.stdout, done.stderr.count("\n")) == ("", 1), command
        assert "only records; run the command on the host" in done.stderr
    findings = box.xlact("doctor", "--", "job", "emit=1").stdout
    assert "which only records" in findings and "on the host" in findings
    assert str(host.db) not in findings and host.counts("name") == {"secret": 4, "step": 1}


def test_a_container_cannot_go_on_as_a_process_of_the_host(host):
    record = types.SimpleNamespace(socket=host.machine.directory / "record/xlact.sock")
    wire.record(host, wire.compilation("real"), wire.compilation("real"), identity=5)
    connection = wire.Connection(record, wire.producer(5, run="forged"))
    assert connection.reply()[0] == wire.WELCOME
    kind, ack = connection.reply()
    assert (kind, wire.parse(ack)[1]) == (wire.ACK, 1)
    connection.sendall(wire.chunk(1000) + wire.compilation("forged"))
    connection.shutdown(socket.SHUT_WR)
    connection.replies()

    wire.deliver(host, wire.producer(5) + wire.chunk(3) + wire.compilation("real") + wire.GOODBYE)
    assert [event["name"] for event in host.events("producer=0000000000000005")] == ["real"] * 3


def test_a_container_at_its_limit_does_not_lock_its_user_out(machine):
    record = types.SimpleNamespace(socket=machine.directory / "record/xlact.sock")
    host = machine.daemon("--record-socket", record.socket, wrapper=["prlimit", "--nofile=128"])
    held = [wire.Connection(record) for _ in range(40)]
    assert "as many connections" in held[-1].refusal()
    assert host.job("emit=1", "flush=60000") == ["0"] and numbers(host.events()) == [1]


@pytest.mark.root
def test_one_user_at_the_limit_on_both_sockets_does_not_lock_others_out(machine):
    record = types.SimpleNamespace(socket=machine.directory / "record/xlact.sock")
    host = machine.daemon("--record-socket", record.socket, wrapper=["prlimit", "--nofile=128"])
    host.xlact("sync")
    held = [[wire.Connection(door) for _ in range(40)] for door in (record, host)]
    assert all("as many connections" in each[-1].refusal() for each in held)
    assert host.user(1001).events() == []


@pytest.mark.root
def test_a_container_spools_while_the_daemon_is_away_and_finds_it_again(host):
    box = Container(host)
    script = "job emit=2 flush=60000 wait emit=3; echo spooled; read line"
    run = box.start("xlact", "run", "sh", "-c", script)
    assert (run.line(), run.line()) == ("0", "waiting")
    host.stop()
    run.go_on()
    assert run.line() == "spooled" and box.spooled()
    host.launch()
    run.go_on()
    assert "recorded, but the daemon was away" in run.line(run.stderr)
    run.finish()
    events = host.events()
    assert numbers(events) == [1, 2, 3, 4, 5] and not box.spooled()
    assert len({event["producer"] for event in events}) == 1 and "pid" not in events[-1]


def test_systemd_passes_the_record_socket_by_its_name(machine):
    host = Daemon(machine)
    record = machine.directory / "r.sock"
    listen = ["-l", record, "-l", host.socket]
    host.launch("systemd-socket-activate", *listen, "--fdname=record:xlactd.socket")
    inside = Client(machine, XLACT_SOCKET=record)
    assert inside.job("emit=2", "flush=60000") == ["0"] and numbers(host.events()) == [1, 2]
    assert "only records" in inside.xlact("query", status=1).stderr
    host.stop()

    # One that has lost its name must not pass for a second socket that reads.
    unnamed = host.start("systemd-socket-activate", *listen, *host.command)
    with socket.socket(socket.AF_UNIX) as probe:
        eventually(lambda: probe.connect_ex(str(record)) == 0)
        assert b"FileDescriptorName=record" in unnamed.communicate()[1]


@pytest.mark.root
def test_a_personal_daemon_records_for_a_rootless_container(machine):
    person = Client(machine, 1001)
    (machine.directory / "record").mkdir()
    os.chown(machine.directory / "record", 1001, 1001)
    (person.home / ".config/xlact").mkdir(parents=True)
    settings = f"record-socket = {machine.directory}/record/xlact.sock\n"
    (person.home / ".config/xlact/xlactd.conf").write_text(settings)
    person.xlact("sync")
    box = Container(person, 1001)
    assert "on the host" in box.xlact("run", "job", "emit=2").stderr
    assert numbers(person.events()) == [1, 2]


@pytest.mark.root
@pytest.mark.unsanitized
def test_the_pages_commands_work_with_bubblewrap(host):
    (host.machine.directory / "train.py").write_text(
        "import os; assert not os.path.exists('/var/lib/xlact'); os.execlp('job', 'job', 'emit=5')"
    )
    like_the_service = f"""
        mount -t tmpfs none /run && mkdir -p /run/xlact/record
        mount -t tmpfs none /var/lib && mkdir /var/lib/xlact
        mount --bind record /run/xlact/record && ln -s {host.socket} /run/xlact/xlact.sock
    """
    script = like_the_service + examples.block("docs/containers.md", "bwrap").script
    env = {"XLACT_SOCKET": None, "PATH": f"{Path(sys.executable).parent}:{host.env['PATH']}"}
    done = host.run("unshare", "--mount", "sh", "-ec", script, env=env)
    assert "on the host" in done.stderr and "5 compilations" in done.stdout
