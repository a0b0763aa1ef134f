"""`xlact sql`."""

import csv
import io
import os
import signal

from transfers import ALL_KINDS, HOSTILE, names_in, read, record_everything


def test_sql_sees_what_the_filters_select_from_a_daemon_or_a_file(daemon):
    record_everything(daemon)
    daemon.xlact("run", "--", "job", "emit=5", "remark=1")
    for filters in ([], ["--run", "all"], ["name=attend"], ["--kind", "remark"], ["-n", "2"]):
        events = daemon.events(*filters, *([] if "--kind" in filters else [ALL_KINDS]))
        expected = [{key: event.get(key) for key in ("id", "kind", "name")} for event in events]
        for source in ([], ["--db", daemon.db]):
            query = "SELECT id, kind, name FROM events WHERE 1=1 ORDER BY id"
            assert read(daemon, "sql", *filters, query, *source) == expected

    query = "SELECT key, sum(value) AS us FROM compilations, json_each(phases) GROUP BY 1"
    assert daemon.xlact("sql", query).stdout == (
        "key           us\ncompile  1250000\ntrace     500000\n"
    )
    assert read(daemon, "sql", "PRAGMA table_info(remarks)")[0]["name"] == "id"


def test_values_are_harmless_in_every_format(daemon):
    record_everything(daemon)
    query = (
        "SELECT name, name, x'001bff' AS blob, CAST(x'41ff00' AS TEXT) AS bad, NULL AS absent,"
        " 0.1 + 0.2 AS real, -1e999 AS '\x1b', -9223372036854775807 AS low"
        " FROM compilations WHERE name != 'attend'"
    )
    values = [HOSTILE, HOSTILE, "x'001bff'", "A\ufffd\0", None, 0.1 + 0.2, -float("inf"), 1 - 2**63]
    keys = ["name", "name:2", "blob", "bad", "absent", "real", "\x1b", "low"]
    assert read(daemon, "sql", query) == [dict(zip(keys, values, strict=True))]

    printed = {f: daemon.xlact("sql", query, "-o", f).stdout for f in ("short", "json", "csv")}
    assert not set("".join(printed.values())) & set("\x1b\0\r\u202e")
    assert printed["short"].count("\n") == 2
    _, row = csv.reader(io.StringIO(printed["csv"]))
    assert row[0].startswith("'=</script>") and row[4:7] == ["", "0.30000000000000004", "-9e999"]


def test_sql_writes_nothing_anywhere(daemon, machine):
    daemon.job("emit=2")
    out = machine.directory / "out"
    out.mkdir()
    daemon.xlact("export", out / "a.db")
    before = (out / "a.db").read_bytes()
    statements = [
        "DELETE FROM event",
        "DELETE FROM events",
        "WITH one AS (SELECT 1) UPDATE process SET run = 'x' RETURNING run",
        "CREATE TEMP TABLE t (a)",
        "ATTACH 'out/b.db' AS b",
        "VACUUM INTO 'out/b.db'",
        "PRAGMA journal_mode = WAL",
        "SELECT * FROM pragma_wal_checkpoint",
        "SELECT load_extension('out/none')",
        "SELECT 1; DROP TABLE event",
        "BEGIN",
    ]
    for statement in statements:
        for source in ([], ["--db", out / "a.db"]):
            done = daemon.xlact("sql", statement, *source, status=1)
            assert done.stdout == "" and "the SQL" in done.stderr
            assert "may only read" in done.stderr or "pragma_" in statement
    assert (names_in(out), (out / "a.db").read_bytes()) == (["a.db"], before)
    daemon.assert_numbered_once(2)


def test_a_mistake_is_explained(daemon):
    mistakes = {
        "SELEC 1": "syntax error",
        "SELECT * FROM nothing_": "the views are events",
        "SELECT colour FROM events": "table_info",
        "SELECT json('{')": "malformed JSON",
        "SELECT ?": "parameter",
        " ": "empty",
    }
    for statement, words in mistakes.items():
        assert words in daemon.xlact("sql", statement, status=1).stderr
    assert "in quotes" in daemon.xlact("sql", "SELECT", "1", status=2).stderr
    daemon.xlact("sql", status=2)


def test_the_scratch_store_is_private_and_has_no_name(daemon, machine):
    scratch = machine.directory / "scratch"
    scratch.mkdir()
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    process = daemon.start("xlact", "sql", "-o", "json", endless, env={"TMPDIR": scratch})
    assert process.event() == {"i": 1}
    descriptors = [entry.path for entry in os.scandir(f"/proc/{process.pid}/fd")]
    held = [os.stat(path) for path in descriptors if os.readlink(path).startswith(str(scratch))]
    assert held and all((s.st_nlink, s.st_mode & 0o077) == (0, 0) for s in held)
    process.kill()
    process.finish(-signal.SIGKILL)
    assert names_in(scratch) == []
