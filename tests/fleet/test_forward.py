"""`xlact forward --clickhouse`, judged by what a real server then holds."""

import os
import random
import shutil
import time

import pytest
from clickhouse import PASSWORD, Server, free_port
from e2e.test_metrics import parse
from forwarding import Job, caught_up, evict_all, forwarding, lag
from receiver import Answer, pass_on, receiving

import stories
import wire
from harness import eventually


class FarEnd:
    def __init__(self, server, database):
        self.server, self.database = server, database
        self.url = f"{server.url}/?database={database}"
        self.flags = ("--clickhouse", self.url)

    def once(self, client, *flags, **options):
        return client.xlact("forward", *self.flags, "--once", *flags, **options)

    def select(self, columns, table, more=""):
        return self.server.rows(f"SELECT {columns} FROM {self.database}.{table} {more}")

    def numbers(self, final="FINAL"):
        condition = f"{final} WHERE kind = 'compilation' ORDER BY compile_count"
        return [number for (number,) in self.select("compile_count", "events", condition)]

    def processes(self, columns="state, evicted"):
        rows = self.select(f"run, {columns}", "processes", "FINAL WHERE run != ''")
        assert len({row[0] for row in rows}) == len(rows)
        return {run: tuple(rest) for run, *rest in rows}

    def gaps(self):
        condition = "FINAL WHERE kind = 'loss' AND run = '' ORDER BY time_us"
        return [size for (size,) in self.select("dropped", "events", condition)]

    def inserts(self):
        """How many there have been: each takes the next number."""
        parts = f"FROM system.parts WHERE database = '{self.database}'"
        return self.server.rows(f"SELECT table, max(max_block_number) {parts} GROUP BY table")


@pytest.fixture
def far(clickhouse, database):
    return FarEnd(clickhouse, database)


@pytest.fixture
def gate(far):
    """A proxy before the server. It asks `watch` first, which may answer in the server's place."""

    def relay(request):
        return gate.watch(request) or pass_on(request, far.server.port)

    with receiving() as gate:
        gate.answer = relay
        gate.address = f"{gate.url}/?database={far.database}"
        yield gate


def upto(count):
    return list(range(1, count + 1))


def state_of(daemon):
    (directory,) = daemon.state.glob("*.forward")
    return directory


def test_it_goes_on_where_it_left_off_and_sends_nothing_twice(daemon, far):
    job = Job(daemon).compile(3)
    far.once(daemon)
    job.compile(2).end()
    far.server.sql(f"SYSTEM STOP MERGES {far.database}.events")
    far.once(daemon)
    assert far.numbers(final="") == upto(5)
    assert far.processes() == {"wire": ("complete", 0)}

    inserts = far.inserts()
    assert far.once(daemon).stderr == ""
    assert sorted(far.inserts()) == sorted(inserts)


def test_a_backlog_leaves_in_several_batches(daemon, far):
    daemon.job("emit=120000", env={"XLACT_RUN": "big"})
    far.once(daemon)
    assert far.select("count(), uniqExact(seq)", "events") == [[120000, 120000]]
    assert dict(far.inserts())["events"] > 1
    assert far.processes() == {"big": ("complete", 0)}


def test_each_destination_and_each_store_has_its_own_cursor(machine, clickhouse, database):
    first, second = machine.daemon(name="a"), machine.daemon(name="b")
    near, far = FarEnd(clickhouse, database), FarEnd(clickhouse, f"{database}b")
    Job(first, 1, "a").compile(2).end()
    Job(second, 2, "b").compile(1).end()
    near.once(first)
    near.once(second)
    far.once(first)
    assert (near.numbers(), far.numbers()) == ([1, 1, 2], [1, 2])
    assert [len(each.status()["forwarders"]) for each in (first, second)] == [2, 1]


def test_one_forwarder_at_a_time_has_a_cursor(daemon, far):
    with forwarding(daemon, *far.flags):
        caught_up(daemon)
        assert "another forwarder is sending" in far.once(daemon, status=1).stderr
    far.once(daemon)


def test_a_process_is_followed_from_its_start_to_its_end(daemon, far):
    far.once(daemon)
    with forwarding(daemon, *far.flags):
        job = Job(daemon)
        eventually(lambda: far.processes() == {"wire": ("running", 0)})
        first = far.processes("duration_us")["wire"]
        eventually(lambda: far.processes("duration_us")["wire"] > first)

        job.send(wire.frame(wire.field(9, wire.field(2, "wire") + wire.field(4, "jax"))))
        eventually(lambda: far.processes("framework") == {"wire": ("jax",)})
        job.compile(2).end()
        eventually(lambda: far.processes() == {"wire": ("complete", 0)})
        assert far.numbers() == upto(2)


def test_processes_that_come_and_go_all_the_while_arrive_as_they_are_stored(daemon, far):
    far.once(daemon)
    with forwarding(daemon, *far.flags, "--interval", "1ms"):
        for n in upto(300):
            wire.record(daemon, wire.compilation("step", n), identity=n, run=f"run {n}")
            time.sleep(0.002)
    far.once(daemon)
    stored = daemon.sql("SELECT run, state, started_us, ended_us - started_us FROM processes")
    assert far.processes("state, time_us, duration_us") == {row[0]: row[1:] for row in stored}
    assert (far.numbers(), far.gaps()) == (upto(300), [])


def test_a_process_is_not_shown_as_ended_before_its_events_are_there(daemon, far, gate):
    daemon.job("emit=120000", env={"XLACT_RUN": "big"})
    seen = []

    def look(request):
        if "INSERT" in request.path:
            seen.append((far.select("count()", "events")[0][0], far.processes("state")))

    gate.watch = look
    daemon.xlact("forward", "--clickhouse", gate.address, "--once")
    assert {state for count, run in seen if count < 120000 for state in run.values()} == {
        ("running",)
    }
    assert far.processes("state") == {"big": ("complete",)}


def test_processes_whose_times_are_long_past_are_found(daemon, far):
    killed = Job(daemon, 1, "killed", more=wire.fixed64(3, 10**18)).compile(time_s=1e9)
    far.once(daemon)
    killed.end(b"")
    stories.Run(daemon, "spooled").launcher(status=3)
    far.once(daemon)
    assert far.processes("state, exit_status") == {
        "killed": ("incomplete", None),
        "spooled": ("complete", 3),
    }


@pytest.mark.parametrize("events", [0, 1])
def test_a_spool_completes_a_process_that_was_incomplete(daemon, far, events):
    start = wire.fixed64(3, 10**18)
    Job(daemon, 1, "late", more=start).compile(time_s=1e9).end(b"")
    Job(daemon, 2, "newer").end()
    far.once(daemon)
    assert far.processes()["late"] == ("incomplete", 0)

    frames = [wire.compilation("step", n, time_s=1e9) for n in upto(1 + events)]
    goodbye = wire.frame(wire.field(10, wire.fixed64(1, 10**18 + 1000)))
    wire.deliver(
        daemon, b"".join([wire.producer(1, "late", start), wire.chunk(1), *frames, goodbye])
    )
    far.once(daemon)
    assert far.processes()["late"] == ("complete", 0)
    assert far.numbers() == upto(1 + events)


def test_what_retention_takes_after_it_was_sent_is_no_loss(daemon, far):
    Job(daemon, 1, "done").compile(3).end()
    job = Job(daemon, 2, "long").compile(3)
    far.once(daemon)
    evict_all(daemon)
    job.compile(1).end()
    far.once(daemon)
    assert far.processes() == {"done": ("complete", 0), "long": ("complete", 0)}
    assert far.gaps() == []


def test_a_gap_is_recorded_against_the_runs_that_it_hit(daemon, far):
    middle, tail, vanished = (
        Job(daemon, n, run).compile(2) for n, run in enumerate(("middle", "tail", "vanished"), 1)
    )
    far.once(daemon)
    middle.compile(3)
    tail.compile(4)
    vanished.compile(5).end()
    evict_all(daemon)
    middle.compile(1).end()
    tail.end()
    Job(daemon, 4, "whole").compile(1).end()

    assert "12 events left the store before they were forwarded" in far.once(daemon).stderr
    assert far.gaps() == [12]
    assert far.processes() == {
        "middle": ("complete", 3),
        "tail": ("complete", 4),
        "vanished": ("incomplete", 0),
        "whole": ("complete", 0),
    }
    assert (lag(daemon)["missing"], lag(daemon)["behind"]) == (12, 0)
    assert far.once(daemon).stderr == ""


def test_a_launcher_answers_for_processes_that_vanished_unseen(daemon, far):
    launcher = Job(daemon, 1, "hit", process=wire.field(8, "python"))
    far.once(daemon)
    Job(daemon, 2, "hit").compile(7).end()
    evict_all(daemon)
    launcher.end()
    spared = stories.Run(daemon, "spared")
    spared.launcher().process(spared.compiled("step", 1, 2))
    far.once(daemon)
    totals = far.select("run, sum(evicted)", "processes", "FINAL WHERE run != '' GROUP BY run")
    assert dict(totals) == {"hit": 7, "spared": 0}


def test_a_gap_that_is_recorded_twice_counts_once(daemon, far):
    Job(daemon).compile(4).end()
    far.once(daemon)
    Job(daemon, 2).compile(6).end()
    evict_all(daemon)
    state, earlier = state_of(daemon), daemon.machine.directory / "earlier"
    shutil.copytree(state, earlier)
    far.once(daemon)
    far.once(daemon, env={"XLACT_FORWARD_STATE": earlier})
    assert far.gaps() == [6]


def test_every_event_is_there_or_counted_when_kills_and_retention_strike_at_random(machine, far):
    daemon, sizes = machine.daemon("--max-size", "2M"), {}
    far.once(daemon)
    for turn in range(4):
        forwarder = daemon.start("xlact", "forward", *far.flags, "--interval", "5ms")
        new = {f"{turn}-{n}": size for n, size in enumerate((10, 3000, 40000))}
        jobs = [daemon.start("job", f"emit={n}", env={"XLACT_RUN": run}) for run, n in new.items()]
        sizes.update(new)
        time.sleep(random.random() / 4)
        forwarder.kill()
        for process in (*jobs, forwarder):
            process.wait()
    far.once(daemon)

    status = daemon.status()
    numbered = "sum(kind = 'loss' ? dropped : 1)"
    there = dict(far.select(f"run, {numbered}", "events", "FINAL WHERE run != '' GROUP BY run"))
    ((count,),) = far.select("count()", "events", "FINAL WHERE run != ''")
    assert status["evicted"] > 0
    assert count + sum(far.gaps()) >= status["events"] + status["evicted"]
    assert lag(daemon)["missing"] == sum(far.gaps())
    for run, (state, missing) in far.processes().items():
        assert state != "running"
        if state == "complete":
            assert there.get(run, 0) + missing >= sizes[run] >= there.get(run, 0), run


def test_a_gap_fails_the_check_of_its_run_alone(daemon, far):
    job = Job(daemon, 1, "hit").compile(2)
    evict_all(daemon)
    job.compile(1).end()
    Job(daemon, 2, "whole").compile(1).end()
    far.once(daemon)
    check = ("check", "--fleet", far.url, "--max-compilations", "9", "--run")
    assert "2 events removed" in daemon.xlact(*check, "hit", status=1).stdout
    daemon.xlact(*check, "whole")


def test_a_new_store_is_forwarded_and_a_process_goes_on_in_it(daemon, far):
    job = Job(daemon, 1, "old").compile(2)
    far.once(daemon)
    job.compile(3)
    daemon.stop()
    for path in daemon.machine.directory.glob("d.db*"):
        path.unlink()
    daemon.launch()
    hello = wire.producer(1, "old", wire.field(2, 6))
    wire.deliver(daemon, hello + wire.chunk(6) + wire.compilation("step", 6) + wire.GOODBYE)
    assert lag(daemon)["behind"] == 1

    assert "new store" in far.once(daemon).stderr
    assert far.numbers() == [1, 2, 6]
    assert far.processes() == {"old": ("complete", 3)}


def test_a_store_that_went_back_in_time_loses_nothing_new(daemon, far):
    Job(daemon, 1, "kept").compile(1).end()
    daemon.stop()
    backup = daemon.db.read_bytes()
    Job(daemon.launch(), 2, "undone").compile(2).end()
    far.once(daemon)
    far.server.sql(f"SYSTEM STOP MERGES {far.database}.events")
    daemon.stop()
    daemon.db.write_bytes(backup)
    Job(daemon.launch(), 3, "new").compile(3).end()

    assert "not as it was" in far.once(daemon).stderr
    counts = dict(far.select("run, count()", "events", "GROUP BY run"))
    assert counts == {"kept": 1, "undone": 2, "new": 3}


def test_a_damaged_checkpoint_only_costs_repeats(daemon, far):
    Job(daemon).compile(2).end()
    far.once(daemon)
    (path,) = state_of(daemon).glob("*.db")
    path.write_bytes(os.urandom(8192))
    far.once(daemon)
    assert (far.numbers(), lag(daemon)["behind"]) == (upto(2), 0)


def test_it_outlasts_outages_at_both_ends_and_says_so_once(daemon, machine, launch):
    server = Server(machine.directory / "ch").configure()
    far = FarEnd(server, "xlact")
    Job(daemon, 1, "early").compile(2).end()
    with forwarding(daemon, *far.flags) as forwarder:
        eventually(lambda: daemon.status()["forwarders"] and lag(daemon)["problem"])
        assert (lag(daemon)["behind"], lag(daemon)["running"]) == (2, True)
        assert "2 events and" in daemon.xlact("status").stdout
        launch(server)
        caught_up(daemon)
        daemon.kill()
        Job(daemon.launch(), 2, "late").compile(1).end()
        caught_up(daemon)
    assert far.numbers() == [1, 1, 2]
    assert [forwarder.log.count(words) for words in ("trying again", "forwarding again")] == [1, 1]


def test_once_gives_up_on_a_far_end_that_stays_away(daemon):
    Job(daemon).compile(2).end()
    url = f"http://127.0.0.1:{free_port()}"
    done = daemon.xlact("forward", "--clickhouse", url, "--once", "--patience", "1ms", status=1)
    assert "no answer from ClickHouse" in done.stderr
    assert (
        f"Forward  {url}/?database=xlact: NOT RUNNING, 2 events and"
        in daemon.xlact("status").stdout
    )


def test_status_counts_what_is_stored_while_the_forwarder_is_down(daemon, far):
    job = Job(daemon).compile(1)
    before = time.time()
    far.once(daemon)
    assert "NOT RUNNING, caught up" in daemon.xlact("status").stdout
    job.compile(4).end()
    forwarder = lag(daemon)
    assert 0 < forwarder.pop("behind_us") <= (time.time() - before) * 1e6
    expected = {"running": False, "behind": 4, "missing": 0, "rejected": 0, "problem": ""}
    assert forwarder == {"destination": far.url, **expected}
    metrics = parse(daemon.xlact("metrics").stdout)
    assert (metrics["xlact_forwarders"], metrics["xlact_forward_waiting_events"]) == (0, 4)
    assert 0 < metrics["xlact_forward_lag_seconds"] <= time.time() - before


@pytest.mark.root
def test_a_user_forwards_only_their_own_events_and_sees_no_gap_in_the_rest(daemon, far):
    user = daemon.user(5001)
    wire.record(daemon, wire.compilation("own", 1), uid=5001)
    wire.record(daemon, wire.compilation("other", 2), uid=5002)
    wire.record(daemon, wire.compilation("own", 3), uid=5001, identity=2)
    far.once(user)
    wire.record(daemon, wire.compilation("other", 4), uid=5002, identity=2)
    assert (far.numbers(), far.gaps(), lag(user)["behind"]) == ([1, 3], [], 0)

    wire.record(daemon, wire.compilation("own", 5), uid=5001, identity=3)
    evict_all(daemon)
    far.once(user)
    assert far.gaps() == [1]


@pytest.mark.root
def test_anyone_sees_how_far_behind_the_systems_forwarder_is(daemon, far):
    """In a mount namespace of its own, where /var/lib is a directory of the test's."""
    lib = daemon.machine.directory / "lib"
    (lib / "xlact-forward").mkdir(parents=True)
    for directory in (lib, lib / "xlact-forward"):
        directory.chmod(0o755)
    far.once(daemon, env={"XLACT_FORWARD_STATE": lib / "xlact-forward"}, umask=0o077)
    Job(daemon).compile(3).end()
    script = f"mount --bind {lib} /var/lib && setpriv --reuid 5001 xlact status"
    assert "NOT RUNNING, 3 events" in daemon.run("unshare", "-m", "sh", "-c", script).stdout
    public = [path.suffix for path in lib.glob("*/*") if path.stat().st_mode & 0o077]
    assert public == [".json"]


def test_credentials_come_from_a_file_and_appear_nowhere(daemon, far):
    Job(daemon).compile(1).end()
    secret = daemon.machine.directory / "secret"
    env = {"CLICKHOUSE_USER": "writer", "CLICKHOUSE_PASSWORD_FILE": secret}
    secret.write_text("s3cret, mistyped\n")
    refusal = far.once(daemon, env=env, status=1).stderr
    assert lag(daemon)["problem"] == "its credentials are refused"
    secret.write_text(f"{PASSWORD}\r\n")
    far.once(daemon, env=env)
    assert far.numbers() == [1]
    assert "s3cret" not in refusal
    assert not any(b"s3cret" in path.read_bytes() for path in state_of(daemon).iterdir())


def test_an_event_that_is_too_large_for_a_proxy_holds_up_no_other(daemon, far, gate):
    huge = wire.compilation("huge", 0, more=wire.field(2, wire.field(4, "x" * 9000)))
    Job(daemon, 1, "hit").compile(2).send(huge).compile(2).end()
    Job(daemon, 2, "whole").compile(1).end()
    gate.watch = lambda request: len(request.body) > 8000 and Answer(413)
    errors = daemon.xlact("forward", "--clickhouse", gate.address, "--once").stderr
    assert errors.count("smaller batches") == 1
    assert (far.numbers(), lag(daemon)["rejected"]) == ([1, 1, 2, 3, 4], 1)
    assert far.processes() == {"hit": ("complete", 1), "whole": ("complete", 0)}


def test_no_time_or_text_of_an_event_stops_it(daemon, far):
    times = [1e-6, 1.8e10]
    text = b"'\\\t\n\0\xff" * 300
    wire.record(daemon, *(wire.compilation(text, n, time_s=t) for n, t in enumerate(times, 1)))
    far.once(daemon)
    assert far.numbers() == upto(len(times))


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("", "say where to"),
        ("--clickhouse http://127.0.0.1:1 --otlp http://127.0.0.1:1", "one destination"),
        ("--otlp http://127.0.0.1:1 --cluster c", "goes with --clickhouse"),
        ("--clickhouse http://me:s3cret@127.0.0.1:1", "process list"),
        ("--clickhouse 127.0.0.1:1", "http://HOST:PORT"),
        ("--clickhouse http://127.0.0.1:1 --interval 5", "length of time"),
        ("--clickhouse http://127.0.0.1:1 --interval 2d", "the limit is a day"),
    ],
)
def test_wrong_usage_is_refused(daemon, flags, complaint):
    errors = daemon.xlact("forward", *flags.split(), status=2).stderr
    assert complaint in errors
    assert "s3cret" not in errors
