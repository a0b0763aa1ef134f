"""`xlact check`, the gate."""

import pytest

import wire
from harness import json_lines
from stories import Run


@pytest.fixture
def usual(daemon):
    """5 compilations of the user's, one of them a hit in the cache, and 3 of eager code."""
    run = Run(daemon, "usual").launcher()
    run.process(
        run.recompiled("add", 3, start=1, eager=True, under="eval"),
        run.compiled("init", 4, 5, hit=True),
        run.recompiled("step", 3, start=10, line=41, under="train::step 0"),
        run.compiled("step", 60, 61, "dtype", line=41, under="train::step 812::forward"),
        run.remarked("GRAPH_BREAK", "step", line=43),
    )
    return daemon


@pytest.mark.parametrize(
    ("option", "enough", "too_little", "offender"),
    [
        ("--max-compilations", "5", "4", "step (train.py:41) compiled 4 times"),
        ("--max-compile-time", "8s", "7.9s", "step (train.py:41) compiled 4 times"),
        ("--max-recompiles", "3", "2", "step (train.py:41) recompiled 3 times"),
        ("--none-under", "eval", "train::step 812", "step (train.py:41) compiled 1 time under"),
        ("--none-under", "step 81", "forward", "step (train.py:41) compiled 1 time under"),
        ("--none-under", "tra", "train::step", "step (train.py:41) compiled 4 times under"),
        ("--none-after", "1min", "59s", "step (train.py:41) compiled 1 time after 59s"),
        ("--none-after", "step 812", "step 811", "first under train::step 812::forward"),
        ("--forbid", "recompile_storm", "SLOW_OPERATION,graph_break", "step (train.py:43)"),
        ("--forbid", "2", "all", "step (train.py:43): GRAPH_BREAK is forbidden"),
    ],
)
def test_each_budget_passes_at_its_limit_and_names_the_offender_past_it(
    usual, option, enough, too_little, offender
):
    assert usual.xlact("check", option, enough).stdout.startswith("Passed")
    done = usual.xlact("check", option, too_little, "--db", usual.db, status=1)
    assert done.stdout.startswith("FAILED") and offender in done.stdout


@pytest.mark.parametrize(
    ("option", "value", "meant"),
    [
        ("--name", "stpe", "step"),
        ("--name", "attend", None),
        ("--none-under", "trai", "train::step"),
        ("--none-under", "Train", "train::step"),
        ("--none-under", "froward", "train::step 812::forward"),
        ("--none-under", "forwerd", "train::step 812::forward"),
        ("--none-under", "step=812", "train::step 812"),
        ("--none-under", "step 0812", "train::step 812"),
        ("--none-under", "train::steps 812", "train::step 812"),
        ("--none-under", "train::step::forward", "train::step 812::forward"),
        ("--none-after", "setp 2", "train::step"),
        ("--annotation", "trian", "train::step"),
        ("--annotation", "step", "train::step"),
    ],
)
def test_a_misspelt_name_does_not_pass(usual, option, value, meant):
    for source in [], ["--db", usual.db]:
        done = usual.xlact("check", option, value, "-o", "json", *source, status=1)
        [breach] = json_lines(done.stdout)
        assert breach["rule"] == "spelling" and f"{option} '{value}'" in breach["text"]
        assert f"is '{meant}" in breach["text"] if meant else "meant" not in breach["text"]


def test_what_is_only_quiet_passes(daemon):
    run = Run(daemon, "a").launcher()
    scopes = ["stage_a", "eval", "layer1", "step 1"]
    run.process(*(run.compiled("f", i, i + 1, under=scope) for i, scope in enumerate(scopes)))
    for quiet in "stage_b", "val", "layer2", "layer", "serve", "step 2":
        daemon.xlact("check", "--none-under", quiet)
    none = ["check", "--max-compilations", "0", "--name", "f"]
    daemon.xlact(*none, "--annotation", "serve")
    daemon.xlact(*none, "--run", "a", "--since", f"@{run.start_s + 10}")
    assert "--name 'g'" in daemon.xlact("check", "--name", "f", "--name", "g", status=1).stdout


def test_a_recompile_counts_though_the_filters_leave_out_the_first_compilation(usual):
    done = usual.xlact("check", "--max-recompiles", "0", "-g", "step 812", status=1)
    assert "step (train.py:41) recompiled 1 time," in done.stdout


def test_no_worse_than_a_baseline(usual):
    better = Run(usual, "better").launcher()
    better.process(better.recompiled("step", 4, each=9, line=50))
    usual.xlact("check", "--baseline", "usual")

    done = usual.xlact("check", "--run", "usual", "--baseline", "better", "-o", "json", status=1)
    assert [(row["name"], row["site"]) for row in json_lines(done.stdout)] == [
        ("init", "train.py:1"),
        ("step", "train.py:43"),
    ]
    worse = Run(usual, "worse").launcher()
    worse.process(worse.recompiled("step", 5, line=50))
    assert "4 -> 5 compilations" in usual.xlact("check", "--baseline", "usual", status=1).stdout


def test_a_baseline_is_another_whole_run_and_a_remark_at_a_new_line_is_worse(usual):
    assert "the very run" in usual.xlact("check", "--baseline", "usual", status=1).stdout
    run = Run(usual, "later").launcher()
    run.process(run.remarked("GRAPH_BREAK", "step", line=44))
    usual.xlact("check", "--since", f"@{run.start_s}", "--baseline", "usual")
    run.process(run.remarked("GRAPH_BREAK", "step", line=47))
    assert "GRAPH_BREAK" in usual.xlact("check", "--baseline", "usual", status=1).stdout


def test_what_fails_again_and_again_recompiles_and_a_lone_unknown_does_not(daemon):
    run = Run(daemon, "a").launcher(status=1)
    failures = [run.compiled("broken", i, i + 1, error="no") for i in range(3)]
    run.process(run.compiled("late", 5, 6, "unknown"), *failures)
    done = daemon.xlact("check", "--max-recompiles", "0", "-o", "json", status=1)
    assert [row["name"] for row in json_lines(done.stdout)] == ["broken"]
    assert "exit status 1" in daemon.xlact("check").stdout


def refusal(daemon, *arguments):
    done = daemon.xlact("check", "--max-compilations", "1000000", *arguments, status=1)
    return done.stdout + done.stderr


def test_it_never_passes_a_run_that_does_not_exist_or_that_nothing_attached_to(daemon):
    assert "no run 'last'" in refusal(daemon)
    daemon.xlact("run", "--", "true")
    assert "nothing attached" in refusal(daemon)
    assert "no run 'typo'" in refusal(daemon, "--run", "typo")
    assert "no run matches" in refusal(daemon, "--pid", "1")


def test_it_never_passes_a_partial_record(daemon):
    run = Run(daemon, "lossy").launcher()
    run.process(run.compiled("step", 1, 2), wire.chunk(9))
    assert "7 events LOST" in refusal(daemon, "--name", "step")

    Run(daemon, "cut").launcher().process(whole=False)
    assert "1 process is incomplete" in refusal(daemon)

    run = Run(daemon, "blind").launcher()
    run.process(run.event(wire.HOOK, b"", 1, "listener", details=wire.field(4, "no such symbol")))
    assert "went unrecorded" in refusal(daemon, "--annotation", "train")

    Run(daemon, "killed").launcher(status=137).process()
    assert "a signal ended it" in refusal(daemon)

    run = Run(daemon, "stuck").launcher()
    run.process(run.started("huge", 1))
    assert "huge (train.py:9) never finished" in refusal(daemon)

    run = Run(daemon, "whole").launcher().process()
    daemon.xlact("check")
    assert "the baseline cannot be judged" in refusal(daemon, "--baseline", "lossy")


def test_it_never_passes_a_run_that_retention_has_cut(machine):
    daemon = machine.daemon("--max-size", "1M")
    daemon.xlact("run", "--", "job", "emit=100000", "flush=60000")
    assert "removed by retention" in refusal(daemon)


def test_a_run_that_goes_on_passes_only_when_that_is_asked_for(daemon):
    job = daemon.start("job", "emit=1", "flush=30000", "wait")
    job.line()
    assert "still running" in refusal(daemon)
    daemon.xlact("check", "--running")
    job.go_on()
    job.finish()
    daemon.xlact("check", "--max-compilations", "1")


def test_a_process_that_outlives_the_command_keeps_the_run_going_if_it_has_compiled(daemon):
    Run(daemon, "a").launcher().process()
    with wire.Connection(daemon, wire.producer(run="a") + wire.chunk(1)) as straggler:
        daemon.xlact("check", "--run", "a")
        straggler.sendall(wire.compilation("step"))
        assert "still running" in refusal(daemon, "--run", "a")


@pytest.mark.parametrize(
    ("option", "value"),
    [("--max-compilations", "-1"), ("--forbid", "GRAPH_BRAKE"), ("--none-after", "soon")],
)
def test_a_budget_that_makes_no_sense_is_named(daemon, option, value):
    assert value in daemon.xlact("check", option, value, status=2).stderr
