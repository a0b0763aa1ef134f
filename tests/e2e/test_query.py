"""The filters, formats and cursors of `xlact query` and `xlact tail`."""

import csv
import io
import os
import pty
import random
import signal
import time
from collections import Counter
from datetime import datetime, timezone

import pytest

import wire
from harness import json_lines, numbers
from wire import field

NOON = datetime(2027, 1, 2, 12, tzinfo=timezone.utc).timestamp()


@pytest.fixture
def history(daemon):
    remark = field(1, 2) + field(2, "MatrixInverse")
    clustering = field(3, field(1, 4) + field(2, 12) + field(3, field(1, "c") + field(2, 12)))
    wire.record(
        daemon,
        wire.scope("train::step 8"),
        wire.compilation("attend", 1, time_s=NOON),
        wire.scope("train::step 81"),
        wire.compilation("attend", 2, time_s=NOON + 3600),
        wire.scope("eval"),
        wire.compilation("Embed", 1, time_s=NOON + 7200),
        wire.event(wire.REMARK, remark, time_s=NOON + 7201),
        wire.event(wire.CLUSTERING, clustering, time_s=NOON + 7202),
        wire.event(wire.CLUSTERING, b"", time_s=NOON + 7203),
        wire.event(wire.PASS, field(1, "main"), NOON + 7204, wire.details("fold")),
    )
    return daemon


def ids(events):
    return [event["id"] for event in events]


FILTERS = [
    ([], [1, 2, 3, 4, 5, 6]),
    (["--kind", "remark"], [4]),
    (["--kind", "Remark,clustering"], [4, 5, 6]),
    (["--kind", "compile"], [1, 2, 3]),
    (["--kind", "pass"], [7]),
    (["pipeline=main"], [7]),
    (["kind!=compilation"], [4, 5, 6]),
    (["--name", "attend"], [1, 2]),
    (["name=attend", "NAME=Embed"], [1, 2, 3]),
    (["name=attend", "compile_count!=1"], [2]),
    (["name="], [4, 5, 6]),
    (["name!="], [1, 2, 3]),
    (["warning=slow_operation"], [4]),
    (["--annotation", "train"], [1, 2]),
    (["--annotation", "train::step 8"], [1]),
    (["--pid", "1"], []),
    (["-S", "2027-01-02 13:00"], [2, 3, 4, 5, 6]),
    (["-S", "2 Jan 2027 1pm", "-U", "2027-01-02T15:00:00+01:00"], [2, 3]),
    (["-g", "embed|matrix"], [3, 4]),
    (["-g", "Embed|matrix"], [3]),
    (["-g", "step 8$"], [1]),
    (["-n", "2"], [5, 6]),
    (["-n", "2", "--name", "attend", "-r"], [2, 1]),
    (["-n", "0"], []),
]


def test_filters_choose_the_same_through_the_daemon_and_from_the_file(history):
    for filters, expected in FILTERS:
        assert ids(history.events(*filters)) == expected, filters
        assert ids(history.events("--db", history.db, *filters)) == expected, filters


def test_a_relative_time_counts_from_now(daemon):
    ages = (3 * 86400, 3 * 3600, 60)
    wire.record(daemon, *(wire.compilation("f", time_s=time.time() - age) for age in ages))
    assert ids(daemon.events("-S", "-2h")) == [3]
    assert ids(daemon.events("--since=yesterday", "--until", "90 min ago")) == [2]


def test_filters_and_totals_agree_with_a_plain_scan_over_many_blocks(machine):
    daemon = machine.daemon("--max-size", "16M")
    rng = random.Random(1)
    for process in range(1, 5):
        frames = []
        for i in range(9000):
            if rng.random() < 0.02:
                frames.append(wire.scope(f"phase {rng.randrange(4)}::{i // 3000}"))
            name = f"f{rng.randrange(5) + i // 2000}"
            frames.append(wire.compilation(name, rng.randrange(3), time_s=NOON + process * 50 + i))
        wire.record(daemon, *frames, identity=process, run=f"run{process % 2}")
    everything = daemon.events()
    assert len(everything) == 36000 and daemon.sql("SELECT count(DISTINCT block) FROM part") > [
        (3,)
    ]

    def stamp(second):
        return datetime.fromtimestamp(NOON + second, timezone.utc).isoformat()[:19]

    def draw():
        name, count, second = f"f{rng.randrange(10)}", rng.randrange(3), rng.randrange(9500)
        phase, run = f"phase {rng.randrange(4)}", f"run{rng.randrange(2)}"
        return [
            (["--name", name], lambda e: e["name"] == name),
            ([f"compile_count!={count}"], lambda e: e["compile_count"] != count),
            (["-S", stamp(second)], lambda e: e["time"][:19] >= stamp(second)),
            (["-U", stamp(second + 900)], lambda e: e["time"][:19] <= stamp(second + 900)),
            (["--annotation", phase], lambda e: e.get("annotation", "").startswith(phase)),
            (["--run", run], lambda e: e["run"] == run),
            (["-g", "::2"], lambda e: "::2" in e.get("annotation", "")),
        ]

    for _ in range(25):
        chosen = rng.sample(draw(), rng.randrange(1, 4))
        filters = [word for words, _ in chosen for word in words]
        expected = everything
        for _, passes in chosen:
            expected = list(filter(passes, expected))
        by = rng.choice(["name", "run", "annotation", "compile_count"])
        assert daemon.counts(by, *filters) == Counter(e.get(by) for e in expected), filters
        assert daemon.events("-n", "700", *filters) == expected[-700:], filters


def test_the_short_format_is_aligned_and_leaves_out_empty_clusterings(history):
    source = f"wire[{os.getpid()}]".ljust(16)
    assert history.xlact("query").stdout.splitlines() == [
        f"Jan 02 {time}.000  {source}  {line}"
        for time, line in [
            ("12:00:00", f"compile      1.0 ms  {'attend':24}  #1  in train::step 8"),
            ("13:00:00", f"compile      1.0 ms  {'attend':24}  #2  in train::step 81"),
            ("14:00:00", f"compile      1.0 ms  {'Embed':24}  #1  in eval"),
            ("14:00:01", f"remark               {'':24}  SLOW_OPERATION  in eval  MatrixInverse"),
            ("14:00:02", f"cluster   1 cluster  {'':24}  12 of 16 nodes clustered  in eval"),
        ]
    ]
    assert len(history.xlact("query", "--all").stdout.splitlines()) == 6


def test_csv_has_the_values_of_json(history):
    rows = list(csv.DictReader(io.StringIO(history.xlact("query", "-o", "csv").stdout)))
    for row, event in zip(rows, history.events(), strict=True):
        assert {key for key, value in row.items() if value} == set(event)
        assert (row["time"], row["name"]) == (event["time"], event.get("name", ""))
    assert json_lines(rows[4]["clusters"]) == [[{"name": "c", "size": 12, "op_histogram": []}]]


def test_totals_come_largest_first_with_their_compile_time(history):
    assert history.xlact("query", "--count-by", "name", "-o", "csv").stdout.splitlines() == [
        "name,count,compile_time_us",
        ",3,0",
        "attend,2,2000",
        "Embed,1,1000",
    ]


def test_a_cursor_file_gives_each_event_once(daemon):
    path = daemon.machine.directory / "cursor"
    for count in (3, 0, 2):
        daemon.job(f"emit={count}")
        assert len(daemon.events("--cursor-file", path)) == count
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().strip().upper() + b"\r\n\r\n")
    daemon.job("emit=1")
    assert ids(daemon.events("--cursor-file", path)) == [6]


def test_a_limit_after_a_cursor_skips_nothing(daemon):
    path = daemon.machine.directory / "cursor"
    daemon.events("--cursor-file", path)
    daemon.job("emit=5")
    pages = [ids(daemon.events("--cursor-file", path, "-n", "2")) for _ in range(4)]
    assert pages == [[1, 2], [3, 4], [5], []]


def test_a_cursor_names_its_store(history):
    cursor = history.xlact("query", "-U", "2027-01-02 14:00", "--show-cursor").stdout.split()[-1]
    history.job("emit=1")
    assert ids(history.events("--after-cursor", cursor)) == [8]
    other = history.machine.daemon(name="other")
    assert "another store" in other.xlact("query", "--after-cursor", cursor, status=1).stderr


def test_tail_shows_the_last_ten_then_what_matches_while_the_job_runs(daemon):
    daemon.job("emit=12")
    everything, remarks = daemon.tail(), daemon.tail("--kind", "remark")
    assert numbers(everything.event() for _ in range(10)) == list(range(3, 13))
    job = daemon.start("job", "emit=1", "remark=1", "wait")
    assert [everything.event()["kind"] for _ in range(2)] == ["compilation", "remark"]
    assert remarks.event()["warning"] == "MEGAMORPHIC_FUNCTION"
    assert job.poll() is None


def test_tail_can_wait_for_a_run_that_has_not_begun(daemon):
    tail = daemon.tail("--run", "tonight")
    daemon.job("name=other", "emit=1")
    daemon.xlact("run", "--name", "tonight", "job", "name=awaited", "emit=1")
    assert tail.event()["name"] == "awaited"


def test_a_stopped_tail_leaves_the_cursor_of_its_last_event(daemon):
    path = daemon.machine.directory / "cursor"
    tail = daemon.tail("--cursor-file", path)
    daemon.job("emit=2")
    assert numbers([tail.event(), tail.event()]) == [1, 2]
    tail.send_signal(signal.SIGTERM)
    tail.finish()
    daemon.job("emit=1")
    assert ids(daemon.events("--cursor-file", path)) == [3]


def test_colour_and_the_pager_are_for_a_terminal_only(history):
    def on_a_terminal(*arguments, **variables):
        screen, terminal = pty.openpty()
        env = {"TERM": "xterm", "PAGER": "sed s/^/paged:/", **variables}
        history.xlact("query", "-n1", *arguments, stdout=terminal, env=env)
        os.close(terminal)
        with open(screen, "rb", buffering=0) as output:
            return output.read(4096)

    assert on_a_terminal().startswith(b"paged:\x1b[")
    assert on_a_terminal(NO_COLOR=1).startswith(b"paged:Jan")
    assert on_a_terminal("--no-pager").startswith(b"\x1b[")
    assert history.xlact("query", env={"PAGER": "false"}).stdout.startswith("Jan")


def test_output_that_cannot_be_written_is_a_failure(history):
    with open("/dev/full", "wb") as full:
        assert "cannot write" in history.xlact("query", stdout=full, status=1).stderr


MISTAKES = [
    (["xlact", "qeury"], "qeury"),
    (["xlact", "query", "--knid", "remark"], "--knid"),
    (["xlact", "query", "--kind", "remrak"], "remrak"),
    (["xlact", "query", "--since"], "--since needs a value"),
    (["xlact", "query", "-S", "yesterdy"], "yesterdy"),
    (["xlact", "query", "-S", "2027-02-30"], "2027-02-30"),
    (["xlact", "query", "-S", "01/02/2027"], "which number is the month"),
    (["xlact", "query", "-S", "now", "-U", "-1h"], "--since is later"),
    (["xlact", "query", "nmae=x"], "unknown field 'nmae'"),
    (["xlact", "query", "--count-by", "nmae"], "unknown field 'nmae'"),
    (["xlact", "query", "pid=abc"], "pid takes a whole number, not 'abc'"),
    (["xlact", "query", "attend"], "'attend' is neither"),
    (["xlact", "query", "-g", "("], "parenthesis"),
    (["xlact", "query", "-o", "yaml"], "yaml"),
    (["xlact", "query", "-n", "-3"], "-3"),
    (["xlact", "query", "--cursor", "x1"], "x1"),
    (["xlact", "tail", "--count-by", "name"], "--count-by"),
    (["xlact", "passes", "-S", "soon"], "soon"),
    (["xlact", "clusters", "--kind", "remark"], "--kind"),
    (["xlact", "status", "now"], "now"),
    (["xlact", "run"], "no command"),
    (["xlact", "vacuum", "--max-size", "1X"], "1X"),
    (["xlactd", "--max-size", "5"], "least size"),
    (["xlactd", "--max-age", "7"], "'7'"),
]


@pytest.mark.parametrize(("command", "named"), MISTAKES, ids=[" ".join(c) for c, _ in MISTAKES])
def test_a_mistake_is_named(person, command, named):
    done = person.run(*command, status=2)
    assert named in done.stderr and "--help" in done.stderr and done.stdout == ""
    assert not person.state.exists()


def test_every_command_has_help(person):
    overview = person.xlact("--help").stdout
    commands = overview.split("Commands:\n")[1].split("\n\n")[0].splitlines()
    assert {"run", "query", "report", "vacuum"} <= {line.split()[0] for line in commands}
    for line in commands:
        name = line.split()[0]
        text = person.xlact(name, "--help").stdout
        assert text.startswith(f"Usage: xlact {name} ")
        assert max(map(len, text.splitlines())) <= 100, name
