"""Several users on one daemon: what each can learn of another, and do to another."""

import contextlib
import os
import signal
import socket
import time

import pytest

import wire
from harness import Client, eventually, memory_mb, numbers
from wire import field

pytestmark = pytest.mark.root

ALICE, MALLORY, ADMIN, GROUP = 61001, 61002, 61003, 61010


@pytest.fixture
def daemon(machine):
    return machine.daemon("--group", GROUP)


@pytest.fixture
def alice(daemon):
    return daemon.user(ALICE)


@pytest.fixture
def mallory(daemon):
    return daemon.user(MALLORY)


def record_secrets(alice):
    steps = ["describe=secret.py", "push=secret", "name=secret", "emit=3", "remark=1", "cluster=1"]
    alice.xlact("run", "--name", "secret", "job", *steps, env={"XLACT_RUN": "secret-id"})
    alice.xlact("run", "exprc", "1 + 2", env={"XLACT_RUN": "secret-id"})


def test_no_command_tells_a_user_anything_of_another(daemon, alice, mallory):
    fields = mallory.xlact("query", "x=", status=2).stderr.split("are ")[1].splitlines()[0]
    questions = [
        ["query"],
        ["query", "-r", "-n", "1"],
        ["query", f"uid={ALICE}"],
        ["query", "id=1"],
        ["query", "-g", "secret"],
        ["query", "--run", "last"],
        ["query", "--run", "secret", f"uid={ALICE}"],
        ["query", "--run", "secret-id"],
        ["query", "--kind", "pass,registry,jit_level,hook,loss"],
        *(["query", "--count-by", name] for name in fields.split(", ")),
        ["clusters"],
        ["ops"],
        ["passes"],
    ]

    def answers():
        done = [mallory.xlact(*question, status=None) for question in questions]
        status = mallory.status()
        del status["uptime_us"], status["size_bytes"]
        return [(each.returncode, each.stdout, each.stderr) for each in done], status

    before = answers()
    record_secrets(alice)
    alice.tail()
    job = alice.start("job", "emit=1", "flush=30000", "wait")
    assert job.line() == "0" and len(alice.events("-g", "secret")) == 5
    assert len(questions) > 40 and answers() == before
    assert "secret" not in mallory.xlact("doctor").stdout


def test_a_listener_hears_only_its_own_user(alice, mallory):
    tails = [mallory.tail(), mallory.tail("--run", "secret")]
    record_secrets(alice)
    mallory.xlact("run", "--name", "secret", "job", "emit=1")
    assert [tail.event()["uid"] for tail in tails] == [MALLORY, MALLORY]


def test_root_and_the_group_read_everything_and_others_cannot_open_the_files(
    daemon, alice, mallory
):
    record_secrets(alice)
    admin = daemon.user(ADMIN, [GROUP])
    assert daemon.events() == admin.events() == admin.events("--db", daemon.db) == alice.events()
    assert alice.events("--run", "secret") == admin.events("--run", "secret") != []

    assert "Permission denied" in mallory.xlact("query", "--db", daemon.db, status=1).stderr
    files = list(daemon.db.parent.glob("d.db*"))
    assert len(files) == 4
    for path in files:
        mallory.run("cat", path, status=1)
    assert "secret" not in daemon.log


def test_a_producer_cannot_take_anothers_identity_or_run(daemon, alice, mallory):
    job = alice.start("job", "emit=2", "flush=30000", "wait", "emit=2", env={"XLACT_RUN": "r"})
    assert job.line() == "0"
    identity = int(alice.events()[0]["producer"], 16)

    claims = field(2, 1 << 40) + field(4, job.pid)
    forged = [wire.chunk(1 << 40), wire.compilation("forged")]
    wire.record(daemon, *forged, uid=MALLORY, identity=identity, run="r", more=claims)
    job.finish()

    assert numbers(alice.events("--run", "r")) == [1, 2, 3, 4]
    assert numbers(daemon.events("--run", "r", f"uid={ALICE}")) == [1, 2, 3, 4]
    assert [(e["name"], e["uid"]) for e in mallory.events()] == [("forged", MALLORY)]
    assert "say whose with uid=" in daemon.xlact("query", "--run", "r", status=1).stderr
    assert (alice.status()["dropped"], alice.status()["incomplete"]) == (0, 0)


def test_a_users_vacuum_removes_only_their_own_events(daemon, alice, mallory):
    for user in (alice, mallory):
        user.job("emit=100", "flush=30000")
    for user in (mallory, daemon.user(ADMIN, [GROUP])):
        user.xlact("vacuum", "--max-size", "1", "--max-age", "1us")
    assert daemon.counts("uid") == {ALICE: 100}


def test_a_personal_daemon_and_its_spool_serve_their_owner_alone(machine):
    alice = Client(machine, ALICE)
    alice.xlact("run", "job", "emit=1")
    alice.job("emit=1", env={"XLACT_SOCKET": machine.directory / "absent"})
    path = alice.home / "run/xlact/xlact.sock"
    for directory in (alice.home, alice.home / "run", alice.state.parent):
        directory.chmod(0o755)
    mallory = Client(machine, MALLORY, XLACT_SOCKET=path)
    assert "Permission denied" in mallory.xlact("query", status=1).stderr
    for file in (*alice.spooled(), *alice.state.glob("*.db*")):
        mallory.run("cat", file, status=1)

    path.parent.chmod(0o755)
    path.chmod(0o666)
    assert "another user's personal daemon" in mallory.xlact("query", status=1).stderr
    mallory.job("emit=5")
    assert len(alice.events()) == 1 and len(alice.spooled()) == 1


def test_nothing_is_sent_to_a_socket_that_a_stranger_planted(machine):
    temporary = machine.directory / "tmp"
    planted = temporary / f"xlact-{ALICE}"
    planted.mkdir(parents=True)
    temporary.chmod(0o1777)
    os.chown(planted, MALLORY, MALLORY)
    alice = Client(machine, ALICE, TMPDIR=temporary)
    del alice.env["XDG_RUNTIME_DIR"]

    with socket.socket(socket.AF_UNIX) as trap:
        with wire.acting_as(MALLORY):
            trap.bind(str(planted / "xlact.sock"))
            trap.listen(1000)
        (planted / "xlact.sock").chmod(0o777)
        alice.job("emit=10", "flush=100")
        assert "another user answers" in alice.xlact("run", "job", "emit=10").stderr
        assert "another user answers" in alice.xlact("query", status=1).stderr

        trap.setblocking(False)
        received = []
        with contextlib.suppress(BlockingIOError):
            while True:
                with trap.accept()[0] as caller:
                    received.append(caller.recv(100))
    assert len(received) >= 3 and not any(received)


def assert_served_promptly(alice):
    """A bound on starvation, far above the time that it takes."""
    tail = alice.tail("-n", "0")
    for _ in range(5):
        began = time.monotonic()
        assert alice.job("emit=1000", "flush=5000") == ["0"]
        assert numbers(tail.event() for _ in range(1000)) == list(range(1, 1001))
        assert time.monotonic() - began < 5
    assert alice.status()["dropped"] == 0


def test_one_users_flood_does_not_starve_another(alice, mallory):
    for _ in range(4):
        mallory.start("job", "distinct=2000000000")
    eventually(lambda: mallory.status()["events"] > 100000)
    assert_served_promptly(alice)


@pytest.mark.parametrize("greeting", ["nothing", "producer", "listener"])
def test_connections_without_end_do_not_starve_another(machine, greeting):
    daemon = machine.daemon(wrapper=["prlimit", "--nofile=1024"])
    hellos = {
        "nothing": lambda i: b"",
        "producer": lambda i: wire.producer(i + 1),
        "listener": lambda i: wire.hello(wire.QUERY, field(9, 1)),
    }
    with contextlib.ExitStack() as held:
        memfd = held.enter_context(open(os.memfd_create("buffer"))).fileno()
        for i in range(1500):
            with contextlib.suppress(ConnectionError):
                data = hellos[greeting](i)
                held.enter_context(wire.Connection(daemon, data, MALLORY, [memfd] if data else []))
        assert_served_promptly(daemon.user(ALICE))
        assert daemon.status()["refused_connections"] > 1000
        assert len(os.listdir(f"/proc/{daemon.process.pid}/fd")) < 600
    assert len(daemon.log.splitlines()) < 40


def test_the_slowest_queries_do_not_starve_another(daemon, alice, mallory):
    mallory.job("name=" + "a" * 18, "distinct=100000", "flush=60000")
    queries = [mallory.start("xlact", "query", "-g", r"^(a|a){1,14}\d") for _ in range(30)]
    assert_served_promptly(alice)
    # The daemon may refuse so slow a pattern, but the load must have lasted.
    refusals = [query.stderr.read() for query in queries if query.poll() is not None]
    assert len(refusals) < len(queries) / 2, refusals


def test_a_pattern_that_would_never_end_is_refused(mallory):
    mallory.job("name=" + "a" * 100 + "!", "emit=1", "flush=30000")
    assert "too long to match" in mallory.xlact("query", "-g", "^(a|aa)+$", status=1).stderr


def test_frames_that_never_end_take_a_bounded_share_of_memory(daemon, alice):
    with contextlib.ExitStack() as held:
        for i in range(100):
            start = wire.producer(i + 1) + (5 << 20).to_bytes(4, "little") + bytes(100000)
            held.enter_context(wire.Connection(daemon, start, MALLORY))
        eventually(lambda: daemon.status()["stalled_connections"])
        assert daemon.status()["held_bytes"] <= 16 << 20
        assert_served_promptly(alice)
        assert alice.job("cluster=50000", "flush=30000") == ["0", "0"]


@pytest.mark.unsanitized
def test_listeners_that_never_read_take_a_bounded_share_of_memory(daemon, alice, mallory):
    mallory.job("cluster=50000", "distinct=100000", "flush=60000")
    with contextlib.ExitStack() as held:
        for _ in range(250):
            held.enter_context(wire.Connection(daemon, wire.hello(wire.QUERY), MALLORY))
        assert_served_promptly(alice)
    assert memory_mb(daemon.process.pid, "VmHWM") < 64


def test_a_flood_evicts_its_own_users_history_first(machine):
    daemon = machine.daemon("--max-size", "8M")
    alice, mallory = daemon.user(ALICE), daemon.user(MALLORY)
    alice.job("emit=5000", "flush=30000")
    steady = alice.start("job", "name=steady", "pace_us=500", "emit=2000000000", "sent")
    mallory.job("distinct=400000", "flush=60000")
    steady.send_signal(signal.SIGUSR1)

    sent = int(steady.finish())
    assert alice.counts("name") == {"step": 5000, "steady": sent}
    assert mallory.status()["evicted"] > 300000 and daemon.size_bytes <= 8 << 20


def test_running_jobs_with_long_descriptions_cannot_fill_the_store(machine):
    daemon = machine.daemon("--max-size", "8M")
    alice = daemon.user(ALICE)
    alice.job("emit=100", "flush=30000")
    description = b"".join(field(number, "x" * 4000) for number in (1, 3, 4, 5, 6))
    with contextlib.ExitStack() as held:
        for i in range(1000):
            hello = wire.producer(i + 1, run=f"{i:01000}", process=description)
            held.enter_context(wire.Connection(daemon, hello, MALLORY))
        assert_served_promptly(alice)
        assert daemon.size_bytes <= 8 << 20 and alice.status()["evicted"] == 0
    assert "raise its --max-size" in daemon.log


@pytest.mark.unsanitized
def test_idle_listeners_keep_little_memory(daemon, mallory):
    mallory.job("distinct=300", "flush=30000")
    with contextlib.ExitStack() as held:
        for _ in range(250):
            listener = held.enter_context(
                wire.Connection(daemon, wire.hello(wire.QUERY, field(9, 1)), MALLORY)
            )
            while listener.reply()[0] != wire.PROGRESS:
                continue
        eventually(lambda: memory_mb(daemon.process.pid) < 15, 20)


SYSTEM = f"""
set -e
mount -t tmpfs tmpfs /run
mkdir /run/xlact
(cat /etc/group; echo xlact:x:{GROUP}:) | awk -F: '$1 != "xlact" || $3 == {GROUP}' > groups
mount --bind groups /etc/group
xlact run job name=personal emit=1
xlactd --db system.db & trap 'kill $!; wait' EXIT
until test -S /run/xlact/xlact.sock; do sleep 0.01; done
job name=system emit=1 flush=30000
xlact query --count-by name -o csv
for groups in --groups={GROUP} --clear-groups; do
    setpriv --reuid={ADMIN} --regid={ADMIN} $groups xlact query --count-by name -o csv
done
"""


def test_the_systems_daemon_comes_first_and_the_group_xlact_reads_all(person):
    header, system = "name,count,compile_time_us", "system,1,1001"
    lines = person.run("unshare", "--mount", "sh", "-c", SYSTEM).stdout.splitlines()
    assert lines == ["0", header, system, header, system, header]
