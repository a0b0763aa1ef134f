"""Text, sizes and frames that no well-behaved producer sends, and those of a newer one."""

import csv
import io
import os
import struct
import unicodedata

import pytest

import wire
from harness import eventually, json_lines
from wire import field

START = wire.producer() + wire.chunk(1)
NASTY = b'=cmd|"x",\'; DROP TABLE event;--\x00\xff\xc0\xaf\x1b[2J\x07\r\n\xc2\x9b\xe2\x80\xae\\%s%n'
CLEANED = NASTY.decode(errors="replace").replace("\0", "\ufffd")

GARBLED = {
    "is not a valid message": START + wire.frame(b"\xff" * 20),
    "over the limit of 6291456": START + b"\xff\xff\xff\x7f",
    "over the limit of 65536": b"GET / HTTP/1.1\r\n\r\n",
    "the first frame is not a hello": wire.chunk(1),
    "a second hello": START + wire.producer(),
    "before any chunk": wire.producer() + wire.compilation("f"),
    "a frame is empty": START + bytes(4),
    "has no time": START + wire.frame(field(wire.REMARK, b"")),
    "outside 1 to 2^48": START + wire.chunk(1 << 60),
    "has too many parts": START + wire.event(wire.CLUSTERING, field(3, field(3, b"") * 2000000)),
    "ended inside a frame": START + wire.compilation("f")[:-1],
}


@pytest.mark.parametrize("reason", GARBLED)
def test_a_garbled_frame_closes_that_one_connection_with_a_logged_reason(daemon, reason):
    bystander = daemon.start("job", "emit=1", "flush=30000", "wait", "emit=1")
    assert bystander.line() == "0"
    connection = wire.Connection(daemon, GARBLED[reason])
    if "ended" in reason:
        connection.shutdown(1)
    assert reason in connection.refusal()
    assert f"pid {os.getpid()}: " in daemon.log and reason in daemon.log
    bystander.finish()
    assert len(daemon.events("--name", "step")) == 2 and daemon.status()["refused_frames"] == 1


def test_frames_may_arrive_a_byte_at_a_time(daemon):
    with wire.Connection(daemon) as connection:
        for byte in START + wire.compilation("slow"):
            connection.sendall(bytes([byte]))
            daemon.xlact("sync")
    assert daemon.counts("name") == {"slow": 1}


@pytest.mark.parametrize("kind", ["pipe", "empty", "lying"])
def test_a_buffer_that_is_none_harms_nothing(daemon, kind):
    fds = os.pipe() if kind == "pipe" else [os.memfd_create("buffer")]
    if kind == "lying":
        header = b"xlctbuf1" + struct.pack("=QQQII", 0, 0, 1, 0, 1 << 31)
        os.write(fds[0], header.ljust(4096, b"\0"))
    wire.Connection(daemon, START + wire.compilation("f"), fds=fds).close()
    for fd in fds:
        os.close(fd)
    assert daemon.counts("name") == {"f": 1}
    eventually(lambda: daemon.status()["incomplete"] == 1)


def record_nasty_text(daemon):
    op = field(1, NASTY) + field(2, 2)
    summary = field(1, 2) + field(3, field(1, NASTY) + field(3, op)) + field(4, op)
    details = field(2, field(1, NASTY) + field(2, NASTY) + field(4, NASTY))
    exclusion = field(2, field(5, field(1, NASTY) + field(2, NASTY) + field(3, 1)))
    kernel = field(1, NASTY) + field(2, NASTY) + field(4, field(1, NASTY) + field(2, NASTY))
    registry = field(2, field(1, NASTY)) + field(3, field(1, NASTY) + field(4, kernel))
    wire.record(
        daemon,
        wire.scope(NASTY),
        wire.compilation(NASTY),
        wire.event(wire.REMARK, field(2, NASTY), more=details),
        wire.event(wire.CLUSTERING, field(3, summary), more=exclusion),
        wire.event(wire.PASS, field(1, NASTY) + field(2, NASTY) + field(6, NASTY), more=details),
        wire.event(wire.REGISTRY, registry),
        wire.event(wire.HOOK, b"", more=details),
        run=NASTY,
        process=field(1, NASTY) + field(4, NASTY) + field(5, NASTY),
    )


READERS = [
    ["query", "--kind", "compilation,remark,clustering,pass,registry,hook"],
    ["query", "--count-by", "name"],
    ["clusters"],
    ["passes"],
    ["ops"],
    ["ops", "--name", CLEANED],
    ["doctor"],
]


@pytest.mark.parametrize("output", ["short", "json", "csv"])
def test_any_text_comes_out_harmless(daemon, output):
    record_nasty_text(daemon)
    for reader in READERS:
        text = daemon.xlact(*reader, "-o", output).stdout
        assert "DROP TABLE" in text, reader
        assert {c for c in text if unicodedata.category(c) in ("Cc", "Cf")} == {"\n"}, reader
        if output == "short":
            assert all(r"\x07\x0d\n\u009b" in line for line in text.split("\n") if "DROP" in line)
        if output == "json":
            assert repr(CLEANED)[1:-1] in repr(json_lines(text)), reader
        if output == "csv":
            rows = list(csv.reader(io.StringIO(text)))
            assert len({len(row) for row in rows}) == 1, reader
            assert not [cell for row in rows for cell in row if cell.startswith("=")], reader


def test_text_stays_text_in_filters(daemon):
    record_nasty_text(daemon)
    events = daemon.events("--name", CLEANED, "--run", CLEANED, "--annotation", CLEANED)
    assert [event["kind"] for event in events] == ["compilation", "remark"]
    assert daemon.events("--name", "' OR 1=1 --") == []
    assert "\x1b" not in daemon.xlact("query", "--run", "\x1b[2J", status=1).stderr


@pytest.mark.parametrize("lead", ["", "x", "xx"])
def test_long_text_is_cut_between_characters_and_marked(daemon, lead):
    text = lead + "€" * 20000
    daemon.job(f"name={text}", f"push={text}", "emit=1", "remark=1")
    compilation, remark = daemon.events()
    for stored, limit in [
        (compilation["name"], 1024),
        (compilation["annotation"], 4096),
        (remark["debug_information"], 16384),
    ]:
        assert stored.endswith("€…") and text.startswith(stored[:-1])
        assert limit - 8 < len(stored[:-1].encode()) <= limit


def test_annotations_past_the_depth_limit_are_marked(daemon):
    daemon.job(*["push=a"] * 300, "emit=1", "pop", "push=b", "emit=1")
    assert [event["annotation"] for event in daemon.events()] == ["a::" * 256 + "…", "b"]


def test_the_summary_of_a_graph_of_50000_nodes_fits(daemon):
    assert daemon.job("cluster=50000") == ["0"]
    (event,) = daemon.events()
    assert [cluster["name"] for cluster in event["clusters"]] == [
        f"cluster_{i}" for i in range(50000)
    ]
    assert "50,000 of 50,000 nodes" in daemon.xlact("clusters").stdout


def test_a_summary_past_the_limit_is_refused_and_counted(daemon):
    assert daemon.job("emit=1", "cluster=200000", "emit=1") == ["-7"]
    assert [(e["kind"], e.get("dropped")) for e in daemon.events()] == [
        ("compilation", None),
        ("loss", 1),
        ("compilation", None),
    ]


def test_a_summary_that_would_burst_a_small_store_is_counted_as_lost(machine):
    daemon = machine.daemon("--max-size", "1M")
    daemon.job("emit=1", "cluster=50000")
    assert daemon.counts("kind") == {"compilation": 1, "loss": 1}
    assert daemon.size_bytes <= 1 << 20


def test_a_newer_producer_loses_no_event(daemon):
    unknown = field(99, "new") + field(98, 7)
    wire.record(
        daemon,
        wire.frame(unknown),
        wire.event(wire.COMPILATION, field(1, "f") + unknown, more=unknown),
        wire.event(wire.REMARK, field(1, 77) + field(2, "why")),
        wire.event(wire.CLUSTERING, field(1, 9)),
        wire.event(97, b"a new kind", more=wire.details("g")),
        version=5,
        more=unknown,
    )
    compilation, remark, clustering, novel = daemon.events()
    assert (compilation["name"], clustering["global_jit_level"]) == ("f", "9")
    assert (remark["warning"], remark["debug_information"]) == ("77", "why")
    assert (novel["kind"], novel["name"], novel["seq"]) == ("unknown", "g", 4)
    assert daemon.events("warning=77") == [remark]


@pytest.mark.parametrize(
    "hello",
    [
        wire.hello(wire.QUERY, field(99, 1)),
        wire.hello(wire.QUERY, field(1, field(1, "name") + field(2, 9))),
        wire.hello(99),
        wire.producer(version=5, oldest=5),
    ],
    ids=["filter", "test", "request", "protocol"],
)
def test_what_only_a_newer_daemon_could_answer_is_refused(daemon, hello):
    assert "upgrade" in wire.Connection(daemon, hello).refusal()
