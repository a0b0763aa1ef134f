"""`--fleet` gives the answers that a daemon gives of the same events, on both ClickHouses."""

import random
import socket
import time

import pytest
from clickhouse import CLUSTER, CurrentServer, Server, cluster
from e2e.crews import Rank, Store
from e2e.transfers import HOSTILE, record_everything
from fleets import ALL_KINDS, forward, rows

import examples
import wire
from harness import Client
from stories import Run
from wire import field

SQL_TRICKS = ["' OR 1 --", "\\", "\\'", "`", "%s %n {x:String}", "a\\x27", "$$", "_%", "\t?"]


@pytest.fixture(params=["debian", pytest.param("current", marks=pytest.mark.unsanitized)])
def target(request, room, launch):
    """The URL of a fleet, and what a forwarder needs besides."""
    if request.param == "debian":
        return request.getfixturevalue("fleet_url"), []
    (server,) = launch(*cluster(room, shards=1, kind=CurrentServer))
    return server.url, ["--cluster", CLUSTER]


def tell_history(daemon):
    record_everything(daemon)
    for number in range(6):
        run = Run(daemon, f"early{number}", version=f"0.{number}")
        run.process(run.compiled("Évaluer", 1, 3 + number, key={"code": "c"} if number < 2 else {}))
    for number, (name, version) in enumerate([("old", "1.0"), ("", "1.1"), ("new", "1.1")]):
        run = Run(daemon, f"r{number}", name=name, version=version, flags="XLA_FLAGS=--a")
        run.launcher(status=number % 2)
        for rank in range(2):
            run.process(
                run.recompiled("attend", 3 + 4 * number, under=f"train::step {8 + 73 * rank}"),
                run.compiled("Évaluer", 40, 42.5, key={"flags": f"f{number}", "code": "c"}),
                run.remarked("GRAPH_BREAK", "forward", text="Two\nlines"),
                run.started("stuck", 90) if number == 1 else b"",
                more=run.member + field(7, rank + 1),
                whole=number != 1,
            )
    for number, text in enumerate(SQL_TRICKS):
        frames = [wire.scope(text), wire.compilation(text, time_s=10**9 + number)]
        wire.record(daemon, *frames, identity=2**64 - 1 - number, run=text, process=field(4, text))


FILTERS = [
    *(["--run", run] for run in ["r0", "old", "new", "all"]),
    *(["--kind", kind] for kind in ["compilation", "remark,loss", "pass", "unknown"]),
    *(["--annotation", prefix] for prefix in ["train", "train::step 8", "train::step 81", "t"]),
    *(["-g", pattern] for pattern in ["ATT", "att|stuck", "évaluer", "^gr.*K$", "^gr.*k$", "o.l"]),
    *(["-g", pattern] for pattern in [r"\d{2}", "^$", r"two\s+L", r"Two\s+l", "x{100}…"]),
    ["--name", HOSTILE],
    ["--name", "attend", "--name", "forward"],
    ["--since", "-20d"],
    ["--until", "-11d"],
    *([match] for match in ["rank=0", "rank!=1", "rank=", "rank!=", "framework=jax", "site="]),
    *([match] for match in ["compile_time_us=1000000", "compile_time_us!=1000000", "count!="]),
    *([match] for match in ["cause=shape", "cause!=FIRST", "warning=4242", "eager=no", "uid="]),
    *([match] for match in ["run_name=", "producer=ffffffffffffffff", "seq=2", "changed=yes"]),
    *([match] for match in ["global_jit_level=OFF", "single_gpu_jit_level=0", "flags!="]),
]
GROUPS = ["name", "kind", "rank", "host", "framework_version", "cause", "compile_count", "uid"]


def in_time_order(events):
    return sorted(events, key=lambda event: (event["time"], event["producer"], event["seq"]))


def test_every_answer_is_that_of_the_daemon(daemon, target):
    url, flags = target
    tell_history(daemon)
    forward(daemon, url, *flags)
    fleet = ["--fleet", url]

    everything = in_time_order(rows(daemon, "query", ALL_KINDS))
    assert rows(daemon, "query", ALL_KINDS, *fleet) == everything
    assert rows(daemon, "query", ALL_KINDS, "-n", 7, *fleet) == everything[-7:]
    assert rows(daemon, "query", ALL_KINDS, "-n", 7, "-r", *fleet) == everything[:-8:-1]
    assert rows(daemon, "query", "-n", 0, *fleet) == []

    generator = random.Random(8)
    pairs = [generator.choice(FILTERS) + generator.choice(FILTERS) for _ in range(25)]
    n_found = 0
    for filters in FILTERS + pairs:
        expected = in_time_order(rows(daemon, "query", *filters))
        assert rows(daemon, "query", *filters, *fleet) == expected, filters
        n_found += bool(expected)
    assert len(FILTERS) * 0.7 < n_found < len(FILTERS + pairs)

    for group in GROUPS:
        totals = ["query", "--count-by", group, *generator.choice([[], ["--run", "new"]])]
        assert rows(daemon, *totals, *fleet) == rows(daemon, *totals), totals

    for text in SQL_TRICKS:
        for flag in (
            f"--name={text}",
            f"--annotation={text}",
            f"--run={text}",
            f"framework={text}",
        ):
            names = [event["name"] for event in rows(daemon, "query", flag, *fleet)]
            assert text in names
            assert names == [event["name"] for event in rows(daemon, "query", flag)]

    for question in [
        ["runs"],
        ["runs", "-n", 2],
        ["runs", "-n", 2, "-r", "-o", "json"],
        ["runs", "-n", 1, "--name", "stuck"],
        ["runs", "--since", "-20d", "rank=1", "-o", "csv"],
        ["report", "--run", "new"],
        ["report", "--run", "r1", "-o", "json"],
        ["report", "--run", "last"],
        ["why", "attend", "--run", "new"],
        ["why", "Évaluer"],
        ["why", "--run", "old"],
        ["diff", "old", "new"],
        ["diff", "--run", "old"],
        ["diff", "--since", "-20d", "--run", "new"],
        ["diff", "--run", "new", "-o", "json"],
        ["check", "--run", "old", "--max-compilations", 100],
        ["check", "--run", "new", "--max-compilations", 3],
        ["check", "--run", "r1", "--max-compilations", 100],
        ["clusters", "--run", "all"],
        ["passes", "--run", "all"],
        ["sql", "SELECT run, count(*), max(seq) FROM events GROUP BY 1 ORDER BY 1"],
        ["report", "--run", "nonesuch"],
    ]:
        here = daemon.xlact(*question, status=None)
        there = daemon.xlact(*question, *fleet, status=here.returncode)
        assert (there.stdout, there.stderr) == (here.stdout, here.stderr), question
        assert here.stdout or "nonesuch" in question or question[0] == "check", here.stderr


def test_times_from_any_year_are_stored(daemon, target):
    url, flags = target
    years = range(1, 240)
    wire.record(daemon, *(wire.compilation("f", n, time_s=n * 31_600_000) for n in years))
    forward(daemon, url, *flags)
    assert [event["compile_count"] for event in rows(daemon, "query", "--fleet", url)] == [*years]


def test_events_are_described_by_what_their_process_said_last(daemon, fleet_url):
    job = daemon.start("job", "emit=1", "flush=60000", "wait", "describe=late.py", "emit=1")
    assert [job.line(), job.line()] == ["0", "waiting"]
    forward(daemon, fleet_url)
    assert [run["state"] for run in rows(daemon, "runs", "--fleet", fleet_url)] == ["running"]
    job.go_on()
    job.finish()
    forward(daemon, fleet_url)

    events = rows(daemon, "query", "framework=toy", "--fleet", fleet_url)
    assert [event["program"] for event in events] == ["late.py", "late.py"]
    assert [run["state"] for run in rows(daemon, "runs", "--fleet", fleet_url)] == ["complete"]


def test_a_process_whose_host_fell_silent_is_incomplete(daemon, clickhouse, database, fleet_url):
    forward(daemon, fleet_url)
    for run, age_s in [("lost", 4000), ("alive", 3000)]:
        started_us = (int(time.time()) - age_s - 1) * 10**6
        clickhouse.sql(
            f"INSERT INTO {database}.processes (run, producer, state, time_us, duration_us)"
            f" VALUES ('{run}', {age_s}, 'running', {started_us}, 1000000)"
        )
    states = {run["run"]: run["state"] for run in rows(daemon, "runs", "--fleet", fleet_url)}
    assert states == {"lost": "incomplete", "alive": "running"}
    recent = rows(daemon, "runs", "--since", "-1min", "--fleet", fleet_url)
    assert [run["run"] for run in recent] == ["alive"]


@pytest.mark.root
def test_a_run_is_the_callers_own_before_it_is_anothers(daemon, fleet_url):
    for uid, run in [(1001, "shared"), (1002, "shared"), (1002, "only")]:
        wire.record(daemon, wire.compilation(f"of {uid}"), uid=uid, run=run, identity=len(run))
    forward(daemon, fleet_url)

    def names(uid, *filters):
        return [
            row["name"] for row in rows(daemon.user(uid), "query", "--fleet", fleet_url, *filters)
        ]

    assert names(1001, "--run", "shared") == names(1001, "--run", "last") == ["of 1001"]
    assert names(1001, "--run", "only") == names(1003, "--run", "shared", "uid=1002") == ["of 1002"]
    refused = daemon.user(1003).xlact("report", "--run", "shared", "--fleet", fleet_url, status=1)
    assert "several users have a run 'shared'" in refused.stderr


def test_more_processes_than_one_question_holds_are_all_described(daemon, clickhouse, database):
    url = f"{clickhouse.url}?database={database}"
    forward(daemon, url)
    clickhouse.sql(
        f"INSERT INTO {database}.processes (producer, rank)"
        " SELECT bitNot(number), number FROM numbers(9999)"
    )
    clickhouse.sql(
        f"INSERT INTO {database}.events (producer, time_us, kind)"
        " SELECT bitNot(number), number, 'remark' FROM numbers(10000)"
    )
    ranks = [event.get("rank") for event in rows(daemon, "query", "--fleet", url)]
    assert ranks == [*range(9999), None]


def test_the_examples_of_the_page_run(room, launch, daemon):
    (server,) = launch(Server(room / "ch").configure())
    Run(daemon, "shown").process(wire.compilation("f"))
    shell, select, drop = examples.blocks("docs/fleet.md")
    script = shell.script.replace("http://clickhouse:8123", server.url)
    printed = daemon.run("bash", "-ec", script).stdout
    assert printed.count("shown") == 2
    assert printed.endswith(f" {socket.gethostname()}\n")
    assert server.rows(select.text) == [[socket.gethostname(), 0.001]]
    server.sql(drop.text.replace("202601", time.strftime("%Y%m", time.gmtime())))
    assert server.rows(select.text) == []


def test_runs_of_several_hosts_are_those_of_the_daemon(machine, fleet_url):
    """The second is stored in halves. The hosts' clocks differ, but they compiled the same."""
    runs = [("job", 0), ("job", 30), ("1a2b3c4d-29984717", 200), ("1a2b3c4d-29984718", 230)]
    ranks = [Rank(i % 2, run=run, skew=skew) for i, (run, skew) in enumerate(runs)]
    for rank in ranks:
        rank.compiled("f", 1, 10).compiled("g", 11, 1)
    daemon = machine.daemon(db=Store(Client(machine), ranks).path)
    forward(daemon, fleet_url)
    for question in (["runs"], ["runs", "-n", 1], ["report"], ["diff", "job", "last"]):
        assert rows(daemon, *question, "--fleet", fleet_url) == rows(daemon, *question)
    assert [(run["hosts"], run["compiling_us"]) for run in rows(daemon, "runs")] == [(2, 11e6)] * 2


def test_events_of_any_times_make_few_partitions(daemon, clickhouse, database, fleet_url):
    """Or one user's job could bring the host's forwarder to a crawl."""
    times_s = [10**9 + 2_700_000 * month for month in range(200)] + [4 * 10**9]
    wire.record(daemon, *(wire.compilation("f", time_s=time_s) for time_s in times_s))
    forward(daemon, fleet_url)
    forward(daemon, fleet_url, env={"XLACT_FORWARD_STATE": daemon.home / "forwarder"})
    parts = f"system.parts WHERE database = '{database}' AND table = 'events'"
    assert clickhouse.rows(f"SELECT uniq(partition) <= 2 FROM {parts}") == [[1]]
    for filters in ([], ["--until", "2005-01-01"]):
        assert rows(daemon, "query", *filters, "--fleet", fleet_url) == rows(
            daemon, "query", *filters
        )
