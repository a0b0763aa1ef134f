"""Inputs so wide that the answers take short cuts, which must not show."""

import json
import re

import pytest

import wire
from harness import json_lines


def compiled_once(name, time_us, cached=False):
    fields = [wire.field(1, name), wire.field(2, 1), wire.field(3, time_us), wire.field(5, cached)]
    return wire.event(wire.COMPILATION, b"".join(fields))


def test_functions_that_are_not_listed_are_still_counted(daemon):
    times = [1000 * (1 + i * 7 % 4) for i in range(200)]
    once = [compiled_once(f"f{i}", time, cached=i % 2) for i, time in enumerate(times)]
    wire.record(daemon, *once, wire.compilation("f0", count=2))

    every = json.loads(daemon.xlact("report", "-o", "json").stdout)
    assert len(every["functions"]) == 200 and "unlisted" not in every

    lines = daemon.xlact("report", "--all", "-n", "30").stdout.splitlines()
    names = [line.split()[-1] for line in lines if re.search(r"  f\d+$", line)]
    assert names == [f"f{i}" for i in range(200) if times[i] == 4000][:30]
    assert "  and 170 more: see -n all" in lines
    assert "The persistent cache had 100 hits and 0 misses." in lines
    assert daemon.xlact("why").stdout.splitlines()[-2:] == [
        "199 other functions compiled just once, in 499 ms.",
        "Of these, 100 hit the persistent cache.",
    ]
    assert len(json_lines(daemon.xlact("why", "--all", "-o", "json").stdout)) == 200


@pytest.mark.parametrize(
    "filters, wanted",
    [
        (["--name", "step_7"], [7]),
        (["name=absent", "name=step_2999"], [2999]),
        ([*(f"name=absent{i}" for i in range(9)), "name=step_5"], [5]),
        (["--annotation", "step 2999"], [2999]),
        (["--annotation", "é"], [3001]),
        (["--annotation", "absent"], []),
        (["annotation=absent", "annotation="], [3002]),
        (["name!=absent", "annotation=step 8"], [8]),
    ],
)
def test_a_block_is_skipped_only_if_nothing_in_it_matches(daemon, filters, wanted):
    daemon.job("distinct=3000", "push=é\U0010ffff", "emit=1", "pop", "emit=1", "flush=60000")
    assert [event["compile_count"] for event in daemon.events(*filters)] == wanted


def test_the_largest_of_many_clusters_are_shown(daemon):
    sizes = [1 + i * 37 % 1500 for i in range(3000)]
    clusters = [wire.field(1, f"c{i}") + wire.field(2, size) for i, size in enumerate(sizes)]
    summary = b"".join(wire.field(3, cluster) for cluster in clusters)
    wire.record(daemon, wire.event(wire.CLUSTERING, wire.field(3, summary)))

    rows = json_lines(daemon.xlact("clusters", "-n", "5", "-o", "json").stdout)
    largest = sorted(range(3000), key=lambda i: -sizes[i])[:5]
    assert [row["name"] for row in rows if row["row"] == "cluster"] == [f"c{i}" for i in largest]
    assert "  and 2,980 more: see -n all" in daemon.xlact("clusters").stdout
