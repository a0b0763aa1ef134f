"""`xlact import`, and several --db read as one."""

import itertools
import json
import os
import signal
import subprocess

import pytest
from transfers import ALL_KINDS, as_lines, names_in, read, record_everything, stored, without_ids

from harness import memory_mb

TIME = "2027-01-02T14:00:05Z"
GOOD = {"kind": "compilation", "time": TIME, "name": "f"}


def take(client, text, store="in.db", **options):
    return client.xlact("import", "-", "--db", store, stdin=text, **options)


def jq(text, *arguments):
    return subprocess.run(["jq", *arguments], input=text.encode(), capture_output=True).stdout


def test_json_comes_back_as_it_was_whatever_has_saved_it(daemon, machine):
    record_everything(daemon)
    record_everything(daemon, identity=2, run="")
    text = daemon.xlact("query", "-o", "json", ALL_KINDS).stdout
    events = without_ids(daemon.events(ALL_KINDS))
    assert len({event["kind"] for event in events}) == 10

    assert take(daemon, text).stdout == "Imported 28 events.\n"
    assert daemon.xlact("query", "-o", "json", ALL_KINDS, "--db", "in.db").stdout == text
    assert take(daemon, text).stdout == "Imported 0 events; 28 more were there already.\n"
    assert read(daemon, "query", "--db", "in.db", "cluster_count=1")

    windows = text.replace("\n", "\r\n\r\n").rstrip()
    saved = [windows.encode("utf-8-sig"), windows.encode("utf-16")]
    saved += [f"\ufeff{text}".encode("utf-16-be"), jq(text, "-S", "."), jq(text, "-sa", ".")]
    for i, contents in enumerate(saved):
        (machine.directory / "saved").write_bytes(contents)
        assert daemon.xlact("import", "saved", "--db", f"{i}.db").stderr == ""
        assert stored(daemon, f"{i}.db") == events


def test_numbers_that_jq_has_rounded_are_whole_again(person):
    take(
        person,
        '{"kind":"compilation","time":"2027-01-02T15:00:05+01:00","compile_time_us":1e+17,'
        '"compile_count":2.0,"cumulative_compile_time_us":9223372036854776000,'
        '"phases":{"trace":1.5e3,"rest":9223372036854775808}}',
    )
    [event] = stored(person, "in.db")
    assert event["time"] == "2027-01-02T14:00:05.000000Z"
    assert (event["compile_time_us"], event["compile_count"]) == (10**17, 2)
    assert event["cumulative_compile_time_us"] == 2**63 - 1
    assert json.dumps(event["phases"]) == json.dumps({"trace": 1500, "rest": 2**63 - 1})


def test_characters_that_straddle_a_read_survive(person, machine):
    events = [{**GOOD, "name": "\U0001f600é\\" * 120 + str(i)} for i in range(200)]
    text = "\n".join(json.dumps(event, ensure_ascii=False) for event in events)
    for encoding in ("utf-8", "utf-16"):
        (machine.directory / "wide").write_bytes(text.encode(encoding))
        person.xlact("import", "wide", "--db", encoding)
        assert [e["name"] for e in stored(person, encoding)] == [e["name"] for e in events]

    (machine.directory / "wide").write_bytes(text.encode("utf-16")[:-1])
    done = person.xlact("import", "wide", "--db", "cut.db", status=1)
    assert "line 200: it is not valid UTF-16" in done.stderr


def test_parts_of_a_run_give_their_union_in_any_order(daemon, machine):
    record_everything(daemon)
    events = daemon.events(ALL_KINDS)
    (machine.directory / "shown").write_text(daemon.xlact("query", "-o", "json", "-r").stdout)
    (machine.directory / "odd").write_text(as_lines(events[1::2]))
    daemon.xlact("export", "--format", "sqlite", "rest", "kind!=compilation")
    expected = read(daemon, "report"), read(daemon, "runs")

    for i, order in enumerate(itertools.permutations(["shown", "odd", "rest"])):
        for part in order:
            daemon.xlact("import", part, "--db", f"{i}.db")
        assert stored(daemon, f"{i}.db") == without_ids(events)
        assert tuple(read(daemon, c, "--db", f"{i}.db") for c in ("report", "runs")) == expected
        [status] = read(daemon, "status", "--db", f"{i}.db")
        assert (status["events"], status["evicted"], status["processes"]) == (14, 0, 1)


def test_a_gap_in_seq_is_no_loss(daemon):
    daemon.xlact("run", "--", "job", "emit=6")
    take(daemon, as_lines(daemon.events()[1::2]))
    assert [event["seq"] for event in stored(daemon, "in.db")] == [2, 4, 6]
    daemon.xlact("check", "--db", "in.db", "--max-compilations", "3")


def test_handwritten_events_make_a_complete_run(person):
    slow = {**GOOD, "compile_time_us": 2000000}
    remark = {"kind": "remark", "time": "2027-01-02 14:00:07", "warning": "slow_operation"}
    text = as_lines([slow, slow, {**remark, "site": None}])
    take(person, text)
    take(person, text + as_lines([{**slow, "name": "g"}]))

    assert [event.get("name") for event in stored(person, "in.db")] == ["f", "f", None, "g"]
    assert stored(person, "in.db")[2]["count"] == 1
    [run] = read(person, "runs", "--db", "in.db")
    assert (run["run"], run["state"], run["uid"]) == ("imported", "complete", os.getuid())
    assert (run["compilations"], run["wall_us"], run["compiling_us"]) == (3, 4000000, 2000000)
    assert "SLOW_OPERATION" in person.xlact("report", "--db", "in.db").stdout
    person.xlact("check", "--db", "in.db", "--max-compilations", "3")
    person.xlact("check", "--db", "in.db", "--max-compilations", "2", status=1)


def test_text_is_cut_and_made_valid_and_unknown_keys_are_named_once(person, machine):
    event = {**GOOD, "name": "n" * 2000, "site": "a\0b@", "colour": [1], "duration_us": 5}
    (machine.directory / "odd").write_bytes(as_lines([event] * 2).encode().replace(b"@", b"\xff"))
    notices = person.xlact("import", "odd", "--db", "in.db").stderr.splitlines()
    assert [line.split("'")[1] for line in notices] == ["colour", "duration_us"]
    kept = stored(person, "in.db")[0]
    assert (kept["name"], kept["site"]) == ("n" * 1024 + "…", "a\ufffdb\ufffd")


def test_a_bad_line_is_named_and_nothing_is_imported(person, machine):
    mine = {**GOOD, "producer": "00000000000000ab", "run": "a"}
    causes = {
        json.dumps(GOOD)[:-1]: "expected ',' or '}'",
        json.dumps(GOOD)[:-3]: "a closing quote",
        '{"phases": {"a": 1': "a closing bracket",
        '{"phases": [1 2]}': "not JSON",
        '{"extra": nonsense}': "not JSON",
        "id,producer": "expected an event",
        "{}": "has no kind",
        '{"kind": "remark"}': "has no time",
        json.dumps({**GOOD, "kind": "wish"}): "unknown kind 'wish'",
        json.dumps({**GOOD, "kind": 77}): "kind is 77",
        json.dumps({**GOOD, "time": "yesterday"}): "time takes a date",
        json.dumps({**GOOD, "time": "1969-01-01T00:00:00Z"}): "1970",
        json.dumps({**GOOD, "pid": 1.5}): "pid takes a whole number",
        json.dumps({**GOOD, "seq": 1e30}): "seq takes a whole number",
        json.dumps({**GOOD, "seq": -1}): "seq is -1",
        json.dumps({**GOOD, "name": {}}): "name takes text",
        json.dumps({**GOOD, "phases": "none"}): "an array or an object",
        json.dumps({**mine, "run": "b"}): "already has another run",
    }
    take(person, as_lines([GOOD]))
    before = stored(person, "in.db")
    for line, cause in causes.items():
        errors = take(person, f"{as_lines([mine])}\n{line}\n{as_lines([mine])}", status=1).stderr
        assert "standard input, line 3: " in errors and cause in errors, line
    assert stored(person, "in.db") == before

    pretty = json.dumps([GOOD, {**GOOD, "pid": "x"}], indent=1)
    assert "line 11: pid" in take(person, pretty, status=1).stderr
    assert "']'" in take(person, json.dumps([GOOD])[:-1], status=1).stderr
    (machine.directory / "new").mkdir()
    take(person, as_lines([GOOD] * 40000) + "{", "new/never.db", status=1)
    assert names_in(machine.directory / "new") == []
    take(person, as_lines([GOOD]), "new/one.db")
    assert names_in(machine.directory / "new") == ["one.db"]


def test_a_killed_import_leaves_the_store_readable_and_as_it_was(person):
    take(person, as_lines([GOOD]))
    importing = person.start("xlact", "import", "-", "--db", "in.db")
    with open(importing.stdin.fileno(), "w", closefd=False) as pipe:
        pipe.write(as_lines({**GOOD, "name": f"{i:01000}"} for i in range(8000)))
    assert "holds the store" in take(person, "", status=1).stderr
    importing.kill()
    importing.finish(-signal.SIGKILL)
    assert len(stored(person, "in.db")) == 1
    assert take(person, as_lines([GOOD, GOOD])).stdout.startswith("Imported 1 event;")


@pytest.mark.unsanitized
def test_memory_does_not_grow_with_the_file(person):
    importing = person.start("xlact", "import", "-", "--db", "in.db")
    peaks = []
    with open(importing.stdin.fileno(), "w", closefd=False) as pipe:
        for first in (0, 40000):
            numbers = range(first, first + 40000)
            pipe.write(as_lines({**GOOD, "name": f"{i:0300}", "pid": i // 8} for i in numbers))
            peaks.append(memory_mb(importing.pid, "VmHWM"))
    assert importing.finish() == "Imported 80,000 events.\n"
    assert peaks[1] - peaks[0] < 4


def test_only_a_store_that_no_daemon_holds_is_written(daemon, machine):
    daemon.job("emit=2")
    assert "holds the store" in take(daemon, as_lines([GOOD]), daemon.db, status=1).stderr
    (machine.directory / "notes").write_text("not a store, and long enough to be read as one" * 9)
    take(daemon, as_lines([GOOD]), "notes", status=1)
    assert (machine.directory / "notes").read_text().startswith("not a store")

    daemon.xlact("sync")
    daemon.stop()
    assert "itself" in daemon.xlact("import", daemon.db, "--db", daemon.db, status=1).stderr
    take(daemon, as_lines([GOOD]), daemon.db)
    daemon.launch()
    daemon.job("emit=1")
    assert [event["name"] for event in daemon.events()] == ["step", "step", "f", "step"]


def test_a_store_is_imported_from_a_pipe_with_its_processes(daemon):
    daemon.xlact("run", "--name", "n", "--", "sh", "-c", "job emit=3; exit 4", status=4)
    daemon.run("sh", "-c", "xlact export --format sqlite | xlact import - --db in.db")
    assert read(daemon, "runs", "--db", "in.db") == read(daemon, "runs")
    assert stored(daemon, "in.db") == without_ids(daemon.events())


def test_several_stores_are_read_as_one(machine):
    a, b = machine.daemon(name="a"), machine.daemon(name="b")
    for daemon, name in [(a, "one"), (b, "two"), (a, "three")]:
        run = "early" if name == "one" else "shared"
        daemon.xlact("run", "--", "job", f"name={name}", "emit=2", env={"XLACT_RUN": run})
    a.xlact("export", "copy.db")
    flags = ["--db", a.db, "--db", b.db, "--db", "copy.db"]

    names = [event["name"] for event in read(a, "query", *flags)]
    assert names == ["one", "one", "two", "two", "three", "three"]
    runs = read(a, "runs", *flags)
    assert [(run["run"], run["compilations"]) for run in runs] == [("shared", 4), ("early", 2)]
    a.xlact("check", *flags, "--max-compilations", "4")
    a.xlact("check", *flags, "--max-compilations", "3", status=1)
    assert read(a, "diff", "early", "shared", *flags)[0]["before"]["compilations"] == 2
    assert read(a, "sql", "SELECT count(*) AS n FROM events", *flags) == [{"n": 6}]
    assert [status["events"] for status in read(a, "status", *flags)] == [4, 2, 4]
    assert "missing.db" in a.xlact("query", *flags, "--db", "missing.db", status=1).stderr
    assert "shared" in a.xlact("top", *flags, "--since", "-1h").stdout
    cursor = a.xlact("query", *flags, "--show-cursor").stdout.split()[-1]
    assert "one store" in a.xlact("query", *flags, "--after-cursor", cursor, status=1).stderr

    tail = a.start("xlact", "tail", "-n", "1", "-o", "json", *flags)
    assert tail.event()["name"] == "three"
    b.job("name=live", "emit=1")
    assert tail.event()["name"] == "live"
