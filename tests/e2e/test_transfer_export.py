"""`xlact export`, in both formats, and `xlact run --save`."""

import collections
import os
import pty
import random
import stat

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent
from transfers import (
    ALL_KINDS,
    HOSTILE,
    START_S,
    compilation,
    names_in,
    read,
    record_everything,
    start,
    stored,
)

import wire
from stories import Run


def test_an_exported_store_gives_the_same_answers(daemon, machine):
    record_everything(daemon)
    daemon.xlact("run", "--name", "a", "--", "job", "emit=3", "remark=2")
    daemon.xlact("run", "--name", "idle", "--", "false", status=1)
    daemon.xlact("run", "--name", "b", "--", "sh", "-c", "job emit=5; exit 3", status=3)
    (machine.directory / "out").mkdir()
    daemon.xlact("export", "out/all.db", umask=0o027)

    commands = [["query", ALL_KINDS], ["runs"], ["report"], ["report", "--run", "all"]]
    commands += [["diff", "a", "b"], *(["check", "--run", run] for run in ("a", "idle", "all"))]
    for command in commands:
        live = daemon.xlact(*command, "-o", "json", status=None)
        kept = daemon.xlact(*command, "-o", "json", "--db", "out/all.db", status=live.returncode)
        assert kept.stdout == live.stdout, command
    script = "PRAGMA integrity_check; SELECT count(*) FROM compilations"
    assert daemon.run("sqlite3", "out/all.db", script).stdout == "ok\n11\n"

    assert names_in(machine.directory / "out") == ["all.db"]
    status = (machine.directory / "out/all.db").stat()
    assert stat.S_IMODE(status.st_mode) == 0o640 and status.st_size < 160 << 10


def test_a_filter_leaves_nothing_of_other_runs_and_hides_no_loss(daemon, machine):
    record_everything(daemon)
    daemon.xlact("run", "--name", "confidential", "--", "job", "emit=3")
    daemon.xlact("export", "--name", "attend", "--kind", "compilation", "-o", "some.db")
    assert read(daemon, "query", "--db", "some.db") == daemon.events("--name", "attend")
    assert b"confidential" not in (machine.directory / "some.db").read_bytes()
    assert "3 events LOST" in daemon.xlact("check", "--db", "some.db", status=1).stdout


@pytest.mark.parametrize("filters", [["--kind", "compilation"], ["-n", "1"], ["name!=other"]])
def test_a_filter_does_not_hide_that_compilations_went_unrecorded(daemon, machine, filters):
    for name in "confidential", "blind":
        run = Run(daemon, name).launcher()
        hook = run.event(wire.HOOK, b"", 1, "listener", details=wire.field(4, f"{name} symbol"))
        run.process(hook, run.compiled("f", 2, 3))
    daemon.xlact("export", "--run", "blind", "some.db", *filters)
    assert "as blind symbol" in daemon.xlact("check", "--db", "some.db", status=1).stdout
    kinds = [event["kind"] for event in read(daemon, "query", "--db", "some.db", "kind!=")]
    assert kinds == ["hook", "compilation"]

    daemon.xlact("export", "-n", "1", "last.db")
    assert b"confidential" not in (machine.directory / "last.db").read_bytes()


def test_a_running_or_incomplete_run_stays_so_until_a_later_export_joins_it(daemon):
    job = daemon.start("xlact", "run", "--", "job", "emit=2", "flush=99000", "wait", "emit=1")
    job.line()
    daemon.xlact("export", "early.db")
    assert "still running" in daemon.xlact("check", "--db", "early.db", status=1).stdout
    assert read(daemon, "runs", "--db", "early.db") == read(daemon, "runs", "--db", "early.db")
    job.go_on()
    job.finish()
    daemon.xlact("export", "late.db")
    for first, second in [("early.db", "late.db"), ("late.db", "early.db")]:
        assert read(daemon, "runs", "--db", first, "--db", second) == read(daemon, "runs")

    frames = wire.producer(9, run="cut") + wire.chunk(1) + wire.compilation("f")
    with wire.Connection(daemon, frames):
        daemon.xlact("sync")
    daemon.xlact("export", "--run", "cut", "cut.db")
    daemon.xlact("import", "cut.db", "--db", "again.db")
    assert "incomplete" in daemon.xlact("check", "--db", "again.db", status=1).stdout


def test_an_evicted_run_still_fails_its_check(machine):
    daemon = machine.daemon("--max-size", "1M")
    daemon.xlact("run", "--save", "run.db", "--", "job", "distinct=20000")
    assert "retention" in daemon.xlact("check", "--db", "run.db", status=1).stdout


@pytest.mark.root
def test_a_user_exports_only_their_own_and_reads_it_from_a_directory_closed_to_them(daemon):
    daemon.job("name=roots", "emit=1")
    user = daemon.user(4242)
    user.xlact("run", "--", "job", "name=theirs", "emit=1")
    user.xlact("export", user.home / "mine.db")
    assert read(user, "sql", "SELECT DISTINCT uid FROM processes") == [{"uid": 4242}]
    user.home.chmod(0o500)
    assert [event["name"] for event in stored(user, user.home / "mine.db")] == ["theirs"]


def test_every_way_to_name_the_output_works(daemon, machine):
    daemon.job("emit=1")
    script = """set -e
        xlact export --format sqlite >1; xlact export -o sqlite 2; xlact export --output 3.sqlite
        xlact export --format=sqlite -o /dev/stdout >4; xlact export name=step --format sqlite - >5
        touch 6; ln -s 6 link.db; xlact export link.db; test -L link.db
        mkfifo pipe.db; cat pipe.db >7 & xlact export pipe.db; wait"""
    daemon.run("sh", "-c", script)
    for name in ["1", "2", "3.sqlite", "4", "5", "6", "7"]:
        assert len(stored(daemon, name)) == 1

    assert "--format" in daemon.xlact("export", "plain", status=2).stderr
    assert "xlact query" in daemon.xlact("export", "-o", "json", status=2).stderr
    master, terminal = pty.openpty()
    done = daemon.xlact("export", "--format", "sqlite", stdout=terminal, status=2)
    assert "terminal" in done.stderr
    os.close(master)
    os.close(terminal)


def test_an_export_that_fails_leaves_what_was_there(daemon, machine):
    daemon.job("emit=1")
    for name in (daemon.db, f"{daemon.db}-wal"):
        done = daemon.xlact("export", "--format", "sqlite", name, status=1)
        assert "a daemon keeps" in done.stderr
    daemon.assert_numbered_once(1)

    out = machine.directory / "out"
    out.mkdir()
    daemon.xlact("export", out / "a.db")
    before = (out / "a.db").read_bytes()
    daemon.xlact("export", out / "a.db", "--run", "none", status=1)
    daemon.xlact("export", out / "a.db", "--db", out / "a.db", "name=other", status=1)
    daemon.run("sh", "-c", "trap '' XFSZ; ulimit -f 20; xlact export out/a.db", status=1)
    assert "No such file" in daemon.xlact("export", out / "no/a.db", status=1).stderr
    assert (names_in(out), (out / "a.db").read_bytes()) == (["a.db"], before)


def test_run_saves_its_own_run_and_keeps_the_exit_status(daemon):
    daemon.xlact("run", "--", "job", "emit=9")
    daemon.xlact("run", "--save", "base.db", "--", "sh", "-c", "job emit=2; exit 7", status=7)
    assert read(daemon, "runs", "--db", "base.db") == read(daemon, "runs", "-n", "1")
    daemon.xlact("check", "--baseline", "base.db")

    done = daemon.xlact("run", "-q", "--save", "no/such.db", "--", "job", "emit=3")
    assert "not saved to no/such.db" in done.stderr
    daemon.xlact("check", "--baseline", "base.db", status=1)
    for variables in ({"XLACT_DISABLE": 1}, {"XLACT_SOCKET": "nobody.sock"}):
        assert "not saved" in daemon.xlact("run", "--save", "x", "true", env=variables).stderr


Slice = collections.namedtuple("Slice", "name start_s end_s track parent arguments")


def decode(path):
    """Its tracks, slices and instants. As in a viewer, an end closes the innermost open slice."""
    trace = Trace.FromString(path.read_bytes())
    known = Trace.FromString(path.read_bytes())
    known.DiscardUnknownFields()
    assert known.ByteSize() == trace.ByteSize()

    tracks = {p.track_descriptor.uuid: p.track_descriptor for p in trace.packet}
    del tracks[0]
    stacks, slices, instants = collections.defaultdict(list), [], []
    for packet in sorted(trace.packet, key=lambda packet: packet.timestamp):
        assert packet.trusted_packet_sequence_id
        if not packet.HasField("track_event"):
            continue
        event, time_s = packet.track_event, (packet.timestamp - START_S * 10**9) / 1e9
        stack = stacks[tracks[event.track_uuid].uuid]
        arguments = {a.name: getattr(a, a.WhichOneof("value")) for a in event.debug_annotations}
        parent = stack[-1].name if stack else None
        made = Slice(event.name, time_s, time_s, event.track_uuid, parent, arguments)
        if event.type == TrackEvent.TYPE_SLICE_END:
            slices.append(stack.pop()._replace(end_s=time_s))
        else:
            (instants if event.type == TrackEvent.TYPE_INSTANT else stack).append(made)
    assert not any(stacks.values())
    return tracks, slices, instants


def test_a_trace_has_compilations_with_their_phases_and_passes(daemon, machine):
    record_everything(daemon)
    wire.record(daemon, start("stuck", 1), compilation("f", 9, 1), identity=2, run="other")
    daemon.xlact("export", "all.pftrace")
    tracks, slices, instants = decode(machine.directory / "all.pftrace")

    processes = [track.process for track in tracks.values() if track.HasField("process")]
    assert [process.process_name for process in processes] == ["wire", "wire"]
    assert processes[0].pid == os.getpid() != processes[1].pid
    assert "run other" in processes[1].process_labels
    assert tracks[slices[0].track].thread.tid == 7

    assert {(s.name, s.start_s, s.end_s, s.parent) for s in slices if "unf" not in s.name} == {
        ("attend", 0, 2, None),
        ("trace", 0, 0.5, "attend"),
        ("compile", 0.5, 1.75, "attend"),
        ("dce", 1.25, 1.5, "compile"),
        ("attend", 2, 3, None),
        (HOSTILE, 3.5, 4, None),
        ("f", 8, 9, "stuck (unfinished)"),
    }
    wanted = {"cause": "shape", "site": "train.py:41", "compile_time_us": 2000000, "eager": False}
    assert wanted.items() <= next(s for s in slices if s.name == "attend").arguments.items()
    assert (instants[0].name, instants[0].start_s) == ("SLOW_OPERATION", 4)
    assert [i.arguments["dropped"] for i in instants if i.name == "loss"] == [3]

    daemon.xlact("export", "starts.pftrace", "--kind", "compilation_start,pass")
    assert [s.name for s in decode(machine.directory / "starts.pftrace")[1]] == ["dce"]


def test_slices_that_cross_go_on_separate_tracks(daemon, machine):
    chance = random.Random(1)
    spans = {f"f{i}": sorted(chance.choices(range(60), k=2)) for i in range(400)}
    spans |= {f"stair{i}": [100 + i, 140 + i] for i in range(200)}
    wire.record(daemon, *(compilation(name, b, b - a) for name, (a, b) in spans.items()))
    daemon.xlact("export", "--format", "perfetto", "out")
    tracks, slices, _ = decode(machine.directory / "out")
    assert {s.name: [s.start_s, s.end_s] for s in slices} == spans
    assert 40 <= len(tracks) < 100
