"""`runs`, `report` and `diff`."""

import json
import random

import pytest

import wire
from harness import eventually, json_lines
from stories import Run


def report(daemon, *arguments):
    return json.loads(daemon.xlact("report", "-o", "json", *arguments).stdout)


def test_runs_gives_each_ones_name_program_length_status_and_share(daemon):
    run = Run(daemon, "a", "base").launcher(until=50, status=3)
    run.process(run.recompiled("step", 10), until=49)
    daemon.xlact("run", "--", "job", "emit=2", "kill", status=-9)
    daemon.xlact("run", "--", "true")
    running = daemon.start("job", "emit=1", "flush=30000", "wait")
    running.line()

    rows = json_lines(daemon.xlact("runs", "-o", "json").stdout)
    assert [(r["program"], r["state"], r.get("exit_status"), r["compilations"]) for r in rows] == [
        ("job", "running", None, 1),
        ("true", "complete", 0, 0),
        ("job", "complete", 137, 2),
        ("train.py", "complete", 3, 10),
    ]
    words = daemon.xlact("runs", "--name", "step", "-r", "-n", "1").stdout.splitlines()[1].split()
    assert " ".join(words[:3] + words[6:]) == "a base train.py 50.0 s 3 10 10.0 s 20%"


def test_the_run_that_starts_the_personal_daemon_holds_its_compilations(person):
    person.xlact("run", "--", "job", "emit=1")
    run = report(person)["run"]
    assert 0 < run["compiling_us"] <= run["wall_us"]


@pytest.mark.root
def test_a_user_sees_only_their_own_runs(daemon):
    daemon.job("emit=1")
    assert "no runs match" in daemon.user(1234).xlact("runs").stderr


def test_the_verdict_comes_first_and_findings_go_by_cost(daemon):
    run = Run(daemon, "a").launcher()
    run.process(
        run.recompiled("cheap", 3, start=1, cause="value", line=2),
        run.recompiled("dear", 6, start=10, each=10, line=3, under="train::step 4"),
        run.compiled("broken", 80, 85, line=4, error="no such op"),
        run.remarked("GRAPH_BREAK", "dear"),
    )
    lines = daemon.xlact("report").stdout.splitlines()
    assert (
        lines[0] == "Compilation is a problem: 10 compilations took 1 min 8 s of 1 min 40 s (68%)."
    )
    assert [line for line in lines if line[:1].isdigit()] == [
        "1. [50.0 s] dear (train.py:3) compiled 6 times, 1 min 0 s, under train::step",
        "2. [5.0 s] broken (train.py:4) failed to compile 1 time",
        "3. [2.0 s] cheap (train.py:2) compiled 3 times, 3.0 s",
        "4. dear (train.py:5): GRAPH_BREAK",
    ]
    assert all(f.get("remedy") for f in report(daemon)["findings"] if f["kind"] != "failure")
    assert daemon.xlact("report", "--db", daemon.db).stdout.splitlines() == lines


def test_a_healthy_run_gets_a_short_report_that_says_so(daemon):
    run = Run(daemon, "a").launcher()
    eager = [run.compiled("add", i, i + 0.01, "shape", eager=True) for i in range(1, 20)]
    run.process(*eager, run.compiled("step", 20, 21, hit=True))
    lines = daemon.xlact("report").stdout.splitlines()
    assert lines[0].startswith("Compilation is healthy: 20 compilations")
    assert lines[2:] == ["The persistent cache had 1 hit and 0 misses."]


def test_overlaps_count_once_and_totals_agree_with_a_sum_over_the_events(daemon):
    rng = random.Random(0)
    run = Run(daemon, "a").launcher(until=900)
    busy = set()
    for _ in range(4):
        frames = []
        for _ in range(60):
            start, length = rng.randrange(-5, 880), rng.randint(6, 12)
            under = f"{rng.choice(['train', 'eval'])}::step {rng.randrange(9)}"
            cause = rng.choice(["first", "shape"])
            frames.append(
                run.compiled(rng.choice("fgh"), start, start + length, cause, under=under)
            )
            busy |= set(range(max(start, 0), start + length))
        run.process(*frames, until=900)

    events, study = daemon.events(), report(daemon)

    def total(wanted):
        return sum(event["compile_time_us"] for event in events if wanted(event))

    assert study["run"]["compiling_us"] == len(busy) * 10**6 < study["run"]["wall_us"]
    assert study["run"]["compile_time_us"] == total(lambda e: True) > study["run"]["wall_us"]
    assert {f["name"]: (f["compile_time_us"], f["lost_us"]) for f in study["functions"]} == {
        name: (
            total(lambda e, name=name: e["name"] == name),
            total(lambda e, name=name: e["name"] == name and e["cause"] == "shape"),
        )
        for name in "fgh"
    }
    assert {
        (outer["scope"], inner["scope"]): inner["compile_time_us"]
        for outer in study["annotations"]["children"]
        for inner in outer["children"]
    } == {
        (scope, "step"): total(lambda e, scope=scope: e["annotation"].startswith(scope))
        for scope in ("train", "eval")
    }


def test_one_command_says_why_a_step_was_slow(daemon):
    run = Run(daemon, "a").launcher()
    run.process(
        run.compiled("step", 1, 2, under="train::step 81"),
        run.compiled("step", 10, 19, "dtype", under="train::step 812"),
        run.compiled("step", 30, 31, "shape", under="train::step 8120"),
    )
    assert "9.0 s, under train::step 812\n" in daemon.xlact("report").stdout
    lines = daemon.xlact("report", "--annotation", "train::step 812").stdout.splitlines()
    assert lines[0].startswith(
        "Time there went to compiling step (train.py:1): 1 compilation took 9.0 s"
    )
    assert lines[3:5] == [
        "1. [9.0 s] step (train.py:1) compiled once, 9.0 s, under train::step",
        "   1 x dtype",
    ]


def test_a_step_that_was_slow_for_a_first_compilation_names_the_function(daemon):
    run = Run(daemon, "a").launcher()
    run.process(run.compiled("evaluate", 10, 40, line=5, under="train::step 812"))
    assert "compiling evaluate (train.py:5)" in report(daemon, "-g", "step 812$")["verdict"]
    assert report(daemon, "-g", "step 813$")["verdict"] == "Nothing compiled there."


def test_ranks_that_lose_the_same_second_lose_it_once(daemon):
    run = Run(daemon, "a").launcher()
    for _ in range(8):
        run.process(run.recompiled("step", 3, each=0.5))
    assert report(daemon)["health"] == "minor"


def test_the_commands_of_one_scheduler_job_are_told_apart_by_name(daemon):
    for name, command in (("a", "job emit=3"), ("b", "job emit=4")):
        daemon.xlact("run", "--name", name, *command.split(), env={"SLURM_JOB_ID": 77})
    assert report(daemon)["run"]["compilations"] == 4
    assert report(daemon, "--run", "77")["run"]["compilations"] == 7
    assert "compiled 4 times" in daemon.xlact("why", "step").stdout
    assert daemon.xlact("diff").stdout.startswith("Changed: 3 -> 4 compilations")
    daemon.xlact("run", "--name", "c", "true", env={"SLURM_JOB_ID": 77})
    for filters in ((), ("--run", "77")):
        assert "nothing attached" in daemon.xlact("check", *filters, status=1).stdout


def test_a_compilation_that_never_ended_is_told_from_one_in_progress(daemon):
    run = Run(daemon, "a").launcher(status=137)
    run.process(run.started("init", 1), run.compiled("init", 1, 2), run.started("huge", 40))
    (finding,) = report(daemon)["findings"]
    assert (
        finding["text"]
        == "huge (train.py:9) never finished compiling: its process ended after 1 min 0 s"
    )

    start = wire.event(wire.START, b"", more=wire.details("slow"))
    with wire.Connection(daemon, wire.producer(run="b") + wire.chunk(1) + start):
        (finding,) = eventually(
            lambda: report(daemon)["run"]["run"] == "b" and report(daemon)["findings"]
        )
        assert finding["text"].startswith("slow is compiling now, and has been for")


def test_a_run_that_lost_events_is_not_called_healthy(daemon):
    run = Run(daemon, "a").launcher()
    run.process(run.compiled("step", 1, 2), wire.chunk(7))
    study = report(daemon)
    assert study["health"] == "unknown" and "5 events LOST" in study["verdict"]
    assert "5 events LOST" in daemon.xlact("why").stderr
    assert "5 events LOST" in daemon.xlact("diff", "a", "a").stdout


def test_diff_matches_functions_whose_lines_and_generated_names_moved(daemon):
    a = Run(daemon, "a", "monday").launcher()
    a.process(
        a.compiled("<lambda>", 1, 2, line=10),
        a.recompiled("<lambda>", 2, line=20),
        a.compiled("cluster_3", 20, 21),
        a.compiled("step", 30, 31, line=30),
        a.compiled("gone", 40, 41),
        a.remarked("SLOW_OPERATION", "Svd", line=5),
    )
    Run(daemon, "between", program="other.py").process()
    b = Run(daemon, "b", version="2.0", flags="XLA_FLAGS=--x").launcher()
    b.process(
        b.compiled("<lambda>", 1, 2.05, line=20),
        b.recompiled("<lambda>", 2, line=35),
        b.compiled("cluster_7", 20, 21),
        b.recompiled("step", 5, start=30, line=44, cause="dtype"),
        b.compiled("fresh", 40, 42),
        b.remarked("SLOW_OPERATION", "Svd", line=8),
        b.remarked("GRAPH_BREAK", "step"),
    )
    text = daemon.xlact("diff").stdout
    assert text.split("\n\n")[0].splitlines()[1:] == [
        "  framework version: 1.0 -> 2.0",
        "  flags: none -> XLA_FLAGS=--x",
        "  step (train.py:44): 1 -> 5 compilations, 1.0 s -> 5.0 s; dtype 0 -> 4",
        "    now 4 x dtype",
        "  fresh (train.py:1) appeared: 0 -> 1 compilation, 0 us -> 2.0 s",
        "  gone (train.py:1) vanished: 1 -> 0 compilations, 1.0 s -> 0 us",
        "  GRAPH_BREAK of step (train.py:5): 0 -> 1",
    ]
    assert text.startswith("Changed: 6 -> 10 compilations")
    assert daemon.xlact("diff", "monday", "b", "--db", daemon.db).stdout == text
    assert daemon.xlact("diff", "b", "last").stdout.startswith("Nothing changed")
    assert "no run 'tuesday'" in daemon.xlact("diff", "tuesday", status=1).stderr


def test_times_choose_the_run_to_compare_with(daemon):
    runs = [Run(daemon, name) for name in "abcd"]
    for count, run in enumerate(runs, 1):
        run.process(run.recompiled("step", count))
    at_b = f"@{runs[1].start_s}"
    for filters, count in (((), 3), (("--since", at_b), 2), (("--until", at_b), 2)):
        assert daemon.xlact("diff", *filters).stdout.startswith(f"Changed: {count} -> 4 ")


def test_diff_takes_no_function_for_its_neighbour(daemon):
    def clusters(*counts):
        return [
            wire.compilation(f"cluster_{n}", i + 1) for n, count in counts for i in range(count)
        ]

    a, b = Run(daemon, "a"), Run(daemon, "b")
    a.process(
        a.recompiled("<lambda>", 5, line=10),
        a.compiled("<lambda>", 1, 2, line=20),
        *clusters((0, 1), (1, 5)),
    )
    b.process(b.recompiled("<lambda>", 5, line=20), *clusters((1, 1), (2, 5)))
    changes = json_lines(daemon.xlact("diff", "-o", "json").stdout)[1:]
    assert [(change["site"], change["change"]) for change in changes] == [
        ("train.py:10", "vanished"),
        ("train.py:20", "changed"),
    ]


def test_diff_names_a_change_in_clustering_and_the_jit_level(daemon):
    for run, level, nodes in (("a", 2, 12), ("b", -1, 0)):
        clusters = wire.field(3, wire.field(1, "cluster_0")) if nodes else b""
        summary = wire.field(3, wire.field(2, nodes) + clusters)
        events = (
            wire.event(wire.JIT_LEVEL, wire.field(3, level)),
            wire.event(wire.CLUSTERING, summary),
        )
        wire.record(daemon, *events, identity=ord(run), run=run)
    changes = json_lines(daemon.xlact("diff", "a", "b", "-o", "json").stdout)
    assert [change["text"] for change in changes[1:]] == [
        "JIT level: ON_2 -> OFF",
        "clusters: 1 -> 0",
        "clustered nodes: 12 -> 0",
    ]
