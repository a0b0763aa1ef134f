"""`xlact why`, on a C compiler that gives libxlact its signatures."""

import csv
import random

import pytest

from harness import json_lines
from stories import Run


def call(daemon, lines):
    return daemon.xlact("run", "--", "jit", stdin="".join(f"{line}\n" for line in lines))


def why(daemon, *arguments):
    return json_lines(daemon.xlact("why", "-o", "json", *arguments).stdout)


def test_the_first_lines_are_the_answer(daemon):
    ragged = [f"attend tokens:i32:8,{n} mask:bool:8,{n} w:f32:64" for n in range(17, 41)]
    done = call(daemon, ["init", "update rate=1", "update rate=0.5", *ragged])
    assert done.stderr.endswith("; 1 remark. attend compiled 24 times: see `xlact why attend`\n")
    assert daemon.xlact("why").stdout.splitlines() == [
        "attend (main.c:41) compiled 24 times, 240 ms, under train::step",
        "  23 x shape of `tokens` changed on axis 1: 17, 18, 19, 20, 21 ... 40",
        "  Padding axis 1 of `tokens` and `mask` to 24 or 40 leaves 2 compilations and saves about"
        " 220 ms, for 22% more elements in the shapes seen.",
        "  Pad to a few fixed sizes, and mask the padding.",
        "",
        "update (main.c:41) compiled 2 times, 20.0 ms, under train::step",
        "  1 x value of `rate` changed: 1, 0.5",
        "  Pass it as data, so that it is no constant of the compiled code.",
        "",
        "1 other function compiled just once, in 10.0 ms.",
    ]
    assert daemon.xlact("why", "--db", daemon.db).stdout == daemon.xlact("why").stdout
    rows = csv.DictReader(daemon.xlact("why", "-o", "csv", "--all").stdout.splitlines())
    assert [(row["name"], row["lost_us"]) for row in rows] == [
        ("attend", "230000"),
        ("update", "10000"),
        ("init", "0"),
    ]


def test_an_event_carries_its_signature_cause_and_change(daemon):
    parameters = " ".join(f"p[{i}]:f32:{4 + i % 2}" for i in range(40))
    call(daemon, [f"f {parameters} x:f32:{n},8 mode=a:b" for n in (16, 24)])
    first, second = daemon.events()
    assert (first["cause"], first["eager"], first["definition"]) == ("first", False, "model.c:7")
    assert second["signature"].splitlines() == [
        "x: f32[24,8]",
        "mode = a:b",
        "p[0] and 19 more: f32[4]",
        "p[1] and 19 more: f32[5]",
    ]
    assert second["detail"] == "shape of `x` changed on axis 0: 16 -> 24"
    assert second["changes"] == [
        {"cause": "shape", "what": "x", "where": "axis 0", "before": "16", "after": "24"}
    ]
    assert daemon.counts("cause") == {"first": 1, "shape": 1}
    assert daemon.sql("SELECT cause, compile_count FROM compilations") == [
        ("first", 1),
        ("shape", 2),
    ]
    assert [event["name"] for event in daemon.events("--kind", "compilation_start")] == ["f", "f"]


def pad(shapes, padding):
    padded = {path: list(shape) for path, shape in shapes.items()}
    for axis in padding["axes"]:
        for path in axis["arguments"]:
            size = shapes[path][axis["axis"]]
            padded[path][axis["axis"]] = min(b for b in axis["buckets"] if b >= size)
    return padded


@pytest.mark.parametrize("seed", range(8))
def test_padding_leaves_as_many_compilations_as_it_promises(daemon, seed):
    rng = random.Random(seed)
    longest = rng.choice([12, 100, 5000])
    calls = []
    for _ in range(rng.randint(20, 200)):
        rows, length = rng.choice([32] * 9 + [rng.randint(1, 31)]), rng.randint(2, longest)
        shapes = {"x": [rows, length], "labels": [rows, length - 1], "w": [7, 7]}
        calls.append(
            (
                shapes,
                rng.choice(["f32", "f32", "bf16"]),
                rng.random() < 0.2,
                rng.randrange(1 + seed % 3),
            )
        )

    def line(shapes, dtype, train, instance):
        arrays = (f"{path}:{dtype}:{','.join(map(str, shape))}" for path, shape in shapes.items())
        return f"step@{instance} {' '.join(arrays)} train={train}"

    call(daemon, [line(*each) for each in calls])
    (before,) = why(daemon)
    padding = before["padding"]
    call(daemon, [line(pad(shapes, padding), *rest) for shapes, *rest in calls])
    (after,) = why(daemon, "step")
    assert after["compilations"] == padding["compilations"] < before["compilations"]
    assert before["compile_time_us"] - after["compile_time_us"] == padding["saved_us"]


def test_a_short_last_batch_is_padded_to_the_full_one_and_raises_no_storm(daemon):
    call(daemon, [f"step x:f32:{rows},8" for rows in (100, 100, 37)])
    assert why(daemon)[0]["padding"]["axes"] == [{"arguments": ["x"], "axis": 0, "buckets": [100]}]
    assert daemon.events("--kind", "remark") == []


def test_an_input_that_the_compiler_derived_is_not_for_the_caller_to_pad(daemon):
    call(daemon, [f"step x:f32:{n} <flat>:f32:{n * n}" for n in range(1, 6)])
    padding = why(daemon)[0]["padding"]
    assert (padding["axes"][0]["arguments"], len(padding["axes"])) == (["x"], 1)
    assert padding["compilations"] == 1
    call(daemon, [f"step x:f32:8 <where>:f32:{n}" for n in range(1, 6)])
    assert "padding" not in why(daemon)[0]


def test_no_padding_is_promised_where_a_value_follows_the_shape(daemon):
    call(daemon, [f"step x:f32:{n} length={n}" for n in range(5)])
    assert "padding" not in why(daemon)[0]


def test_a_name_finds_the_last_run_that_compiled_it(daemon):
    call(daemon, ["f x:f32:1", "f x:f32:2"])
    call(daemon, ["g"])
    assert daemon.xlact("why").stdout.startswith("Nothing recompiled.\n1 function compiled just")
    assert why(daemon, "f")[0]["compilations"] == 2
    assert "no compilation has that name" in daemon.xlact("why", "h", status=1).stderr


def test_each_process_may_compile_once_and_a_repeat_without_a_signature_is_unknown(daemon):
    daemon.xlact("run", "--", "sh", "-c", "job emit=1; job emit=1")
    assert why(daemon) == []
    daemon.xlact("run", "--", "sh", "-c", "job emit=3; job emit=1")
    (function,) = why(daemon)
    assert (function["recompilations"], function["causes"][0]["text"]) == (2, "2 x cause unknown")


def test_names_and_values_reach_the_terminal_as_text(daemon):
    done = call(daemon, [f"a\x1b[2J$(b) v=\x1b]0;{n}" for n in range(3)])
    assert done.stderr.endswith("see `xlact why`\n")
    for command in ("why", "report", "runs"):
        assert "\x1b" not in daemon.xlact(command).stdout + done.stderr


def test_padding_says_so_if_the_compiler_gave_up_before_all_sizes_were_seen(daemon):
    run = Run(daemon, "a")
    frames = [
        run.compiled("f", n, n + 1, "shape" if n > 1 else "first", signature=f"x: f32[{n}]")
        for n in (1, 2, 3)
    ]
    run.process(*frames, run.remarked("RECOMPILE_LIMIT", "f"))
    text = daemon.xlact("why").stdout
    assert "gave up on it (RECOMPILE_LIMIT)" in text and "Later sizes went unseen" in text


def test_a_function_that_is_only_retraced_is_ranked_by_its_last_storm(daemon):
    run = Run(daemon, "a")
    storms = [
        run.remarked("RECOMPILE_STORM", "step", text=f"{n} traces took {n}00 ms; the cause")
        for n in (10, 40)
    ]
    run.process(run.recompiled("f", 3), *storms)
    assert [(row["name"], row["lost_us"]) for row in why(daemon)] == [
        ("step", 4_000_000),
        ("f", 2_000_000),
    ]
    assert daemon.xlact("why", "step").stdout.splitlines() == [
        "step (train.py:5) keeps being traced",
        "  40 traces took 4000 ms; the cause",
    ]


KEY = {"computation": "c1", "XLA flags": "f1", "jaxlib version": "v1"}


@pytest.mark.parametrize(
    ("before", "run", "after", "reason"),
    [
        (
            {},
            {"flags": "XLA_FLAGS=--fast"},
            {"key": {**KEY, "XLA flags": "f2"}},
            "its key differs from the last run's in XLA flags (none -> XLA_FLAGS=--fast)",
        ),
        (
            {},
            {"version": "2.0"},
            {"key": {**KEY, "computation": "c2", "jaxlib version": "v2"}},
            "its key differs from the last run's in computation and jaxlib version (1.0 -> 2.0)",
        ),
        (
            {},
            {},
            {"key": {**KEY, "computation": "c2"}, "signature": "x: f32[9]"},
            "the last run did not compile it for these arguments, and its key differs from the "
            "last run's in computation",
        ),
        ({"not_cached": "too quick"}, {}, {}, "the entry was never written: too quick"),
        ({}, {}, {}, "the last run had this entry, so it has been removed since"),
        ({}, {"program": "other.py"}, {}, "no earlier run of this program used the cache"),
    ],
)
def test_a_miss_in_the_persistent_cache_is_set_beside_the_last_run(
    daemon, before, run, after, reason
):
    older, last, this = Run(daemon, "a"), Run(daemon, "b"), Run(daemon, "c", **run)
    older.process(older.compiled("step", 1, 2, key={"computation": "long ago"}))
    last.process(last.compiled("step", 1, 2, key=KEY, **before))
    this.process(this.compiled("step", 1, 2, **{"key": KEY, **after}))
    assert [miss["reason"] for miss in why(daemon, "step")[0]["cache_misses"]] == [reason]
