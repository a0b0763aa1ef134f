"""libxlact, as C programs use it."""

import json
import os
import subprocess
import time
from collections import defaultdict
from datetime import datetime

import pytest

from harness import ROOT, SANITIZERS, eventually, numbers


def test_a_pkg_config_program_has_each_thread_and_its_child_stored_once_and_in_order(daemon):
    program = daemon.machine.compile(ROOT / "tests/programs/threads.c")
    # The sanitizers' own runtimes fail in a child that was forked beside other threads.
    children = [] if SANITIZERS else ["child"]
    daemon.run(program, *children)

    by_name = defaultdict(list)
    for event in daemon.events():
        by_name[event["name"]].append(event)
    assert [event["annotation"] for event in by_name.pop("main")] == ["train"]
    assert sorted(by_name) == [*children, *(f"thread {i}" for i in range(8))]
    for name, events in by_name.items():
        assert numbers(events) == list(range(1, 5001))
        assert [event["annotation"] for event in events] == [
            f"train::{name}::step {i // 100}" for i in range(5000)
        ]
        assert len({(event["producer"], event["pid"], event["tid"]) for event in events}) == 1
    assert len({events[0]["tid"] for events in by_name.values()}) == len(by_name)
    firsts = [events[0] for events in by_name.values()]
    assert len({event["run"] for event in firsts}) == 1
    assert len({event["producer"] for event in firsts}) == 1 + len(children)


def test_the_header_serves_cplusplus(daemon):
    source = daemon.machine.directory / "job.cc"
    source.write_text("""
        #include <xlact.h>
        int main() {
            XLACT_SCOPED_ANNOTATIONF("step %d", 3);
            xlact_compilation event{};
            event.name = "from C++";
            return xlact_broadcast_compilation(&event);
        }""")
    daemon.run(daemon.machine.compile(source, "-std=c++11", "-Wpedantic", compiler="c++"))
    assert [(e["name"], e["annotation"]) for e in daemon.events()] == [("from C++", "step 3")]


@pytest.mark.unsanitized
def test_the_library_needs_only_libc_and_exports_only_its_own_names(prefix):
    def lines(*command):
        output = subprocess.check_output([*command, prefix / "lib/libxlact.so"], text=True)
        return output.splitlines()

    needed = [line.split()[-1] for line in lines("objdump", "-p") if "NEEDED" in line]
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]
    exported = [line.split()[-1] for line in lines("nm", "-D", "--defined-only")]
    assert len(exported) > 10
    assert [name for name in exported if not name.lower().startswith("xlact_")] == []


def test_an_event_has_the_documented_keys(daemon):
    before = time.time()
    job = daemon.start("job", "push=a", "push=b", "emit=1", env={"RANK": 3, "XLACT_RUN": "r"})
    job.finish()
    (event,) = daemon.events()
    stamp = event.pop("time")
    assert before <= datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp() <= time.time()
    assert len(stamp) == 27 and stamp.endswith("Z")
    assert len(event.pop("producer")) == 16
    assert event == {
        "id": 1,
        "seq": 1,
        "kind": "compilation",
        "run": "r",
        "host": os.uname().nodename,
        "rank": 3,
        "pid": job.pid,
        "tid": job.pid,
        "uid": os.getuid(),
        "program": "job",
        "annotation": "a::b",
        "name": "step",
        "cluster_name": "step",
        "compile_count": 1,
        "compile_time_us": 1001,
        "cumulative_compile_time_us": 0,
        "used_persistent_cache": False,
    }


def test_a_description_labels_earlier_events_too(daemon):
    daemon.job("emit=1", "flush=30000", "describe=train.py", "emit=1")
    assert [(e["program"], e["framework"]) for e in daemon.events()] == [("train.py", "toy")] * 2


def test_only_the_compiler_flags_of_the_environment_are_stored(daemon):
    daemon.job("emit=1", "name=sesame", env={"XLA_FLAGS": "--fast", "TOKEN": "sesame"})
    daemon.xlact("sync")
    assert daemon.sql("SELECT flags FROM processes") == [("XLA_FLAGS=--fast",)]
    assert b"sesame" not in daemon.stored_bytes()


def test_identical_remarks_are_merged_and_their_counts_add_up(daemon):
    daemon.job("remark=5000", "push=elsewhere", "remark=1")
    events = daemon.events()
    assert events[0]["count"] == 1 and len(events) < 20
    assert daemon.counts("annotation") == {None: 5000, "elsewhere": 1}


def test_the_repeats_of_a_remark_come_out_while_the_job_is_quiet(daemon):
    job = daemon.start("job", "remark=7", "wait")
    eventually(lambda: daemon.counts("kind") == {"remark": 7})
    job.finish()


def test_flush_returns_zero_only_once_the_events_are_committed(daemon):
    job = daemon.start("job", "emit=10", "flush=30000", "wait", "emit=1", "flush=200", "wait")
    assert [job.line(), job.line()] == ["0", "waiting"]
    assert daemon.sql("SELECT count(*) FROM events") == [(10,)]
    with daemon.frozen():
        job.go_on()
        assert job.line() == "-110"


def test_a_job_on_a_machine_without_a_daemon_leaves_nothing_behind(person):
    assert person.job("emit=400000", "flush=30000") == ["-107"]
    assert [path.name for path in person.home.rglob("*")] == ["run"]


def test_a_disabled_job_records_nothing(daemon):
    assert daemon.job("emit=10", "flush=100", env={"XLACT_DISABLE": "Yes"}) == ["0"]
    daemon.job("name=recorded", "emit=1", env={"XLACT_DISABLE": "0"})
    assert daemon.counts("name") == {"recorded": 1}


@pytest.mark.unsanitized
def test_a_host_whose_main_thread_exits_is_not_kept_alive(daemon):
    daemon.job("emit=3", "pthread_exit")
    assert numbers(daemon.events()) == [1, 2, 3]


def test_the_views_agree_with_the_command(daemon):
    daemon.job("push=a", "emit=3", "remark=1", "cluster=2")
    daemon.run("exprc", "1 + 2")
    kinds = "compilation,remark,clustering,pass,registry,jit_level"
    events = daemon.events("--kind", kinds)
    assert {event["kind"] for event in events} == set(kinds.split(","))

    viewed = subprocess.check_output(["sqlite3", "-json", daemon.db, "SELECT * FROM events"])
    for event, row in zip(events, json.loads(viewed), strict=True):
        del row["time_us"]
        row = {key: value for key, value in row.items() if value is not None}
        for key, value in event.items():
            if isinstance(value, (list, dict)):
                row[key] = json.loads(row[key])
        assert row == event
    for view in ("compilation", "remark", "clustering", "pass"):
        ((count,),) = daemon.sql(f"SELECT count(*) FROM {view}{'es' if view == 'pass' else 's'}")
        assert count == sum(event["kind"] == view for event in events)
