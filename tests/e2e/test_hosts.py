"""The answers about a run of several hosts and ranks."""

import json
import random

import pytest
from crews import Rank, Store

from harness import json_lines

S = 10**6


def alike(count, seconds=10, per_host=1, **facts):
    ranks = [Rank(i, f"n{i // per_host}", **facts) for i in range(count)]
    return [rank.compiled("step", 1, seconds) for rank in ranks]


def stragglers(person, ranks):
    found = Store(person, ranks).study()["stragglers"]
    return [(each.get("rank"), each["reason"], each["stall_us"] / S) for each in found]


def test_a_straggler_is_named_with_what_it_compiled_and_why(person):
    ranks = alike(8, per_host=2)
    ranks[5].recompiled("step", 12)
    for rank in ranks:
        rank.events[1]["site"] = "warm_up.py:2"
    store = Store(person, ranks)
    study = store.study()
    assert study["health"] == "problem"
    assert [(row["host"], row["longest_us"], row["compile_time_us"]) for row in study["hosts"]] == [
        ("n2", 22 * S, 32 * S),
        *((host, 10 * S, 20 * S) for host in ("n0", "n1", "n3")),
    ]
    assert [row["rank"] for row in study["ranks"]] == [5, 0, 1, 2, 3, 4, 6, 7]
    lines = store.text("report").splitlines()
    assert ", run job on 4 hosts, " in lines[1]
    assert lines[3:5] == [
        "1. [12.0 s] rank 5 on n2 is a straggler: it compiled for 22.0 s and the typical rank for "
        "10.0 s, so it may have stalled the others for 12.0 s",
        "   12 compilations of step (train.py:9), 12.0 s, that most others did not make; the first "
        "cause: shape of `x` changed on axis 0: 8 -> 9",
    ]
    assert "22.0 s 13 12 0 5 n2" in [" ".join(line.split()) for line in lines]


@pytest.mark.parametrize("count", [2, 3, 50])
def test_each_kind_of_straggler_is_told_from_the_others(person, count):
    def last_is(odd, **facts):
        others = [Rank(i).compiled("step", 1, 10, **facts) for i in range(count - 1)]
        return stragglers(person, [*others, odd])

    last = count - 1
    assert last_is(Rank(last).compiled("step", 1, 30)) == [(last, "slower", 20)]
    assert last_is(Rank(last).compiled("step", 1, 30), used_persistent_cache=True) == [
        (last, "missed_cache", 20)
    ]
    evaluating = Rank(last).compiled("step", 1, 10).compiled("evaluate", 50, 8)
    assert last_is(evaluating) == [(last, "unshared", 8)]
    repeating = Rank(last).compiled("step", 1, 10).compiled("step", 50, 4, cause="new_function")
    assert last_is(repeating) == [(last, "unshared", 4)]


@pytest.mark.parametrize("count", [2, 4, 300])
def test_nobody_is_named_for_noise_or_for_a_little_more(person, count):
    noise = random.Random(count)
    noisy = [Rank(i).compiled("step", 1, 20 * noise.lognormvariate(0, 0.15)) for i in range(count)]
    noisy[0].compiled("evaluate", 50, 0.8)
    assert stragglers(person, noisy) == []
    assert stragglers(person, [rank.recompiled("step", 9) for rank in alike(count)]) == []
    stages = [Rank(i).compiled(f"stage{i}", 1, noise.uniform(9, 12)) for i in range(count)]
    assert stragglers(person, stages) == []


def test_hosts_without_ranks_are_compared_and_helpers_are_not(person):
    hosts = [Rank(None, host).compiled("step", 1, 10) for host in ("a", "b", "c\x1b[2J")]
    hosts[2].recompiled("step", 5)
    assert "] host c\\x1b[2J is a straggler" in Store(person, hosts).text("report")
    helper = Rank(None, "n0").compiled("prepare", 1, 60)
    assert stragglers(person, [*alike(3), helper]) == []
    assert "spread" not in Store(person, [Rank(0, "n0").compiled("step", 1, 1), helper]).study()


@pytest.mark.parametrize(
    ("framework", "setting"),
    [
        ("jax", "JAX_COMPILATION_CACHE_DIR"),
        ("torch", "TORCHINDUCTOR_CACHE_DIR"),
        ("tensorflow", "--tf_xla_persistent_cache_directory"),
    ],
)
def test_a_shared_cache_saves_the_next_launch_what_one_host_spent(person, framework, setting):
    ranks = [Rank(i, skew=3 * i, framework=framework).compiled("step", 1, 2) for i in range(4)]
    ranks[0].compiled("evaluate", 50, 1)
    store = Store(person, ranks)
    cache = store.study()["shared_cache"]
    figures = ("programs", "compile_time_us", "next_launch_us", "this_launch_us")
    assert [cache[key] for key in figures] == [1, 8 * S, 2 * S, 0]
    assert "nothing off this one" in store.text("report") and setting in store.text("report")


def test_a_shared_cache_is_advised_only_where_it_would_help(person):
    def cache(*ranks):
        return Store(person, ranks).study().get("shared_cache")

    assert cache(*alike(2), Rank(2).compiled("step", 60, 7))["this_launch_us"] == 7 * S
    assert not cache(*alike(4, per_host=4))
    assert not cache(*alike(2), Rank(2).compiled("step", 1, 1, used_persistent_cache=True))
    assert not cache(*(Rank(i).compiled("step", 1, 9, size=i) for i in range(3)))
    assert not cache(*(Rank(i).compiled("step", 1, 9, error="no memory") for i in range(3)))


def test_a_thousand_ranks_on_differing_clocks_are_as_healthy_as_one(person):
    ranks = [Rank(i, f"n{i // 4}", skew=i // 4 % 50 / 10) for i in range(1000)]
    for rank in ranks:
        rank.compiled("step", 1, 0.5).compiled("step", 20, 0.25, size=3, cause="shape")
        rank.compiled("add", 30, 0, eager=True).compiled("add", 31, 0, 9, "shape", eager=True)
    store = Store(person, ranks)
    study = store.study()
    assert (study["health"], study["run"]["compiling_us"]) == ("healthy", 0.75 * S)
    assert [finding["kind"] for finding in study["findings"]] == ["recompilation"]
    assert len(store.text("report").splitlines()) < 35
    assert len(store.study("-n", "7")["ranks"]) == 7 and study["spread"]["ranks"] == 1000
    assert "in 1,000 processes (up to 2 in one)" in store.text("why")
    assert json.loads(store.text("runs", "-o", "json"))["hosts"] == 250
    assert store.text("runs").split()[3] == "hosts"

    budget = ("--max-compilations=2", "--max-compile-time=750ms", "--none-after=21s")
    assert store.text("check", *budget).startswith("Passed")
    failure = store.text("check", "--max-compilations=1", status=1)
    assert failure.startswith("FAILED: 2 compilations in rank 0 on n0, where the most allowed is 1")


def test_ranks_that_stall_in_turn_add_up(person):
    ranks = [Rank(i).compiled("step", 4 * i, 3, size=9 + i, cause="shape") for i in range(20)]
    study = Store(person, ranks).study()
    assert (study["health"], study["run"]["compiling_us"]) == ("problem", 60 * S)


def test_more_ranks_are_no_change_in_the_program(person):
    small, large = alike(2, run="small"), alike(16, run="large", skew=1000)
    store = Store(person, small + large)
    changes = json_lines(store.text("diff", "-o", "json", "small", "large"))
    assert [change["text"] for change in changes[1:]] == ["ranks: 2 -> 16"]
    store.text("check", "--run", "large", "--baseline", "small")
    large[9].recompiled("step", 2)
    failure = Store(person, small + large).text("check", "--baseline", "small", status=1)
    assert "1 -> 3 compilations in one process" in failure


def test_a_killed_job_has_one_finding_for_what_its_ranks_were_compiling(person):
    ranks = [rank.add("compilation_start", 90 - i, name="big") for i, rank in enumerate(alike(30))]
    (finding,) = Store(person, ranks).study()["findings"]
    assert finding["text"].endswith("after 39.0 s (rank 29 on n29); the same in 29 more")


@pytest.mark.unsanitized
def test_padding_and_cache_misses_outlast_the_room_for_samples(person):
    ranks = [rank.recompiled("step", 20) for rank in alike(1000)]
    for event in (event for rank in ranks for event in rank.events[1:]):
        event["cache_key"] = {"module": event["signature"]}
    study = Store(person, ranks).study()
    assert study["run"]["cache_misses"] == 21000
    assert study["functions"][0]["padding"]["text"].endswith("These figures are of one process.")


def test_it_takes_one_rank_to_write_a_cache_entry(person):
    def launch(run, skew):
        ranks = [Rank(i, run=run, skew=skew + i) for i in range(12)]
        others = "only process 0 writes to jax_compilation_cache_dir"
        for i, rank in enumerate(ranks):
            hit = run == "second" and i == 0
            facts = {"not_cached": others if i else None, "used_persistent_cache": hit}
            rank.compiled("step", 1, 5, cache_key={"module": "a"}, **facts)
        return ranks

    store = Store(person, launch("first", 0) + launch("second", 1000))
    assert store.study("--run", "first")["findings"] == []
    (miss,) = store.study("--run", "second")["functions"][0]["cache_misses"]
    assert miss["reason"].startswith("the last run had this entry, so this host cannot read it")


def eventful_run(choose, run, skew):
    """Few values, so that there are many ties, and more of some than the study keeps."""
    ranks = []
    for i in range(choose.randint(4, 9)):
        framework, flags = choose.choice(["jax", "torch"]), choose.choice(["a", "b"])
        rank = Rank(i, f"n{i // 2}", run, skew + i % 2, framework, program=f"{flags}.py")
        for step in range(choose.randint(20, 60)):
            at, name, text = step + choose.choice([0, 0, -2]), choose.choice("fgh"), str(step + i)
            place = {"site": f"t.py:{choose.randrange(200)}", "annotation": f"{name}::step {i}"}
            rank.add("compilation_start", at, name=choose.choice([name] * 9 + ["lost"]), **place)
            rank.add("pass", at, name=f"p{choose.randrange(99)}", pipeline="main", duration_us=5)
            rank.add("remark", at, name=name, warning="GRAPH_BREAK", debug_information=text)
            rank.add("jit_level", at, general_jit_level=choose.choice(["OFF", "ON_1", "ON_2"]))
            rank.add("hook", at, name="listener", error=text if run == "b" else None)
            cause = choose.choice(["first", "shape", "value", "unknown"])
            facts = {"detail": text, "cache_key": {"module": str(choose.randrange(20))}, **place}
            facts["error"] = choose.choice([None] * 9 + [text])
            facts["not_cached"] = choose.choice([None, text])
            rank.compiled(name, at, choose.choice([1, 1, 2]), choose.randrange(40), cause, **facts)
        ranks.append(rank)
    return ranks


@pytest.mark.parametrize("seed", range(3))
def test_no_answer_depends_on_how_processes_are_interleaved(person, seed):
    choose = random.Random(seed)
    starts = {"early": 0, "a": 1000, "b": 2000}
    ranks = [rank for run, at in starts.items() for rank in eventful_run(choose, run, at)]
    questions = [
        ("report", "--run=b", "--html=-"),
        *(
            (*question, "-n", "all", "-o", form)
            for form in ("short", "json")
            for question in (
                ("report", "--run=b"),
                ("report", "--run=a", "--name=f"),
                ("report", "--since=2027-01-01"),
                ("why", "--run=b"),
                ("diff", "a", "b"),
                ("runs",),
            )
        ),
        (
            "check",
            "--run=b",
            "--baseline=a",
            "--none-after=9s",
            "--forbid=all",
            "--max-recompiles=1",
        ),
    ]

    def answers(store):
        return [store.text(*each, status=int(each[0] == "check")) for each in questions]

    expected = answers(Store(person, ranks))
    assert all(expected)
    assert answers(Store(person, ranks[::-1])) == expected
    assert answers(Store(person, ranks, choose)) == expected


EARLY, LATE = "1a2b3c4d-29984717", "1a2b3c4d-29984718"


def test_a_launch_that_started_as_the_minute_turned_is_one_run(person):
    ranks = [Rank(i, run=LATE if i % 2 else EARLY, run_name="named") for i in range(4)]
    for rank in ranks:
        rank.compiled("step", 1, 10)
    ranks[3].recompiled("step", 12)
    store = Store(person, ranks)
    (run,) = json_lines(store.text("runs", "-o", "json"))
    assert (run["run"], run["hosts"], run["compilations"]) == (EARLY, 4, 16)
    for flag in (
        *(f"--run={name}" for name in (EARLY, LATE, "named", "last")),
        "--since=2026-01-01",
    ):
        study = store.study(flag)
        assert (study["run"]["run"], study["run"]["hosts"]) == (EARLY, 4)
        assert [each["rank"] for each in study["stragglers"]] == [3]
        assert len(json_lines(store.text("query", "--kind=compilation", "-o", "json", flag))) == 16
    store.text("check", "--run", EARLY, "--max-recompiles", 3, status=1)
    for number, name in enumerate((EARLY, LATE, "last")):
        saved = person.home / f"saved{number}.db"
        store.text("export", "--run", name, saved)
        assert "on 4 hosts" in person.xlact("report", "--db", saved).stdout


@pytest.mark.parametrize(
    "other",
    [{"rank": 0}, {"skew": 111}, {"run": "1a2b3c4d-29984719"}, {"run": "1a2b3c4e-29984718"}],
    ids=["same rank", "after its end", "two minutes on", "another address"],
)
def test_another_launch_is_no_half_of_it(person, other):
    store = Store(person, [Rank(0, run=EARLY), Rank(**{"rank": 1, "run": LATE, **other})])
    assert len(json_lines(store.text("runs", "-o", "json"))) == 2
    assert store.study("--run", EARLY)["run"]["processes"] == 1


def test_a_run_that_lacks_a_host_is_not_judged(person):
    ranks = alike(6, per_host=2)
    Store(person, ranks).text("check", "--max-compilations", 1)
    store = Store(person, ranks[:2] + ranks[4:])
    assert "no record of rank 2" in store.text("check", "--max-compilations", 1, status=1)
    assert store.study()["health"] == "unknown"
    store.text("check", "--max-compilations", 1, "--run", "last", "rank!=")
    Store(person, ranks[4:]).text("check", "--max-compilations", 1)
